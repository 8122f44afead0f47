//! The Standard Workload Format: a parallel job to a row. Each processor becomes a container.

use super::amounts::{container_count, plain_number, whole_ms};
use super::file::TraceFile;
use super::model::SwfModel;
use super::names::numbered;
use super::nodes::check_count;
use super::survey::{Arrival, Pass, Reader};
use super::table::{Row, Table};
use crate::model::{AppSpec, Durations, Origin, Resources, Result, StageSpec};

pub fn reader(source: &mut TraceFile, model: &SwfModel) -> Result<Reader> {
    let mut table = Table::open(source, 18)?;
    let (usual_mb, header) = (model.memory.0, Origin { file: source.file, line: 0 });
    Ok(Box::new(move |pass| {
        let job = table.find(|row, origin| job(row, origin, usual_mb, pass))?;
        if job.is_none() {
            machine(&table.preamble, pass.extent.largest.memory_mb().max(usual_mb), header, pass)?;
        }
        Ok(job)
    }))
}

fn job(row: &Row, origin: Origin, usual_mb: i64, pass: &mut Pass) -> Result<Option<Arrival>> {
    let known = |index, what| Ok(row.number(index, what)?.filter(|number| *number > 0.0));
    let either = |first, second, what| -> Result<_> {
        known(first, what)?.map_or_else(|| known(second, what), |it| Ok(Some(it)))
    };
    let skip = |reason| pass.skip_app(reason, origin);
    let Some(submit_s) = row.number(1, "the submit time")?.filter(|time_s| *time_s >= 0.0) else {
        return skip("job with no submit time");
    };
    let Some(run_s) = known(3, "the run time")? else { return skip("job with no run time") };
    let Some(processors) = either(4, 7, "the number of processors")? else {
        return skip("job with no processors");
    };
    if known(10, "the status")?.is_some_and(|status| (2.0..=4.0).contains(&status)) {
        return skip("part of a job that has a row of its own");
    }
    let memory_mb =
        either(9, 6, "the memory")?.map_or(usual_mb, |memory_kb| (memory_kb / 1024.0).ceil() as i64);
    let (at_ms, size) = (whole_ms(submit_s * 1000.0, "the submit time")?, Resources::new(memory_mb, 1));
    if pass.only_measures(at_ms, &size) {
        return Ok(None);
    }
    let mut app = Box::new(AppSpec::new(row.cell(0)));
    for (index, kind, name) in [(11, "user", &mut app.user), (14, "queue", &mut app.queue)] {
        if let Some(number) = row.number(index, kind)?.filter(|number| *number >= 0.0) {
            *name = numbered(kind, number as u64);
        }
    }
    let durations = Durations::Same(whole_ms(run_s * 1000.0, "the run time")?);
    app.stages.push(StageSpec::new(container_count(processors)?, size, durations));
    Ok(Some(Arrival { at_ms, origin, app }))
}

/// The machine of the header, with so much memory that only processors are ever short.
fn machine(header: &str, processor_mb: i64, origin: Origin, pass: &mut Pass) -> Result<()> {
    let figure = |wanted: &str| {
        header.lines().find_map(|line| {
            let (key, value) = line.trim_start_matches([';', ' ', '\t']).split_once(':')?;
            let value = key.trim().eq_ignore_ascii_case(wanted).then_some(value)?;
            plain_number(value.split_whitespace().next()?).filter(|figure| *figure >= 1.0)
        })
    };
    let Some(processors) = figure("MaxProcs").or(figure("MaxNodes")) else { return Ok(()) };
    pass.nodes(origin, |nodes| {
        let count = check_count(figure("MaxNodes").unwrap_or(processors).min(processors))?;
        let size = |index| {
            let vcores =
                (processors as usize / count + usize::from(index < processors as usize % count)) as i64;
            Resources::new(vcores.saturating_mul(processor_mb), vcores)
        };
        nodes.count(count, 1, size, origin)
    })
}
