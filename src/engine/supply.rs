//! Nodes that come and go in answer to the run: the [`Provider`] trait, and when the engine calls it.

use super::cluster::Cluster;
use super::ids::NodeId;
use super::moment::Moment;
use super::step::StepLog;
use crate::model::figures::time_ms;
use crate::model::{AppSpec, EventKind, Millis};

/// With this many changes of nodes, over this long beyond twice the longest task, and no task ended or event
/// left, nodes come and go for nothing.
const FUTILE: (u64, Millis) = (100, 86_400_000);

/// A source of node events that reads the cluster, as an autoscaler does. It has its turn after a millisecond's
/// events of the workload, and at most once in each.
pub(crate) trait Provider {
    /// When it must next act, from `earliest_ms` on. Unless idle time is skipped, that is whenever it could.
    fn next_ms(&self, earliest_ms: Millis, skips_idle: bool) -> Option<Millis>;

    /// Whether it may yet change the nodes by its own choice, should the cluster stay as it is.
    fn has_plans(&self) -> bool;

    /// The cluster has changed, which it can first see at `earliest_ms`. It is told once between two turns.
    fn note_change(&mut self, earliest_ms: Millis);

    /// A node has come, gone or changed.
    fn follow_node(&mut self, cluster: &Cluster, node: NodeId);

    /// Takes its turn. The events take effect in order, at once.
    fn act(&mut self, cluster: &Cluster) -> Vec<EventKind>;
}

pub(super) struct Supply {
    provider: Box<dyn Provider>,
    /// Its next turn.
    pub due_ms: Option<Millis>,
    /// The millisecond after its last turn.
    earliest_ms: Millis,
    is_stirred: bool,
    skips_idle: bool,
    /// When work last moved on, and the turns since then that changed the nodes, with the time of the last.
    worked_ms: Millis,
    changes: (u64, Millis),
    /// The longest task, delay or lifetime of any app.
    longest_ms: Millis,
}

impl Supply {
    pub fn new(provider: Box<dyn Provider>, skips_idle: bool) -> Self {
        let due_ms = provider.next_ms(0, skips_idle);
        Self {
            provider,
            due_ms,
            earliest_ms: 0,
            is_stirred: false,
            skips_idle,
            worked_ms: 0,
            changes: (0, 0),
            longest_ms: 0,
        }
    }

    pub fn has_plans(&self) -> bool {
        self.provider.has_plans()
    }

    /// Follows a step that touched apps or nodes.
    #[inline(never)]
    pub fn follow(&mut self, cluster: &Cluster, step: &mut StepLog) {
        if std::mem::take(&mut step.has_completed) || step.has_progressed || !step.ended.is_empty() {
            self.note_work(cluster.now_ms());
        }
        step.changed_nodes.iter().for_each(|&node| self.provider.follow_node(cluster, node));
        let earliest_ms = self.earliest_ms.max(cluster.now.first_for(Moment::TRACE));
        if !std::mem::replace(&mut self.is_stirred, true) {
            self.provider.note_change(earliest_ms);
        } else if step.changed_nodes.is_empty() {
            return;
        }
        self.due_ms = self.provider.next_ms(earliest_ms, self.skips_idle);
    }

    pub fn note_work(&mut self, now_ms: Millis) {
        (self.worked_ms, self.changes) = (now_ms, (0, now_ms));
    }

    pub fn note_app(&mut self, app: &AppSpec, longest_task_ms: Millis) {
        let delays_ms = app.stages.iter().map(|stage| stage.delay_ms.max(stage.not_before_ms));
        self.longest_ms =
            delays_ms.chain(app.lifetime_ms).fold(self.longest_ms.max(longest_task_ms), Millis::max);
    }

    pub fn act(&mut self, cluster: &Cluster) -> Vec<EventKind> {
        let (events, now_ms) = (self.provider.act(cluster), cluster.now_ms());
        (self.earliest_ms, self.is_stirred) = (now_ms + 1, false);
        self.due_ms = self.provider.next_ms(self.earliest_ms, self.skips_idle);
        if !events.is_empty() {
            self.changes = (self.changes.0 + 1, now_ms);
        }
        events
    }

    /// Whether the run must be stopped, of which it then leaves a note.
    pub fn gives_up(&self, cluster: &Cluster) -> bool {
        let futile_ms = self.changes.1 - self.worked_ms;
        let is_futile = self.changes.0 >= FUTILE.0 && futile_ms > FUTILE.1 + 2 * self.longest_ms;
        if is_futile {
            cluster.catalog().note(format!(
                "nodes came and went for {} in which no task got to its end, so the run was stopped; its node-hours include that time",
                time_ms(futile_ms as f64)
            ));
        }
        is_futile
    }
}
