//! `yarnsim explain`.

mod remedies;
mod room;

use serde_json::Value;

use crate::support::Folder;

const NODE: &str = r#"{"at_ms":0,"event":"node_add","node":"n0","resources":{"memory_mb":1024,"vcores":1}}"#;

fn case(name: &str) -> String {
    format!("--trace @/tests/conformance/{name}/events.jsonl --conf @/tests/conformance/{name}")
}

fn explain(folder: &Folder, words: &str) -> Value {
    serde_json::from_str(&folder.succeeds(&format!("explain {words} --json"))).unwrap()
}

fn first_line(words: &str) -> String {
    Folder::new().succeeds(&format!("explain {words}")).lines().next().unwrap().to_owned()
}

/// An app of `count` tasks of ten seconds, each of which fills [`NODE`].
fn app(name: &str, at_ms: u64, count: u32) -> String {
    let stage =
        format!(r#"{{"count":{count},"resources":{{"memory_mb":1024,"vcores":1}},"duration_ms":10000}}"#);
    format!(r#"{{"at_ms":{at_ms},"event":"app_submit","app":"{name}","queue":"q","stages":[{stage}]}}"#)
}

#[test]
fn it_names_the_master_limit() {
    let answer = first_line(&case("capacity-am-limit"));
    assert!(answer.contains("master limit") && answer.contains("maximum-am-resource-percent"), "{answer}");
}

#[test]
fn it_names_the_queue_maximum() {
    let answer = first_line(&case("fair-max-resources"));
    assert!(answer.contains("queue maximum of root.mem (maxResources)"), "{answer}");
}

#[test]
fn an_app_is_told_of_the_parent_that_holds_it_back() {
    let found = explain(&Folder::new(), &(case("fair-max-resources") + " --app p1"));
    assert_eq!([&found["queue"], &found["causes"][0]["queue"]], ["root.p.one", "root.p"]);
    assert_eq!(found["causes"][0]["refusal"], "queue_maximum");
}

#[test]
fn a_queue_takes_in_those_below_it_and_may_lack_its_root() {
    let [short, full] = ["p", "root.p"]
        .map(|name| explain(&Folder::new(), &format!("{} --queue {name}", case("fair-max-resources"))));
    assert_eq!(short, full);
    assert_eq!((&full["apps"], full["worst_queues"].as_array().unwrap().len()), (&2.into(), 2));
}

#[test]
fn the_parts_add_up_to_the_waits_of_a_plain_run_under_every_policy() {
    for policy in ["fair", "drf", "fifo", "capacity", "capacity-fair", "constrained"] {
        let folder = Folder::new();
        folder.write("t.jsonl", [NODE, &app("a", 0, 3), &app("b", 5, 2), &app("c", 9, 1)].join("\n"));
        let source = format!("--trace t.jsonl --policy {policy}");
        folder.succeeds(&format!("run {source} --out plain"));
        let (found, apps) = (explain(&folder, &source), folder.read("plain/apps.csv"));
        for (field, column) in [("wait_ms", 7), ("pending_ms", 8)] {
            let rows = apps.lines().skip(1).map(|row| row.split(',').nth(column).unwrap());
            let expected: u64 = rows.map(|cell| cell.parse::<u64>().unwrap()).sum();
            let parts = found["causes"].as_array().unwrap().iter().map(|part| part[field].as_u64().unwrap());
            assert!(expected > 10_000, "{policy}");
            assert_eq!((parts.sum::<u64>(), found[field].as_u64()), (expected, Some(expected)), "{policy}");
        }
    }
}

#[test]
fn a_full_node_is_a_lack_of_room_for_as_long_as_it_is_full() {
    let folder = Folder::new();
    folder.write("t.jsonl", [NODE, &app("first", 0, 1), &app("second", 4000, 1)].join("\n"));
    let found = explain(&folder, "--trace t.jsonl --app second");
    assert_eq!(found["causes"][0]["refusal"], "no_room");
    // The first app's task starts within two heartbeats, and its end is noticed within another.
    assert!((6000..=9000).contains(&found["causes"][0]["wait_ms"].as_u64().unwrap()), "{found}");
}

#[test]
fn an_unknown_app_or_queue_gets_a_suggestion() {
    let (folder, source) = (Folder::new(), case("fair-max-resources"));
    folder.refuses(&format!("explain {source} --queue flor"), &["`root.flor`", "did you mean `root.floor`?"]);
    folder.refuses(&format!("explain {source} --queue two"), &["did you mean `root.p.two`?"]);
    folder.refuses(&format!("explain {source} --app P1"), &["`P1`", "did you mean `p1`?"]);
    folder.refuses(&format!("explain {source} --app zebra"), &["try one such as: c, f, m"]);
}

#[test]
fn an_app_that_was_rejected_or_never_started_is_said_to_be() {
    let folder = Folder::new();
    folder.write("t.jsonl", [NODE, &app("a", 0, 1)].join("\n"));
    for (setting, words) in [
        ("<maxRunningApps>0</maxRunningApps>", ["running-app limit of root.q", "App a never started a task"]),
        ("<queue name=\"leaf\"/>", ["App a was rejected", "leaves"]),
    ] {
        let rules =
            r#"<queuePlacementPolicy><rule name="specified"/><rule name="reject"/></queuePlacementPolicy>"#;
        folder.write(
            "fair-scheduler.xml",
            format!(r#"<allocations><queue name="q">{setting}</queue>{rules}</allocations>"#),
        );
        let answer = folder.succeeds("explain --trace t.jsonl --conf fair-scheduler.xml --app a");
        assert!(words.iter().all(|words| answer.contains(words)), "{answer}");
    }
}

#[test]
fn only_a_run_with_a_report_explains_itself_and_it_decides_the_same() {
    let (folder, source) = (Folder::new(), case("fair-max-resources"));
    folder.succeeds(&format!("run {source} --out plain"));
    folder.succeeds(&format!("run {source} --out explained --report"));
    assert!(!folder.path("plain/explain.json").exists());
    assert_eq!(folder.json("explained/explain.json"), explain(&folder, &source));
    let [plain, explained] = ["plain", "explained"].map(|name| folder.json(&format!("{name}/summary.json")));
    assert_eq!(plain["decision_digest"], explained["decision_digest"]);
    assert_eq!(plain["work"], explained["work"]);
}

#[test]
fn a_stuck_queue_is_told_of_its_own_obstacle() {
    let folder = Folder::new();
    let elsewhere = app("c", 0, 1).replace(r#""q""#, r#""r""#);
    folder.write("t.jsonl", [NODE, &app("a", 0, 1), &app("b", 0, 1), &elsewhere].join("\n"));
    let closed = |name| format!(r#"<queue name="{name}"><maxRunningApps>0</maxRunningApps></queue>"#);
    folder.write("fair-scheduler.xml", format!("<allocations>{}{}</allocations>", closed("q"), closed("r")));
    let answer = folder.succeeds("explain --trace t.jsonl --conf fair-scheduler.xml --queue r");
    assert!(answer.contains("1 app stuck for good on the running-app limit of root.r"), "{answer}");
}
