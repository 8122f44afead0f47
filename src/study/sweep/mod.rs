//! `yarnsim sweep`: a grid of scenarios times seeds, on one machine, in shards or on Slurm.

mod definition;
mod figures;
mod grid;
mod journal;
mod merge;
pub(crate) mod results;
pub(crate) mod slurm;
mod values;

use std::path::Path;

pub(crate) use self::definition::{Definition, Shard, describe};
pub(crate) use self::grid::Grid;
pub(crate) use self::journal::{FILE as JOURNAL, Journal, Log};
pub(crate) use self::merge::read_shards;
pub(crate) use self::values::{parse_axis, parse_seeds};
use crate::model::{Error, Result};

/// How to take up the sweep in a folder.
pub(crate) fn resume_hint(folder: &Path) -> String {
    format!("finished runs are kept; to go on, run the same command with --out {}", folder.display())
}

/// Gets an earlier sweep's folder ready to be replaced. One that is still at work is refused.
pub(crate) fn release(folder: &Path) -> Result<()> {
    if !folder.join(JOURNAL).exists() {
        return Ok(());
    }
    journal::lock(&folder.join(JOURNAL))?;
    if let Some(job) = slurm::Job::left_in(folder) {
        return Err(Error::io(
            folder,
            format!("Slurm job {} may still be writing to this folder", job.number()),
        )
        .help("resume that sweep, or choose another --out"));
    }
    slurm::remove_files(folder)
}
