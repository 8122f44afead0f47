//! JSON as pandas and R write it.

use super::{assert_refused, read};
use crate::support::Folder;

const PLAIN: &str = r#"{"at_ms":0,"event":"node_add","node":"1.0","resources":{"memory_mb":100000,"vcores":8}}
{"at_ms":800,"event":"app_submit","app":"a","priority":-1,"stages":[{"resources":{"memory_mb":8},"durations_ms":[3,4]}]}"#;

const FRAME: &str = r#"{"app":null,"priority":null,"at_ms":0.0,"event":"node_add","node":"1.0","resources":{"memory_mb":1e+05,"vcores":8.0},"stages":null}
{"app":"a","priority":-1.0,"at_ms":800.0,"event":"app_submit","node":null,"resources":null,"stages":[{"count":2.0,"resources":{"memory_mb":8.00},"durations_ms":[3.0,4]}]}"#;

#[test]
fn an_event_may_have_floats_and_the_empty_columns_of_other_events() {
    assert_eq!(read(FRAME), read(PLAIN));
    assert_refused(FRAME.replace("[3.0", "[3.5"), &["trace:2:", "durations_ms.0", "expected a whole number"]);
    assert_refused(FRAME.replace("800.0", "null"), &["trace:2:", "missing key `at_ms`"]);
}

#[test]
fn a_scenario_may_have_floats_for_whole_numbers() {
    let scenario = r#"{"format_version": 1.0, "seed": 7.0, "cluster": {"count": 2.0, "size": {"memory": 4096.0, "vcores": 4.0}},
        "workload": {"generate": {"count": 3.0, "priority": 2.0, "stages": {"count": 2.0, "duration": 800.0}}}}"#;
    let folder = Folder::new();
    for (name, text) in [("floats", scenario.to_owned()), ("whole", scenario.replace(".0", ""))] {
        folder.write(&format!("{name}.json"), text);
        folder.succeeds(&format!("run {name}.json --out {name}"));
    }
    assert_eq!(folder.read("floats/apps.csv"), folder.read("whole/apps.csv"));
    folder.write("half.json", scenario.replace("7.0", "7.5"));
    folder.refuses("run half.json", &["half.json:1:25", "in `seed`", "expected a whole number"]);
}

#[test]
fn a_list_of_events_or_a_comment_is_called_by_its_name() {
    assert_refused(
        format!("[{}]", PLAIN.replace('\n', ",")),
        &["one JSON object on each line", "lines=True"],
    );
    assert_refused(format!("// two events\n{PLAIN}"), &["one JSON object on each line", "comments"]);
    assert_refused(PLAIN.replace('\n', "\n# an app\n"), &["trace:2:", "no comments"]);
}
