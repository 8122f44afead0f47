//! Made-up traces in each format, with an app for each second.

use serde_json::json;

/// A format, the apps in full, the text before and after them, and that of an app by its number.
pub type Trace = (&'static str, u64, [&'static str; 2], fn(u64) -> String);

const NODE: &str = r#"{"at_ms":0,"event":"node_add","node":"n1","resources":{"memory_mb":8192,"vcores":8}}
"#;
const PODS: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n";
const JOBS: &str = "job,submit time (s),queue,user,containers,memory (GB),vcores,duration (s)\n";
pub const REST_APPS: [&str; 2] = ["{\"apps\": {\"app\": [\n", "]}}\n"];
pub const START_MS: u64 = 1_700_000_000_000;

pub const ALL: [Trace; 9] = [
    ("events", 500_000, [NODE, ""], event),
    ("sls", 300_000, ["", ""], sls),
    ("rumen", 100_000, ["", ""], rumen),
    ("yarn-rest", 200_000, REST_APPS, rest),
    ("swim", 1_000_000, ["", ""], swim),
    ("swf", 1_000_000, ["; MaxProcs: 1024\n", ""], swf),
    ("google", 200_000, ["", ""], google),
    ("alibaba", 1_000_000, [PODS, ""], alibaba),
    ("csv", 1_000_000, [JOBS, ""], job),
];

/// An app's tasks, their seconds, its queue and its user.
pub fn traits(app: u64) -> (u64, u64, String, String) {
    (1 + app * 7 % 23, 20 + app * 13 % 101, format!("team{}", app % 9), format!("user{}", app % 47))
}

fn event(app: u64) -> String {
    let (tasks, run_s, queue, user) = traits(app);
    let size = r#"{"memory_mb":2048,"vcores":1}"#;
    format!(
        "{{\"at_ms\":{app}000,\"event\":\"app_submit\",\"app\":\"a{app}\",\"queue\":\"{queue}\",\"user\":\"{user}\",\
         \"am\":{size},\"stages\":[{{\"count\":{tasks},\"resources\":{size},\"duration_ms\":{run_s}000}}]}}\n"
    )
}

fn sls(app: u64) -> String {
    let (tasks, run_s, queue, user) = traits(app);
    let task = |kind| json!({"container.type": kind, "container.duration.ms": run_s * 1000, "count": tasks});
    let job = json!({"am.type": "mapreduce", "job.id": format!("a{app}"), "job.start.ms": app * 1000,
        "job.queue.name": queue, "job.user": user, "job.tasks": [task("map"), task("reduce")]});
    format!("{job}\n")
}

fn rumen(app: u64) -> String {
    let ((tasks, run_s, queue, user), at_ms) = (traits(app), START_MS + app * 1000);
    let task = |host| {
        json!({"attempts": [{"result": "SUCCESS", "startTime": at_ms, "finishTime": at_ms + run_s * 1000,
            "hostName": format!("/rack1/host{host}")}]})
    };
    let job = json!({"jobID": format!("job_{START_MS}_{app:04}"), "user": user, "queue": queue, "submitTime": at_ms,
        "mapTasks": Vec::from_iter((0..=tasks / 3).map(task)), "reduceTasks": [task(0)]});
    format!("{job}\n")
}

pub fn rest(app: u64) -> String {
    let ((tasks, run_s, queue, user), at_ms) = (traits(app), START_MS + app * 1000);
    let entry = json!({"id": format!("application_{START_MS}_{app:04}"), "user": user, "queue": queue,
        "state": "FINISHED", "startedTime": at_ms, "launchTime": at_ms + 1000, "finishedTime": at_ms + run_s * 1000,
        "elapsedTime": run_s * 1000, "memorySeconds": 1024 * (tasks + 1) * run_s, "vcoreSeconds": (tasks + 1) * run_s});
    format!("{}{entry}\n", if app > 1 { "," } else { "" })
}

fn swim(app: u64) -> String {
    let bytes = traits(app).0 << 26;
    format!("job{app}\t{app}\t1\t{bytes}\t{}\t{}\n", bytes / 2, bytes / 4)
}

fn swf(app: u64) -> String {
    let (tasks, run_s, ..) = traits(app);
    format!("{app} {app} 0 {run_s} {tasks} -1 -1 {tasks} {} -1 1 {} 1 -1 1 -1 -1 -1\n", 2 * run_s, app % 47)
}

/// The submission, start and end of two tasks, all within their second.
fn google(app: u64) -> String {
    let user = traits(app).3;
    let row = |(step, kind): (u64, u8), task| {
        let at_us = (600 + app) * 1_000_000 + step * 400_000;
        format!("{at_us},,{app},{task},11,{kind},{user},2,9,0.125,0.0625,0.0001,0\n")
    };
    (0..).zip([0, 1, 4]).flat_map(|event| [row(event, 0), row(event, 1)]).collect()
}

fn alibaba(app: u64) -> String {
    let (tasks, run_s, ..) = traits(app);
    format!("pod-{app},{tasks}000,8192,1,1000,,LS,Running,{app},{},{app}\n", app + run_s)
}

fn job(app: u64) -> String {
    let (tasks, run_s, queue, user) = traits(app);
    format!("job{app},{app},{queue},{user},{tasks},2,1,{run_s}\n")
}
