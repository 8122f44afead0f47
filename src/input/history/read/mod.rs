//! Finds the files of a history, tells them by their content, and reads each into a plain record.

mod files;
pub mod job;
pub mod job_conf;
mod job_event;
pub mod log;
pub mod log_clock;
mod log_fields;
pub mod spark;
pub mod spark_conf;
mod stream;

pub use self::files::{Content, FileRecord, is_history, looks_like_history, read_all};
