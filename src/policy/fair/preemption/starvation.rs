//! `FSLeafQueue.updateStarvedApps`: which attempts have lacked their fair share or their leaf's minimum for
//! too long, and by how much.

use crate::engine::{Actions, AppId, QueueId, Wanted};
use crate::model::{Millis, Resources};
use crate::policy::fair::index::{Finding, Index, Watch};
use crate::policy::fair::rules::starvation::{self, less};
use crate::policy::fair::state::{State, View};
use crate::policy::shared::Cursor;

/// One look at the leaves.
pub struct Survey<'a, 'b> {
    pub watch: &'a mut Watch,
    pub state: &'a mut State,
    pub index: &'a mut Index,
    pub actions: &'a mut Actions<'b>,
    /// What it has found. An attempt may be there more than once.
    pub starved: &'a mut Vec<AppId>,
}

impl Survey<'_, '_> {
    pub fn run(mut self) {
        while let Some(leaf) = self.index.next_leaf(self.watch, self.state, self.actions) {
            self.survey(leaf);
        }
        while let Some(app) = self.watch.with_min_lacks.pop() {
            if self.state.lacks[app].dealt_ms != self.actions.now_ms() {
                self.set_min_lack(app, Resources::ZERO);
            }
        }
    }

    fn view(&self) -> View<'_> {
        self.state.view(self.actions)
    }

    fn survey(&mut self, leaf: QueueId) {
        let (mut finding, before) = (Finding::default(), self.starved.len());
        let (fair_lacks, last) = self.find_fair_lacks(leaf, &mut finding);
        let min_lack = self.find_min_lack(leaf, &mut finding);
        let left = less(&min_lack, &fair_lacks);
        finding.deals = !min_lack.is_zero() || !left.is_zero();
        let (view, changes) = (self.state.view(self.actions), &mut self.index.changes);
        if self.watch.accept(view, changes, leaf, (finding, last)) && finding.deals {
            self.deal(leaf, left);
            // Those that now rest leave the lack to others.
            if self.starved.len() > before {
                self.watch.set_alarm(leaf, self.actions.now_ms() + 1);
            }
        }
    }

    /// Whether a lack has lasted for a timeout. If it is yet to, the leaf is surveyed then.
    fn is_overdue(&mut self, leaf: QueueId, since_ms: Millis, timeout_ms: Option<Millis>) -> bool {
        let Some(due_ms) = timeout_ms.map(|timeout_ms| since_ms.saturating_add(timeout_ms)) else {
            return false;
        };
        if due_ms > self.actions.now_ms() {
            self.watch.set_alarm(leaf, due_ms);
        }
        due_ms <= self.actions.now_ms()
    }

    /// Goes on until an attempt lacks nothing. Gives the sum of the lacks, and that attempt.
    fn find_fair_lacks(&mut self, leaf: QueueId, finding: &mut Finding) -> (Resources, Option<AppId>) {
        let (timeout_ms, mut cursor) = (self.state.queues[leaf].config.fair_timeout_ms, Cursor::default());
        let mut sum = Resources::ZERO;
        while let Some(app) = self.watch.next_awake(self.actions, leaf, &mut cursor) {
            let lack = starvation::fair_lack(self.view(), app);
            if lack.is_none() {
                self.state.lacks[app].satisfied_ms = self.actions.now_ms();
                finding.satisfied = Some((app, self.state.attempts[app].serial));
            }
            let since_ms = self.state.lacks[app].satisfied_ms;
            let lack = lack.filter(|_| self.is_overdue(leaf, since_ms, timeout_ms)).unwrap_or_default();
            let lacks = &mut self.state.lacks[app];
            if lack.is_zero() != lacks.fair.is_zero() {
                self.actions.request_heartbeats(Wanted::Progress);
            }
            lacks.fair = lack;
            if lacks.fair.is_zero() {
                return (sum, Some(app));
            }
            sum += &lacks.fair;
            self.starved.push(app);
        }
        (sum, None)
    }

    /// What a leaf has lacked of its minimum for too long.
    fn find_min_lack(&mut self, id: QueueId, finding: &mut Finding) -> Resources {
        let lack = starvation::min_lack(&self.state.queues[id], &self.index.usage(self.view(), id));
        let leaf = &mut self.state.queues[id];
        finding.has_minimum = lack.is_zero();
        if finding.has_minimum {
            leaf.satisfied_ms = self.actions.now_ms();
            return lack;
        }
        let (since_ms, timeout_ms) = (leaf.satisfied_ms, leaf.config.min_timeout_ms);
        if self.is_overdue(id, since_ms, timeout_ms) { lack } else { Resources::ZERO }
    }

    /// Deals out what a leaf lacks of its minimum beyond its attempts' fair lacks.
    fn deal(&mut self, leaf: QueueId, mut left: Resources) {
        let mut cursor = Cursor::default();
        while !left.is_zero()
            && let Some(app) = self.watch.next_awake(self.actions, leaf, &mut cursor)
        {
            let lack = starvation::take_min_lack(self.view(), app, &self.state.lacks[app].fair, &mut left);
            self.starved.push(app);
            self.state.lacks[app].dealt_ms = self.actions.now_ms();
            self.set_min_lack(app, lack);
        }
    }

    fn set_min_lack(&mut self, app: AppId, lack: Resources) {
        if std::mem::replace(&mut self.state.attempts[app].has_min_lack, !lack.is_zero()) == lack.is_zero() {
            self.index.renew_attempt(self.state.view(self.actions), app);
            self.actions.request_heartbeats(Wanted::Progress);
        }
        self.state.lacks[app].min = lack;
    }
}
