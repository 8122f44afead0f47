//! SWIM: a MapReduce job to a row, given as the bytes that it read, shuffled and wrote.

use super::amounts::{beside, container_count, whole_ms};
use super::file::TraceFile;
use super::model::SwimModel;
use super::survey::{Arrival, Reader};
use super::table::Table;
use crate::model::units::Memory;
use crate::model::{
    AppSpec, Catalog, Durations, MAP_PRIORITY, REDUCE_PRIORITY, Resources, Result, StageSpec,
};

pub fn reader(source: &mut TraceFile, model: &SwimModel, catalog: &Catalog) -> Result<Reader> {
    let mut table = Table::open(source, 6)?;
    let bytes = |memory: Memory| memory.0 as f64 * f64::from(1 << 20);
    let (block, reduce_bytes) = (bytes(model.block), bytes(model.reduce_bytes));
    let (ms_per_byte, overhead_ms) = (1000.0 / bytes(model.bytes_per_second), model.overhead.0 as f64);
    let (map, reduce) = (model.map.resolve(catalog)?, model.reduce.resolve(catalog)?);
    let master = model.master.as_ref().map(|size| size.resolve(catalog)).transpose()?;
    let room = beside(&map.max_each(&reduce), master.as_ref());
    let stage = move |count: u32, size: &Resources, bytes: f64, priority| -> Result<StageSpec> {
        let duration_ms =
            whole_ms(overhead_ms + bytes / f64::from(count) * ms_per_byte, "a task's run time")?;
        Ok(StageSpec { priority, ..StageSpec::new(count, size.clone(), Durations::Same(duration_ms)) })
    };
    Ok(Box::new(move |pass| {
        table.find(|row, origin| {
            let at_ms = row.seconds_as_ms(1, "the submit time")?;
            if pass.only_measures(at_ms, &room) {
                return Ok(None);
            }
            let (input, shuffle) = (row.amount(3, "the input size")?, row.amount(4, "the shuffle size")?);
            let output = row.amount(5, "the output size")?;
            let mut app = Box::new(AppSpec::new(row.cell(0)));
            app.master.clone_from(&master);
            let maps = container_count(input / block)?.max(1);
            // A job that makes much from little, as a data generator does, would be one endless map.
            if shuffle > 0.0 || output > f64::from(maps) * reduce_bytes {
                let reduces = container_count((shuffle + output) / reduce_bytes)?;
                app.stages.reserve_exact(2);
                app.stages.push(stage(maps, &map, input, MAP_PRIORITY)?);
                app.stages.push(stage(reduces.max(1), &reduce, shuffle + output, REDUCE_PRIORITY)?);
                app.stages[1].after.push(0);
            } else {
                app.stages.push(stage(maps, &map, input + output, MAP_PRIORITY)?);
            }
            Ok(Some(Arrival { at_ms, origin, app }))
        })
    }))
}
