//! Who may evict whom.

use rustc_hash::FxHashMap;

use crate::engine::{App, AppId, Cluster, ContainerId, Id, NodeId, Table, UserId};
use crate::model::Tier;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub user: UserId,
    pub preemptible: bool,
    pub priority: i32,
}

impl Standing {
    pub fn of(app: &App) -> Self {
        let (preemptible, priority) = (app.spec.tier != Tier::Preferred, app.spec.priority.unwrap_or(0));
        Self { user: app.user, preemptible, priority }
    }

    /// A bit for its user, which a few other users share.
    pub fn user_bit(self) -> u64 {
        1 << (self.user.index() % 64)
    }

    pub fn may_evict(self, victim: Self) -> bool {
        if self.preemptible == victim.preemptible {
            self.user == victim.user && self.priority > victim.priority
        } else {
            victim.preemptible
        }
    }
}

/// The standings met so far. In most workloads nobody may evict anybody, and no search is made.
#[derive(Default)]
pub(super) struct Standings {
    pub has_rivals: bool,
    /// Whether there was a task that is not preemptible, and one that is.
    met: [bool; 2],
    lowest_priorities: FxHashMap<(UserId, bool), i32>,
    of: Table<AppId, Standing>,
}

impl Standings {
    pub fn note(&mut self, app: AppId, standing: Standing) {
        *self.of.entry(app) = standing;
        let Standing { user, preemptible, priority } = standing;
        self.met[usize::from(preemptible)] = true;
        let lowest = self.lowest_priorities.entry((user, preemptible)).or_insert(priority);
        self.has_rivals |= *lowest != priority || self.met == [true; 2];
        *lowest = priority.min(*lowest);
    }

    /// A standing that outranks some of its own user's tasks; all others have the same victims, or none.
    pub fn class(&self, standing: Standing) -> Option<Standing> {
        Some(standing).filter(|own| self.lowest_priorities[&(own.user, own.preemptible)] < own.priority)
    }

    pub fn may_have_victims(&self, standing: Standing) -> bool {
        !standing.preemptible && self.met[1] || self.class(standing).is_some()
    }

    /// The running tasks on a host, each with its standing.
    pub fn tasks(&self, cluster: &Cluster, node: NodeId) -> impl Iterator<Item = (ContainerId, Standing)> {
        let running = cluster.containers_on(node).filter(|&task| cluster.container(task).running);
        running.map(|task| (task, self.of[cluster.container(task).app]))
    }
}
