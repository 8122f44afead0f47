//! Plain data that every other module speaks: time, resources, events, configuration and errors.

mod behaviour;
mod billing;
mod bookkeeping;
mod calendar;
mod catalog;
mod cause;
mod configuration;
mod constraint;
mod decision;
pub(crate) mod deep_json;
pub(crate) mod dominance;
mod error;
mod event;
pub mod figures;
mod holding;
pub mod limits;
mod master_settings;
mod median;
mod observer;
mod placement;
mod prefetch;
pub(crate) mod queue_names;
mod recorded;
mod refusal;
pub mod rental;
mod resources;
mod scalars;
mod schedule;
pub mod units;
mod work;
mod zone;

pub use behaviour::{
    Behaviour, ElasticSpec, Framework, MapReduceSpec, Phase, Reduce, SparkJob, SparkSpec, SparkStage,
};
pub(crate) use behaviour::{MAP_PRIORITY, REDUCE_PRIORITY, is_default};
pub use billing::{Group, GroupBill, NodeSample};
pub use bookkeeping::{Bookkeeping, Implementation, SWITCHES, Switch};
pub use calendar::{Calendar, Date, TimeOfDay, When, show_span, show_time};
pub use catalog::{Catalog, FileId, Origin, Skipped};
pub use cause::{Cause, Rival, Rivals, StuckGang, Unserved, WaitPart};
pub use configuration::{Configuration, Defaults, Element, Properties, Property, SiteSettings};
pub use constraint::{Constraint, ConstraintRule, HostMode, Tier};
pub use decision::{Action, Decision, StageLabel};
pub use error::{Error, ErrorKind, Place, Result, require_known_version, suggestion};
pub use event::{AppSpec, Durations, Event, EventKind, Events, NodeSpec, Predecessor, Reload, StageSpec};
pub use holding::{Held, Holder, Holding, Room};
pub use master_settings::{MasterKey, MasterSettings};
pub(crate) use median::median;
pub use observer::{
    AppOutcome, AppState, Both, Consumption, Ending, Needs, NodeSize, Observer, Operation, OperationKind,
    Placements, QueueSample, RunEnd, Totals,
};
pub use placement::{Locality, Placement};
pub(crate) use prefetch::prefetch;
pub use recorded::{Detail, Recorded};
pub use refusal::{Refusal, Rejection};
pub use resources::{MEMORY, Resources, VCORES};
pub use scalars::{DEFAULT_RACK, Millis, Name};
pub use schedule::{DailyReload, Schedule, Weekdays};
pub use work::{Counter, Work};
pub use zone::Zone;
