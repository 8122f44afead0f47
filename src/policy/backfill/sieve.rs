//! Finding the first of many jobs that can start, without trying each.
//!
//! Jobs of like size, number and planned time are kept side by side, and each stretch of them knows its *least
//! ask*: the least of each of those. What refuses that ask refuses the whole stretch. Jobs are also kept apart by
//! the nodes that they may use, and those that had no room there are left alone until one of those nodes gains some.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use rustc_hash::FxHashMap;

use super::job::{Ask, Job};
use super::reach::Scope;
use super::rooms::{Room, Rooms};
use super::rules;
use crate::engine::{Cluster, NodeId};
use crate::model::{Counter, Millis, Resources};
use crate::policy::{Summary, SummedSets};

/// How many bits of each measure decide where a job is kept: a float's exponent, and the start of its fraction.
const BITS: u32 = 18;

#[derive(Clone, PartialEq)]
struct Least {
    size: Resources,
    may_be_larger: bool,
    need: u64,
    whole: Resources,
    planned_ms: Millis,
    is_master: bool,
    first: Job,
}

impl Summary for Least {
    fn absorb(&mut self, other: &Self) {
        self.may_be_larger |= other.may_be_larger || self.size != other.size;
        self.size = self.size.min_each(&other.size);
        self.need = self.need.min(other.need);
        self.whole = self.whole.min_each(&other.whole);
        self.planned_ms = self.planned_ms.min(other.planned_ms);
        self.is_master &= other.is_master;
        self.first = self.first.min(other.first);
    }
}

impl Least {
    fn ask<'a>(&'a self, scope: &'a Scope) -> Ask<'a> {
        let Self { ref size, need, ref whole, planned_ms, is_master, may_be_larger, .. } = *self;
        // A gang with several places may have just one member in this one.
        let (need, whole) = if matches!(scope, Scope::Label(_)) { (need, whole) } else { (1, size) };
        Ask { size, need, whole: whole.clone(), planned_ms, is_master, reach: scope.reach(), may_be_larger }
    }

    /// Its place on a Z-order curve through size and number, which keeps like jobs together; then its planned time.
    fn place(&self) -> u128 {
        let further = self.size.amounts().skip(2).map(|amount| amount as f32).sum();
        let measures = [self.size.memory_mb() as f32, self.size.vcores() as f32, further, self.need as f32];
        let bits = (31 - BITS..31).rev().flat_map(|bit| measures.map(|measure| measure.to_bits() >> bit & 1));
        let curve = bits.fold(u128::from(self.is_master), |place, bit| place << 1 | u128::from(bit));
        curve << 32 | u128::from((self.planned_ms as f32).to_bits())
    }
}

/// The scopes in which a job may have room, each under a job that is not behind its first.
#[derive(Default)]
struct Awake {
    order: BTreeSet<(Job, Scope)>,
    firsts: FxHashMap<Scope, Job>,
}

impl Awake {
    fn set(&mut self, scope: Scope, first: Option<Job>) {
        let before = match first {
            Some(first) => self.firsts.insert(scope, first),
            None => self.firsts.remove(&scope),
        };
        if before != first {
            before.inspect(|&before| _ = self.order.remove(&(before, scope)));
            self.order.extend(first.map(|first| (first, scope)));
        }
    }
}

/// Jobs, each known by a small number.
#[derive(Default)]
pub(super) struct Sieve {
    jobs: SummedSets<Scope, (u128, usize), Least>,
    awake: Awake,
}

impl Sieve {
    pub fn insert(&mut self, cluster: &Cluster, number: usize, job: Job) {
        let Ask { size, need, whole, planned_ms, is_master, reach, .. } = job.ask(cluster);
        let (least, scopes) = (
            Least {
                size: size.clone(),
                may_be_larger: false,
                need,
                whole,
                planned_ms,
                is_master,
                first: job,
            },
            reach.scopes(),
        );
        self.jobs.insert(number, &scopes, (least.place(), number), &least);
        scopes.into_iter().for_each(|scope| self.wake_scope(scope));
    }

    pub fn remove(&mut self, number: usize) {
        self.jobs.remove(number);
    }

    /// Follows a node that may have more room than it had.
    pub fn wake(&mut self, cluster: &Cluster, node: NodeId) {
        if !self.jobs.is_empty() {
            Scope::around(node, cluster.node(node)).for_each(|scope| self.wake_scope(scope));
        }
    }

    fn wake_scope(&mut self, scope: Scope) {
        if let Some(all) = self.jobs.members(scope).summary() {
            self.awake.set(scope, Some(all.first));
        }
    }

    /// The first job between two others whose ask `passes`. Nothing may pass that does not fit in `room`, which
    /// must be of the same kind in every call.
    pub fn first(
        &mut self,
        (cluster, rooms, room): (&Cluster, &Rooms, Room),
        [after, before]: [Option<Job>; 2],
        mut passes: impl FnMut(&Ask<'_>) -> bool,
    ) -> Option<Job> {
        let (mut best, mut from) = (before, Unbounded);
        while let Some(&(first, scope)) = self.awake.order.range((from, Unbounded)).next()
            && best.is_none_or(|best| first < best)
        {
            from = Excluded((first, scope));
            cluster.work().count(Counter::APPS_SCANNED);
            let jobs = self.jobs.members(scope);
            let all = jobs.summary().filter(|all| rules::fits(cluster, rooms, &all.ask(&scope), room));
            match all.map(|all| all.first) {
                Some(own) if own == first => {
                    let passes = |least: &Least, member: Option<usize>| match member {
                        None => passes(&least.ask(&scope)),
                        Some(_) => Some(least.first) > after && passes(&least.first.ask(cluster)),
                    };
                    jobs.least(&mut best, |least| least.first, passes);
                }
                // It goes to sleep, or has its turn later.
                own => self.awake.set(scope, own),
            }
        }
        best.filter(|_| best != before)
    }
}
