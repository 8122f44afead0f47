//! Alibaba's 2023 GPU trace: a list of pods and a list of nodes. A pod becomes an app of one container.

use super::file::TraceFile;
use super::model::{AlibabaModel, Model};
use super::survey::{Arrival, Reader, new_app};
use super::table::{ABSENT, Row, Table};
use crate::model::{
    Catalog, Constraint, ConstraintRule, Durations, Error, Name, NodeSpec, Placement, Result, StageSpec,
};

const MODEL_ATTRIBUTE: Name = Name::const_new("gpu_model");

fn columns<const N: usize>(table: &Table, headings: [&str; N]) -> Result<[usize; N]> {
    let found = headings.map(|heading| table.row.column(heading));
    match found.iter().position(|index| *index == ABSENT) {
        Some(missing) => Err(table.locate(Error::new(format!("there is no column `{}`", headings[missing])))),
        None => Ok(found),
    }
}

/// A cell that pandas may have written as `nan`.
fn filled(row: &Row, index: usize) -> Option<&str> {
    Some(row.cell(index)).filter(|cell| !cell.is_empty() && !cell.eq_ignore_ascii_case("nan"))
}

pub fn node_reader(source: &mut TraceFile, model: &AlibabaModel, catalog: &Catalog) -> Result<Reader> {
    let (mut table, size_of) = (Table::with_header(source)?, model.sizer(catalog)?);
    let [name, cpu, memory, gpus] = columns(&table, ["sn", "cpu_milli", "memory_mib", "gpu"])?;
    let gpu_model = table.row.column("model");
    Ok(Box::new(move |pass| {
        table.find(|row, origin| {
            let gpu_milli = row.amount(gpus, "`gpu`")? * 1000.0;
            let size =
                size_of(row.amount(cpu, "`cpu_milli`")?, row.amount(memory, "`memory_mib`")?, gpu_milli);
            if row.cell(name).is_empty() {
                return Err(Error::new("`sn` is empty"));
            }
            let mut node = NodeSpec::new(row.cell(name), size);
            node.attributes.extend(filled(row, gpu_model).map(|value| (MODEL_ATTRIBUTE, value.into())));
            pass.nodes(origin, |nodes| nodes.list(node, origin)).map(|()| None)
        })
    }))
}

pub fn pod_reader(source: &mut TraceFile, model: &Model, catalog: &Catalog) -> Result<Reader> {
    let (mut table, size_of) = (Table::with_header(source)?, model.alibaba.sizer(catalog)?);
    let [name, cpu, memory, gpus, share] =
        columns(&table, ["name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"])?;
    let [spec, qos] = ["gpu_spec", "qos"].map(|heading| table.row.column(heading));
    let times = ["creation_time", "scheduled_time", "deletion_time"];
    let timed = times.iter().any(|heading| table.row.column(heading) != ABSENT);
    let times = timed.then(|| columns(&table, times)).transpose()?;
    let (usual, constraints) = (model.alibaba.duration, model.constraints != Some(false));
    if !timed {
        catalog.note(format!(
            "The pod list has no times: each pod arrives at 0 and runs {usual} (`alibaba.duration`)."
        ));
    }
    let mut told = false;
    Ok(Box::new(move |pass| {
        table.find(|row, origin| {
            let (mut at_ms, mut duration_ms) = (0, usual.0);
            if let Some([created, scheduled, deleted]) = times {
                at_ms = row.seconds_as_ms(created, "`creation_time`")?;
                let time_ms =
                    |index, what| filled(row, index).map(|_| row.seconds_as_ms(index, what)).transpose();
                let run_ms = (time_ms(scheduled, "`scheduled_time`")?, time_ms(deleted, "`deletion_time`")?);
                duration_ms = match run_ms {
                    (Some(start_ms), Some(end_ms)) if start_ms <= end_ms => end_ms - start_ms,
                    (Some(_), _) => return pass.skip_app("pod with no run time", origin),
                    (None, _) => return pass.skip_app("pod that was never scheduled", origin),
                };
            }
            let gpu_milli = row.amount(gpus, "`num_gpu`")? * row.amount(share, "`gpu_milli`")?;
            let size =
                size_of(row.amount(cpu, "`cpu_milli`")?, row.amount(memory, "`memory_mib`")?, gpu_milli);
            if pass.only_measures(at_ms, &size) {
                return Ok(None);
            }
            let mut stage = StageSpec::new(1, size, Durations::Same(duration_ms));
            match filled(row, spec) {
                Some(models) if constraints => stage.placement = Some(on_gpu_models(models)),
                Some(_) if !std::mem::replace(&mut told, true) => {
                    pass.catalog
                        .note("`gpu_spec` is left out: the policy takes no constraints, or the model turns them off.");
                }
                _ => {}
            }
            let mut app = new_app(row.cell(name), filled(row, qos).unwrap_or(""), "");
            app.queue.make_ascii_lowercase();
            app.stages.push(stage);
            Ok(Some(Arrival { at_ms, origin, app }))
        })
    }))
}

fn on_gpu_models(models: &str) -> Box<Placement> {
    let mut values: Vec<Name> = models.split(['|', ',']).map(|model| model.trim().into()).collect();
    values.sort_unstable();
    values.dedup();
    let constraint =
        Constraint { attribute: MODEL_ATTRIBUTE, rule: ConstraintRule::Values { negated: false, values } };
    Box::new(Placement { constraints: vec![constraint], ..Placement::default() })
}
