//! Inputs that a study can use: it reads them anew for each run.

use crate::input::scenario::Scenario;
use crate::model::{Error, Result};

/// Refuses a pipe, which a second run would find empty or wait on for ever. The scenario's own file is read once.
pub(super) fn require_rereadable(scenario: &Scenario) -> Result<()> {
    let mut files = scenario.named_files().into_iter().filter(|path| Some(path) != scenario.home.as_ref());
    match files.find(|path| path.exists() && !path.is_file() && !path.is_dir()) {
        Some(pipe) => {
            Err(Error::io(pipe, "this can be read only once, and each run reads it")
                .help("save it to a file"))
        }
        None => Ok(()),
    }
}
