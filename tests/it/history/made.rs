//! The files of a made-up cluster of two nodes. App 1 is a MapReduce job with two maps and a reduce, app 2 a
//! Spark application with two jobs, and app 3 a Tez session. Each file holds a [`SECRET`].

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use serde_json::{Value, json};

pub const START_MS: u64 = 1_700_000_000_000;
pub const SECRET: &str = "hunter2";
pub const JOB_CONF_NAME: &str = "job_1700000000000_0001_conf.xml";

fn size(memory_mb: u64) -> String {
    format!("<memory:{memory_mb}, vCores:1>")
}

fn container(app: u32, number: usize) -> String {
    format!("container_e03_{START_MS}_{app:04}_01_{number:06}")
}

/// The messages about an app whose master comes 0.1 s and registers 3 s after `submit_ms`, and lingers for 1 s.
/// Each worker is its memory, its allocation and its end, and is collected after 0.5 s.
pub fn app_messages(
    app: u32,
    kind: &str,
    [submit_ms, finish_ms]: [u64; 2],
    workers: &[[u64; 3]],
) -> Vec<(u64, String)> {
    let id = format!("application_{START_MS}_{app:04}");
    let audit = |what: &str| {
        format!("USER=ann\tOPERATION={what}\tTARGET=x\tRESULT=SUCCESS\tAPPID={id}\tQUEUENAME=etl")
    };
    let master =
        format!("ContainerId: {}, NodeId: a:1, Resource: {}, Token: {SECRET}", container(app, 1), size(1024));
    let mut lines = vec![
        (submit_ms, format!("{id} State change from NEW to NEW_SAVING on event = START")),
        (submit_ms, audit("Submit Application Request")),
        (submit_ms, format!("Accepted application {id} from user: ann, in queue: etl")),
        (submit_ms + 100, format!("Storing attempt: AppId: {id} MasterContainer: Container: [{master}]")),
        (submit_ms + 100, format!("Command to launch container: java -Dpassword={SECRET}")),
        (submit_ms + 3000, format!("{id} State change from ACCEPTED to RUNNING")),
        (submit_ms + 3000, audit("Register App Master")),
        (finish_ms, format!("{id} State change from RUNNING to FINAL_SAVING")),
        (finish_ms, audit("Application Finished - Succeeded")),
    ];
    let (mut mb_ms, mut vcore_ms) = (0, 0);
    for (index, &[mb, from_ms, until_ms]) in
        [[1024, submit_ms + 100, finish_ms + 1000]].iter().chain(workers).enumerate()
    {
        let id = container(app, index + 1);
        let audit = |what| format!("{}\tCONTAINERID={id}\tRESOURCE={}", audit(what), size(mb));
        let host = format!(
            "on host a:1, which has 1 containers, {} used and <memory:{}, vCores:7> available",
            size(mb),
            8192 - mb
        );
        lines.extend([
            (from_ms, format!("{id} Container Transitioned from NEW to ALLOCATED")),
            (from_ms, format!("Assigned container {id} of capacity {} {host}", size(mb))),
            (from_ms, audit("AM Allocated Container")),
            (from_ms + 500, format!("{id} Container Transitioned from ALLOCATED to ACQUIRED")),
            (until_ms, format!("{id} Container Transitioned from RUNNING to COMPLETED")),
            (until_ms, audit("AM Released Container")),
        ]);
        (mb_ms, vcore_ms) = (mb_ms + mb * (until_ms - from_ms), vcore_ms + until_ms - from_ms);
    }
    let [submit, launch, finish] = [submit_ms, submit_ms + 100, finish_ms].map(|ms| START_MS + ms);
    let summary = format!(
        "appId={id},name=job\\, no\\={app},user=ann,queue=root.etl,state=FINISHED,submitTime={submit},startTime={submit},\
         launchTime={launch},finishTime={finish},finalStatus=SUCCEEDED,memorySeconds={},vcoreSeconds={},\
         applicationType={kind},diagnostics={SECRET},totalAllocatedContainers={}",
        mb_ms / 1000,
        vcore_ms / 1000,
        workers.len() + 1
    );
    lines.push((finish_ms + 1000, summary));
    lines
}

pub fn node_message(host: &str) -> String {
    format!(
        "NodeManager from node {host}(cmPort: 1 httpPort: 2) registered with capability: <memory:8192, vCores:8>, \
         assigned nodeId {host}:1"
    )
}

pub fn messages() -> Vec<(u64, String)> {
    let job = [[2048, 14_500, 35_400], [2048, 14_500, 45_400], [3072, 37_500, 56_200]];
    let mut lines = vec![(0, node_message("a")), (0, node_message("b"))];
    lines.extend(app_messages(1, "MAPREDUCE", [10_000, 56_500], &job));
    lines.extend(app_messages(2, "SPARK", [100_000, 151_000], &[[2048, 103_500, 151_000]]));
    lines.extend(app_messages(
        3,
        "TEZ",
        [200_000, 264_500],
        &[[2048, 203_500, 264_000], [2048, 203_500, 234_000]],
    ));
    lines
}

/// Messages as a log in Hadoop's layout, whose clock is `ahead_ms(time)` ahead of UTC.
pub fn log_in_zone(mut messages: Vec<(u64, String)>, ahead_ms: impl Fn(u64) -> i64) -> String {
    messages.sort_by_key(|(at_ms, _)| *at_ms);
    let line = |(at_ms, message): (u64, String)| {
        let local =
            UNIX_EPOCH + Duration::from_millis((START_MS + at_ms).saturating_add_signed(ahead_ms(at_ms)));
        let date = humantime::format_rfc3339_millis(local).to_string().replace('T', " ").replace('.', ",");
        format!("{} INFO resourcemanager.Logger: {message}\n", date.trim_end_matches('Z'))
    };
    messages.into_iter().map(line).collect()
}

pub fn log() -> String {
    log_in_zone(messages(), |_| 0)
}

/// The lines of a text that pass a test.
pub fn lines_where(text: &str, keep: impl Fn(&str) -> bool) -> String {
    text.split_inclusive('\n').filter(|line| keep(line)).collect()
}

fn job_events() -> Vec<(&'static str, Value)> {
    let at = |ms: u64| START_MS + ms;
    let attempt = |task: &str| format!("attempt_{START_MS}_0001_{task}");
    let started = |task, ms, number| json!({"attemptId": attempt(task), "startTime": at(ms), "containerId": container(1, number)});
    let ended = |task, ms| json!({"attemptId": attempt(task), "finishTime": at(ms), "counters": [SECRET]});
    let submitted = json!({"jobid": format!("job_{START_MS}_0001"), "jobName": "count", "userName": "ann",
        "submitTime": at(10_000), "jobQueueName": "etl"});
    vec![
        ("AM_STARTED", json!({"startTime": at(11_000)})),
        ("JOB_SUBMITTED", submitted),
        ("JOB_INITED", json!({"launchTime": at(13_100)})),
        ("MAP_ATTEMPT_STARTED", started("m_000000_0", 15_300, 2)),
        ("MAP_ATTEMPT_STARTED", started("m_000001_0", 15_300, 3)),
        ("MAP_ATTEMPT_FINISHED", ended("m_000000_0", 35_300)),
        ("REDUCE_ATTEMPT_STARTED", started("r_000000_0", 38_300, 4)),
        ("MAP_ATTEMPT_FINISHED", ended("m_000001_0", 45_300)),
        (
            "REDUCE_ATTEMPT_FINISHED",
            json!({"attemptId": attempt("r_000000_0"), "shuffleFinishTime": at(47_100), "finishTime": at(56_100)}),
        ),
        ("JOB_FINISHED", json!({"finishTime": at(56_200)})),
    ]
}

pub fn job_json() -> String {
    let line = |(kind, fields): (&str, Value)| {
        format!(
            "{}\n\n",
            json!({"type": kind, "event": {"org.apache.hadoop.mapreduce.jobhistory.Any": fields}})
        )
    };
    format!("Avro-Json\n{{}}\n{}", job_events().into_iter().map(line).collect::<String>())
}

/// Each event has a record type of its own, with just its fields.
pub fn job_binary() -> Vec<u8> {
    let events = job_events();
    let typed = |value: &Value| match value {
        Value::Number(number) => (json!("long"), Avro::Long(number.as_i64().unwrap())),
        Value::String(text) => (json!(["null", "string"]), Avro::Union(1, Box::new(text.as_str().into()))),
        _ => (json!({"type": "array", "items": "string"}), Avro::Array(vec![SECRET.into()])),
    };
    let fields = |event: &Value| event.as_object().unwrap().clone().into_iter();
    let records = events.iter().enumerate().map(|(index, (_, event))| {
        let fields: Vec<_> =
            fields(event).map(|(name, value)| json!({"name": name, "type": typed(&value).0})).collect();
        json!({"type": "record", "name": format!("Record{index}"), "fields": fields})
    });
    let kinds = Vec::from_iter(events.iter().map(|event| event.0).collect::<std::collections::BTreeSet<_>>());
    let schema = json!({"type": "record", "name": "Event", "fields": [
        {"name": "type", "type": {"type": "enum", "name": "Kind", "symbols": kinds}},
        {"name": "event", "type": records.collect::<Vec<_>>()}]});
    let (mut file, parsed) = (
        format!("Avro-Binary\n{schema}\n").into_bytes(),
        apache_avro::Schema::parse_str(&schema.to_string()).unwrap(),
    );
    let writer = GenericDatumWriter::builder(&parsed).build().unwrap();
    for (index, (kind, event)) in events.iter().enumerate() {
        let kind = Avro::Enum(kinds.binary_search(kind).unwrap() as u32, kind.to_string());
        let record = Avro::Record(fields(event).map(|(name, value)| (name, typed(&value).1)).collect());
        let event =
            vec![("type".into(), kind), ("event".into(), Avro::Union(index as u32, Box::new(record)))];
        writer.write_value(&mut file, Avro::Record(event)).unwrap();
    }
    file
}

pub fn job_conf() -> String {
    let properties = [
        ("mapreduce.map.memory.mb", "2000"),
        ("mapreduce.reduce.memory.mb", "-1"),
        ("mapreduce.reduce.java.opts", &format!("-Xmx1g -Dkey={SECRET} -Xmx2g")),
        ("mapreduce.job.reduce.slowstart.completedmaps", "0.5"),
        ("mapreduce.job.running.map.limit", SECRET),
        ("fs.s3a.secret.key", SECRET),
    ];
    let property =
        |(name, value)| format!("<property>\n  <name>{name}</name>\n  <value>{value}</value>\n</property>\n");
    format!("<?xml version=\"1.0\"?><configuration>\n{}</configuration>\n", properties.map(property).concat())
}

pub fn spark() -> String {
    let at = |ms: u64| START_MS + ms;
    let job = |id: u32, ms, stages: &[u32]| {
        ("JobStart", json!({"Job ID": id, "Submission Time": at(ms), "Stage IDs": stages}))
    };
    let stage = |id: u32, ms, parents: &[u32]| {
        (
            "StageSubmitted",
            json!({"Stage Info": {"Stage ID": id, "Submission Time": at(ms), "Parent IDs": parents, "Details": SECRET}}),
        )
    };
    let task = |stage: u32, index: u32, [from_ms, until_ms]: [u64; 2], reason: &str| {
        let info = json!({"Index": index, "Launch Time": at(from_ms), "Finish Time": at(until_ms), "Executor ID": "1"});
        let kind = if stage == 0 { "ShuffleMapTask" } else { "ResultTask" };
        (
            "TaskEnd",
            json!({"Stage ID": stage, "Task Type": kind, "Task End Reason": {"Reason": reason}, "Task Info": info}),
        )
    };
    let properties = json!({"spark.executor.instances": "1", "spark.executor.cores": "2", "spark.executor.memory": "1500m",
        "spark.submit.deployMode": "cluster", "spark.yarn.queue": "etl", "spark.hadoop.password": SECRET});
    let executor =
        json!({"Total Cores": 2, "Log Urls": {"stdout": format!("logs/{}/stdout", container(2, 2))}});
    let events = [
        ("LogStart", json!({"Spark Version": "3.5.0"})),
        ("EnvironmentUpdate", json!({"Spark Properties": properties})),
        (
            "ApplicationStart",
            json!({"App ID": format!("application_{START_MS}_0002"), "App Name": "join", "User": "ann", "Timestamp": at(102_000)}),
        ),
        ("ExecutorAdded", json!({"Timestamp": at(108_000), "Executor ID": "1", "Executor Info": executor})),
        job(0, 110_000, &[0, 1]),
        stage(0, 110_000, &[]),
        task(0, 1, [110_000, 120_000], "Success"),
        task(0, 0, [110_000, 125_000], "Success"),
        task(0, 0, [110_000, 125_000], "Resubmitted"),
        stage(1, 125_200, &[0]),
        task(1, 0, [125_200, 135_200], "Success"),
        ("JobEnd", json!({"Job ID": 0, "Completion Time": at(135_200)})),
        job(1, 140_200, &[0, 2]),
        stage(2, 140_200, &[0]),
        task(2, 0, [140_200, 150_200], "Success"),
        ("ApplicationEnd", json!({"Timestamp": at(150_500)})),
    ];
    events
        .map(|(name, fields)| format!("{{\"Event\":\"SparkListener{name}\",{}\n", &fields.to_string()[1..]))
        .concat()
}

pub fn gzip(text: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(text).unwrap();
    packed.finish().unwrap()
}

/// Many frames, as Spark writes them.
pub fn zstd(text: &[u8]) -> Vec<u8> {
    text.chunks(300).flat_map(|chunk| zstd::encode_all(chunk, 0).unwrap()).collect()
}

/// Packed and stored blocks by turns, and the empty one that ends a stream.
pub fn lz4(text: &[u8]) -> Vec<u8> {
    let block = |(index, chunk): (usize, &[u8])| {
        let is_packed = index % 2 == 0 && !chunk.is_empty();
        let (method, data) =
            if is_packed { (0x25, lz4_flex::block::compress(chunk)) } else { (0x15, chunk.to_vec()) };
        let words = [data.len() as u32, chunk.len() as u32, 0].map(u32::to_le_bytes).concat();
        [b"LZ4Block", &[method][..], &words, &data].concat()
    };
    text.chunks(300).chain([&[][..]]).enumerate().flat_map(block).collect()
}

/// Streams of one block each, joined.
pub fn snappy(text: &[u8]) -> Vec<u8> {
    let stream = |chunk: &[u8]| {
        let data = snap::raw::Encoder::new().compress_vec(chunk).unwrap();
        [&b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01"[..], &(data.len() as u32).to_be_bytes(), &data].concat()
    };
    text.chunks(300).flat_map(stream).collect()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, contents) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
