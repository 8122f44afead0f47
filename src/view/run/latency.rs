//! The scheduler's latency and work, with charts from `heartbeats.csv`.

use std::path::Path;

use crate::model::figures::{count, number, time_ms, time_ns};
use crate::model::{OperationKind, Result};
use crate::record::figures::Unit;
use crate::record::{Distribution, Spans, Spread, Summary, read_heartbeats, table_path};
use crate::view::chart::{Axis, BLUE, Chart, GREEN, Series, Style};
use crate::view::document::{Section, Table};

const MOST_SPANS: usize = 1000;
/// Nodes usually send a heartbeat each second.
const GRAIN_MS: u64 = 1000;

pub fn section(folder: &Path, summary: &Summary) -> Result<Section> {
    let section = Section::new("Scheduler latency");
    let section = if summary.heartbeat_latency_ns.count == 0 {
        section
    } else if table_path(folder, "heartbeats.csv").exists() {
        charts(section, folder, summary)?
    } else {
        section.caption("The run wrote no heartbeats.csv, so there are totals but no charts.")
    };
    Ok(section.table(operations(summary)).table(work(summary)))
}

fn charts(section: Section, folder: &Path, summary: &Summary) -> Result<Section> {
    let [mut latencies, mut allocations] = [(); 2].map(|()| Spans::new(MOST_SPANS, GRAIN_MS));
    let mut distribution = Distribution::default();
    read_heartbeats(folder, |row| {
        latencies.add(row.time_ms, row.latency_ns);
        allocations.add(row.time_ms, row.allocated);
        distribution.record(row.latency_ns);
    })?;
    let (span_ms, latency) = (latencies.span_ms() as f64, || Axis::new("latency", Unit::Ns));
    let which = if summary.repeat.every_heartbeat { "" } else { " that could change something" };
    let caption = format!("The wall time of each heartbeat{which}, in spans of {}.", time_ms(span_ms));
    let over_time = Series::largest_and_mean("slowest", &latencies);
    let percentiles = [Axis::percentiles("heartbeats"), latency()];
    let tail = Series::percentiles("all heartbeats", BLUE, &mut distribution);
    let rate = allocations.iter().map(|(at_ms, sum)| (at_ms as f64, sum.total as f64 * 1000.0 / span_ms));
    let rate = Series::new("allocated", Style::Area, GREEN, rate);
    Ok(section.caption(caption).charts([
        Chart::new("Heartbeat latency over time", [Axis::clock(), latency()], over_time).map(Chart::wide),
        Chart::new("Heartbeat latency as a distribution", percentiles, [tail]),
        Chart::new("Containers allocated", [Axis::clock(), Axis::new("each second", Unit::Count)], [rate]),
    ]))
}

fn operations(summary: &Summary) -> Table {
    let mut table = Table::new("Operations", ["operation", "count"].into_iter().chain(Spread::STATISTICS));
    let heartbeats = [(&OperationKind::Heartbeat, &summary.heartbeat_latency_ns)];
    for (kind, spread) in heartbeats.into_iter().chain(&summary.operation_latency_ns) {
        let name = serde_json::json!(kind).as_str().unwrap_or_default().replace('_', " ");
        table.row([name, count(spread.count)].into_iter().chain(spread.statistics().map(time_ns)));
    }
    table
}

fn work(summary: &Summary) -> Table {
    let mut table = Table::new("Work", ["counter", "all operations", "heartbeats", "per heartbeat"]);
    for (name, &total) in summary.work.iter().filter(|(_, total)| **total > 0) {
        let in_heartbeats = summary.heartbeat_work.get(name).copied().unwrap_or(0);
        let each = in_heartbeats as f64 / summary.heartbeat_latency_ns.count.max(1) as f64;
        table.row([name.clone(), count(total), count(in_heartbeats), number(each)]);
    }
    table
}
