//! Chooses each app's model, and counts what the history holds and lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::life::{self, Life, MAPREDUCE, SPARK, size_of};
use super::room::Room;
use super::totals::{Assumptions, Sizes, Totals, Work, usual_master_mb};
use super::{containers, mapreduce, spark};
use crate::input::history::inventory::{Gap, Inventory};
use crate::input::history::join::{AppFiles, AppKey, Records};
use crate::input::history::nodes;
use crate::input::history::records::{Fate, known};
use crate::model::{
    AppSpec, Behaviour, Catalog, Detail, Event, EventKind, Millis, Name, Recorded, Resources, Result, Zone,
    median,
};

/// Hadoop's default for the smallest container.
const USUAL_MINIMUM_MB: i64 = 1024;

/// A cluster's history as a workload. Times count from 1970.
#[derive(Default)]
pub struct History {
    /// The submissions, in order of time.
    pub apps: Vec<Event>,
    /// The comings and goings of nodes, in order of time, and none before the first app.
    pub nodes: Vec<Event>,
    /// The apps that are known by their totals, by index. Each is modelled as if it had never waited.
    pub totals: Vec<(usize, Work)>,
    /// What the files held.
    pub inventory: Inventory,
    /// The zone in which the log was written, if there is one.
    pub zone: Option<Zone>,
}

/// What the models of all apps draw on.
struct Shared<'a> {
    minimum_mb: i64,
    assumptions: Assumptions,
    usual_copy_ms: Option<Millis>,
    room: Room,
    sizes: Sizes<'a>,
    catalog: &'a Catalog,
}

impl History {
    /// Models every app of the records. One that cannot be modelled is counted in the catalog.
    pub fn of(mut records: Records, assumptions: Assumptions, catalog: &Catalog) -> Result<Self> {
        records.join_logs(catalog);
        let Records { mut apps, nodes, log_end_ms, mut inventory, zone, .. } = records;
        let minimum_mb = assumptions.minimum_mb.unwrap_or_else(|| smallest_size_mb(apps.values())).max(1);
        for files in apps.values_mut() {
            let has_own_sizes =
                files.framework_end_ms().is_some() && (files.job_conf.is_some() || files.job.is_none());
            if life::close_containers(files, log_end_ms) && !has_own_sizes {
                life::guess_sizes(files, minimum_mb);
                *inventory.gaps.entry(Gap::Sizes).or_default() += 1;
            }
        }
        let mut lives = Vec::with_capacity(apps.len());
        for (key, files) in &apps {
            match Life::of(files).map(|life| (detail(&life, assumptions), life)) {
                Some((Some(detail), life)) => lives.push((key, detail, life)),
                Some(_) => catalog.skip("app with no recorded run or usage", files.origin),
                None => catalog.skip("app whose submission is in none of the files", files.origin),
            }
        }
        lives.sort_by_key(|(.., life)| life.submit_ms);
        let Some(start_ms) = lives.first().map(|(.., life)| life.submit_ms) else {
            let first_ms = nodes.iter().map(|line| line.at_ms).max().unwrap_or(0);
            return Ok(Self {
                nodes: nodes::events(&nodes, first_ms..=first_ms, catalog)?,
                inventory,
                ..Self::default()
            });
        };
        let end_ms =
            lives.iter().map(|(.., life)| life.finish_ms.unwrap_or(log_end_ms)).fold(start_ms, Millis::max);
        let nodes = nodes::events(&nodes, start_ms..=end_ms, catalog)?;
        let at = |level| lives.iter().filter(move |(_, detail, _)| *detail == level).map(|(.., life)| life);
        let needs_room = at(Detail::Containers).next().is_some();
        let totals: Vec<_> = at(Detail::Totals).filter_map(|life| Totals::of(life, assumptions)).collect();
        let shared = Shared {
            minimum_mb,
            assumptions,
            usual_copy_ms: median(
                apps.values().filter_map(|files| files.job.as_deref()).flat_map(mapreduce::copies_ms),
            ),
            room: Room::of(lives.iter().map(|(.., life)| life).filter(|_| needs_room), &nodes, minimum_mb),
            sizes: Sizes::fit(&totals, minimum_mb, assumptions),
            catalog,
        };
        let full_names = full_queue_names(lives.iter().filter_map(|(.., life)| life.placed_queue()));
        let mut history = Self { nodes, inventory, zone, ..Self::default() };
        for (key, detail, life) in &lives {
            let mut app = identify(key, *detail, life, &full_names);
            let (master, behaviour, work) = shared.model(*detail, life)?;
            (app.master, app.behaviour) = (master, Some(Box::new(behaviour)));
            history.totals.extend(work.map(|work| (history.apps.len(), work)));
            let kind = EventKind::AppSubmit(Box::new(app));
            history.apps.push(Event { at_ms: life.submit_ms, origin: life.files.origin, kind });
            count(&mut history.inventory, *detail, life);
            if life.finish_ms.is_none() {
                catalog.note("Apps that were still running are replayed with what they had used until the record ends.");
            }
        }
        Ok(history)
    }
}

/// The largest amount that Hadoop's default minimum and all logged sizes are multiples of.
fn smallest_size_mb<'a>(apps: impl Iterator<Item = &'a AppFiles>) -> i64 {
    let sizes = apps.flat_map(|files| &files.logged.containers).filter_map(|(_, it)| it.size.as_ref());
    1 << sizes.fold(USUAL_MINIMUM_MB, |bits, size| bits | size.memory_mb).trailing_zeros()
}

/// Whether it has a job history or event logs from its start to its end.
fn has_all_tasks(files: &AppFiles) -> bool {
    files.framework_end_ms().is_some()
        && files.spark.iter().all(|log| log.start_ms > 0 && !log.part.is_compact)
}

/// A job history or an event log that stops short counts only where there is nothing else.
fn detail(life: &Life<'_>, assumptions: Assumptions) -> Option<Detail> {
    let files = life.files;
    if has_all_tasks(files) {
        Some(Detail::Tasks)
    } else if life.has_containers() {
        Some(Detail::Containers)
    } else if Totals::of(life, assumptions).is_some() {
        Some(Detail::Totals)
    } else {
        (files.job.is_some() || !files.spark.is_empty()).then_some(Detail::Tasks)
    }
}

/// The full name for each last part that only one queue has.
fn full_queue_names<'a>(queues: impl Iterator<Item = &'a Name>) -> BTreeMap<&'a str, Option<&'a Name>> {
    let mut names = BTreeMap::new();
    for queue in queues.filter(|queue| queue.starts_with("root.")).collect::<BTreeSet<_>>() {
        let last_part = queue.rsplit('.').next().unwrap_or_default();
        names.entry(last_part).and_modify(|only| *only = None).or_insert(Some(queue));
    }
    names
}

/// The app without its model.
fn identify(
    key: &AppKey,
    detail: Detail,
    life: &Life<'_>,
    full_names: &BTreeMap<&str, Option<&Name>>,
) -> AppSpec {
    let files = life.files;
    let (summary, job, spark) = (files.summary(), files.job.as_deref(), files.spark.first());
    let first = |names: &[Option<&Name>]| {
        names.iter().flatten().find(|name| !name.is_empty()).map(|&name| name.clone())
    };
    let mut app = AppSpec::new(match key {
        AppKey::Id(id) => compact_str::format_compact!("{id}"),
        AppKey::Name(name) => name.clone(),
    });
    let users = [
        summary.map(|it| &it.user),
        Some(&files.logged.user),
        job.map(|it| &it.user),
        spark.map(|it| &it.user),
    ];
    app.user = first(&users).unwrap_or(app.user);
    let asked = spark.and_then(|log| log.conf.as_ref()).map(|conf| &conf.queue);
    let queue = first(&[life.placed_queue(), asked]).unwrap_or(app.queue);
    app.queue = full_names.get(queue.as_str()).copied().flatten().cloned().unwrap_or(queue);
    app.is_placed = life.placed_queue().is_some();
    (app.priority, app.partition) = summary.map_or((None, None), |it| (it.priority, it.partition.clone()));
    app.master_partition = summary.and_then(|it| it.master_partition.clone());
    let first_task_ms =
        job.and_then(|job| job.attempts.iter().filter_map(|(_, it)| known(it.start_ms)).min());
    let since_submission = |ms: Millis| ms.saturating_sub(life.submit_ms);
    app.recorded = Some(Box::new(Recorded {
        name: first(&[summary.map(|it| &it.name), job.map(|it| &it.name), spark.map(|it| &it.name)]),
        app_type: (!life.kind.is_empty()).then(|| life.kind.into()),
        date_ms: Some(life.submit_ms),
        detail: Some(detail),
        wait_ms: life.workers.first().map(|first| first.allocated_ms).or(first_task_ms).map(since_submission),
        completion_ms: life.finish_ms.map(since_submission),
        status: first(&[summary.map(|summary| &summary.status)]),
    }));
    app
}

impl<'a> Shared<'a> {
    /// An app's master and behaviour, and its work if only its totals are known.
    fn model(
        &self,
        detail: Detail,
        life: &'a Life<'a>,
    ) -> Result<(Option<Resources>, Behaviour, Option<Work>)> {
        let (files, catalog) = (life.files, self.catalog);
        if let Some(totals) = Totals::of(life, self.assumptions).filter(|_| detail == Detail::Totals) {
            let (master, behaviour, work) = self.sizes.model(&totals, catalog)?;
            return Ok((master, behaviour, Some(work)));
        }
        let (asked, behaviour) = match (detail, &files.job) {
            (Detail::Tasks, Some(job)) => {
                let conf = files.job_conf.as_deref().cloned().unwrap_or_default();
                let behaviour = mapreduce::behaviour(life, job, &conf, self.usual_copy_ms, catalog)?;
                (conf.master, behaviour)
            }
            (Detail::Tasks, None) => {
                let conf =
                    files.spark.iter().find_map(|log| log.conf.as_deref().cloned()).unwrap_or_default();
                let behaviour = spark::behaviour(life, &conf, catalog)?;
                (conf.master, behaviour)
            }
            _ => {
                let usual = Resources::new(usual_master_mb(life.kind), 1);
                (usual, containers::behaviour(life, &self.room, self.minimum_mb, catalog)?)
            }
        };
        let master = size_of(life.masters.first().copied(), &asked, catalog)?;
        Ok(((!files.summary().is_some_and(|it| it.is_unmanaged)).then_some(master), behaviour, None))
    }
}

fn count(inventory: &mut Inventory, detail: Detail, life: &Life<'_>) {
    let files = life.files;
    *inventory.apps.entry(detail).or_default() += 1;
    let mut tasks_ms = 0.0;
    let mut add_task = |run_ms: Millis| {
        inventory.tasks += 1;
        tasks_ms += run_ms as f64;
    };
    match (detail, &files.job) {
        (Detail::Tasks, Some(job)) => job.tasks().for_each(|attempt| add_task(attempt.run_ms())),
        (Detail::Tasks, None) => {
            let stages = files.spark.iter().flat_map(|log| &log.stages);
            stages.flat_map(|(_, stage)| &stage.tasks).for_each(|(_, run_ms)| add_task((*run_ms).into()));
        }
        _ => life.workers.iter().for_each(|container| add_task(container.held_ms())),
    }
    inventory.task_seconds += tasks_ms / 1000.0;
    for (_, container) in files.logged.containers.iter().filter(|(_, it)| it.allocated_ms > 0) {
        let seconds = container.held_ms() as f64 / 1000.0;
        inventory.containers += 1;
        inventory.unused_containers += u64::from(container.fate == Fate::Unused);
        inventory.container_seconds += seconds;
        inventory.mb_seconds += seconds * container.size.as_ref().map_or(0.0, |size| size.memory_mb as f64);
    }
    let gaps = [
        (Gap::JobHistory, life.kind == MAPREDUCE && !has_all_tasks(files)),
        (Gap::JobConf, files.job.is_some() && files.job_conf.is_none()),
        (Gap::EventLog, life.kind == SPARK && !has_all_tasks(files)),
        (Gap::ContainerLines, !life.has_containers()),
        (Gap::Summary, life.has_containers() && files.summary().is_none()),
    ];
    gaps.into_iter()
        .filter(|(_, lacks)| *lacks)
        .for_each(|(gap, _)| *inventory.gaps.entry(gap).or_default() += 1);
}
