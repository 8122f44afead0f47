//! Tables and logs as other programs save them.

use serde_json::json;

use super::{assert_refused, column, fault, read, sample};
use crate::support::Folder;

fn table(submits: &[&str]) -> String {
    submits.iter().fold("submit,memory,duration\n".to_owned(), |text, submit| text + submit + ",1,1\n")
}

#[test]
fn times_of_day_that_may_cross_midnight_are_doubted() {
    assert_refused(fault("midnight.csv"), &["trace:4", "another day"]);
    assert_refused(table(&["00:01", "23:59", "23:58"]), &["trace:4", "another day"]);
    for (submits, hours) in
        [(["1:00", "23:00"], [1, 23]), (["10:00", "9:00"], [9, 10]), (["30:00", "1:00"], [1, 30])]
    {
        assert_eq!(column(&read(table(&submits)), "/at_ms"), json!(hours.map(|hours| hours * 3_600_000)));
    }
}

#[test]
fn a_comma_means_one_thing_in_a_file() {
    let text = String::from_utf8(fault("dec3.csv")).unwrap();
    assert_refused(&text, &["trace:3", "`2,25`", "doubt"]);
    assert_refused(text.replace("2,25", "1,500").replacen("1,500", "2,25", 1), &["trace:3", "doubt"]);
    assert_refused(text.replace("1,500", "1.500"), &["trace:3", "doubt"]);
    let durations_ms = |text: String| column(&read(text), "/stages/0/duration_ms");
    assert_eq!(durations_ms(text.replace("2,25", "2.25")), json!([1_500_000, 2250]));
    assert_eq!(durations_ms(text.replace("1,500", "1,5")), json!([1500, 2250]));
}

#[test]
fn a_date_of_bare_digits_is_not_taken_for_seconds() {
    for digits in ["20250317", "202503170100", "20250317010000"] {
        assert_refused(table(&[digits]), &["trace:2", "may be a date"]);
    }
    assert_eq!(read(table(&["20250317"]).replace("submit", "submit (s)"))[0]["at_ms"], 20_250_317_000u64);
    assert_eq!(column(&read(table(&["20250317 23:00", "20250318T01:00"])), "/at_ms"), json!([0, 7_200_000]));
}

#[test]
fn slurms_durations_and_the_resource_managers_dates_are_read() {
    let jobs = read(fault("sacct.csv"));
    assert_eq!(column(&jobs, "/stages/0/duration_ms"), json!([26 * 3_600_000, 600_000]));
    let page = String::from_utf8(fault("rmui.csv")).unwrap();
    let more = "b,2025-03-17T01:01:00Z,1,1\nc,Mon Mar 17 03:02:00 +0200 2025,1,1\nd,Mon\u{a0}Mar\u{a0}17 01:03:00 UTC 2025,1,1\n";
    assert_eq!(column(&read(page + more), "/at_ms"), json!([0, 60_000, 120_000, 180_000]));
}

#[test]
fn a_byte_of_another_encoding_costs_one_letter_and_is_pointed_out() {
    let job = &read(fault("cp1252.csv"))[0];
    assert_eq!(json!([job["app"], job["stages"][0]["duration_ms"]]), json!(["\u{fffd}", 60_000]));
    let folder = Folder::new();
    folder.write("jobs.csv", b"submit,memory,duration,user\n0,1,1,Ren\xe9");
    let output = folder.yarnsim("convert jobs.csv");
    assert!(output.stdout.contains("Ren\u{fffd}") && output.stderr.contains("not UTF-8"), "{output:?}");
}

#[test]
fn the_parts_of_a_preempted_job_are_the_job_unless_a_row_sums_them_up() {
    let log = String::from_utf8(fault("preempted.swf")).unwrap();
    let jobs = |log: &str| read(log).split_off(4);
    assert_eq!(column(&jobs(&log), "/stages/0/duration_ms"), json!([20_000, 10_000]));
    assert_eq!(column(&jobs(&log.replace("Yes", "Double")), "/app"), json!(["2"]));
    let resized = jobs(&log.replace("1 0 20 10 2", "1 -1 20 10 3"));
    assert_eq!(json!([resized[0]["stages"][1]["count"], resized[0]["stages"][1]["after"]]), json!([3, [0]]));
    assert_eq!(jobs(&log.replace("-1 3 1 1", "-1 2 1 1")), jobs(&log));
}

#[test]
fn a_folder_stands_for_its_traces() {
    let folder = Folder::new();
    folder.write("polls/apps.json", sample("rest-apps.json"));
    folder.write("polls/day/nodes.json", sample("rest-nodes.json"));
    folder.write("polls/_SUCCESS", "");
    folder.write("conf/yarn-site.xml", "<configuration/>");
    assert_eq!(
        folder.succeeds("inspect polls"),
        folder.succeeds("inspect polls/apps.json polls/day/nodes.json")
    );
    folder.succeeds("run --trace polls --out out");
    folder.refuses("convert polls --out polls/apps.json --force", &["one of the files"]);
    folder.refuses("inspect conf", &["holds no trace", "--conf"]);
}

#[test]
fn every_command_that_takes_a_trace_takes_its_model() {
    let (folder, trace) = (Folder::new(), "--trace @/traces/swim.tsv --nodes 4");
    folder.succeeds(&format!("run {trace} --model swim.block=128m --out flag"));
    folder.succeeds(&format!("run {trace} --set workload.model.swim.block=128m --out set"));
    folder.succeeds(&format!("run {trace} --out plain"));
    assert_eq!(folder.read("flag/apps.csv"), folder.read("set/apps.csv"));
    assert_ne!(folder.read("flag/apps.csv"), folder.read("plain/apps.csv"));
    for command in ["validate", "explain", "compare"] {
        folder.refuses(&format!("{command} {trace} --model swim.blok=1"), &["did you mean `block`?"]);
    }
    folder.refuses("run quickstart --model swim.block=128m", &["the workload has none"]);
}
