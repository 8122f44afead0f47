//! The Capacity Scheduler's preemption monitor under `observe_only`.

use serde_json::Value;

use crate::support::Folder;

const SETTING: &str = "yarn.resourcemanager.monitor.capacity.preemption.observe_only";

fn summary(change: &str) -> Value {
    let folder = Folder::new();
    folder.succeeds(&format!("run capacity-preemption --set {change} --no-heartbeats --out out"));
    folder.json("out/summary.json")
}

#[test]
fn a_monitor_that_only_observes_decides_as_no_monitor_does_and_the_run_says_so() {
    let [acting, observing] = [false, true].map(|value| summary(&format!("{SETTING}={value}")));
    assert!(acting["containers"]["preempted"].as_u64() > Some(0), "there is nothing to observe");
    assert_eq!(observing["containers"]["preempted"], 0);
    assert_eq!(observing["decision_digest"], summary("preemption=false")["decision_digest"]);
    assert_eq!(
        [acting, observing].map(|run| run["notes"].to_string().contains("observe_only")),
        [false, true]
    );
}
