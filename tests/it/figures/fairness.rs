use serde_json::{Value, json};

use super::{Run, app, scenario, stage, with};

/// A queue's share of memory and of vcores at the end.
fn share(run: &Run, queue: &str) -> [u64; 2] {
    let rows = run.rows("queues");
    ["memory_mb", "vcores"].map(|resource| {
        let last = rows.iter().rfind(|row| row["queue"] == queue && row["resource"] == resource);
        last.unwrap()["share"].parse().unwrap()
    })
}

fn backlog(queue: &str, tasks: u32, memory: &str, vcores: u32) -> Value {
    let stage = with(stage(tasks, "1h"), "size", json!({"memory": memory, "vcores": vcores}));
    with(with(app(queue, stage), "queue", queue), "user", queue.replace('.', "-"))
}

#[test]
fn the_allocation_of_the_drf_paper_is_fair_and_is_what_is_owed() {
    let flat = Run::of_fault("drf-two-queues.json", "");
    assert_eq!([share(&flat, "root.A"), share(&flat, "root.B")], [[12_288, 3], [2048, 6]]);
    assert_eq!([flat.figure("/fairness"), flat.figure("/user_fairness")], [1.0, 1.0]);

    let nested = Run::of_fault(
        "drf-two-queues.json",
        "--set workload.0.generate.queue=team.A --set workload.1.generate.queue=team.B",
    );
    assert_eq!([share(&nested, "root.team.A"), share(&nested, "root.team")], [[12_288, 3], [14_336, 9]]);
}

#[test]
fn drf_is_fairer_than_fair_on_a_mixed_load() {
    let mixed =
        with(scenario(60, &[backlog("a", 999, "2 GiB", 1), backlog("b", 999, "1 GiB", 2)]), "end", "10m");
    let mixed = with(mixed, "cluster", json!({"count": 10, "size": {"memory": "96 GiB", "vcores": 24}}));
    let [drf, fair] = ["drf", "fair"].map(|policy| Run::of(&mixed, &format!("--policy {policy}")));
    assert!(
        drf.figure("/fairness") > 0.99 && fair.figure("/fairness") < 0.9,
        "{}{}",
        drf.screen,
        fair.screen
    );
    assert_eq!(share(&fair, "root.a")[0], share(&fair, "root.b")[0], "`fair` owes equal memory");
    assert_eq!(share(&drf, "root.a")[1], share(&drf, "root.b")[1], "`drf` owes equal dominant shares");
}

#[test]
fn shares_follow_weights_and_maximums_and_pass_on_what_is_not_wanted() {
    let apps = [("heavy", 999), ("light", 999), ("capped", 999), ("small", 10)]
        .map(|(queue, tasks)| backlog(queue, tasks, "1 GiB", 1));
    let queues = json!({"heavy": {"weight": 3}, "light": {"weight": 1}, "capped": {"weight": 0.9, "max": "10%"}, "small": {"weight": 5}});
    let scenario = with(with(scenario(25, &apps), "queues", queues), "end", "10m");
    for policy in ["fair", "drf", "capacity"] {
        let run = Run::of(&scenario, &format!("--policy {policy}"));
        let shares =
            ["heavy", "light", "capped", "small"].map(|queue| share(&run, &format!("root.{queue}"))[1]);
        assert_eq!(shares, [60, 20, 10, 10], "{policy}");
        assert!(run.figure("/fairness") > 0.99, "{}", run.screen);
    }
}

#[test]
fn fifo_is_less_fair_to_the_users_of_one_queue() {
    let [fifo, fair] =
        ["fifo", "fair"].map(|policy| Run::of_fault("four-users.json", &format!("--policy {policy}")));
    // One user of four is served, then one of three, and so on.
    let in_turn = (1.0 / 4.0 + 1.0 / 3.0 + 1.0 / 2.0 + 1.0) / 4.0;
    assert!((fifo.figure("/user_fairness") - in_turn).abs() < 0.03, "{}", fifo.screen);
    assert!(fair.figure("/user_fairness") > 0.98, "{}", fair.screen);
}

#[test]
fn fairness_among_hundreds_of_users_is_close_though_it_skips_samples() {
    let own = |user| with(app(&format!("a{user}"), stage(4, "20s")), "user", format!("u{user}"));
    let run = Run::of(
        &with(scenario(1, &Vec::from_iter((0..400).map(own))), "sample_interval", "1s"),
        "--policy fifo",
    );
    let in_turn = (1..=400).map(|users| 1.0 / f64::from(users)).sum::<f64>() / 400.0;
    assert!((run.figure("/user_fairness") / in_turn - 1.0).abs() < 0.05, "{in_turn}: {}", run.screen);
}
