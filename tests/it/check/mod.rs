//! `yarnsim check`.

#[cfg(unix)]
mod against;
mod baselines;
#[cfg(target_os = "linux")]
mod latency;

use crate::compare::SMALL;
use crate::support::Folder;

const CHECK: &str = "check small.json --baseline base.json";
const COUNTERS: &str = "check small.json --baseline base.json --counters-only";

/// A folder with a scenario and its baseline.
fn recorded() -> Folder {
    let folder = Folder::new();
    folder.write("small.json", SMALL);
    folder.succeeds(&format!("{COUNTERS} --update"));
    folder
}

/// The command of a new copy of the example policy.
#[cfg(unix)]
pub fn program(folder: &Folder, name: &str) -> String {
    folder.write(name, include_str!("../../../examples/least_memory.py"));
    format!("python3 {name}")
}

/// Changes the baseline's entry for the scenario.
fn edit(folder: &Folder, change: impl FnOnce(&mut serde_json::Value)) {
    let mut baseline = folder.json("base.json");
    change(&mut baseline["scenarios"]["small"]);
    folder.write("base.json", baseline.to_string());
}

/// Runs a gate that must fail, and gives what it printed.
fn fails(folder: &Folder, words: &str) -> String {
    let output = folder.yarnsim(words);
    assert_eq!(output.code, 1, "yarnsim {words}: {output:#?}");
    output.stdout
}

#[test]
fn switching_off_any_fix_of_a_slow_down_fails_its_gate() {
    let folder = Folder::new();
    for (name, switches) in [
        ("yarn-1889", &["weights=fresh", "order=sorted"][..]),
        ("yarn-4690", &["app-usage=copied", "queue-usage=recounted", "order=sorted"]),
        ("yarn-6947", &["queue-usage=recounted", "order=sorted"]),
        ("yarn-11968", &["scan=all"]),
        ("aurora-1802", &["attribute-counts=rebuilt", "attribute-counts=lazy"]),
    ] {
        let check = format!("check slowdowns/{name} --set scale=0.02 --baseline base.json --counters-only");
        folder.succeeds(&format!("{check} --update"));
        folder.succeeds(&check);
        for switch in switches {
            let screen = fails(&folder, &format!("{check} --switch {switch}"));
            assert!(screen.contains("the same, digest"), "{screen}");
        }
    }
}

#[test]
fn a_failure_names_the_scenario_the_counter_and_the_amounts() {
    let folder = recorded();
    let now = folder.json("base.json")["scenarios"]["small"]["heartbeat_work"]["apps_scanned"].clone();
    edit(&folder, |entry| entry["heartbeat_work"]["apps_scanned"] = 100.into());
    let screen = fails(&folder, COUNTERS);
    let line = screen.lines().skip(1).find(|line| line.contains("FAILED")).unwrap();
    assert!(
        ["small", "apps_scanned in heartbeats", &format!("100 to {now}")]
            .iter()
            .all(|part| line.contains(part)),
        "{line}"
    );
    fails(&folder, &format!("{COUNTERS} --tolerance comparisons=300%"));
    folder.succeeds(&format!("{COUNTERS} --tolerance apps_scanned=300%"));
    folder.succeeds(&format!("{COUNTERS} --tolerance 300%"));
    folder.refuses(&format!("{COUNTERS} --tolerance 0.7"), &["such as 5%"]);
    folder.refuses(&format!("{COUNTERS} --tolerance comparison=5%"), &["did you mean `comparisons`"]);
}

#[test]
fn changed_decisions_fail_and_less_work_does_not() {
    let folder = recorded();
    edit(&folder, |entry| entry["heartbeat_work"]["apps_scanned"] = 1000.into());
    assert!(folder.succeeds(COUNTERS).contains("--update guards the gain"));
    edit(&folder, |entry| {
        (entry["decision_digest"], entry["outcome"]["containers_allocated"]) = ("0123".into(), 128.into());
    });
    let screen = fails(&folder, COUNTERS);
    assert!(screen.contains("changed, digest 0123 to") && !screen.contains("mean wait"), "{screen}");
    assert!(screen.contains("containers allocated: 128 to 160 (+25"), "{screen}");
}

#[test]
fn budgets_hold_whatever_the_baseline_says() {
    let folder = recorded();
    folder.succeeds(&format!("{COUNTERS} --max-allocations 5 --max-p99 1h"));
    assert!(fails(&folder, &format!("{CHECK} --max-p99 0ns")).contains("p99 latency"));
    folder.succeeds(&format!("{COUNTERS} --update --impl naive"));
    assert!(
        fails(&folder, &format!("{CHECK} --impl naive --max-allocations 5")).contains("over the budget of 5")
    );
}

#[test]
fn each_format_tells_of_the_same_failures() {
    let folder = Folder::new();
    folder.write("a<&|b.json", SMALL);
    let check = "check a<&|b.json --baseline base.json --counters-only";
    folder.succeeds(&format!("{check} --update"));
    let printed = fails(&folder, &format!("{check} --impl naive --format junit --out out"));
    assert_eq!(printed, folder.read("out/check.xml"));
    let json = folder.json("out/check.json");
    let findings = json["scenarios"][0]["findings"].as_array().unwrap();
    let failures = findings.iter().filter(|finding| finding["status"] == "failed").count();
    assert!(json["passed"] == false && failures > 0);
    let xml = roxmltree::Document::parse(&printed).unwrap();
    let suite = xml.root_element().first_element_child().unwrap();
    assert_eq!(
        [suite.attribute("name"), suite.attribute("failures")],
        [Some("a<&|b"), Some(&*failures.to_string())]
    );
    assert_eq!(xml.descendants().filter(|node| node.has_tag_name("failure")).count(), failures);
    assert_eq!(folder.read("out/check.md").matches(r"| a\<\&\|b | FAILED |").count(), failures);
}

#[test]
fn a_trace_is_gated_under_its_name() {
    let folder = Folder::new();
    folder.write("week.csv", "submit_ms,containers,memory_mb,duration_ms\n0,30,4096,5000\n");
    let check = "check --trace week.csv --baseline base.json --counters-only";
    folder.succeeds(&format!("{check} --nodes 2 --update"));
    folder.succeeds(&format!("{check} --set nodes=2"));
    assert!(folder.json("base.json")["scenarios"]["week"].is_object());
    folder.refuses(&format!("{check} --nodes 2,3"), &["neither a number of nodes nor a file"]);
    folder.refuses("check . --baseline base.json", &["a folder, not a scenario"]);
}
