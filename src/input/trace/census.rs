//! What a trace holds, counted without running it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::amounts::make_room;
use super::format::{Format, Trace};
use crate::model::{
    AppSpec, Catalog, Durations, Error, EventKind, Millis, Name, Resources, Result, Skipped, limits,
};

/// The counts that `yarnsim inspect` prints. Masters are no tasks.
#[derive(Clone, Debug, Serialize)]
pub struct Census {
    /// The version of this layout.
    pub format_version: u32,
    /// The trace's format.
    pub format: Format,
    /// Apps submitted.
    pub apps: u64,
    /// Those that have a master.
    pub masters: u64,
    /// Containers that their stages ask for. A task that repeats counts once.
    pub tasks: u64,
    /// Tasks that have no run time and last as long as their app.
    pub endless_tasks: u64,
    /// The run times of the other tasks, summed.
    pub task_seconds: f64,
    /// Size times run time, summed over those tasks, by resource.
    pub resource_seconds: BTreeMap<Name, f64>,
    /// The most that any container asks for, by resource.
    pub largest_container: BTreeMap<Name, i64>,
    /// When the first app arrives.
    pub first_submit_ms: Option<Millis>,
    /// When the last app arrives.
    pub last_submit_ms: Option<Millis>,
    /// Apps by the queue that they ask for.
    pub queues: BTreeMap<Name, u64>,
    /// Distinct users.
    pub users: usize,
    /// Distinct nodes that ever join.
    pub nodes: usize,
    /// Distinct racks.
    pub racks: usize,
    /// Nodes that join at time 0.
    pub nodes_at_start: u64,
    /// Their sizes, summed.
    pub capacity_at_start: BTreeMap<Name, i64>,
    /// Rows that could not be used.
    pub skipped: u64,
    /// The same by reason, with the first few places.
    pub skipped_by_reason: Vec<Skipped>,
    /// Remarks on how the trace was read.
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Load {
    apps: u64,
    masters: u64,
    tasks: u64,
    endless_tasks: u64,
    task_ms: f64,
    resource_ms: Vec<f64>,
    largest: Resources,
    queues: FxHashMap<Name, u64>,
    users: FxHashSet<Name>,
}

impl Load {
    fn add(&mut self, app: &AppSpec) {
        self.apps += 1;
        match self.queues.get_mut(&app.queue) {
            Some(apps) => *apps += 1,
            None => drop(self.queues.insert(app.queue.clone(), 1)),
        }
        if !self.users.contains(&app.user) {
            self.users.insert(app.user.clone());
        }
        if let Some(master) = &app.master {
            self.masters += 1;
            make_room(&mut self.largest, master);
        }
        for stage in &app.stages {
            self.tasks += u64::from(stage.count);
            make_room(&mut self.largest, &stage.resources);
            let task_ms = match &stage.durations {
                Durations::Same(duration_ms) => *duration_ms as f64 * f64::from(stage.count),
                Durations::Each(durations_ms) => {
                    durations_ms.iter().map(|duration_ms| *duration_ms as f64).sum()
                }
                Durations::Forever => {
                    self.endless_tasks += u64::from(stage.count);
                    continue;
                }
            };
            self.task_ms += task_ms;
            self.resource_ms.resize(self.resource_ms.len().max(stage.resources.types()), 0.0);
            for (sum, amount) in self.resource_ms.iter_mut().zip(stage.resources.amounts()) {
                *sum += amount as f64 * task_ms;
            }
        }
    }
}

impl Census {
    /// Reads a trace to its end. The catalog is the one that it was opened with.
    pub fn of(trace: Trace, catalog: &Catalog) -> Result<Self> {
        let (mut load, mut nodes, mut racks) = (Load::default(), FxHashSet::default(), FxHashSet::default());
        let (mut first_submit_ms, mut last_submit_ms, mut nodes_at_start, mut capacity) =
            (None, None, 0, Resources::ZERO);
        for event in trace.events {
            let event = event?;
            match event.kind {
                EventKind::AppSubmit(app) => {
                    first_submit_ms.get_or_insert(event.at_ms);
                    last_submit_ms = Some(event.at_ms);
                    load.add(&app);
                }
                EventKind::NodeAdd(node) => {
                    if event.at_ms == 0 {
                        nodes_at_start += 1;
                        capacity = capacity.zip(&node.resources, i64::saturating_add);
                    }
                    nodes.insert(node.name);
                    racks.insert(node.rack);
                }
                _ => {}
            }
            for (count, limit, what) in
                [(nodes.len(), limits::NODES, "nodes"), (load.queues.len(), limits::QUEUES, "queues")]
            {
                if count > limit {
                    let error = Error::limit(format!("there are more than {limit} {what}"));
                    return Err(error.at(&catalog.place(event.origin)));
                }
            }
        }
        let (names, skipped) = (catalog.resource_names(), catalog.skipped());
        let by_name = |size: &Resources| names.iter().cloned().zip(size.amounts()).collect();
        Ok(Self {
            format_version: 1,
            format: trace.format,
            apps: load.apps,
            masters: load.masters,
            tasks: load.tasks,
            endless_tasks: load.endless_tasks,
            task_seconds: load.task_ms / 1000.0,
            resource_seconds: names
                .iter()
                .cloned()
                .zip(load.resource_ms.iter().map(|ms| ms / 1000.0))
                .collect(),
            largest_container: by_name(&load.largest),
            first_submit_ms,
            last_submit_ms,
            queues: load.queues.into_iter().collect(),
            users: load.users.len(),
            nodes: nodes.len(),
            racks: racks.len(),
            nodes_at_start,
            capacity_at_start: by_name(&capacity),
            skipped: skipped.iter().map(|rows| rows.count).sum(),
            skipped_by_reason: skipped,
            notes: catalog.notes(),
        })
    }
}
