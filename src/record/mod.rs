//! Observers of a run, the result folder that they fill, and the catalogue of figures.

pub mod changes;
mod checksum;
pub mod comparison;
pub(crate) mod comparison_sheets;
mod distribution;
pub mod explanation;
pub mod figures;
mod fit;
mod folder;
pub(crate) mod gate;
mod integrity;
pub mod plan;
mod recorder_thread;
mod results;
mod rows;
mod sheet;
mod sls;
mod spans;
pub(crate) mod statistics;
mod stored;
mod summary;
pub mod sweep;
mod table_file;
mod tables;
mod tally;
pub mod tuning;

pub use checksum::Checksum;
pub(crate) use distribution::Distribution;
pub use distribution::Spread;
pub use fit::{Fit, FitFigures, Misfit};
pub(crate) use folder::{Folder, draft_of, write_whole};
pub(crate) use recorder_thread::on_recorder_thread;
pub use results::Results;
pub use rows::{AppRow, HeartbeatRow, QueueRow, read_apps, read_heartbeats, read_nodes, read_queues};
pub(crate) use sheet::Sheet;
pub(crate) use sls::SlsFiles;
pub(crate) use spans::{Spans, Sum};
pub use statistics::Estimate;
pub(crate) use stored::Versioned;
pub use summary::{
    AppCounts, ContainerCounts, InputFile, Outcome, QueueOutcome, Rejected, Repeat, Service, Summary,
};
pub(crate) use table_file::{Meter, is_compressed, table_path};
pub(crate) use tables::{APP_COLUMNS, AppRows, TableChoice, Tables};
pub(crate) use tally::Tally;
