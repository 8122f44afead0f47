//! A run's CSV files, read a row at a time. `docs/results.md` defines the columns.

#![allow(missing_docs, reason = "the fields are those of the file")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::str::FromStr;

use super::integrity::{Contents, unreadable};
use super::sheet::unguarded;
use super::table_file;
use crate::model::{Error, Millis, NodeSample, Place, Result};

const BUFFER_BYTES: usize = 1 << 18;
const HEARTBEAT_HEADER: &[u8] = b"time_ms,node,latency_ns,allocated,";

/// The main columns of `apps.csv`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AppRow<'a> {
    pub app: &'a str,
    pub queue: &'a str,
    pub user: &'a str,
    pub state: &'a str,
    pub submitted_ms: Millis,
    pub started_ms: Option<Millis>,
    pub wait_ms: Millis,
    pub completion_ms: Option<Millis>,
}

/// A row of `queues.csv`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct QueueRow<'a> {
    pub time_ms: Millis,
    pub queue: &'a str,
    pub resource: &'a str,
    pub usage: u64,
    pub demand: u64,
    pub share: Option<u64>,
}

/// The first columns of `heartbeats.csv`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct HeartbeatRow {
    pub time_ms: Millis,
    pub latency_ns: u64,
    pub allocated: u64,
}

/// Hands over each row of a folder's `apps.csv`.
pub fn read_apps(folder: &Path, mut take: impl FnMut(AppRow<'_>)) -> Result<()> {
    let columns = ["app", "queue", "user", "state", "submitted_ms", "started_ms", "wait_ms", "completion_ms"];
    let (path, contents) = Contents::with_whole(folder, "apps.csv")?;
    let rows = read(&path, columns, |[app, queue, user, state, submitted, started, wait, completion]| {
        let (submitted_ms, wait_ms) = (number(submitted)?, number(wait)?);
        let (started_ms, completion_ms) = (optional(started)?, optional(completion)?);
        take(AppRow { app, queue, user, state, submitted_ms, started_ms, wait_ms, completion_ms });
        Ok(())
    })?;
    contents.require_apps(&path, rows)
}

/// Hands over each row of a folder's `queues.csv`.
pub fn read_queues(folder: &Path, mut take: impl FnMut(QueueRow<'_>)) -> Result<()> {
    let columns = ["time_ms", "queue", "resource", "usage", "demand", "share"];
    let (path, contents) = Contents::with_whole(folder, "queues.csv")?;
    let mut root_has_demand = false;
    read(&path, columns, |[time, queue, resource, usage, demand, share]| {
        let (time_ms, usage, demand) = (number(time)?, number(usage)?, number(demand)?);
        if (queue, resource) == ("root", "memory_mb") {
            root_has_demand = demand > 0;
        }
        take(QueueRow { time_ms, queue, resource, usage, demand, share: optional(share)? });
        Ok(())
    })?;
    contents.require_last_samples(&path, root_has_demand)
}

/// Hands over each row of a folder's `nodes.csv`. A folder whose summary has no node-hours lacks that table.
pub fn read_nodes(folder: &Path, mut take: impl FnMut(NodeSample<'_>)) -> Result<()> {
    let (path, _) = Contents::with_whole(folder, "nodes.csv")?;
    let columns = ["time_ms", "group", "booting", "serving", "draining"];
    read(&path, columns, |[time, group, booting, serving, draining]| {
        let (booting, serving, draining) = (number(booting)?, number(serving)?, number(draining)?);
        take(NodeSample { time_ms: number(time)?, group, booting, serving, draining });
        Ok(())
    })
    .map(drop)
}

/// Hands over each row's cells in the named columns, and gives the number of rows.
fn read<const N: usize>(
    path: &Path,
    names: [&str; N],
    mut take: impl FnMut([&str; N]) -> Result<()>,
) -> Result<u64> {
    let (failed, file) = (|error| Error::io(path, error), Place::file(path));
    let text = table_file::open(path).map_err(|error| unreadable(path, error))?;
    let mut reader = csv::ReaderBuilder::new().buffer_capacity(BUFFER_BYTES).from_reader(text);
    let header = reader.headers().map_err(failed)?;
    let mut columns = [0; N];
    for (column, name) in columns.iter_mut().zip(names) {
        let missing = || file.line(1).error(format!("there is no column `{name}`"));
        *column = header.iter().position(|found| found == name).ok_or_else(missing)?;
    }
    let mut row = csv::StringRecord::new();
    while reader.read_record(&mut row).map_err(failed)? {
        take(columns.map(|column| unguarded(&row[column])))
            .map_err(|error| error.at(&file.line(row.position().map_or(0, csv::Position::line))))?;
    }
    Ok(reader.position().record().saturating_sub(1))
}

fn number<T: FromStr>(cell: &str) -> Result<T> {
    cell.parse().map_err(|_| Error::new(format!("`{cell}` is no whole number")))
}

fn optional(cell: &str) -> Result<Option<u64>> {
    (!cell.is_empty()).then(|| number(cell)).transpose()
}

/// Hands over each row of a folder's `heartbeats.csv`. There can be a billion, so it leaves the counters
/// unread, which a general CSV reader cannot do.
pub fn read_heartbeats(folder: &Path, mut take: impl FnMut(HeartbeatRow)) -> Result<()> {
    let (path, contents) = &Contents::with_whole(folder, "heartbeats.csv")?;
    let failed = |error| unreadable(path, error);
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, table_file::open(path).map_err(failed)?);
    let mut row = Vec::new();
    reader.read_until(b'\n', &mut row).map_err(failed)?;
    let damaged = |line| Place::file(path).line(line).error("this row is not as yarnsim wrote it");
    if !row.starts_with(HEARTBEAT_HEADER) {
        return Err(damaged(1));
    }
    let mut line = 1;
    loop {
        line += 1;
        let buffered = reader.fill_buf().map_err(failed)?;
        let whole =
            memchr::memchr(b'\n', buffered).and_then(|end| Some((end, heartbeat_row(&buffered[..end])?)));
        if let Some((end, cells)) = whole {
            take(cells);
            reader.consume(end + 1);
            continue;
        }
        // The row runs past the buffer, or its node's name is quoted and may hold line ends.
        row.clear();
        let mut quotes = 0;
        while let added @ 1.. = reader.read_until(b'\n', &mut row).map_err(failed)? {
            quotes += memchr::memchr_iter(b'"', &row[row.len() - added..]).count();
            if quotes % 2 == 0 {
                break;
            }
        }
        if row.is_empty() {
            return contents.require_heartbeats(path, line - 2);
        }
        if let (Some(first), Some(last)) = (memchr::memchr(b'"', &row), memchr::memrchr(b'"', &row))
            && first < last
        {
            row.drain(first..=last);
        }
        take(heartbeat_row(&row).ok_or_else(|| damaged(line))?);
    }
}

#[inline]
fn heartbeat_row(row: &[u8]) -> Option<HeartbeatRow> {
    let (time_ms, rest) = leading_number(row)?;
    let rest = rest[rest.iter().position(|byte| matches!(byte, b',' | b'"'))?..].strip_prefix(b",")?;
    let (latency_ns, rest) = leading_number(rest)?;
    Some(HeartbeatRow { time_ms, latency_ns, allocated: leading_number(rest)?.0 })
}

/// The number before the first comma, and what follows that comma.
#[inline]
fn leading_number(cells: &[u8]) -> Option<(u64, &[u8])> {
    let mut number = 0;
    for (index, &byte) in cells.iter().enumerate().take(19) {
        match byte {
            b'0'..=b'9' => number = number * 10 + u64::from(byte - b'0'),
            b',' if index > 0 => return Some((number, &cells[index + 1..])),
            _ => break,
        }
    }
    None
}
