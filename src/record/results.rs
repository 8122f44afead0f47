//! A result folder, read back into types.

use std::path::Path;

use super::comparison::Comparison;
use super::explanation::Explanation;
use super::folder::Folder;
use super::integrity::require_lengths;
use super::plan::Plan;
use super::stored::json;
use super::summary::Summary;
use super::sweep::Sweep;
use super::tuning::Tuning;
use crate::model::{Error, Place, Result};

/// What a command left in its folder. A run's tables can be large, so [`read_apps`](super::read_apps)
/// and its like hand them over a row at a time.
///
/// ```
/// use yarnsim::record::{Results, read_apps};
///
/// /// The mean wait of a run's apps, from its summary and again from its rows.
/// fn mean_waits_ms(folder: &std::path::Path) -> yarnsim::model::Result<[f64; 2]> {
///     let Results::Run(summary, _) = Results::read(folder)? else { panic!("this is no run") };
///     let mut total_ms = 0;
///     read_apps(folder, |app| total_ms += app.started_ms.map_or(0, |_| app.wait_ms))?;
///     Ok([summary.outcome.wait_ms.mean, total_ms as f64 / summary.outcome.wait_ms.count as f64])
/// }
/// assert!(mean_waits_ms("no/such/folder".as_ref()).is_err());
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Results {
    /// Of `run` or `sls`, with the causes of waits if it recorded them.
    Run(Box<Summary>, Option<Explanation>),
    /// Of `compare`.
    Comparison(Comparison),
    /// Of `sweep` or `merge`.
    Sweep(Sweep),
    /// Of `plan`.
    Plan(Plan),
    /// Of `tune`.
    Tuning(Box<Tuning>),
}

impl Results {
    /// Refuses a folder that is incomplete, damaged or of a newer format.
    pub fn read(folder: &Path) -> Result<Self> {
        std::fs::read_dir(folder)
            .map_err(|error| Error::io(folder, error).help("name a folder of results"))?;
        Folder::require_complete(folder)?;
        if let Some(comparison) = json(folder, "compare.json")? {
            Ok(Self::Comparison(Comparison::upgraded(comparison)))
        } else if let Some(plan) = json(folder, "plan.json")? {
            Ok(Self::Plan(plan))
        } else if let Some(tuning) = json(folder, "tune.json")? {
            Ok(Self::Tuning(tuning))
        } else if let Some(sweep) = json(folder, "sweep.json")? {
            Ok(Self::Sweep(sweep))
        } else if let Some(summary) = json::<Box<Summary>>(folder, "summary.json")? {
            require_lengths(folder, &summary.checksums)?;
            Ok(Self::Run(summary, json(folder, Explanation::FILE)?))
        } else {
            Err(Place::file(folder)
                .error("there is no summary.json, compare.json, sweep.json, plan.json or tune.json here")
                .help("name the folder that run, compare, sweep, merge, plan or tune wrote"))
        }
    }
}
