use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::engine::{AppId, Cluster, Obstacle, QueueId, Table, UserId};
use crate::model::{Millis, Name, Refusal};

/// Something that limits how many attempts run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Gate {
    User(UserId),
    Queue(QueueId),
}

/// An attempt's start time, then a tie-break.
type Ticket = (Millis, u64, AppId);

#[derive(Debug, Default)]
struct Count {
    limit: Option<u32>,
    running: u32,
    held: BTreeSet<Ticket>,
}

/// The limits on running attempts, for users and for queues at every level: YARN's `MaxRunningAppsEnforcer`.
///
/// A held attempt waits at one gate that is full, so when an attempt ends only the gates that it
/// passed through need a look, however long the backlog.
#[derive(Debug, Default)]
pub struct RunLimits {
    pub by_user: FxHashMap<Name, u32>,
    pub other_users: Option<u32>,
    queues: Table<QueueId, Count>,
    users: Table<UserId, Count>,
    held: FxHashMap<AppId, (Gate, Ticket)>,
}

fn gates(cluster: &Cluster, app: AppId) -> impl Iterator<Item = Gate> + '_ {
    let app = cluster.app(app);
    std::iter::once(Gate::User(app.user)).chain(cluster.queues().path(app.queue).map(Gate::Queue))
}

impl RunLimits {
    /// Every queue must be given its limit, or none, before it is used.
    pub fn add_queue(&mut self, queue: QueueId, limit: Option<u32>) {
        self.queues.entry(queue).limit = limit;
    }

    /// Running attempts in and below a queue.
    #[inline]
    pub fn running(&self, queue: QueueId) -> u32 {
        self.queues[queue].running
    }

    /// Refuses an attempt that is held, naming the scheduler's setting for a queue's or for a user's limit.
    #[inline]
    pub fn check(&self, app: AppId, of_queue: &'static str, of_user: &'static str) -> Result<(), Obstacle> {
        match self.held.get(&app) {
            None => Ok(()),
            Some(&(Gate::Queue(queue), _)) => {
                Err(Obstacle::of_queue(Refusal::RunningAppLimit, queue, of_queue))
            }
            Some((Gate::User(_), _)) => Err(Obstacle::new(Refusal::RunningAppLimit, of_user)),
        }
    }

    #[inline]
    fn count(&mut self, gate: Gate) -> &mut Count {
        match gate {
            Gate::User(user) => &mut self.users[user],
            Gate::Queue(queue) => &mut self.queues[queue],
        }
    }

    #[inline]
    fn is_full(&mut self, gate: Gate) -> bool {
        let count = self.count(gate);
        count.limit.is_some_and(|limit| count.running >= limit)
    }

    /// Lets a new attempt run, or holds it. Held attempts go by start time, then by `tie`.
    pub fn start(&mut self, cluster: &Cluster, id: AppId, tie: u64) -> bool {
        let app = cluster.app(id);
        self.users.entry(app.user).limit = self.by_user.get(&app.spec.user).copied().or(self.other_users);
        self.admit(cluster, (app.attempt_started_ms, tie, id))
    }

    fn admit(&mut self, cluster: &Cluster, ticket: Ticket) -> bool {
        let full = gates(cluster, ticket.2).find(|&gate| self.is_full(gate));
        match full {
            Some(gate) => {
                self.count(gate).held.insert(ticket);
                self.held.insert(ticket.2, (gate, ticket));
            }
            None => gates(cluster, ticket.2).for_each(|gate| self.count(gate).running += 1),
        }
        full.is_none()
    }

    /// Ends an attempt, and gives whether it was running. If so, call [`release`](Self::release).
    pub fn end(&mut self, cluster: &Cluster, app: AppId) -> bool {
        let held = self.held.remove(&app);
        match held {
            Some((gate, ticket)) => drop(self.count(gate).held.remove(&ticket)),
            None => gates(cluster, app).for_each(|gate| self.count(gate).running -= 1),
        }
        held.is_none()
    }

    /// The next held attempt that the end of `ended` lets run.
    pub fn release(&mut self, cluster: &Cluster, ended: AppId) -> Option<AppId> {
        while !self.held.is_empty() {
            let firsts = gates(cluster, ended).filter_map(|gate| {
                let first = *self.count(gate).held.first()?;
                (!self.is_full(gate)).then_some((first, gate))
            });
            let (ticket, gate) = firsts.min_by_key(|&(ticket, _)| ticket)?;
            self.count(gate).held.pop_first();
            self.held.remove(&ticket.2);
            if self.admit(cluster, ticket) {
                return Some(ticket.2);
            }
        }
        None
    }
}
