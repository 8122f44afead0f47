//! `yarnsim tune`: what it finds, what it says of it, and the files that it writes.

use serde_json::{Value, json};

use crate::support::{Folder, Output};

const ADHOC: &str = "--minimize|mean completion in adhoc";

/// Two teams on a cluster that is too small for both, with further keys.
fn scenario(more: Value) -> String {
    let source = |queue: &str, apps: u32, tasks: u32, duration: &str| {
        let stages = json!({"count": tasks, "size": {"memory": "2 GiB"}, "duration": {"exponential": duration}, "per_task": true});
        let arrivals = json!({"poisson": format!("{apps}/10m")});
        json!({"generate": {"name": queue, "queue": queue, "user": "u{1..3}", "count": apps, "arrivals": arrivals, "master": {}, "stages": stages}})
    };
    let mut whole = json!({
        "cluster": {"count": 4, "size": {"memory": "16 GiB", "vcores": 16}},
        "workload": [source("etl", 12, 24, "1m"), source("adhoc", 18, 6, "20s")],
    });
    whole.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    whole.to_string()
}

fn inline() -> Folder {
    let folder = Folder::new();
    folder.write(
        "s.json",
        scenario(json!({"queues": {"etl": {"weight": 5}, "adhoc": {"max": "15%", "max_running_apps": 3}}})),
    );
    folder
}

/// Runs `tune` with arguments that are split at `|`, and reads what it stored.
fn tune(folder: &Folder, out: &str, arguments: &str) -> (Output, Value) {
    let output = folder.yarnsim_with(["tune", "--out", out].into_iter().chain(arguments.split('|')));
    assert!(output.code < 2, "{output:#?}");
    (output, folder.json(&format!("{out}/tune.json")))
}

fn first_line(output: &Output) -> &str {
    output.stdout.lines().next().unwrap()
}

fn objective(tuning: &Value, when: &str) -> f64 {
    tuning["effect"][when][0]["value"].as_f64().unwrap()
}

/// The run of these words has each figure that the tuning gave, and YARN refuses none of its settings.
fn assert_runs_as_printed(folder: &Folder, words: &str, tuning: &Value) {
    folder.succeeds(&format!("run {words} --out again --force"));
    let summary = folder.json("again/summary.json");
    assert_eq!(tuning["queues"].as_array().unwrap().len(), 2);
    for queue in tuning["queues"].as_array().unwrap() {
        let (run, printed) = (&summary["queues"][queue["name"].as_str().unwrap()], &queue["after"]);
        assert_eq!(run["wait_ms"]["p95"].as_f64(), printed["wait_p95_ms"].as_f64());
        assert_eq!(run["completion_ms"]["mean"].as_f64(), printed["completion_mean_ms"].as_f64());
    }
    assert_eq!(
        summary["queues"]["root.adhoc"]["completion_ms"]["mean"].as_f64(),
        Some(objective(tuning, "after"))
    );
    assert!(!folder.yarnsim(&format!("validate {words}")).stderr.contains("refuses"));
}

/// The lines of a file that another lacks.
fn new_lines<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    after.lines().filter(|line| !before.lines().any(|old| old == *line)).collect()
}

#[test]
fn the_fair_schedulers_own_file_comes_back_with_only_the_changes() {
    let file = "<?xml version=\"1.0\"?>\n<!-- ours -->\n<allocations>\n\t<queue name=\"etl\">\n\t\t<weight>5</weight>\n\t</queue>\n\
        \t<queue name=\"adhoc\">\n\t\t<maxRunningApps>1</maxRunningApps> <!-- since May -->\n\t</queue>\n</allocations>\n";
    let folder = Folder::new();
    folder.write("ours.xml", file);
    folder.write("s.json", scenario(json!({})));
    let arguments =
        format!("s.json|--conf|ours.xml|{ADHOC}|--goal|p95 completion in etl < 45m|--runs|14|--report");
    let (output, tuning) = tune(&folder, "t", &arguments);
    assert!(output.code == 0 && output.stdout.starts_with("With "), "{output:#?}");
    assert!(objective(&tuning, "after") < 0.7 * objective(&tuning, "before"));
    assert_eq!(
        tuning["trials"][1]["changes"].as_object().unwrap().keys().next().unwrap(),
        "allocations.root.adhoc.maxRunningApps"
    );
    assert!(tuning["runs"].as_u64().unwrap() <= 14);
    let written = folder.read("t/conf/ours.xml");
    let in_file =
        tuning["changes"].as_array().unwrap().iter().filter(|change| change["file"] == "conf/ours.xml");
    let element = |change: &Value| {
        let tag = change["key"].as_str().unwrap().rsplit('.').next().unwrap();
        format!("\t\t<{tag}>{}</{tag}>", change["after"].as_str().unwrap())
    };
    let elements: Vec<_> = in_file.map(element).collect();
    assert!(elements.iter().all(|element| written.contains(element)), "{written}");
    assert!(new_lines(file, &written).iter().all(|line| elements.iter().any(|it| line.starts_with(it))));
    assert!(written.contains("</maxRunningApps> <!-- since May -->\n"));
    assert_eq!(folder.read("ours.xml"), file);
    assert_runs_as_printed(&folder, "s.json --conf t/conf", &tuning);
    assert!(folder.read("t/report.html").contains(tuning["answer"].as_str().unwrap()));
}

#[test]
fn capacities_keep_their_sum_through_includes_variables_and_later_files() {
    let property =
        |key: &str, value: &str| format!("  <property><name>{key}</name><value>{value}</value></property>\n");
    let own = |key: &str, value| property(&format!("yarn.scheduler.capacity.root.{key}"), value);
    let file = |body: &[String]| {
        format!(
            "<configuration xmlns:xi=\"http://www.w3.org/2001/XInclude\">\n{}</configuration>\n",
            body.concat()
        )
    };
    let folder = Folder::new();
    let include = "  <xi:include href=\"../shared/queues.xml\"/>\n".to_owned();
    folder.write(
        "etc/conf/capacity-scheduler.xml",
        file(&[own("queues", "etl,adhoc"), own("adhoc.capacity", "50"), include]),
    );
    folder.write("etc/conf/yarn-site.xml", file(&[property("etl.share", "95")]));
    folder.write("etc/conf/ssl-server.xml", file(&[]));
    folder.write("etc/shared/queues.xml", file(&[own("etl.capacity", "${etl.share}")]));
    folder.write("later.txt", "# by hand\nyarn.scheduler.capacity.root.adhoc.capacity = 5\n");
    folder.write("s.json", scenario(json!({"conf": ["etc/conf", "later.txt"]})));
    let vary = "--vary|yarn.scheduler.capacity.root.adhoc.capacity=10..50:20|--vary|yarn.scheduler.capacity.root.adhoc.user-limit-factor=1,3";
    let (_, tuning) = tune(&folder, "t", &format!("s.json|{ADHOC}|{vary}|--no-check"));
    assert_eq!(tuning["changes"][0]["after"], "50");
    assert!(
        folder
            .read("t/conf/later.txt")
            .starts_with("# by hand\nyarn.scheduler.capacity.root.adhoc.capacity = 50\n")
    );
    assert_eq!(folder.read("t/conf/1/shared/queues.xml"), file(&[own("etl.capacity", "50")]));
    assert_eq!(folder.read("t/conf/1/conf/yarn-site.xml"), folder.read("etc/conf/yarn-site.xml"));
    assert!(!folder.path("t/conf/1/conf/ssl-server.xml").exists());
    assert_runs_as_printed(&folder, "s.json --conf t/conf", &tuning);
}

#[test]
fn a_consoles_json_is_tuned_by_its_causes() {
    let folder = Folder::new();
    let key = |name: &str| format!("yarn.scheduler.capacity.root.{name}");
    let properties =
        json!({key("queues"): "etl,adhoc", key("etl.capacity"): "90", key("adhoc.capacity"): "10"});
    folder.write(
        "emr.json",
        format!("{:#}", json!([{"Classification": "capacity-scheduler", "Properties": properties}])),
    );
    folder.write("s.json", scenario(json!({})));
    let (_, tuning) = tune(&folder, "t", &format!("s.json|--conf|emr.json|{ADHOC}|--runs|14|--no-check"));
    assert!(objective(&tuning, "after") < 0.5 * objective(&tuning, "before"));
    assert_runs_as_printed(&folder, "s.json --conf t/conf", &tuning);
}

#[test]
fn inline_queues_become_files_under_both_schedulers() {
    let folder = inline();
    for policy in ["fair", "capacity"] {
        let (_, tuning) =
            tune(&folder, policy, &format!("s.json|--policy|{policy}|{ADHOC}|--runs|6|--no-check"));
        assert!(objective(&tuning, "after") < objective(&tuning, "before"));
        assert_runs_as_printed(&folder, &format!("s.json --conf {policy}/conf"), &tuning);
        assert_runs_as_printed(&folder, &format!("{policy}/scenario.json"), &tuning);
    }
}

#[test]
fn a_tenth_of_a_grids_runs_comes_within_5_percent_of_its_best() {
    let folder = inline();
    let vary = "--vary queues.adhoc.max=20..70%:10 --vary queues.etl.max=60..100%:10 --vary queues.etl.weight=0.25,0.5,1,2,5,10,20";
    folder.succeeds(&format!("sweep s.json {vary} --out grid"));
    let mut rows = csv::Reader::from_path(folder.path("grid/runs.csv")).unwrap();
    let header = rows.headers().unwrap().clone();
    let columns = ["adhoc", "etl"].map(|queue| {
        header.iter().position(|name| name == format!("completion_mean_ms.root.{queue}")).unwrap()
    });
    let grid: Vec<_> = rows
        .records()
        .map(|row| columns.map(|at| row.as_ref().unwrap()[at].parse::<f64>().unwrap()))
        .collect();
    // The goal rules out half of the grid.
    let mut etl_ms: Vec<_> = grid.iter().map(|[_, etl_ms]| *etl_ms).collect();
    etl_ms.sort_by(f64::total_cmp);
    let bound_ms = etl_ms[grid.len() / 2].ceil();
    let best_ms = grid
        .iter()
        .filter(|[_, etl_ms]| *etl_ms <= bound_ms)
        .map(|[adhoc_ms, _]| *adhoc_ms)
        .fold(f64::MAX, f64::min);
    let (vary, runs) = (vary.replace(' ', "|"), grid.len() / 10);
    let arguments = format!(
        "s.json|{ADHOC}|--goal|mean completion in etl <= {bound_ms}ms|{vary}|--runs|{runs}|--no-check"
    );
    let (output, tuning) = tune(&folder, "t", &arguments);
    assert_eq!(output.code, 0);
    assert!(tuning["runs"].as_u64().unwrap() <= runs as u64);
    assert!(objective(&tuning, "after") <= 1.05 * best_ms, "{best_ms}: {}", output.stdout);
}

#[test]
fn a_search_repeats_on_any_number_of_cores_and_after_a_time_budget() {
    let folder = inline();
    let trials =
        |out, flags: &str| tune(&folder, out, &format!("s.json|{ADHOC}|--no-check|--runs|16|{flags}")).1;
    assert_eq!(trials("one", "-j1")["trials"], trials("three", "-j3")["trials"]);
    let timed = trials("timed", "--time|1ms");
    let rounds = timed["timed_out_after_rounds"].as_u64().unwrap();
    assert_eq!(timed["trials"], trials("again", &format!("--rounds|{rounds}"))["trials"]);
}

#[test]
fn a_change_that_buys_nothing_is_dropped_and_unprotected_losers_are_named() {
    let folder = inline();
    let vary = "--vary|queues.etl.max=30%,40%|--vary|queues.etl.max_running_apps=50,100";
    let (output, tuning) =
        tune(&folder, "t", &format!("s.json|--set|queues.adhoc.max=100%|{ADHOC}|{vary}|--allow-worse|any"));
    assert_eq!(
        tuning["changes"].as_array().unwrap().iter().map(|it| &it["key"]).collect::<Vec<_>>(),
        ["queues.etl.max"]
    );
    assert!(output.stdout.contains("Worse, with no goal to protect them: root.etl ("), "{output:#?}");
    assert!(output.stderr.contains("`queues.etl.max_running_apps` changed no decision"), "{output:#?}");
    assert_eq!((tuning["checks"].as_array().unwrap().len(), &tuning["holds"]), (3, &json!(true)));

    let loose = "--goal|max completion in etl < 100h";
    let (output, _) =
        tune(&folder, "u", &format!("s.json|--set|queues.adhoc.max=100%|{ADHOC}|{vary}|{loose}"));
    assert!(output.stdout.contains("Worse, as far as their goals allow: root.etl ("), "{output:#?}");
}

#[test]
fn a_queue_without_a_goal_is_not_starved_unless_that_is_allowed() {
    let folder = inline();
    let flags =
        format!("s.json|--set|queues.adhoc.max=100%|{ADHOC}|--vary|queues.etl.max=30%|--seed|1|--no-check");
    let (output, tuning) = tune(&folder, "spared", &flags);
    assert_eq!((&tuning["trials"][1]["fate"], &tuning["changes"]), (&json!("harmful"), &json!([])));
    let held_back = tuning["held_back"].as_str().unwrap();
    assert!(held_back.contains("mean completion in root.etl goes from") && output.stdout.contains(held_back));
    let factor = held_back.trim_end_matches('.').rsplit(' ').next().unwrap();
    for (out, leave) in [
        ("factor", format!("--allow-worse|{factor}")),
        ("goal", "--goal|mean completion in etl < 1d".to_owned()),
    ] {
        let (output, tuning) = tune(&folder, out, &format!("{flags}|{leave}"));
        assert_eq!((output.code, &tuning["changes"][0]["after"]), (0, &json!("30%")));
        assert!(tuning["held_back"].is_null());
    }
}

#[test]
fn a_goal_that_is_missed_on_other_seeds_is_said_first_and_fails_if_the_answer_is_to_blame() {
    let folder = inline();
    // Seed 2 is a little harder than seed 1. A cap of 100% changes nothing, so that miss is not the answer's doing.
    for (cap, bound, code) in [("30%", "40m", 1), ("100%", "7m", 0)] {
        let flags = format!("--vary|queues.etl.max={cap}|--goal|mean completion in etl < {bound}");
        let (output, tuning) =
            tune(&folder, bound, &format!("s.json|--seed|1|--set|queues.adhoc.max=100%|{ADHOC}|{flags}"));
        assert_eq!((output.code, &tuning["holds"]), (code, &json!(false)), "{output:#?}");
        assert!(first_line(&output).ends_with("hold on what was not tuned on."), "{output:#?}");
    }
}

#[test]
fn an_autoscalers_cost_comes_down_and_what_its_policy_refuses_uses_no_runs() {
    let folder = Folder::new();
    let yarn = json!({"scaleUpFactor": 1, "scaleDownFactor": 1, "gracefulDecommissionTimeout": "1h"});
    let policy = json!({"workerConfig": {"minInstances": 12, "maxInstances": 16}, "basicAlgorithm": {"yarnConfig": yarn}});
    let cluster =
        json!({"price": 1, "size": {"memory": "16 GiB", "vcores": 16}, "autoscaler": {"dataproc": policy}});
    folder.write("s.json", scenario(json!({"cluster": cluster, "queues": {"etl": {}, "adhoc": {}}})));
    let flags = "s.json|--minimize|cost|--goal|p95 completion < 20m|--no-check";
    let least = "cluster.0.autoscaler.dataproc.workerConfig.minInstances";
    let (output, tuning) = tune(&folder, "t", &format!("{flags}|--runs|24"));
    assert!(objective(&tuning, "after") < 0.9 * objective(&tuning, "before"), "{output:#?}");
    assert!(tuning["changes"].as_array().unwrap().iter().any(|change| change["key"] == least), "{output:#?}");
    folder.succeeds("run t/scenario.json --out again");
    assert_eq!(folder.json("again/summary.json")["cost"].as_f64(), Some(objective(&tuning, "after")));

    let (_, tuning) = tune(&folder, "named", &format!("{flags}|--vary|{least}=0,1,6"));
    let refused = tuning["trials"].as_array().unwrap().iter().filter(|trial| trial["fate"] == "refused");
    assert_eq!((refused.count(), &tuning["runs"]), (2, &json!(2)));
}

#[test]
fn leaving_work_undone_does_not_win() {
    let folder = inline();
    let (output, tuning) =
        tune(&folder, "t", &format!("s.json|{ADHOC}|--vary|queues.etl.max_running_apps=0|--no-check"));
    assert_eq!(tuning["trials"][1]["fate"], "undone");
    assert!(output.stdout.starts_with("Leave the settings as they are"), "{output:#?}");
}

#[test]
fn a_set_end_does_not_make_the_objective_endless() {
    let flags = "s.json|--set|end=10m|--set|queues.adhoc.max=50%|--minimize|mean completion in adhoc|--runs|2|--no-check";
    let (output, tuning) = tune(&inline(), "t", flags);
    assert!(objective(&tuning, "after") <= objective(&tuning, "before"));
    assert!(output.stderr.contains("the objective leaves out those of the last"), "{output:#?}");
}

#[test]
fn a_goal_that_nothing_meets_exits_with_1() {
    let (output, tuning) = tune(
        &inline(),
        "t",
        &format!("s.json|{ADHOC}|--goal|max completion in etl < 1s|--runs|4|--no-check"),
    );
    assert_eq!((output.code, &tuning["met"]), (1, &json!(false)));
    assert!(output.stdout.starts_with("No settings found"), "{output:#?}");
}

#[test]
fn cost_is_brought_down_to_the_fewest_nodes_that_meet_the_goal() {
    let folder = inline();
    let flags =
        "s.json|--nodes|16|--set|cluster.price=2|--set|queues.adhoc.max=100%|--goal|p95 completion < 12m";
    let (_, tuning) = tune(&folder, "t", &format!("{flags}|--minimize|cost|--runs|24|--no-check"));
    assert!(objective(&tuning, "after") < 0.7 * objective(&tuning, "before"));
    assert!(tuning["changes"].as_array().unwrap().iter().any(|change| change["key"] == "cluster.0.count"));
    folder.succeeds("run t/scenario.json --out again");
    assert_eq!(folder.json("again/summary.json")["cost"].as_f64(), Some(objective(&tuning, "after")));
}

#[test]
fn a_trace_is_checked_on_its_last_third() {
    let folder = Folder::new();
    // The batch jobs of the last third are four times as wide.
    let app = |index: u64| {
        let (queue, tasks) =
            if index % 2 == 1 { ("adhoc", 2) } else { ("etl", if index < 50 { 8 } else { 32 }) };
        let stage =
            json!({"count": tasks, "resources": {"memory_mb": 1024, "vcores": 1}, "duration_ms": 60_000});
        json!({"at_ms": index / 2 * 600_000 + index % 2 * 5000, "event": "app_submit", "app": format!("a{index}"), "user": "u", "queue": queue, "stages": [stage]})
    };
    folder.write("t.jsonl", String::from_iter((0..72).map(|index| format!("{}\n", app(index)))));
    let flags = "--trace|t.jsonl|--nodes|1|--minimize|p95 wait in adhoc|--goal|max completion in etl < 6m|--vary|queues.etl.max=50%";
    let (output, tuning) = tune(&folder, "t", flags);
    assert_eq!(
        (output.code, &tuning["holds"], &tuning["changes"][0]["after"]),
        (1, &json!(false), &json!("50%"))
    );
    assert!(first_line(&output).contains("but the goals do NOT hold"), "{output:#?}");
    assert!(
        output.stdout.contains("It falls short on what was not tuned on (the trace after 4.00 h)"),
        "{output:#?}"
    );
}

#[test]
fn only_an_earlier_answer_is_replaced_and_never_the_input() {
    let folder = inline();
    let again = "tune s.json --minimize node-hours --runs 2 --no-check --out t --force";
    folder.succeeds(again);
    folder.succeeds(again);
    folder.refuses(&format!("{again} --conf t/conf"), &["this input lies in the folder of results"]);
    folder.write("t/conf/notes.txt", "mine");
    folder.refuses(again, &["notes.txt", "not one of yarnsim's results"]);
    assert!(folder.path("t/conf/fair-scheduler.xml").exists());
}

#[test]
fn an_unclear_question_says_what_is_wrong() {
    let folder = inline();
    for (flags, cause) in [
        ("--minimize|wait", "which wait?"),
        ("--minimize|p95 wait < 2m", "has no bound"),
        ("--minimize|p95 wait in adhok", "no app runs in root.adhok"),
        ("--minimize|cost", "no node has a price"),
        ("--minimize|p95 wait|--vary|queues.elt.weight=1,2", "there is no queue `elt`"),
        ("--minimize|p95 wait|--vary|load", "give its values"),
        ("--minimize|p95 wait|--allow-worse|0.5", "a factor from 1 up"),
        ("--minimize|p95 wait|--time|60", "has no unit"),
    ] {
        let output =
            folder.yarnsim_with(["tune", "s.json", "--out", "t"].into_iter().chain(flags.split('|')));
        assert!(output.code == 2 && output.stderr.contains(cause), "{flags}: {output:#?}");
        assert!(!folder.path("t").exists());
    }
}
