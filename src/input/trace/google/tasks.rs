//! Pairs each scheduling of a task with its end, and gathers like runs into apps.

use std::collections::hash_map::Entry;

use compact_str::{ToCompactString, format_compact};
use rustc_hash::FxHashMap;

use super::cells::{id, size, time_us};
use crate::input::trace::file::TraceFile;
use crate::input::trace::model::Model;
use crate::input::trace::survey::{Arrival, Pass, Reader, new_app};
use crate::input::trace::table::{Row, Table};
use crate::model::{
    Catalog, Constraint, ConstraintRule, Durations, Error, Millis, Name, Origin, Placement, Resources,
    Result, StageSpec, Tier,
};

const SUBMIT: u64 = 0;
const SCHEDULE: u64 = 1;
const FIRST_ENDING: u64 = 2;
const LAST_ENDING: u64 = 6;
const UPDATE_PENDING: u64 = 7;
const UPDATE_RUNNING: u64 = 8;

/// What the runs of one app have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Likeness {
    job: u64,
    period: u64,
    memory_mb: i64,
    vcores: i64,
    priority: i32,
    different_machines: bool,
}

/// Runs that become one app when the last of them has ended.
#[derive(Default)]
struct Batch {
    at_us: u64,
    origin: Origin,
    user: Name,
    running: usize,
    /// In order of start; `None` for a run that has not ended.
    durations_ms: Vec<Option<Millis>>,
}

#[derive(Clone, Copy)]
struct Run {
    batch: Likeness,
    slot: usize,
    start_us: u64,
    origin: Origin,
    /// Counts the rows of all parts.
    row: u64,
}

#[derive(Default)]
struct Runs {
    machine: Resources,
    batch_us: u64,
    keep_cut_runs: bool,
    constraints: bool,
    submitted_us: FxHashMap<(u64, u64), u64>,
    running: FxHashMap<(u64, u64), Run>,
    batches: FxHashMap<Likeness, Batch>,
    /// The first and the latest time in the files.
    span_us: Option<(u64, u64)>,
    rows: u64,
    apps: u64,
    /// What the last row completed.
    ready: Vec<Arrival>,
}

/// Checks a table of job events. Task events repeat all that a replay could take from it.
pub fn job_reader(source: &mut TraceFile) -> Result<Reader> {
    let mut table = Table::open(source, 8)?;
    Ok(Box::new(move |pass| {
        pass.catalog
            .note("Google's job events have no sizes and are not replayed: apps come from task events.");
        table.find(|row, _| time_us(row).and(id(row, 2, "the job id")).map(|_| None))
    }))
}

pub fn task_reader(group: &mut [TraceFile], model: &Model, catalog: &Catalog) -> Result<Reader> {
    let mut parts: Vec<_> = group.iter_mut().map(TraceFile::hand_over).collect();
    parts.sort_by(|a, b| a.layout.first_number.total_cmp(&b.layout.first_number));
    let (mut parts, mut table, mut left_open) = (parts.into_iter(), None::<Table>, None);
    let mut runs = Runs {
        machine: model.google.machine.resolve(catalog)?,
        batch_us: model.google.batch.0.saturating_mul(1000),
        keep_cut_runs: model.google.keep_cut_runs,
        constraints: model.constraints != Some(false),
        ..Runs::default()
    };
    Ok(Box::new(move |pass| {
        while runs.ready.is_empty() {
            if let Some(rows) = &mut table {
                let found = rows.find(|row, origin| {
                    runs.take(row, origin, pass).map(|()| runs.ready.first().map(drop))
                })?;
                table.take_if(|_| found.is_none());
            } else if let Some(mut part) = parts.next() {
                table = Some(Table::open(&mut part, 13)?);
            } else {
                let Some(run) = left_open.get_or_insert_with(|| runs.left_open()).next() else { break };
                runs.cut(run, pass);
            }
        }
        Ok(runs.ready.pop())
    }))
}

impl Runs {
    fn take(&mut self, row: &Row, origin: Origin, pass: &Pass) -> Result<()> {
        let (task, event) =
            ((id(row, 2, "the job id")?, id(row, 3, "the task index")?), id(row, 5, "the event")?);
        let Some(now_us) = time_us(row)? else { return Ok(()) };
        let (first_us, last_us) = self.span_us.get_or_insert((now_us, now_us));
        *last_us = now_us.max(*last_us);
        let first_us = *first_us;
        self.rows += 1;
        match event {
            SUBMIT => drop(self.submitted_us.insert(task, now_us)),
            SCHEDULE => {
                let submit_us = self.submitted_us.remove(&task).unwrap_or(now_us);
                let started = self.start(row, origin, task.0, submit_us, now_us, pass)?;
                if let Some(earlier) = started.and_then(|run| self.running.insert(task, run)) {
                    pass.skip("run that was scheduled again before it ended", earlier.origin);
                    self.end(earlier, None, pass);
                }
            }
            FIRST_ENDING..=LAST_ENDING => {
                let waited = self.submitted_us.remove(&task).is_some();
                let mut run = self.running.remove(&task);
                // A task that ends on no machine never ran.
                if run.is_none() && self.keep_cut_runs && !waited && !row.cell(4).is_empty() {
                    run = self.start(row, origin, task.0, first_us, first_us, pass)?;
                } else if run.is_none() {
                    pass.skip("end of a task with no start in the files", origin);
                }
                if let Some(run) = run {
                    self.end(run, Some(now_us), pass);
                }
            }
            UPDATE_PENDING | UPDATE_RUNNING => {}
            _ => return Err(Error::new(format!("there is no task event {event}"))),
        }
        Ok(())
    }

    fn start(
        &mut self,
        row: &Row,
        origin: Origin,
        job: u64,
        submit_us: u64,
        start_us: u64,
        pass: &Pass,
    ) -> Result<Option<Run>> {
        let Some(size) = size(row, 9, &self.machine)? else {
            pass.skip("task with no size", origin);
            return Ok(None);
        };
        let likeness = Likeness {
            job,
            period: submit_us / self.batch_us,
            memory_mb: size.memory_mb(),
            vcores: size.vcores(),
            priority: row.amount(8, "the priority")? as i32,
            different_machines: row.cell(12).starts_with('1') || row.cell(12).eq_ignore_ascii_case("true"),
        };
        let new = || Batch { at_us: submit_us, origin, user: row.cell(6).into(), ..Batch::default() };
        let batch = self.batches.entry(likeness).or_insert_with(new);
        batch.at_us = batch.at_us.min(submit_us);
        batch.running += 1;
        let slot = batch.durations_ms.len();
        batch.durations_ms.push(None);
        Ok(Some(Run { batch: likeness, slot, start_us, origin, row: self.rows }))
    }

    fn end(&mut self, run: Run, end_us: Option<u64>, pass: &Pass) {
        let Entry::Occupied(mut entry) = self.batches.entry(run.batch) else { return };
        let batch = entry.get_mut();
        if end_us.is_some_and(|end_us| end_us < run.start_us) {
            pass.skip("run that ends before it starts", run.origin);
        }
        batch.durations_ms[run.slot] =
            end_us.and_then(|us| us.checked_sub(run.start_us)).map(|us| (us + 500) / 1000);
        batch.running -= 1;
        if batch.running == 0 {
            let (likeness, batch) = entry.remove_entry();
            self.complete(likeness, batch, pass);
        }
    }

    fn left_open(&mut self) -> std::vec::IntoIter<Run> {
        let mut runs: Vec<_> = std::mem::take(&mut self.running).into_values().collect();
        runs.sort_unstable_by_key(|run| run.row);
        runs.into_iter()
    }

    fn cut(&mut self, run: Run, pass: &Pass) {
        if !self.keep_cut_runs {
            pass.skip("run with no end in the files", run.origin);
        }
        self.end(run, self.span_us.map(|(_, last_us)| last_us).filter(|_| self.keep_cut_runs), pass);
    }

    fn complete(&mut self, like: Likeness, batch: Batch, pass: &Pass) {
        let durations_ms: Vec<_> = batch.durations_ms.into_iter().flatten().collect();
        let count = durations_ms.len() as u32;
        let durations = match durations_ms[..] {
            [] => return,
            [duration_ms] => Durations::Same(duration_ms),
            _ => Durations::Each(durations_ms.into()),
        };
        let mut stage = StageSpec::new(count, Resources::new(like.memory_mb, like.vcores), durations);
        if like.different_machines && self.constraints {
            let constraints = vec![Constraint { attribute: "host".into(), rule: ConstraintRule::Limit(1) }];
            stage.placement = Some(Box::new(Placement { constraints, ..Placement::default() }));
        } else if like.different_machines {
            pass.catalog
                .note("\"Different machines\" is left out: the policy takes no constraints, or the model turns them off.");
        }
        let (queue, tier) = match like.priority {
            ..2 => ("free", Tier::Preemptible),
            2..9 => ("batch", Tier::Preemptible),
            9.. => ("production", Tier::Preferred),
        };
        self.apps += 1;
        let mut app = new_app(format_compact!("{}-{}", like.job, self.apps), queue, &batch.user);
        (app.tier, app.priority) = (tier, Some(like.priority));
        app.job = Some(like.job.to_compact_string());
        app.stages.push(stage);
        self.ready.push(Arrival { at_ms: batch.at_us / 1000, origin: batch.origin, app });
    }
}
