//! Whether the cluster has stopped changing, so that masters which watch their headroom can sleep.

use super::cluster::Cluster;
use super::ids::AppId;
use super::moment::Moment;
use super::step::{StepLog, Timer};
use crate::model::{Millis, Resources};

#[derive(Debug, Default)]
pub(super) struct Stillness {
    /// When an event last came, or a container or a request last changed. Skipping heartbeats cannot move it.
    pub since_ms: Millis,
    usage: Resources,
    /// The apps, with their orders, whose timers ring at the next change.
    pub sleepers: Vec<(AppId, u32, Timer)>,
}

impl Stillness {
    /// Follows a step that touched apps or took an event.
    #[inline(never)]
    pub fn follow(&mut self, cluster: &Cluster, step: &mut StepLog) {
        if !step.has_moved_on && !step.has_asked && step.ended.is_empty() && self.usage == *cluster.usage() {
            return;
        }
        self.since_ms = cluster.now_ms();
        self.usage.clone_from(cluster.usage());
        for (app, _, timer) in
            self.sleepers.drain(..).filter(|&(app, order, _)| cluster.apps[app].order == order)
        {
            step.set_timer(cluster, app, cluster.now.first_for(Moment::APP_TIMER), Some(timer));
        }
    }
}
