//! `FairScheduler.continuousSchedulingAttempt`: passes over the nodes between their heartbeats, and knowing
//! which of them can change nothing.

use super::heartbeat;
use super::index::{Index, NodeOrder, Reach, Standing};
use super::preemption::Preemption;
use super::rules::reservation;
use super::state::{State, View};
use crate::engine::{Actions, AppId, Cluster, NodeId};
use crate::model::{Bookkeeping, Counter, Result};

#[derive(Debug)]
pub struct Passes {
    order: NodeOrder,
    /// Whether nothing has changed since the last pass began.
    is_still: bool,
}

impl Passes {
    pub fn new(bookkeeping: Bookkeeping) -> Self {
        Self { order: NodeOrder::new(bookkeeping), is_still: true }
    }

    /// Hears of a change that may give the next pass something to do.
    #[inline]
    pub fn wake(&mut self) {
        self.is_still = false;
    }

    /// The same for a change to a node's presence, room, reservation or claims.
    pub fn follow_node(&mut self, view: View<'_>, preemption: Option<&Preemption>, id: NodeId) {
        let node = view.cluster.node(id);
        let standing = if !node.present || !view.config().sizes.minimum.fits_in(&node.free) {
            Standing::Dormant
        } else if preemption.is_some_and(|preemption| !preemption.claims.on(id).is_empty()) {
            Standing::Held
        } else if node.reservation.is_none() {
            Standing::Open
        } else if reservation::only_awaits_room(view, id) {
            Standing::Dormant
        } else {
            Standing::Held
        };
        self.order.touch(view.cluster, id, standing);
        self.wake();
    }

    /// The same for a change to an app's requests or queue, on which its reservations hang.
    pub fn follow_app(&mut self, view: View<'_>, preemption: Option<&Preemption>, app: AppId) {
        view.cluster.reservations_of(app).for_each(|node| self.follow_node(view, preemption, node));
    }

    /// The same for a node's heartbeat or turn that has changed something.
    pub fn follow_turn(
        &mut self,
        state: &mut State,
        cluster: &Cluster,
        preemption: Option<&Preemption>,
        node: NodeId,
    ) {
        self.follow_node(state.view(cluster), preemption, node);
        while let Some(app) = state.filled.pop() {
            self.follow_app(state.view(cluster), preemption, app);
        }
    }

    /// Whether a pass now may change something.
    #[inline]
    pub fn is_wanted(&self, view: View<'_>, index: &Index) -> bool {
        !self.is_still && (self.order.has_held() || index.reach(view) != Reach::Nothing)
    }

    pub fn run(
        &mut self,
        state: &mut State,
        index: &mut Index,
        mut preemption: Option<&mut Preemption>,
        actions: &mut Actions<'_>,
    ) -> Result<()> {
        self.is_still = true;
        self.order.begin(actions);
        while let Some(node) = self.order.next(actions, least_useful_mb(state.view(actions), index)) {
            actions.work().count(Counter::NODES_EXAMINED);
            if state.config.sizes.minimum.fits_in(&actions.node(node).free)
                && !actions.node(node).is_draining()
                && heartbeat::assign(state, index, preemption.as_deref_mut(), actions, node)?
            {
                self.follow_turn(state, actions, preemption.as_deref(), node);
            }
        }
        Ok(())
    }
}

/// No request has a use for a node with less free memory.
fn least_useful_mb(view: View<'_>, index: &Index) -> i64 {
    match index.reach(view) {
        Reach::Nothing => i64::MAX,
        Reach::Room([memory_mb, ..]) => memory_mb,
        Reach::AnyNode => i64::MIN,
    }
}
