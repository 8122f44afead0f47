//! Splitting apps' waits by cause. Only a run that asks for it has a [`WaitLedger`].

use std::collections::BTreeMap;

use super::cluster::Cluster;
use super::diagnostics::Obstacle;
use super::ids::{AppId, Table};
use super::policy::Policy;
use crate::model::{Cause, Millis, Refusal, WaitPart};

/// Causes are looked at again after this long for each waiting app, at the soonest. That bounds the
/// cost for each simulated second, however long the backlog.
const REVIEW_MS_PER_APP: Millis = 20;

/// The apps whose waits are to be explained.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Watch {
    /// Every app.
    All,
    /// The app with this id.
    App(String),
    /// The apps in or below the queue with this full name.
    Queue(String),
}

#[derive(Debug)]
pub(super) struct WaitLedger {
    watch: Watch,
    /// The watched apps that are waiting now: since when, and whether they have started a task.
    waiting: BTreeMap<AppId, Stretch>,
    parts: Table<AppId, Vec<(Obstacle, [Millis; 2])>>,
    review_ms: Millis,
    pub changed: bool,
}

#[derive(Clone, Copy, Debug)]
struct Stretch {
    since_ms: Millis,
    started: bool,
    obstacle: Obstacle,
}

/// What is in a live app's way.
pub(super) fn obstacle(cluster: &Cluster, policy: &mut dyn Policy, app: AppId) -> Obstacle {
    match policy.diagnostics() {
        _ if cluster.apps[app].open().is_empty() => Obstacle::new(Refusal::OwnDelay, ""),
        Some(diagnostics) => diagnostics.obstacle(cluster, app),
        None => Obstacle::of_nodes(cluster, app),
    }
}

pub(super) fn cause(cluster: &Cluster, obstacle: Obstacle) -> Cause {
    let queue = obstacle.queue.map_or("", |queue| cluster.queues.name(queue));
    Cause { refusal: obstacle.refusal, queue: queue.to_owned(), setting: obstacle.setting.to_owned() }
}

impl WaitLedger {
    pub fn new(watch: Watch) -> Self {
        Self { watch, waiting: BTreeMap::new(), parts: Table::default(), review_ms: 0, changed: false }
    }

    fn watches(&self, cluster: &Cluster, app: AppId) -> bool {
        let (app, queues) = (&cluster.apps[app], &cluster.queues);
        match &self.watch {
            Watch::All => true,
            Watch::App(name) => app.spec.name == name,
            Watch::Queue(name) => queues.path(app.queue).any(|queue| queues.name(queue) == name),
        }
    }

    fn book(&mut self, app: AppId, stretch: Stretch, until_ms: Millis) {
        let parts = self.parts.entry(app);
        let index = parts.iter().position(|part| part.0 == stretch.obstacle).unwrap_or_else(|| {
            parts.push((stretch.obstacle, [0; 2]));
            parts.len() - 1
        });
        parts[index].1[usize::from(stretch.started)] += until_ms.saturating_sub(stretch.since_ms);
    }

    /// Follows an app that has just reacted: it may have begun or stopped waiting.
    pub fn follow(&mut self, cluster: &Cluster, policy: &mut dyn Policy, id: AppId) {
        let (app, now_ms) = (&cluster.apps[id], cluster.now_ms());
        let started = app.started_ms.is_some();
        let waits = app.order != 0 && (!started || !app.open().is_empty());
        let earlier = self.waiting.get(&id).copied();
        if waits && earlier.is_some_and(|stretch| stretch.started == started) {
            return;
        }
        if let Some(stretch) = self.waiting.remove(&id) {
            self.book(id, stretch, now_ms);
        }
        if waits && self.watches(cluster, id) {
            self.waiting
                .insert(id, Stretch { since_ms: now_ms, started, obstacle: obstacle(cluster, policy, id) });
        }
    }

    /// Looks at every cause again, if that falls due before time moves on to `next_ms`.
    pub fn review(&mut self, cluster: &Cluster, policy: &mut dyn Policy, next_ms: Millis) {
        let at_ms = self.review_ms.max(cluster.now_ms());
        if !self.changed || at_ms >= next_ms {
            return;
        }
        let mut waiting = std::mem::take(&mut self.waiting);
        for (&app, stretch) in &mut waiting {
            let obstacle = obstacle(cluster, policy, app);
            if obstacle != stretch.obstacle {
                self.book(app, *stretch, at_ms);
                (stretch.since_ms, stretch.obstacle) = (at_ms, obstacle);
            }
        }
        (self.review_ms, self.changed) = (at_ms + REVIEW_MS_PER_APP * waiting.len() as Millis, false);
        self.waiting = waiting;
    }

    /// Closes an app's account. Its parts add up to `totals_ms`, its wait and its pending time.
    pub fn close(&mut self, cluster: &Cluster, app: AppId, totals_ms: [Millis; 2]) -> Vec<WaitPart> {
        let last = self.waiting.remove(&app).inspect(|&stretch| self.book(app, stretch, 0));
        let mut parts = std::mem::take(self.parts.entry(app));
        // The open stretch gets what is left. It is cut short if the run settled before the last review.
        parts.sort_by_key(|part| last.is_some_and(|stretch| stretch.obstacle == part.0));
        let (mut left_ms, count) = (totals_ms, parts.len());
        let parts = parts.into_iter().enumerate().map(|(index, (obstacle, times_ms))| {
            let [wait_ms, pending_ms] = if index + 1 == count && last.is_some() {
                left_ms
            } else {
                [0, 1].map(|phase| times_ms[phase].min(left_ms[phase]))
            };
            left_ms = [left_ms[0] - wait_ms, left_ms[1] - pending_ms];
            WaitPart { cause: cause(cluster, obstacle), wait_ms, pending_ms }
        });
        parts.filter(|part| part.wait_ms + part.pending_ms > 0).collect()
    }
}
