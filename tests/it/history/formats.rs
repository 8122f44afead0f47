//! Job history and Spark event logs in each of their forms, alone and joined with the log.

use serde_json::json;
use yarnsim::model::{AppSpec, Detail, Framework, MapReduceSpec, MasterKey, Reduce, SparkSpec};

use super::made::{self, JOB_CONF_NAME};
use super::{apps, converted, inspected};

fn job(app: &AppSpec) -> &MapReduceSpec {
    let Framework::MapReduce(job) = &app.behaviour.as_ref().unwrap().framework else { panic!("{app:?}") };
    job
}

fn spark(app: &AppSpec) -> &SparkSpec {
    let Framework::Spark(spec) = &app.behaviour.as_ref().unwrap().framework else { panic!("{app:?}") };
    spec
}

fn details(apps: &[AppSpec]) -> Vec<Detail> {
    apps.iter().map(|app| app.recorded.as_ref().unwrap().detail.unwrap()).collect()
}

#[test]
fn a_job_history_gives_tasks_and_its_configuration_gives_sizes() {
    let conf = made::job_conf();
    let [json, binary] = [made::job_json().into_bytes(), made::job_binary()]
        .map(|history| apps(&[("any name", &history), (JOB_CONF_NAME, conf.as_bytes())]).remove(0));
    assert_eq!(json, binary);
    assert_eq!(job(&json).maps_ms, [20_000, 30_000]);
    // Of its 8.8 s of shuffle, 7 s were spent waiting for the last map.
    assert_eq!(job(&json).reduces, [Reduce { copy_ms: 1800, lag_ms: 1800, own_ms: 9000 }]);
    let behaviour = json.behaviour.as_ref().unwrap();
    let sizes = [json.master.as_ref().unwrap(), &behaviour.container, &job(&json).reduce_container];
    assert_eq!(sizes.map(|size| size.memory_mb()), [1536, 2000, 2560]);
    assert_eq!(behaviour.settings.number(MasterKey::SlowStart), 0.5);
}

#[test]
fn a_failed_attempt_is_replayed_and_a_killed_one_is_not() {
    let retried = |ending: &str| {
        let first = made::lines_where(&made::job_json(), |line| line.contains("m_000000_0"));
        let earlier = first.replace("15300", "14000").replace("35300", "15000").replace("FINISHED", ending);
        apps(&[("job", (made::job_json().replace("m_000000_0", "m_000000_1") + &earlier).as_bytes())])
            .remove(0)
    };
    assert_eq!(job(&retried("FAILED")).failed_maps, [(0, 1000)]);
    assert_eq!(job(&retried("KILLED")).failed_maps, []);
    assert_eq!(job(&retried("KILLED")).maps_ms, [20_000, 30_000]);
}

#[test]
fn a_spark_log_gives_jobs_stages_and_think_time() {
    let app = &apps(&[("log", made::spark().as_bytes())])[0];
    let jobs = json!([
        {"think_ms": 2000, "stages": [
            {"tasks_ms": [15_000, 10_000], "shuffle": true}, {"after": [0], "delay_ms": 200, "tasks_ms": [10_000]}]},
        {"after": [0], "think_ms": 5000, "stages": [{"after": [0], "tasks_ms": [10_000]}]},
    ]);
    assert_eq!(json!(spark(app).jobs), jobs);
    let sizes = [app.master.as_ref().unwrap(), &app.behaviour.as_ref().unwrap().container];
    assert_eq!(sizes.map(|size| (size.memory_mb(), size.vcores())), [(1408, 1), (1884, 2)]);
    assert_eq!((app.queue.as_str(), app.is_placed), ("etl", false));
}

#[test]
fn without_the_log_an_executors_start_up_counts_from_when_it_was_first_wanted() {
    let startups_ms = |log: String| spark(&apps(&[("log", log.as_bytes())])[0]).executor_startups_ms.clone();
    let late = made::spark().replace("108000", "113000");
    assert_eq!(startups_ms(late.clone()), [11_000]);
    let dynamic = late.replace(r#"executor.instances":"1""#, r#"dynamicAllocation.enabled":"true""#);
    assert_eq!(startups_ms(dynamic), [3000]);
}

#[test]
fn every_form_of_a_spark_log_gives_the_same_app() {
    let text = made::spark();
    let plain = converted(&[("log", text.as_bytes())]);
    for pack in [made::zstd, made::lz4, made::snappy, made::gzip] {
        assert_eq!(converted(&[("log", &pack(text.as_bytes()))]), plain);
    }
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let part = |range: std::ops::Range<usize>| made::zstd(lines[range].concat().as_bytes());
    let parts = [
        ("v2/events_1_application_1700000000000_0002.zstd", &part(0..3)[..]),
        ("v2/events_2_application_1700000000000_0002.zstd", &part(3..7)),
        ("v2/events_10_application_1700000000000_0002.zstd", &part(7..16)),
        ("v2/appstatus_application_1700000000000_0002", b""),
    ];
    assert_eq!(converted(&parts), plain);
    assert_eq!(converted(&[("download", &made::zip(&parts))]), plain);
    assert_eq!(converted(&[("download", &made::zip(&parts)), ("copy", text.as_bytes())]), plain);
    assert_eq!(inspected(&parts)["skipped"], 0);
}

#[test]
fn the_log_adds_sizes_and_times_and_each_app_gets_its_best_model() {
    let (log, events) = (made::log(), made::spark());
    let apps = apps(&[("a", log.as_bytes()), ("b", &made::job_binary()), ("c", events.as_bytes())]);
    assert_eq!(details(&apps), [Detail::Tasks, Detail::Tasks, Detail::Containers]);
    let behaviour = apps[0].behaviour.as_ref().unwrap();
    assert_eq!([behaviour.startup_ms, behaviour.tail_ms, behaviour.linger_ms], [2900, 400, 1000]);
    let job = job(&apps[0]);
    assert_eq!((job.launch_ms, job.exit_ms, job.reduce_container.memory_mb()), (300, 100, 3072));
    assert_eq!(spark(&apps[1]).executor_startups_ms, [4000]);
    let recorded = json!({"name": "job, no=2", "type": "SPARK", "date_ms": made::START_MS + 100_000, "detail": "tasks",
        "wait_ms": 3500, "completion_ms": 51_000, "status": "SUCCEEDED"});
    assert_eq!(json!(apps[1].recorded), recorded);
    assert!(apps.iter().all(|app| app.queue == "root.etl" && app.is_placed));
}

#[test]
fn an_unfinished_file_counts_only_where_there_is_nothing_better() {
    let (log, unfinished) =
        (made::log(), made::lines_where(&made::spark(), |line| !line.contains("ApplicationEnd")));
    let alone = apps(&[("x.inprogress", unfinished.as_bytes())]);
    assert_eq!((spark(&alone[0]).jobs.len(), alone[0].recorded.as_ref().unwrap().completion_ms), (2, None));
    assert_eq!(
        details(&apps(&[("x.inprogress", unfinished.as_bytes()), ("log", log.as_bytes())])),
        [Detail::Containers; 3]
    );
}

#[test]
fn inspect_counts_tasks_and_says_what_is_missing() {
    let census =
        inspected(&[("a", &made::job_binary()), ("b", made::spark().as_bytes()), ("notes.txt", b"hello")]);
    assert_eq!(
        json!([census["format"], census["apps"], census["tasks"], census["task_seconds"]]),
        json!(["history", 2, 7, 112.8])
    );
    assert_eq!(census["history"]["gaps"], json!({"job_conf": 1, "container_lines": 2}));
    assert!(census["notes"].to_string().contains("No _conf.xml for 1 app"), "{census}");
}
