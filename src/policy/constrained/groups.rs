//! Groups of like tasks that wait for a host, and when each is tried next.
//!
//! A group is *due* at some time, or *parked*, or both. It parks when it has failed and will go on
//! failing until a host changes, which is what makes idle time free.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::hosts::{Bookmark, Stamp};
use super::matching::{GroupId, JobId, Room, Shape};
use super::tree::Tree;
use crate::engine::{AppId, NodeId, RequestId, Table};
use crate::model::Millis;

/// An open request's place in a group's line.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    group: GroupId,
    pub app: AppId,
    pub request: RequestId,
    pub since_ms: Millis,
    ticket: u64,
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
    pub bookmark: Option<Bookmark>,
    /// Whether a limit refused any of the offers that the bookmark covers.
    pub met_limit: bool,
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
    due: Tree<(Millis, u64), ()>,
    /// Oldest first, with their negated needs.
    parked: Tree<u64, Room>,
    /// The parked groups that should look for victims again once a host has changed.
    dormant: Tree<u64, ()>,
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

    /// Has a job's groups look again at the hosts that a limit kept them from.
    pub fn lift_limits(&mut self, job: JobId, now_ms: Millis) {
        for index in 0..self.limited.get(job).map_or(0, Vec::len) {
            let id = self.limited[job][index];
            let group = &mut self.all[id];
            group.searched = 0;
            if std::mem::take(&mut group.met_limit) {
                group.bookmark = None;
            }
            self.wake(id, now_ms);
        }
    }

    /// The group that is due first, and when.
    pub fn first_due(&self) -> Option<(GroupId, Millis)> {
        self.due.first().map(|(id, (due_ms, _))| (id, due_ms))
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
        let group = &self.all[id];
        self.parked.insert(id, group.age, group.shape.need.negated());
        match search_ms {
            Some(at_ms) => self.try_from(id, at_ms),
            None => self.dormant.insert(id, group.age, ()),
        }
    }

    /// Starts a group's timer again, if it is parked.
    pub fn wake(&mut self, id: GroupId, now_ms: Millis) {
        if self.is_parked(id) {
            self.parked.remove(id);
            self.dormant.remove(id);
            self.try_from(id, now_ms);
        }
    }

    /// With back-off, any change to a host wakes the parked groups. It may also bring victims.
    pub fn follow_host_change(&mut self, now_ms: Millis, has_rivals: bool) {
        while self.max_back_off_ms > 0
            && let Some((id, _)) = self.parked.first()
        {
            self.wake(id, now_ms);
        }
        while has_rivals && let Some((id, _)) = self.dormant.first() {
            self.dormant.remove(id);
            self.try_from(id, now_ms.max(self.all[id].next_search_ms));
        }
    }

    pub fn is_parked(&self, id: GroupId) -> bool {
        self.parked.key(id).is_some()
    }

    pub fn any_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// The oldest parked group that is `accepted`. Given a room, those that need more are passed over.
    pub fn find_parked(&self, room: Option<&Room>, accepted: impl FnMut(GroupId) -> bool) -> Option<GroupId> {
        let room = room.map(Room::negated);
        let may_fit = |needs: &Room, _| room.as_ref().is_none_or(|room| room.fits_in(needs));
        self.parked.find(None, may_fit, accepted).map(|(id, _)| id)
    }
}
