//! `FairScheduler.attemptScheduling`: offering a node down the tree until an attempt takes or reserves it.

use smallvec::SmallVec;

use super::config::{Assignments, LocalityDelay};
use super::index::{Index, Offer, Scan};
use super::preemption::{Claim, Preemption};
use super::rules::{limits, locality, reservation, starvation};
use super::state::State;
use crate::engine::{Actions, AppId, Locality, NodeId, Obstacle, QueueId, RequestId, Wanted};
use crate::model::{Resources, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    Allocated,
    Reserved,
    Declined,
}

/// One heartbeat of one node, or its turn in a pass.
struct Heartbeat<'a, 'b> {
    state: &'a mut State,
    index: &'a mut Index,
    preemption: Option<&'a mut Preemption>,
    actions: &'a mut Actions<'b>,
    node: NodeId,
    /// The cluster less its usage, as noted at the start.
    available: Resources,
    has_changed: bool,
}

/// Gives whether it has changed a container, a reservation, a claim or a locality level that goes by time.
#[inline]
pub fn assign(
    state: &mut State,
    index: &mut Index,
    preemption: Option<&mut Preemption>,
    actions: &mut Actions<'_>,
    node: NodeId,
) -> Result<bool> {
    let has_claims = preemption.as_ref().is_some_and(|preemption| !preemption.claims.on(node).is_empty());
    if !has_claims && index.count_declined(state.view(actions), node) {
        actions.request_heartbeats(Wanted::Progress);
        return Ok(false);
    }
    index.holdouts.settle(state);
    if let Some(known) = index.known_reservation(state.view(actions), node) {
        actions.unreserve(node);
        return reserve(actions, known.app, known.request, node, known.stays_valid).map(|()| true);
    }
    let available = actions.available();
    let mut heartbeat = Heartbeat { state, index, preemption, actions, node, available, has_changed: false };
    if has_claims {
        heartbeat.serve_claims()?;
    }
    heartbeat.run()?;
    if heartbeat.has_changed {
        heartbeat.preemption.into_iter().for_each(Preemption::note_change);
    } else if !has_claims {
        heartbeat.index.declined(heartbeat.state.view(heartbeat.actions));
    }
    Ok(heartbeat.has_changed)
}

#[inline(always)]
fn reserve(
    actions: &mut Actions<'_>,
    app: AppId,
    request: RequestId,
    node: NodeId,
    stays_valid: bool,
) -> Result<()> {
    if stays_valid {
        actions.reserve_until_room(app, request, node)
    } else {
        actions.reserve(app, request, node)
    }
}

impl Heartbeat<'_, '_> {
    #[inline(never)]
    fn run(&mut self) -> Result<()> {
        if self.retry_reservation()? {
            return Ok(());
        }
        self.index.begin_offers();
        let (room, mut allocated) = (self.free().clone(), 0);
        while let Some(offer) = self.index.offer(self.state.view(self.actions), self.node, &self.available)
            && self.offer(QueueId::ROOT, &offer)? == Answer::Allocated
        {
            allocated += 1;
            let again = match self.state.config.assignments {
                Assignments::AtMost(most) => allocated < most,
                Assignments::HalfTheRoom => room.all(self.free(), |before, now| before - now <= before / 2),
            };
            if !again {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn free(&self) -> &Resources {
        &self.actions.node(self.node).free
    }

    /// A draining node has no free room, and takes not even a container of no size.
    #[inline(always)]
    fn has_room(&self, size: &Resources) -> bool {
        size.fits_in(self.free()) && !self.actions.node(self.node).is_draining()
    }

    #[inline]
    fn stays_valid(&self, app: AppId, id: RequestId) -> bool {
        reservation::stays_valid(self.state.view(self.actions), app, &self.actions.app(app).requests[id])
    }

    /// `assignPreemptedContainers`: the attempts for which containers here were marked go first.
    #[inline(never)]
    fn serve_claims(&mut self) -> Result<()> {
        let Some(preemption) = &mut self.preemption else { return Ok(()) };
        if preemption.drop_stale_claims(self.state.view(self.actions), self.node) {
            self.has_changed = true;
            self.actions.request_heartbeats(Wanted::Progress);
        }
        self.actions.request_heartbeats(Wanted::Node(self.node));
        let claims: SmallVec<[Claim; 4]> = preemption.claims.on(self.node).iter().cloned().collect();
        for Claim { app, mut amount, .. } in claims {
            while !amount.is_zero() {
                let usage = self.actions.app(app).usage.clone();
                if self.offer_to_attempt(app)? != Answer::Allocated {
                    break;
                }
                amount = starvation::less(&amount, &(&self.actions.app(app).usage - &usage));
            }
        }
        Ok(())
    }

    /// `FSAppAttempt.assignReservedContainer`. Gives whether the node had a reservation that was still valid.
    #[inline]
    fn retry_reservation(&mut self) -> Result<bool> {
        let Some(reservation) = &self.actions.node(self.node).reservation else { return Ok(false) };
        let (app, id, has_room) =
            (reservation.app, reservation.request, reservation.size.fits_in(self.free()));
        let was_lasting = reservation.until_room;
        let is_valid = self.actions.app(app).requests[id].missing > 0
            && self.check_node(app, id).is_ok()
            && limits::check_master(self.state.view(self.actions), app, &self.available).is_ok();
        if !is_valid {
            self.unreserve();
        } else if has_room
            && let Ok(locality) = self.match_locality(app, id)
            && self.has_room(&self.actions.app(app).requests[id].size)
        {
            self.allocate(app, id, locality)?;
            self.unreserve();
        } else if was_lasting && !self.stays_valid(app, id) {
            // A move or a reload has put it under a maximum, so any heartbeat may find it invalid.
            self.actions.request_heartbeats(Wanted::Node(self.node));
        }
        Ok(is_valid)
    }

    /// `FSQueue.assignContainer`.
    #[inline]
    fn offer(&mut self, id: QueueId, offer: &Offer) -> Result<Answer> {
        let view = self.state.view(self.actions);
        if limits::check_usage(view, id, &self.index.usage(view, id)).is_err() {
            self.index.renew_queue(view, id);
            return Ok(Answer::Declined);
        }
        let less = self.index.pass_down(view, id, offer, &self.available);
        let mut scan = self.index.scan(view, id, less.as_ref().unwrap_or(offer));
        if view.queue(id).config.is_leaf {
            self.offer_to_attempts(&mut scan)
        } else {
            self.offer_to_children(&mut scan)
        }
    }

    fn offer_to_children(&mut self, scan: &mut Scan<'_>) -> Result<Answer> {
        while let Some(child) = self.index.next_child(self.state.view(self.actions), scan) {
            match self.offer(child, scan.offer)? {
                Answer::Declined => {}
                answer => return Ok(answer),
            }
        }
        Ok(Answer::Declined)
    }

    fn offer_to_attempts(&mut self, scan: &mut Scan<'_>) -> Result<Answer> {
        while let Some(app) = self.index.next_attempt(self.state.view(self.actions), scan) {
            match self.offer_to_attempt(app)? {
                Answer::Declined => {}
                answer => return Ok(answer),
            }
        }
        Ok(Answer::Declined)
    }

    /// `FSAppAttempt.assignContainer`: the first request that matches the node decides.
    #[inline]
    fn offer_to_attempt(&mut self, app: AppId) -> Result<Answer> {
        if limits::check_master(self.state.view(self.actions), app, &self.available).is_err() {
            return Ok(Answer::Declined);
        }
        for index in 0..self.actions.app(app).open().len() {
            let id = self.actions.app(app).open()[index];
            let matched = self.check_node(app, id).and_then(|()| self.match_locality(app, id));
            let request = &self.actions.app(app).requests[id];
            match matched {
                Ok(locality) if self.has_room(&request.size) => {
                    return self.allocate(app, id, locality).map(|()| Answer::Allocated);
                }
                Ok(locality) => {
                    self.index.passed_over(request);
                    return self.try_to_reserve(app, id, locality);
                }
                Err(_) => self.index.passed_over(request),
            }
        }
        Ok(Answer::Declined)
    }

    #[inline(always)]
    fn check_node(&self, app: AppId, id: RequestId) -> Result<(), Obstacle> {
        let view = self.state.view(self.actions);
        let request = &view.cluster.app(app).requests[id];
        limits::check_node(view, (app, request), self.node, |queue| self.index.usage(view, queue))
    }

    /// Counts this offer towards the request's locality delay, and gives its match with the node.
    #[inline(always)]
    fn match_locality(&mut self, app: AppId, id: RequestId) -> Result<Locality, Obstacle> {
        if self.actions.app(app).requests[id].places.is_some()
            && let Some(setting) = self.state.config.locality_delay
        {
            self.advance_delay(app, id, setting);
        }
        locality::check(self.state.view(self.actions), app, id, self.node)
    }

    #[inline]
    fn advance_delay(&mut self, app: AppId, id: RequestId, setting: LocalityDelay) {
        let delay = self.state.attempts[app].delays.entry(id);
        match setting {
            LocalityDelay::Offers(parts) => {
                let holds_out = locality::count_offer(delay, parts, self.actions.node_count());
                self.actions.request_heartbeats(if holds_out { Wanted::Progress } else { Wanted::Counting });
                self.index.holdouts.note(app, self.state.attempts[app].serial, id);
            }
            LocalityDelay::Times(times_ms) => {
                if locality::time_offer(delay, times_ms, self.actions.now_ms()) {
                    self.has_changed = true;
                    self.actions.request_heartbeats(Wanted::Progress);
                }
                let expiries_ms = [self.state.delay_expiry_ms, locality::expiry_ms(delay, times_ms)];
                self.state.delay_expiry_ms = expiries_ms.into_iter().flatten().min();
            }
        }
    }

    #[inline]
    fn allocate(&mut self, app: AppId, id: RequestId, locality: Locality) -> Result<()> {
        let container = self.actions.allocate(app, id, self.node)?;
        self.has_changed = true;
        let request = &self.actions.app(app).requests[id];
        if request.missing == 0 && request.reservations > 0 {
            self.void_reservations(app);
        }
        let (container, attempt) = (self.actions.container(container), &mut self.state.attempts[app]);
        if container.is_master() {
            attempt.had_master = true;
            self.state.queues[self.actions.app(app).queue].master_usage += &container.size;
            self.state.master_budget.used += &container.size;
        }
        if locality < Locality::Any && self.state.config.locality_delay.is_some() {
            let delay = attempt.delays.entry(id);
            delay.level = delay.level.min(Some(locality));
        }
        if let Some(preemption) = &mut self.preemption {
            preemption.claims.lower(self.node, attempt.serial, &container.size);
        }
        self.index.allocated(self.state.view(self.actions), container);
        Ok(())
    }

    /// Follows a request that is filled while it has nodes reserved.
    fn void_reservations(&mut self, app: AppId) {
        self.state.filled.extend(self.state.config.pass_ms.map(|_| app));
        // A search for victims reads reservations, so these must go when they do in YARN.
        if self.preemption.is_some() {
            let nodes: SmallVec<[NodeId; 16]> = self.actions.reservations_of(app).collect();
            nodes.into_iter().for_each(|node| self.actions.request_heartbeats(Wanted::Node(node)));
        }
    }

    fn try_to_reserve(&mut self, app: AppId, id: RequestId, locality: Locality) -> Result<Answer> {
        let view = self.state.view(self.actions);
        let (request, serial) = (&view.cluster.app(app).requests[id], view.attempt(app).serial);
        if reservation::check(view, (app, request), self.node, locality).is_err()
            || self.preemption.as_ref().is_some_and(|preemption| preemption.claims.has(self.node, serial))
        {
            return Ok(Answer::Declined);
        }
        let stays_valid = self.stays_valid(app, id);
        self.unreserve();
        self.has_changed = true;
        self.index.reserving(self.state.view(self.actions), (app, id), self.node, stays_valid);
        reserve(self.actions, app, id, self.node, stays_valid).map(|()| Answer::Reserved)
    }

    #[inline(always)]
    fn unreserve(&mut self) {
        if let Some(reservation) = self.actions.unreserve(self.node) {
            self.has_changed = true;
            self.index.unreserved(self.state.view(self.actions), reservation.app);
        }
    }
}
