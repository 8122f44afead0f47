//! Groups of like tasks that wait for a host, and when each is tried next.
//!
//! A group is *due* at some time, or *parked*, or both. It parks when it has failed and will go on
//! failing until a host changes, which is what makes idle time free.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::attributes::Pair;
use super::hosts::{Bookmark, Stamp};
use super::matching::{GroupId, JobId, Shape};
use super::parked::Parked;
use super::pools::Pool;
use crate::engine::{AppId, NodeId, RequestId, Table};
use crate::model::Millis;
use crate::policy::shared::SummedSet;

/// With more lifted limits than this, a group sooner searches all offers anew.
const MOST_LIFTED: usize = 32;

/// An open request's place in a group's line.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    group: GroupId,
    pub app: AppId,
    pub request: RequestId,
    pub since_ms: Millis,
    ticket: u64,
}

/// What a group's searches for an offer need not repeat.
#[derive(Default)]
pub(super) struct Progress {
    pub bookmark: Option<Bookmark>,
    /// Whether a limit refused any of the offers that the bookmark covers.
    pub met_limit: bool,
    /// The values on which a limit has lifted since. The bookmark does not hold for their hosts, so each has its own.
    pub lifted: Vec<(Pair, Option<Bookmark>)>,
}

impl Progress {
    fn lift(&mut self, pair: Pair) {
        if self.lifted.len() == MOST_LIFTED {
            *self = Self::default();
        } else if self.met_limit {
            self.lifted.retain(|lifted| lifted.0 != pair);
            self.lifted.push((pair, None));
        }
    }
}

#[derive(Default)]
pub(super) struct Group {
    pub shape: Shape,
    /// Seats that were given up stay in the line until they reach its front.
    line: VecDeque<Seat>,
    /// The ticket of its first seat ever.
    age: u64,
    pub tried_ms: Millis,
    pub wait_ms: Millis,
    pub progress: Progress,
    /// How many offers it has refused while parked.
    pub refusals: usize,
    pub reserved: Option<NodeId>,
    pub next_search_ms: Millis,
    /// The last search for victims that failed.
    pub searched: Stamp,
    pub search_from: usize,
}

impl Group {
    pub fn front(&self) -> Seat {
        self.line[0]
    }
}

#[derive(Default)]
pub(super) struct Groups {
    pub all: Slab<Group>,
    by_shape: FxHashMap<Shape, GroupId>,
    /// Each app's seats, in the order of their requests' ids.
    seats: Table<AppId, VecDeque<Seat>>,
    /// For each job, its groups that have a limit.
    limited: Vec<Vec<GroupId>>,
    tickets: u64,
    /// By time, then in the order in which the times were set.
    due: SummedSet<(Millis, u64), ()>,
    pub parked: Parked,
    /// The parked groups that should look for victims again once a host has changed.
    dormant: SummedSet<u64, ()>,
    /// Without back-off: the group that was woken for the first fresh offer, until its attempt.
    pub taker: Option<GroupId>,
    max_back_off_ms: Millis,
}

fn position(seats: &VecDeque<Seat>, request: RequestId) -> Option<usize> {
    seats.binary_search_by_key(&request, |seat| seat.request).ok()
}

impl Groups {
    pub fn new(max_back_off_ms: Millis) -> Self {
        Self { max_back_off_ms, ..Self::default() }
    }

    pub fn of(&self, app: AppId, request: RequestId) -> Option<GroupId> {
        let seats = self.seats.get(app)?;
        Some(seats[position(seats, request)?].group)
    }

    pub fn seated(&self, app: AppId) -> impl Iterator<Item = RequestId> {
        self.seats.get(app).into_iter().flatten().map(|seat| seat.request)
    }

    /// Puts a request at the end of its group's line. A new group is due after `wait_ms`.
    pub fn seat(&mut self, app: AppId, request: RequestId, shape: Shape, now_ms: Millis, wait_ms: Millis) {
        self.tickets += 1;
        let ticket = self.tickets;
        let group = self.by_shape.get(&shape).copied().unwrap_or_else(|| self.open(shape, now_ms, wait_ms));
        let (seat, seats) = (Seat { group, app, request, since_ms: now_ms, ticket }, self.seats.entry(app));
        seats.insert(seats.partition_point(|seat| seat.request < request), seat);
        self.all[group].line.push_back(seat);
    }

    fn open(&mut self, shape: Shape, now_ms: Millis, wait_ms: Millis) -> GroupId {
        let id = self.all.vacant_key();
        if !shape.limits.is_empty() {
            self.limited.resize_with(self.limited.len().max(shape.job + 1), Vec::new);
            self.limited[shape.job].push(id);
        }
        self.by_shape.insert(shape.clone(), id);
        self.all.insert(Group { shape, age: self.tickets, tried_ms: now_ms, wait_ms, ..Group::default() });
        self.due.make_room(id);
        self.parked.make_room(id);
        self.dormant.make_room(id);
        self.try_by(id, now_ms + wait_ms);
        id
    }

    /// Takes a request out of its group. Gives the group, if that was the end of it.
    pub fn unseat(&mut self, app: AppId, request: RequestId) -> Option<Group> {
        let seats = &mut self.seats[app];
        let id = seats.remove(position(seats, request)?)?.group;
        let is_given_up = |seat: &mut Seat| {
            let seats = &self.seats[seat.app];
            position(seats, seat.request).is_none_or(|index| seats[index].ticket != seat.ticket)
        };
        while self.all[id].line.pop_front_if(is_given_up).is_some() {}
        if !self.all[id].line.is_empty() {
            return None;
        }
        self.withdraw(id);
        let group = self.all.remove(id);
        self.by_shape.remove(&group.shape);
        if !group.shape.limits.is_empty() {
            self.limited[group.shape.job].retain(|&other| other != id);
        }
        Some(group)
    }

    /// Follows a task that no longer counts for its job. `shared` are the limited values of its host that
    /// other hosts have too, at which the job's groups must look again.
    pub fn lift_limits(&mut self, job: JobId, shared: &[Pair], now_ms: Millis) {
        for index in 0..self.limited.get(job).map_or(0, Vec::len) {
            let id = self.limited[job][index];
            if shared.is_empty() {
                self.uncover(id);
                continue;
            }
            let Group { shape, progress, searched, .. } = &mut self.all[id];
            let is_limited =
                |pair: &&Pair| shape.limits.iter().any(|limit| limit.attribute == pair.attribute);
            shared.iter().filter(is_limited).for_each(|&pair| progress.lift(pair));
            *searched = 0;
            self.wake(id, now_ms);
        }
    }

    /// The group that is due first, and when.
    pub fn first_due(&self) -> Option<(GroupId, Millis)> {
        self.due.members().first().map(|(id, (due_ms, _))| (id, due_ms))
    }

    /// Makes a group due at this time, unless it is due sooner.
    pub fn try_by(&mut self, id: GroupId, due_ms: Millis) {
        if self.due.key(id).is_none_or(|(set_ms, _)| due_ms < set_ms) {
            self.tickets += 1;
            self.due.insert(id, (due_ms, self.tickets), ());
        }
    }

    /// Makes a parked group due at the first time from `from_ms` on at which its timer would have rung.
    fn try_from(&mut self, id: GroupId, from_ms: Millis) {
        let tried_ms = self.all[id].tried_ms;
        let rest_ms = (from_ms - tried_ms).max(1).checked_next_multiple_of(self.max_back_off_ms);
        self.try_by(id, rest_ms.map_or(from_ms, |rest_ms| tried_ms + rest_ms));
    }

    /// Makes a group neither due nor parked.
    pub fn withdraw(&mut self, id: GroupId) {
        self.due.remove(id);
        self.parked.remove(id);
        self.dormant.remove(id);
        self.taker.take_if(|taker| *taker == id);
    }

    /// Parks a group, which is due at `search_ms` to look for victims, or else dormant.
    pub fn park(&mut self, id: GroupId, search_ms: Option<Millis>) {
        let group = &mut self.all[id];
        group.refusals = 0;
        self.parked.insert(id, group.age, &group.shape.need);
        match search_ms {
            Some(at_ms) => self.try_from(id, at_ms),
            None => self.dormant.insert(id, group.age, ()),
        }
    }

    /// Starts a group's timer again, if it is parked.
    pub fn wake(&mut self, id: GroupId, now_ms: Millis) {
        if self.parked.contains(id) {
            self.parked.remove(id);
            self.dormant.remove(id);
            self.try_from(id, now_ms);
        }
    }

    /// With back-off, any change to a host wakes the parked groups. It may also bring victims.
    pub fn follow_host_change(&mut self, now_ms: Millis, has_rivals: bool) {
        while self.max_back_off_ms > 0
            && let Some(id) = self.parked.first()
        {
            self.wake(id, now_ms);
        }
        while has_rivals && let Some((id, _)) = self.dormant.members().first() {
            self.dormant.remove(id);
            self.try_from(id, now_ms.max(self.all[id].next_search_ms));
        }
    }

    /// From now on, a parked group is shown only the offers of these pools.
    pub fn cover(&mut self, id: GroupId, pools: &[Pool]) {
        let group = &self.all[id];
        self.parked.cover(id, group.age, &group.shape.need, pools);
    }

    fn uncover(&mut self, id: GroupId) {
        let group = &mut self.all[id];
        if self.parked.uncover(id, group.age, &group.shape.need) {
            group.refusals = 0;
        }
    }

    /// Follows a host that brings a value which no other has, and which no cover could therefore name.
    pub fn follow_new_value(&mut self, pair: Pair) {
        while let Some(id) = self.parked.first_covered_by(Pool::Unseen(pair.attribute)) {
            self.uncover(id);
        }
    }
}
