//! The HTML report, as text. `.ci/reports.sh` opens each kind in a browser.

mod refusals;
mod studies;

use serde_json::{Value, json};

use crate::support::Folder;

const SMALL: &str = "--trace @/tests/conformance/fair-max-resources/events.jsonl --conf @/tests/conformance/fair-max-resources";

struct Report(String);

impl Report {
    /// Runs a command with `--report`.
    fn of(folder: &Folder, words: &str) -> Self {
        folder.succeeds(&format!("{words} --out out --report"));
        Self(folder.read("out/report.html"))
    }

    fn between<'a>(&'a self, start: &'a str, end: &'a str) -> impl Iterator<Item = String> {
        let entities = [
            ("&quot;", "\""),
            ("&#x27;", "'"),
            ("&#x2f;", "/"),
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&amp;", "&"),
        ];
        let pieces = self.0.split(start).skip(1).map(move |rest| rest.split(end).next().unwrap().to_owned());
        pieces.map(move |piece| {
            entities.iter().fold(piece, |text, (entity, letter)| text.replace(entity, letter))
        })
    }

    fn answer(&self) -> String {
        self.between("<h1", "</h1>").next().unwrap().split_once('>').unwrap().1.to_owned()
    }

    /// The figures of the first table row that has this name.
    fn row(&self, name: &str) -> Vec<String> {
        let start = format!("<tr><td class=\"words\">{name}</td>");
        let row = self.between(&start, "</tr>").next().unwrap_or_else(|| panic!("there is no row `{name}`"));
        Report(row).between("<td>", "</td>").collect()
    }

    fn charts(&self) -> Vec<Value> {
        self.between("data-chart=\"", "\"").map(|chart| serde_json::from_str(&chart).unwrap()).collect()
    }

    fn chart(&self, title: &str) -> Value {
        let found = self.charts().into_iter().find(|chart| chart["title"] == title);
        found.unwrap_or_else(|| panic!("there is no chart `{title}`"))
    }
}

fn names(chart: &Value) -> Vec<&str> {
    chart["series"].as_array().unwrap().iter().map(|series| series["name"].as_str().unwrap()).collect()
}

fn peak(chart: &Value, name: &str) -> f64 {
    let series = &chart["series"][names(chart).iter().position(|found| *found == name).unwrap()];
    series["y"].as_array().unwrap().iter().filter_map(Value::as_f64).fold(0.0, f64::max)
}

fn node(name: &str) -> Value {
    json!({"at_ms": 0, "event": "node_add", "node": name, "resources": {"memory_mb": 65536, "vcores": 64}})
}

fn app(name: &str, queue: &str, at_ms: u64, count: u64, duration_ms: u64) -> Value {
    let stage =
        json!({"count": count, "resources": {"memory_mb": 1024, "vcores": 1}, "duration_ms": duration_ms});
    json!({"at_ms": at_ms, "event": "app_submit", "app": name, "queue": queue, "stages": [stage]})
}

fn trace(folder: &Folder, events: impl IntoIterator<Item = Value>) {
    folder.write("t.jsonl", events.into_iter().map(|event| format!("{event}\n")).collect::<String>());
}

#[test]
fn a_run_opens_with_its_answer_and_charts_its_own_figures() {
    let folder = Folder::new();
    let report = Report::of(&folder, &format!("run {SMALL}"));
    assert!(report.answer().starts_with("All 5 apps finished in 2 min on 4 nodes"), "{}", report.answer());
    assert!(report.0.contains("queue maximum of root.mem") && report.0.contains("default-src 'none'"));
    // Of 5,000 MB the queue fits two containers of 2,048 MB, and its app asks for six and four of 1,024.
    let queue = report.chart("root.mem");
    assert_eq!((names(&queue), peak(&queue, "usage")), (vec!["usage", "share", "demand"], 4096.0));
    assert_eq!(peak(&queue, "demand"), 16384.0);
    assert_eq!(peak(&report.chart("Who holds the memory"), "the cluster"), 32768.0);
    let summary = folder.json("out/summary.json");
    assert_eq!(
        peak(&report.chart("Waits over time"), "longest"),
        summary["wait_ms"]["max"].as_f64().unwrap()
    );
    for (title, series) in [
        ("Heartbeat latency over time", "slowest"),
        ("Heartbeat latency as a distribution", "all heartbeats"),
    ] {
        assert_eq!(
            peak(&report.chart(title), series),
            summary["heartbeat_latency_ns"]["max"].as_f64().unwrap()
        );
    }
}

#[test]
fn the_report_of_a_folder_is_the_same_each_time() {
    let folder = Folder::new();
    let first = Report::of(&folder, &format!("run {SMALL}"));
    assert!(folder.succeeds("report out").contains("report.html"));
    assert_eq!(first.0, folder.read("out/report.html"));
}

#[test]
fn a_plain_run_without_heartbeats_says_what_is_missing() {
    let folder = Folder::new();
    folder.succeeds(&format!("run {SMALL} --no-heartbeats --out out"));
    folder.succeeds("report out");
    let report = Report(folder.read("out/report.html"));
    assert!(report.0.contains("no heartbeats.csv") && report.0.contains("again with --report"));
    assert!(peak(&report.chart("Resources in use"), "memory") > 0.3);
}

#[test]
fn a_run_without_apps_has_a_report() {
    let folder = Folder::new();
    trace(&folder, [node("n"), json!({"at_ms": 5000, "event": "end"})]);
    assert!(
        Report::of(&folder, "run --trace t.jsonl").answer().starts_with("No app was submitted to 1 node")
    );
}

#[test]
fn names_stay_text() {
    let (folder, markup) = (Folder::new(), "\"'></script><img/src=x>{{1+1}}");
    let nodes = [node(&format!("{markup},\n1,2,3,\n")), node("=1")];
    trace(&folder, nodes.into_iter().chain([app(markup, markup, 0, 200, 5000), app("b", "b", 0, 9, 5000)]));
    let report = Report::of(&folder, "run --trace t.jsonl");
    assert_eq!((report.0.matches("<img").count(), report.0.matches("</script>").count()), (0, 1));
    assert_eq!(names(&report.chart("Who holds the memory"))[0], format!("root.{markup}"));
    assert!(report.between("<td class=\"words\">", "</td>").any(|cell| cell == markup));
}

#[test]
fn a_day_of_many_queues_is_folded_and_keeps_its_one_peak() {
    let folder = Folder::new();
    let apps = (0..2880).map(|index| {
        let count = if index == 1234 { 61 } else { 1 + index % 5 };
        app(&format!("a{index}"), &format!("q{}", index % 40), index * 30_000, count, 10_000)
    });
    trace(&folder, [node("n")].into_iter().chain(apps));
    let report = Report::of(&folder, "run --trace t.jsonl --set sample_interval=2s");
    let stack = report.chart("Who holds the memory");
    assert_eq!(names(&stack)[6..], ["34 other queues", "the cluster"]);
    assert_eq!(peak(&report.chart("root.q34"), "usage"), 61.0 * 1024.0);
    assert!(stack["series"][0]["y"].as_array().unwrap().len() <= 2501);
    assert!(report.0.len() < 1_000_000, "{}", report.0.len());
}

#[test]
fn a_queue_that_wants_none_of_the_busiest_resource_is_shown_by_its_memory() {
    let report = Report::of(&Folder::new(), "run drf-gpus");
    let resources = ["root.vision", "root.features"].map(|queue| report.chart(queue)["y"]["label"].clone());
    assert_eq!(resources, ["yarn.io/gpu", "memory"]);
}

#[test]
fn every_queue_and_user_has_figures_and_a_parent_those_of_the_apps_below_it() {
    let folder = Folder::new();
    let apps = (0..60).map(|index| {
        let mut app = app(&format!("a{index}"), &format!("p{}.q{index}", index % 2), 0, 64, 10_000);
        app["user"] = json!(format!("u{}", index % 3));
        app
    });
    trace(&folder, [node("n")].into_iter().chain(apps));
    let report = Report::of(&folder, "run --trace t.jsonl");
    assert!((0..60).all(|index| report.row(&format!("root.p{}.q{index}", index % 2))[0] == "1"));
    assert_eq!([&report.row("root.p1")[0], &report.row("u2")[0]], ["30", "20"]);
    let summary = folder.json("out/summary.json");
    let below =
        summary["queues"].as_object().unwrap().iter().filter(|(name, _)| name.starts_with("root.p1."));
    let longest_ms = below.map(|(_, queue)| queue["completion_ms"]["max"].as_u64()).max().unwrap();
    assert_eq!(summary["parents"]["root.p1"]["completion_ms"]["max"].as_u64(), longest_ms);
}

#[test]
fn the_longest_of_ten_waits_lies_beyond_p90() {
    let folder = Folder::new();
    let apps = (0..10).map(|index| app(&format!("a{index}"), "q", 0, 64, 10_000));
    trace(&folder, [node("n")].into_iter().chain(apps));
    let chart = Report::of(&folder, "run --trace t.jsonl --policy fifo").chart("Waits as a distribution");
    let [x, y] = ["x", "y"].map(|axis| chart["series"][0][axis].as_array().unwrap());
    let first_at_peak = y.iter().position(|wait| wait.as_f64() == Some(peak(&chart, "root.q"))).unwrap();
    // The axis has p90 at 10.
    assert!(x[first_at_peak].as_f64() > Some(10.0), "{chart}");
}
