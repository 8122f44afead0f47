//! The keys that only a trace's first line has.

use std::path::{Path, PathBuf};

use crate::input::bundle::absolute_text;
use crate::model::Calendar;

/// What a trace's first line says about the whole trace.
#[derive(Debug, Default)]
pub struct Preamble {
    /// The date of time 0.
    pub calendar: Option<Calendar>,
    /// The configuration of the cluster whose history it is. A relative path starts at the trace's folder.
    pub imported_conf: Vec<PathBuf>,
}

impl Preamble {
    /// For a trace that is to lie at `file`. A configuration in its folder moves with it, and any other stays put.
    pub fn new(calendar: Option<Calendar>, conf: &[PathBuf], file: Option<&Path>) -> Self {
        let folder = file.map(|file| PathBuf::from(absolute_text(file)).with_file_name(""));
        let written = |path: &PathBuf| {
            let whole = PathBuf::from(absolute_text(path));
            let within = folder.as_ref().and_then(|folder| whole.strip_prefix(folder).ok());
            within.map(|rest| Path::new(".").join(rest)).unwrap_or(whole)
        };
        Self { calendar, imported_conf: conf.iter().map(written).collect() }
    }
}
