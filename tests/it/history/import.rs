//! `yarnsim import`, and runs of its trace.

use serde_json::{Value, json};

use super::{events_of, folder_of, made};
use crate::support::Folder;

fn cluster() -> Folder {
    folder_of(&[
        ("rm.log", made::log().as_bytes()),
        ("job", &made::job_binary()),
        ("events", made::spark().as_bytes()),
    ])
}

fn configuration(properties: &[(&str, &str)]) -> String {
    let property = |(name, value): &(_, _)| {
        format!("<property><name>yarn.scheduler.capacity.{name}</name><value>{value}</value></property>")
    };
    format!("<configuration>{}</configuration>", properties.iter().map(property).collect::<String>())
}

#[test]
fn a_replay_comes_close_to_the_record() {
    let folder = cluster();
    let report: Value = serde_json::from_str(&folder.succeeds("import in --out t.jsonl --json")).unwrap();
    let fit = &report["fit"];
    assert_eq!(
        json!([fit["queues"]["root.etl"]["apps"], fit["details"]["tasks"]["apps"], report["nodes"]]),
        json!([3, 2, 2])
    );
    assert!(fit["all"]["p90_error"].as_f64().unwrap() < 0.07, "{fit}");
    assert_eq!(folder.read("t.jsonl"), folder.succeeds("convert in"));
}

#[test]
fn a_wrong_cluster_is_called_a_poor_fit() {
    let folder = cluster();
    folder.write(
        "small",
        r#"{"at_ms": 0, "event": "node_add", "node": "n", "resources": {"memory_mb": 2048, "vcores": 8}}"#,
    );
    let text = folder.succeeds("import in --nodes small --out t.jsonl");
    for part in ["worst fit", "job, no=1", "unfinished", "No --conf", "That is a poor fit"] {
        assert!(text.contains(part), "`{part}` is not in: {text}");
    }
}

#[test]
fn a_run_shows_recorded_beside_simulated() {
    let folder = cluster();
    folder.succeeds("import in --nodes 3 --out t.jsonl.gz");
    assert_eq!(events_of(&folder.succeeds("convert t.jsonl.gz"), "node_add").len(), 3);
    assert!(
        folder.succeeds("run --trace t.jsonl.gz --nodes 1 --out r --report").contains("recorded completion")
    );
    assert!(folder.read("r/report.html").contains("Recorded and simulated"));
    let apps = folder.read("r/apps.csv");
    assert!(
        apps.lines().next().unwrap().ends_with(",name,recorded_wait_ms,recorded_completion_ms"),
        "{apps}"
    );
    assert!(apps.contains(",\"job, no=1\",4500,46500\n"), "{apps}");
}

#[test]
fn a_sweep_takes_a_historys_folder() {
    let folder = cluster();
    folder.succeeds("sweep --trace in --vary nodes=1,2 --out s");
    folder.write("in/job", made::job_json());
    folder.refuses("sweep --trace in --vary nodes=1,2 --out s", &["in has changed"]);
}

#[test]
fn a_trace_is_written_whole_and_over_nothing() {
    let folder = cluster();
    folder.write("t.jsonl", "mine");
    folder.refuses("import in --out t.jsonl", &["t.jsonl", "--force"]);
    folder.refuses("import in --out in/rm.log --force", &["in/rm.log", "one of the files"]);
    folder.refuses("import in --out t.jsonl --force --nodes missing", &["missing"]);
    folder.refuses("import in/job --out new", &["which nodes", "--nodes"]);
    folder.refuses("import t.jsonl --out new", &["no app"]);
    folder.refuses("import nowhere --out new", &["nowhere"]);
    assert_eq!(
        (folder.read("t.jsonl").as_str(), std::fs::read_dir(folder.path("")).unwrap().count()),
        ("mine", 2)
    );
}

#[test]
fn an_app_goes_to_the_queue_that_it_was_placed_in() {
    let fair = r#"<allocations><queue name="root"><aclSubmitApps> staff</aclSubmitApps><aclAdministerApps> staff</aclAdministerApps></queue>
        <queuePlacementPolicy><rule name="primaryGroup"/></queuePlacementPolicy></allocations>"#;
    let capacity = configuration(&[
        ("root.queues", "teams"),
        ("root.teams.capacity", "100"),
        ("root.teams.auto-create-child-queue.enabled", "true"),
        ("root.teams.leaf-queue-template.capacity", "100"),
        ("queue-mappings", "u:%user:teams.%primary_group"),
        ("queue-mappings-override.enable", "true"),
    ]);
    for (conf, logged) in [(fair, "root.teams.red"), (&capacity, "root.teams.red"), (&capacity, "red")] {
        let folder = folder_of(&[("rm.log", made::log().replace("root.etl", logged).as_bytes())]);
        folder.write("conf.xml", conf);
        folder.succeeds("run --trace in --conf conf.xml --out r");
        assert_eq!(
            folder.read("r/apps.csv").matches(",root.teams.red,ann,finished,").count(),
            3,
            "{}",
            folder.read("r/apps.csv")
        );
    }
}

#[test]
fn a_trace_runs_under_the_configuration_that_it_was_imported_with() {
    let folder = cluster();
    folder.write("own/capacity.xml", configuration(&[("root.queues", "etl"), ("root.etl.capacity", "100")]));
    folder.succeeds("import in --conf own/capacity.xml --out own/t.jsonl");
    folder.succeeds("import in --out bare.jsonl");
    std::fs::rename(folder.path("own"), folder.path("moved")).unwrap();
    folder.succeeds("convert moved/t.jsonl --out copy.jsonl.gz");
    let run = |words: &str| {
        folder.succeeds(&format!("run --out result --force --trace {words}"));
        let summary = folder.json("result/summary.json");
        (summary["policy"].as_str().unwrap().to_owned(), summary["notes"].to_string().contains("No --conf"))
    };

    assert_eq!(run("moved/t.jsonl"), ("capacity".into(), false));
    assert_eq!(run("copy.jsonl.gz"), ("capacity".into(), false));
    assert_eq!(run("bare.jsonl"), ("fair".into(), true));
    std::fs::remove_file(folder.path("moved/capacity.xml")).unwrap();
    folder.refuses("run --trace moved/t.jsonl", &["imported with moved/capacity.xml", "No such file"]);
    folder.write("fair.xml", "<allocations/>");
    assert_eq!(run("moved/t.jsonl --conf fair.xml"), ("fair".into(), false));
}
