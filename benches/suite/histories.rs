//! Made-up files of a cluster's history, for `import`.

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::traces::{REST_APPS, START_MS, Trace, rest, traits};

/// A format, the apps in full, and the file of an app by its number.
type Files = (&'static str, u64, fn(u64) -> String);

pub const IN_ONE_FILE: [Trace; 2] =
    [("rm-log", 10_000, ["", ""], log), ("yarn-rest", 5_000, REST_APPS, rest)];
pub const IN_A_FILE_EACH: [Files; 2] = [("jhist", 5_000, job_history), ("spark-log", 5_000, spark_log)];

/// Apps come one after another, so that a log is in order of time.
fn submitted_ms(app: u64) -> u64 {
    START_MS + app * 130_000
}

fn container(app: u64, number: u64) -> String {
    format!("container_{START_MS}_{app:04}_01_{number:06}")
}

fn log(app: u64) -> String {
    let ((tasks, run_s, queue, user), id) = (traits(app), format!("application_{START_MS}_{app:04}"));
    let (size, end_ms) = ("<memory:1024, vCores:1>", 4000 + run_s * 1000);
    let mut lines = vec![
        (0, format!("{id} State change from NEW to NEW_SAVING on event = START")),
        (0, format!("Accepted application {id} from user: {user}, in queue: {queue}")),
        (3000, format!("{id} State change from ACCEPTED to RUNNING")),
        (end_ms, format!("{id} State change from RUNNING to FINAL_SAVING")),
    ];
    for number in 1..=tasks + 1 {
        let (id, from_ms) = (container(app, number), if number == 1 { 100 } else { 3500 });
        lines.extend([
            (from_ms, format!("{id} Container Transitioned from NEW to ALLOCATED")),
            (from_ms, format!("Assigned container {id} of capacity {size} on host n{number}:1")),
            (from_ms + 500, format!("{id} Container Transitioned from ALLOCATED to ACQUIRED")),
            (end_ms, format!("{id} Container Transitioned from RUNNING to COMPLETED")),
        ]);
    }
    lines.sort_by_key(|line| line.0);
    let line = |(after_ms, message): (u64, String)| {
        let date = humantime::format_rfc3339_millis(
            UNIX_EPOCH + Duration::from_millis(submitted_ms(app) + after_ms),
        );
        let date = date.to_string().replace('T', " ").replace('.', ",").replace('Z', "");
        format!("{date} INFO resourcemanager.Logger: {message}\n")
    };
    lines.into_iter().map(line).collect()
}

fn job_history(app: u64) -> String {
    let ((tasks, run_s, queue, user), at_ms) = (traits(app), submitted_ms(app));
    let end_ms = at_ms + 5000 + run_s * 1000;
    let line = |kind: &str, fields: Value| {
        format!(
            "{}\n",
            json!({"type": kind, "event": {"org.apache.hadoop.mapreduce.jobhistory.Any": fields}})
        )
    };
    let attempt = |task| format!("attempt_{START_MS}_{app:04}_m_{task:06}_0");
    let job = json!({"jobid": format!("job_{START_MS}_{app:04}"), "userName": user, "submitTime": at_ms, "jobQueueName": queue});
    let mut text = "Avro-Json\n{}\n".to_owned();
    text += &line("AM_STARTED", json!({"startTime": at_ms + 1000}));
    text += &line("JOB_SUBMITTED", job);
    text += &line("JOB_INITED", json!({"launchTime": at_ms + 3000}));
    for task in 0..tasks {
        let started = json!({"attemptId": attempt(task), "startTime": at_ms + 5000, "containerId": container(app, task + 2)});
        text += &line("MAP_ATTEMPT_STARTED", started);
        text += &line("MAP_ATTEMPT_FINISHED", json!({"attemptId": attempt(task), "finishTime": end_ms}));
    }
    text + &line("JOB_FINISHED", json!({"finishTime": end_ms + 100}))
}

fn spark_log(app: u64) -> String {
    let ((tasks, run_s, queue, user), at_ms) = (traits(app), submitted_ms(app));
    let (start_ms, end_ms) = (at_ms + 8000, at_ms + 8000 + run_s * 1000);
    let line = |name: &str, fields: Value| {
        format!("{{\"Event\":\"SparkListener{name}\",{}\n", &fields.to_string()[1..])
    };
    let properties = json!({"spark.executor.instances": tasks.to_string(), "spark.submit.deployMode": "cluster", "spark.yarn.queue": queue});
    let id = format!("application_{START_MS}_{app:04}");
    let mut text = line("LogStart", json!({"Spark Version": "3.5.0"}));
    text += &line("EnvironmentUpdate", json!({"Spark Properties": properties}));
    text += &line(
        "ApplicationStart",
        json!({"App ID": id, "App Name": "join", "User": user, "Timestamp": at_ms}),
    );
    for executor in 1..=tasks {
        let added = json!({"Timestamp": at_ms + 6000, "Executor ID": executor.to_string(), "Executor Info": {"Total Cores": 1}});
        text += &line("ExecutorAdded", added);
    }
    text += &line("JobStart", json!({"Job ID": 0, "Submission Time": start_ms, "Stage IDs": [0]}));
    text += &line(
        "StageSubmitted",
        json!({"Stage Info": {"Stage ID": 0, "Submission Time": start_ms, "Parent IDs": []}}),
    );
    for task in 0..tasks {
        let info = json!({"Index": task, "Launch Time": start_ms, "Finish Time": end_ms, "Executor ID": (task + 1).to_string()});
        text += &line(
            "TaskEnd",
            json!({"Stage ID": 0, "Task Type": "ResultTask", "Task End Reason": {"Reason": "Success"}, "Task Info": info}),
        );
    }
    text += &line("JobEnd", json!({"Job ID": 0, "Completion Time": end_ms}));
    text + &line("ApplicationEnd", json!({"Timestamp": end_ms + 300}))
}
