//! The simulation, and the two traits that plug into it: a [`Policy`] decides who gets which node, and
//! a [`Master`] decides what its app asks for. Both read the [`Cluster`]; each acts through a handle of
//! its own, which checks whatever it does.

mod actions;
mod agenda;
mod allocator;
mod app;
mod apps;
mod checks;
mod cluster;
mod container;
mod diagnostics;
mod digest;
mod empty_cluster;
mod id_list;
mod ids;
mod instruments;
mod master;
mod masters;
mod moment;
mod node;
mod nodes;
mod patience;
mod policy;
mod queues;
mod reporter;
mod request;
mod resize;
mod resource_manager;
mod run_time;
mod sampler;
mod shares;
mod simulation;
mod step;
mod stillness;
mod waits;

pub use actions::{Actions, Wanted};
pub use agenda::WorkCosts;
pub use allocator::CountingAllocator;
pub(crate) use allocator::counts_allocations;
pub use app::App;
pub use cluster::Cluster;
pub use container::Container;
pub use diagnostics::{Diagnostics, Obstacle, QueueLimits};
pub(crate) use id_list::{IdList, Links};
pub use ids::{AppId, ContainerId, Id, NodeId, PartitionId, QueueId, RackId, RequestId, Table, UserId};
pub(crate) use master::Launcher;
pub use master::{AppContext, Call, Master};
pub use node::{Node, Reservation};
pub use policy::{Change, Interest, Policy, Traits};
pub use queues::Queues;
pub use request::{Locality, Places, Request, RequestSpec};
pub use shares::Entitlement;
pub use simulation::EngineOptions;
pub(crate) use simulation::Simulation;
pub use step::{News, Timer};
pub use waits::Watch;
