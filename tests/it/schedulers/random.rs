//! Random configurations of both schedulers. The seed names each.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use yarnsim::harness::Features;
use yarnsim::model::{Configuration, Defaults, Element, Property};

/// These would keep most apps of a large workload out of the ordered sets.
const RUNNING_APP_LIMITS: [&str; 4] =
    ["userMaxAppsDefault", "maxRunningApps", "user.max-parallel-apps", "max-parallel-apps"];

pub struct Maker {
    random: ChaCha8Rng,
    configuration: Configuration,
    features: Features,
    /// Whether a hundred queues are made on demand below the root.
    has_teams: bool,
}

fn element(tag: &str, text: &str) -> Element {
    Element { tag: tag.into(), text: text.into(), ..Element::default() }
}

impl Maker {
    pub fn new(seed: u64) -> Self {
        let mut maker = Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            configuration: Configuration::default(),
            features: Features::default(),
            has_teams: false,
        };
        maker.configuration.defaults = maker.pick(&[Defaults::Yarn, Defaults::Yarn, Defaults::Permissive]);
        maker.features.resource_types =
            ["gpu", "fpga", "disk"][..maker.pick(&[0, 0, 0, 1, 3])].iter().map(|&name| name.into()).collect();
        maker.features.resizes = true;
        maker.set("yarn.scheduler.maximum-allocation-mb", "16384");
        maker.set("yarn.scheduler.maximum-allocation-vcores", "16");
        maker
    }

    /// For a large workload. With an odd seed, enough queues are made on demand to split the root's ordered set.
    pub fn large(seed: u64) -> Self {
        let mut maker = Self::new(seed);
        maker.features.large = true;
        maker.has_teams = seed % 2 == 1;
        if maker.has_teams {
            maker.set("yarn.scheduler.capacity.root.auto-queue-creation-v2.enabled", "true");
            maker.features.queues.extend((0..100).map(|index| format!("root.team{index}")));
        }
        maker
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).unwrap()
    }

    fn sometimes(&mut self) -> bool {
        self.random.random_ratio(1, 3)
    }

    /// Whether to give an optional setting.
    fn varies(&mut self, key: &str) -> bool {
        self.sometimes() && !(self.features.large && RUNNING_APP_LIMITS.contains(&key))
    }

    fn set(&mut self, key: &str, value: &str) {
        self.configuration
            .properties
            .insert(key.into(), Property { value: value.into(), ..Property::default() });
    }

    /// Sometimes sets each key under a prefix to one of its values.
    fn vary(&mut self, prefix: &str, keys: &[(&str, &[&str])]) {
        for (key, values) in keys {
            if self.varies(key) {
                let value = self.pick(values);
                self.set(&format!("{prefix}{key}"), value);
            }
        }
    }

    fn elements(&mut self, tags: &[(&str, &[&str])]) -> Vec<Element> {
        let chosen: Vec<_> = tags.iter().filter(|(tag, _)| self.varies(tag)).collect();
        chosen.into_iter().map(|(tag, texts)| element(tag, self.pick(texts))).collect()
    }

    pub fn fair(mut self) -> (Configuration, Features) {
        self.vary(
            "yarn.scheduler.fair.",
            &[
                ("assignmultiple", &["true", "false"]),
                ("dynamic.max.assign", &["true", "false"]),
                ("max.assign", &["2", "-1"]),
                ("sizebasedweight", &["true"]),
                ("update-interval-ms", &["300", "2000"]),
                ("reservable-nodes", &["0", "0.5", "1"]),
                ("waitTimeBeforeKill", &["0", "1500"]),
                ("waitTimeBeforeNextStarvationCheck", &["500"]),
                ("preemption.cluster-utilization-threshold", &["0.1", "0.5"]),
                ("am.preemption", &["false"]),
            ],
        );
        for (keys, values) in [
            (&["locality.threshold.node", "locality.threshold.rack"][..], ["0.3", "1"]),
            (&["preemption"], ["true"; 2]),
        ] {
            if self.sometimes() {
                let value = self.pick(&values);
                keys.iter().for_each(|key| self.set(&format!("yarn.scheduler.fair.{key}"), value));
            }
        }
        let order = self.pick(&["fair", "drf"]);
        let mut top = self.elements(&[
            ("userMaxAppsDefault", &["1", "3"]),
            ("queueMaxAMShareDefault", &["-1", "0.2", "0.9"]),
        ]);
        top.extend([
            element("defaultQueueSchedulingPolicy", order),
            element("defaultFairSharePreemptionTimeout", "1"),
        ]);
        top.extend(self.fair_children("root", 2));
        self.features.queues.extend(["default", "made.later", "root"].map(String::from));
        self.configuration.allocations = Some(Element { children: top, ..element("allocations", "") });
        (self.configuration, self.features)
    }

    fn fair_children(&mut self, parent: &str, depth: u32) -> Vec<Element> {
        let count = self.pick(&[1, 2, 3]);
        let child = |name: &&str| {
            let mut children = self.elements(&[
                ("weight", &["0", "0.5", "3"]),
                ("minResources", &["4096 mb, 2 vcores", "20000 mb, 10 vcores"]),
                ("maxResources", &["50%", "memory-mb=9000, vcores=6", "memory-mb=30%, vcores=80%"]),
                ("maxRunningApps", &["1", "2"]),
                ("minSharePreemptionTimeout", &["0", "2"]),
                ("fairSharePreemptionThreshold", &["0.9", "1"]),
            ]);
            let path = format!("{parent}.{name}");
            if depth > 1 && self.sometimes() {
                children.extend(self.fair_children(&path, depth - 1));
            } else {
                children.extend(
                    self.elements(&[("schedulingPolicy", &["fair", "fifo"]), ("maxAMShare", &["0.1", "1"])]),
                );
                self.features.queues.push(path);
            }
            Element { attributes: vec![("name".into(), (*name).into())], children, ..element("queue", "") }
        };
        ["b", "a", "c"][..count].iter().map(child).collect()
    }

    pub fn capacity(mut self) -> (Configuration, Features) {
        self.vary(
            "yarn.scheduler.capacity.",
            &[
                ("resource-calculator", &["DominantResourceCalculator", "DefaultResourceCalculator"]),
                ("node-locality-delay", &["0", "2"]),
                ("rack-locality-additional-delay", &["0", "3"]),
                ("rack-locality-full-reset", &["false"]),
                ("per-node-heartbeat.maximum-offswitch-assignments", &["3", "100"]),
                ("reservations-continue-look-all-nodes", &["false"]),
                ("user.max-parallel-apps", &["1", "3"]),
                ("maximum-am-resource-percent", &["0.3", "1"]),
            ],
        );
        self.set("yarn.cluster.max-application-priority", "10");
        if self.sometimes() {
            self.set("yarn.resourcemanager.scheduler.monitor.enable", "true");
            for (key, value) in [
                ("monitoring_interval", "700"),
                ("max_wait_before_kill", "1000"),
                ("total_preemption_per_round", "0.6"),
            ] {
                self.set(&format!("yarn.resourcemanager.monitor.capacity.preemption.{key}"), value);
            }
        }
        if self.sometimes() {
            self.set("yarn.node-labels.enabled", "true");
            self.features.partitions = vec!["fast".into()];
        }
        self.capacity_children("root", 2);
        self.features.queues.push("root.made".into());
        (self.configuration, self.features)
    }

    fn capacity_children(&mut self, parent: &str, depth: u32) {
        let prefix = |path: &str| format!("yarn.scheduler.capacity.{path}.");
        let capacities = self.pick(&[&["100"][..], &["70", "30"], &["10", "45", "45"], &["1w", "3w"]]);
        // A queue that is made on demand has a weight, which is worth nothing beside percentages.
        let capacities = if self.has_teams && parent == "root" { &["1w", "3w"] } else { capacities };
        let names = &["b", "a", "c"][..capacities.len()];
        self.set(&format!("{}queues", prefix(parent)), &names.join(","));
        self.vary(
            &prefix(parent),
            &[("ordering-policy", &["priority-utilization"]), ("auto-queue-creation-v2.enabled", &["true"])],
        );
        for (name, capacity) in names.iter().zip(capacities) {
            let path = format!("{parent}.{name}");
            for key in ["capacity", "accessible-node-labels.fast.capacity"] {
                self.set(&format!("{}{key}", prefix(&path)), capacity);
            }
            self.vary(
                &prefix(&path),
                &[("maximum-capacity", &["75", "90"]), ("priority", &["5"]), ("max-parallel-apps", &["2"])],
            );
            if depth > 1 && self.sometimes() {
                self.capacity_children(&path, depth - 1);
                continue;
            }
            let (order, factor) =
                (self.pick(&["fair", "fair", "fifo"]), self.pick(&["1", "2.5", "10", "-1"]));
            self.set(&format!("{}ordering-policy", prefix(&path)), order);
            self.set(&format!("{}user-limit-factor", prefix(&path)), factor);
            self.vary(
                &prefix(&path),
                &[
                    ("ordering-policy.fair.enable-size-based-weight", &["true"]),
                    ("minimum-user-limit-percent", &["25", "50"]),
                    ("user-settings.bob.weight", &["0.5", "1.5"]),
                ],
            );
            self.features.queues.push(path);
        }
    }
}
