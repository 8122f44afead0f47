//! The waiting jobs, in order.
//!
//! The naive form sorts them for each round and asks about every one. The incremental form sieves them, so that a
//! round costs about the same however many there are.

use std::collections::{BTreeMap, BTreeSet};

use slab::Slab;

use super::job::{Ask, Job, Plans};
use super::rooms::{Room, Rooms};
use super::rules;
use super::sieve::Sieve;
use crate::engine::{AppId, Cluster, NodeId, Table};
use crate::model::Counter;

pub(super) enum Line {
    /// The present round's jobs, the last one first.
    Naive(Vec<Job>),
    Incremental(Box<Sieved>),
}

/// Jobs are known by their numbers in `jobs`.
#[derive(Default)]
pub(super) struct Sieved {
    jobs: Slab<Job>,
    of_app: Table<AppId, Vec<usize>>,
    /// Each job is in one of these two.
    open: BTreeMap<Job, usize>,
    passed_over: Sieve,
    /// And in one of these. Most start before anything is looked for behind a head, and are never sieved.
    unsieved: BTreeSet<usize>,
    sieved: Sieve,
}

impl Line {
    pub fn new(is_naive: bool) -> Self {
        if is_naive { Self::Naive(Vec::new()) } else { Self::Incremental(Box::default()) }
    }

    /// Follows an app whose requests have changed.
    pub fn follow(&mut self, cluster: &Cluster, plans: &Plans, app: AppId) {
        let Self::Incremental(line) = self else { return };
        while let Some(number) = line.of_app.entry(app).pop() {
            line.forget(number);
        }
        for job in plans.jobs(cluster, app) {
            let number = line.jobs.insert(job);
            line.of_app[app].push(number);
            line.open.insert(job, number);
            line.unsieved.insert(number);
        }
    }

    /// Follows a node that may have more free room than it had, and perhaps more lasting room.
    pub fn follow_room(&mut self, cluster: &Cluster, node: NodeId, is_lasting: bool) {
        let Self::Incremental(line) = self else { return };
        line.sieved.wake(cluster, node);
        if is_lasting {
            line.passed_over.wake(cluster, node);
        }
    }

    /// Takes out a job that has just got the last of its containers.
    pub fn remove(&mut self, job: Job) {
        match self {
            Self::Naive(jobs) => jobs.retain(|other| *other != job),
            Self::Incremental(line) => {
                if let Some(index) = line.position(job) {
                    let number = line.of_app[job.app].swap_remove(index);
                    line.forget(number);
                }
            }
        }
    }

    pub fn begin_round(&mut self, cluster: &Cluster, plans: &Plans) {
        let Self::Naive(jobs) = self else { return };
        *jobs = cluster.apps().flat_map(|(app, _)| plans.jobs(cluster, app)).collect();
        cluster.work().add(Counter::APPS_SCANNED, jobs.len() as u64);
        jobs.sort_by(|a, b| {
            cluster.work().add(Counter::COMPARISONS, 1);
            b.cmp(a)
        });
    }

    /// The first job, leaving out those that have been passed over and would be again.
    pub fn first(&mut self, cluster: &Cluster, rooms: &Rooms) -> Option<Job> {
        let line = match self {
            Self::Naive(jobs) => return jobs.last().copied(),
            Self::Incremental(line) => line,
        };
        let open = line.open.keys().next().copied();
        let is_back = |ask: &Ask<'_>| rules::has_room(cluster, rooms, ask, Room::Lasting);
        let Some(job) = line.passed_over.first((cluster, rooms, Room::Lasting), [None, open], is_back) else {
            return open;
        };
        let number = line.of_app[job.app][line.position(job)?];
        line.passed_over.remove(number);
        line.open.insert(job, number);
        Some(job)
    }

    /// Passes the first job over.
    pub fn pass_over(&mut self, cluster: &Cluster) {
        match self {
            Self::Naive(jobs) => _ = jobs.pop(),
            Self::Incremental(line) => {
                if let Some((job, number)) = line.open.pop_first() {
                    line.passed_over.insert(cluster, number, job);
                }
            }
        }
    }

    /// The first job behind `after` whose ask `passes`, which takes free room at least.
    pub fn first_behind(
        &mut self,
        (cluster, rooms): (&Cluster, &Rooms),
        after: Job,
        mut passes: impl FnMut(&Ask<'_>) -> bool,
    ) -> Option<Job> {
        match self {
            Self::Naive(jobs) => {
                let behind = &jobs[..jobs.partition_point(|job| *job > after)];
                behind.iter().rev().copied().find(|job| passes(&job.ask(cluster)))
            }
            Self::Incremental(line) => {
                while let Some(number) = line.unsieved.pop_first() {
                    line.sieved.insert(cluster, number, line.jobs[number]);
                }
                line.sieved.first((cluster, rooms, Room::Free), [Some(after), None], passes)
            }
        }
    }
}

impl Sieved {
    /// Where a job is among those of its app.
    fn position(&self, job: Job) -> Option<usize> {
        self.of_app[job.app].iter().position(|&number| self.jobs[number] == job)
    }

    fn forget(&mut self, number: usize) {
        self.open.remove(&self.jobs.remove(number));
        self.passed_over.remove(number);
        self.unsieved.remove(&number);
        self.sieved.remove(number);
    }
}
