//! What a run says of its apps and its cluster.

mod apps;
mod fairness;
mod goals;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::Folder;

/// A run, and what it printed.
struct Run {
    folder: Folder,
    summary: Value,
    screen: String,
}

impl Run {
    fn of(scenario: &Value, flags: &str) -> Self {
        let folder = Folder::new();
        folder.write("s.json", scenario.to_string());
        Self::in_folder(folder, &format!("s.json {flags}"))
    }

    fn of_fault(file: &str, flags: &str) -> Self {
        Self::in_folder(Folder::new(), &format!("@/tests/faults/figures/{file} {flags}"))
    }

    fn in_folder(folder: Folder, words: &str) -> Self {
        let output = folder.yarnsim(&format!("run {words} --out out"));
        assert_eq!(output.code, 0, "{output:#?}");
        Self { summary: folder.json("out/summary.json"), screen: output.stdout + &output.stderr, folder }
    }

    fn figure(&self, pointer: &str) -> f64 {
        self.summary.pointer(pointer).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {pointer}"))
    }

    fn rows(&self, table: &str) -> Vec<BTreeMap<String, String>> {
        let mut reader = csv::Reader::from_path(self.folder.path(&format!("out/{table}.csv"))).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    fn app(&self, name: &str) -> BTreeMap<String, String> {
        self.rows("apps").into_iter().find(|row| row["app"] == name).unwrap()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.screen.contains(text), "`{text}` is not in:\n{}", self.screen);
    }
}

/// Nodes of 4 GiB and 4 vcores, which hold four tasks of [`stage`] each.
fn scenario(nodes: u32, apps: &[Value]) -> Value {
    let workload: Vec<_> = apps.iter().map(|app| json!({ "generate": app })).collect();
    json!({"cluster": {"count": nodes, "size": {"memory": "4 GiB", "vcores": 4}}, "workload": workload})
}

fn stage(count: u32, duration: &str) -> Value {
    json!({"count": count, "size": {"memory": "1 GiB", "vcores": 1}, "duration": duration})
}

/// One app, which is named `NAME-1`.
fn app(name: &str, stages: Value) -> Value {
    json!({"name": name, "count": 1, "stages": stages})
}

fn with(mut value: Value, key: &str, more: impl Into<Value>) -> Value {
    value[key] = more.into();
    value
}

#[test]
fn a_run_names_its_nodes_and_says_when_they_are_idle_or_oversubscribed() {
    let busy = Run::of(&scenario(2, &[app("a", stage(8, "1m"))]), "");
    busy.says("The cluster is 2 nodes of 4 GiB, 4 vcores.");
    assert!(!busy.screen.contains("note"), "{}", busy.screen);
    Run::of(&scenario(100, &[app("a", stage(8, "1m"))]), "").says("the cluster was all but idle");

    // The peak counts, though the mean is below 1.
    let greedy = scenario(1, &[app("a", json!([stage(4, "10s"), stage(1, "10m")]))]);
    let greedy = with(greedy, "cluster", json!({"count": 1, "size": {"memory": "4 GiB", "vcores": 2}}));
    let run = Run::of(
        &greedy,
        "--policy capacity --set yarn.scheduler.capacity.resource-calculator=DefaultResourceCalculator",
    );
    run.says("oversubscribed the nodes' vcores, at up to 200.0%");
    assert!(run.figure("/utilisation/vcores") < 1.0);
}
