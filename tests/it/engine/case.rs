//! Writing a small scenario, and reading what came of it.

use serde_json::{Value, json};
use yarnsim::harness::Workload;
use yarnsim::model::{AppSpec, Durations, EventKind, NodeSpec, Resources, StageSpec};

use crate::support::Folder;

/// A node that beats each second, first at 1 s.
pub fn node(name: &str, memory_mb: u32) -> Value {
    json!({"at_ms": 0, "event": "node_add", "node": name, "resources": {"memory_mb": memory_mb, "vcores": 16}})
}

/// An unmanaged app in the queue `a`.
pub fn app(name: &str, at_ms: u64, stages: &[Value]) -> Value {
    json!({"at_ms": at_ms, "event": "app_submit", "app": name, "queue": "a", "stages": stages})
}

/// A stage of tasks that take ten seconds.
pub fn stage(count: u32, memory_mb: u32) -> Value {
    json!({"count": count, "resources": {"memory_mb": memory_mb, "vcores": 1}, "duration_ms": 10_000})
}

/// An object with some keys added or replaced.
pub fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// Hadoop's defaults, so one container a heartbeat, and the one queue `a`.
pub fn scenario(policy: &str, events: &[Value]) -> Value {
    json!({
        "policy": policy, "defaults": "yarn", "queues": {"a": {"master_share": "100%"}},
        "workload": {"events": events},
    })
}

/// An unmanaged app whose tasks take 1 GiB for ten seconds, for the library.
pub fn app_of(name: &str, tasks: u32) -> Box<AppSpec> {
    let mut app = AppSpec::new(name);
    app.stages.push(StageSpec::new(tasks, Resources::new(1024, 1), Durations::Same(10_000)));
    Box::new(app)
}

/// Nodes `n0`, `n1` and so on with this much memory, and then these events.
pub fn workload_of(nodes_mb: &[i64], events: impl IntoIterator<Item = (u64, EventKind)>) -> Workload {
    let node = |(index, &memory_mb)| NodeSpec::new(format!("n{index}"), Resources::new(memory_mb, 16));
    let nodes = nodes_mb.iter().enumerate().map(|each| (0, EventKind::NodeAdd(Box::new(node(each)))));
    Workload::of(nodes.chain(events))
}

/// The results of `yarnsim run`.
#[derive(Debug)]
pub struct Results {
    pub summary: Value,
    pub decisions: String,
}

impl Results {
    pub fn of(scenario: &Value, flags: &str) -> Self {
        let folder = Folder::new();
        folder.write("s.json", scenario.to_string());
        folder.succeeds(&format!("run s.json --decisions --no-heartbeats --out out {flags}"));
        Self { summary: folder.json("out/summary.json"), decisions: folder.read("out/decisions.csv") }
    }

    /// The times of the decisions whose next columns are these, such as `allocate,etl`.
    pub fn times_ms(&self, columns: &str) -> Vec<u64> {
        let rows = self.decisions.lines().filter_map(|row| row.split_once(','));
        let chosen = rows.filter(|(_, rest)| rest.starts_with(&format!("{columns},")));
        chosen.map(|(time_ms, _)| time_ms.parse().unwrap()).collect()
    }
}
