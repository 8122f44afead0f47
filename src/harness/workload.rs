//! Random nodes and apps.

use std::ops::RangeInclusive;

use rand::RngExt;

use super::changes::{ChangeMaker, Changes};
use super::dice::Dice;
use super::framework;
use crate::model::{
    AppSpec, Constraint, ConstraintRule, Durations, Event, EventKind, HostMode, Millis, Name, NodeSpec,
    Origin, Placement, Predecessor, Resources, StageSpec, Tier,
};

const RACKS: [&str; 3] = ["/r0", "/r1", "/r2"];
const USERS: [&str; 3] = ["ann", "bob", "cyd"];
const DISKS: [&str; 3] = ["ssd", "hdd", "nvme"];

/// The extent of a workload.
struct Scale {
    nodes: RangeInclusive<u32>,
    apps: RangeInclusive<u32>,
    node_memories_mb: &'static [i64],
    /// Apps arrive, and nodes come and go, within this time.
    arrivals_ms: Millis,
}

const SMALL: Scale =
    Scale { nodes: 1..=7, apps: 2..=12, node_memories_mb: &[4096, 6144, 8192, 16_384], arrivals_ms: 20_000 };
/// Its nodes are small and its time is short, so that a debug build can audit every step.
const LARGE: Scale = Scale {
    nodes: 170..=200,
    apps: 130..=160,
    node_memories_mb: &[1024, 1024, 2048, 4096],
    arrivals_ms: 5000,
};

/// What a random workload may hold besides nodes that come and go, managed and unmanaged apps of
/// three users (`ann`, `bob` and `cyd`), priorities, stage chains, delays, locality and kills.
#[derive(Clone, Debug, Default)]
pub struct Features {
    /// The queues that apps ask for; without any, `default`.
    pub queues: Vec<String>,
    /// Resource types besides memory and vcores.
    pub resource_types: Vec<String>,
    /// Node labels. Each is exclusive or not, by the seed.
    pub partitions: Vec<String>,
    /// Running containers ask for new sizes.
    pub resizes: bool,
    /// Half the stages are gangs, most have estimates, and some apps follow others.
    pub gangs: bool,
    /// Host attributes and maintenance; jobs, tiers and constraints.
    pub constraints: bool,
    /// Most apps are MapReduce, Spark or elastic ones, and so nodes report containers at once.
    pub framework_apps: bool,
    /// Hundreds of nodes and apps, most of them alike. That is enough to split an ordered set (32 keys)
    /// and to fill several words of the heartbeat ring (64 nodes each).
    pub large: bool,
    /// Half the stages have hosts for each task, and their tasks run longer elsewhere.
    pub task_hosts: bool,
    /// What changes while it runs.
    pub changes: Changes,
}

/// Events that can be replayed many times.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// The seed of each run, which a failure prints.
    pub seed: u64,
    /// In order of time.
    pub events: Vec<Event>,
    /// The names of the resource types from index 2 on.
    pub resource_types: Vec<String>,
    /// If set, masters act only on a heartbeat of their own.
    pub master_heartbeat_ms: Option<Millis>,
}

impl Workload {
    /// A workload of these events, each with its time. Those of one time keep their order.
    pub fn of(events: impl IntoIterator<Item = (Millis, EventKind)>) -> Self {
        let event = |(at_ms, kind)| Event { at_ms, origin: Origin::default(), kind };
        let mut events: Vec<_> = events.into_iter().map(event).collect();
        events.sort_by_key(|event| event.at_ms);
        Self { events, ..Self::default() }
    }

    /// Up to 7 nodes of 4 to 16 GB, and up to 12 apps that arrive within 20 s and often ask for more
    /// than there is. A [large](Features::large) one has up to 200 nodes of 1 to 4 GB and up to 160 apps,
    /// and ends after 10 s.
    pub fn random(seed: u64, features: &Features) -> Self {
        let mut dice = Dice::new(seed, 0, 1);
        dice.grain_ms = dice.pick(&[1, 100, 500]);
        let scale = if features.large { &LARGE } else { &SMALL };
        let mut maker = Maker { dice, features, scale, events: Vec::new(), exclusive: Vec::new() };
        maker.exclusive = features.partitions.iter().map(|_| maker.dice.one_in(2)).collect();
        (0..maker.dice.random.random_range(scale.nodes.clone())).for_each(|index| maker.node_life(index));
        (0..maker.dice.random.random_range(scale.apps.clone())).for_each(|index| maker.app_life(index));
        let Features { changes, queues, partitions, .. } = features;
        ChangeMaker { changes, queues, partitions, span_ms: scale.arrivals_ms }
            .add_to(&mut maker.events, &mut Dice::new(seed, 2, maker.dice.grain_ms));
        if features.large {
            // Under a limit on running apps, so many could take hours.
            maker.events.push((2 * scale.arrivals_ms, EventKind::End));
        } else if maker.dice.one_in(2) {
            let at_ms = 2 * scale.arrivals_ms + maker.dice.time_ms(scale.arrivals_ms);
            maker.events.push((at_ms, EventKind::End));
        }
        Self {
            seed,
            resource_types: features.resource_types.clone(),
            master_heartbeat_ms: maker.dice.one_in(8).then_some(1000),
            ..Self::of(maker.events)
        }
    }
}

struct Maker<'a> {
    dice: Dice,
    features: &'a Features,
    scale: &'a Scale,
    events: Vec<(Millis, EventKind)>,
    exclusive: Vec<bool>,
}

impl Maker<'_> {
    /// Whether a node, an app or a container follows the crowd. A ring or an ordered set holds only
    /// what is alike, so only a crowd makes it large.
    fn conforms(&mut self) -> bool {
        self.features.large && !self.dice.one_in(4)
    }

    fn host(&mut self) -> Name {
        format!("n{}", self.dice.random.random_range(0..*self.scale.nodes.end())).into()
    }

    fn partition(&mut self, one_in: u32) -> Option<Name> {
        let labels = &self.features.partitions;
        (!labels.is_empty() && self.dice.one_in(one_in)).then(|| self.dice.pick(labels).into())
    }

    fn resources(&mut self, memories_mb: &[i64], vcores: &[i64], further: &[i64]) -> Resources {
        let size = Resources::new(self.dice.pick(memories_mb), self.dice.pick(vcores));
        (0..self.features.resource_types.len())
            .fold(size, |size, kind| size.with(2 + kind, self.dice.pick(further)))
    }

    fn container_size(&mut self) -> Resources {
        if self.conforms() {
            return Resources::new(1024, 1);
        }
        self.resources(
            &[512, 1024, 1024, 1500, 2048, 2048, 3072, 4096],
            &[1, 1, 1, 2, 3],
            &[0, 0, 0, 0, 1, 2],
        )
    }

    /// The first node stays throughout, and is labelled with no partition.
    fn node_life(&mut self, index: u32) {
        let mut at_ms =
            if index > 0 && self.dice.one_in(4) { self.dice.time_ms(self.scale.arrivals_ms / 2) } else { 0 };
        loop {
            let node = self.node(index, at_ms);
            let name = node.name.clone();
            self.events.push((at_ms, EventKind::NodeAdd(Box::new(node))));
            while self.features.constraints && self.dice.one_in(4) {
                at_ms += self.dice.time_ms(self.scale.arrivals_ms / 2);
                let modes = [HostMode::None, HostMode::Scheduled, HostMode::Draining, HostMode::Drained];
                let mode = self.dice.pick(&modes);
                let outage_at_ms = self.dice.one_in(4).then(|| at_ms + self.dice.time_ms(10 * 60_000));
                self.events
                    .push((at_ms, EventKind::NodeMaintenance { node: name.clone(), mode, outage_at_ms }));
            }
            if index == 0 || !self.dice.one_in(4) {
                return;
            }
            at_ms += self.dice.time_ms(self.scale.arrivals_ms);
            self.events.push((at_ms, EventKind::NodeRemove { node: name }));
            if self.dice.one_in(2) {
                return;
            }
            at_ms += self.dice.time_ms(self.scale.arrivals_ms / 4);
        }
    }

    fn node(&mut self, index: u32, at_ms: Millis) -> NodeSpec {
        let size = self.resources(self.scale.node_memories_mb, &[4, 8, 16], &[0, 2, 4, 8]);
        let mut node = NodeSpec::new(format!("n{index}"), size);
        node.rack = self.dice.pick(&RACKS).into();
        node.heartbeat_ms =
            if self.conforms() { 1000 } else { self.dice.pick(&[500, 1000, 1000, 1000, 1700, 3000]) };
        node.first_heartbeat_ms =
            self.dice.one_in(2).then(|| at_ms + self.dice.time_ms(2 * node.heartbeat_ms));
        if index > 0 && !self.exclusive.is_empty() && self.dice.one_in(3) {
            let label = self.dice.index(self.exclusive.len());
            (node.partition, node.exclusive) =
                (self.features.partitions[label].as_str().into(), self.exclusive[label]);
        }
        if self.features.constraints {
            node.attributes.push(("host".into(), node.name.clone()));
            if !self.dice.one_in(6) {
                node.attributes.push(("rack".into(), node.rack.clone()));
            }
            for _ in 0..self.dice.pick(&[0, 1, 1, 2, 3]) {
                node.attributes.push(("disk".into(), self.dice.pick(&DISKS).into()));
            }
            if index > 0 && self.dice.one_in(8) {
                node.attributes.push(("dedicated".into(), "*/pool".into()));
            }
        }
        node
    }

    fn app_life(&mut self, index: u32) {
        let at_ms = if self.conforms() || self.dice.one_in(4) {
            0
        } else {
            self.dice.time_ms(self.scale.arrivals_ms)
        };
        let mut app = AppSpec::new(format!("a{index:02}"));
        if !self.features.queues.is_empty() {
            let crowds = self.features.large && self.dice.one_in(2);
            let queue = if crowds { 0 } else { self.dice.index(self.features.queues.len()) };
            app.queue = self.features.queues[queue].as_str().into();
        }
        app.user = self.dice.pick(&USERS).into();
        app.priority = self.dice.pick(&[None, None, Some(0), Some(1), Some(5)]);
        app.partition = self.partition(4);
        app.master = self.dice.one_in(2).then(|| self.resources(&[512, 1024, 2048], &[1], &[0]));
        app.lifetime_ms = self.dice.one_in(8).then(|| self.dice.time_ms(self.scale.arrivals_ms));
        if self.features.constraints {
            app.job = self.dice.one_in(2).then(|| "shared".into());
            app.tier =
                self.dice.pick(&[Tier::Preferred, Tier::Preemptible, Tier::Preemptible, Tier::Revocable]);
        }
        if self.features.framework_apps && !self.dice.one_in(5) {
            let sizes = [self.container_size(), self.container_size()];
            app.behaviour = Some(Box::new(framework::behaviour(&mut self.dice, sizes)));
        }
        for stage in 0..if app.behaviour.is_some() { 0 } else { self.dice.pick(&[1, 1, 2, 3]) } {
            let mut spec = self.stage(stage);
            spec.repeat = app.lifetime_ms.is_some() && self.dice.one_in(2);
            if self.features.gangs {
                spec.is_gang = !spec.repeat && self.dice.one_in(2);
                spec.estimate_ms = (!self.dice.one_in(4)).then(|| self.dice.time_ms(20_000));
            }
            while self.features.resizes && self.dice.one_in(3) {
                let (container, resources) =
                    (self.dice.random.random_range(0..spec.count), self.container_size());
                let at_ms = at_ms + self.dice.time_ms(self.scale.arrivals_ms / 2);
                self.events
                    .push((at_ms, EventKind::Resize { app: app.name.clone(), stage, container, resources }));
            }
            app.stages.push(spec);
        }
        if self.features.gangs && index > 0 && self.dice.one_in(6) {
            let before = format!("a{:02}", self.dice.index(index as usize)).into();
            app.predecessor = Some(Box::new(Predecessor { app: before, think_ms: self.dice.time_ms(3000) }));
        }
        let kill = self
            .dice
            .one_in(6)
            .then(|| (at_ms + self.dice.time_ms(self.scale.arrivals_ms), app.name.clone()));
        self.events.push((at_ms, EventKind::AppSubmit(Box::new(app))));
        self.events.extend(kill.map(|(at_ms, app)| (at_ms, EventKind::AppKill { app })));
    }

    fn stage(&mut self, index: u32) -> StageSpec {
        let count = self.dice.pick(&[1, 2, 3, 5, 9]);
        let durations = match self.dice.index(16) {
            0 => Durations::Forever,
            1..=4 => Durations::Each((0..count).map(|_| self.dice.time_ms(12_000)).collect()),
            _ => Durations::Same(self.dice.time_ms(12_000)),
        };
        let mut stage = StageSpec::new(count, self.container_size(), durations);
        stage.priority = self.dice.pick(&[1, 1, 2, 3]);
        stage.after = (0..index).filter(|_| self.dice.one_in(2)).collect();
        stage.delay_ms = if self.dice.one_in(5) { self.dice.time_ms(3000) } else { 0 };
        stage.not_before_ms = if self.dice.one_in(10) { self.dice.time_ms(8000) } else { 0 };
        let mut placement = Placement { partition: self.partition(8), ..Placement::default() };
        if self.features.task_hosts && self.dice.one_in(2) {
            let hosts = |_| (0..self.dice.index(4)).map(|_| self.host()).collect();
            placement.task_hosts = (0..count).map(hosts).collect();
            (placement.rack_local_factor, placement.off_switch_factor) = (Some(1.25), Some(2.0));
        } else if self.dice.one_in(4) {
            placement.hosts = (0..self.dice.index(3)).map(|_| self.host()).collect();
            placement.racks = (0..self.dice.index(2)).map(|_| self.dice.pick(&RACKS).into()).collect();
            placement.strict = placement.hosts.len() + placement.racks.len() > 0 && self.dice.one_in(4);
        }
        if self.features.constraints {
            placement.constraints = self.constraints();
        }
        stage.placement = (placement != Placement::default()).then(|| Box::new(placement));
        stage
    }

    fn constraints(&mut self) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        let hosts = ["n0", "n1", "n2"];
        for (attribute, values) in [("host", hosts), ("rack", RACKS), ("disk", DISKS)] {
            let rule = match self.dice.index(10) {
                0 | 1 => ConstraintRule::Limit(self.dice.pick(&[1, 1, 2, 3])),
                2 => ConstraintRule::Values {
                    negated: self.dice.one_in(2),
                    values: (0..=self.dice.index(2)).map(|_| self.dice.pick(&values).into()).collect(),
                },
                _ => continue,
            };
            constraints.push(Constraint { attribute: attribute.into(), rule });
        }
        if self.dice.one_in(16) {
            let rule = ConstraintRule::Values { negated: false, values: vec!["*/pool".into()] };
            constraints.push(Constraint { attribute: "dedicated".into(), rule });
        }
        constraints
    }
}
