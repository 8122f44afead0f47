//! `yarnsim tune`: the settings that bring one figure down while some goals hold, written back to the user's files.

mod aims;
mod deploy;
mod harm;
mod holdout;
mod keys;
mod knobs;
mod ladders;
mod model;
mod named;
mod proposer;
mod question;
mod queues;
mod remarks;
mod scenario_knobs;
mod scheduler;
mod search;
mod space;
mod start;
mod survey;
mod trial;
mod verdict;

use std::time::Instant;

use itertools::Itertools;

use self::aims::{Aims, Measured};
use self::holdout::{Split, Splitter};
use self::keys::{Changes, changed};
pub use self::question::Question;
use self::search::{Budget, Search};
use self::start::Start;
use self::survey::Survey;
use self::trial::{Runner, Trial};
use super::parallel::in_parallel;
use super::rereading::require_rereadable;
use super::values::parse_seeds;
use crate::input::scenario::Scenario;
use crate::model::{Error, ErrorKind, Result};
use crate::policy::Registry;
use crate::record::tuning::{self as stored, Change, Fate, Tuning};
use crate::record::{Folder, Summary};

/// A question that has been checked against an untouched run of its scenario.
pub(crate) struct Tuner<'a> {
    registry: &'a Registry,
    question: &'a Question,
    seeds: Vec<u64>,
    start: Start,
    started: Instant,
}

impl<'a> Tuner<'a> {
    pub fn new(scenario: &Scenario, registry: &'a Registry, question: &'a Question) -> Result<Self> {
        let (started, aims) = (Instant::now(), Aims::new(question)?);
        let seeds = parse_seeds(question.seeds.as_deref().unwrap_or("1"), scenario.seed)?;
        require_rereadable(scenario)?;
        Ok(Self {
            registry,
            question,
            seeds,
            start: Start::new(scenario, registry, aims, &question.vary)?,
            started,
        })
    }

    /// Searches on the threads of rayon's current pool, and writes the answer's files to a folder.
    pub fn tune(self, folder: &Folder, on_run: &(dyn Fn() + Sync)) -> Result<Tuning> {
        let Self { registry, question, seeds, start, started } = self;
        let Start { aims, whole, survey, space, mut notes } = start;
        let splitter = Splitter { aims: &aims, registry, whole: &whole, seeds: &seeds, on_run };
        let Split { tuned, checked, excuse } = splitter.split(&survey, !question.no_check)?;
        let survey = if tuned[0].scenario == whole.scenario {
            survey
        } else {
            Survey::of(&tuned[0].scenario, registry, &aims)?.0
        };
        let runner = Runner { aims: &aims, registry, workloads: &tuned, on_run };
        let found = Search::run(&runner, &space, survey, Budget::new(question, tuned.len(), started))?;
        let Trial { changes, fate, .. } = &found.trials[found.answer];

        let is_moot = changes.is_empty() && aims.goals().is_empty();
        let (checked, excuse) =
            if is_moot { (Vec::new(), "there is no change and no goal") } else { (checked, excuse) };
        let deployed = deploy::write(&whole.scenario, &whole.before.summary.policy, changes, folder)?;
        let workloads: Vec<_> = [&whole].into_iter().chain(&checked).collect();
        let mut scenarios: Vec<_> =
            workloads.iter().map(|it| changed(&it.scenario, changes)).try_collect()?;
        scenarios.push(Scenario::load(&folder.path().join(stored::SCENARIO))?);
        let after =
            in_parallel(&scenarios, |scenario| aims.measure(scenario, registry).inspect(|_| on_run()))?;
        require_same(&after[0], &after[workloads.len()], changes)?;
        let effect = verdict::effect(&aims, &whole, &after[0], 1.0);
        let kept_back = |(workload, after)| verdict::effect(&aims, workload, after, verdict::LEEWAY);
        let checks: Vec<_> = checked.iter().zip(&after[1..]).map(kept_back).collect();
        let check = (!checks.is_empty()).then(|| verdict::check(&aims, &effect, &checks));
        let advice = match tuned[0].scenario.workload == whole.scenario.workload {
            true => "Tune on more seeds, with --seeds.",
            false => "Give a longer trace, or tune on all of this one with --no-check.",
        };
        let queues = queues::effects(&aims, &whole.before, &after[0]);

        notes.extend(
            remarks::of_search(&found, &space)
                .into_iter()
                .chain(remarks::of_answer(changes, &space, &after[0])),
        );
        notes.extend(deployed.notes.into_iter().chain(after[0].summary.brief_notes()));
        let change = |(key, after): (&String, &String)| Change {
            key: key.clone(),
            before: named::value_now(&whole.scenario, &space.configuration, key)
                .as_ref()
                .map(scenario_knobs::text_of),
            after: after.clone(),
            file: deployed.homes.get(key).cloned().unwrap_or_default(),
        };
        Ok(Tuning {
            format_version: Summary::FORMAT_VERSION,
            name: whole.scenario.name(),
            answer: verdict::answer(
                &aims,
                &effect,
                check.as_ref(),
                changes.len(),
                found.runs,
                *fate == Fate::Met,
            ),
            met: *fate == Fate::Met
                && verdict::faults(&aims, &effect).is_empty()
                && check.as_ref().is_none_or(|check| check.passes),
            holds: check.as_ref().map(|check| check.failure.is_none()),
            check: check.map_or(format!("It is not checked on other work: {excuse}."), |check| {
                if check.failure.is_none() { check.words } else { format!("{} {advice}", check.words) }
            }),
            losers: queues::losers(&queues),
            held_back: found.held_back(&aims).and_then(|trial| verdict::held_back(&aims, trial)),
            objective: aims.all[0].stored().figure,
            unit: aims.all[0].unit,
            goals: aims.goals().map(|aim| aims.all[aim].stored()).collect(),
            changes: changes.iter().map(change).collect(),
            effect,
            checks,
            queues,
            tuned_on: tuned.iter().map(|workload| workload.name.clone()).collect(),
            runs: found.runs,
            timed_out_after_rounds: found.timed_out,
            trials: found.trials.iter().map(stored_trial).collect(),
            folder: folder.path().to_string_lossy().into_owned(),
            files: deployed.files,
            conf_is_enough: deployed.conf_is_enough,
            notes: notes.into_iter().unique().collect(),
            scenario: serde_json::to_value(&whole.scenario).map_err(Error::new)?,
        })
    }
}

/// The figures that are printed must be those of the files that were written.
fn require_same(tuned: &Measured, written: &Measured, changes: &Changes) -> Result<()> {
    if tuned.outcome().decision_digest == written.outcome().decision_digest {
        return Ok(());
    }
    let flags = changes.iter().map(|(key, value)| format!("--set '{key}={value}'")).join(" ");
    let error = Error::new("the files that were written do not run as the answer did, so do not use them");
    Err(error.of_kind(ErrorKind::Internal).help(format!("make its changes by hand: {flags}")))
}

fn stored_trial(trial: &Trial) -> stored::Trial {
    let values = trial.values.iter().map(|value| Some(*value).filter(|value| value.is_finite())).collect();
    stored::Trial { round: trial.round, changes: trial.changes.clone(), fate: trial.fate, values }
}
