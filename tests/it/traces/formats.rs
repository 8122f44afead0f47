//! Each format's model, on the samples under `traces/`.

use serde_json::{Value, json};

use super::{assert_refused, column, of_kind, read, read_samples, sample, try_read};
use crate::support::Folder;

fn apps(names: &[&str], settings: &[&str]) -> Vec<Value> {
    of_kind(&read_samples(names, settings), "app_submit")
}

fn size(memory_mb: u32, vcores: u32) -> Value {
    json!({"memory_mb": memory_mb, "vcores": vcores})
}

#[test]
fn sls_has_three_kinds_of_master() {
    let apps = apps(&["sls-jobs.json"], &[]);
    assert_eq!(column(&apps, "/at_ms"), json!([0, 3000, 3000, 5000]));
    assert_eq!(column(&apps, "/app"), json!(["nightly-load", "2", "3", "clicks"]));
    let maps = json!({"count": 4, "resources": size(1024, 1), "durations_ms": [12000, 18000, 18000, 18000],
        "priority": 20, "hosts": ["host1", "host3"]});
    let reduces =
        json!({"count": 2, "resources": size(2048, 1), "duration_ms": 25000, "priority": 10, "after": [0]});
    assert_eq!(apps[0]["stages"], json!([maps, reduces]));
    assert_eq!(apps[1]["stages"][1]["not_before_ms"], 10000);
    assert_eq!((&apps[3]["lifetime_ms"], &apps[3]["stages"][0]["repeat"]), (&json!(60000), &json!(true)));
}

#[test]
fn a_topology_replaces_the_hosts_that_tasks_name() {
    let nodes = |names| of_kind(&read_samples(names, &["sls.node.vcores=4"]), "node_add");
    assert_eq!(column(&nodes(&["sls-jobs.json"]), "/node"), json!(["host1", "host3"]));
    let listed = nodes(&["sls-jobs.json", "sls-nodes.json"]);
    assert_eq!(column(&listed, "/resources/vcores"), json!([4, 4, 16, 4]));
    assert_eq!(column(&listed, "/first_heartbeat_ms"), json!([1000, 1250, 1500, 1750]));
    let racks = column(&nodes(&["rumen-jobs.json", "rumen-topology.json"]), "/rack");
    assert_eq!(racks, json!(["/rack1", "/rack1", "/rack2", "/rack2"]));
}

#[test]
fn sls_nodes_keep_their_labels_and_get_distinct_names() {
    let nodes = read(
        r#"{"rack": "a", "nodes": [{"node": "n", "labels": "gpu(exclusive=false), ssd", "yarn.io/gpu": "2"}]} // one
           {"rack": "b", "nodes": [{"node": "n", "slots": 3}]}"#,
    );
    assert_eq!(column(&nodes, "/node"), json!(["n", "/b/n"]));
    assert_eq!((&nodes[0]["partition"], &nodes[0]["exclusive"]), (&json!("gpu"), &json!(false)));
    assert_eq!(
        (&nodes[0]["resources"]["yarn.io/gpu"], &nodes[1]["resources"]),
        (&json!(2), &size(10240, 10))
    );
}

#[test]
fn implied_nodes_grow_to_hold_the_largest_task_beside_its_master() {
    let events =
        read(r#"{"num.nodes": 1} {"job.tasks": [{"duration.ms": 1, "container.memory-mb": 20480}]}"#);
    assert_eq!(events[0]["resources"], size(21504, 10));
}

#[test]
fn a_large_count_of_tasks_is_not_spelt_out() {
    let apps = read(r#"{"job.tasks": [{"count": 90000000, "duration.ms": 5}, {"duration.ms": 7}]}"#);
    assert_eq!(column(apps[0]["stages"].as_array().unwrap(), "/duration_ms"), json!([5, 7]));
    assert_refused(r#"{"job.tasks": [{"count": 1e12, "duration.ms": 5}]}"#, &["trace:1", "more than"]);
    assert_refused(r#"{"num.nodes": 1e9}"#, &["trace:1", "more than 2000000 nodes"]);
}

#[test]
fn rumen_takes_each_last_attempt_and_the_jobs_own_sizes() {
    let jobs = apps(&["rumen-jobs.json"], &[]);
    assert_eq!(column(&jobs, "/at_ms"), json!([0, 12500]));
    assert_eq!(jobs[0]["stages"][0]["durations_ms"], json!([15000, 21000]));
    assert_eq!(column(&jobs, "/stages/0/resources/memory_mb"), json!([1536, 1024]));
    assert_eq!(
        apps(&["rumen-jobs.json"], &["sls.rumen_sizes=false"])[0]["stages"][1]["resources"],
        size(1024, 1)
    );
}

#[test]
fn synth_draws_what_its_spec_describes() {
    let jobs =
        of_kind(&read(sample("synth.json").replace("\"num_jobs\": 12,", "\"num_jobs\": 600,")), "app_submit");
    let numbers =
        |value: &Value| value.as_array().into_iter().flatten().filter_map(Value::as_f64).collect::<Vec<_>>();
    let times_ms: Vec<_> = jobs.iter().flat_map(|job| numbers(&job["stages"][0]["durations_ms"])).collect();
    let mean_ms = times_ms.iter().sum::<f64>() / times_ms.len() as f64;
    let variance = times_ms.iter().map(|ms| (ms - mean_ms).powi(2)).sum::<f64>() / times_ms.len() as f64;
    assert!(
        (mean_ms - 30_000.0).abs() < 400.0 && (variance.sqrt() - 8000.0).abs() < 400.0,
        "{mean_ms} {variance}"
    );
    let submits_ms = numbers(&column(&jobs, "/at_ms"));
    assert!((410..490).contains(&submits_ms.iter().filter(|ms| **ms < 60_000.0).count()));
    assert!(submits_ms.iter().all(|ms| *ms < 300_000.0 && ms % 1000.0 == 0.0));
}

#[test]
fn synth_draws_the_same_on_every_platform() {
    let job = &apps(&["synth.json"], &[])[0];
    assert_eq!(
        json!([job["at_ms"], job["stages"][0]["count"], job["stages"][0]["durations_ms"][0]]),
        json!([4000, 11, 22489])
    );
}

#[test]
fn rest_apps_keep_their_totals() {
    let apps = apps(&["rest-apps.json"], &[]);
    assert_eq!(column(&apps, "/resources"), json!([size(2048, 1), size(6144, 1)]));
    for (app, (run_ms, mb_seconds)) in apps.iter().zip([(300_000.0, 7_372_800.0), (60_000.0, 614_400.0)]) {
        let number = |value: &serde_json::Value| value.as_f64().unwrap();
        let work_ms: f64 =
            app["elastic"]["phases"].as_array().unwrap().iter().map(|phase| number(&phase[1])).sum();
        let mb_ms =
            number(&app["am"]["memory_mb"]) * run_ms + number(&app["resources"]["memory_mb"]) * work_ms;
        assert!((mb_ms / 1000.0 / mb_seconds - 1.0).abs() < 1e-4, "{app}");
    }
    assert_eq!(
        column(&read_samples(&["rest-nodes.json"], &[]), "/resources"),
        json!([size(32768, 16), size(32768, 16)])
    );
}

#[test]
fn polls_merge_by_id_in_any_order() {
    let (folder, finished) = (Folder::new(), sample("rest-apps.json"));
    let running = finished.replace("1700000402000, \"elapsedTime\": 302000", "0, \"elapsedTime\": 9000");
    let mut polls =
        [folder.write("a", &running), folder.write("b", &finished), folder.write("c", r#"{"apps":null}"#)];
    assert_ne!(read(&running), read(&finished));
    assert_eq!(try_read(&polls, &[]).unwrap(), read(&finished));
    polls.reverse();
    assert_eq!(try_read(&polls, &[]).unwrap(), read(&finished));
}

#[test]
fn swim_turns_bytes_into_tasks() {
    let jobs = apps(&["swim.tsv"], &[]);
    assert_eq!(column(&jobs, "/stages/0/count"), json!([null, 16, null, 128, 3]));
    assert_eq!(column(&jobs, "/stages/0/duration_ms"), json!([3000, 10000, 2000, 10000, 10000]));
    assert_eq!(column(&jobs, "/stages/1/duration_ms"), json!([null, 98000, 130_000, null, 130_000]));
    let changed = apps(&["swim.tsv"], &["swim.block=128m", "swim.master=null"]);
    assert_eq!((&changed[3]["stages"][0]["count"], &changed[3]["am"]), (&json!(64), &Value::Null));
}

#[test]
fn swf_has_a_container_for_each_processor() {
    let events = read_samples(&["parallel.swf"], &[]);
    assert_eq!(column(&events[..4], "/resources"), Value::from(vec![size(8192, 4); 4]));
    assert_eq!(column(&events[4..], "/stages/0/count"), json!([8, 4, 16]));
    assert_eq!(column(&events[4..], "/stages/0/resources/memory_mb"), json!([2048, 512, 1024]));
    assert_eq!(column(&events[4..], "/stages/0/duration_ms"), json!([600_000, 120_000, 45500]));
}

#[test]
fn google_pairs_starts_with_ends_and_lines_machines_up() {
    let events = read_samples(&["google-tasks.csv", "google-machines.csv"], &[]);
    assert_eq!(column(&of_kind(&events, "node_add"), "/at_ms"), json!([0, 0, 0, 30000]));
    assert_eq!(column(&of_kind(&events, "node_remove"), "/at_ms"), json!([20000]));
    let apps = of_kind(&events, "app_submit");
    assert_eq!(column(&apps, "/at_ms"), json!([0, 10000, 31000]));
    let service = json!({"count": 2, "resources": size(16384, 80), "durations_ms": [90000, 100_000],
        "constraints": {"host": "limit:1"}});
    assert_eq!(apps[0]["stages"][0], service);
    let cut = read_samples(&["google-tasks.csv"], &["google.keep_cut_runs=true", "constraints=false"]);
    assert_eq!(column(&cut, "/stages/0/duration_ms"), json!([5000, null, 20000, 40000, 20100]));
    assert_eq!(cut[1]["stages"][0]["constraints"], Value::Null);
}

#[test]
fn a_google_run_may_span_parts_given_in_any_order() {
    let (folder, whole) = (Folder::new(), sample("google-tasks.csv"));
    let (first, second) = whole.split_at(whole.find("631000000").unwrap());
    assert_eq!(try_read(&[folder.write("2", second), folder.write("1", first)], &[]).unwrap(), read(&whole));
}

#[test]
fn alibaba_pods_share_gpus_and_name_models() {
    let pods = apps(&["alibaba-pods.csv"], &[]);
    assert_eq!(column(&pods, "/stages/0/resources/gpu_milli"), json!([2000, 400, null]));
    assert_eq!(column(&pods, "/stages/0/duration_ms"), json!([3_600_000, 600_000, 60000]));
    assert_eq!(pods[0]["stages"][0]["constraints"], json!({"gpu_model": "A10,V100M32"}));
    let whole = apps(&["alibaba-pods.csv"], &["alibaba.whole_gpus=true"]);
    assert_eq!(whole[1]["stages"][0]["resources"], json!({"memory_mb": 8192, "vcores": 4, "yarn.io/gpu": 1}));
    assert_eq!(
        column(&read_samples(&["alibaba-nodes.csv"], &[]), "/attributes/gpu_model"),
        json!([null, "T4", "V100M32"])
    );
}
