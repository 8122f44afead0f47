//! An app that is known by its totals alone.

use std::collections::BTreeMap;

use super::containers::push_phase;
use super::life::{Life, MAPREDUCE, SPARK, nearest_multiple};
use crate::input::history::read::job_conf::USUAL_MASTER_MB;
use crate::input::history::records::Summary;
use crate::model::{Behaviour, Catalog, ElasticSpec, Framework, Millis, Phase, Resources, Result, limits};

const USUAL_STARTUP_MS: Millis = 5000;
const LARGEST_MASTER_MB: i64 = 4096;
/// How near to a multiple of the minimum a size must be to pass for one.
const TOLERANCE: f64 = 0.02;
/// How much wider than its mean an app may be, where its containers were not counted.
const UNCOUNTED_PEAK: f64 = 4.0;
const STEPS: u32 = 8;

/// What has to be assumed of apps.
#[derive(Clone, Copy, Debug)]
pub struct Assumptions {
    /// The recorded cluster's smallest container, if it is known.
    pub minimum_mb: Option<i64>,
    /// The vcores of a container, for an app whose containers were not counted.
    pub container_vcores: u32,
    /// Whether an app's totals hold a master.
    pub has_master: bool,
}

/// An app's totals, and how long it held them.
pub struct Totals<'a> {
    life: &'a Life<'a>,
    summary: &'a Summary,
    /// From the launch of its master to its finish.
    run_ms: Millis,
    /// How long its master was held; 0 if it had none.
    master_seconds: f64,
}

impl<'a> Totals<'a> {
    /// `None` for an app with no recorded run or usage.
    pub fn of(life: &'a Life<'a>, assumptions: Assumptions) -> Option<Self> {
        let summary = life.files.summary().filter(|it| it.seconds.memory_mb > 0 && it.seconds.vcores > 0)?;
        let run_ms = summary.finish_ms.checked_sub(life.launch_ms).filter(|run_ms| *run_ms > 0)?;
        let has_master = assumptions.has_master && !summary.is_unmanaged;
        let master_seconds = if has_master { (run_ms + life.linger_ms) as f64 / 1000.0 } else { 0.0 };
        Some(Self { life, summary, run_ms, master_seconds })
    }

    /// Each container's vcore-seconds were cut to a whole number.
    fn vcore_seconds(&self) -> f64 {
        self.summary.seconds.vcores as f64 + self.summary.containers as f64 / 2.0 - self.master_seconds
    }

    fn mb_seconds(&self, master_mb: i64) -> f64 {
        self.summary.seconds.memory_mb as f64 - self.master_seconds * master_mb as f64
    }

    /// `None` if the master accounts for all of the vcores.
    fn mb_per_vcore(&self, master_mb: i64) -> Option<f64> {
        (self.vcore_seconds() >= 1.0).then(|| self.mb_seconds(master_mb) / self.vcore_seconds())
    }

    /// The fewest vcores with which its containers could have used what they did.
    fn least_cores(&self) -> Option<i64> {
        let workers = self.summary.containers.checked_sub(1).filter(|workers| *workers > 0)?;
        Some(
            (self.vcore_seconds() * 1000.0 / (workers as f64 * (self.run_ms + self.life.linger_ms) as f64))
                .ceil() as i64,
        )
    }
}

/// The sizes that fit the totals of all apps of a type best.
pub struct Sizes<'a> {
    minimum_mb: i64,
    usual_cores: i64,
    masters_mb: BTreeMap<&'a str, i64>,
    /// By type and MB per vcore.
    cores: BTreeMap<(&'a str, i64), i64>,
}

pub fn usual_master_mb(kind: &str) -> i64 {
    match kind {
        MAPREDUCE => USUAL_MASTER_MB,
        SPARK => 1408,
        _ => 1024,
    }
}

impl<'a> Sizes<'a> {
    pub fn fit(apps: &[Totals<'a>], minimum_mb: i64, assumptions: Assumptions) -> Self {
        let step_mb = minimum_mb.max(LARGEST_MASTER_MB / 32 / minimum_mb * minimum_mb);
        let mut scores = BTreeMap::<&str, BTreeMap<i64, i64>>::new();
        for app in apps {
            for master_mb in (1..=(LARGEST_MASTER_MB / step_mb).max(1)).map(|steps| steps * step_mb) {
                let score = app.mb_per_vcore(master_mb).map_or(0, |mb| {
                    // Beside large containers, several masters come within the tolerance, and one far nearer.
                    match (mb / nearest_multiple(mb, minimum_mb) as f64 - 1.0).abs() {
                        error if error <= TOLERANCE / 10.0 => 2,
                        ..=TOLERANCE => 1,
                        _ => -i64::from(mb < minimum_mb as f64),
                    }
                });
                *scores.entry(app.life.kind).or_default().entry(master_mb).or_default() += score;
            }
        }
        let best = |(kind, scores): (&'a str, BTreeMap<i64, i64>)| {
            let usual_mb = (usual_master_mb(kind) + minimum_mb - 1) / minimum_mb * minimum_mb;
            let best = scores.into_iter().min_by_key(|(size_mb, score)| (-score, size_mb.abs_diff(usual_mb)));
            (kind, best.map_or(usual_mb, |(size_mb, _)| size_mb))
        };
        let masters_mb = scores.into_iter().map(best).collect();
        let usual_cores = assumptions.container_vcores.into();
        let mut sizes = Self { minimum_mb, usual_cores, masters_mb, cores: BTreeMap::new() };
        for app in apps {
            if let Some(least) = app.least_cores() {
                let cores = sizes.cores.entry(sizes.class(app)).or_insert(1);
                *cores = least.clamp(*cores, limits::AMOUNT);
            }
        }
        sizes
    }

    /// No master is larger than its app's totals allow.
    fn master_mb(&self, app: &Totals<'a>) -> i64 {
        let mean_mb = app.summary.seconds.memory_mb as f64 / app.master_seconds.max(0.001);
        let most_mb = nearest_multiple(mean_mb, self.minimum_mb);
        self.masters_mb
            .get(app.life.kind)
            .filter(|_| app.vcore_seconds() >= 1.0)
            .map_or(most_mb, |mb| most_mb.min(*mb))
    }

    fn class(&self, app: &Totals<'a>) -> (&'a str, i64) {
        (
            app.life.kind,
            nearest_multiple(app.mb_per_vcore(self.master_mb(app)).unwrap_or(0.0), self.minimum_mb),
        )
    }

    /// The app's master, its behaviour if it was never made to wait, and its work.
    pub fn model(&self, app: &Totals<'a>, catalog: &Catalog) -> Result<(Option<Resources>, Behaviour, Work)> {
        let master_mb = self.master_mb(app);
        let master = (app.master_seconds > 0.0).then(|| Resources::new(master_mb, 1));
        let startup_ms = if master.is_some() { USUAL_STARTUP_MS.min(app.run_ms / 2) } else { 0 };
        let span_ms = (app.run_ms - startup_ms) as f64;
        let mb_ms = app.mb_per_vcore(master_mb).map_or(0.0, |_| app.mb_seconds(master_mb).max(0.0) * 1000.0);
        let cores =
            app.least_cores().and(self.cores.get(&self.class(app)).copied()).unwrap_or(self.usual_cores);
        let true_mb = app.mb_per_vcore(master_mb).unwrap_or(0.0) * cores as f64;
        let mut size = Resources::new(nearest_multiple(true_mb, self.minimum_mb), cores);
        let mut work_ms = mb_ms / size.memory_mb() as f64;
        let further = &app.summary.seconds.further;
        if let Some(least) = further.iter().map(|(_, seconds)| *seconds as f64 * 1000.0).reduce(f64::min) {
            // A device cannot be shared, so the scarcest one decides how many containers there were.
            work_ms =
                (least / (least / work_ms.max(1.0)).round().max(1.0)).max(span_ms.min(work_ms)).max(1.0);
            let each = |total_ms: f64| nearest_multiple(total_ms / work_ms, 1);
            size = Resources::new(
                nearest_multiple(mb_ms / work_ms, self.minimum_mb),
                each(app.vcore_seconds() * 1000.0),
            );
            for (name, seconds) in further {
                size.set(catalog.resource_type(name)?, each(*seconds as f64 * 1000.0));
            }
        }
        let (mean, work_ms) = (work_ms / span_ms, work_ms.min(limits::TIME_MS as f64));
        let counted = app
            .least_cores()
            .map(|_| (app.summary.containers - 1) as f64 * true_mb / size.memory_mb() as f64);
        let peak =
            counted.unwrap_or(UNCOUNTED_PEAK * mean).max(mean).clamp(1.0, limits::STAGE_CONTAINERS.into());
        let work = Work { work_ms, span_ms, peak, gives_back: app.life.kind == MAPREDUCE };
        let framework = Framework::Elastic(work.spread(&[mean.min(peak)], span_ms, None));
        Ok((
            master,
            Behaviour { startup_ms, linger_ms: app.life.linger_ms, ..Behaviour::new(size, framework) },
            work,
        ))
    }
}

/// The work of an app whose totals do not say how much of its time was spent waiting.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    /// In container-milliseconds.
    work_ms: f64,
    /// The time that it took.
    span_ms: f64,
    /// The most containers that it could have used at once.
    peak: f64,
    /// Its containers each serve one task.
    gives_back: bool,
}

impl Work {
    /// A time that the work could take if nothing were withheld, as near to `time_ms` as may be.
    pub fn possible_ms(&self, time_ms: f64) -> f64 {
        if self.work_ms < 1.0 {
            self.span_ms
        } else {
            time_ms.max(self.work_ms / self.peak).min(self.span_ms)
        }
    }

    /// The app that takes so long if nothing is withheld. It starts wide, and narrows in a straight line.
    pub fn taking(&self, time_ms: f64) -> ElasticSpec {
        let mean = (self.work_ms / time_ms).min(self.peak);
        let first = self.peak.min(2.0 * mean);
        let width = |step| first - 2.0 * (first - mean) * (f64::from(step) + 0.5) / f64::from(STEPS);
        let hold_ms = self.gives_back.then(|| (self.work_ms / self.peak).max(1.0) as Millis);
        self.spread(&(0..STEPS).map(width).collect::<Vec<_>>(), time_ms, hold_ms)
    }

    /// Steps of equal time. A width that is not whole shares its step between its two neighbours.
    fn spread(&self, widths: &[f64], time_ms: f64, hold_ms: Option<Millis>) -> ElasticSpec {
        let step_ms = time_ms / widths.len() as f64;
        let mut lengths_ms = BTreeMap::<u32, f64>::new();
        for width in widths {
            *lengths_ms.entry(*width as u32 + 1).or_default() += step_ms * width.fract();
            *lengths_ms.entry(*width as u32).or_default() += step_ms * (1.0 - width.fract());
        }
        let mut phases = Vec::new();
        for (width, length_ms) in lengths_ms.into_iter().rev() {
            let work_ms = (length_ms * f64::from(width.max(1))).round() as Millis;
            push_phase(&mut phases, Phase { width, work_ms: work_ms.min(limits::TIME_MS) });
        }
        ElasticSpec { phases, hold_ms, ..ElasticSpec::default() }
    }
}
