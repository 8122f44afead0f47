//! `yarnsim compare`.

mod changes;
mod slowdowns;

use serde_json::{Value, json};
use yarnsim::input::scenario::Scenario;
use yarnsim::model::{Observer, Operation};
use yarnsim::study::{RunOptions, simulate};

use crate::support::Folder;

/// Two queues with more work than four nodes can hold.
pub const SMALL: &str = r#"{
    "cluster": [{"count": 4, "size": {"memory": "8 GiB", "vcores": 8}}],
    "queues": {"a": {}, "b": {}},
    "workload": [{"generate": {"count": 16, "queue": "{a,b}", "stages": [{"count": 10, "duration": "3s"}]}}]
}"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("small.json", SMALL);
    folder
}

fn compare(folder: &Folder, words: &str) -> Value {
    folder.succeeds(&format!("compare {words} --repeats 1 --out out --force"));
    folder.json("out/compare.json")
}

/// One figure of each variant.
fn each(comparison: &Value, pointer: &str) -> Vec<Value> {
    let variants = comparison["variants"].as_array().unwrap();
    variants.iter().map(|variant| variant.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn by_default_naive_and_incremental_decide_alike_at_different_cost() {
    let folder = folder();
    let screen = folder.succeeds("compare small.json --repeats 3 --out out");
    assert!(screen.contains("The decisions are the same: 160 containers"), "{screen}");
    let found = folder.json("out/compare.json");
    assert_eq!([&found["same_decisions"], &found["only_bookkeeping"]], [true, true]);
    assert_eq!(each(&found, "/name"), ["naive", "incremental"]);
    let [wholes, reads] = ["/scheduler_ns/whole/value", "/heartbeat_work/usage_reads"]
        .map(|figure| each(&found, figure).iter().map(|value| value.as_f64().unwrap()).collect::<Vec<_>>());
    assert_eq!(found["speedup"], wholes[0] / wholes[1]);
    let part = |name: &str| found["variants"][0]["scheduler_ns"][name]["value"].as_f64().unwrap();
    assert_eq!(wholes[0], part("heartbeats") + part("timers") + part("other"));
    assert!(found["variants"][1]["speedup"]["interval"][0].as_f64() <= found["speedup"].as_f64());
    assert!(reads[0] > 10.0 * reads[1], "{reads:?}");
    assert!(folder.read("out/compare.md").contains("| heartbeat latency | naive | incremental |"));
    let mut sheet = csv::Reader::from_path(folder.path("out/compare.csv")).unwrap();
    let rows: Vec<std::collections::BTreeMap<String, String>> =
        sheet.deserialize().map(Result::unwrap).collect();
    assert_eq!([&rows[0]["variant"], &rows[1]["usage_reads"]], ["naive", &reads[1].to_string()]);
    assert_eq!([&rows[1]["scheduler_ns"], &rows[1]["unit"]], [&wholes[1].to_string(), "heartbeat"]);
}

#[test]
fn every_heartbeat_is_delivered_unless_idle_ones_are_to_be_skipped() {
    let folder = folder();
    let [all, needed] =
        ["", "--skip-idle"].map(|flag| compare(&folder, &format!("small.json --set end=100s {flag}")));
    assert_eq!(all["variants"][1]["heartbeats"], 4 * 99);
    assert!(needed["variants"][1]["heartbeats"].as_u64().unwrap() < 100);
    assert_eq!(each(&all, "/outcome"), each(&needed, "/outcome"));
}

#[test]
fn a_long_sparse_run_has_its_idle_heartbeats_skipped_unless_they_are_asked_for() {
    let folder = folder();
    let screen =
        folder.succeeds("compare small.json --set end=3000d --policies capacity,fair --repeats 1 --out out");
    assert!(screen.contains("idle heartbeats skipped"), "{screen}");
    assert!(folder.json("out/compare.json")["variants"][0]["heartbeats"].as_u64().unwrap() < 100);
    assert_eq!(compare(&folder, "small.json --every-heartbeat")["skipped_idle"], false);
}

#[test]
fn rounds_are_never_set_against_heartbeats() {
    let folder = folder();
    let found = compare(&folder, "small.json --policies constrained,drf --skip-idle --scales 1,2");
    assert_eq!(each(&found, "/works_in_rounds"), [true, false]);
    let wholes = each(&found, "/scheduler_ns/whole/value");
    assert_eq!(found["speedup"], wholes[0].as_f64().unwrap() / wholes[1].as_f64().unwrap());
    assert!(found["variants"][1]["heartbeat_speedup"].is_null());
    let page = folder.read("out/compare.md");
    for header in
        ["| round latency | constrained |\n", "| heartbeat latency | drf |\n", "| work in all operations |"]
    {
        assert!(page.contains(header), "{page}");
    }
    assert!(!page.contains("work per") && !page.contains("one heartbeat"), "{page}");
}

#[test]
fn the_verdict_goes_by_the_whole_time_however_fast_the_heartbeats_are() {
    let folder = folder();
    let mut found = compare(&folder, "small.json");
    let mut verdict = |times: [[f64; 2]; 2]| {
        for (index, [whole, heartbeat]) in times.into_iter().enumerate() {
            found["variants"][index]["scheduler_ns"]["whole"] =
                json!({"value": whole, "interval": [whole, whole * 1.2]});
            found["variants"][index]["latency_ns"]["mean"]["value"] = heartbeat.into();
        }
        folder.write("out/compare.json", found.to_string());
        folder.succeeds("report out");
        folder.read("out/report.html")
    };
    assert!(verdict([[100.0, 42.0], [500.0, 10.0]]).contains("5x faster in “naive” than in “incremental”"));
    assert!(verdict([[115.0, 42.0], [100.0, 1.0]]).contains("no clear difference in time"));
}

#[cfg(unix)]
#[test]
fn the_allocations_of_a_program_are_shown_as_not_measured() {
    let folder = folder();
    let words = "compare small.json --repeats 1 --out out --external".split(' ');
    let output = folder.yarnsim_with(words.chain([&*crate::check::program(&folder, "p.py")]));
    assert_eq!(output.code, 0, "{output:#?}");
    assert!(folder.read("out/compare.md").contains(r"| heap\_allocations | not measured | not measured |"));
    let mut sheet = csv::Reader::from_path(folder.path("out/compare.csv")).unwrap();
    let row: std::collections::BTreeMap<String, String> = sheet.deserialize().next().unwrap().unwrap();
    assert_eq!([&row["heap_allocations"], &row["work.heap_allocations"], &row["comparisons"]], ["", "", "0"]);
}

#[test]
fn policies_and_configurations_may_differ_and_get_their_outcomes_side_by_side() {
    let folder = folder();
    let found = compare(&folder, "small.json --policies fair,fifo");
    assert_eq!([&found["same_decisions"], &found["only_bookkeeping"]], [false, false]);
    assert!(folder.read("out/compare.md").contains("| outcome | fair | fifo |"));
    folder.write("wide.xml", "<allocations/>");
    folder.write("narrow.xml", "<allocations><queueMaxAppsDefault>1</queueMaxAppsDefault></allocations>");
    let found = compare(&folder, "small.json --confs wide.xml narrow.xml");
    let waits = each(&found, "/outcome/wait_ms/mean");
    assert!(waits[0].as_f64() < waits[1].as_f64(), "{waits:?}");
}

#[test]
fn a_lone_variant_is_set_against_the_scenario_as_it_stands() {
    let found = compare(&folder(), "small.json --variant big:cluster.count=8,order=sorted");
    assert_eq!(each(&found, "/name"), ["unchanged", "big"]);
    assert_eq!(each(&found, "/outcome/nodes"), [4, 8]);
    assert_eq!(found["variants"][1]["scenario"]["switches"], json!({"order": "sorted"}));
}

#[cfg(unix)]
#[test]
fn implementations_that_decide_differently_fail_at_their_first_difference() {
    let folder = folder();
    // Both place a container at the first heartbeat. At the second they choose different apps.
    folder.write(
        "policy.sh",
        r#"read -r hello; echo '{"protocol": 1}'
        case $hello in *naive*) second=app-2;; *) second=app-3;; esac
        while read -r line; do
            id=${line#*\"id\":}; id=${id%%,*}; beats=$((beats + 1))
            case $beats in 1) app=app-1;; 2) app=$second;; *) app=;; esac
            echo "{\"id\": $id, \"place\": [${app:+{\"app\": \"$app\", \"request\": 0\}}]}"
        done"#,
    );
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_yarnsim"))
        .args(["compare", "small.json", "--repeats", "1", "--out", "out", "--external", "sh policy.sh"])
        .args(["--set", "yarnsim.external.patience=1m"])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("first differ at 1250 ms"), "{output:?}");
    let found = folder.json("out/compare.json");
    assert_eq!(found["same_decisions"], false);
    assert_eq!(
        found["difference"]["decisions"],
        json!(["1250,allocate,app-2,0,node-2,1024,1", "1250,allocate,app-3,0,node-2,1024,1"])
    );
}

#[test]
fn names_stay_text_in_markdown_and_in_spreadsheets() {
    let folder = folder();
    compare(&folder, "small.json --variant @x|<b>:seed=2");
    assert!(folder.read("out/compare.md").contains(r"| @&#8288;x\|\<b\> |"));
    assert!(folder.read("out/compare.csv").contains("\n\"'@x|<b>\","));
}

#[test]
fn a_bad_variant_is_refused_before_anything_is_written() {
    let folder = folder();
    for (flags, parts) in [
        ("--variant nave", &["`nave`", "did you mean `naive`"][..]),
        ("--variant x:order=sortd", &["variant `x`", "did you mean `sorted`"]),
        ("--variant x:sede=1", &["variant `x`", "sede"]),
        ("--policies fair,fair", &["two variants are named `fair`"]),
        ("--policies fair,dfr", &["variant `dfr`", "no policy"]),
        ("--impl naive", &["--impl would have no effect"]),
        ("--scales 1,1", &["two or more different factors"]),
        ("--scales 0,1", &["above 0"]),
        ("--repeats 0", &["--repeats"]),
    ] {
        folder.refuses(&format!("compare small.json --out out {flags}"), parts);
        assert!(!folder.path("out").exists(), "{flags}");
    }
}

#[test]
fn the_time_between_operations_is_reported_before_each_and_at_the_end_if_asked_for() {
    #[derive(Default)]
    struct Calls([usize; 2]);
    impl Observer for Calls {
        fn operation(&mut self, _: &Operation<'_>) -> yarnsim::model::Result<()> {
            self.0[0] += 1;
            Ok(())
        }

        fn interlude(&mut self, _: u64) {
            self.0[1] += 1;
        }
    }
    let scenario = Scenario::load(&folder().path("small.json")).unwrap();
    let [without, with] = [false, true].map(|times_interludes| {
        let (options, mut calls) =
            (RunOptions { times_interludes, ..RunOptions::default() }, Calls::default());
        simulate(&scenario, &Default::default(), &options, &mut calls).unwrap();
        calls.0
    });
    assert_eq!([without[1], with[0], with[1]], [0, without[0], without[0] + 1]);
}

#[test]
#[cfg(unix)]
fn studies_refuse_a_pipe_and_do_not_wait_on_it() {
    let folder = Folder::new();
    assert!(std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    for command in ["compare", "plan --goal stuck=0", "tune --minimize stuck", "sweep --seeds 2"] {
        folder.refuses(&format!("{command} --trace pipe --nodes 2"), &["pipe: this can be read only once"]);
    }
}
