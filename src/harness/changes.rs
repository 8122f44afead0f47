//! Random changes to a running cluster. They have a random stream of their own, so a seed keeps its nodes and
//! apps whichever of them are turned on.

use std::sync::Arc;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::dice::Dice;
use crate::model::{AppSpec, Configuration, EventKind, Millis, Name, NodeSpec, Reload, Resources, VCORES};

/// What may change while a random workload runs, and what apps may ask of YARN besides containers.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Stages want more or fewer containers and hand some back, nodes are resized and drained, and apps are moved,
    /// get other priorities, log their headrooms, and ask for lifetimes and for partitions for their masters.
    pub everyday: bool,
    /// The configurations that may be reloaded. The log calls them `conf0`, `conf1` and so on.
    pub reloads: Vec<Arc<Configuration>>,
    /// The names that apps may be given.
    pub app_names: Vec<String>,
}

impl Changes {
    /// All that need no configurations or names.
    pub fn all() -> Self {
        Self { everyday: true, ..Self::default() }
    }
}

pub(super) struct ChangeMaker<'a> {
    pub changes: &'a Changes,
    pub queues: &'a [String],
    pub partitions: &'a [String],
    /// Changes come within this time of the node or app that they are about.
    pub span_ms: Millis,
}

impl ChangeMaker<'_> {
    pub fn add_to(&self, events: &mut Vec<(Millis, EventKind)>, dice: &mut Dice) {
        let mut made = Vec::new();
        for (index, (at_ms, event)) in events.iter_mut().enumerate() {
            let changes = match event {
                EventKind::NodeAdd(node) => self.of_node(dice, node, index == 0),
                EventKind::AppSubmit(app) => self.of_app(dice, app),
                _ => continue,
            };
            made.extend(changes.into_iter().map(|change| (*at_ms, change)));
        }
        let reloads = &self.changes.reloads;
        for _ in 0..times(dice, !reloads.is_empty(), &[1, 2, 3, 5]) {
            let index = dice.index(reloads.len());
            let reload = Reload::new(format!("conf{index}"), reloads[index].clone());
            made.push((dice.time_ms(self.span_ms), EventKind::Reconfigure(Box::new(reload))));
        }
        events
            .extend(made.into_iter().map(|(from_ms, change)| (from_ms + dice.time_ms(self.span_ms), change)));
    }

    fn of_node(&self, dice: &mut Dice, spec: &NodeSpec, is_first: bool) -> Vec<EventKind> {
        let (node, mut made) = (|| spec.name.clone(), Vec::new());
        for _ in 0..times(dice, self.changes.everyday, &[0, 0, 1, 2]) {
            let quarters =
                Resources::uniform(dice.pick(&[1, 2, 4, 6])).with(VCORES, dice.pick(&[1, 4, 4, 8]));
            let resources = spec.resources.zip(&quarters, |amount, quarters| amount * quarters / 4);
            made.push(EventKind::NodeResize { node: node(), resources });
        }
        for _ in 0..times(dice, self.changes.everyday && !is_first, &[0, 0, 0, 1, 1, 2]) {
            let timeout_ms = dice.pick(&[None, None, Some(0), Some(3000), Some(10_000), Some(60_000)]);
            made.push(EventKind::NodeDrain {
                node: node(),
                timeout_ms,
                waits_for_apps: dice.random.random_ratio(2, 3),
            });
        }
        made
    }

    fn of_app(&self, dice: &mut Dice, spec: &mut AppSpec) -> Vec<EventKind> {
        let is_on = self.changes.everyday;
        spec.given_name = sometimes(dice, true, &self.changes.app_names).map(Name::from);
        spec.master_partition = sometimes(dice, is_on, self.partitions).map(Name::from);
        spec.lifetime_s = sometimes(dice, is_on, &[0, 1, 3, 5, 8, 12, 20, 40, 1000]);
        let (app, mut made) = (|| spec.name.clone(), Vec::new());
        // A framework app has no stages, and must ignore these.
        for stage in 0..spec.stages.len().max(1) as u32 {
            for _ in 0..times(dice, is_on, &[0, 0, 1, 3]) {
                made.push(EventKind::StageWant { app: app(), stage, missing: dice.pick(&[0, 0, 1, 2, 6]) });
            }
            for _ in 0..times(dice, is_on, &[0, 0, 1, 3]) {
                made.push(EventKind::Release {
                    app: app(),
                    stage,
                    container: dice.random.random_range(0..4),
                });
            }
        }
        made.extend((0..times(dice, is_on, &[0, 1, 3])).map(|_| EventKind::Headroom { app: app() }));
        for _ in 0..times(dice, is_on, &[0, 0, 1, 3]) {
            let queue = self.queues.choose(&mut dice.random).map_or("default", String::as_str);
            let queue = if dice.one_in(10) { "nowhere" } else { queue };
            made.push(EventKind::AppMove { app: app(), queue: queue.into() });
        }
        for _ in 0..times(dice, is_on, &[0, 0, 1, 2]) {
            made.push(EventKind::AppPriority { app: app(), priority: dice.pick(&[0, 1, 3, 5, 20]) });
        }
        made
    }
}

/// How often something happens: never if it is turned off.
fn times(dice: &mut Dice, is_on: bool, choices: &[u32]) -> u32 {
    if is_on { dice.pick(choices) } else { 0 }
}

fn sometimes<T: Clone>(dice: &mut Dice, is_on: bool, choices: &[T]) -> Option<T> {
    choices.choose(&mut dice.random).filter(|_| is_on && dice.one_in(3)).cloned()
}
