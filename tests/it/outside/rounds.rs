//! What a program can ask for beyond heartbeats. The Python package's tests cover the rest of the protocol.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::{Folder, checkout};

/// Two nodes of 4 GB, and one app that wants three containers of 2 GB.
const SCENARIO: &str = r#"{
    "cluster": { "count": 2, "size": { "memory": "4 GiB", "vcores": 4 } },
    "workload": { "generate": {
        "name": "a", "count": 1, "stages": { "count": 3, "size": { "memory": "2 GiB" }, "duration": "2s" }
    } }
}"#;

/// Plays the program, over a socket. Gives the questions, the run's standard error and its folder.
fn play(
    flags: &str,
    mut greeting: Value,
    mut answer: impl FnMut(&Value) -> Value + Send + 'static,
) -> (Vec<Value>, String, Folder) {
    let folder = Folder::new();
    folder.write("scenario.json", SCENARIO);
    let listener = UnixListener::bind(folder.path("socket")).unwrap();
    greeting["protocol"] = json!(1);
    let program = std::thread::spawn(move || {
        let (socket, mut questions) = (listener.accept().unwrap().0, Vec::new());
        for line in BufReader::new(&socket).lines() {
            let question: Value = serde_json::from_str(&line.unwrap()).unwrap();
            let mut said = greeting.clone();
            if question["type"] != "hello" {
                said = answer(&question);
                said["id"] = question["id"].clone();
                questions.push(question);
            }
            (&socket).write_all(format!("{said}\n").as_bytes()).unwrap();
        }
        questions
    });
    let output = folder.yarnsim(&format!("run scenario.json --out result --external unix:socket {flags}"));
    (program.join().unwrap(), output.stderr, folder)
}

fn on(node: u32, count: u32) -> Value {
    json!({"app": "a-1", "request": 0, "node": format!("node-{node}"), "count": count})
}

/// Gives one answer, and after that nothing.
fn once(answer: Value) -> impl FnMut(&Value) -> Value + Send {
    let mut answer = Some(answer);
    move |_| answer.take().unwrap_or(json!({}))
}

fn times_ms(questions: &[Value]) -> Vec<u64> {
    questions.iter().map(|question| question["now_ms"].as_u64().unwrap()).collect()
}

#[test]
fn a_round_comes_only_while_a_request_is_open_and_the_end_only_if_asked_for() {
    let place = json!({"place": [on(1, 2), on(2, 1)]});
    let (questions, ..) = play("", json!({"rounds": true}), once(place.clone()));
    assert_eq!(times_ms(&questions), [0]);
    assert!(!questions[0].to_string().contains("2000"), "a run time was given away");

    let (questions, ..) = play("", json!({"rounds": true, "hears_end": true}), once(place));
    assert_eq!(times_ms(&questions), [0, 2000]);
    assert_eq!((&questions[1]["type"], &questions[1]["ending"]), (&json!("end"), &json!("drained")));
    assert_eq!(questions[1]["changes"].as_array().unwrap().len(), 4);
}

#[test]
fn a_group_starts_whole_or_not_at_all_and_the_program_hears_which() {
    let groups = json!({"place_all": [[on(1, 3)], [on(2, 1), on(1, 2)]]});
    let (questions, ..) = play("", json!({"rounds": true, "hears_end": true}), once(groups));
    let outcome = |containers: &[u32]| json!({"type": "placed_all", "containers": containers});
    assert_eq!(questions[1]["changes"].as_array().unwrap()[..2], [outcome(&[]), outcome(&[1, 2, 3])]);
}

#[test]
fn a_program_of_heartbeats_can_have_timers_and_place_on_any_node() {
    let (questions, _, folder) = play("", json!({"skip_idle": true}), |question| match &question["now_ms"] {
        _ if question["type"] == "round" => json!({"place": [on(2, 2), on(1, 1)]}),
        now_ms if now_ms == 1000 => json!({"timers_ms": [7_200_000]}),
        _ => json!({}),
    });
    assert!(questions.len() < 20);
    assert_eq!(folder.json("result/summary.json")["wait_ms"]["max"], 7_200_000);
}

#[test]
fn no_timer_and_no_preemption_can_hold_a_run_for_ever() {
    let (questions, stderr, folder) = play("", json!({"rounds": true}), |_| json!({"timers_ms": [0]}));
    assert_eq!(times_ms(&questions[..3]), [0, 1, 2]);
    assert_eq!(folder.json("result/summary.json")["ending"], "settled");
    assert!(stderr.contains("had a timer set"), "{stderr}");

    let thrash = |question: &Value| json!({"place": [on(1, 1)], "preempt": [question["id"]]});
    let (questions, ..) = play("--set end=5", json!({"rounds": true}), thrash);
    assert_eq!(times_ms(&questions), [0, 1, 2, 3, 4]);
}

#[test]
fn an_illegal_decision_in_a_round_names_the_rule() {
    for (answer, rule) in [
        (json!({"place": [{"app": "a-1", "request": 0}]}), "must name its `node`"),
        (json!({"place": [on(3, 1)]}), "\"node-3\", which is not present"),
        (json!({"place": [on(1, u32::MAX)]}), "overfills node node-1"),
        (json!({"place_all": [[on(1, 2), on(2, 2)]]}), "answers no request"),
        (json!({"kill": ["b"]}), "killed app \"b\", which is not live"),
    ] {
        let (_, stderr, _) = play("", json!({"rounds": true}), once(answer));
        assert!(stderr.contains("broke a rule at 0 ms") && stderr.contains(rule), "{stderr}");
    }
    Folder::new().refuses("run quickstart --external unix:nobody", &["cannot connect", "listening"]);
}

#[test]
fn several_programs_go_by_their_own_names() {
    let folder = Folder::new();
    folder.write("scenario.json", SCENARIO);
    let command = |name| format!("--external={name}=python3 {:?}", checkout("examples/least_memory.py"));
    let with = |words: &str, names: [&'static str; 2]| {
        let output = folder.yarnsim_with(words.split(' ').map(String::from).chain(names.map(command)));
        output.stderr
    };

    with("compare scenario.json --policies b,fair --out compared", ["a", "b"]);
    with("sweep scenario.json --seeds 2 --out swept", ["a", "b"]);
    with("run scenario.json --policy b --out ran", ["a", "b"]);

    let compared = folder.json("compared/compare.json");
    let policies: Vec<_> = compared["variants"].as_array().unwrap().iter().map(|it| &it["policy"]).collect();
    assert_eq!(policies, ["b", "fair", "a"]);
    assert_eq!(folder.json("swept/sweep.json")["axes"], json!([{"key": "policy", "values": ["a", "b"]}]));
    assert_eq!(folder.json("ran/summary.json")["policy"], "b");
    assert!(with("run scenario.json", ["a", "b"]).contains("choose one with --policy"));
    assert!(with("compare scenario.json", ["a", "a"]).contains("two policies are named `a`"));
    assert!(with("compare scenario.json", ["a", "fair"]).contains("two policies are named `fair`"));
}
