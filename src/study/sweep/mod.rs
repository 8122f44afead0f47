//! `yarnsim sweep`: a grid of scenarios times seeds, on one machine, in shards or on Slurm.

mod definition;
mod differences;
mod figures;
mod grid;
mod journal;
mod merge;
pub(crate) mod results;
pub(crate) mod slurm;
mod summary;

use std::path::Path;

pub(crate) use self::definition::{Definition, Shard};
pub(crate) use self::differences::baseline;
pub(crate) use self::grid::Grid;
pub(crate) use self::journal::{FILE as JOURNAL, Journal, Log, resume_hint};
pub(crate) use self::merge::read_shards;
pub(crate) use self::summary::summarise;
pub use super::values::{parse_axis, parse_seeds};
use crate::input::scenario::Scenario;
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::sweep::{Axis, Sweep};

/// Runs each combination of the axes' values with each seed, on the threads of rayon's current pool.
/// A `timed` sweep measures latency too, and makes one run at a time.
///
/// ```
/// use yarnsim::{input::scenario::Scenario, policy::Registry, record::figures::Measure, study::sweep};
///
/// let (scenario, axis) = (Scenario::load("quickstart".as_ref())?, sweep::parse_axis("nodes=10,40")?);
/// let found = sweep::run(scenario, Registry::default(), vec![axis], vec![1], false)?;
/// let waits_ms: Vec<_> = found.means(&Measure::named("wait_mean_ms").unwrap()).map(|(_, mean)| mean).collect();
/// assert!(waits_ms[0] > waits_ms[1]);
/// # Ok::<(), yarnsim::model::Error>(())
/// ```
pub fn run(
    base: Scenario,
    registry: Registry,
    axes: Vec<Axis>,
    seeds: Vec<u64>,
    timed: bool,
) -> Result<Sweep> {
    if seeds.is_empty() || axes.iter().any(|axis| axis.values.is_empty()) {
        return Err(Error::new("a sweep needs a seed, and a value on each axis"));
    }
    let grid = Grid::new(base, registry, axes, seeds, timed, None)?;
    grid.check()?;
    let scratch = tempfile::tempdir().map_err(|error| Error::io(std::env::temp_dir(), error))?;
    let mut journal = Journal::open(&scratch.path().join(JOURNAL), &grid.definition, Shard::WHOLE)?;
    grid.run(&journal.log.pending(), &mut journal, &|| {})?;
    Ok(summarise(&journal.log, baseline(&grid.definition, None)?.as_ref()))
}

/// Gets an earlier sweep's folder ready to be replaced. One that is still at work is refused.
pub(crate) fn release(folder: &Path) -> Result<()> {
    if !folder.join(JOURNAL).exists() {
        return Ok(());
    }
    journal::lock(&folder.join(JOURNAL))?;
    if let Some(job) = slurm::Job::left_in(folder) {
        let cause = format!("Slurm job {} may still be writing to this folder", job.number());
        return Err(Error::io(folder, cause).help("resume that sweep, or choose another --out"));
    }
    slurm::remove_files(folder)
}
