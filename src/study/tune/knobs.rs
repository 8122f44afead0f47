//! The settings that matter under each scheduler.

use itertools::Itertools;

use super::keys::{CAPACITY, thousandths, value_in};
use super::ladders::{self, Ladder, PERCENTS};
use super::scheduler::{Scheduler, overrides_ordering, parent, sibling_percentages};
use super::space::{Knob, Lever};
use crate::model::{Configuration, Defaults};

const FAIR_PREEMPTION: &str = "yarn.scheduler.fair.preemption";
const MONITOR: &str = "yarn.resourcemanager.scheduler.monitor.enable";
const MASTER_PARTS: [f64; 8] = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9];
const RUNNING_APPS: [f64; 13] = [1., 2., 3., 5., 8., 10., 15., 20., 30., 50., 100., 200., 500.];
/// A percentage may be taken from each of so many of the largest siblings.
const DONORS: usize = 3;

/// The knobs of a policy's scheduler, for these queues, each with whether it is a leaf.
pub fn of_scheduler(policy: &str, configuration: &Configuration, queues: &[(String, bool)]) -> Vec<Knob> {
    let Some(scheduler) = Scheduler::of(policy) else { return Vec::new() };
    let mut list = List { configuration, queue: "root", knobs: Vec::new() };
    match scheduler {
        Scheduler::Fair => list.fair_scheduler(),
        Scheduler::Capacity => list.capacity_scheduler(),
    }
    for (queue, is_leaf) in queues {
        list.queue = queue;
        let siblings = scheduler.children(configuration, parent(queue));
        match (scheduler, siblings.contains(queue)) {
            (Scheduler::Fair, true) => list.fair_queue(*is_leaf),
            (Scheduler::Fair, false) => list.fair_defaults(),
            (Scheduler::Capacity, true) => list.capacity_queue(*is_leaf, &siblings),
            (Scheduler::Capacity, false) => {}
        }
    }
    list.knobs.retain(|knob| {
        knob.values.len() > 1 && !(knob.lever == Lever::Ordering && overrides_ordering(policy))
    });
    // Moving a percentage from one queue to another is the same knob as moving it back.
    let keys = |knob: &Knob| knob.donors.iter().chain([&knob.key]).cloned().sorted().collect_vec();
    list.knobs.into_iter().unique_by(keys).collect()
}

struct List<'a> {
    configuration: &'a Configuration,
    queue: &'a str,
    knobs: Vec<Knob>,
}

impl<'a> List<'a> {
    /// The value of the first of these keys that has one.
    fn text(&self, keys: &[&str]) -> Option<&'a str> {
        keys.iter().find_map(|key| value_in(self.configuration, key))
    }

    /// As a number, where a negative one is no limit.
    fn number(&self, keys: &[&str]) -> Option<f64> {
        self.text(keys).and_then(ladders::size_of).map(|size| if size < 0.0 { f64::INFINITY } else { size })
    }

    fn is_on(&self, key: &str) -> bool {
        self.text(&[key]).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    fn is_permissive(&self) -> bool {
        self.configuration.defaults == Defaults::Permissive
    }

    fn add(&mut self, lever: Lever, knob: Knob) {
        self.knobs.push(Knob { lever, queue: self.queue.to_owned(), ..knob });
    }

    /// Adds a number, which is set by the first of `keys` and has its value from any of them.
    fn add_number(&mut self, lever: Lever, keys: &[&str], unset: f64, sizes: &[f64]) {
        let now = self.number(keys).unwrap_or(unset);
        self.add(lever, Knob::ordered(keys[0].to_owned(), now, ladders::of(sizes.iter().copied(), "")));
    }

    fn add_flag(&mut self, lever: Lever, key: &str, unset: bool) {
        let is_on = if self.text(&[key]).is_some() { self.is_on(key) } else { unset };
        let values = [(0.0, "false".to_owned()), (1.0, "true".to_owned())];
        self.add(lever, Knob::ordered(key.to_owned(), f64::from(u8::from(is_on)), values));
    }

    fn add_maximum(&mut self, keys: &[&str], unit: &str) {
        let text = self.text(keys).filter(|text| !text.starts_with('-')).unwrap_or("100");
        let (now, ladder): (f64, Ladder) = match thousandths(text) {
            Some(now) => (now as f64 / 1000.0, ladders::of(PERCENTS, unit)),
            None => (1.0, ladders::multiples(text)),
        };
        self.add(Lever::Maximum, Knob::ordered(keys[0].to_owned(), now, ladder));
    }

    /// Has the latest knob turn a flag on, if it is off.
    fn needs(&mut self, flag: &'static str) {
        let switch = (!self.is_on(flag)).then_some(flag);
        self.knobs.last_mut().into_iter().for_each(|knob| knob.switch = switch);
    }

    fn fair_scheduler(&mut self) {
        self.add_flag(Lever::Preemption, FAIR_PREEMPTION, false);
        self.add_flag(Lever::Heartbeat, "yarn.scheduler.fair.assignmultiple", self.is_permissive());
        if self.text(&["allocations.userMaxAppsDefault"]).is_some() {
            self.add_number(
                Lever::RunningApps,
                &["allocations.userMaxAppsDefault"],
                f64::INFINITY,
                &RUNNING_APPS,
            );
        }
    }

    /// What reaches a queue that is made on demand.
    fn fair_defaults(&mut self) {
        self.queue = "root";
        self.add_number(Lever::Masters, &["allocations.queueMaxAMShareDefault"], 0.5, &MASTER_PARTS);
        self.add_number(
            Lever::RunningApps,
            &["allocations.queueMaxAppsDefault"],
            f64::INFINITY,
            &RUNNING_APPS,
        );
        self.add_preemption_timeout(&["allocations.defaultFairSharePreemptionTimeout"]);
    }

    /// The shorter it is, the more is preempted.
    fn add_preemption_timeout(&mut self, keys: &[&str]) {
        let now = self.number(keys).filter(|_| self.is_on(FAIR_PREEMPTION)).unwrap_or(f64::INFINITY);
        let ladder =
            [5., 10., 30., 60., 120., 300., 600.].map(|seconds: f64| (-seconds, seconds.to_string()));
        self.add(Lever::Preemption, Knob::ordered(keys[0].to_owned(), -now, ladder));
        self.needs(FAIR_PREEMPTION);
    }

    fn fair_queue(&mut self, is_leaf: bool) {
        let queue = self.queue;
        let key = |tag: &str| format!("allocations.{queue}.{tag}");
        let weight = self.number(&[&key("weight")]).unwrap_or(1.0);
        self.add(Lever::Share, Knob::ordered(key("weight"), weight, ladders::around(weight, "")));
        if let Some(minimum) = self.text(&[&key("minResources")]).filter(|text| !text.contains('%')) {
            self.add(Lever::Share, Knob::ordered(key("minResources"), 1.0, ladders::multiples(minimum)));
        }
        self.add_maximum(&[&key("maxResources"), "allocations.queueMaxResourcesDefault"], "%");
        let apps = [&key("maxRunningApps"), "allocations.queueMaxAppsDefault"];
        self.add_number(Lever::RunningApps, &apps, f64::INFINITY, &RUNNING_APPS);
        if !is_leaf {
            return;
        }
        self.add_number(
            Lever::Masters,
            &[&key("maxAMShare"), "allocations.queueMaxAMShareDefault"],
            0.5,
            &MASTER_PARTS,
        );
        let policy = |queue: &str| {
            let keys = [
                &format!("allocations.{queue}.schedulingPolicy"),
                "allocations.defaultQueueSchedulingPolicy",
            ];
            self.text(&keys).unwrap_or("fair")
        };
        // YARN drops a `drf` queue below any other kind.
        let orders = if policy(parent(queue)).eq_ignore_ascii_case("drf") { 3 } else { 2 };
        self.add(
            Lever::Ordering,
            Knob::choice(key("schedulingPolicy"), policy(queue), &["fair", "fifo", "drf"][..orders]),
        );
        self.add_preemption_timeout(&[
            &key("fairSharePreemptionTimeout"),
            "allocations.defaultFairSharePreemptionTimeout",
        ]);
        let threshold =
            [&key("fairSharePreemptionThreshold"), "allocations.defaultFairSharePreemptionThreshold"];
        self.add_number(Lever::Preemption, &threshold, 0.5, &[0.5, 0.8, 1.0]);
    }

    fn capacity_scheduler(&mut self) {
        self.add_flag(Lever::Preemption, MONITOR, false);
        let key = |name: &str| format!("yarn.resourcemanager.monitor.capacity.preemption.{name}");
        self.add_number(Lever::Preemption, &[&key("natural_termination_factor")], 0.2, &[0.2, 0.5, 1.0]);
        self.needs(MONITOR);
        let delay = if self.is_permissive() { 0.0 } else { 40.0 };
        self.add_number(
            Lever::Locality,
            &[&format!("{CAPACITY}.node-locality-delay")],
            delay,
            &[0., 5., 10., 20.],
        );
        let per_user = format!("{CAPACITY}.user.max-parallel-apps");
        if self.text(&[&per_user]).is_some() {
            self.add_number(Lever::RunningApps, &[&per_user], f64::INFINITY, &RUNNING_APPS);
        }
    }

    fn capacity_queue(&mut self, is_leaf: bool, siblings: &[String]) {
        let queue = self.queue;
        let key = |name: &str| format!("{CAPACITY}.{queue}.{name}");
        let capacity = self.text(&[&key("capacity")]).unwrap_or("0");
        if let Some(weight) =
            capacity.strip_suffix('w').and_then(ladders::size_of).filter(|_| siblings.len() > 1)
        {
            self.add(Lever::Share, Knob::ordered(key("capacity"), weight, ladders::around(weight, "w")));
        }
        for donor in sibling_percentages(self.configuration, &key("capacity")).into_iter().take(DONORS) {
            let [now, theirs] = [&key("capacity"), &donor].map(|key| self.number(&[key]).unwrap_or(0.0));
            let percents =
                (1..20).map(|step| f64::from(step * 5)).filter(|percent| percent + 1.0 <= now + theirs);
            let knob = Knob::ordered(key("capacity"), now, ladders::of(percents, ""));
            self.add(Lever::Share, Knob { donors: vec![donor], ..knob });
        }
        self.add_maximum(&[&key("maximum-capacity")], "");
        let (masters, factor) = if self.is_permissive() { (0.5, f64::INFINITY) } else { (0.1, 1.0) };
        let numbers: [(_, _, _, &[f64]); 4] = [
            (Lever::RunningApps, "max-parallel-apps", f64::INFINITY, &RUNNING_APPS),
            (Lever::Masters, "maximum-am-resource-percent", masters, &MASTER_PARTS),
            (Lever::UserFactor, "user-limit-factor", factor, &[0.5, 1., 1.5, 2., 3., 5., 10.]),
            (Lever::UserMinimum, "minimum-user-limit-percent", 100.0, &[10., 20., 25., 50., 100.]),
        ];
        for (lever, name, unset, sizes) in numbers.into_iter().take(if is_leaf { usize::MAX } else { 1 }) {
            self.add_number(lever, &[&key(name), &format!("{CAPACITY}.{name}")], unset, sizes);
        }
        if is_leaf {
            let order = self.text(&[&key("ordering-policy")]).unwrap_or("fifo");
            self.add(Lever::Ordering, Knob::choice(key("ordering-policy"), order, &["fifo", "fair"]));
        }
    }
}
