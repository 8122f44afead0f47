//! Starved attempts for which round after round does the same: it finds the same lack, marks no victim, and has
//! the attempt rest again. They are left alone for as long as that holds, and then given the last rest that they
//! would have had. So neither a long backlog nor a long wait costs anything.

use std::collections::VecDeque;
use std::ops::Range;

use super::marked::Marked;
use crate::engine::{AppId, Cluster, Id, IdList, Links, QueueId, Table};
use crate::model::{Millis, Resources};
use crate::policy::fair::rules::order::Key;
use crate::policy::fair::rules::starvation;
use crate::policy::fair::state::{State, View};
use crate::policy::shared::{OrderedSet, Ranked};

/// What ends an attempt's dormancy, besides a change of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Until {
    /// Its searches have found no victim, which any change in the cluster may alter.
    AnyChange,
    /// It holds nothing, and is owed less than one container. That lasts until it is owed one, or nothing.
    ShareChange,
}

#[derive(Debug)]
struct Record {
    until: Until,
    leaf: QueueId,
    serial: u64,
    key: Key,
    since_ms: Millis,
    /// How many pauses its leaf had had by then.
    pauses: usize,
    demand: Resources,
}

#[derive(Debug, Default)]
struct Leaf {
    lists: [IdList; 2],
    /// The attempts on both lists.
    order: OrderedSet<Key>,
    /// From when until when no survey has reached any of them. One that has not ended lasts for ever.
    pauses: Vec<Range<Millis>>,
    /// No attempt that awaits a change of share asks for less.
    smallest_mb: i64,
    /// What each of those was promised from when on, for as far back as a rest lasts.
    promises: VecDeque<(Millis, Resources)>,
}

#[derive(Debug, Default)]
pub struct Dormant {
    records: Table<AppId, Option<Record>>,
    leaves: Table<QueueId, Leaf>,
    links: Links<AppId>,
    /// The leaves that may have attempts on each of the two lists.
    occupied: [Marked<QueueId>; 2],
}

/// The time from one of a starved attempt's rounds to the next, and the rest that it is rounded up from.
fn period_ms(state: &State) -> (Millis, Millis) {
    let rest_ms = state.config.preemption.map_or(0, |config| config.rest_ms);
    (rest_ms.max(1).next_multiple_of(state.config.update_interval_ms), rest_ms)
}

fn equal_promise(view: View<'_>, leaf: QueueId) -> Resources {
    starvation::promised(view.queue(leaf), &view.queue(leaf).attempt_share)
}

/// Whether an attempt that holds nothing is starved of this, and yet of no container of this size.
fn is_token(promise: &Resources, size_mb: i64) -> bool {
    promise.memory_mb() > 0 && starvation::containers_in(promise.memory_mb(), size_mb) == 0
}

impl Leaf {
    fn is_paused(&self) -> bool {
        self.pauses.last().is_some_and(|pause| pause.end == Millis::MAX)
    }

    fn pause(&mut self, now_ms: Millis) {
        if !self.is_paused() && !self.order.is_empty() {
            self.pauses.push(now_ms..Millis::MAX);
        }
    }

    /// The last round that an attempt would have had. One that fell due in a pause had it when that ended.
    fn last_round_of(&self, record: &Record, period_ms: Millis, last_round_ms: Millis) -> Millis {
        let last_by = |from_ms: Millis, until_ms: Millis| until_ms - (until_ms - from_ms) % period_ms;
        let mut round_ms = record.since_ms;
        for pause in self.pauses[record.pauses..].iter().take_while(|pause| pause.start <= last_round_ms) {
            round_ms = last_by(round_ms, pause.start - 1);
            if pause.end > last_round_ms {
                return round_ms;
            } else if round_ms + period_ms <= pause.end {
                round_ms = pause.end;
            }
        }
        last_by(round_ms, last_round_ms)
    }

    fn note_promise(&mut self, view: View<'_>, promise: Resources) {
        let (now_ms, kept_ms) = (view.cluster.now_ms(), 2 * period_ms(view.state).0);
        while !self.is_paused() && self.promises.get(1).is_some_and(|next| next.0 + kept_ms <= now_ms) {
            self.promises.pop_front();
        }
        if self.promises.back().is_none_or(|last| last.1 != promise) {
            self.promises.push_back((now_ms, promise));
        }
    }
}

impl Dormant {
    #[inline]
    pub fn has_idlers(&self) -> bool {
        !self.occupied[Until::AnyChange as usize].is_empty()
    }

    /// Takes in a starved attempt that has begun to rest, if its next rounds are known to do the same.
    pub fn admit(&mut self, view: View<'_>, id: AppId, key: Key, was_idle: bool) -> bool {
        let (app, attempt) = (view.cluster.app(id), view.attempt(id));
        // A lack of a further type has a part in what the leaf deals out.
        if attempt.demand.types() > 2 || view.state.lacks[id].fair.types() > 2 {
            return false;
        }
        let sizes_mb = app.open_requests().map(|(_, request)| request.size.memory_mb());
        let (smallest_mb, promise) = (sizes_mb.min().unwrap_or(i64::MAX), equal_promise(view, app.queue));
        let has_memory = attempt.demand.memory_mb() > 0 && view.cluster.total().memory_mb() > 0;
        let leaf = self.leaves.entry(app.queue);
        if leaf.is_paused() {
            return false;
        }
        let until = if app.usage.is_zero()
            && has_memory
            && view.has_equal_share(id)
            && is_token(&promise, smallest_mb)
        {
            let is_first = leaf.lists[Until::ShareChange as usize].is_empty();
            leaf.smallest_mb = if is_first { smallest_mb } else { smallest_mb.min(leaf.smallest_mb) };
            leaf.note_promise(view, promise);
            Until::ShareChange
        } else if was_idle {
            Until::AnyChange
        } else {
            return false;
        };
        leaf.order.insert(key.clone(), view.cluster.work());
        self.links.push(&mut leaf.lists[until as usize], id);
        self.occupied[until as usize].mark(app.queue);
        let (since_ms, demand) = (view.cluster.now_ms(), attempt.demand.clone());
        *self.records.entry(id) = Some(Record {
            until,
            leaf: app.queue,
            serial: attempt.serial,
            key,
            since_ms,
            pauses: leaf.pauses.len(),
            demand,
        });
        true
    }

    /// Whether a leaf's attempts stay dormant through a survey that stopped at a key, and perhaps `deals` out a
    /// lack of the minimum. Those that do not are marked.
    pub fn check(
        &mut self,
        view: View<'_>,
        id: QueueId,
        stop: Option<&Key>,
        deals: bool,
        stirred: &mut Marked<AppId>,
    ) -> bool {
        let leaf = self.leaves.entry(id);
        if leaf.order.is_empty() {
            return true;
        }
        let mut holds = !deals;
        if !leaf.lists[Until::ShareChange as usize].is_empty() {
            let promise = equal_promise(view, id);
            holds &= is_token(&promise, leaf.smallest_mb);
            leaf.note_promise(view, promise);
            self.occupied[Until::ShareChange as usize].mark(id);
        }
        if !holds {
            leaf.lists.iter().flat_map(|&list| self.links.iter(list)).for_each(|app| stirred.mark(app));
            return false;
        }
        let now_ms = view.cluster.now_ms();
        let Some(stop) = stop.filter(|stop| leaf.order.first_from(stop, view.cluster.work()).is_some())
        else {
            leaf.pauses.last_mut().into_iter().for_each(|pause| pause.end = pause.end.min(now_ms));
            return true;
        };
        leaf.pause(now_ms);
        // For those that it still reaches, the rounds go on.
        for reached in leaf.order.iter().take_while(|&key| key < stop) {
            stirred.mark(AppId::at(reached.member()));
            holds = false;
        }
        holds
    }

    /// Marks the attempts that await any change, which must then be [roused](Self::rouse).
    pub fn stir_idlers(&mut self, stirred: &mut Marked<AppId>) {
        let kind = Until::AnyChange as usize;
        while let Some(leaf) = self.occupied[kind].pop() {
            self.links.iter(self.leaves[leaf].lists[kind]).for_each(|app| stirred.mark(app));
        }
    }

    /// Follows the rounds stopping. It marks the leaves whose next surveys must take them up again.
    pub fn pause_all(&mut self, now_ms: Millis, paused: &mut Marked<QueueId>) {
        while let Some(leaf) = self.occupied[Until::ShareChange as usize].pop() {
            self.leaves[leaf].pause(now_ms);
            paused.mark(leaf);
        }
    }

    /// Ends an attempt's dormancy, if it is dormant, and makes up for the rounds up to the last.
    pub fn rouse(&mut self, state: &mut State, cluster: &Cluster, app: AppId, last_round_ms: Millis) {
        let Some(record) = self.records.entry(app).take() else { return };
        let leaf = &mut self.leaves[record.leaf];
        self.links.remove(&mut leaf.lists[record.until as usize], app);
        leaf.order.remove(&record.key, cluster.work());
        let (period_ms, rest_ms) = period_ms(state);
        let surveyed_ms = leaf.last_round_of(&record, period_ms, last_round_ms);
        if leaf.order.is_empty() {
            leaf.pauses.clear();
        }
        if state.attempts[app].serial != record.serial {
            return;
        }
        state.lacks[app].rests_until_ms = surveyed_ms + rest_ms;
        if record.until == Until::ShareChange
            && let Some((_, promise)) = leaf.promises.iter().rfind(|promise| promise.0 <= surveyed_ms)
        {
            state.lacks[app].fair = promise.min_each(&record.demand);
        }
    }
}
