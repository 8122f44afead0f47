//! Splitting apps' waits by cause. Only a run that asks for it has a [`WaitLedger`].

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::causes::{Finding, Takings, cause, obstacle};
use super::cluster::Cluster;
use super::diagnostics::Obstacle;
use super::holders::{Holders, Scope};
use super::ids::{AppId, Table};
use super::policy::Policy;
use crate::model::{Holding, Millis, Refusal, Rivals, WaitPart};

/// Causes are looked at again after this long for each waiting app, at the soonest. That bounds the
/// cost for each simulated second, however long the backlog.
const REVIEW_MS_PER_APP: Millis = 20;

/// A look at who holds the room visits every live app, so the next one waits a millisecond for so many of them.
const HOLDERS_PER_MS: usize = 4;

/// An app that only waits for a heartbeat is looked at again after each of this many, whatever the backlog.
/// If it still waits then, it is usually for another reason.
const RECHECKS: u8 = 3;

/// The apps whose waits are to be explained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Watch {
    /// Every app.
    All,
    /// The apps with this id or this name, and who held the room while they waited.
    App(String),
    /// The apps in or below the queue with this full name.
    Queue(String),
    /// Only what some apps waited within a window of time, and who held the room meanwhile.
    During(Range<Millis>, Box<Watch>),
}

impl Watch {
    /// The apps that it watches, and its window if it has one.
    pub(crate) fn split(self) -> (Self, Option<Range<Millis>>) {
        match self {
            Self::During(window_ms, apps) => (apps.split().0, Some(window_ms)),
            apps => (apps, None),
        }
    }
}

#[derive(Debug)]
pub(super) struct WaitLedger {
    watch: Watch,
    window_ms: Range<Millis>,
    /// For each app that is watched by name.
    holders_by_app: BTreeMap<AppId, Holders>,
    /// For a window in which more than an app is watched.
    holders_of_cluster: Option<Holders>,
    /// The watched apps that are waiting now.
    waiters: BTreeMap<AppId, Waiter>,
    parts: Table<AppId, Vec<Part>>,
    /// Whether each app misses containers, watched or not, and how many do.
    is_asking: Table<AppId, bool>,
    asking: u32,
    pub takings: Takings,
    /// In order of time. An entry stands only if its waiter agrees.
    rechecks: VecDeque<(Millis, AppId)>,
    review_ms: Millis,
    pub changed: bool,
}

/// An app's present stretch of waiting for one cause.
#[derive(Debug)]
struct Waiter {
    since_ms: Millis,
    /// Whether it has started a task.
    started: bool,
    finding: Finding,
    /// How many containers it has had, and the latest allocation to anyone that has been looked at.
    allocated: u64,
    seen: u64,
    /// Why it did not get the room that it could have used since it last got a container.
    passed_over: Option<Finding>,
    recheck_ms: Option<Millis>,
    rechecks: u8,
}

#[derive(Debug)]
struct Part {
    obstacle: Obstacle,
    /// Before the first task, and after it.
    times_ms: [Millis; 2],
    rivals: Rivals,
}

impl Waiter {
    /// Books the stretch up to a time, as far as it lies in the window, and gives the index of its part.
    fn book(&mut self, parts: &mut Vec<Part>, until_ms: Millis, window_ms: &Range<Millis>) -> usize {
        let Finding { obstacle, ref rival } = self.finding;
        let index = parts.iter().position(|part| part.obstacle == obstacle).unwrap_or_else(|| {
            parts.push(Part { obstacle, times_ms: [0; 2], rivals: Rivals::default() });
            parts.len() - 1
        });
        let lost_ms = until_ms.min(window_ms.end).saturating_sub(self.since_ms.max(window_ms.start));
        parts[index].times_ms[usize::from(self.started)] += lost_ms;
        parts[index].rivals.add(rival, lost_ms);
        self.since_ms = self.since_ms.max(until_ms);
        index
    }
}

impl WaitLedger {
    pub fn new(watch: Watch) -> Self {
        let (waiters, parts, is_asking, takings, rechecks) = Default::default();
        let (watch, window_ms) = watch.split();
        Self {
            holders_by_app: BTreeMap::new(),
            holders_of_cluster: (window_ms.is_some() && !matches!(watch, Watch::App(_)))
                .then(Holders::default),
            watch,
            window_ms: window_ms.unwrap_or(0..Millis::MAX),
            waiters,
            parts,
            is_asking,
            asking: 0,
            takings,
            rechecks,
            review_ms: 0,
            changed: false,
        }
    }

    fn watches(&self, cluster: &Cluster, app: AppId) -> bool {
        let (app, queues) = (&cluster.apps[app], &cluster.queues);
        match &self.watch {
            Watch::All | Watch::During(..) => true,
            // A repeated id gets a suffix, as in `job7~12`.
            Watch::App(name) => {
                let suffix = app.spec.name.strip_prefix(name.as_str());
                app.spec.given_name() == name || suffix.is_some_and(|it| it.is_empty() || it.starts_with('~'))
            }
            Watch::Queue(name) => queues.path(app.queue).any(|queue| queues.name(queue) == name),
        }
    }

    /// Follows an app that has moved to another queue.
    pub fn follow_move(&mut self, cluster: &Cluster, policy: &mut dyn Policy, id: AppId) {
        if matches!(self.watch, Watch::Queue(_)) && self.watches(cluster, id) {
            let note =
                "an app that moved into the queue has causes only from then on; --app gives all of them";
            cluster.catalog().note(note);
        }
        self.follow(cluster, policy, id);
    }

    /// Follows an app that has just reacted: it may have begun or stopped waiting, or got a container.
    pub fn follow(&mut self, cluster: &Cluster, policy: &mut dyn Policy, id: AppId) {
        let (app, now_ms) = (&cluster.apps[id], cluster.now_ms());
        let (started, is_asking) = (app.started_ms.is_some(), !app.open().is_empty());
        let was_asking = std::mem::replace(self.is_asking.entry(id), is_asking);
        self.asking = self.asking + u32::from(is_asking) - u32::from(was_asking);
        let waits = app.order != 0 && (!started || is_asking);
        let (allocated, seen) = (app.consumption.allocated, self.takings.latest());
        match self.waiters.get_mut(&id) {
            Some(waiter) if waits && waiter.started == started && was_asking == is_asking => {
                if waiter.allocated != allocated {
                    (waiter.allocated, waiter.seen, waiter.passed_over) = (allocated, seen, None);
                }
                return;
            }
            Some(waiter) => _ = waiter.book(self.parts.entry(id), now_ms, &self.window_ms),
            None => {}
        }
        self.stop_waiting(id, now_ms);
        if waits && now_ms < self.window_ms.end && self.watches(cluster, id) {
            let finding = Finding::new(cluster, Obstacle::new(Refusal::OwnDelay, ""));
            let (passed_over, recheck_ms) = (None, None);
            let waiter = Waiter {
                since_ms: now_ms,
                started,
                finding,
                allocated,
                seen,
                passed_over,
                recheck_ms,
                rechecks: 0,
            };
            self.waiters.insert(id, waiter);
            self.look(cluster, policy, id, now_ms);
            if self.waiters.len() == 1 {
                self.look_at_cluster(cluster, now_ms);
            }
        }
    }

    fn stop_waiting(&mut self, id: AppId, now_ms: Millis) -> Option<Waiter> {
        let waiter = self.waiters.remove(&id)?;
        let of_cluster = self.holders_of_cluster.as_mut().filter(|_| self.waiters.is_empty());
        for holders in self.holders_by_app.get_mut(&id).into_iter().chain(of_cluster) {
            holders.pause(now_ms, &self.window_ms);
        }
        Some(waiter)
    }

    fn look_at_cluster(&mut self, cluster: &Cluster, at_ms: Millis) {
        if let Some((holders, &waiter)) = self.holders_of_cluster.as_mut().zip(self.waiters.keys().next()) {
            holders.pause(at_ms, &self.window_ms);
            holders.look(cluster, Scope::default(), cluster.app(waiter), at_ms);
        }
    }

    /// Finds an app's cause as of a time that is not before the present.
    fn look(&mut self, cluster: &Cluster, policy: &mut dyn Policy, id: AppId, at_ms: Millis) {
        let Some(waiter) = self.waiters.get_mut(&id) else { return };
        let mut finding = Finding::new(cluster, obstacle(cluster, policy, id, self.asking));
        if matches!(finding.obstacle.refusal, Refusal::NoRoom | Refusal::Turn)
            && finding.obstacle.setting.is_empty()
        {
            let since = std::mem::replace(&mut waiter.seen, self.takings.latest());
            let is_favour = |finding: &Finding| finding.obstacle.refusal != Refusal::NoRoom;
            let latest = self.takings.passed_over(cluster, policy, id, since);
            let latest = latest
                .filter(|latest| is_favour(latest) || !waiter.passed_over.as_ref().is_some_and(is_favour));
            waiter.passed_over = latest.or(waiter.passed_over.take());
            finding = waiter.passed_over.clone().unwrap_or(finding);
        }
        if finding != waiter.finding {
            waiter.book(self.parts.entry(id), at_ms, &self.window_ms);
            waiter.finding = finding;
        }
        if matches!(self.watch, Watch::App(_)) {
            let holders = self.holders_by_app.entry(id).or_default();
            holders.pause(at_ms, &self.window_ms);
            let scope = Scope::of(cluster, cluster.app(id), waiter.finding.obstacle);
            scope.into_iter().for_each(|scope| holders.look(cluster, scope, cluster.app(id), at_ms));
        }
        if waiter.finding.obstacle.refusal != Refusal::Turn {
            waiter.rechecks = 0;
        } else if waiter.recheck_ms.is_none()
            && waiter.rechecks < RECHECKS
            && let Some((_, node)) = cluster.nodes().next()
        {
            (waiter.recheck_ms, waiter.rechecks) = (Some(at_ms + node.heartbeat_ms), waiter.rechecks + 1);
            self.rechecks.push_back((at_ms + node.heartbeat_ms, id));
        }
    }

    /// Looks again at the causes that fall due before time moves on to `next_ms`.
    pub fn review(&mut self, cluster: &Cluster, policy: &mut dyn Policy, next_ms: Millis) {
        let at_ms = self.review_ms.max(cluster.now_ms());
        if self.changed && at_ms < next_ms.min(self.window_ms.end) {
            self.recheck(cluster, policy, at_ms);
            let apps: Vec<_> = self.waiters.keys().copied().collect();
            apps.iter().for_each(|&app| self.look(cluster, policy, app, at_ms));
            self.look_at_cluster(cluster, at_ms);
            let looks = self.holders_by_app.len() + usize::from(self.holders_of_cluster.is_some());
            let looks = looks.min(apps.len());
            let visits = if looks == 0 { 0 } else { looks * cluster.apps().count() };
            let pause_ms =
                (REVIEW_MS_PER_APP * apps.len() as Millis).max((visits / HOLDERS_PER_MS) as Millis);
            (self.review_ms, self.changed) = (at_ms + pause_ms, false);
        }
        self.recheck(cluster, policy, next_ms);
    }

    fn recheck(&mut self, cluster: &Cluster, policy: &mut dyn Policy, before_ms: Millis) {
        while let Some((at_ms, app)) = self.rechecks.pop_front_if(|recheck| recheck.0 < before_ms) {
            let due = self
                .waiters
                .get_mut(&app)
                .and_then(|waiter| waiter.recheck_ms.take_if(|due_ms| *due_ms == at_ms));
            if due.is_some() {
                self.look(cluster, policy, app, at_ms.max(cluster.now_ms()));
            }
        }
    }

    /// Who held the room while an app waited, if it is watched by name. Its account must be closed.
    pub fn holders_of(&mut self, cluster: &Cluster, app: AppId) -> Option<Vec<Holding>> {
        let is_named = matches!(self.watch, Watch::App(_)) && self.watches(cluster, app);
        is_named.then(|| self.holders_by_app.remove(&app).unwrap_or_default().close(cluster))
    }

    /// Who held the cluster while apps waited in the window, if there is one. All accounts must be closed.
    pub fn holders_in_window(&mut self, cluster: &Cluster) -> Option<Vec<Holding>> {
        self.holders_of_cluster.take().map(|holders| holders.close(cluster))
    }

    /// Closes an app's account at a time. Its parts add up to `totals_ms`, its wait and its pending time.
    pub fn close(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        now_ms: Millis,
        totals_ms: [Millis; 2],
    ) -> Vec<WaitPart> {
        let mut parts = std::mem::take(self.parts.entry(app));
        if let Some(mut waiter) = self.stop_waiting(app, now_ms) {
            let (open, last) = (waiter.book(&mut parts, now_ms, &self.window_ms), parts.len() - 1);
            parts.swap(open, last);
        }
        // A run that settles ends at its last decision, which may lie before the last review.
        let mut left_ms = totals_ms;
        let parts = parts.into_iter().map(|Part { obstacle, times_ms, rivals }| {
            let [wait_ms, pending_ms] = [0, 1].map(|phase| times_ms[phase].min(left_ms[phase]));
            left_ms = [left_ms[0] - wait_ms, left_ms[1] - pending_ms];
            WaitPart { cause: cause(cluster, obstacle), wait_ms, pending_ms, went_to: rivals.worst() }
        });
        parts.filter(|part| part.lost_ms() > 0).collect()
    }
}
