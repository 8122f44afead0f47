//! `FSLeafQueue.updateStarvedApps`: which attempts have lacked their fair share or their leaf's minimum for
//! too long, and by how much.

use crate::engine::{Actions, AppId, QueueId, Table, Wanted};
use crate::model::{Millis, Resources};
use crate::policy::fair::index::{Index, Walk};
use crate::policy::fair::rules::starvation::{self, less};
use crate::policy::fair::state::{State, View};

#[derive(Debug, Default)]
pub struct Lacks {
    pub fair: Resources,
    pub min: Resources,
    /// When it last had the part of its fair share that is promised.
    pub satisfied_ms: Millis,
    /// After a search for victims it is left alone until then.
    pub rests_until_ms: Millis,
}

/// One look at every leaf.
pub struct Survey<'a, 'b> {
    pub lacks: &'a mut Table<AppId, Lacks>,
    pub state: &'a mut State,
    pub index: &'a mut Index,
    pub actions: &'a mut Actions<'b>,
    /// What it has found. An attempt may be there twice.
    pub starved: Vec<AppId>,
}

impl Survey<'_, '_> {
    pub fn run(mut self) -> Vec<AppId> {
        for leaf in self.actions.queues().ids() {
            if self.state.queues[leaf].config.is_leaf {
                let walk = self.index.walk_attempts(self.state.view(self.actions), leaf);
                let fair_lacks = self.find_fair_lacks(leaf, walk.clone());
                self.find_min_lacks(leaf, walk, &fair_lacks);
            }
        }
        self.starved
    }

    fn view(&self) -> View<'_> {
        self.state.view(self.actions)
    }

    fn next_awake(&self, leaf: QueueId, walk: &mut Walk) -> Option<AppId> {
        let mut attempts = std::iter::from_fn(|| self.index.next_with_demand(self.view(), leaf, walk));
        attempts.find(|&app| self.lacks[app].rests_until_ms <= self.actions.now_ms())
    }

    /// Goes on until an attempt lacks nothing, and gives the sum of the lacks.
    fn find_fair_lacks(&mut self, leaf: QueueId, mut walk: Walk) -> Resources {
        let (timeout_ms, now_ms) = (self.state.queues[leaf].config.fair_timeout_ms, self.actions.now_ms());
        let mut sum = Resources::ZERO;
        while let Some(app) = self.next_awake(leaf, &mut walk) {
            let (lack, lacks) = (starvation::fair_lack(self.view(), app), &mut self.lacks[app]);
            if lack.is_none() {
                lacks.satisfied_ms = now_ms;
            }
            let is_overdue = timeout_ms.is_some_and(|timeout_ms| now_ms - lacks.satisfied_ms >= timeout_ms);
            let lack = lack.filter(|_| is_overdue).unwrap_or_default();
            if lack.is_zero() != lacks.fair.is_zero() {
                self.actions.request_heartbeats(Wanted::Progress);
            }
            lacks.fair = lack;
            if lacks.fair.is_zero() {
                break;
            }
            sum += &lacks.fair;
            self.starved.push(app);
        }
        sum
    }

    /// Deals out what a leaf lacks of its minimum beyond its attempts' fair lacks.
    fn find_min_lacks(&mut self, id: QueueId, mut walk: Walk, fair_lacks: &Resources) {
        let lack = starvation::min_lack(&self.state.queues[id], &self.index.usage(self.view(), id));
        let (leaf, now_ms) = (&mut self.state.queues[id], self.actions.now_ms());
        if lack.is_zero() {
            leaf.satisfied_ms = now_ms;
        }
        let is_overdue =
            leaf.config.min_timeout_ms.is_some_and(|timeout_ms| now_ms - leaf.satisfied_ms >= timeout_ms);
        let mut left = less(if is_overdue { &lack } else { const { &Resources::ZERO } }, fair_lacks);
        if left.is_zero() && !leaf.has_min_lacks {
            return;
        }
        while let Some(app) = self.next_awake(id, &mut walk) {
            let mut lack = Resources::ZERO;
            if !left.is_zero() {
                self.starved.push(app);
                lack = starvation::take_min_lack(self.view(), app, &self.lacks[app].fair, &mut left);
            }
            if std::mem::replace(&mut self.state.attempts[app].has_min_lack, !lack.is_zero())
                == lack.is_zero()
            {
                self.index.widen(self.state.view(self.actions), app);
                self.actions.request_heartbeats(Wanted::Progress);
            }
            self.lacks[app].min = lack;
        }
        let has_min_lacks = self.view().attempts_in(id).any(|app| self.state.attempts[app].has_min_lack);
        self.state.queues[id].has_min_lacks = has_min_lacks;
    }
}
