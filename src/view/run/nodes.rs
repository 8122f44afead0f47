//! What each group of nodes cost, and its nodes over time, from `nodes.csv`.

use std::path::Path;

use itertools::Itertools;

use super::steps::Steps;
use crate::model::figures::{count, number};
use crate::model::{GroupBill, Result};
use crate::record::figures::Unit;
use crate::record::{Outcome, read_nodes};
use crate::view::chart::{Axis, BLUE, Chart, GREEN, ORANGE, Series, Style};
use crate::view::document::{Section, Table, cell};

const GROUPS_LISTED: usize = 12;
const GROUPS_DRAWN: usize = 6;

/// The groups with the most node-hours, in the cluster's order.
fn largest(outcome: &Outcome, most: usize) -> Vec<&GroupBill> {
    let ranked =
        outcome.node_groups.iter().enumerate().sorted_by(|a, b| b.1.node_hours.total_cmp(&a.1.node_hours));
    ranked.take(most).sorted_by_key(|(index, _)| *index).map(|(_, group)| group).collect()
}

/// The groups, where they tell more than the run's totals do.
pub fn bills(outcome: &Outcome) -> Section {
    let groups = &outcome.node_groups;
    let changes = groups.iter().any(|group| group.booting_hours + group.draining_hours > 0.0);
    if !changes && (groups.len() < 2 || outcome.cost.is_none()) {
        return Section::new("Nodes");
    }
    let title = match groups.len() > GROUPS_LISTED {
        true => format!("The {GROUPS_LISTED} largest of {} groups", count(groups.len() as u64)),
        false => String::new(),
    };
    let header = ["group", "most nodes", "node-hours", "of them booting", "draining"];
    let mut table = Table::new(title, header.into_iter().chain(outcome.cost.map(|_| "cost")));
    for group in largest(outcome, GROUPS_LISTED) {
        let hours = [group.node_hours, group.booting_hours, group.draining_hours].map(number);
        let cost = outcome.cost.map(|_| cell(group.cost.map(number)));
        table.row([group.name.clone(), count(group.peak_nodes.into())].into_iter().chain(hours).chain(cost));
    }
    Section::new("Nodes").table(table)
}

/// A chart for each of the largest groups whose nodes changed during the run.
pub fn charts(folder: &Path, outcome: &Outcome) -> Result<Vec<Option<Chart>>> {
    let drawn = largest(outcome, GROUPS_DRAWN);
    if drawn.is_empty() || outcome.end_ms == 0 {
        return Ok(Vec::new());
    }
    let none = |_| {
        let mut steps = Steps::new(outcome.end_ms, 3);
        steps.set(0, &[0.0; 3]);
        (steps, false)
    };
    let mut histories: Vec<_> = drawn.iter().map(none).collect();
    read_nodes(folder, |row| {
        let is_named = |group: &&GroupBill| row.group == group.name;
        if let Some((steps, has_changed)) = drawn.iter().position(is_named).map(|index| &mut histories[index])
        {
            if row.time_ms == 0 {
                *steps = Steps::new(outcome.end_ms, 3);
            }
            steps.set(row.time_ms, &[row.booting, row.draining, row.serving].map(f64::from));
            *has_changed |= row.time_ms > 0;
        }
    })?;
    let chart = |(group, (steps, has_changed)): (&&GroupBill, &(Steps, bool))| {
        let phases = [("booting", GREEN), ("draining", ORANGE), ("serving", BLUE)].into_iter().enumerate();
        let series = phases
            .map(|(level, (name, colour))| Series::new(name, Style::Stacked, colour, steps.points(level)));
        let title = format!("Nodes of {}", group.name);
        Chart::new(&title, [Axis::clock(), Axis::new("nodes", Unit::Count)], series).filter(|_| *has_changed)
    };
    Ok(drawn.iter().zip(&histories).map(chart).collect())
}
