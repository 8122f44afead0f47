use smallvec::SmallVec;

use super::id_list::IdList;
use super::ids::{PartitionId, QueueId, RequestId, Table, UserId};
use super::moment::Moment;
use super::ordinals::Ordinals;
use super::request::Request;
use crate::model::{AppSpec, AppState, Consumption, Durations, Framework, Millis, Placements, Resources};

/// A live app, as a policy sees it.
#[derive(Debug)]
#[repr(C)] // What each allocation reads comes first.
pub struct App {
    /// Its running containers' sizes summed.
    pub usage: Resources,
    /// Its requests, open or not.
    pub requests: Table<RequestId, Request>,
    open: SmallVec<[RequestId; 4]>,
    /// The app as submitted.
    pub spec: Box<AppSpec>,
    pub(super) name_hash: u64,
    pub(super) containers: IdList,
    /// Its queue.
    pub queue: QueueId,
    /// Apps count from 1 in order of submission; 0 once it has ended.
    pub order: u32,
    /// Its user.
    pub user: UserId,
    /// How many nodes are reserved for it.
    pub reservations: u32,
    /// Whether it is a managed app that has no master container.
    pub awaits_master: bool,
    /// Whether it is on the step log's list of apps that react.
    pub(super) touched: bool,
    /// Whether it has resizes to carry out.
    pub(super) resizing: bool,
    pub(super) accepted: bool,
    /// Whether the workload has changed its work since it was submitted.
    pub(super) is_instructed: bool,
    /// Counts its attempts, so that a timer set by an earlier one is known to be stale.
    pub(super) attempt: u32,
    pub(super) reserved_nodes: IdList,
    pub(super) started_ms: Option<Millis>,
    pub(super) fully_started_ms: Option<Millis>,
    pub(super) consumption: Consumption,
    /// When it was submitted.
    pub submitted_ms: Millis,
    /// When its present attempt began.
    pub attempt_started_ms: Millis,
    pub(super) placements: Placements,
    pub(super) master_request: Option<RequestId>,
    /// The node label that it names.
    pub partition: Option<PartitionId>,
    /// The node label that it names for its master alone. The master's request has this, or else the app's.
    pub master_partition: Option<PartitionId>,
    /// When its last open request was filled, if that left reservations behind.
    pub(super) filled_at: Option<Moment>,
    /// The version of the set of nodes for which its open requests were sized.
    pub(super) sized_for: u64,
    pending_since_ms: Millis,
    pending_ms: Millis,
    /// When it finished, if its master lingers.
    pub(super) finished_ms: Option<Millis>,
    pub(super) fate: Option<AppState>,
    /// Its spec's [`list_bytes`](crate::model::limits::list_bytes).
    pub(super) list_bytes: usize,
    pub(super) ordinals: Ordinals,
}

impl App {
    /// `requests` is an emptied table whose memory is used again.
    #[inline(always)]
    pub(super) fn new(
        spec: Box<AppSpec>,
        (name_hash, list_bytes): (u64, usize),
        requests: Table<RequestId, Request>,
        (user, partition): (UserId, Option<PartitionId>),
        order: u32,
        now_ms: Millis,
    ) -> Self {
        Self {
            usage: Resources::ZERO,
            requests,
            open: SmallVec::new(),
            name_hash,
            containers: IdList::default(),
            queue: QueueId::ROOT,
            order,
            user,
            reservations: 0,
            awaits_master: spec.master.is_some(),
            touched: false,
            resizing: false,
            accepted: false,
            is_instructed: false,
            attempt: 0,
            reserved_nodes: IdList::default(),
            started_ms: None,
            fully_started_ms: None,
            placements: Placements::default(),
            consumption: Consumption::default(),
            submitted_ms: now_ms,
            attempt_started_ms: now_ms,
            master_request: None,
            partition,
            master_partition: None,
            filled_at: None,
            sized_for: 0,
            pending_since_ms: now_ms,
            pending_ms: 0,
            finished_ms: None,
            fate: None,
            list_bytes,
            ordinals: Ordinals::default(),
            spec,
        }
    }

    /// Its requests that miss containers, in the order to serve them: by priority and stage, then increases.
    #[inline]
    pub fn open(&self) -> &[RequestId] {
        &self.open
    }

    /// The requests of [`open`](Self::open), with their ids.
    #[inline]
    pub fn open_requests(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.open.iter().map(|&id| (id, &self.requests[id]))
    }

    /// What it asks for and has not got.
    #[inline]
    pub fn pending(&self) -> Resources {
        let mut sum = Resources::ZERO;
        for (_, request) in self.open_requests() {
            sum += &request.pending();
        }
        sum
    }

    /// The request for its master, if it is managed.
    pub fn master_request(&self) -> Option<RequestId> {
        self.master_request
    }

    /// Whether it has work that never ends by itself, as a stream or a service has.
    pub(super) fn is_open_ended(&self) -> bool {
        let mut stages = self.spec.stages.iter().filter(|stage| stage.count > 0);
        stages.any(|stage| stage.repeat || matches!(stage.durations, Durations::Forever))
    }

    /// Whether its tasks run inside its master, so that it starts when that does.
    pub(super) fn works_in_master(&self) -> bool {
        let framework = self.spec.behaviour.as_ref().map(|behaviour| &behaviour.framework);
        matches!(framework, Some(Framework::MapReduce(job)) if job.is_uber)
    }

    /// Its lifetime is the only end that an open-ended app can come to. Any other is cut short by it.
    pub(super) fn fate_at_lifetime(&self) -> AppState {
        if self.started_ms.is_some() && self.is_open_ended() { AppState::Finished } else { AppState::Expired }
    }

    /// It is fully started the first time that it has begun a task and, having reacted to a step, misses
    /// nothing. Within a step, a stream that lost as many containers as it got would seem to.
    #[inline]
    pub(super) fn note_full_start(&mut self, now_ms: Millis) {
        if self.fully_started_ms.is_none()
            && self.started_ms.is_some()
            && self.open.is_empty()
            && self.order != 0
        {
            self.fully_started_ms = Some(now_ms);
        }
    }

    /// Sets how many containers a request misses, which may open or close it.
    #[inline(always)]
    pub(super) fn set_missing(&mut self, id: RequestId, missing: u32, now_ms: Millis) {
        match (std::mem::replace(&mut self.requests[id].missing, missing), missing) {
            (0, 1..) => self.open_request(id, now_ms),
            (1.., 0) => self.close_request(id, now_ms),
            _ => {}
        }
    }

    fn open_request(&mut self, id: RequestId, now_ms: Millis) {
        if self.open.is_empty() {
            self.pending_since_ms = now_ms;
        }
        let rank = self.requests[id].rank();
        let place = self.open.partition_point(|&other| self.requests[other].rank() <= rank);
        if place == self.open.len() { self.open.push(id) } else { self.open.insert(place, id) }
    }

    fn close_request(&mut self, id: RequestId, now_ms: Millis) {
        if self.open.len() == 1 {
            self.pending_ms = self.pending_until(now_ms);
            self.open.pop();
        } else if let Some(place) = self.open.iter().position(|&other| other == id) {
            self.open.remove(place);
        }
    }

    /// The time since its first task during which it has missed containers.
    pub(super) fn pending_until(&self, now_ms: Millis) -> Millis {
        let since_ms =
            self.started_ms.filter(|_| !self.open.is_empty()).map(|at| at.max(self.pending_since_ms));
        self.pending_ms + since_ms.map_or(0, |since_ms| now_ms - since_ms)
    }
}
