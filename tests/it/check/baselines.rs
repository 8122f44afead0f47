//! Which baselines fit, and what `--update` leaves alone.

use super::{COUNTERS, edit, fails, recorded};
use crate::compare::SMALL;

#[test]
fn a_missing_or_unfitting_baseline_is_never_a_pass() {
    let folder = recorded();
    folder.write("other.json", SMALL);
    folder.refuses("check small.json --baseline none.json", &["none.json", "no such baseline", "--update"]);
    folder
        .refuses("check small.json other.json --baseline base.json", &["base.json", "no entry for `other`"]);
    folder
        .refuses("check small.json ./small.json --baseline base.json", &["two scenarios are named `small`"]);
    for flag in ["--seed 2", "--nodes 5", "--policy drf", "--skip-idle", "--set queues.a.weight=2"] {
        folder.refuses(&format!("{COUNTERS} {flag}"), &["base.json", "`small` was recorded with another"]);
    }
    fails(&folder, &format!("{COUNTERS} --impl naive"));
    edit(&folder, |entry| entry["heartbeat_work"] = serde_json::json!({}));
    folder.refuses(COUNTERS, &["has the counter `apps_scanned`"]);
}

#[test]
fn a_baseline_follows_the_content_of_files_and_not_their_place_or_line_ends() {
    let folder = recorded();
    let conf = "<allocations>\n<queueMaxAppsDefault>9</queueMaxAppsDefault>\n</allocations>\n";
    folder.write("here/fair-scheduler.xml", conf);
    folder.write("there/fair-scheduler.xml", conf.replace('\n', "\r\n"));
    folder.write("changed/fair-scheduler.xml", conf.replace('9', "8"));
    folder.succeeds(&format!("{COUNTERS} --conf here --update"));
    folder.write(
        "small.json",
        format!("// A remark.\n{}", SMALL.replacen('{', r#"{"description": "new","#, 1)),
    );
    folder.succeeds(&format!("{COUNTERS} --conf there"));
    folder.refuses(&format!("{COUNTERS} --conf changed"), &["recorded with another"]);
}

#[test]
fn the_digests_in_stored_baselines_keep_their_meaning() {
    let entry = &recorded().json("base.json")["scenarios"]["small"];
    assert_eq!([&entry["input_digest"], &entry["decision_digest"]], ["9e28b19cf52983e7", "f91df9cccad86d0c"]);
}

#[test]
fn an_update_keeps_other_entries_and_repeats_to_the_byte() {
    let folder = recorded();
    folder.write("other.json", SMALL);
    folder.succeeds("check other.json --baseline base.json --counters-only --update");
    let both = folder.read("base.json");
    folder.succeeds(&format!("{COUNTERS} --update"));
    assert_eq!(folder.read("base.json"), both);
    folder.succeeds("check small.json other.json --baseline base.json --counters-only");
}

#[test]
fn an_update_replaces_nothing_but_a_baseline_that_it_understands() {
    let folder = recorded();
    let whole = folder.read("base.json");
    for (text, cause) in [
        (SMALL, "not a yarnsim baseline"),
        ("notes", "not a valid baseline"),
        (&whole[..whole.len() / 2], "stops in the middle"),
        (&whole.replace(r#""format_version": 2"#, r#""format_version": 3, "new": 0"#), "newer yarnsim"),
    ] {
        folder.write("base.json", text);
        folder.refuses(COUNTERS, &["base.json", cause]);
        folder.refuses(&format!("{COUNTERS} --update"), &["base.json", cause, "left as it is"]);
        assert_eq!(folder.read("base.json"), text);
    }
    folder.refuses("check small.json --baseline . --update", &["ordinary file"]);
}

#[test]
fn a_run_without_heartbeats_makes_no_baseline() {
    let folder = recorded();
    folder.refuses("check small.json --baseline new.json --update --set end=10ms", &["guard nothing"]);
    assert!(!folder.path("new.json").exists());
}
