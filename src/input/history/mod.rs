//! A cluster's own history as a workload: ResourceManager logs, job history and Spark event logs.
//! `docs/history.md` has the files and the models.
//!
//! `read` turns each file into a plain record, `join` puts the records together by app, and `apps` models each app.

mod apps;
mod ids;
mod inventory;
mod join;
mod nodes;
mod read;
mod records;

pub use self::apps::{Assumptions, History, Work};
pub use self::inventory::{Gap, Inventory};
pub(crate) use self::join::Records;
pub(crate) use self::read::{is_history, looks_like_history};
pub(crate) use self::records::{Size, Summary};
