//! The job traces and the topologies of Hadoop's Scheduler Load Simulator.

use compact_str::ToCompactString;
use serde::de::{IgnoredAny, MapAccess};
use serde_json::Value;

use super::amounts::{container_count, plain_number, whole_ms};
use super::file::TraceFile;
use super::json::{Number, Records, Word, or_empty};
use super::model::SlsModel;
use super::nodes::{check_count, rack_path};
use super::stages::{Stages, TaskProfile};
use super::survey::{Arrival, Pass, Reader, new_app};
use crate::input::json::shapes::{Fields, Object};
use crate::model::{AppSpec, Catalog, Error, Millis, Name, NodeSpec, Origin, Resources, Result, limits};

pub const NO_OPPORTUNISTIC: &str = "OPPORTUNISTIC containers are scheduled as GUARANTEED ones.";

/// SLS's three kinds of master.
#[derive(Clone, Copy, PartialEq)]
pub enum Master {
    MapReduce,
    Stream,
    Dag,
}

impl Master {
    pub fn named(name: Option<&str>) -> Option<Self> {
        let kinds = [("mapreduce", Self::MapReduce), ("stream", Self::Stream), ("dag", Self::Dag)];
        name.map_or(Some(Self::MapReduce), |name| {
            kinds.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim())).map(|(_, kind)| kind)
        })
    }

    /// Whether a task of this type waits for the maps; `None` if the master would never run it.
    pub fn is_reduce(self, task_type: Option<&str>) -> Option<bool> {
        let is = |known: &str| task_type.unwrap_or("map").trim().eq_ignore_ascii_case(known);
        (self != Self::MapReduce || is("map") || is("reduce"))
            .then(|| self == Self::MapReduce && is("reduce"))
    }
}

/// The sizes of what states none.
pub struct Sizes {
    pub node: Resources,
    pub task: Resources,
    pub master: Resources,
}

impl Sizes {
    pub fn new(model: &SlsModel, catalog: &Catalog) -> Result<Self> {
        let [node, task, master] =
            [&model.node, &model.task, &model.master].map(|size| size.resolve(catalog));
        Ok(Self { node: node?, task: task?, master: master? })
    }
}

/// The keys of an object that may name resources.
#[derive(Default)]
struct Amounts {
    memory_mb: Option<Number>,
    vcores: Option<Number>,
    further: Vec<(Name, f64)>,
}

impl Fields for Amounts {
    fn entry<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        match key {
            "memory-mb" => self.memory_mb = map.next_value()?,
            "vcores" => self.vcores = map.next_value()?,
            "" => drop(map.next_value::<IgnoredAny>()?),
            _ => {
                let value: Value = map.next_value()?;
                let amount = value.as_f64().or_else(|| plain_number(value.as_str()?));
                self.further.extend(amount.map(|amount| (key.into(), amount)));
            }
        }
        Ok(())
    }
}

/// Declares an object by its keys. Any other key that has the prefix may name a resource of its `size`.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, prefix $prefix:literal { $($key:pat => $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default)]
        struct $name { size: Amounts, $($field: Option<$type>,)* }

        impl Fields for $name {
            fn entry<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
                match key {
                    $($key => self.$field = map.next_value()?,)*
                    _ => self.size.entry(key.strip_prefix($prefix).unwrap_or(""), map)?,
                }
                Ok(())
            }
        }
    };
}

object!(
    /// A job, whose `size` is its master's; or a rack; or a count of nodes.
    Record, prefix "am." {
        "num.nodes" => node_count: Number,
        "num.racks" => rack_count: Number,
        "rack" => rack: Word,
        "nodes" => nodes: Vec<Object<Node>>,
        "am.type" | "yarn.sls.am.type" => master_type: Name,
        "job.start.ms" => start_ms: Number,
        "job.end.ms" => end_ms: Number,
        "job.queue.name" => queue: Word,
        "job.id" => id: Word,
        "job.user" => user: Word,
        "job.count" => copies: Number,
        "job.label.expression" => label: Name,
        "job.tasks" => tasks: Vec<Object<Task>>,
    }
);

object!(Node, prefix "" {
    "node" => name: Word,
    "labels" => labels: String,
});

object!(Task, prefix "container." {
    "count" => copies: Number,
    "container.duration.ms" => duration_ms: Number,
    "duration.ms" => old_duration_ms: Number,
    "container.start.ms" => start_ms: Number,
    "container.end.ms" => end_ms: Number,
    "container.request.delay" => delay_ms: Number,
    "container.host" => host: Name,
    "container.type" => kind: Name,
    "container.execution.type" => execution: Name,
    "container.priority" | "container.allocation.id" => _unused: IgnoredAny,
});

impl Task {
    fn duration_ms(&self) -> f64 {
        let between = self.end_ms.zip(self.start_ms).map_or(0.0, |(end, start)| end.0 - start.0);
        self.duration_ms.or(self.old_duration_ms).map_or(between, |duration| duration.0)
    }
}

struct Jobs {
    sizes: Sizes,
    /// The resource types that were declared before the trace was opened.
    declared: Vec<Name>,
    jobs: u64,
}

pub fn reader(source: &mut TraceFile, model: &SlsModel, catalog: &Catalog) -> Result<Reader> {
    let mut records = Records::open(source)?;
    let mut jobs = Jobs { sizes: Sizes::new(model, catalog)?, declared: catalog.resource_names(), jobs: 0 };
    // A job with a `job.count`, and how many of its copies are still to come.
    let mut to_copy: Option<(Arrival, usize)> = None;
    Ok(Box::new(move |pass| {
        if let Some((job, left @ 1..)) = &mut to_copy {
            *left -= 1;
            let app = Box::new(AppSpec { name: jobs.next_number(), ..AppSpec::clone(&job.app) });
            return Ok(Some(Arrival { app, ..*job }));
        }
        records.find(|Object::<Record>(mut record), origin| {
            let (copies, id) = (record.copies.map_or(1, |copies| copies.0 as usize), record.id.take());
            let Some(mut job) = jobs.take(record, origin, pass)? else { return Ok(None) };
            if copies > limits::LIVE_APPS {
                return Err(Error::limit(format!("`job.count` is over {}", limits::LIVE_APPS)));
            }
            limits::check_list_bytes(limits::list_bytes(&job.app) * copies, "the copies of this job")?;
            job.app.name = id.filter(|_| copies <= 1).map_or(jobs.next_number(), |id| id.0);
            to_copy = (copies > 1).then(|| (Arrival { app: job.app.clone(), ..job }, copies - 1));
            Ok(Some(job))
        })
    }))
}

impl Jobs {
    fn next_number(&mut self) -> Name {
        self.jobs += 1;
        (self.jobs - 1).to_compact_string()
    }

    /// As in SLS, an unknown key is a resource only if it is declared; YARN's own, with a slash, always are.
    fn size(&self, amounts: &Amounts, usual: &Resources, catalog: &Catalog) -> Result<Resources> {
        let mut size = usual.clone();
        for (kind, amount) in [amounts.memory_mb, amounts.vcores].into_iter().enumerate() {
            size.set(kind, amount.map_or(usual.get(kind), |amount| amount.0.ceil() as i64));
        }
        for (name, amount) in &amounts.further {
            if name.contains('/') || self.declared.contains(name) {
                size.set(catalog.resource_type(name)?, amount.ceil() as i64);
            }
        }
        Ok(size)
    }

    fn take(&self, mut record: Record, origin: Origin, pass: &mut Pass) -> Result<Option<Arrival>> {
        if let Some(count) = record.node_count {
            let racks = record.rack_count.map_or(1, |racks| racks.0 as usize);
            pass.nodes(origin, |nodes| {
                nodes.count(check_count(count.0)?, racks, |_| Resources::ZERO, origin)
            })?;
        } else if let Some(nodes) = record.nodes.take() {
            let rack = record.rack.take().ok_or_else(|| Error::new("missing key `rack`"))?;
            for Object(node) in nodes {
                let node = self.node(node, &rack.0, &pass.catalog)?;
                pass.nodes(origin, |nodes| nodes.list(node, origin))?;
            }
        } else {
            return self.job(record, origin, pass);
        }
        if record.tasks.is_some() { self.job(record, origin, pass) } else { Ok(None) }
    }

    fn node(&self, node: Node, rack: &str, catalog: &Catalog) -> Result<NodeSpec> {
        let size = self.size(&node.size, &self.sizes.node, catalog)?;
        let mut spec = NodeSpec::new(node.name.map_or("null".into(), |name| name.0), size);
        spec.rack = rack_path(rack);
        let mut labels =
            node.labels.as_deref().unwrap_or("").split(',').map(str::trim).filter(|it| !it.is_empty());
        if let Some(label) = labels.next() {
            let (name, options) = label.split_once('(').unwrap_or((label, ""));
            (spec.partition, spec.exclusive) =
                (name.trim().into(), !options.to_lowercase().contains("false"));
        }
        if labels.next().is_some() {
            catalog.note("A YARN node is in one partition: of several labels, the first is used.");
        }
        Ok(spec)
    }

    fn job(&self, record: Record, origin: Origin, pass: &mut Pass) -> Result<Option<Arrival>> {
        let tasks = record.tasks.unwrap_or_default();
        let start_ms = record.start_ms.unwrap_or_default().0;
        let lifetime_ms = record.end_ms.unwrap_or_default().0 - start_ms;
        let master = match Master::named(record.master_type.as_deref()) {
            _ if tasks.is_empty() => Err("job with no tasks"),
            None => Err("job with an unknown type of master"),
            _ if tasks.iter().any(|task| task.0.duration_ms() <= 0.0) => {
                Err("job with a task that has no run time")
            }
            Some(Master::Stream) if lifetime_ms <= 0.0 => Err("stream job that does not end after its start"),
            Some(master) => Ok(master),
        };
        let Ok(master) = master.inspect_err(|reason| pass.skip(reason, origin)) else { return Ok(None) };
        let mut stages = Stages::default();
        for Object(task) in &tasks {
            let Some(reduce) = master.is_reduce(task.kind.as_deref()) else {
                pass.skip("MapReduce task that is neither map nor reduce", origin);
                continue;
            };
            if task.execution.as_ref().is_some_and(|kind| kind.eq_ignore_ascii_case("opportunistic")) {
                pass.catalog.note(NO_OPPORTUNISTIC);
            }
            let host = pass.preferred_host(task.host.as_deref().filter(|host| !host.is_empty()), origin)?;
            let delay_ms = task.delay_ms.filter(|_| master == Master::Dag).unwrap_or_default().0.max(0.0);
            let size = self.size(&task.size, &self.sizes.task, &pass.catalog)?;
            let profile =
                TaskProfile { reduce, size, not_before_ms: whole_ms(delay_ms, "`container.request.delay`")? };
            let copies = container_count(task.copies.map_or(1.0, |copies| copies.0.max(1.0)))?;
            let duration_ms = whole_ms(task.duration_ms().max(1.0), "a task's run time")?;
            stages.add(profile, copies, duration_ms, host)?;
        }
        let mut app = new_app("", or_empty(&record.queue), or_empty(&record.user));
        stages.finish(&mut app, master == Master::Stream)?;
        app.partition = record.label;
        app.recorded_end_ms = record.end_ms.map(|end| end.0 as Millis);
        app.master = Some(self.size(&record.size, &self.sizes.master, &pass.catalog)?);
        app.lifetime_ms =
            (master == Master::Stream).then(|| whole_ms(lifetime_ms, "`job.end.ms`")).transpose()?;
        Ok(Some(Arrival { at_ms: whole_ms(start_ms, "`job.start.ms`")?, origin, app }))
    }
}
