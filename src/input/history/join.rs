//! Puts the records of all files together by app.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::ids::AppId;
use super::inventory::Inventory;
use super::read::job::Job;
use super::read::job_conf::JobConf;
use super::read::log::Log;
use super::read::log_clock::SeenOffsets;
use super::read::spark::SparkLog;
use super::read::{Content, FileRecord, read_all};
use super::records::{LoggedApp, NodeLine, Summary, known};
use crate::model::{self, Catalog, Millis, Name, Origin, Place, Result};

/// All that the files say of one app.
#[derive(Default)]
pub struct AppFiles {
    /// One of its files.
    pub origin: Origin,
    pub logged: LoggedApp,
    pub job: Option<Box<Job>>,
    pub job_conf: Option<Box<JobConf>>,
    /// One for each attempt, in order.
    pub spark: Vec<SparkLog>,
}

/// REST responses may name apps in any way.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum AppKey {
    Id(AppId),
    Name(Name),
}

/// A history as it was recorded.
#[derive(Default)]
pub struct Records {
    pub(super) apps: BTreeMap<AppKey, AppFiles>,
    /// In order of time.
    pub(super) nodes: Vec<NodeLine>,
    /// The time of the last line that matters.
    pub(super) log_end_ms: Millis,
    pub(super) inventory: Inventory,
    /// The zone in which the log was written, if there is one.
    pub(super) zone: Option<model::Zone>,
    /// The REST responses among the files. Whoever reads them calls [`add_summary`](Self::add_summary).
    pub responses: Vec<PathBuf>,
    /// These wait for [`join_logs`](Self::join_logs), since any other file may show the logs' time zone.
    logs: Vec<(Origin, Box<Log>)>,
    polled: BTreeMap<AppKey, (Summary, Origin)>,
}

impl Records {
    /// Reads all files under the paths. `progress` is told the bytes that are done, and the bytes in all.
    pub fn read(paths: &[PathBuf], catalog: &Catalog, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Self> {
        let mut records = Self::default();
        for FileRecord { path, bytes, content, damage } in read_all(paths, progress)? {
            let origin = Origin { file: catalog.file(&Place::file(&path)), line: 0 };
            if let Some(damage) = damage {
                records.note_damage(damage.reason, Origin { line: damage.line, ..origin }, catalog);
            }
            let kind = match content {
                Content::Log(log) if log.apps.is_empty() && log.nodes.is_empty() => Inventory::OTHER_FILES,
                Content::Log(log) => {
                    records.logs.push((origin, log));
                    "ResourceManager log"
                }
                Content::Job(job) => {
                    if let Some(app) = job.id.map(|id| records.app(AppKey::Id(id), origin)) {
                        let fullness = |job: &Job| (job.finish_ms, job.attempts.len());
                        app.job = app.job.take().into_iter().chain([job]).max_by_key(|job| fullness(job));
                    }
                    "job history"
                }
                Content::JobConf(id, conf) => {
                    records.app(AppKey::Id(id), origin).job_conf = Some(conf);
                    "job configuration"
                }
                Content::Spark(log) => {
                    match log.id {
                        Some(id) => {
                            let parts = &mut records.app(AppKey::Id(id), origin).spark;
                            parts.reserve_exact(1);
                            parts.push(*log);
                        }
                        None if damage.is_some() => {}
                        None => catalog.skip("Spark application that did not run on YARN", origin),
                    }
                    "Spark event log"
                }
                Content::Response => {
                    records.responses.push(path);
                    "REST response"
                }
                Content::Other => Inventory::OTHER_FILES,
            };
            *records.inventory.files.entry(kind).or_default() += 1;
            records.inventory.bytes += if kind == Inventory::OTHER_FILES { 0 } else { bytes };
        }
        records.apps.values_mut().for_each(|app| app.spark = attempts(std::mem::take(&mut app.spark)));
        Ok(records)
    }

    /// Counts and names a file that cannot be read whole.
    pub fn note_damage(&mut self, reason: &str, origin: Origin, catalog: &Catalog) {
        catalog.skip(reason, origin);
        self.inventory.damaged.push(format!("{}: {reason}", catalog.place(origin)));
    }

    /// Adds an app of a REST response.
    pub fn add_summary(&mut self, name: Name, summary: Summary, origin: Origin) {
        let id = AppId::after("application_", name.as_bytes()).map(|(id, _)| id);
        let key = id.filter(|id| id.to_string() == name).map_or(AppKey::Name(name), AppKey::Id);
        self.polled.insert(key, (summary, origin));
    }

    /// Takes in the logs, and then the polled apps that those have not summed up.
    pub(super) fn join_logs(&mut self, catalog: &Catalog) {
        self.add_logs(catalog);
        for (key, (summary, origin)) in std::mem::take(&mut self.polled) {
            self.add_poll(key, summary, origin);
        }
    }

    fn add_poll(&mut self, key: AppKey, summary: Summary, origin: Origin) {
        let logged = &mut self.app(key, origin).logged;
        // A poll of a running app says less than the lines that show its end.
        let is_stale = summary.is_running && logged.finish_ms > 0;
        let finish_ms = if is_stale { logged.finish_ms } else { summary.finish_ms };
        let is_running = summary.is_running && !is_stale;
        let known = logged
            .summary
            .get_or_insert_with(|| Box::new(Summary { finish_ms, is_running, ..summary.clone() }));
        (known.priority, known.master_partition) = (summary.priority, summary.master_partition);
        known.is_unmanaged = summary.is_unmanaged;
    }

    fn app(&mut self, key: AppKey, origin: Origin) -> &mut AppFiles {
        self.apps.entry(key).or_insert_with(|| AppFiles { origin, ..AppFiles::default() })
    }

    fn add_logs(&mut self, catalog: &Catalog) {
        let mut logs = std::mem::take(&mut self.logs);
        logs.sort_by_key(|(_, log)| log.first_ms);
        let mut zone = SeenOffsets::default();
        logs.iter().for_each(|(_, log)| zone.extend(&log.zone));
        if zone.is_unknown() {
            for (id, logged) in logs.iter().flat_map(|(_, log)| &log.apps) {
                let polled = self.polled.get(&AppKey::Id(*id)).filter(|(summary, _)| !summary.is_running);
                let end_ms = self.apps.get(&AppKey::Id(*id)).and_then(AppFiles::framework_end_ms);
                let end_ms = end_ms.or(polled.and_then(|(summary, _)| known(summary.finish_ms)));
                known(logged.finish_ms)
                    .zip(end_ms)
                    .into_iter()
                    .for_each(|(line_ms, ms)| zone.observe(line_ms, ms));
            }
        }
        if zone.is_unknown() && logs.iter().any(|(_, log)| !log.apps.is_empty()) {
            catalog.note("Nothing shows the time zone of the log, so its times are taken as UTC.");
        }
        zone.settle();
        // The times of other files count from 1970, and those of the log are joined with them as UTC.
        let is_local = zone.is_unknown() && self.apps.is_empty() && self.polled.is_empty();
        let mut written = Vec::new();
        for (origin, mut log) in logs {
            written.extend(log.set_zone(&zone));
            self.nodes.append(&mut log.nodes);
            for (id, mut logged) in log.apps {
                self.log_end_ms = logged.line_times().fold(self.log_end_ms, |end_ms, ms| end_ms.max(*ms));
                self.app(AppKey::Id(id), origin).logged.absorb(logged);
            }
        }
        self.zone =
            model::Zone::observed(written).map(|zone| if is_local { model::Zone::UNKNOWN } else { zone });
        self.nodes.sort_by_key(|line| line.at_ms);
    }
}

impl AppFiles {
    pub fn summary(&self) -> Option<&Summary> {
        self.logged.summary.as_deref()
    }

    /// Its end by its job history or its event log.
    pub fn framework_end_ms(&self) -> Option<Millis> {
        known(self.job.as_ref().map(|job| job.finish_ms).or(self.spark.last().map(|log| log.end_ms))?)
    }
}

/// Joins the parts of each attempt. Of two copies of a part, the fuller one counts.
fn attempts(mut parts: Vec<SparkLog>) -> Vec<SparkLog> {
    let tasks = |log: &SparkLog| log.stages.iter().map(|(_, stage)| stage.tasks.len()).sum::<usize>();
    parts.sort_by_cached_key(|log| (log.part, std::cmp::Reverse((log.end_ms, tasks(log)))));
    parts.dedup_by_key(|log| log.part);
    let mut attempts: Vec<SparkLog> = Vec::with_capacity(1);
    for log in parts {
        match attempts.last_mut().filter(|last| last.part.attempt == log.part.attempt) {
            Some(last) if log.part.is_compact => *last = log,
            // A single file is the whole attempt.
            Some(last) if last.part.index == 0 => {}
            Some(last) => last.absorb(log),
            None => attempts.push(log),
        }
    }
    attempts
}
