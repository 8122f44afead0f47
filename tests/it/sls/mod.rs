//! `yarnsim sls`.

use crate::support::Folder;

const ONE_NODE: &str = r#"{"num.nodes": 1}"#;

fn properties(pairs: &[(&str, &str)]) -> String {
    let rows: String = pairs
        .iter()
        .map(|(name, value)| format!("<property><name>{name}</name><value>{value}</value></property>"))
        .collect();
    format!("<configuration>{rows}</configuration>")
}

/// The one row of `jobruntime.csv` for a job on one node.
fn runtime(job: &str, runner: &[(&str, &str)]) -> (Folder, Vec<u64>) {
    let folder = Folder::new();
    folder.write("jobs.json", format!("{ONE_NODE}\n{{\"job.queue.name\": \"q\", {job}}}"));
    folder.write("conf/sls-runner.xml", properties(runner));
    folder.write(
        "conf/yarn-site.xml",
        properties(&[("yarn.resourcemanager.scheduler.class", "FairScheduler")]),
    );
    folder.succeeds("sls --tracetype=SLS --tracelocation=jobs.json --output-dir=out --conf conf");
    let table = folder.read("out/jobruntime.csv");
    let rows: Vec<_> = table.lines().collect();
    assert_eq!(rows[0], "JobID,real_start_time,real_end_time,simulate_start_time,simulate_end_time");
    let times = rows[1]
        .strip_prefix("application_0_0001,")
        .unwrap()
        .split(',')
        .map(|time| time.parse().unwrap())
        .collect();
    (folder, times)
}

/// The time and the node of each heartbeat of a run.
fn beats(folder: &Folder, out: &str) -> Vec<(u64, String)> {
    let row = |line: &str| {
        let cells: Vec<_> = line.split(',').collect();
        (cells[0].parse().unwrap(), cells[1].to_owned())
    };
    folder.read(&format!("{out}/heartbeats.csv")).lines().skip(1).map(row).collect()
}

#[test]
fn a_master_acts_only_on_its_own_heartbeats() {
    let job = r#""job.start.ms": 300, "job.end.ms": 77, "job.tasks": [{"container.duration.ms": 10000}]"#;
    let (_, usual) = runtime(job, &[]);
    let (_, slow) = runtime(job, &[("yarn.sls.am.heartbeat.interval.ms", "5000")]);
    assert_eq!(usual[..3], [300, 77, 300]);
    assert_eq!([usual[3] % 1000, slow[3] % 5000], [300, 300]);
    assert!(usual[3] > 13_000 && slow[3] > usual[3] + 10_000, "{usual:?} {slow:?}");
}

#[test]
fn a_stream_job_lasts_its_recorded_time_and_a_dag_job_waits_for_its_delays() {
    let (_, stream) = runtime(
        r#""am.type": "stream", "job.end.ms": 60000, "job.tasks": [{"container.duration.ms": 5000}]"#,
        &[],
    );
    assert_eq!(stream[3], 60_000);
    let (_, dag) = runtime(
        r#""am.type": "dag", "job.tasks": [{"container.duration.ms": 5000, "container.request.delay": 40000}]"#,
        &[],
    );
    assert!((45_000..52_000).contains(&dag[3]), "{dag:?}");
}

#[test]
fn the_track_has_a_row_a_second_with_the_runners_sizes_in_gb() {
    let runner = [
        ("yarn.sls.nm.memory.mb", "20480"),
        ("yarn.sls.container.memory.mb", "3072"),
        ("yarn.sls.nm.heartbeat.interval.ms", "200"),
    ];
    let (folder, times) = runtime(r#""job.tasks": [{"container.duration.ms": 20000}]"#, &runner);
    let track = folder.json("out/realtimetrack.json");
    assert_eq!(track.as_array().unwrap().len() as u64, times[3].div_ceil(1000) + 1);
    let row = &track[10];
    assert_eq!([&row["time"], &row["running.applications"], &row["running.containers"]], [10_000, 1, 2]);
    assert_eq!([&row["cluster.available.memory"], &row["queue.q.allocated.memory"]], [16.0, 4.0]);
    let beats: Vec<_> = beats(&folder, "out").into_iter().map(|(time_ms, _)| time_ms).collect();
    assert!(beats.iter().all(|time_ms| time_ms % 200 == beats[0] % 200), "{beats:?}");
    assert!(beats[1] - beats[0] < 1000, "{beats:?}");
}

#[test]
fn the_old_flags_and_every_trace_type_work() {
    let folder = Folder::new();
    for (index, flags) in [
        "--input-sls=@/traces/sls-jobs.json --nodes=@/traces/sls-nodes.json --print-simulation",
        "--input-rumen=@/traces/rumen-jobs.json --track-jobs=a,b",
        "--tracetype=SYNTH --tracelocation=@/traces/synth.json",
    ]
    .iter()
    .enumerate()
    {
        folder.succeeds(&format!("sls {flags} --output-dir=out{index}"));
        let finished = folder.json(&format!("out{index}/summary.json"))["apps"]["finished"].as_u64().unwrap();
        assert!(finished > 0);
        assert_eq!(folder.read(&format!("out{index}/jobruntime.csv")).lines().count() as u64, finished + 1);
    }
    folder.refuses("sls --input-sls=@/traces/sls-jobs.json --output-dir=out0", &["not empty"]);
}

#[test]
fn the_seed_draws_each_nodes_first_heartbeat_within_one_interval() {
    let folder = Folder::new();
    let heartbeats = |out: &str, seed: u32| -> Vec<(u64, String)> {
        folder.succeeds(&format!(
            "sls --input-sls=@/traces/sls-jobs.json --nodes=@/traces/sls-nodes.json --output-dir={out} --seed {seed}"
        ));
        beats(&folder, out)
    };
    let first = heartbeats("a", 1);
    assert!(first[0].0 < 1000, "{:?}", first[0]);
    assert_eq!(first, heartbeats("b", 1));
    assert_ne!(first, heartbeats("c", 2));
}

#[test]
fn the_track_of_a_ten_day_task_is_short_and_still_shows_each_change() {
    let (folder, times) = runtime(r#""job.tasks": [{"container.duration.ms": 864000000}]"#, &[]);
    let track = folder.json("out/realtimetrack.json");
    let cells =
        |row: &serde_json::Value| ["time", "running.containers"].map(|key| row[key].as_u64().unwrap());
    let rows: Vec<_> = track.as_array().unwrap().iter().map(cells).collect();
    assert!(rows.len() < 100, "{}", rows.len());
    assert_eq!(rows.last(), Some(&[times[3].next_multiple_of(1000), 0]));
    let gaps: Vec<_> = rows.windows(2).filter(|pair| pair[1][0] - pair[0][0] != 1000).collect();
    assert!(matches!(gaps[..], [[[_, 2], [time_ms, 2]]] if *time_ms > 864_000_000), "{gaps:?}");
}
