//! Where the time goes in an explained run, and so which way each knob is worth turning.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::aims::{Aims, Measured, untimed};
use super::space::{Knob, Lever};
use crate::engine::Watch;
use crate::input::scenario::Scenario;
use crate::model::queue_names::{self, is_within};
use crate::model::{AppOutcome, AppState, Millis, Needs, Observer, Refusal, Result};
use crate::policy::Registry;
use crate::study::goals::{Figure, Span, Timing};
use crate::study::{Run, RunOptions};

/// Only so many leaves get knobs.
const MOST_LEAVES: usize = 16;
/// The causes that come of others holding the room.
const CONTENTION: [Refusal; 5] =
    [Refusal::NoRoom, Refusal::Share, Refusal::Behind, Refusal::Pieces, Refusal::Reservation];
/// How much the time lost under a goal that is met counts, against that of the objective or a missed goal.
const MET_GOAL_WEIGHT: f64 = 0.15;

#[derive(Default)]
pub struct Survey {
    leaves: BTreeMap<String, Leaf>,
    /// The time that matters most.
    concern: Option<Timing>,
}

#[derive(Default)]
struct Leaf {
    memory_mb_ms: f64,
    submitted_ms: Vec<Millis>,
    /// By cause and the queue whose setting it is: before an app's first task, and in all.
    lost_ms: BTreeMap<(Refusal, String), [f64; 2]>,
    /// The same as parts of each time that matters, weighted and summed.
    lost: BTreeMap<(Refusal, String), f64>,
    /// Its part of all work.
    load: f64,
}

impl Observer for Survey {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        if !matches!(app.state, AppState::Rejected(_)) {
            let leaf = self.leaves.entry(app.queue.to_owned()).or_default();
            leaf.memory_mb_ms += app.consumption.memory_mb_ms as f64;
            leaf.submitted_ms.push(app.submitted_ms);
            for part in app.causes {
                let [wait, all] =
                    leaf.lost_ms.entry((part.cause.refusal, part.cause.queue.clone())).or_default();
                (*wait, *all) = (*wait + part.wait_ms as f64, *all + part.lost_ms() as f64);
            }
        }
        Ok(())
    }
}

impl Survey {
    /// Makes an explained run. It refuses aims about which the run says nothing.
    pub fn of(scenario: &Scenario, registry: &Registry, aims: &Aims) -> Result<(Self, Measured)> {
        let (mut survey, options) = (Self::default(), RunOptions { explain: Some(Watch::All), ..untimed() });
        let (measured, judge) = aims.observe(Run::prepare(scenario, registry, &options)?, &mut survey)?;
        measured.outcome().require_an_answer()?;
        // Without readings, rejected apps are no excuse for an empty queue: no setting here would admit them.
        judge.require_apps(&[], measured.outcome())?;
        for (aim, goal) in aims.all.iter().enumerate() {
            let is_pressing = aim == 0 || measured.readings[aim].met == Some(false);
            if let Figure::Time(timing) = &goal.figure {
                survey.weigh(timing, if is_pressing { 1.0 } else { MET_GOAL_WEIGHT });
            }
        }
        if !matches!(aims.all[0].figure, Figure::Time(_)) {
            survey.weigh(&Timing { span: Span::Completion, percentile: None, queue: None }, 0.5);
        }
        let all_mb_ms = survey.leaves.values().map(|leaf| leaf.memory_mb_ms).sum::<f64>().max(1.0);
        survey.leaves.values_mut().for_each(|leaf| leaf.load = leaf.memory_mb_ms / all_mb_ms);
        Ok((survey, measured))
    }

    /// Deals out `weight` among the leaves and causes to which a time is lost.
    fn weigh(&mut self, timing: &Timing, weight: f64) {
        self.concern.get_or_insert_with(|| timing.clone());
        let phase = usize::from(timing.span != Span::Wait);
        let leaves = self
            .leaves
            .iter_mut()
            .filter(|(name, _)| timing.covers(name))
            .map(|(_, leaf)| leaf)
            .collect_vec();
        let all_ms =
            1.0 + leaves.iter().flat_map(|leaf| leaf.lost_ms.values()).map(|it| it[phase]).sum::<f64>();
        for Leaf { lost_ms, lost, .. } in leaves {
            for (cause, lost_ms) in &*lost_ms {
                *lost.entry(cause.clone()).or_default() += weight * lost_ms[phase] / all_ms;
            }
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = &str> {
        self.leaves.keys().map(String::as_str)
    }

    /// The leaves that matter most and the queues above them, each with whether it is a leaf.
    pub fn busy_queues(&self) -> Vec<(String, bool)> {
        let weights = self
            .leaves
            .iter()
            .map(|(name, leaf)| (name.as_str(), leaf.lost.values().sum::<f64>() + leaf.load));
        let leaves = weights.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(MOST_LEAVES).map(|(leaf, _)| leaf);
        let queues =
            leaves.flat_map(|leaf| queue_names::parents(leaf).map(|it| (it, false)).chain([(leaf, true)]));
        BTreeSet::from_iter(queues).into_iter().map(|(queue, is_leaf)| (queue.to_owned(), is_leaf)).collect()
    }

    /// The time by which a part of the apps that matter most had been submitted.
    pub fn submitted_by_ms(&self, part: f64) -> Option<Millis> {
        let timing = self.concern.as_ref()?;
        let leaves = self.leaves.iter().filter(|(name, _)| timing.covers(name));
        let times: Vec<_> = leaves.flat_map(|(_, leaf)| &leaf.submitted_ms).sorted().collect();
        times.get((times.len() as f64 * part) as usize).map(|time_ms| **time_ms)
    }

    /// The part of the lost time that is `chosen` by leaf, cause and the cause's queue.
    fn lost(&self, chosen: impl Fn(&str, Refusal, &str) -> bool) -> f64 {
        let parts =
            self.leaves.iter().flat_map(|(name, leaf)| leaf.lost.iter().map(move |part| (name, part)));
        parts
            .filter(|(name, ((cause, queue), _))| chosen(name, *cause, queue))
            .fold(0.0, |sum, (_, (_, part))| sum + part)
    }

    /// How much there is to hope for from turning a knob up or down: roughly the part of the lost time that it bears on.
    pub fn promise(&self, knob: &Knob, up: bool) -> f64 {
        let is_own = |leaf: &str| is_within(leaf, &knob.queue);
        let to = |refusal: Refusal| {
            let is_setting = |queue: &str| knob.queue == "root" || queue.is_empty() || queue == knob.queue;
            self.lost(|leaf, cause, queue| is_own(leaf) && cause == refusal && is_setting(queue))
        };
        let contended =
            |own: bool| self.lost(|leaf, cause, _| is_own(leaf) == own && CONTENTION.contains(&cause));
        let load: f64 = self.leaves.iter().filter(|(name, _)| is_own(name)).map(|(_, leaf)| leaf.load).sum();
        let (inside, as_rival) = (contended(true), contended(false) * load);
        match (knob.lever, up) {
            (Lever::Named | Lever::Nodes, _) => f64::INFINITY,
            // A queue's limits on masters and users follow its share.
            (Lever::Share, true) => inside + 0.5 * (to(Refusal::MasterLimit) + to(Refusal::UserLimit)),
            (Lever::Share, false) => 0.5 * as_rival,
            (Lever::Maximum, true) => 2.0 * to(Refusal::QueueMaximum),
            (Lever::Maximum, false) => as_rival,
            (Lever::Masters, true) => 2.0 * to(Refusal::MasterLimit),
            (Lever::RunningApps, true) => 2.0 * to(Refusal::RunningAppLimit),
            (Lever::Masters | Lever::RunningApps, false) => 0.3 * as_rival + 0.1 * inside,
            (Lever::UserFactor, true) => 2.0 * to(Refusal::UserLimit) + to(Refusal::MasterLimit),
            (Lever::UserFactor, false) => 0.3 * as_rival,
            (Lever::UserMinimum, true) => 0.5 * to(Refusal::UserLimit),
            (Lever::UserMinimum, false) => to(Refusal::Behind) + 0.1 * inside,
            (Lever::Ordering, _) => 2.0 * to(Refusal::Behind) + 0.4 * inside,
            (Lever::Preemption, true) => 0.6 * inside,
            (Lever::Heartbeat, true) => to(Refusal::Turn),
            (Lever::Locality, false) => 2.0 * to(Refusal::LocalityDelay),
            (Lever::Preemption | Lever::Heartbeat | Lever::Locality, _) => 0.0,
        }
    }
}
