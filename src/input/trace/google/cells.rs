//! The cells that all of the tables have.

use crate::input::trace::amounts::whole_ms;
use crate::input::trace::table::Row;
use crate::model::{Resources, Result};

/// The trace writes 2^63 - 1 for "after the trace's end".
const AFTER_THE_END_US: f64 = 9e18;

/// A row's time; `None` after the trace's end.
pub fn time_us(row: &Row) -> Result<Option<u64>> {
    let time_us = row.amount(0, "the time")?;
    (time_us < AFTER_THE_END_US)
        .then(|| whole_ms(time_us / 1000.0, "the time").map(|_| time_us as u64))
        .transpose()
}

/// An id, which may be too long for a float.
pub fn id(row: &Row, index: usize, what: &str) -> Result<u64> {
    row.cell(index).parse().or_else(|_| row.amount(index, what).map(|id| id as u64))
}

/// The CPU and memory in two neighbouring cells, as a size; `None` if either is empty.
pub fn size(row: &Row, cpu_index: usize, machine: &Resources) -> Result<Option<Resources>> {
    let scale = |fraction: f64, whole: i64| ((fraction * whole as f64 + 0.5) as i64).max(1);
    let fractions = row.number(cpu_index, "the CPU")?.zip(row.number(cpu_index + 1, "the memory")?);
    Ok(fractions.map(|(cpu, memory)| {
        Resources::new(scale(memory, machine.memory_mb()), scale(cpu, machine.vcores()))
    }))
}
