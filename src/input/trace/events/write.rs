//! Events as lines of the event trace. What has its default value is left out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::preamble::Preamble;
use crate::model::{
    AppSpec, Behaviour, Catalog, Durations, Event, EventKind, Framework, HostMode, Name, NodeSpec, Resources,
    StageSpec, VCORES,
};

/// A JSON object that is being written.
struct Object<'a, W> {
    out: &'a mut W,
    catalog: &'a Catalog,
    before_key: &'static str,
}

impl<W: Write> Object<'_, W> {
    fn key(&mut self, key: &str) -> io::Result<()> {
        self.out.write_all(std::mem::replace(&mut self.before_key, ",").as_bytes())?;
        serde_json::to_writer(&mut self.out, key)?;
        self.out.write_all(b":")
    }

    fn put(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
        self.key(key)?;
        Ok(serde_json::to_writer(&mut self.out, value)?)
    }

    fn put_unless<T: Serialize + PartialEq + ?Sized>(
        &mut self,
        key: &str,
        value: &T,
        default: &T,
    ) -> io::Result<()> {
        if value == default { Ok(()) } else { self.put(key, value) }
    }

    /// Writes an object of at least one entry.
    fn nested(&mut self, fill: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        self.before_key = "{";
        fill(self)?;
        self.out.write_all(b"}")
    }

    fn resources(&mut self, key: &str, size: &Resources) -> io::Result<()> {
        self.key(key)?;
        self.nested(|object| {
            object.put("memory_mb", &size.memory_mb())?;
            object.put("vcores", &size.vcores())?;
            let names = if size.types() > VCORES + 1 { object.catalog.resource_names() } else { Vec::new() };
            let mut further = names.iter().zip(size.amounts()).skip(VCORES + 1);
            further.try_for_each(|(name, amount)| object.put_unless(name, &amount, &0))
        })
    }

    fn event(&mut self, event: &Event) -> io::Result<()> {
        self.put("at_ms", &event.at_ms)?;
        self.put("event", event.kind.name())?;
        let mut start = |key: &str, name: &Name| self.put(key, name);
        match &event.kind {
            EventKind::NodeAdd(node) => start("node", &node.name).and_then(|()| self.node(node)),
            EventKind::NodeRemove { node } => start("node", node),
            EventKind::NodeMaintenance { node, mode, outage_at_ms } => {
                start("node", node)?;
                self.put("mode", mode)?;
                self.put_unless("outage_at_ms", outage_at_ms, &None)
            }
            EventKind::NodesBooting { .. } | EventKind::NodeRecommission { .. } => {
                Err(io::Error::other(format!("a trace has no `{}` event", event.kind.name())))
            }
            EventKind::AppSubmit(app) => start("app", &app.name).and_then(|()| self.app(app)),
            EventKind::AppKill { app } => start("app", app),
            EventKind::Resize { app, stage, container, resources } => {
                start("app", app)?;
                self.put("stage", stage)?;
                self.put_unless("container", container, &0)?;
                self.resources("resources", resources)
            }
            EventKind::NodeDrain { node, timeout_ms, waits_for_apps } => {
                start("node", node)?;
                let timeout_ms = timeout_ms.map_or(-1, i128::from);
                self.put_unless("timeout_ms", &timeout_ms, &EventKind::DRAIN_TIMEOUT_MS.into())?;
                self.put_unless("wait_for_apps", waits_for_apps, &true)
            }
            EventKind::NodeResize { node, resources } => {
                start("node", node).and_then(|()| self.resources("resources", resources))
            }
            EventKind::AppMove { app, queue } => start("app", app).and_then(|()| self.put("queue", queue)),
            EventKind::AppPriority { app, priority } => {
                start("app", app).and_then(|()| self.put("priority", priority))
            }
            EventKind::StageWant { app, stage, missing } => {
                start("app", app)?;
                self.put("stage", stage)?;
                self.put("missing", missing)
            }
            EventKind::Release { app, stage, container } => {
                start("app", app)?;
                self.put("stage", stage)?;
                self.put_unless("container", container, &0)
            }
            EventKind::Headroom { app } => start("app", app),
            EventKind::Reconfigure(reload) => start("conf", &reload.name),
            EventKind::End => Ok(()),
        }
    }

    fn node(&mut self, node: &NodeSpec) -> io::Result<()> {
        let usual = NodeSpec::new("", Resources::ZERO);
        self.put_unless("rack", &node.rack, &usual.rack)?;
        self.resources("resources", &node.resources)?;
        self.put_unless("heartbeat_ms", &node.heartbeat_ms, &usual.heartbeat_ms)?;
        self.put_unless("first_heartbeat_ms", &node.first_heartbeat_ms, &None)?;
        self.put_unless("partition", &node.partition, &usual.partition)?;
        self.put_unless("exclusive", &node.exclusive, &usual.exclusive)?;
        if !node.attributes.is_empty() {
            let mut attributes = BTreeMap::<_, Vec<_>>::new();
            for (name, value) in &node.attributes {
                attributes.entry(name).or_default().push(value);
            }
            self.key("attributes")?;
            self.nested(|object| {
                attributes.iter().try_for_each(|(name, values)| match values[..] {
                    [value] => object.put(name, value),
                    _ => object.put(name, values),
                })
            })?;
        }
        self.put_unless("mode", &node.mode, &HostMode::None)?;
        self.put_unless("outage_at_ms", &node.outage_at_ms, &None)
    }

    fn app(&mut self, app: &AppSpec) -> io::Result<()> {
        let usual = AppSpec::new("");
        self.put_unless("name", &app.given_name, &None)?;
        self.put_unless("queue", &app.queue, &usual.queue)?;
        self.put_unless("placed", &app.is_placed, &false)?;
        self.put_unless("user", &app.user, &usual.user)?;
        self.put_unless("groups", &app.groups, &usual.groups)?;
        self.put_unless("priority", &app.priority, &None)?;
        self.put_unless("partition", &app.partition, &None)?;
        self.put_unless("am_partition", &app.master_partition, &None)?;
        self.put_unless("lifetime_s", &app.lifetime_s, &None)?;
        self.put_unless("lifetime_ms", &app.lifetime_ms, &None)?;
        self.put_unless("predecessor", &app.predecessor, &None)?;
        self.put_unless("job", &app.job, &None)?;
        self.put_unless("tier", &app.tier, &usual.tier)?;
        app.master.iter().try_for_each(|master| self.resources("am", master))?;
        self.put_unless("recorded", &app.recorded, &None)?;
        if let Some(behaviour) = &app.behaviour {
            return self.behaviour(behaviour);
        }
        self.key("stages")?;
        self.out.write_all(b"[")?;
        for (index, stage) in app.stages.iter().enumerate() {
            self.out.write_all(if index > 0 { b"," } else { b"" })?;
            self.nested(|object| object.stage(stage))?;
        }
        self.out.write_all(b"]")
    }

    fn behaviour(&mut self, behaviour: &Behaviour) -> io::Result<()> {
        self.put_unless("startup_ms", &behaviour.startup_ms, &0)?;
        self.put_unless("tail_ms", &behaviour.tail_ms, &0)?;
        self.put_unless("linger_ms", &behaviour.linger_ms, &0)?;
        self.put_unless("settings", &behaviour.settings, &Default::default())?;
        self.resources("resources", &behaviour.container)?;
        match &behaviour.framework {
            Framework::MapReduce(job) => {
                if job.reduce_container != behaviour.container {
                    self.resources("reduce_resources", &job.reduce_container)?;
                }
                self.put("mapreduce", job)
            }
            Framework::Spark(app) => self.put("spark", app),
            Framework::Elastic(app) => self.put("elastic", app),
        }
    }

    fn stage(&mut self, stage: &StageSpec) -> io::Result<()> {
        self.put_unless("count", &stage.count, &1)?;
        self.resources("resources", &stage.resources)?;
        match &stage.durations {
            Durations::Forever => {}
            Durations::Same(duration_ms) => self.put("duration_ms", duration_ms)?,
            Durations::Each(durations_ms) => self.put("durations_ms", durations_ms)?,
        }
        self.put_unless("priority", &stage.priority, &1)?;
        self.put_unless("after", &stage.after[..], &[])?;
        self.put_unless("delay_ms", &stage.delay_ms, &0)?;
        self.put_unless("not_before_ms", &stage.not_before_ms, &0)?;
        self.put_unless("repeat", &stage.repeat, &false)?;
        self.put_unless("gang", &stage.is_gang, &false)?;
        self.put_unless("estimate_ms", &stage.estimate_ms, &None)?;
        let Some(placement) = &stage.placement else { return Ok(()) };
        self.put_unless("hosts", &placement.hosts[..], &[])?;
        self.put_unless("racks", &placement.racks[..], &[])?;
        self.put_unless("task_hosts", &placement.task_hosts[..], &[])?;
        self.put_unless("replicas", &placement.replicas, &0)?;
        self.put_unless("rack_local_factor", &placement.rack_local_factor, &None)?;
        self.put_unless("off_switch_factor", &placement.off_switch_factor, &None)?;
        self.put_unless("relax_locality", &!placement.strict, &true)?;
        self.put_unless("partition", &placement.partition, &None)?;
        if placement.constraints.is_empty() {
            return Ok(());
        }
        self.key("constraints")?;
        self.nested(|object| {
            placement.constraints.iter().try_for_each(|it| object.put(&it.attribute, &it.rule.to_string()))
        })
    }
}

/// Writes an event as one line of the event trace.
pub fn write_event(out: &mut impl Write, event: &Event, catalog: &Catalog) -> io::Result<()> {
    write_first_event(out, event, &Preamble::default(), catalog)
}

/// The same for a trace's first line.
pub fn write_first_event(
    out: &mut impl Write,
    event: &Event,
    preamble: &Preamble,
    catalog: &Catalog,
) -> io::Result<()> {
    Object { out, catalog, before_key: "" }.nested(|object| {
        object.event(event)?;
        object.put_unless("calendar", &preamble.calendar, &None)?;
        object.put_unless("imported_conf", &preamble.imported_conf[..], &[])
    })?;
    out.write_all(b"\n")
}
