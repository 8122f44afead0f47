use std::ops::{Index, IndexMut};

use super::id_list::Links;
use super::ids::{AppId, ContainerId, NodeId, RequestId, Table};
use crate::model::{Error, Locality, Millis, Resources, Result, StageLabel, limits};

/// Slots made at a time.
pub(super) const SLOTS_AHEAD: usize = 256;

/// A container that holds room on a node.
#[derive(Clone, Debug, Default)]
pub struct Container {
    /// Its size.
    pub size: Resources,
    /// Counts from 1 in order of allocation. Unlike its id, it is never used again.
    pub serial: u64,
    /// Counts in the order of first reservation or allocation, as YARN's container ids do.
    pub number: u64,
    /// When it was allocated.
    pub allocated_ms: Millis,
    /// Its app, which may have ended unless `running`.
    pub app: AppId,
    /// That app's [`order`](super::App::order).
    pub app_order: u32,
    /// The request that it answered.
    pub request: RequestId,
    /// Its node.
    pub node: NodeId,
    /// The part of the app that it belongs to.
    pub stage: StageLabel,
    /// Whether it counts for its app. If not, it only waits for its node to notice that it is gone.
    pub running: bool,
    /// Whether it is the extra room of an increase, about to be merged into another container.
    pub(super) is_increase: bool,
    /// The number of the task that its master [ran](super::AppContext::run) in it.
    pub task: u32,
    /// Whether `task` was chosen at allocation, as the waiting one whose own hosts were closest.
    pub has_task: bool,
    /// How close its node is to where its task would like to run, if that names a place.
    pub locality: Option<Locality>,
    /// How many of its request's containers were allocated before it.
    pub(super) ordinal: u32,
}

impl Container {
    /// Whether it is its app's master.
    pub fn is_master(&self) -> bool {
        self.stage == StageLabel::Master
    }
}

/// The slots of all containers, and the links of each node's and each app's list of them.
#[derive(Debug, Default)]
pub(super) struct Containers {
    table: Table<ContainerId, Container>,
    pub on_node: Links<ContainerId>,
    pub of_app: Links<ContainerId>,
    vacant: Vec<ContainerId>,
    /// Given up in this step. They can be read until it ends, so that an id means one container all through it.
    given_up: Vec<ContainerId>,
}

impl Containers {
    #[inline]
    pub fn get(&self, id: ContainerId) -> Option<&Container> {
        self.table.get(id)
    }

    #[inline]
    pub fn is_running(&self, id: ContainerId, serial: u64) -> bool {
        self.get(id).is_some_and(|container| container.serial == serial && container.running)
    }

    /// The most containers that there have been at once, or a few more.
    pub fn slots(&self) -> usize {
        self.table.len()
    }

    pub fn running(&self) -> impl Iterator<Item = &Container> {
        self.table.iter().filter(|container| container.running)
    }

    /// Makes slots before a step is timed, so that the engine's own growth is not charged to the policy.
    #[inline]
    pub fn prepare(&mut self) {
        if self.vacant.len() < SLOTS_AHEAD / 2 && self.table.len() < limits::LIVE_CONTAINERS {
            self.add_slots();
        }
    }

    #[cold]
    fn add_slots(&mut self) {
        let first = self.vacant.len();
        for _ in 0..SLOTS_AHEAD {
            let id = self.table.push(Container::default());
            self.on_node.reserve(id);
            self.of_app.reserve(id);
            self.vacant.push(id);
        }
        self.vacant[first..].reverse();
        self.given_up.reserve(self.table.len() - self.given_up.len());
    }

    #[inline]
    pub fn take_slot(&mut self) -> Result<ContainerId> {
        if self.vacant.is_empty() {
            self.prepare();
        }
        let too_many = || Error::limit(format!("more than {} live containers", limits::LIVE_CONTAINERS));
        self.vacant.pop().ok_or_else(too_many)
    }

    #[inline]
    pub fn give_up(&mut self, id: ContainerId) {
        self.given_up.push(id);
    }

    /// Those that gave up their room in this step.
    pub fn given_up(&self) -> impl Iterator<Item = &Container> {
        self.given_up.iter().map(|&id| &self.table[id])
    }

    #[inline]
    pub fn end_step(&mut self) {
        while let Some(id) = self.given_up.pop() {
            self.vacant.push(id);
        }
    }
}

impl Index<ContainerId> for Containers {
    type Output = Container;
    #[inline]
    fn index(&self, id: ContainerId) -> &Container {
        &self.table[id]
    }
}

impl IndexMut<ContainerId> for Containers {
    #[inline]
    fn index_mut(&mut self, id: ContainerId) -> &mut Container {
        &mut self.table[id]
    }
}
