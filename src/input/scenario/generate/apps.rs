//! A stream of synthetic apps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arrivals::{self, Arrivals, Span};
use super::context::{Context, multiplied};
use super::draw::{Draw, NameSampler, Names, Sampler};
use super::frameworks::{ElasticWork, FrameworkSampler, MapReduceWork, SparkWork, USUAL_CONTAINER, number};
use super::size::{Size, SizeSampler};
use crate::input::json::shapes::{Entries, Many, Setting, is_default, many};
use crate::input::random::Purpose;
use crate::model::When;
use crate::model::units::Time;
use crate::model::{
    AppSpec, Constraint, Durations, Error, Event, EventKind, Events, MasterSettings, Millis, Name, Placement,
    Result, StageSpec, Tier, limits,
};

const RUN_TIMES: &str = "the run times that `per_task` draws";

/// Apps made from a description. What is a distribution is drawn anew for each app.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Generator {
    /// Its apps are named NAME-1, NAME-2 and so on.
    pub(crate) name: Option<String>,
    /// How many apps.
    count: Option<u64>,
    /// How they arrive; by default all at once.
    arrivals: Option<Arrivals>,
    /// When arrivals start.
    at: When,
    /// When arrivals stop; by default at the scenario's `end`.
    until: Option<When>,
    /// The queue that each asks for; by default `default`.
    queue: Option<Names>,
    /// The name that mapping rules see; by default its id.
    app_name: Option<Names>,
    /// Who submits it; by default `default`.
    user: Option<Names>,
    /// The user's groups, primary first; by default one named like the user.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<String>")]
    groups: Vec<String>,
    /// Higher goes first.
    priority: Option<Draw<i32>>,
    /// Its node label; by default the queue's.
    partition: Option<String>,
    /// The node label of its master alone.
    master_partition: Option<String>,
    /// The size of its master container, by default 1 GiB and 1 vcore. Without this key an app of
    /// `stages` is unmanaged.
    master: Option<Size>,
    /// Its work: sets of containers of one size.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<Stage>")]
    stages: Vec<Stage>,
    /// In place of `stages`: it is a MapReduce job.
    mapreduce: Option<MapReduceWork>,
    /// In place of `stages`: it is a Spark application.
    spark: Option<SparkWork>,
    /// In place of `stages`: its work spreads over however many containers it holds.
    elastic: Option<ElasticWork>,
    /// For those three: from the allocation of the master's container to its registration.
    startup: Option<Draw<Time>>,
    /// For those three: from the end of the last task to the app's finish.
    tail: Option<Draw<Time>>,
    /// For those three: from the app's finish to the end of the master's container.
    linger: Option<Draw<Time>>,
    /// Hadoop's and Spark's settings for its master.
    #[schemars(with = "Entries<String, Setting>")]
    master_settings: MasterSettings,
    /// It finishes this long after submission, if it has not by then.
    lifetime: Option<Draw<Time>>,
    /// The lifetime that it asks YARN for, rounded up to seconds. The Capacity Scheduler may cut it.
    yarn_lifetime: Option<Draw<Time>>,
    /// The job whose tasks a limit constraint counts; by default the app alone.
    job: Option<Names>,
    /// Its tier, for a policy that has tiers.
    tier: Tier,
    /// Whether the scenario's `scale` multiplies the count and the rate; by default it does.
    scaled: Option<bool>,
}

/// Containers of one size.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Stage {
    /// How many containers; by default one.
    count: Option<Draw<u32>>,
    /// The size of each; by default 1 GiB and 1 vcore.
    size: Size,
    /// How long each runs; by default until the app ends.
    duration: Option<Draw<Time>>,
    /// Draw a duration for each task, in place of one for the stage.
    per_task: bool,
    /// Lower goes first within the app; by default 1.
    priority: Option<i32>,
    /// Earlier stages, counted from 0, that must have ended first.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<u32>")]
    after: Vec<u32>,
    /// It is requested this long after it is ready.
    delay: Option<Draw<Time>>,
    /// A container that ends is requested again, for as long as the app lasts.
    repeat: bool,
    /// Its tasks start together, once it has all its containers.
    gang: bool,
    /// How long its user says that a task takes at most.
    estimate: Option<Draw<Time>>,
    /// In place of `estimate`: the estimate as a percentage of its longest run time.
    estimate_percent: Option<Draw<u32>>,
    /// Preferred hosts: one is drawn from each item.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<Names>")]
    hosts: Vec<Names>,
    /// Preferred racks: one is drawn from each item.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<Names>")]
    racks: Vec<Names>,
    /// In place of those two: each task prefers so many hosts of its own, drawn as HDFS places a block.
    replicas: u32,
    /// A task that is only in the rack of a preferred host runs this many times as long; by default 1.
    rack_local_factor: Option<f64>,
    /// A task in no preferred rack runs this many times as long; by default as long as a rack-local one.
    off_switch_factor: Option<f64>,
    /// If false, only the preferred places will do.
    relax_locality: Option<bool>,
    /// Its node label; by default the app's.
    partition: Option<String>,
    /// For a policy that takes constraints: an attribute's name, and "a,b", "!a,b" or "limit:N".
    constraints: Entries<String, String>,
    /// Whether the scenario's `scale` multiplies the count; by default it does not.
    scaled: bool,
}

impl Generator {
    /// Its apps, named after `name`, and about when the last arrives.
    pub(in crate::input::scenario) fn events(
        &self,
        name: &str,
        purpose: Purpose,
        context: &Context<'_>,
    ) -> Result<(Events, Millis)> {
        let pace = context.scale_if(self.scaled != Some(false)) * context.load;
        let start_ms = context.time_ms("at", self.at, 0)?;
        let until_ms = self.until.map(|until| context.time_ms("until", until, start_ms + 1)).transpose()?;
        // A generator that would start after the end is cut off with the run, and is no mistake.
        let end_ms = context.end_ms.map(|end_ms| end_ms.max(start_ms + 1));
        let span = Span {
            start_ms,
            until_ms: until_ms.or(end_ms),
            count: self.count.map(|count| multiplied(count, pace)),
            pace,
        };
        let (times, last_ms) = arrivals::times(self.arrivals.as_ref(), &span, purpose.of("arrivals"))?;
        let at_once = span.count.filter(|_| last_ms == span.start_ms).unwrap_or(1) as usize;
        let run_times = self.stages.iter().map(|stage| stage.certain_run_times(context)).sum::<usize>();
        limits::check_list_bytes((run_times * limits::RUN_TIME_BYTES).saturating_mul(at_once), RUN_TIMES)?;
        let mut app = self.sampler(purpose, context)?;
        let mut behaviour = self.behaviour_sampler(purpose, context)?;
        let (prefix, origin) = (Name::from(format!("{name}-")), context.origin);
        let place = context.catalog.place(origin);
        let events = times.zip(1u64..).map(move |(at_ms, number)| {
            let name = prefix.clone() + itoa::Buffer::new().format(number);
            let mut app = Box::new(app(name).map_err(|error| error.at(&place))?);
            if let Some(draw) = &mut behaviour {
                app.behaviour = Some(Box::new(draw()?));
                app.master.get_or_insert(USUAL_CONTAINER);
            }
            Ok(Event { at_ms, origin, kind: EventKind::AppSubmit(app) })
        });
        Ok((Box::new(events), last_ms))
    }

    /// Draws how each app behaves, if they are framework apps.
    fn behaviour_sampler(&self, purpose: Purpose, context: &Context<'_>) -> Result<Option<FrameworkSampler>> {
        let (key, work) = match (self.stages.is_empty(), &self.mapreduce, &self.spark, &self.elastic) {
            (true, Some(work), None, None) => ("mapreduce", work.sampler(purpose.of("mapreduce"), context)),
            (true, None, Some(work), None) => ("spark", work.sampler(purpose.of("spark"), context)),
            (true, None, None, Some(work)) => ("elastic", work.sampler(purpose.of("elastic"), context)),
            (false, None, None, None) => {
                let is_plain = self.master_settings.is_empty()
                    && [&self.startup, &self.tail, &self.linger] == [&None; 3];
                let cause = "an app of `stages` takes no `startup`, `tail`, `linger` or `master_settings`";
                return if is_plain { Ok(None) } else { Err(Error::new(cause)) };
            }
            _ => {
                return Err(Error::new(
                    "an app needs `stages`, or else one of `mapreduce`, `spark` and `elastic`",
                ));
            }
        };
        let (mut work, settings) = (work.map_err(|error| error.within(key))?, self.master_settings.clone());
        let time = |draw: &Option<Draw<Time>>, key| number(draw.as_ref(), 0, purpose, key);
        let mut times =
            [time(&self.startup, "startup")?, time(&self.tail, "tail")?, time(&self.linger, "linger")?];
        Ok(Some(Box::new(move || {
            let mut behaviour = work()?;
            [behaviour.startup_ms, behaviour.tail_ms, behaviour.linger_ms] =
                times.each_mut().map(|draw| draw());
            behaviour.overlay(&settings);
            Ok(behaviour)
        })))
    }

    /// Whether any of its stages has `replicas`.
    pub(in crate::input::scenario) fn has_replicas(&self) -> bool {
        self.stages.iter().any(|stage| stage.replicas > 0)
    }

    /// Whether its apps are framework apps.
    pub(in crate::input::scenario) fn has_framework(&self) -> bool {
        self.stages.is_empty()
    }

    fn sampler(
        &self,
        purpose: Purpose,
        context: &Context<'_>,
    ) -> Result<impl FnMut(Name) -> Result<AppSpec> + use<>> {
        let stages = self.stages.iter().enumerate().map(|(index, stage)| {
            let key = format!("stages.{index}");
            stage_sampler(stage, index, purpose.of(&key), context).map_err(|error| error.within(key))
        });
        let mut stages = stages.collect::<Result<Vec<_>>>()?;
        let master = |size| SizeSampler::new(size, USUAL_CONTAINER, purpose, "master", context.catalog);
        let mut master = self.master.as_ref().map(master).transpose()?;
        let names = |names: &Option<Names>, key| names.as_ref().map(|it| NameSampler::new(it, purpose, key));
        let mut queue = names(&self.queue, "queue").transpose()?;
        let mut user = names(&self.user, "user").transpose()?;
        let mut job = names(&self.job, "job").transpose()?;
        let mut priority = Sampler::of(self.priority.as_ref(), purpose, "priority")?;
        let mut lifetime = Sampler::of(self.lifetime.as_ref(), purpose, "lifetime")?;
        let mut app_name = names(&self.app_name, "app_name").transpose()?;
        let mut yarn_lifetime = Sampler::of(self.yarn_lifetime.as_ref(), purpose, "yarn_lifetime")?;
        let usual = AppSpec {
            master_partition: self.master_partition.as_ref().map(Name::from),
            groups: self.groups.iter().map(Name::from).collect(),
            partition: self.partition.as_ref().map(Name::from),
            tier: self.tier,
            ..AppSpec::new("")
        };
        Ok(move |name| {
            let mut run_times = 0;
            Ok(AppSpec {
                name,
                queue: queue.as_mut().map_or_else(|| usual.queue.clone(), NameSampler::draw),
                user: user.as_mut().map_or_else(|| usual.user.clone(), NameSampler::draw),
                job: job.as_mut().map(NameSampler::draw),
                priority: priority.as_mut().map(|priority| priority.draw() as i32),
                lifetime_ms: lifetime.as_mut().map(|lifetime| lifetime.draw() as Millis),
                given_name: app_name.as_mut().map(NameSampler::draw),
                lifetime_s: yarn_lifetime.as_mut().map(|time| (time.draw() as Millis).div_ceil(1000) as i64),
                master: master.as_mut().map(SizeSampler::draw),
                stages: stages.iter_mut().map(|draw| draw(&mut run_times)).collect::<Result<_>>()?,
                ..usual.clone()
            })
        })
    }
}

impl Stage {
    /// How many run times it is sure to draw for each app.
    fn certain_run_times(&self, context: &Context<'_>) -> usize {
        match self.count {
            Some(Draw::Short(count)) if self.per_task && self.duration.is_some() => {
                multiplied(count.into(), context.scale_if(self.scaled)).min(limits::STAGE_CONTAINERS.into())
                    as usize
            }
            _ => 0,
        }
    }
}

/// What it gives adds the run times that it draws to the app's count of them.
fn stage_sampler(
    stage: &Stage,
    index: usize,
    purpose: Purpose,
    context: &Context<'_>,
) -> Result<impl FnMut(&mut usize) -> Result<StageSpec> + use<>> {
    if let Some(other) = stage.after.iter().find(|other| **other as usize >= index) {
        return Err(Error::new(format!("`after` names stage {other}, which is not an earlier one"))
            .help("stages are counted from 0"));
    }
    let places = |key: &str, places: &[Names]| -> Result<Vec<_>> {
        let sampler = |(index, names)| NameSampler::new(names, purpose, &format!("{key}.{index}"));
        places.iter().enumerate().map(sampler).collect()
    };
    let (mut hosts, mut racks) = (places("hosts", &stage.hosts)?, places("racks", &stage.racks)?);
    let constraints = stage.constraints.0.iter().map(|(name, rule)| Constraint::parse(name, rule));
    let placement = Placement {
        replicas: stage.replicas,
        rack_local_factor: stage.rack_local_factor,
        off_switch_factor: stage.off_switch_factor,
        strict: stage.relax_locality == Some(false),
        partition: stage.partition.as_ref().map(Name::from),
        constraints: constraints.collect::<Result<_>>()?,
        ..Placement::default()
    };
    placement.check(0)?;
    let placed = !(is_default(&placement) && hosts.is_empty() && racks.is_empty());
    let usual = StageSpec::new(1, USUAL_CONTAINER, Durations::Forever);
    let priority = stage.priority.unwrap_or(usual.priority);
    let (after, placement) = (stage.after.iter().copied().collect(), placed.then(|| Box::new(placement)));
    let fixed = StageSpec { priority, after, repeat: stage.repeat, is_gang: stage.gang, placement, ..usual };
    let (scale, per_task) = (context.scale_if(stage.scaled), stage.per_task);
    let mut count = Sampler::of(stage.count.as_ref(), purpose, "count")?;
    let mut size = SizeSampler::new(&stage.size, USUAL_CONTAINER, purpose, "size", context.catalog)?;
    let mut duration = Sampler::of(stage.duration.as_ref(), purpose, "duration")?;
    let mut delay = Sampler::of(stage.delay.as_ref(), purpose, "delay")?;
    if stage.estimate.is_some() && stage.estimate_percent.is_some() {
        return Err(Error::new("a stage takes `estimate` or `estimate_percent`, not both"));
    }
    let mut estimate = Sampler::of(stage.estimate.as_ref(), purpose, "estimate")?;
    let mut percent = Sampler::of(stage.estimate_percent.as_ref(), purpose, "estimate_percent")?;
    Ok(move |run_times: &mut usize| {
        let mut stage = fixed.clone();
        let count = multiplied(count.as_mut().map_or(1, Sampler::draw) as u64, scale);
        stage.count = count.min(limits::STAGE_CONTAINERS.into()) as u32;
        stage.resources = size.draw();
        stage.delay_ms = delay.as_mut().map_or(0, Sampler::draw) as Millis;
        stage.durations = match &mut duration {
            None => Durations::Forever,
            Some(duration) if per_task => {
                *run_times += stage.count as usize;
                limits::check_list_bytes(*run_times * limits::RUN_TIME_BYTES, RUN_TIMES)?;
                Durations::Each((0..stage.count).map(|_| duration.draw() as Millis).collect())
            }
            Some(duration) => Durations::Same(duration.draw() as Millis),
        };
        stage.estimate_ms = match percent.as_mut().map(|percent| percent.draw() as u64) {
            Some(percent) => stage.durations.longest_ms().map(|run_ms| run_ms.saturating_mul(percent) / 100),
            None => estimate.as_mut().map(|estimate| estimate.draw() as Millis),
        };
        if let Some(placement) = &mut stage.placement {
            (placement.hosts, placement.racks) = (distinct(&mut hosts), distinct(&mut racks));
        }
        Ok(stage)
    })
}

fn distinct(places: &mut [NameSampler]) -> Vec<Name> {
    let mut names: Vec<_> = places.iter_mut().map(NameSampler::draw).collect();
    names.sort_unstable();
    names.dedup();
    names
}
