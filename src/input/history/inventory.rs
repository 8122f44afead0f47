//! What a history's files hold and lack, as they recorded it.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::Detail;
use crate::model::figures::counted;

/// Counts of a history.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Inventory {
    /// Files by what they hold.
    pub files: BTreeMap<&'static str, u64>,
    /// Their size on disk.
    pub bytes: u64,
    /// Every file that could not be read whole, as `file:line: cause`.
    pub damaged: Vec<String>,
    /// Apps by what their models are made from.
    pub apps: BTreeMap<Detail, u64>,
    /// Tasks that succeeded. An app that is known by its containers has one in each that it used.
    pub tasks: u64,
    /// Their run times, summed.
    pub task_seconds: f64,
    /// Containers in the ResourceManager's log, masters included.
    pub containers: u64,
    /// Those that never ran.
    pub unused_containers: u64,
    /// Their times from allocation to release, summed.
    pub container_seconds: f64,
    /// The same, weighted by their memory.
    pub mb_seconds: f64,
    /// What is missing, and for how many apps.
    pub gaps: BTreeMap<Gap, u64>,
}

/// Something that a history lacks, which costs accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// A MapReduce job has no whole `.jhist` file.
    JobHistory,
    /// A MapReduce job has no `_conf.xml`.
    JobConf,
    /// A Spark application has no whole event log.
    EventLog,
    /// The ResourceManager's log does not have an app's containers.
    ContainerLines,
    /// It has them without their sizes.
    Sizes,
    /// It has no summary of an app.
    Summary,
}

impl Inventory {
    /// The kind of the files that hold no history.
    pub const OTHER_FILES: &str = "other";

    /// A sentence for each gap, which says what to supply.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        self.gaps.iter().map(|(gap, apps)| {
            let (lack, remedy) = match gap {
                Gap::JobHistory => {
                    ("whole .jhist file", "supply the folder mapreduce.jobhistory.done-dir for their tasks")
                }
                Gap::JobConf => ("_conf.xml", "supply those beside the .jhist files for sizes and slow start"),
                Gap::EventLog => (
                    "whole Spark event log",
                    "set spark.eventLog.enabled, and supply the folder spark.eventLog.dir for their tasks",
                ),
                Gap::ContainerLines => (
                    "container lines",
                    "supply the ResourceManager's whole log, with its rotated files, for sizes and start-up times",
                ),
                Gap::Sizes => (
                    "container sizes in the log",
                    "set rm.audit.logger=INFO,RMAUDIT on the ResourceManager, and supply rm-audit.log",
                ),
                Gap::Summary => {
                    ("summary line", "they were still running, or rm-appsummary.log has their names and types")
                }
            };
            format!("No {lack} for {}: {remedy}.", counted(*apps, "app"))
        })
    }
}
