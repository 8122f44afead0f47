//! The test of a cause: changing the setting that it names shortens the wait.

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use yarnsim::engine::Watch;
use yarnsim::input::scenario::Scenario;
use yarnsim::model::{AppOutcome, Cause, Needs, Observer, Refusal, Result};
use yarnsim::policy::Registry;
use yarnsim::study::{RunOptions, simulate};

const SEEDS: u64 = 160;

/// A few nodes, three queues of which one has some limit, and a load from light to twice the cluster.
fn scenario(seed: u64) -> Value {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let limits = [
        json!({}),
        json!({"ordering": "fifo"}),
        json!({"weight": 0.2}),
        json!({"max": "20%"}),
        json!({"max_running_apps": 1}),
        json!({"master_share": "5%"}),
        json!({"user_limit_factor": 0.5}),
    ];
    let mut limited = json!({"ordering": "fair"});
    limited.as_object_mut().unwrap().extend(limits.choose(&mut random).unwrap().as_object().unwrap().clone());
    let holds_out = random.random_ratio(1, 6);
    let settings = json!({
        "yarn.scheduler.fair.locality.threshold.node": 1, "yarn.scheduler.fair.locality.threshold.rack": 1,
        "yarn.scheduler.capacity.node-locality-delay": 40,
    });
    let stages = json!({
        "count": {"uniform": [1, *[2, 12, 30].choose(&mut random).unwrap()]},
        "size": {"memory": (["2 GiB", "2 GiB", "3 GiB", "5 GiB"].choose(&mut random))},
        "duration": {"uniform": ["20s", "90s"]}, "per_task": true,
        "hosts": if holds_out { vec!["elsewhere"] } else { vec![] },
    });
    json!({
        "policy": (["fair", "capacity"].choose(&mut random)), "seed": seed,
        "settings": if holds_out { settings } else { json!({}) },
        "cluster": {"count": 6, "size": {"memory": "8 GiB", "vcores": 16}, "heartbeat": "2s"},
        "queues": {"a": limited, "b": {"ordering": "fair"}, "c": {"ordering": "fair"}},
        "workload": {"generate": {
            "count": 14, "arrivals": {"poisson": "6/m"}, "queue": ["a", "a", "b", "c"], "stages": stages,
            "master": random.random_bool(0.5).then(|| json!({})),
        }},
    })
}

/// The name of the remedy for a cause, and the edits that make it.
fn remedy(Cause { refusal, queue, setting }: &Cause) -> Option<(&'static str, Vec<String>)> {
    let of_queue = |edit: &str| vec![format!("queues.{}.{edit}", queue.trim_start_matches("root."))];
    let edits = |edits: &[&str]| edits.iter().map(ToString::to_string).collect();
    Some(match (refusal, setting.split([',', ' ']).next().unwrap()) {
        (Refusal::NoRoom, "") => ("more nodes", edits(&["cluster.count=12"])),
        (Refusal::Pieces, "") => (
            "larger nodes",
            edits(&["cluster.count=1", "cluster.size.memory=48 GiB", "cluster.size.vcores=96"]),
        ),
        (Refusal::Turn, "") => ("heartbeat", edits(&["cluster.heartbeat=200ms"])),
        (Refusal::Behind, "schedulingPolicy" | "ordering-policy") => ("ordering", of_queue("ordering=fair")),
        (Refusal::Share | Refusal::Behind, "weight" | "capacity") => ("share", of_queue("weight=5")),
        (Refusal::QueueMaximum, "maxResources" | "maximum-capacity") => ("maximum", of_queue("max=100%")),
        (Refusal::RunningAppLimit, _) => ("running apps", of_queue("max_running_apps=100")),
        (Refusal::MasterLimit, "maxAMShare" | "maximum-am-resource-percent") => {
            ("masters", of_queue("master_share=100%"))
        }
        (Refusal::UserLimit, "user-limit-factor") => ("user limit", of_queue("user_limit_factor=10")),
        (Refusal::LocalityDelay, _) => ("locality delay", edits(&["settings=null"])),
        _ => return None,
    })
}

/// Each app's time lost, and the cause of at least two thirds of it, if there is one.
#[derive(Default)]
struct Losses(BTreeMap<String, (u64, Option<Cause>)>);

impl Observer for Losses {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let lost_ms = app.wait_ms + app.pending_ms;
        let main = app.causes.iter().find(|part| 3 * part.lost_ms() >= 2 * lost_ms);
        // A run ends once nothing more can happen, so an app that waits for ever may not have waited long.
        let lost_ms = if app.ended_ms.is_some() { lost_ms } else { u32::MAX.into() };
        self.0.insert(app.name.to_owned(), (lost_ms, main.map(|part| part.cause.clone())));
        Ok(())
    }
}

fn losses(scenario: &Scenario) -> Losses {
    let (options, mut losses) =
        (RunOptions { explain: Some(Watch::All), ..RunOptions::default() }, Losses::default());
    simulate(scenario, &Registry::default(), &options, &mut losses).unwrap();
    losses
}

#[test]
fn changing_what_a_cause_names_shortens_the_waits_that_it_explains() {
    let mut outcomes = BTreeMap::<&str, (u32, Vec<u64>)>::new();
    for seed in 0..SEEDS {
        let scenario = Scenario::parse(&scenario(seed).to_string(), "random.json".as_ref()).unwrap();
        let before = losses(&scenario).0;
        let mut apps_by_remedy = BTreeMap::<_, Vec<&String>>::new();
        for (app, (_, cause)) in before.iter().filter(|(_, (lost_ms, _))| *lost_ms >= 1000) {
            cause
                .as_ref()
                .and_then(remedy)
                .into_iter()
                .for_each(|it| apps_by_remedy.entry(it).or_default().push(app));
        }
        for ((name, edits), apps) in apps_by_remedy {
            let after =
                losses(&edits.iter().try_fold(scenario.clone(), |it, edit| it.with_text(edit)).unwrap()).0;
            let [before_ms, after_ms] =
                [&before, &after].map(|all| apps.iter().map(|&app| all[app].0).sum::<u64>());
            let (tried, failed) = outcomes.entry(name).or_default();
            *tried += 1;
            failed.extend((after_ms >= before_ms).then_some(seed));
        }
    }
    println!("{outcomes:?}");
    assert_eq!(outcomes.len(), 10, "some cause never turned up: {outcomes:?}");
    // Lifting one obstacle can bare another, or let other apps in first, so a remedy need not always work.
    for (name, (tried, failed)) in &outcomes {
        assert!(
            5 * failed.len() as u32 <= *tried,
            "`{name}` did not help on the seeds {failed:?}, of {tried}"
        );
    }
}
