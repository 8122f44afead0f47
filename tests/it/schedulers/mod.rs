//! The Fair and the Capacity Scheduler, beyond the cases recorded from YARN.

mod behaviour;
mod capacity;
mod capacity_cost;
mod case;
mod fair;
mod fair_growth;
mod framework_apps;
mod made_queues;
mod monitors;
mod placement_modes;
mod properties;
mod random;
mod refused;
mod reloads;
