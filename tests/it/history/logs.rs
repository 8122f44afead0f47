//! The ResourceManager's log, whole and in pieces.

use serde_json::json;
use yarnsim::model::{AppSpec, Framework};

use super::made::{self, lines_where};
use super::{apps, converted, events_of, inspected};

const HOUR_MS: i64 = 3_600_000;

fn of_log(log: &str) -> String {
    converted(&[("rm.log", log.as_bytes())])
}

fn phases(app: &AppSpec) -> serde_json::Value {
    let Framework::Elastic(spec) = &app.behaviour.as_ref().unwrap().framework else { panic!("{app:?}") };
    json!(spec.phases)
}

#[test]
fn containers_become_maps_and_reduces_or_phases() {
    let apps = apps(&[("rm.log", made::log().as_bytes())]);
    let Framework::MapReduce(job) = &apps[0].behaviour.as_ref().unwrap().framework else { panic!() };
    assert_eq!((&job.maps_ms[..], job.reduces[0].own_ms), (&[20_400, 30_400][..], 10_800));
    assert_eq!(phases(&apps[2]), json!([[2, 60_000], [1, 30_000]]));
}

#[test]
fn time_on_a_full_cluster_is_waiting_and_time_on_an_empty_one_is_the_apps_own() {
    let second_app = |first_ends_ms| {
        let mut lines = vec![(0, made::node_message("a"))];
        lines.extend(made::app_messages(1, "TEZ", [1000, first_ends_ms], &[[6144, 4500, first_ends_ms]]));
        lines.extend(made::app_messages(2, "Apache Flink", [10_000, 81_000], &[[1024, 60_500, 81_000]]));
        apps(&[("rm.log", made::log_in_zone(lines, |_| 0).as_bytes())]).remove(1)
    };
    assert_eq!(phases(&second_app(60_000)), json!([[1, 20_000]]));
    assert_eq!(phases(&second_app(30_000)), json!([[0, 46_500], [1, 20_000]]));
}

#[test]
fn the_zone_and_daylight_saving_change_only_how_dates_are_shown() {
    let (job, utc) = (made::job_binary(), made::log());
    let joined = |log: &str| {
        let trace = converted(&[("rm.log", log.as_bytes()), ("job", &job)]);
        let mut events: Vec<serde_json::Value> =
            trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let calendar: yarnsim::model::Calendar =
            serde_json::from_value(events[0]["calendar"].take()).unwrap();
        let offsets_ms =
            Vec::from_iter(calendar.offsets_ms(1_000_000).into_iter().map(|(_, offset_ms)| offset_ms));
        ((events, calendar.epoch_ms()), offsets_ms)
    };
    let zones: [fn(u64) -> i64; 4] = [
        |_| 23 * HOUR_MS / 4,
        |_| -8 * HOUR_MS,
        |at_ms| if at_ms < 120_000 { 2 * HOUR_MS } else { HOUR_MS },
        |at_ms| if at_ms < 120_000 { HOUR_MS } else { 2 * HOUR_MS },
    ];
    for zone in zones {
        let mut offsets_ms = vec![zone(0), zone(120_000)];
        offsets_ms.dedup();
        assert_eq!(joined(&made::log_in_zone(made::messages(), zone)), (joined(&utc).0, offsets_ms));
    }
    // Without a summary, the job's own times show the zone.
    let unsummed = |log: &str| joined(&lines_where(log, |line| !line.contains("appId=")));
    assert_eq!(
        unsummed(&made::log_in_zone(made::messages(), zones[0])),
        (unsummed(&utc).0, vec![zones[0](0)])
    );
}

#[test]
fn rotated_gzipped_and_parted_files_make_one_log() {
    let log = made::log_in_zone(made::messages(), |_| 3 * HOUR_MS);
    let (older, newer) = log.split_at(log[..log.len() / 2].rfind('\n').unwrap() + 1);
    assert_eq!(
        converted(&[("rm.log", newer.as_bytes()), ("rm.log.1.gz", &made::gzip(older.as_bytes()))]),
        of_log(&log)
    );
    let [audit, summaries] = ["USER=", "appId="].map(|mark| lines_where(&log, |line| line.contains(mark)));
    let main = lines_where(&log, |line| !line.contains("USER=") && !line.contains("appId="));
    assert_eq!(
        converted(&[("a", audit.as_bytes()), ("b", summaries.as_bytes()), ("c", main.as_bytes())]),
        of_log(&log)
    );
    assert_eq!(converted(&[("a", log.as_bytes()), ("copy", log.as_bytes())]), of_log(&log));
    assert_eq!(inspected(&[("a", audit.as_bytes())])["history"]["apps"], json!({"containers": 3}));
    assert_eq!(inspected(&[("b", summaries.as_bytes())])["history"]["apps"], json!({"totals": 3}));
}

#[test]
fn apps_that_a_restart_sums_up_again_shift_no_clock_and_hold_no_master() {
    let mut lines: Vec<_> = made::messages().into_iter().filter(|(at_ms, _)| *at_ms >= 100_000).collect();
    for (app, minutes) in [(7, 60), (8, 30), (9, 300)] {
        let (_, summary) =
            made::app_messages(app, "TEZ", [0, 50_000], &[[1024, 5000, 50_000]]).pop().unwrap();
        let earlier = |ms: u64| [ms, ms - minutes * 60_000].map(|ms| ms.to_string());
        let times = [0, 100, 50_000].map(|ms| earlier(made::START_MS + ms));
        lines.push((
            51_000,
            times
                .iter()
                .fold(summary, |line, [old, new]| line.replace(&format!("={old}"), &format!("={new}"))),
        ));
    }
    let apps = apps(&[("rm.log", made::log_in_zone(lines, |_| 0).as_bytes())]);
    let times =
        |app: &AppSpec| (app.behaviour.as_ref().unwrap().linger_ms, app.recorded.as_ref().unwrap().wait_ms);
    let (old, new) = ((0, None), (1000, Some(3500)));
    assert_eq!(apps.iter().map(times).collect::<Vec<_>>(), [old, old, old, new, new]);
}

#[test]
fn other_layouts_are_read_alike() {
    let log = made::log();
    for logger in [" rm.Logger (Logger.java:run(63)) - ", "rm.Logger (Dispatcher:Event Processor): "] {
        assert_eq!(
            of_log(&log.replace("resourcemanager.Logger: ", logger).replace('\n', " \r\n")),
            of_log(&log)
        );
    }
    let console = |line: &str| format!("{}{}", line[2..19].replace('-', "/"), &line[23..]);
    let census =
        inspected(&[("rm.out", log.split_inclusive('\n').map(console).collect::<String>().as_bytes())]);
    assert_eq!(json!([census["apps"], census["tasks"], census["nodes"]]), json!([3, 6, 2]));
}

#[test]
fn without_audit_lines_sizes_come_from_other_lines_or_the_summary() {
    let unaudited = lines_where(&made::log(), |line| !line.contains("USER="));
    assert_eq!(of_log(&unaudited), of_log(&made::log()));
    let of_fair = lines_where(&unaudited, |line| !line.contains("Assigned container"));
    let files = [("rm.log", of_fair.as_bytes())];
    assert_eq!(apps(&files)[2].behaviour.as_ref().unwrap().container.memory_mb(), 2048);
    assert!(inspected(&files)["notes"].to_string().contains("rm.audit.logger"));
}

#[test]
fn a_log_that_is_cut_at_both_ends_keeps_what_it_can() {
    let log = made::log();
    let (from, until) = (log.find("AM Released").unwrap(), log.rfind("Application Finished").unwrap());
    let files = [("rm.log", &log.as_bytes()[from..until - 200])];
    let recorded: Vec<_> = apps(&files).into_iter().map(|app| json!(app.recorded)).collect();
    let column = |key: &str| json!(recorded.iter().map(|app| app[key].clone()).collect::<Vec<_>>());
    assert_eq!(column("detail"), json!(["totals", "containers", "containers"]));
    assert_eq!(column("completion_ms"), json!([46_500, 51_000, null]));
    let nodes = events_of(&converted(&files), "node_add");
    assert_eq!(
        json!([nodes[0]["at_ms"], nodes[0]["resources"]]),
        json!([0, {"memory_mb": 8192, "vcores": 8}])
    );
}

#[test]
fn a_host_stays_when_the_node_manager_that_it_had_before_is_given_up() {
    let mut lines = made::messages();
    lines.extend([
        (20_000, made::node_message("b").replace("b:1", "b:7")),
        (20_000, "Added node b:7 clusterResource: <memory:24576, vCores:24>".into()),
        (70_000, "Removed node b:1 clusterResource: <memory:16384, vCores:16>".into()),
        (90_000, "Removed node b:7 clusterResource: <memory:8192, vCores:8>".into()),
    ]);

    let removals = events_of(&of_log(&made::log_in_zone(lines, |_| 0)), "node_remove");

    assert_eq!(Vec::from_iter(removals.iter().map(|removal| &removal["at_ms"])), [80_000]);
}

#[test]
fn a_number_of_nodes_has_the_size_of_those_in_the_log_also_after_import() {
    let log =
        made::log().replace("capability: <memory:8192, vCores:8>", "capability: <memory:204800, vCores:48>");
    let folder = super::folder_of(&[("rm.log", log.as_bytes())]);
    folder.succeeds("import in --out t.jsonl");

    for trace in ["in", "t.jsonl"] {
        let said = folder.succeeds(&format!("run --trace {trace} --nodes 5 --out r --force"));
        assert!(said.contains("200 GiB"), "{said}");
    }
}

#[test]
fn the_log_of_a_second_resource_manager_keeps_the_zone_of_the_first() {
    let (_, summary) = made::app_messages(7, "TEZ", [0, 50_000], &[[1024, 5000, 50_000]]).pop().unwrap();
    let mut lines = made::app_messages(4, "TEZ", [18_060_000, 18_100_000], &[[1024, 18_065_000, 18_100_000]]);
    // Its only summary is that of a recovered app, five hours after that ended.
    lines.pop();
    lines.push((18_050_000, summary));
    let second = made::log_in_zone(lines, |_| 0);

    let trace = converted(&[("rm1.log", made::log().as_bytes()), ("rm2.log", second.as_bytes())]);

    assert_eq!(events_of(&trace, "app_submit").last().unwrap()["at_ms"], 18_060_000);
}

#[test]
fn a_response_shows_the_zone_of_a_log_without_summaries() {
    let app = json!({"id": "application_1700000000000_0003", "user": "ann", "queue": "etl", "state": "FINISHED",
        "startedTime": made::START_MS + 200_000, "finishedTime": made::START_MS + 264_500,
        "memorySeconds": 250_000, "vcoreSeconds": 155});
    let response = json!({"apps": {"app": [app]}}).to_string();
    let apps_in_zone = |ahead_ms| {
        let log =
            lines_where(&made::log_in_zone(made::messages(), |_| ahead_ms), |line| !line.contains("appId="));
        events_of(&converted(&[("rm.log", log.as_bytes()), ("apps.json", response.as_bytes())]), "app_submit")
    };

    assert_eq!(apps_in_zone(9 * HOUR_MS), apps_in_zone(0));
}

#[test]
fn nodes_come_and_go() {
    let mut lines = made::messages();
    lines.extend([
        (0, "Resolved b to /rack7".to_owned()),
        (20_000, made::node_message("a")),
        (70_000, "Removed node b:1 clusterResource: <memory:8192, vCores:8>".into()),
        (90_000, "Added node b:1 clusterResource: <memory:16384, vCores:16>".into()),
        (900_000, "Removed node a:1 clusterResource: <memory:8192, vCores:8>".into()),
    ]);
    let trace = of_log(&made::log_in_zone(lines, |_| 0));
    let list = |kind| {
        json!(events_of(&trace, kind).iter().map(|it| json!([it["at_ms"], it["node"]])).collect::<Vec<_>>())
    };
    assert_eq!(list("node_add"), json!([[0, "a"], [0, "b"], [80_000, "b"]]));
    assert_eq!(list("node_remove"), json!([[60_000, "b"]]));
    assert_eq!(events_of(&trace, "node_add")[1]["rack"], "/rack7");
}
