//! Apps that are known by their totals.

use serde_json::{Value, json};

use super::{folder_of, made};
use crate::support::Folder;

/// A response with Spark apps that each ran for an hour, 150 s apart, and held so much all the while.
fn response(apps: u64, memory_mb: u64, vcores: u64) -> Folder {
    let app = |index| {
        json!({"id": format!("spark-{index}"), "applicationType": "SPARK", "startedTime": made::START_MS + index * 150_000,
            "finishedTime": 1, "elapsedTime": 3_600_000, "memorySeconds": memory_mb * 3600, "vcoreSeconds": vcores * 3600})
    };
    folder_of(&[(
        "apps.json",
        json!({"apps": {"app": (0..apps).map(app).collect::<Vec<_>>()}}).to_string().as_bytes(),
    )])
}

fn mean(folder: &Folder, flags: &str, figure: &str) -> f64 {
    folder.succeeds(&format!("run {flags} --out r --force"));
    folder.json("r/summary.json")[figure]["mean"].as_f64().unwrap()
}

#[test]
fn a_master_is_small_beside_large_executors() {
    let folder = response(40, 1024 + 3 * 22_528, 4);
    let app = &super::events_of(&folder.succeeds("convert in"), "app_submit")[0];
    assert_eq!([&app["am"]["memory_mb"], &app["resources"]["memory_mb"]], [1024, 22_528]);
    assert!(mean(&folder, "--trace in/apps.json --nodes 40", "wait_ms") < 8000.0);
}

#[test]
fn a_wide_app_slows_down_by_as_much_as_it_is_narrowed() {
    let folder = response(1, 655_360, 160);
    for (nodes, minutes) in [(10, 60.0), (9, 66.7), (6, 100.0)] {
        let simulated =
            mean(&folder, &format!("--trace in/apps.json --nodes {nodes}"), "completion_ms") / 60_000.0;
        assert!((simulated / minutes - 1.0).abs() < 0.02, "{nodes} nodes: {simulated} min");
    }
}

#[test]
fn memory_is_kept_in_sizes_that_need_no_rounding() {
    let census: Value = serde_json::from_str(&response(1, 7900, 3).succeeds("inspect in --json")).unwrap();
    assert_eq!(census["largest_container"]["memory_mb"].as_u64().unwrap() % 1024, 0);
    let app = &super::events_of(&response(1, 7900, 3).succeeds("convert in"), "app_submit")[0];
    let used = census["resource_seconds"]["memory_mb"].as_f64().unwrap() / 3600.0
        + app["am"]["memory_mb"].as_f64().unwrap();
    assert!((used / 7900.0 - 1.0).abs() < 0.001, "{used}");
}

#[test]
fn import_takes_the_waiting_out() {
    // Six containers of a minute each, for which one node had room only two at a time.
    let workers: Vec<_> =
        (0..6).map(|index| [3072, 5000 + index / 2 * 60_000, 65_000 + index / 2 * 60_000]).collect();
    let log = made::log_in_zone(made::app_messages(1, "MAPREDUCE", [0, 185_000], &workers), |_| 0);
    let folder =
        folder_of(&[("summaries", made::lines_where(&log, |line| line.contains("appId=")).as_bytes())]);
    folder.write(
        "node",
        r#"{"at_ms": 0, "event": "node_add", "node": "n", "resources": {"memory_mb": 8192, "vcores": 8}}"#,
    );
    folder.succeeds("import in --nodes node --out t.jsonl");
    assert!((175_000.0..205_000.0).contains(&mean(&folder, "--trace t.jsonl", "completion_ms")));
    assert!(mean(&folder, "--trace t.jsonl --nodes 4", "completion_ms") < 150_000.0);
    assert!(mean(&folder, "--trace in --nodes 4", "completion_ms") > 180_000.0);
}

#[test]
fn a_response_in_a_zip_is_named_as_not_read() {
    let zip = made::zip(&[("rm.log", made::log().as_bytes()), ("apps.json", br#"{"apps": null}"#)]);
    let census = folder_of(&[("all.zip", &zip)]).succeeds("inspect in --json");
    assert!(census.contains("apps.json: REST response in a zip"), "{census}");
}
