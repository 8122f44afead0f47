use serde_json::{Value, json};

use super::{app, scenario, stage, with};
use crate::support::Folder;

fn fewest_nodes(scenario: &Value, goal: &str) -> Option<u64> {
    let folder = Folder::new();
    folder.write("s.json", scenario.to_string());
    let words = "plan s.json --policy fifo --max-nodes 12 --out out --goal".split(' ');
    let output = folder.yarnsim_with(words.chain([goal]));
    assert!(output.code < 2, "{output:#?}");
    folder.json("out/plan.json")["shapes"][0]["nodes"].as_u64()
}

#[test]
fn a_full_start_and_a_slowdown_can_be_goals() {
    let three = scenario(1, &[with(app("a", stage(4, "10m")), "count", 3)]);
    assert_eq!(fewest_nodes(&three, "max slowdown < 2.5"), Some(2));
    assert_eq!(fewest_nodes(&three, "mean slowdown < 1.1"), Some(3));
    let wide = scenario(1, &[app("a", stage(20, "10m"))]);
    assert_eq!(fewest_nodes(&wide, "max wait < 1m"), Some(1));
    assert_eq!(fewest_nodes(&wide, "max full start < 1m"), Some(5));
}

#[test]
fn no_goal_is_met_by_letting_apps_expire() {
    let waves = scenario(1, &[with(app("a", stage(12, "10m")), "lifetime", "11m")]);
    assert_eq!(fewest_nodes(&waves, "max completion < 1h"), Some(3));
    assert_eq!(fewest_nodes(&waves, "nothing expired"), Some(3));
}

#[test]
fn no_goal_is_met_by_starving_a_stream_or_an_app_that_is_killed() {
    let stream = with(app("a", with(stage(12, "10s"), "repeat", true)), "lifetime", "5m");
    assert_eq!(fewest_nodes(&scenario(1, &[stream]), "max completion < 1h"), Some(3));

    let kill = json!({"events": [{"at": "2m", "event": "app_kill", "app": "a-1"}]});
    let killed = with(scenario(1, &[]), "workload", json!([{"generate": app("a", stage(12, "10m"))}, kill]));
    assert_eq!(fewest_nodes(&killed, "max completion < 1h"), Some(3));
}
