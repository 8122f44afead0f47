use crate::model::Resources;

/// The permissive limit on masters: together they may hold half the cluster, and the first always starts.
#[derive(Debug, Default)]
pub struct MasterBudget {
    /// What the running masters hold.
    pub used: Resources,
}

impl MasterBudget {
    /// How explanations name this limit.
    pub const RULE: &str = "the permissive default: half the cluster for all masters";

    /// The largest master that may start on a cluster of this total.
    #[inline]
    pub fn room(&self, total: &Resources) -> Resources {
        if self.used.is_zero() {
            Resources::UNLIMITED
        } else {
            total.zip(&self.used, |total, used| total / 2 - used)
        }
    }

    /// Whether one more master of this size may.
    #[inline]
    pub fn admits(&self, size: &Resources, total: &Resources) -> bool {
        size.fits_in(&self.room(total))
    }
}
