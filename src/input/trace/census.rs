//! What a trace holds, counted without running it.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::amounts::make_room;
use super::format::{Format, Trace};
use crate::input::history::Inventory;
use crate::model::{
    Calendar, Catalog, Durations, Error, EventKind, Millis, Name, Resources, Result, Skipped, StageSpec,
    limits,
};

/// The counts that `yarnsim inspect` prints. Masters are no tasks.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Census {
    /// The version of this layout.
    pub format_version: u32,
    /// The trace's format.
    pub format: Format,
    /// Apps submitted.
    pub apps: u64,
    /// Those that have a master.
    pub masters: u64,
    /// Containers that their stages ask for. A task that repeats counts once. For framework apps: maps and
    /// reduces, Spark's tasks, and an elastic app's greatest width.
    pub tasks: u64,
    /// Tasks that have no run time and last as long as their app.
    pub endless_tasks: u64,
    /// The run times of the other tasks, summed.
    pub task_seconds: f64,
    /// Size times run time, summed over those tasks, by resource.
    pub resource_seconds: BTreeMap<Name, f64>,
    /// The most that any container asks for, by resource.
    pub largest_container: BTreeMap<Name, i64>,
    /// The date of time 0, if the trace has dates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calendar: Option<Calendar>,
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
    /// The events that add no node and no app, by kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub changes: BTreeMap<&'static str, u64>,
    /// What the files recorded, if they are a cluster's history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<Inventory>,
    /// Rows that could not be used.
    pub skipped: u64,
    /// The same by reason, with the first few places.
    pub skipped_by_reason: Vec<Skipped>,
    /// Remarks on how the trace was read.
    pub notes: Vec<String>,
}

impl Census {
    /// Reads a trace to its end. The catalog is the one that it was opened with.
    pub fn of(trace: Trace, catalog: &Catalog) -> Result<Self> {
        let mut census = Self {
            format_version: 1,
            format: trace.format,
            history: trace.history,
            calendar: trace.calendar,
            ..Self::default()
        };
        let [mut users, mut nodes, mut racks] = <[FxHashSet<Name>; 3]>::default();
        let (mut queues, mut largest, mut capacity) =
            (FxHashMap::default(), Resources::ZERO, Resources::ZERO);
        let (mut task_ms, mut resource_ms) = (0.0, Vec::new());
        let mut add_work = |size: &Resources, run_ms: f64, sharing: u32| {
            task_ms += run_ms;
            resource_ms.resize(resource_ms.len().max(size.types()), 0.0);
            for (sum, amount) in resource_ms.iter_mut().zip(size.amounts()) {
                *sum += amount as f64 * run_ms / f64::from(sharing);
            }
        };
        for event in trace.events {
            let event = event?;
            match event.kind {
                EventKind::AppSubmit(app) => {
                    census.first_submit_ms.get_or_insert(event.at_ms);
                    census.last_submit_ms = Some(event.at_ms);
                    census.apps += 1;
                    census.masters += u64::from(app.master.is_some());
                    app.master.iter().for_each(|master| make_room(&mut largest, master));
                    for stage in &app.stages {
                        census.tasks += u64::from(stage.count);
                        make_room(&mut largest, &stage.resources);
                        let Some(run_ms) = summed_run_ms(stage) else {
                            census.endless_tasks += u64::from(stage.count);
                            continue;
                        };
                        add_work(&stage.resources, run_ms, 1);
                    }
                    if let Some(behaviour) = &app.behaviour {
                        census.tasks += behaviour.tasks();
                        behaviour.sizes().for_each(|size| make_room(&mut largest, size));
                        behaviour
                            .work_ms()
                            .for_each(|(size, run_ms, sharing)| add_work(size, run_ms, sharing));
                    }
                    *queues.entry(app.queue).or_insert(0) += 1;
                    users.insert(app.user);
                }
                EventKind::NodeAdd(node) => {
                    if event.at_ms == 0 {
                        census.nodes_at_start += 1;
                        capacity = capacity.zip(&node.resources, i64::saturating_add);
                    }
                    nodes.insert(node.name);
                    racks.insert(node.rack);
                }
                EventKind::End => {}
                change => *census.changes.entry(change.name()).or_default() += 1,
            }
            for (count, limit, what) in
                [(nodes.len(), limits::NODES, "nodes"), (queues.len(), limits::QUEUES, "queues")]
            {
                if count > limit {
                    let error = Error::limit(format!("there are more than {limit} {what}"));
                    return Err(error.at(&catalog.place(event.origin)));
                }
            }
        }
        // A model replays failed attempts too, and may have no tasks at all, so a history counts its own.
        if let Some(history) =
            census.history.as_ref().filter(|it| it.apps.values().sum::<u64>() == census.apps)
        {
            (census.tasks, task_ms) = (history.tasks, history.task_seconds * 1000.0);
        }
        let (names, skipped) = (catalog.resource_names(), catalog.skipped());
        let by_name = |size: &Resources| names.iter().cloned().zip(size.amounts()).collect();
        Ok(Self {
            task_seconds: task_ms / 1000.0,
            resource_seconds: names.iter().cloned().zip(resource_ms.iter().map(|ms| ms / 1000.0)).collect(),
            largest_container: by_name(&largest),
            queues: queues.into_iter().collect(),
            users: users.len(),
            nodes: nodes.len(),
            racks: racks.len(),
            capacity_at_start: by_name(&capacity),
            skipped: skipped.iter().map(|rows| rows.count).sum(),
            skipped_by_reason: skipped,
            notes: catalog.notes(),
            ..census
        })
    }
}

/// The run times of a stage's tasks together; `None` if they have none.
fn summed_run_ms(stage: &StageSpec) -> Option<f64> {
    match &stage.durations {
        Durations::Same(duration_ms) => Some(*duration_ms as f64 * f64::from(stage.count)),
        Durations::Each(durations_ms) => Some(durations_ms.iter().map(|ms| *ms as f64).sum()),
        Durations::Forever => None,
    }
}
