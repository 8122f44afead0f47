//! Under `constrained`, `backfill` and `fcfs`, work that was refused is left alone until what refused it changes.

use serde_json::{Value, json};

use crate::support::Folder;

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn nodes(count: u64, more: Value) -> Value {
    merged(json!({"count": count, "size": {"memory": "32 GiB", "vcores": 16}}), more)
}

/// Apps of one stage, which arrive over ten minutes.
fn apps(count: u64, stage: Value) -> Value {
    let usual = json!({"count": {"uniform": [2, 12]}, "size": {"memory": {"choice": {"2 GiB": 3, "8 GiB": 1}}},
        "duration": {"uniform": ["20s", "2m"]}, "per_task": true});
    json!({"count": count, "arrivals": {"poisson": format!("{count}/10m")}, "stages": merged(usual, stage)})
}

fn scenario(cluster: &[Value], generators: &[Value]) -> Value {
    let workload = Vec::from_iter(generators.iter().map(|generator| json!({"generate": generator})));
    json!({"cluster": cluster, "workload": workload})
}

/// A run's digest, and its work for each container.
fn run(scenario: &Value, flags: &str) -> (Value, f64) {
    let folder = Folder::new();
    folder.write("s.json", scenario.to_string());
    folder.succeeds(&format!("run s.json {flags} --no-heartbeats --out out"));
    let summary = folder.json("out/summary.json");
    let work =
        ["apps_scanned", "nodes_examined", "usage_reads"].map(|name| summary["work"][name].as_f64().unwrap());
    let containers = summary["containers"]["allocated"].as_f64().unwrap();
    (summary["decision_digest"].clone(), work.iter().sum::<f64>() / containers)
}

/// At eight times the size, a container takes under twice the work. The naive form decides alike.
fn grows_linearly(policy: &str, of_size: impl Fn(u64) -> Value) {
    let flags = format!("--policy {policy}");
    let [(digest, small), (_, large)] = [1, 8].map(|size| run(&of_size(size), &flags));
    assert!(large < 2.0 * small, "{policy}: {small:.1} for each container, and then {large:.1}");
    assert_eq!(run(&of_size(1), &format!("{flags} --impl naive")).0, digest);
}

#[test]
fn jobs_at_their_limit_in_every_rack_are_shown_no_host() {
    let spread = json!({"count": 12, "constraints": {"host": "limit:1", "rack": "limit:1"}});
    grows_linearly("constrained", |size| {
        scenario(&[nodes(60 * size, json!({"racks": 5}))], &[apps(60 * size, spread.clone())])
    });
}

#[test]
fn a_limit_that_lifts_in_one_rack_costs_no_look_at_the_others() {
    grows_linearly("constrained", |size| {
        let spread = json!({"count": 100 * size, "constraints": {"rack": "limit:1"}});
        scenario(&[nodes(100 * size, json!({"nodes_per_rack": 5}))], &[apps(3, spread)])
    });
}

#[test]
fn tasks_that_few_hosts_suit_do_not_see_the_others() {
    let (plain, dedicated) = (json!({"gpu": "no"}), json!({"dedicated": "*/most"}));
    for (rule, most) in [
        (json!({"gpu": "yes"}), &plain),
        (json!({"gpu": "!no"}), &plain),
        (json!({"zone": "limit:3"}), &plain),
        (json!({}), &dedicated),
    ] {
        grows_linearly("constrained", |size| {
            let few = nodes(size, json!({"name": "few", "attributes": {"gpu": "yes", "zone": "z"}}));
            let generators = [&rule, most].map(|rules| apps(50 * size, json!({"constraints": rules})));
            scenario(&[few, nodes(40 * size, json!({"attributes": most}))], &generators)
        });
    }
}

#[test]
fn apps_that_are_bound_to_hosts_or_racks_wait_for_those_alone() {
    for policy in ["constrained", "backfill", "fcfs"] {
        for (key, pattern, each) in [("hosts", "node-", 16), ("racks", "/rack-", 8)] {
            grows_linearly(policy, |size| {
                let place = json!({"choice": {format!("{pattern}{{1..{}}}", each * size): 1}});
                let bound = json!({"count": 24, key: [place], "relax_locality": false});
                scenario(&[nodes(32 * size, json!({"nodes_per_rack": 2}))], &[apps(60 * size, bound)])
            });
        }
    }
}

#[test]
fn a_job_costs_nothing_on_the_nodes_of_other_labels() {
    for policy in ["backfill", "fcfs"] {
        grows_linearly(policy, |size| {
            let labels = || (0..3 * size).map(|label| format!("p{label}"));
            let cluster = labels().map(|label| nodes(2, json!({"name": label, "partition": label})));
            let generators = labels().map(|label| apps(40, json!({"partition": label})));
            scenario(&Vec::from_iter(cluster), &Vec::from_iter(generators))
        });
    }
}

#[test]
fn backfilling_does_not_try_each_size_when_memory_is_short() {
    for is_gang in [false, true] {
        grows_linearly("backfill", |size| {
            let stage =
                json!({"gang": is_gang, "per_task": false, "size": {"memory": {"uniform": [1000, 16000]}}});
            scenario(&[nodes(8, json!({}))], &[apps(200 * size, stage)])
        });
    }
}

#[test]
fn jobs_that_never_fit_are_not_tried_whenever_a_master_ends() {
    for policy in ["backfill", "fcfs"] {
        grows_linearly(policy, |size| {
            let steady = |stage| merged(apps(100 * size, stage), json!({"arrivals": {"steady": "5/m"}}));
            let too_large = steady(json!({"size": {"memory": {"uniform": [40_000, 90_000]}}}));
            scenario(&[nodes(8, json!({}))], &[merged(steady(json!({})), json!({"master": {}})), too_large])
        });
    }
}

/// The harness's workloads are too small to fill the indexes, so these mix all of the above on changing nodes.
#[test]
fn with_deep_backlogs_of_every_kind_the_naive_form_decides_alike() {
    let failures = json!({"every": "20m", "repair": "2m", "until": "10m"});
    let cluster = [
        nodes(24, json!({"racks": 3, "failures": failures, "attributes": {"disk": "{ssd,hdd}"}})),
        nodes(
            4,
            json!({"name": "late", "at": "4m", "racks": 4, "attributes": {"disk": ["ssd", "nvme"], "zone": "z{1..2}"}}),
        ),
        nodes(
            3,
            json!({"name": "blue", "partition": "blue", "exclusive": false, "drains": {"at": "6m", "count": 1}}),
        ),
    ];
    let (host, rack) = (json!({"choice": {"node-{1..24}": 1}}), json!({"choice": {"/rack-{1..3}": 1}}));
    let bound = [json!({"hosts": [host, host]}), json!({"hosts": [host], "racks": [rack]})]
        .map(|places| merged(places, json!({"relax_locality": false})));
    let constrained = [
        json!({"rack": "limit:1"}),
        json!({"rack": "limit:2", "host": "limit:1"}),
        json!({"disk": "!hdd", "rack": "limit:1"}),
        json!({"disk": "nvme"}),
        json!({"zone": "limit:1"}),
        json!({"disk": "limit:2"}),
    ];
    let constrained = constrained.map(|rules| json!({"constraints": rules}));
    let sized = [(false, ""), (true, ""), (true, "blue")].map(|(is_gang, label)| {
        let size = json!({"memory": {"uniform": [1000, 36_000]}, "vcores": {"uniform": [1, 8]}});
        json!({"gang": is_gang, "partition": label, "size": size, "estimate_percent": {"uniform": [100, 300]}})
    });
    for seed in 0..std::env::var("YARNSIM_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        for (policy, stages) in [("constrained", &constrained[..]), ("backfill", &sized), ("fcfs", &sized)] {
            let mut generators =
                Vec::from_iter(stages.iter().chain(&bound).map(|stage| apps(25, stage.clone())));
            generators[0]["master"] = json!({});
            generators[1]["tier"] = json!(["preferred", "preemptible"][seed % 2]);
            let back_off_ms = [0, 0, 0, 2000][seed % 4];
            let settings = if policy == "constrained" {
                json!({"yarnsim.constrained.max-back-off": back_off_ms})
            } else {
                json!({})
            };
            let mixed = merged(
                scenario(&cluster, &generators),
                json!({"seed": seed, "policy": policy, "settings": settings}),
            );
            assert_eq!(run(&mixed, "").0, run(&mixed, "--impl naive").0, "{policy}, seed {seed}");
        }
    }
}
