//! Folders that get an error in place of a report.

use yarnsim::record::{Results, read_apps, read_heartbeats, read_queues};

use super::SMALL;
use crate::support::Folder;

fn results() -> Folder {
    let folder = Folder::new();
    folder.succeeds(&format!("run {SMALL} --out out"));
    folder
}

#[test]
fn a_folder_must_exist_and_hold_finished_results() {
    let folder = results();
    folder.refuses("report nowhere", &["nowhere", "name a folder of results"]);
    folder.refuses("report out/summary.json", &["summary.json", "name a folder of results"]);
    folder.refuses("report .", &["there is no summary.json"]);
    folder.write("out/INCOMPLETE", "");
    folder.refuses("report out", &["incomplete"]);
    assert!(!folder.path("out/report.html").exists());
}

#[test]
fn a_newer_format_is_refused_whatever_its_shape() {
    for name in ["summary.json", "explain.json", "compare.json", "sweep.json", "plan.json"] {
        let folder = results();
        folder.write(&format!("out/{name}"), r#"{"format_version": 3, "name": []}"#);
        folder.refuses("report out", &[name, "version 3", "newer yarnsim"]);
    }
}

#[test]
fn a_page_that_is_not_ours_is_kept() {
    let folder = results();
    folder.write("out/report.html", "<h1>My notes on yarnsim</h1>");
    folder.refuses("report out", &["report.html", "not replaced"]);
    assert_eq!(folder.read("out/report.html"), "<h1>My notes on yarnsim</h1>");
}

#[test]
fn a_damaged_table_is_named_with_its_line() {
    for (name, row, place) in [
        ("heartbeats.csv", "5,n0,soon,0,0", "heartbeats.csv:2"),
        ("heartbeats.csv", "5,\"n0,1,0,0", "heartbeats.csv:2"),
        ("heartbeats.csv", "5,n0,1,0,0", "it has 1 row, but summary.json counts"),
        ("queues.csv", "5,root,vcores,many,0,0", "queues.csv:2: `many`"),
        ("apps.csv", "a,root.q", "line: 2"),
    ] {
        let (folder, path) = (crate::released::copy_of(&["run"]), format!("run/{name}"));
        folder.write(&path, format!("{}\n{row}\n", folder.read(&path).lines().next().unwrap()));
        folder.refuses("report run", &[name, place]);
    }
}

/// Asserts that `report` and the library's reader both refuse a table after each of some changes.
fn assert_refused(folder: &Folder, out: &str, name: &str, changes: &[fn(&str) -> String]) {
    let (path, file) = (folder.path(out), format!("{out}/{name}"));
    let read = || match name {
        "apps.csv" => read_apps(&path, |_| {}),
        "queues.csv" => read_queues(&path, |_| {}),
        _ => read_heartbeats(&path, |_| {}),
    };
    let whole = folder.read(&file);
    for change in changes {
        folder.write(&file, change(&whole));
        folder.refuses(&format!("report {out}"), &[name, "cut short or changed"]);
        assert!(read().unwrap_err().to_string().contains(name));
    }
    folder.write(&file, whole);
    read().unwrap();
}

const CUTS: [fn(&str) -> String; 2] = [
    |table| table[..table.len() - 1].to_owned(),
    |table| table.split_inclusive('\n').take(table.lines().count() / 2).collect(),
];

#[test]
fn a_table_that_was_cut_short_or_changed_is_refused() {
    let folder = results();
    for name in ["apps.csv", "queues.csv", "heartbeats.csv"] {
        assert_refused(&folder, "out", name, &CUTS);
        // This folder has no checksums.
        assert_refused(&crate::released::copy_of(&["sls"]), "sls", name, &CUTS);
    }
    for name in ["apps.csv", "queues.csv"] {
        assert_refused(&folder, "out", name, &[|table| table.replacen("0,", "7,", 1)]);
    }
    folder.write("out/apps.csv", CUTS[1](&folder.read("out/apps.csv")));
    assert!(Results::read(&folder.path("out")).is_err());
}
