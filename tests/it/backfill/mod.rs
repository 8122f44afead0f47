//! `backfill` and `fcfs`.

mod model;

use serde_json::{Value, json};
use yarnsim::harness::{Changes, Features, Harness, Replay, Workload};
use yarnsim::model::{Bookkeeping, Configuration, EventKind, Implementation, MEMORY};
use yarnsim::policy::Registry;

use self::model::{Row, workload};
use crate::support::Folder;

fn replay(policy: &str, workload: &Workload) -> Replay {
    let (harness, form) =
        (Harness::new(Registry::default(), policy), Bookkeeping::of(Implementation::Incremental));
    harness.replay(workload, &Configuration::default(), form, Default::default(), &mut ()).unwrap()
}

#[test]
fn both_keep_their_invariants_on_any_workload() {
    let (mut unseen, mut differ) = (vec!["lose", "release", "decommission", "finish"], 0);
    for seed in 0..std::env::var("YARNSIM_SEEDS").map_or(120, |count| count.parse().unwrap()) {
        let names = |every, name: &str| Vec::from_iter((seed % every == 0).then(|| name.to_owned()));
        let features = Features {
            gangs: true,
            task_hosts: seed % 4 == 3,
            framework_apps: seed % 5 == 0,
            large: seed % 120 == 1,
            resource_types: [names(2, "gpu"), names(4, "fpga")].concat(),
            partitions: names(3, "blue"),
            changes: Changes::all(),
            ..Features::default()
        };
        let workload = Workload::random(seed, &features);
        let [easy, fcfs] = ["backfill", "fcfs"].map(|policy| {
            Harness::new(Registry::default(), policy).check(&workload, &Configuration::default())
        });
        unseen.retain(|action| !easy.decisions.iter().any(|row| row.contains(&format!(",{action},"))));
        differ += u32::from(easy.decisions != fcfs.decisions);
    }
    assert!(unseen.is_empty() && differ > 0, "too weak: no {unseen:?}, and {differ} runs backfilled");
}

#[test]
fn both_start_jobs_when_a_plain_model_does() {
    for seed in 0..150 {
        let (nodes, rows) = model::random(seed);
        for (policy, backfills) in [("backfill", true), ("fcfs", false)] {
            let mut found = vec![None; rows.len()];
            for row in replay(policy, &workload(&nodes, &rows)).decisions {
                if let [time_ms, "allocate", app, ..] = row.split(',').collect::<Vec<_>>()[..] {
                    found[app.parse::<usize>().unwrap()] = time_ms.parse().ok();
                }
            }
            assert_eq!(
                found,
                model::starts_ms(nodes.iter().sum(), &rows, backfills),
                "{policy}, seed {seed}"
            );
        }
    }
}

#[test]
fn work_follows_the_number_of_jobs_however_deep_the_backlog() {
    // Two processors stay free, which the narrow jobs are too long for and the short ones too wide.
    let work = |policy, jobs: u64| {
        let row = |index| {
            let (processors, run_s) =
                [(14, 100 + index), (2, 900_000 + index), (15, 10), (99, 10)][index as usize % 4];
            Row { submit_ms: 0, processors, run_ms: run_s * 1000, estimate_ms: None }
        };
        let mut workload = workload(&[4; 4], &(0..jobs).map(row).collect::<Vec<_>>());
        // As in real logs, jobs differ in their memory, which is never short.
        for (index, event) in (0..).zip(&mut workload.events) {
            if let EventKind::AppSubmit(app) = &mut event.kind {
                app.stages[0].resources.set(MEMORY, 1 + index / 4);
            }
        }
        let replay = replay(policy, &workload);
        assert_eq!(replay.outcome.apps.finished, jobs / 4 * 3);
        ["apps_scanned", "nodes_examined", "usage_reads"].iter().map(|name| replay.work[*name]).sum::<u64>()
    };
    for policy in ["backfill", "fcfs"] {
        let [few, many] = [200, 2000].map(|jobs| work(policy, jobs));
        assert!(many < 15 * few, "{policy}: {few} and then {many}");
    }
}

/// On four processors: a job of three, one of all four, a long one of one and a short one of one.
const LOG: &str = "; MaxProcs: 4
1 0 -1 100 3 -1 -1 3 100 -1 1 1 7 -1 1 -1 -1 -1
2 10 -1 50 4 -1 -1 4 50 -1 1 1 7 -1 1 -1 -1 -1
3 20 -1 30 1 -1 -1 1 500 -1 1 1 7 -1 1 -1 -1 -1
4 30 -1 10 1 -1 -1 1 5 -1 1 1 7 -1 1 -1 -1 -1
";

/// The policy that ran the log, and each job's wait in seconds.
fn run_log(log: &str, flags: &str) -> (Value, Vec<u64>) {
    let folder = Folder::new();
    folder.write("log.swf", log);
    folder.succeeds(&format!("run --trace log.swf --out out {flags}"));
    let mut waits = Vec::new();
    yarnsim::record::read_apps(&folder.path("out"), |app| waits.push((app.submitted_ms, app.wait_ms / 1000)))
        .unwrap();
    waits.sort_unstable();
    (folder.json("out/summary.json")["policy"].take(), waits.into_iter().map(|it| it.1).collect())
}

#[test]
fn an_swf_trace_is_backfilled_unless_a_scheduler_is_chosen() {
    assert_eq!(run_log(LOG, ""), (json!("backfill"), vec![0, 90, 130, 0]));
    assert_eq!(run_log(LOG, "--model swf.exact_estimates=true").1, [0, 90, 0, 20]);
    assert_eq!(run_log(LOG, "--policy fcfs").1, [0, 90, 130, 120]);
    assert_eq!(run_log(LOG, "--set preemption=true").0, "fair");
    let (policy, waits_s) = run_log(LOG, "--model swf.gangs=false");
    assert!(policy == "fair" && waits_s[1] < 5, "{policy}: {waits_s:?}");
}

#[test]
fn explain_names_the_job_that_is_first_in_line() {
    let folder = Folder::new();
    folder.write("log.swf", LOG);
    for (policy, words) in [("backfill", "room kept for 2"), ("fcfs", "being behind 2")] {
        let screen = folder.succeeds(&format!("explain --trace log.swf --policy {policy} --app 3"));
        assert!(screen.contains(words), "{screen}");
    }
}

#[test]
fn masters_leave_room_for_their_gangs() {
    let folder = Folder::new();
    let stage = json!({"count": 7, "duration": "1m", "gang": true, "estimate_percent": 200});
    let scenario = json!({
        "policy": "backfill", "cluster": {"count": 2, "size": {"memory": "4 GiB", "vcores": 4}},
        "workload": {"generate": {"count": 10, "master": {}, "stages": stage}},
    });
    folder.write("s.json", scenario.to_string());
    folder.succeeds("run s.json --out out");
    assert_eq!(folder.json("out/summary.json")["apps"]["finished"], 10);
}

#[test]
fn validate_names_the_policy_that_a_batch_log_would_run_under() {
    let printed = Folder::new().succeeds("validate --trace @/traces/parallel.swf");
    assert!(printed.contains("backfill"), "{printed}");
}
