//! What the Capacity Scheduler tells masters and users, beyond its decisions.

use std::sync::{Arc, Mutex};

use serde_json::json;
use yarnsim::engine::{AppContext, Call, Master, News};
use yarnsim::harness::{Harness, Workload};
use yarnsim::master::Stages;
use yarnsim::model::{
    AppSpec, Bookkeeping, Configuration, Defaults, Durations, EventKind, Implementation, NodeSpec, Property,
    Resources, Result, StageSpec,
};
use yarnsim::policy::Registry;

use crate::support::Folder;

/// Runs an app's stages, and notes its headroom in MB whenever it has news.
struct Curious {
    stages: Box<dyn Master>,
    has_call: bool,
    told: Arc<Mutex<Vec<i64>>>,
}

impl Master for Curious {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        self.has_call |= self.stages.notify(context, news)?;
        Ok(true)
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        self.told.lock().unwrap().push(call.headroom().memory_mb());
        if std::mem::take(&mut self.has_call) { self.stages.call(call) } else { Ok(()) }
    }
}

/// What an app that takes two containers of 2 GiB is told, in a queue with a quarter of 32 GiB.
fn headrooms(key: &str, value: &str) -> Vec<i64> {
    let mut configuration = Configuration { defaults: Defaults::Yarn, ..Configuration::default() };
    for (key, value) in
        [("queues", "default,b"), ("default.capacity", "25"), ("b.capacity", "75"), (key, value)]
    {
        let property = Property { value: value.into(), ..Property::default() };
        configuration.properties.insert(format!("yarn.scheduler.capacity.root.{key}"), property);
    }
    let mut app = AppSpec::new("a");
    app.stages.push(StageSpec::new(2, Resources::new(2048, 1), Durations::Forever));
    let node = NodeSpec::new("n", Resources::new(32_768, 8));
    let events =
        [(0, EventKind::NodeAdd(node.into())), (0, EventKind::AppSubmit(app.into())), (5000, EventKind::End)];
    let told = Arc::new(Mutex::new(Vec::new()));
    let shared = told.clone();
    let registry = Registry::default().with_master(move |context| {
        Ok(Box::new(Curious { stages: Stages::launch(context)?, has_call: false, told: shared.clone() }))
    });
    let (harness, bookkeeping) =
        (Harness::new(registry, "capacity"), Bookkeeping::of(Implementation::Incremental));
    harness.replay(&Workload::of(events), &configuration, bookkeeping, Default::default(), &mut ()).unwrap();
    told.lock().unwrap().clone()
}

#[test]
fn headroom_is_nothing_before_the_first_scan_and_then_what_the_tightest_limit_leaves() {
    assert_eq!(headrooms("default.user-limit-factor", "0.75"), [0, 4096, 2048]);
    assert_eq!(headrooms("default.maximum-capacity", "15.625"), [0, 3072, 1024]);
    assert_eq!(headrooms("default.maximum-capacity", "100"), [0, 6144, 4096]);
}

#[test]
fn validate_gives_one_user_the_maximum_of_a_queue_that_has_no_guarantee() {
    let settings = json!({
        "yarn.scheduler.capacity.root.queues": "a,b", "yarn.scheduler.capacity.root.a.capacity": 100,
        "yarn.scheduler.capacity.root.a.user-limit-factor": 0.25, "yarn.scheduler.capacity.root.b.maximum-capacity": 50,
    });
    let folder = Folder::new();
    let scenario = json!({"policy": "capacity", "defaults": "yarn", "cluster": 2, "settings": settings});
    folder.write("s.json", scenario.to_string());
    let printed = folder.succeeds("validate s.json");
    for (queue, limit) in [("root.a", "one user 4096 MB"), ("root.b", "one user 8192 MB")] {
        assert!(printed.lines().any(|line| line.contains(queue) && line.contains(limit)), "{printed}");
    }
}
