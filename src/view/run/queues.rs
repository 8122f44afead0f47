//! The cluster and its queues over time, from `queues.csv`.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::selection::{MEMORY, Selection};
use super::steps::Steps;
use crate::model::{Millis, Name, Result};
use crate::record::figures::{Unit, resource_label};
use crate::record::read_queues;
use crate::view::chart::{Axis, BLUE, Chart, GREY, ORANGE, Series, Style};
use crate::view::document::Section;

/// A queue's usage, demand and share of one resource.
type Levels = [f64; 3];

/// One resource's levels now, and their history so far.
struct History<'a> {
    resource: &'a str,
    cluster: Levels,
    /// The part of each resource in use.
    parts: Vec<f64>,
    groups: Vec<Levels>,
    utilisation: Steps,
    /// The cluster's usage and size, and then each group's usage.
    stack: Steps,
    queues: Vec<Steps>,
}

impl<'a> History<'a> {
    fn follow(folder: &Path, selection: &Selection<'_>, resource: &'a str, end_ms: Millis) -> Result<Self> {
        let mut history = Self {
            resource,
            cluster: [0.0; 3],
            parts: vec![f64::NAN; selection.resources.len()],
            groups: vec![[0.0; 3]; selection.groups.len()],
            utilisation: Steps::new(end_ms, selection.resources.len().min(3)),
            stack: Steps::new(end_ms, 2),
            queues: selection.groups.iter().map(|_| Steps::new(end_ms, 3)).collect(),
        };
        // Each leaf, and each queue below one that a reload has made a parent, with its last levels.
        let mut followed = FxHashMap::<Name, Levels>::default();
        let mut now_ms = 0;
        read_queues(folder, |row| {
            if row.time_ms > now_ms {
                history.note(std::mem::replace(&mut now_ms, row.time_ms));
            }
            let levels = [row.usage, row.demand, row.share.unwrap_or(0)].map(|level| level as f64);
            if row.queue == "root" {
                let index = selection.resources.iter().position(|&known| known == row.resource);
                index.into_iter().for_each(|index| history.parts[index] = levels[0] / levels[2]);
                history.cluster = if row.resource == resource { levels } else { history.cluster };
            }
            let own = selection.group_of.get(row.queue).map(|&group| (group, 1.0));
            // A parent's rows include its children's. Policies without shares have no parents.
            let parent = row.queue.rsplit_once('.').filter(|_| row.share.is_some());
            let above =
                parent.and_then(|(parent, _)| selection.group_of.get(parent)).map(|&group| (group, -1.0));
            if row.resource == resource && own.or(above).is_some() {
                let before = followed.insert(row.queue.into(), levels).unwrap_or_default();
                for (group, sign) in own.into_iter().chain(above) {
                    for ((sum, before), level) in history.groups[group].iter_mut().zip(before).zip(levels) {
                        *sum += sign * (level - before);
                    }
                }
            }
        })?;
        history.note(now_ms);
        Ok(history)
    }

    fn note(&mut self, time_ms: Millis) {
        self.utilisation.set(time_ms, &self.parts);
        let usages = self.groups.iter().map(|levels| levels[0]);
        self.stack
            .set(time_ms, &Vec::from_iter([self.cluster[0], self.cluster[2]].into_iter().chain(usages)));
        self.queues.iter_mut().zip(&self.groups).for_each(|(steps, levels)| steps.set(time_ms, levels));
    }

    fn amounts(&self) -> Axis {
        let axis = Axis::new(resource_label(self.resource), Unit::Count);
        if self.resource == MEMORY { Axis { unit: "mb", ..axis } } else { axis }
    }

    fn stack_chart(&self, selection: &Selection<'_>) -> Option<Chart> {
        let stack = selection.groups.iter().zip(2..);
        let stack = stack.map(|((name, colour), level)| {
            Series::new(name, Style::Stacked, *colour, self.stack.points(level))
        });
        let capacity = Series::new("the cluster", Style::Level, GREY, self.stack.points(1));
        let title = format!("Who holds the {}", resource_label(self.resource));
        Chart::new(&title, [Axis::clock(), self.amounts()], stack.chain([capacity]))
    }

    /// None if the group never wanted this resource.
    fn queue_chart(&self, name: &str, group: usize) -> Option<Chart> {
        let levels = [0, 1, 2].map(|level| self.queues[group].points(level));
        let [held, wanted, owed] = levels.each_ref().map(|all| all.iter().map(|at| at.1).fold(0.0, f64::max));
        let [usage, demand, share] = levels;
        let mut series = vec![Series::new("usage", Style::Area, BLUE, usage)];
        series.extend((owed > 0.0).then(|| Series::new("share", Style::Level, GREY, share)));
        // It goes on top, since the share is the same wherever there is room for all.
        series.push(Series::new("demand", Style::Step, ORANGE, demand));
        let amounts = self.amounts().suited_to([held.max(owed), wanted]);
        Chart::new(name, [Axis::clock(), amounts], series).filter(|_| wanted > 0.0)
    }
}

pub fn sections(folder: &Path, selection: &Selection<'_>, end_ms: Millis) -> Result<[Section; 2]> {
    let [cluster, queues] = ["Utilisation", "Queues"].map(Section::new);
    if end_ms == 0 {
        return Ok([cluster, queues]);
    }
    let follow = |resource| History::follow(folder, selection, resource, end_ms);
    let (busiest, memory) =
        (follow(selection.resource)?, (selection.resource != MEMORY).then(|| follow(MEMORY)).transpose()?);
    let histories = || [&busiest].into_iter().chain(&memory);

    let parts = selection.resources.iter().enumerate().map(|(index, resource)| {
        Series::new(resource_label(resource), Style::Step, index, busiest.utilisation.points(index))
    });
    let parts =
        Chart::new("Resources in use", [Axis::clock(), Axis::new("of the cluster", Unit::Part)], parts);
    let parts = if memory.is_some() { parts.map(Chart::wide) } else { parts };
    let cluster = cluster.charts([parts]).charts(histories().map(|history| history.stack_chart(selection)));

    let chart =
        |(group, (name, _)): (_, &(String, _))| histories().find_map(|it| it.queue_chart(name, group));
    let queues = queues.charts(selection.groups.iter().enumerate().map(chart));
    let key = "Demand is what a queue holds and still asks for. Share is what the policy owes it, given what all queues ask for.";
    Ok([cluster, if queues.blocks.is_empty() { queues } else { queues.caption(key) }])
}
