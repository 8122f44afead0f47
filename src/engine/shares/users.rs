//! What each user holds and asks for in each queue. Apps are only marked as they change, and read at the
//! next sample, so an allocation costs next to nothing and a sample no more than what changed.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::division::{Claim, Parts, Scale, add, divide, largest};
use super::tree::Tree;
use crate::engine::cluster::Cluster;
use crate::engine::ids::{AppId, Id, QueueId, Table, UserId};
use crate::model::Resources;

type UserInQueue = (QueueId, UserId);

#[derive(Debug, Default)]
pub struct Users {
    changed: Vec<AppId>,
    is_changed: Table<AppId, bool>,
    /// What each app has added to `loads`.
    counted: Table<AppId, Option<(UserInQueue, Load)>>,
    loads: BTreeMap<UserInQueue, Load>,
    claims: Vec<Claim>,
    /// The users that have a demand, and what each holds and is owed over all queues.
    active: Vec<UserId>,
    totals: Table<UserId, [Parts; 2]>,
    has_several: bool,
}

#[derive(Debug, Default)]
struct Load {
    usage: Resources,
    demand: Resources,
}

impl Users {
    #[inline]
    pub fn mark(&mut self, cluster: &Cluster, app: AppId) {
        if !std::mem::replace(self.is_changed.entry(app), true) {
            self.changed.push(app);
        }
        self.has_several |= cluster.apps[app].user.index() > 0;
    }

    fn recount(&mut self, cluster: &Cluster) {
        for id in self.changed.drain(..) {
            self.is_changed[id] = false;
            if let Some((key, counted)) = self.counted.entry(id).take() {
                let load = self.loads.entry(key).or_default();
                load.usage -= &counted.usage;
                load.demand -= &counted.demand;
            }
            let app = &cluster.apps[id];
            if app.order != 0 {
                let (key, demand) = ((app.queue, app.user), &app.usage + &app.pending());
                let load = self.loads.entry(key).or_default();
                load.usage += &app.usage;
                load.demand += &demand;
                self.counted[id] = Some((key, Load { usage: app.usage.clone(), demand }));
            }
        }
        self.loads.retain(|_, load| !load.demand.is_zero());
    }

    /// The dominant share that each user holds, and the one that is owed. A leaf owes its users alike.
    /// A run's only user is left out, having nobody to be compared with.
    pub fn shares(
        &mut self,
        cluster: &Cluster,
        scale: Scale<'_>,
        tree: &Tree,
    ) -> impl Iterator<Item = (f64, f64)> {
        if self.has_several {
            self.recount(cluster);
        }
        let Self { loads, claims, active, totals, .. } = self;
        active.drain(..).for_each(|user| totals[user] = Default::default());
        for (leaf, users) in &loads.iter().chunk_by(|((leaf, _), _)| *leaf) {
            let (Some(room), users) = (tree.room(leaf), Vec::from_iter(users)) else { continue };
            claims.clear();
            claims
                .extend(users.iter().map(|(_, load)| Claim::new(scale.parts(&load.demand), 1.0, &[], false)));
            divide(claims, room);
            for ((&(_, user), load), claim) in users.into_iter().zip(claims.iter()) {
                let [held, owed] = totals.entry(user);
                if held.is_empty() {
                    active.push(user);
                    [&mut *held, &mut *owed].into_iter().for_each(|sum| sum.resize(scale.types, 0.0));
                }
                add(held, &scale.parts(&load.usage), 1.0);
                add(owed, &claim.demand, claim.granted);
            }
        }
        active.iter().map(|&user| (largest(&totals[user][0]), largest(&totals[user][1])))
    }
}
