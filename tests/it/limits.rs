//! Input at the limits is read, and small files that would swell past them are refused.

use serde_json::{Value, json};
use yarnsim::input::scenario::Scenario;
use yarnsim::model::{ErrorKind, limits};
use yarnsim::policy::Registry;
use yarnsim::study::{RunOptions, simulate};

use crate::support::{Folder, checkout};

fn fault(name: &str) -> String {
    std::fs::read_to_string(checkout("tests/faults/limits").join(name)).unwrap()
}

#[track_caller]
fn assert_past_limit(folder: &Folder, scenario: impl ToString, limit: &str) {
    let read = Scenario::load(&folder.write("scenario.json", scenario.to_string()));
    let error = read
        .and_then(|scenario| simulate(&scenario, &Registry::default(), &RunOptions::default(), &mut ()))
        .unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(limit), "{error:?}");
}

fn generating(generator: Value) -> Value {
    json!({"cluster": 2, "workload": {"generate": generator}})
}

fn nested(levels: usize) -> String {
    let queues = r#"{"q": {"queues": "#.repeat(levels) + "{}" + &"}}".repeat(levels);
    let app = json!({"count": 1, "queue": format!("root{}", ".q".repeat(levels)), "stages": {"duration": 1}});
    format!(r#"{{"cluster": 1, "queues": {queues}, "workload": {{"generate": {app}}}}}"#)
}

#[test]
fn a_scenario_that_would_swell_is_refused_before_it_does() {
    let folder = Folder::new();
    assert_past_limit(&folder, fault("per-task.json"), "limit of 1 GiB");
    assert_past_limit(&folder, fault("stage-sum.json"), "limit of 2^50");
    assert_past_limit(&folder, fault("queues-at-limit.json").replace("200000", "200001"), "200000 queues");
    for arrivals in [json!("at_once"), json!({"steady": "1e12/s"})] {
        let crowd = json!({"count": 4e9, "arrivals": arrivals, "stages": {"duration": 1}});
        assert_past_limit(&folder, generating(crowd), "limit of 5000000");
    }
    let mut scenario = generating(json!({"count": 1, "stages": {}}));
    scenario["cluster"] = json!({"count": 2e6, "attributes": {"disk": vec!["a"; 1000]}});
    assert_past_limit(&folder, scenario, "names and attributes");
    assert_past_limit(
        &folder,
        format!(r#"{{"cluster": [{}1]}}"#, "1,".repeat(limits::DOCUMENT_VALUES + 1)),
        "3000000 values",
    );
}

#[test]
fn a_trace_that_would_swell_is_refused_before_it_does() {
    let folder = Folder::new();
    let replay = json!({"cluster": 1, "workload": "trace"});
    folder.write("trace", format!(r#"{{"job.tasks": [{}{{}}]}}"#, "{},".repeat(limits::RECORD_OBJECTS)));
    assert_past_limit(&folder, &replay, "5000000 objects");
    let tasks: Vec<_> = (1..1000).map(|duration_ms| json!({"duration.ms": duration_ms})).collect();
    folder.write("trace", json!({"job.count": 1e6, "job.tasks": tasks}).to_string());
    assert_past_limit(&folder, &replay, "the copies of this job");
}

#[test]
fn queues_may_be_as_deep_as_the_manual_says() {
    let folder = Folder::new();
    folder.write("deep.json", nested(limits::NESTING));
    for policy in ["fair", "capacity"] {
        folder.succeeds(&format!("run deep.json --policy {policy} --set seed=1 --out {policy}"));
        folder.succeeds(&format!("report {policy}"));
        assert!(folder.read(&format!("{policy}/apps.csv")).contains(&".q".repeat(limits::NESTING)));
    }
    folder.succeeds("validate @/tests/faults/limits/70-levels.json");
    folder.succeeds("sweep deep.json --vary load=1,2 --out sweep --report");
    folder.write("deeper.json", nested(limits::NESTING + 1));
    folder.refuses("run deeper.json", &["more than 100 deep"]);
    folder.write("deepest.json", nested(100_000));
    folder.refuses("run deepest.json", &["more than 250 deep"]);
    let queues = "<queue name='q'>".repeat(limits::NESTING)
        + "<weight>2</weight>"
        + &"</queue>".repeat(limits::NESTING);
    folder.write(
        "fair-scheduler.xml",
        format!("<allocations><queue name='root'>{queues}</queue></allocations>"),
    );
    folder.succeeds("validate fair-scheduler.xml");
}

#[test]
fn queues_may_be_as_many_as_the_manual_says() {
    let scenario = Scenario::load(&checkout("tests/faults/limits/queues-at-limit.json")).unwrap();
    let summary = simulate(&scenario, &Registry::default(), &RunOptions::default(), &mut ()).unwrap();
    assert_eq!(summary.outcome.apps.finished, 1);
}

/// The cap is on address space, of which the allocator reserves a GiB at a time.
#[cfg(target_os = "linux")]
#[test]
fn labels_that_no_app_uses_take_no_memory_in_each_queue() {
    let folder = Folder::new();
    folder.write("wide.json", fault("labels-by-queues.json").replace("q{1..2000}", "q{1..20000}"));
    let mut capped = std::process::Command::new("sh");
    capped.args([
        "-c",
        "ulimit -v 2000000 && exec \"$0\" run wide.json --out out",
        env!("CARGO_BIN_EXE_yarnsim"),
    ]);
    let output = capped.current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(folder.read("out/apps.csv").contains("finished"));
}

#[test]
fn only_the_apps_that_are_live_count_towards_the_limit_on_lists() {
    // Each app's hosts come to 1.2 MB.
    let stages =
        json!({"hosts": (0..1200).map(|host| format!("{host:0>999}")).collect::<Vec<_>>(), "duration": 1});
    let scenario = |arrivals| generating(json!({"count": 1000, "arrivals": arrivals, "stages": stages}));
    let folder = Folder::new();
    assert_past_limit(&folder, scenario(json!("at_once")), "of the live apps");
    folder.write("spread.json", scenario(json!({"steady": "1/m"})).to_string());
    folder.succeeds("run spread.json");
}
