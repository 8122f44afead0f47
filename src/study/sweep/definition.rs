//! What makes two sweeps the same, and how one is dealt out into shards.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use crate::input::scenario::Scenario;
use crate::model::{Error, Result};
use crate::record::sweep::Axis;
use crate::study::rereading::require_rereadable;
use crate::study::values::MOST_RUNS;

/// All that decides a sweep's results. It names no folder, so shards from different machines agree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub yarnsim_version: String,
    pub name: String,
    pub axes: Vec<Axis>,
    pub seeds: Vec<u64>,
    pub timed: bool,
    /// The full names of the queues that were asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queues: Vec<String>,
    /// Whether each run keeps a row for each of its apps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_apps: bool,
    /// The commands of the policies that are programs, a line each.
    pub external: Option<String>,
    /// With each path cut down to its last part.
    #[serde(deserialize_with = "crate::model::deep_json::deserialize")]
    pub scenario: serde_json::Value,
    /// The name and the hash of each file that a run reads, in the order of their first use.
    pub inputs: Vec<(String, String)>,
}

impl Definition {
    pub fn cells(&self) -> usize {
        self.axes.iter().fold(1, |cells, axis| cells.saturating_mul(axis.values.len()))
    }

    /// Runs are numbered from 0, cell by cell and within a cell seed by seed.
    pub fn runs(&self) -> usize {
        self.cells().saturating_mul(self.seeds.len())
    }

    /// A run's cell and seed.
    pub fn place_of(&self, run: usize) -> (usize, u64) {
        (run / self.seeds.len(), self.seeds[run % self.seeds.len()])
    }

    /// A cell's place on each axis. The last axis changes fastest.
    pub fn steps(&self, mut cell: usize) -> Vec<usize> {
        let mut steps = vec![0; self.axes.len()];
        for (step, axis) in steps.iter_mut().zip(&self.axes).rev() {
            (cell, *step) = (cell / axis.values.len(), cell % axis.values.len());
        }
        steps
    }

    pub fn values(&self, cell: usize) -> Vec<String> {
        self.axes.iter().zip(self.steps(cell)).map(|(axis, step)| axis.values[step].clone()).collect()
    }

    /// How another sweep differs from this one, if it does.
    pub fn difference(&self, other: &Self) -> Option<String> {
        let changed = self.inputs.iter().zip(&other.inputs).find(|(own, theirs)| own != theirs);
        Some(match changed {
            _ if self.yarnsim_version != other.yarnsim_version => {
                format!("it was made by yarnsim {}", other.yarnsim_version)
            }
            _ if self.axes != other.axes => "it varies other values".into(),
            _ if self.seeds != other.seeds => "it has other seeds".into(),
            _ if self.queues != other.queues => "it has another --queue".into(),
            _ if self.keeps_apps != other.keeps_apps => "only one of the two has --apps".into(),
            _ if self.timed != other.timed => "only one of the two is timed".into(),
            _ if self.scenario != other.scenario || self.external != other.external => {
                "its scenario differs".into()
            }
            Some(((name, _), _)) => format!("the file {name} has changed"),
            None if self.inputs != other.inputs => "it reads other files".into(),
            None => return None,
        })
    }
}

fn last_part(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn portable(scenario: &Scenario) -> Result<serde_json::Value> {
    let mut scenario = scenario.clone();
    // An absolute path is written as it is.
    scenario.paths_mut().for_each(|path| *path = Path::new("/").join(last_part(path)));
    serde_json::to_value(scenario).map_err(Error::new)
}

/// The files that the scenarios read, as [`Definition::inputs`] has them. A scenario's own file is left
/// out: what it says is compared, and its comments do not matter.
pub(super) fn fingerprints(
    scenarios: impl Iterator<Item = Result<Scenario>>,
) -> Result<Vec<(String, String)>> {
    let (mut seen, mut inputs) = (BTreeSet::<PathBuf>::new(), Vec::new());
    let mut listed = BTreeSet::new();
    for scenario in scenarios {
        let mut scenario = Scenario { home: None, ..scenario? };
        // Most cells name the same paths, whose folders need to be listed only once.
        if !listed.insert(scenario.paths_mut().map(|path| path.clone()).collect::<Vec<_>>()) {
            continue;
        }
        require_rereadable(&scenario)?;
        for path in scenario.input_files().into_iter().filter(|path| seen.insert(path.clone())) {
            inputs.push((last_part(&path), hash(&path).map_err(|error| Error::io(&path, error))?));
        }
    }
    Ok(inputs)
}

/// Of a file, or of all files in a history's folder.
fn hash(path: &Path) -> std::io::Result<String> {
    // The walk passes over what it cannot read, but the input itself must be there.
    path.metadata()?;
    let mut hasher = Xxh3::new();
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        std::io::copy(&mut BufReader::with_capacity(1 << 20, File::open(file.path())?), &mut hasher)?;
    }
    Ok(format!("{:016x}", hasher.digest()))
}

/// Part `index` of `count`, counted from 1. Runs are dealt out in turn, so each part gets its share of slow cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, count: 1 };

    pub fn of<T>(self, runs: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        runs.into_iter().skip(self.index - 1).step_by(self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| text.trim().parse::<usize>().ok();
        let shard =
            text.split_once('/').and_then(|(i, n)| Some(Self { index: number(i)?, count: number(n)? }));
        let shard = shard.filter(|it| (1..=it.count).contains(&it.index) && it.count <= MOST_RUNS);
        shard.ok_or_else(|| Error::new("a shard is I/N with I from 1 to N, such as 2/8"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
