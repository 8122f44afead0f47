//! SLS's SYNTH specs: distributions from which jobs are drawn.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::amounts::{container_count, whole_ms};
use super::file::TraceFile;
use super::json::{Number, Word, or_empty, positive};
use super::model::SlsModel;
use super::names::numbered;
use super::nodes::{check_count, counted_name};
use super::sls::{Master, NO_OPPORTUNISTIC};
use super::stages::{Stages, TaskProfile};
use super::survey::{Arrival, Reader, new_app};
use crate::input::json;
use crate::input::random::Random;
use crate::model::{AppSpec, Catalog, Error, Millis, Origin, Resources, Result, limits};

const LEAST_MEMORY_MB: f64 = 1024.0;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Spec {
    num_nodes: Number,
    nodes_per_rack: Number,
    num_jobs: Number,
    rand_seed: Number,
    workloads: Vec<Workload>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a workload")]
struct Workload {
    workload_weight: Number,
    queue_name: Option<Word>,
    job_classes: Vec<Class>,
    time_distribution: Vec<Bucket>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a time and a weight")]
struct Bucket {
    time: Number,
    weight: Number,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a job class")]
struct Class {
    class_weight: Number,
    user_name: Option<Word>,
    #[serde(rename = "type")]
    master: Option<String>,
    duration: Sample,
    reservation: Sample,
    tasks: Option<Vec<Group>>,
    #[serde(flatten)]
    old_style: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a group of tasks")]
struct Group {
    #[serde(rename = "type")]
    kind: Option<String>,
    execution_type: Option<String>,
    count: Sample,
    time: Sample,
    max_memory: Sample,
    max_vcores: Sample,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = r#"a sample, such as {"val": 5, "std": 1}"#)]
struct Sample {
    val: Option<Number>,
    std: Option<Number>,
    dist: Option<String>,
    discrete: Option<Vec<Number>>,
    weights: Option<Vec<Number>>,
}

impl Sample {
    fn draw(&self, random: &mut Random) -> Result<f64> {
        let (mean, deviation) = match (self.val, self.std, &self.discrete, &self.weights) {
            (value, None, None, None) => return Ok(value.unwrap_or_default().0),
            (Some(mean), Some(deviation), None, None) => {
                (mean.0, if deviation.0 == 0.0 { mean.0 / 6.0 } else { deviation.0 })
            }
            (None, None, Some(values), weights)
                if weights.as_ref().is_none_or(|it| it.len() == values.len()) =>
            {
                let weight = |index: usize| weights.as_ref().map_or(Number(1.0), |weights| weights[index]);
                return Ok(values[pick((0..values.len()).map(weight), "`discrete` value", random)?].0);
            }
            _ => {
                let help = "give `val`, `val` and `std`, `discrete`, or `discrete` and as many `weights`";
                return Err(Error::new("a sample mixes keys that do not go together").help(help));
            }
        };
        let normal = random.normal();
        match self.dist.as_deref().map_or("LOGNORM".into(), str::to_uppercase).as_str() {
            "NORM" => Ok(mean + deviation * normal),
            "LOGNORM" if mean <= 0.0 => Ok(0.0),
            "LOGNORM" => {
                let variance = libm::log1p(deviation * deviation / (mean * mean));
                Ok(mean * libm::exp(libm::sqrt(variance) * normal - variance / 2.0))
            }
            other => {
                Err(Error::new(format!("unknown `dist` `{other}`")).expecting(other, ["LOGNORM", "NORM"]))
            }
        }
    }
}

/// An index, by weight.
fn pick(weights: impl Iterator<Item = Number> + Clone, what: &str, random: &mut Random) -> Result<usize> {
    let mut sums = weights.scan(0.0, |sum, weight| {
        *sum += weight.0.max(0.0);
        Some(*sum)
    });
    let point = random.uniform() * sums.clone().last().unwrap_or(0.0);
    sums.position(|sum| point < sum).ok_or_else(|| Error::new(format!("no {what} has a weight above zero")))
}

impl Class {
    fn old_number(&self, key: &str) -> Result<Option<Number>> {
        let number = self.old_style.get(key).map(Number::deserialize).transpose();
        number.map_err(|error| Error::new(error).within(key))
    }

    /// Rewrites the old style, with its `_avg` and `_stddev` pairs, as groups of tasks.
    fn modernise(&mut self, catalog: &Catalog) -> Result<()> {
        let sample = |name: String| -> Result<Sample> {
            let val = Some(self.old_number(&format!("{name}_avg"))?.unwrap_or_default());
            let std = Some(self.old_number(&format!("{name}_stddev"))?.unwrap_or_default());
            Ok(Sample { val, std, ..Sample::default() })
        };
        let group = |kind: &str| -> Result<Group> {
            let execution = self.old_style.get(&format!("{kind}_execution_type"));
            Ok(Group {
                kind: Some(kind.into()),
                execution_type: execution.and_then(Value::as_str).map(Into::into),
                count: sample(format!("{}tasks", &kind[..1]))?,
                time: sample(format!("{}time", &kind[..1]))?,
                max_memory: sample(format!("{kind}_max_memory"))?,
                max_vcores: sample(format!("{kind}_max_vcores"))?,
            })
        };
        if self.tasks.is_none() {
            (self.tasks, self.master) = (Some(vec![group("map")?, group("reduce")?]), None);
        }
        if positive(self.reservation.val.or(self.old_number("chance_of_reservation")?)).is_some() {
            catalog.note("YARN's reservation system is not modelled: SYNTH jobs run without reservations.");
        }
        let mut executions = self.tasks.iter().flatten().filter_map(|group| group.execution_type.as_ref());
        if executions.any(|kind| kind.eq_ignore_ascii_case("opportunistic")) {
            catalog.note(NO_OPPORTUNISTIC);
        }
        Ok(())
    }
}

struct Generator {
    spec: Spec,
    nodes: usize,
    master: Resources,
    time_unit_ms: f64,
    random: Random,
}

pub fn reader(source: &mut TraceFile, model: &SlsModel, seed: u64, catalog: &Catalog) -> Result<Reader> {
    let ((text, place), origin) = (source.text()?.into_document()?, Origin { file: source.file, line: 0 });
    let spec = json::parse(&text, &place)?;
    let mut generator = Generator::new(spec, model, seed, catalog).map_err(|error| error.at(&place))?;
    let mut submits = generator.submits().map_err(|error| error.at(&place))?.into_iter().enumerate();
    Ok(Box::new(move |pass| {
        let Some((number, (at_ms, workload))) = submits.next() else {
            let racks = generator.nodes / (generator.spec.nodes_per_rack.0 as usize).max(1);
            return pass
                .nodes(origin, |nodes| nodes.count(generator.nodes, racks, |_| Resources::ZERO, origin))
                .map(|()| None);
        };
        let app = generator.job(number, workload).map_err(|error| error.at(&place))?;
        Ok(Some(Arrival { at_ms, origin, app }))
    }))
}

impl Generator {
    fn new(mut spec: Spec, model: &SlsModel, seed: u64, catalog: &Catalog) -> Result<Self> {
        let mut classes = spec.workloads.iter_mut().flat_map(|workload| &mut workload.job_classes);
        classes.try_for_each(|class| class.modernise(catalog))?;
        let unit = model.synth_time_unit;
        catalog.note(format!(
            "SYNTH task times count in units of {unit} (`sls.synth_time_unit`); SLS itself runs them as ms."
        ));
        let random = Random::new(spec.rand_seed.0 as i64 as u64, seed);
        let (nodes, master) = (check_count(spec.num_nodes.0)?, model.master.resolve(catalog)?);
        Ok(Self { spec, nodes, master, time_unit_ms: unit.0 as f64, random })
    }

    /// Each job's time and workload, in order of time.
    fn submits(&mut self) -> Result<Vec<(Millis, usize)>> {
        let (jobs, random) = (self.spec.num_jobs.0 as usize, &mut self.random);
        if jobs > limits::LIVE_APPS {
            return Err(Error::limit(format!("`num_jobs` is over {}", limits::LIVE_APPS)));
        }
        let submit = |_| {
            let workload = pick(self.spec.workloads.iter().map(|it| it.workload_weight), "workload", random)?;
            let buckets = &self.spec.workloads[workload].time_distribution;
            let bucket =
                pick(buckets.iter().map(|bucket| bucket.weight), "entry of `time_distribution`", random)?;
            let from_s = buckets[bucket].time.0;
            let span_s = buckets.get(bucket + 1).map_or(0.0, |next| (next.time.0 - from_s).max(0.0));
            let at_s = from_s + (random.uniform() * span_s).floor();
            Ok((whole_ms(at_s * 1000.0, "a submit time")?, workload))
        };
        let mut submits = (0..jobs).map(submit).collect::<Result<Vec<_>>>()?;
        submits.sort_by_key(|(at_ms, _)| *at_ms);
        Ok(submits)
    }

    fn job(&mut self, number: usize, workload: usize) -> Result<Box<AppSpec>> {
        let (workload, random) = (&self.spec.workloads[workload], &mut self.random);
        let classes = &workload.job_classes;
        let class = &classes[pick(classes.iter().map(|class| class.class_weight), "job class", random)?];
        let master = Master::named(class.master.as_deref()).ok_or_else(|| {
            let name = class.master.as_deref().unwrap_or_default();
            Error::new(format!("unknown job type `{name}`")).expecting(name, ["mapreduce", "stream", "dag"])
        })?;
        let mut stages = Stages::default();
        for group in class.tasks.iter().flatten() {
            let reduce = master.is_reduce(group.kind.as_deref());
            let reduce =
                reduce.ok_or_else(|| Error::new("a MapReduce task's `type` must be `map` or `reduce`"))?;
            let memory_mb = group.max_memory.draw(random)?.round().max(LEAST_MEMORY_MB) as i64;
            let size = Resources::new(memory_mb, group.max_vcores.draw(random)?.round().max(1.0) as i64);
            let count = container_count(group.count.draw(random)?.round().max(0.0))?;
            let host_bytes = if self.nodes > 0 { limits::LISTED_NAME_BYTES } else { 0 };
            limits::check_list_bytes(count as usize * host_bytes, "the hosts of a job's tasks")?;
            for _ in 0..count {
                let duration_ms =
                    whole_ms((group.time.draw(random)? * self.time_unit_ms).max(1.0), "a task's time")?;
                let host = (self.nodes > 0).then(|| counted_name(random.below(self.nodes as u32) as usize));
                let profile = TaskProfile { reduce, size: size.clone(), not_before_ms: 0 };
                stages.add(profile, 1, duration_ms, host.as_deref())?;
            }
        }
        let (queue, user) = (or_empty(&workload.queue_name), or_empty(&class.user_name));
        let mut app = new_app(numbered("job_", number as u64), queue, user);
        stages.finish(&mut app, master == Master::Stream)?;
        app.master = Some(self.master.clone());
        if master == Master::Stream {
            app.lifetime_ms =
                Some(whole_ms(class.duration.draw(random)?.round().max(1.0) * 1000.0, "`duration`")?);
        }
        Ok(app)
    }
}
