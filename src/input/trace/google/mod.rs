//! Google's 2011 trace: tables of task, job and machine events, with sizes as fractions of a machine.

mod cells;
mod machines;
mod tasks;

pub use self::machines::machines;
pub use self::tasks::{job_reader, task_reader};
