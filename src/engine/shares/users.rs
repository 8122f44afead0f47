//! What each user holds and asks for in each queue. Apps are only marked as they change, and read at the
//! next sample, so an allocation costs next to nothing and a sample no more than what changed.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use slab::Slab;

use super::division::{Claim, divide};
use super::parts::{Parts, Scale, add, largest};
use super::tree::Tree;
use crate::engine::cluster::Cluster;
use crate::engine::ids::{AppId, Id, QueueId, Table, UserId};
use crate::model::{Millis, Resources};

type UserInQueue = (QueueId, UserId);

/// A division takes time in proportion to the loads. Beyond so many, it waits until their apps have changed so
/// many times for each, or the run has grown longer by one such part.
const FEW_LOADS: usize = 100;
const CHANGES_PER_LOAD: usize = 8;
const PARTS_OF_THE_RUN: Millis = 20;

#[derive(Debug, Default)]
pub struct Users {
    /// A run's only user is left out, having nobody to be compared with.
    has_several: bool,
    /// How often apps have changed since the last division, and when that was.
    changes: usize,
    divided_ms: Millis,
    changed: Vec<AppId>,
    is_changed: Table<AppId, bool>,
    /// Whose load each app has added to, that load's slot, and how much.
    counted: Table<AppId, Option<(UserInQueue, usize, Load)>>,
    /// Those that have a demand.
    loads: Slab<Load>,
    slots: FxHashMap<UserInQueue, usize>,
    /// The same slots, in the order of their keys.
    in_order: Vec<(UserInQueue, usize)>,
    /// Each user's place among the totals of the sample that is being taken.
    places: Table<UserId, Option<usize>>,
}

#[derive(Debug, Default)]
struct Load {
    usage: Resources,
    demand: Resources,
}

impl Users {
    #[inline(always)]
    pub fn follow(&mut self, cluster: &Cluster, app: AppId) {
        if self.has_several {
            self.mark(app);
        } else if cluster.apps[app].user.index() > 0 {
            self.begin(cluster);
        }
    }

    #[cold]
    fn begin(&mut self, cluster: &Cluster) {
        self.has_several = true;
        cluster.apps().for_each(|(app, _)| self.mark(app));
    }

    #[inline]
    fn mark(&mut self, app: AppId) {
        self.changes += 1;
        if !std::mem::replace(self.is_changed.entry(app), true) {
            self.changed.push(app);
        }
    }

    /// Whether a sample whose state lasts until this time is to divide among the users.
    pub fn are_due(&self, until_ms: Millis) -> bool {
        self.loads.len() <= FEW_LOADS
            || self.changes >= CHANGES_PER_LOAD * self.loads.len()
            || until_ms - self.divided_ms > until_ms / PARTS_OF_THE_RUN
    }

    fn recount(&mut self, cluster: &Cluster) {
        let Self { changed, is_changed, counted, loads, slots, in_order, .. } = self;
        let mut added = Vec::new();
        for id in changed.drain(..) {
            is_changed[id] = false;
            let (app, counted) = (&cluster.apps[id], counted.entry(id));
            let (key, demand) = ((app.queue, app.user), &app.usage + &app.pending());
            if let Some((_, slot, before)) = counted {
                let load = &mut loads[*slot];
                load.usage -= &before.usage;
                load.demand -= &before.demand;
            }
            if app.order == 0 || demand.is_zero() {
                *counted = None;
                continue;
            }
            let slot = match *counted {
                Some((before, slot, _)) if before == key => slot,
                _ => *slots.entry(key).or_insert_with(|| {
                    added.push((key, loads.vacant_key()));
                    loads.insert(Load::default())
                }),
            };
            let load = &mut loads[slot];
            load.usage += &app.usage;
            load.demand += &demand;
            *counted = Some((key, slot, Load { usage: app.usage.clone(), demand }));
        }
        added.sort_unstable();
        let has_demand = |&(key, slot): &(UserInQueue, usize)| {
            let is_idle = loads[slot].demand.is_zero();
            if is_idle {
                slots.remove(&key);
                loads.remove(slot);
            }
            !is_idle
        };
        let mut merged = Vec::with_capacity(in_order.len() + added.len());
        merged.extend(in_order.drain(..).merge(added).filter(has_demand));
        *in_order = merged;
    }

    /// The dominant share that each user holds, and the one that is owed. A leaf owes its users alike.
    pub fn shares<P: Parts>(
        &mut self,
        (cluster, time_ms): (&Cluster, Millis),
        scale: &Scale<P>,
        tree: &Tree<P>,
    ) -> impl Iterator<Item = (f64, f64)> {
        (self.changes, self.divided_ms) = (0, time_ms);
        self.recount(cluster);
        let Self { loads, in_order, places, .. } = self;
        let (mut claims, mut totals) = (Vec::new(), Vec::new());
        for users in in_order.chunk_by(|((one, _), _), ((other, _), _)| one == other) {
            let ((leaf, _), _) = users[0];
            let Some(room) = tree.room(leaf) else { continue };
            let claim =
                |&(_, slot): &(_, usize)| Claim::new(scale.parts(&loads[slot].demand), 1.0, &[], false);
            claims.clear();
            claims.extend(users.iter().map(claim));
            divide(&mut claims, room);
            for (&((_, user), slot), claim) in users.iter().zip(&claims) {
                let place = *places.entry(user).get_or_insert_with(|| {
                    totals.push((user, scale.zeros(), scale.zeros()));
                    totals.len() - 1
                });
                let (_, held, owed) = &mut totals[place];
                add(held, &scale.parts(&loads[slot].usage), 1.0);
                add(owed, &claim.demand, claim.granted);
            }
        }
        totals.iter().for_each(|&(user, ..)| places[user] = None);
        totals.into_iter().map(|(_, held, owed)| (largest(&held), largest(&owed)))
    }
}
