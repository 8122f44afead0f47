//! What a round of preemption must look at, and when the next one matters.
//!
//! YARN surveys every leaf at every tick. A survey finds what the last one did until something in the leaf
//! changes, an attempt has rested or a timeout runs out, so only then is the leaf due. The surveys in between would
//! only have noted who was satisfied, which is made up for at the next. The naive form surveys everything.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::dormant::Dormant;
use super::marked::Marked;
use crate::engine::{AppId, Cluster, Id, QueueId, Table};
use crate::model::{Bookkeeping, Counter, Millis};
use crate::policy::fair::rules::order::Key;
use crate::policy::fair::state::{State, View};
use crate::policy::shared::{Cursor, OrderedSet, Ranked};

/// What has changed since the last round.
#[derive(Debug, Default)]
pub struct Changes {
    pub attempts: Marked<AppId>,
    pub leaves: Marked<QueueId>,
}

/// What the survey of a leaf has found.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finding {
    /// The attempt at which it stopped, with its serial, if that has its fair share.
    pub satisfied: Option<(AppId, u64)>,
    pub has_minimum: bool,
    /// Whether there is a lack of the minimum to deal out, which makes one survey hang on the last.
    pub deals: bool,
}

#[derive(Debug, Default)]
struct Leaf {
    /// Its attempts that have demand and do not rest.
    awake: OrderedSet<Key>,
    finding: Finding,
    /// The first of its times in `alarms`.
    alarm_ms: Option<Millis>,
}

type Times<I> = BinaryHeap<Reverse<(Millis, I)>>;

fn pop_due<I: Ord>(times: &mut Times<I>, now_ms: Millis) -> Option<I> {
    times.peek().filter(|first| first.0.0 <= now_ms)?;
    times.pop().map(|Reverse((_, id))| id)
}

#[derive(Debug, Default)]
pub struct Watch {
    surveys_all: bool,
    leaves: Table<QueueId, Leaf>,
    /// Where each attempt that is awake stands.
    places: Table<AppId, Option<(QueueId, Key)>>,
    /// When attempts have rested, and when leaves are due whatever else happens.
    wakings: Times<AppId>,
    alarms: Times<QueueId>,
    /// The latest of each attempt's times in `wakings`.
    waking_ms: Table<AppId, Millis>,
    due: Marked<QueueId>,
    dormant: Dormant,
    /// The attempts that this round has found awake with a lack of the minimum from an earlier one.
    pub with_min_lacks: Vec<AppId>,
    /// Whether the last tick had a round, and when the last round was, counting those that were skipped.
    is_on: bool,
    last_round_ms: Millis,
    /// Whether anything that a search for victims reads has changed since then.
    has_changed: bool,
}

impl Watch {
    pub fn new(bookkeeping: Bookkeeping) -> Self {
        Self { surveys_all: bookkeeping.scans_all, ..Self::default() }
    }

    #[inline]
    pub fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// Rounds can be made up for only if they come on time.
    #[inline]
    fn skips(&self, cluster: &Cluster) -> bool {
        !self.surveys_all && cluster.skips_idle()
    }

    /// From when a tick matters, given whether it would have a round.
    #[inline]
    pub fn next_ms(&self, cluster: &Cluster, changes: &Changes, is_on: bool) -> Option<Millis> {
        if !is_on {
            (self.is_on && self.skips(cluster)).then_some(0)
        } else if !self.is_on
            || !self.skips(cluster)
            || !changes.leaves.is_empty()
            || self.has_changed && self.has_idlers()
        {
            Some(0)
        } else {
            let times =
                [self.wakings.peek().map(|first| first.0.0), self.alarms.peek().map(|first| first.0.0)];
            times.into_iter().flatten().min()
        }
    }

    /// Follows a tick, before its round if it has one.
    pub fn tick(&mut self, state: &State, cluster: &Cluster, changes: &mut Changes, is_on: bool) {
        if std::mem::replace(&mut self.is_on, is_on) && self.skips(cluster) {
            self.last_round_ms = cluster.now_ms() - state.config.update_interval_ms;
        }
        if std::mem::take(&mut self.has_changed) || !is_on {
            self.recall_idlers(changes);
        }
        if !is_on {
            self.dormant.pause_all(cluster.now_ms(), &mut changes.leaves);
        } else if self.surveys_all {
            cluster.apps().for_each(|(app, _)| changes.attempts.mark(app));
            cluster.queues().ids().for_each(|queue| changes.leaves.mark(queue));
        }
    }

    pub fn end_round(&mut self, now_ms: Millis) {
        self.last_round_ms = now_ms;
    }

    /// Whether some attempts are left alone because their searches for victims have found none.
    #[inline]
    pub fn has_idlers(&self) -> bool {
        self.dormant.has_idlers()
    }

    /// Brings them back into the present round.
    pub fn recall_idlers(&mut self, changes: &mut Changes) {
        self.dormant.stir_idlers(&mut changes.attempts);
    }

    /// The next leaf to survey. `key_of` gives the keys of the attempts that have demand.
    pub fn next_leaf(
        &mut self,
        state: &mut State,
        cluster: &Cluster,
        changes: &mut Changes,
        key_of: impl Fn(View<'_>, AppId) -> Option<Key>,
    ) -> Option<QueueId> {
        let now_ms = cluster.now_ms();
        while let Some(app) = changes.attempts.pop().or_else(|| pop_due(&mut self.wakings, now_ms)) {
            cluster.work().count(Counter::APPS_SCANNED);
            self.dormant.rouse(state, cluster, app, self.last_round_ms);
            self.take_out(cluster, app);
            let lacks = &state.lacks[app];
            if lacks.rests_until_ms > now_ms {
                self.set_waking(app, lacks.rests_until_ms);
            } else if let Some(key) = key_of(state.view(cluster), app) {
                let leaf = cluster.app(app).queue;
                self.leaves.entry(leaf).awake.insert(key.clone(), cluster.work());
                self.places[app] = Some((leaf, key));
                self.with_min_lacks.extend(state.attempts[app].has_min_lack.then_some(app));
                changes.leaves.mark(leaf);
            }
        }
        while let Some(id) = changes.leaves.pop().or_else(|| pop_due(&mut self.alarms, now_ms)) {
            let leaf = self.leaves.entry(id);
            leaf.alarm_ms.take_if(|alarm_ms| *alarm_ms <= now_ms);
            let Finding { satisfied, has_minimum, .. } = leaf.finding;
            if let Some((app, _)) = satisfied.filter(|&(app, serial)| state.attempts[app].serial == serial) {
                state.lacks[app].satisfied_ms = state.lacks[app].satisfied_ms.max(self.last_round_ms);
            }
            let queue = &mut state.queues[id];
            if has_minimum {
                queue.satisfied_ms = queue.satisfied_ms.max(self.last_round_ms);
            }
            if queue.config.is_leaf {
                self.due.mark(id);
            }
        }
        self.due.pop().inspect(|_| cluster.work().count(Counter::QUEUE_VISITS))
    }

    fn take_out(&mut self, cluster: &Cluster, app: AppId) -> Option<Key> {
        let (leaf, key) = self.places.entry(app).take()?;
        self.leaves[leaf].awake.remove(&key, cluster.work());
        Some(key)
    }

    /// The next of a leaf's attempts that have demand and do not rest.
    pub fn next_awake(&self, cluster: &Cluster, leaf: QueueId, cursor: &mut Cursor) -> Option<AppId> {
        let awake = &self.leaves[leaf].awake;
        let app = AppId::at(awake.get(*cursor)?.member());
        cluster.work().count(Counter::APPS_SCANNED);
        *cursor = awake.after(*cursor);
        Some(app)
    }

    /// Takes what a survey has found, and the attempt at which it stopped. If it should have met attempts that
    /// were left alone, they are brought back, the leaf comes again, and this gives false.
    pub fn accept(
        &mut self,
        view: View<'_>,
        changes: &mut Changes,
        leaf: QueueId,
        (finding, last): (Finding, Option<AppId>),
    ) -> bool {
        self.leaves[leaf].finding = finding;
        let last = last.and_then(|app| self.places[app].as_ref()).map(|(_, key)| key);
        let holds = self.dormant.check(view, leaf, last, finding.deals, &mut changes.attempts);
        if !holds {
            changes.leaves.mark(leaf);
        }
        holds
    }

    /// Has a leaf surveyed at the first round from a later time on.
    pub fn set_alarm(&mut self, leaf: QueueId, time_ms: Millis) {
        let alarm_ms = &mut self.leaves[leaf].alarm_ms;
        if alarm_ms.is_none_or(|alarm_ms| time_ms < alarm_ms) {
            *alarm_ms = Some(time_ms);
            self.alarms.push(Reverse((time_ms, leaf)));
        }
    }

    fn set_waking(&mut self, app: AppId, time_ms: Millis) {
        if std::mem::replace(self.waking_ms.entry(app), time_ms) != time_ms {
            self.wakings.push(Reverse((time_ms, app)));
        }
    }

    /// Follows a starved attempt that has begun to rest. The round `was_idle` if it has marked no victim.
    pub fn rest(&mut self, view: View<'_>, app: AppId, was_idle: bool) {
        let may_lie = self.skips(view.cluster) && !self.leaves[view.cluster.app(app).queue].finding.deals;
        let key = self.take_out(view.cluster, app).filter(|_| may_lie);
        if !key.is_some_and(|key| self.dormant.admit(view, app, key, was_idle)) {
            self.set_waking(app, view.state.lacks[app].rests_until_ms);
        }
    }
}
