use super::settings::Settings;
use crate::engine::Cluster;
use crate::model::{Bookkeeping, Configuration};

/// What a policy is built from.
pub struct Setup<'a> {
    /// The cluster that it will run on, still without nodes. Declared queues are added to it.
    pub cluster: &'a mut Cluster,
    /// The configuration's properties, a scenario's `settings` among them.
    pub settings: &'a Settings<'a>,
    /// The whole configuration.
    pub configuration: &'a Configuration,
    /// How to keep state: naive, incremental, or switch by switch.
    pub bookkeeping: Bookkeeping,
    /// The run's seed.
    pub seed: u64,
}
