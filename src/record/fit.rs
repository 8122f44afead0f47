//! A run set against the history that its apps came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{AppOutcome, Detail, Millis};

/// How many of the apps that fit worst are kept.
const WORST: usize = 5;

/// Simulated beside recorded times, for the apps whose finish was recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// All of them.
    pub all: FitFigures,
    /// By the queue that they had in the run.
    pub queues: BTreeMap<String, FitFigures>,
    /// By what their models were made from.
    pub details: BTreeMap<Detail, FitFigures>,
    /// Those whose times are furthest apart, by ratio.
    pub worst: Vec<Misfit>,
}

/// How a group of apps fits. Times and errors are over those that finished in the run too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FitFigures {
    /// How many apps.
    pub apps: u64,
    /// Those that did not finish in the run.
    pub unfinished: u64,
    /// The mean completion time, recorded and simulated.
    pub mean_completion_ms: Option<[f64; 2]>,
    /// The mean wait of those with a recorded one, recorded and simulated.
    pub mean_wait_ms: Option<[f64; 2]>,
    /// The median of the differences in completion time, as a part of the recorded time.
    pub median_error: Option<f64>,
    /// Their 90th percentile.
    pub p90_error: Option<f64>,
}

/// An app that fits badly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// Its id.
    pub app: String,
    /// The name that its user gave it.
    pub name: String,
    /// Its queue.
    pub queue: String,
    /// Its completion time in the history.
    pub recorded_ms: Millis,
    /// The same in the run, if it finished.
    pub simulated_ms: Option<Millis>,
}

fn ratio(recorded_ms: Millis, simulated_ms: Option<Millis>) -> f64 {
    simulated_ms.map_or(f64::INFINITY, |ms| ms.max(recorded_ms) as f64 / ms.min(recorded_ms).max(1) as f64)
}

#[derive(Debug, Default)]
struct Sums {
    apps: u64,
    completions_ms: [f64; 2],
    waits: u64,
    waits_ms: [f64; 2],
    errors: Vec<f32>,
}

impl Sums {
    fn add(&mut self, completions_ms: Option<[Millis; 2]>, waits_ms: Option<[Millis; 2]>) {
        self.apps += 1;
        let Some([recorded_ms, simulated_ms]) = completions_ms else { return };
        let add = |sums: &mut [f64; 2], pair: [Millis; 2]| {
            *sums = [0, 1].map(|side| sums[side] + pair[side] as f64)
        };
        add(&mut self.completions_ms, [recorded_ms, simulated_ms]);
        self.errors.push(recorded_ms.abs_diff(simulated_ms) as f32 / recorded_ms.max(1) as f32);
        if let Some(waits_ms) = waits_ms {
            self.waits += 1;
            add(&mut self.waits_ms, waits_ms);
        }
    }

    fn figures(mut self) -> FitFigures {
        self.errors.sort_unstable_by(f32::total_cmp);
        let finished = self.errors.len();
        let means = |sums: [f64; 2], count: u64| (count > 0).then(|| sums.map(|sum| sum / count as f64));
        let error =
            |percent: usize| Some(self.errors[(finished * percent).div_ceil(100).checked_sub(1)?].into());
        FitFigures {
            apps: self.apps,
            unfinished: self.apps - finished as u64,
            mean_completion_ms: means(self.completions_ms, finished as u64),
            mean_wait_ms: means(self.waits_ms, self.waits),
            median_error: error(50),
            p90_error: error(90),
        }
    }
}

/// Gathers a [`Fit`], app by app.
#[derive(Debug, Default)]
pub struct FitTally {
    all: Sums,
    queues: BTreeMap<String, Sums>,
    details: BTreeMap<Detail, Sums>,
    worst: Vec<Misfit>,
}

impl FitTally {
    /// Counts an app, if its finish was recorded.
    pub fn add(&mut self, app: &AppOutcome<'_>) {
        let Some((recorded, recorded_ms)) = app.recorded.and_then(|it| Some((it, it.completion_ms?))) else {
            return;
        };
        let simulated_ms = app.completion_ms();
        let of_detail = recorded.detail.map(|detail| self.details.entry(detail).or_default());
        for sums in
            [&mut self.all, self.queues.entry(app.queue.into()).or_default()].into_iter().chain(of_detail)
        {
            sums.add(simulated_ms.map(|ms| [recorded_ms, ms]), recorded.wait_ms.map(|ms| [ms, app.wait_ms]));
        }
        let own = ratio(recorded_ms, simulated_ms);
        let place = self.worst.partition_point(|other| ratio(other.recorded_ms, other.simulated_ms) >= own);
        if place < WORST {
            let (name, queue) = (recorded.name.as_deref().unwrap_or_default().into(), app.queue.into());
            self.worst.insert(place, Misfit { app: app.name.into(), name, queue, recorded_ms, simulated_ms });
            self.worst.truncate(WORST);
        }
    }

    /// `None` if no app had a record.
    pub fn finish(self) -> Option<Fit> {
        (self.all.apps > 0).then(|| Fit {
            all: self.all.figures(),
            queues: self.queues.into_iter().map(|(queue, sums)| (queue, sums.figures())).collect(),
            details: self.details.into_iter().map(|(detail, sums)| (detail, sums.figures())).collect(),
            worst: self.worst,
        })
    }
}
