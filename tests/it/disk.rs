//! `--compress`, and runs whose tables do not fit.

use serde_json::{Value, json};

use crate::support::Folder;

const SMALL: &str = "quickstart --set end=10m";

fn unpacked(folder: &Folder, table: &str) -> String {
    assert!(!folder.path(table).exists(), "{table} is there too");
    let packed = std::fs::read(folder.path(&format!("{table}.zst"))).unwrap();
    String::from_utf8(zstd::decode_all(&packed[..]).unwrap()).unwrap()
}

#[test]
fn a_compressed_run_has_the_same_tables_and_the_same_report_as_when_it_is_unpacked() {
    let folder = Folder::new();
    folder.succeeds(&format!("run {SMALL} --decisions --out plain"));
    folder.succeeds(&format!("run {SMALL} --decisions --compress --report --out packed"));
    let report = folder.read("packed/report.html");
    assert!(report.contains("Heartbeat latency over time"));
    for table in ["apps", "queues", "nodes", "decisions", "heartbeats"] {
        let path = format!("packed/{table}.csv");
        let text = unpacked(&folder, &path);
        assert!(table == "heartbeats" || text == folder.read(&format!("plain/{table}.csv")), "{table}");
        std::fs::remove_file(folder.path(&format!("{path}.zst"))).unwrap();
        folder.write(&path, text);
    }
    folder.succeeds("report packed");
    assert_eq!(folder.read("packed/report.html"), report);
}

#[test]
fn a_compressed_table_that_was_cut_short_or_changed_is_refused() {
    let folder = Folder::new();
    folder.succeeds(&format!("run {SMALL} --compress --out out"));
    for table in ["apps", "queues", "nodes", "heartbeats"] {
        let name = format!("out/{table}.csv.zst");
        let whole = std::fs::read(folder.path(&name)).unwrap();
        let mut changed = whole.clone();
        changed[whole.len() / 2] ^= 1;
        for bytes in [&whole[..whole.len() - 1], &whole[..whole.len() / 2], &[], &changed] {
            folder.write(&name, bytes);
            folder.refuses("report out", &[&name]);
        }
        folder.write(&name, whole);
    }
}

#[test]
fn force_replaces_compressed_tables_but_no_file_with_a_similar_name() {
    let folder = Folder::new();
    folder.succeeds(&format!("run {SMALL} --compress --out out"));
    folder.succeeds(&format!("run {SMALL} --out out --force"));
    assert!(!folder.path("out/apps.csv.zst").exists());
    for own in [
        "out/mine.csv.zst",
        "out/summary.json.zst",
        "out/apps.zst",
        "out/summary.md",
        "out/apps.json",
        "out/plan",
    ] {
        let path = folder.write(own, "mine");
        folder.refuses(&format!("run {SMALL} --out out --force"), &[own, "not replaced"]);
        std::fs::remove_file(path).unwrap();
    }
}

#[test]
fn studies_compress_their_tables_and_a_resumed_sweep_keeps_one_form() {
    let (folder, sweep) =
        (Folder::new(), format!("sweep {SMALL} --vary policy=fair,fifo --seeds 2 --apps --out grid"));
    folder.succeeds(&sweep);
    let tables = ["runs", "means", "differences", "apps"].map(|table| format!("grid/{table}.csv"));
    let plain = tables.each_ref().map(|table| folder.read(table));
    folder.succeeds(&format!("{sweep} --compress --report"));
    assert_eq!(tables.each_ref().map(|table| unpacked(&folder, table)), plain);
    folder.succeeds("merge grid --compress --out merged");
    assert_eq!(unpacked(&folder, "merged/apps.csv"), plain[3]);
    folder.succeeds(&format!("compare {SMALL} --policies fair,fifo --compress --report --out both"));
    assert!(unpacked(&folder, "both/compare.csv").contains("fifo"));
}

/// Apps of five tasks.
fn apps(more: Value) -> Value {
    let stage = json!({ "count": 5, "size": { "memory": "1 GiB", "vcores": 1 }, "duration": "5s" });
    let mut generate = json!({ "stages": [stage] });
    generate.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({ "generate": generate })
}

fn with_workload(workload: &[Value]) -> Folder {
    let cluster = json!([{ "count": 20, "size": { "memory": "1 GiB", "vcores": 1 } }]);
    let folder = Folder::new();
    folder.write("s.json", json!({ "cluster": cluster, "workload": workload }).to_string());
    folder
}

#[test]
fn a_run_that_cannot_fit_stops_early_and_says_what_helps() {
    let folder = with_workload(&[apps(json!({ "arrivals": { "poisson": "30/m" }, "until": "48h" }))]);
    let parts = ["out/heartbeats.csv", " of 2 days", "MiB more", "--compress", "--no-heartbeats"];
    folder.refuses("run s.json --disk-room 4m --out out", &parts);
    assert!(folder.path("out/INCOMPLETE").exists() && !folder.path("out/summary.json").exists());
    assert!(!folder.path("out/heartbeats.csv").exists());
    assert!(folder.read("out/apps.csv").lines().count() < 5000);
    folder.succeeds("run s.json --set end=1h --disk-room 4m --out out");
}

#[test]
fn a_run_that_is_busy_only_at_first_is_stopped_only_if_it_outgrows_its_room() {
    let busy = apps(json!({ "arrivals": { "poisson": "30/m" }, "until": "3h" }));
    let folder = with_workload(&[busy, apps(json!({ "name": "late", "count": 1, "at": "90d" }))]);
    folder.succeeds("run s.json --out whole");
    let files = std::fs::read_dir(folder.path("whole")).unwrap();
    let size_mb = files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() >> 20;
    assert!(size_mb >= 2, "{size_mb}");
    folder.succeeds(&format!("run s.json --disk-room {} --out fits", size_mb + 1));
    folder.refuses("run s.json --disk-room 1 --out short", &["short/heartbeats.csv", "the run is stopped"]);
}

#[test]
fn without_a_forecast_a_run_stops_once_its_room_is_used_up() {
    let folder = with_workload(&[apps(json!({ "count": 1, "stages": [
        { "count": 100_000, "size": { "memory": "1 GiB", "vcores": 1 }, "duration": "5s" }
    ] }))]);
    let parts = ["out/decisions.csv", "outgrown the 1 MiB of --disk-room", "leave out --decisions"];
    folder.refuses("run s.json --no-heartbeats --decisions --disk-room 1m --out out", &parts);
}
