//! A framework app on a node that beats each second. Its master is allocated at 1 s and registers at 1.5 s.

use serde_json::{Value, json};

use crate::support::Folder;

pub fn size(memory_mb: u32) -> Value {
    json!({"memory_mb": memory_mb, "vcores": 1})
}

pub fn node(name: &str, memory_mb: u32, first_heartbeat_ms: u64) -> Value {
    json!({
        "at_ms": 0, "event": "node_add", "node": name, "first_heartbeat_ms": first_heartbeat_ms,
        "resources": {"memory_mb": memory_mb, "vcores": 64},
    })
}

pub fn removal(name: &str, at_ms: u64) -> Value {
    json!({"at_ms": at_ms, "event": "node_remove", "node": name})
}

/// The app `x`, with these keys added or replaced.
pub fn app(keys: Value) -> Value {
    let mut app = json!({
        "at_ms": 0, "event": "app_submit", "app": "x", "queue": "a", "am": size(1024), "resources": size(1024),
        "startup_ms": 500,
    });
    app.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    app
}

pub struct Run(Folder);

impl Run {
    /// One app on one node with room for all.
    pub fn alone(keys: Value) -> Self {
        Self::of(&[node("n", 32_768, 1000), app(keys)], "")
    }

    /// The Fair Scheduler, which fills a node in one heartbeat.
    pub fn of(events: &[Value], flags: &str) -> Self {
        let folder = Folder::new();
        let settings = json!({"yarn.scheduler.fair.assignmultiple": true, "yarn.scheduler.fair.dynamic.max.assign": false});
        let scenario = json!({
            "policy": "fair", "defaults": "yarn", "queues": {"a": {"master_share": "100%"}},
            "settings": settings, "workload": {"events": events},
        });
        folder.write("s.json", scenario.to_string());
        folder.succeeds(&format!("run s.json --decisions --no-heartbeats --out out {flags}"));
        Self(folder)
    }

    /// The times of the decisions whose next columns are these, such as `allocate,x,0`.
    pub fn times_ms(&self, columns: &str) -> Vec<u64> {
        let decisions = self.0.read("out/decisions.csv");
        let rows = decisions.lines().filter_map(|row| row.split_once(','));
        let chosen = rows.filter(|(_, rest)| rest.starts_with(&format!("{columns},")));
        chosen.map(|(time_ms, _)| time_ms.parse().unwrap()).collect()
    }

    /// That of the app which ended first.
    pub fn completion_ms(&self) -> u64 {
        let apps = self.0.read("out/apps.csv");
        let mut rows = apps.lines().map(|row| row.split(','));
        let column = rows.next().unwrap().position(|name| name == "completion_ms").unwrap();
        rows.next().unwrap().nth(column).unwrap().parse().unwrap()
    }

    pub fn summary(&self) -> Value {
        self.0.json("out/summary.json")
    }
}
