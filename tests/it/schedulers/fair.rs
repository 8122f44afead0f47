//! The Fair Scheduler's continuous scheduling, reloads and moves, where no recorded case shows them.

use serde_json::{Value, json};

use crate::support::Folder;

const CONTINUOUS: (&str, &str) = ("yarn.scheduler.fair.continuous-scheduling-enabled", "true");
const INPUT: &str = "--trace t.jsonl --conf conf";

/// A folder with a trace and its configuration.
fn setup(site: &[(&str, &str)], queues: &str, events: &[Value]) -> Folder {
    let class = ("yarn.resourcemanager.scheduler.class", "FairScheduler");
    let property = |(key, value): &(&str, &str)| {
        format!("<property><name>{key}</name><value>{value}</value></property>")
    };
    let (folder, site) = (Folder::new(), site.iter().chain([&class]).map(property).collect::<String>());
    folder.write("conf/yarn-site.xml", format!("<configuration>{site}</configuration>"));
    folder.write("conf/fair-scheduler.xml", format!("<allocations>{queues}</allocations>"));
    folder.write("t.jsonl", events.iter().map(|event| format!("{event}\n")).collect::<String>());
    folder
}

fn decisions(folder: &Folder) -> String {
    folder.succeeds(&format!("run {INPUT} --decisions --out out"));
    folder.read("out/decisions.csv")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "no `{part}` in:\n{text}"));
}

fn gigabytes(count: u32) -> Value {
    json!({"memory_mb": 1024 * count, "vcores": count})
}

fn node(name: &str, size: u32) -> Value {
    json!({"at_ms": 0, "event": "node_add", "node": name, "rack": format!("/{name}"), "resources": gigabytes(size)})
}

/// An unmanaged app of tasks of 1 GB, whose user has its name.
fn app(at_ms: u64, name: &str, queue: &str, count: u32, duration_ms: u64) -> Value {
    let stage = json!({"count": count, "resources": gigabytes(1), "duration_ms": duration_ms});
    json!({"at_ms": at_ms, "event": "app_submit", "app": name, "user": name, "queue": queue, "stages": [stage]})
}

fn reload(at_ms: u64) -> Value {
    json!({"at_ms": at_ms, "event": "reconfigure", "conf": "next/fair-scheduler.xml"})
}

fn write_next(folder: &Folder, queues: &str) {
    folder.write("next/fair-scheduler.xml", format!("<allocations>{queues}</allocations>"));
}

/// An app that prefers a node which another fills for ever, under delays of a minute and of an hour.
fn held_out() -> Folder {
    let mut events =
        [node("full", 1), node("idle", 1), app(0, "first", "q", 1, 0), app(2000, "picky", "q", 1, 1000)];
    events[2]["stages"][0].as_object_mut().unwrap().remove("duration_ms");
    events[3]["stages"][0]["hosts"] = json!(["full"]);
    let delays = [
        ("yarn.scheduler.fair.locality-delay-node-ms", "60000"),
        ("yarn.scheduler.fair.locality-delay-rack-ms", "3600000"),
    ];
    setup(&[CONTINUOUS, delays[0], delays[1]], "", &events)
}

#[test]
fn a_delay_by_time_is_waited_out_without_the_passes_in_between() {
    let folder = held_out();
    // The first visit is at 2000 ms, and each level lasts until the first pass after its delay.
    assert_has(&decisions(&folder), &["3662010,allocate,picky,0,idle"]);
    let operations = folder.read("out/heartbeats.csv").lines().count();
    assert!(operations < 100, "{operations} of 732,402 passes and 7,324 heartbeats were delivered");
}

#[test]
fn a_pass_leaves_out_the_nodes_that_only_wait_for_room() {
    // No two have the same free memory, so none hides another. All come to be reserved.
    let sized = |index: u32| json!({"at_ms": 0, "event": "node_add", "node": format!("n{index}"), "resources": {"memory_mb": 6000 + index, "vcores": 8}});
    let mut events: Vec<_> = (0..200).map(sized).collect();
    for (at_ms, name, duration_ms) in [(0, "first", 1_000_000), (2000, "second", 1000)] {
        events.push(app(at_ms, name, name, 200, duration_ms));
        events.last_mut().unwrap()["stages"][0]["resources"] = gigabytes(4);
    }
    events.extend((0..100).map(|index| app(5000 + 1000 * index, &format!("late{index}"), "late", 1, 1000)));
    events.push(json!({"at_ms": 120_000, "event": "end"}));
    let folder = setup(&[CONTINUOUS, ("yarn.scheduler.fair.reservable-nodes", "1")], "", &events);
    assert_eq!(decisions(&folder).matches("reserve,second").count(), 200);
    let summary = folder.read("out/summary.json");
    let count = summary.split_once("\"nodes_examined\": ").unwrap().1.split(',').next().unwrap();
    assert!(count.parse::<u32>().unwrap() < 1000, "{count} turns, where 400 place or reserve");
}

#[test]
fn explain_and_validate_name_the_delays_by_time() {
    let folder = held_out();
    assert_has(&folder.succeeds(&format!("explain {INPUT} --app picky")), &["locality-delay-node-ms"]);
    let limits = folder.succeeds("validate conf");
    assert_has(&limits, &["continuous scheduling every 5 ms", "60000 ms for a host, 3600000 ms for a rack"]);
    assert!(!limits.contains("yarn.scheduler.fair"), "{limits}");
}

#[test]
fn the_delay_of_the_other_mode_is_said_to_be_ignored() {
    let [node, rack] =
        ["yarn.scheduler.fair.locality.threshold.node", "yarn.scheduler.fair.locality.threshold.rack"];
    let printed = setup(&[CONTINUOUS, (node, "0.5"), (rack, "0.5")], "", &[]).succeeds("validate conf");
    assert_has(&printed, &["YARN ignores yarn.scheduler.fair.locality.threshold.node"]);
}

#[test]
fn a_draining_node_is_no_room_for_a_pass_or_for_explain() {
    let mut events = [
        node("leaving", 2),
        app(0, "first", "q", 1, 100_000),
        json!({"at_ms": 21_000, "event": "node_drain", "node": "leaving"}),
        app(21_000, "second", "q", 1, 1000),
        json!({"at_ms": 30_000, "event": "end"}),
    ];
    events[0]["heartbeat_ms"] = json!(20_000);
    let folder = setup(&[CONTINUOUS], "", &events);
    let log = decisions(&folder);
    assert!(log.contains("500,allocate,first") && !log.contains("allocate,second"), "{log}");
    let answer = folder.succeeds(&format!("explain {INPUT} --app second --json"));
    assert_eq!(serde_json::from_str::<Value>(&answer).unwrap()["causes"][0]["refusal"], "no_room");
}

#[test]
fn without_yarn_acl_enable_a_rejected_app_leaves_its_queue_behind() {
    let root = "<queue name='root'><aclSubmitApps>ann</aclSubmitApps><aclAdministerApps> </aclAdministerApps></queue>";
    let events =
        [node("n", 1), app(0, "bob", "x", 1, 1), app(1, "ann", "x.y", 1, 1), app(2000, "ann", "z", 1, 1)];
    assert_has(&decisions(&setup(&[], root, &events)), &["0,reject,bob", "1,reject,ann"]);
}

#[test]
fn a_reload_is_refused_for_what_a_run_would_start_with_all_the_same() {
    for (queues, cause) in [
        ("<queue name='q'><maxResources>memory-mb=4Gi, vcores=1</maxResources></queue>", "a unit"),
        ("<queuePlacementPolicy><rule name='specified'/></queuePlacementPolicy>", "may not decide"),
        ("<queuePlacementPolicy/>", "nothing at all inside"),
    ] {
        let folder = setup(&[], queues, &[node("n", 1), app(0, "a", "q", 1, 5000), reload(2000)]);
        write_next(&folder, queues);
        assert_has(&decisions(&folder), &["2000,refuse", "finish,a"]);
        let notes = folder.json("out/summary.json")["notes"].clone();
        let mut notes = notes.as_array().unwrap().iter().filter_map(Value::as_str);
        assert!(notes.any(|note| note.contains("was refused") && note.contains(cause)), "{cause}");
    }
}

#[test]
fn a_reload_whose_placement_policy_holds_only_a_comment_is_taken() {
    let folder = setup(&[], "", &[node("n", 1), app(0, "a", "q", 1, 5000), reload(2000)]);
    write_next(&folder, "<queuePlacementPolicy><!-- none yet --></queuePlacementPolicy>");
    assert_has(&decisions(&folder), &["2000,reconfigure", "finish,a"]);
}

#[test]
fn a_run_waits_out_a_preemption_timeout_that_a_reload_brings() {
    let mut events =
        [node("n", 4), app(0, "hog", "a", 4, 0), app(10_000, "late", "b", 1, 1000), reload(11_000)];
    events[1]["stages"][0].as_object_mut().unwrap().remove("duration_ms");
    let folder = setup(&[("yarn.scheduler.fair.preemption", "true")], "", &events);
    write_next(&folder, "<defaultFairSharePreemptionTimeout>600</defaultFairSharePreemptionTimeout>");
    assert_has(&decisions(&folder), &["625000,preempt,hog", "finish,late"]);
}

#[test]
fn a_parent_with_apps_becomes_a_leaf_at_the_first_ten_seconds_after_they_end() {
    let events = [
        node("n", 4),
        app(0, "old", "p.x", 1, 12_000),
        reload(2000),
        app(19_999, "early", "p", 1, 1),
        app(20_001, "timely", "p", 1, 1),
        app(20_002, "below", "p.x", 1, 1),
    ];
    let folder = setup(&[], "<queue name='p'><queue name='x'/></queue>", &events);
    write_next(&folder, "<queue name='p'/>");
    assert_has(
        &decisions(&folder),
        &["reject,early", "accept,timely,,root.p,", "finish,timely", "reject,below"],
    );
}

#[test]
fn a_moved_attempt_waits_behind_later_ones_unless_its_own_user_frees_a_place() {
    for (user, first) in [("other", "later"), ("running", "moved")] {
        let mut events = [
            node("n", 4),
            app(0, "running", "b", 1, 5000),
            app(100, "moved", "a", 1, 5000),
            app(200, "later", "b", 1, 5000),
            json!({"at_ms": 300, "event": "app_move", "app": "moved", "queue": "b"}),
        ];
        events[2]["user"] = json!(user);
        let queues = "<userMaxAppsDefault>1</userMaxAppsDefault>\
            <queue name='a'><maxRunningApps>0</maxRunningApps></queue>\
            <queue name='b'><maxRunningApps>1</maxRunningApps></queue>";
        assert_has(&decisions(&setup(&[], queues, &events)), &[&format!(" 7000,allocate,{first}")]);
    }
}
