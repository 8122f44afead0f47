//! An error has a kind, and shows its key and its line.

use yarnsim::model::{Error, ErrorKind};

use super::*;
use crate::support::Folder;

const TEXT: &str = r#"{
  "cluster": 2, // two nodes
  "workload": {"generate": {
    "count": 1,
    "stages": [{}, {"size": {"memory": MEMORY}}]}}
}"#;

fn in_file(text: &str, edit: &str) -> Error {
    let folder = Folder::new();
    let scenario = Scenario::load(&folder.write("s.json", text));
    scenario.and_then(|scenario| try_events(&scenario.with_text(edit)?)).unwrap_err()
}

#[test]
fn a_value_of_the_wrong_type_is_shown_in_its_line() {
    let error = in_file(&TEXT.replace("MEMORY", "[1]"), "seed=1");
    assert_eq!((error.kind(), error.key()), (ErrorKind::Input, "workload.generate.stages.1.size.memory"));
    let message = error.to_string();
    let lines: Vec<_> = message.lines().collect();
    assert!(lines[0].contains("s.json:5:30: ") && lines[0].ends_with("not a list"), "{message}");
    assert_eq!(lines[2].find("\"memory\""), lines[3].find('^'), "{message}");
    assert_eq!(format!("{error:#}"), lines[0]);
}

#[test]
fn a_fault_found_later_has_a_line_unless_that_part_was_edited() {
    let text = TEXT.replace("MEMORY", r#"{"uniform": [9, 1]}"#);
    let error = in_file(&text, "seed=1");
    assert_eq!(error.key(), "workload.0.generate.stages.1.size.memory");
    assert!(error.to_string().contains("s.json:5:30: "), "{error}");
    let edited = in_file(&text, r#"workload.stages.1.size.memory={"uniform": [8, 2]}"#);
    assert!(edited.to_string().contains("s.json: in `workload.0.generate.stages.1.size.memory`"), "{edited}");
}

#[test]
fn a_queue_below_another_is_shown_in_its_own_line() {
    let text = "{\"queues\": {\"a\": {\"queues\": {\n\"b\": {\"max_running_apps_per_user\": 1}}}}}";
    assert_refused(Err::<(), _>(in_file(text, "seed=1")), &["s.json:2:1: in `queues.a.queues.b`"]);
}

#[test]
fn an_error_in_a_trace_has_the_key_within_its_record() {
    let folder = Folder::new();
    let app = r#"{"at_ms": 0, "event": "app_submit", "app": "a", "stages": [{"resources": {}, "cuont": 2}]}"#;
    let trace = folder.write("t.jsonl", format!("\n{app}\n"));
    let error = try_events(&Scenario::of_traces(vec![trace], None, Some("1"))).unwrap_err();
    assert_eq!(error.key(), "stages.0.cuont");
    assert_refused(Err::<(), _>(error), &["t.jsonl:2:78: ", r#""cuont": 2"#, "did you mean `count`?"]);
}

#[test]
fn a_missing_file_and_a_limit_have_their_kinds() {
    let kind = |edit| in_file(&TEXT.replace("MEMORY", "1"), edit).kind();
    assert_eq!(kind("workload=no-such-trace.csv"), ErrorKind::Io);
    assert_eq!(kind("cluster=2000001"), ErrorKind::Limit);
    assert_eq!(kind("workload.stages.0.count=100000001"), ErrorKind::Limit);
    assert_eq!(kind("cluster=0"), ErrorKind::Input);
}
