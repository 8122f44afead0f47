//! What the fleet needs of an autoscaler.

use super::pool::Pool;
use crate::engine::Cluster;
use crate::model::Millis;

/// It reads the cluster at fixed times and resizes pools. Once it has seen nothing but the present state and left
/// that as it is, it would go on doing so. It is then *idle*, and has no turn until the cluster changes.
pub trait Autoscaler {
    fn is_idle(&self) -> bool;

    /// Its next reading or evaluation, from `earliest_ms` on.
    fn next_ms(&self, earliest_ms: Millis, skips_idle: bool) -> Millis;

    /// The cluster has changed, which it can first see at `earliest_ms`.
    fn note_change(&mut self, earliest_ms: Millis);

    /// Does what is due, if anything is.
    fn act(&mut self, cluster: &Cluster, pools: &mut [Pool]);
}
