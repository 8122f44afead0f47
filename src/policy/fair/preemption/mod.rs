//! `FSPreemptionThread`: finding starved attempts, marking victims for them, and holding the freed room.

mod claims;
mod marks;
mod starvation;
mod victims;

use smallvec::SmallVec;

pub use self::claims::Claim;
use self::claims::Claims;
use self::marks::Marks;
use self::starvation::Survey;
use self::victims::{Barren, Search, Victims};
use super::config::PreemptionConfig;
use super::index::{Index, Watch};
use super::rules::starvation::{containers_in, is_busy_enough, is_starved, less};
use super::state::{Lacks, State, View};
use crate::engine::{Actions, AppId, Cluster, NodeId};
use crate::model::{Bookkeeping, Millis, Resources};

#[derive(Debug)]
pub struct Preemption {
    config: PreemptionConfig,
    /// The present nodes, in the order added.
    nodes: Vec<NodeId>,
    watch: Watch,
    barren: Barren,
    pub marks: Marks,
    pub claims: Claims,
}

impl Preemption {
    pub fn new(config: PreemptionConfig, bookkeeping: Bookkeeping) -> Self {
        let (nodes, barren, marks, claims) = Default::default();
        Self { config, nodes, watch: Watch::new(bookkeeping), barren, marks, claims }
    }

    pub fn add_attempt(&mut self, state: &mut State, app: AppId, now_ms: Millis) {
        *state.lacks.entry(app) = Lacks { satisfied_ms: now_ms, ..Lacks::default() };
        *self.marks.of_attempt.entry(app) = Resources::ZERO;
    }

    /// Follows a node that has come or gone.
    pub fn follow_node(&mut self, cluster: &Cluster, node: NodeId) {
        if cluster.node(node).present {
            self.nodes.push(node);
        } else {
            self.nodes.retain(|&other| other != node);
            self.claims.retain(node, |_| false);
        }
    }

    /// Hears of a change to a node, a container, a reservation, a claim or a share.
    #[inline]
    pub fn note_change(&mut self) {
        self.watch.note_change();
    }

    /// From when a tick matters to it.
    pub fn next_round_ms(&self, cluster: &Cluster, index: &Index) -> Option<Millis> {
        self.watch.next_ms(cluster, &index.changes, is_busy_enough(&self.config, cluster))
    }

    /// Drops a node's claims whose attempts have ended or are no longer starved. Gives whether there were any.
    pub fn drop_stale_claims(&mut self, view: View<'_>, node: NodeId) -> bool {
        self.claims.retain(node, |claim| {
            let attempt = view.attempt(claim.app);
            attempt.serial == claim.attempt
                && is_starved(view, claim.app)
                && (attempt.has_min_lack || !view.state.lacks[claim.app].fair.is_zero())
        })
    }

    /// Has the round that follows an update, if the cluster is busy enough. Gives the nodes on which it has
    /// raised claims.
    pub fn tick(&mut self, state: &mut State, index: &mut Index, actions: &mut Actions<'_>) -> Vec<NodeId> {
        let (mut starved, mut searches, mut claimed) = (Vec::new(), Vec::new(), Vec::new());
        let is_on = is_busy_enough(&self.config, actions);
        self.watch.tick(state, actions, &mut index.changes, is_on);
        if !is_on {
            return claimed;
        }
        Survey { watch: &mut self.watch, state, index, actions, starved: &mut starved }.run();
        self.barren.begin_round();
        let (view, has_idlers) = (state.view(actions), self.watch.has_idlers());
        let mut finds_victims = |&app: &AppId| {
            sought_by(view, app).into_iter().any(|(size, _)| self.search(view, &mut searches, size).is_some())
        };
        // One attempt's marks may give another's search a different outcome.
        if has_idlers && starved.iter().any(&mut finds_victims) {
            self.watch.recall_idlers(&mut index.changes);
            Survey { watch: &mut self.watch, state, index, actions, starved: &mut starved }.run();
        }
        starved.sort_by_cached_key(|&app| {
            let lack = lack(state, app);
            (lack.memory_mb(), lack.vcores(), actions.app(app).order)
        });
        starved.dedup();
        let view = state.view(actions);
        for &app in &starved {
            for (size, count) in sought_by(view, app) {
                for _ in 0..count {
                    let Some((node, victims)) = self.search(view, &mut searches, size) else { break };
                    self.mark(view, app, node, &victims);
                    claimed.push(node);
                    searches.iter_mut().for_each(|search| search.is_fruitless = false);
                }
            }
        }
        for app in starved {
            state.lacks[app].rests_until_ms = actions.now_ms() + self.config.rest_ms;
            self.watch.rest(state.view(actions), app, claimed.is_empty());
        }
        self.watch.end_round(actions.now_ms());
        claimed
    }

    /// The victims that would make room for one container of a size.
    fn search(
        &mut self,
        view: View<'_>,
        searches: &mut Vec<Search>,
        size: &Resources,
    ) -> Option<(NodeId, Victims)> {
        let index = searches.iter().position(|search| search.size == *size).unwrap_or_else(|| {
            searches.push(Search::new(size));
            searches.len() - 1
        });
        let search = Some(&mut searches[index]).filter(|search| !search.is_fruitless)?;
        let found = search
            .next(view, &self.nodes, (&self.marks, &self.claims), &mut self.barren)
            .filter(|(_, victims)| !victims.is_empty());
        search.is_fruitless = found.is_none();
        found
    }

    fn mark(&mut self, view: View<'_>, app: AppId, node: NodeId, victims: &Victims) {
        for &victim in victims {
            let amount = view.cluster.container(victim).size.clone();
            self.claims.raise(node, Claim { app, attempt: view.attempt(app).serial, amount });
            self.marks.add(view.cluster, victim, view.cluster.now_ms() + self.config.kill_wait_ms);
        }
        self.note_change();
    }
}

fn lack(state: &State, app: AppId) -> Resources {
    &state.lacks[app].fair + &state.lacks[app].min
}

/// `FSAppAttempt.getStarvedResourceRequests`: the sizes for which room is sought, and for how many of each.
fn sought_by(view: View<'_>, app: AppId) -> SmallVec<[(&Resources, u32); 2]> {
    let mut lack = lack(view.state, app);
    let sought = view.cluster.app(app).open_requests().map(|(_, request)| {
        let count = request.missing.min(containers_in(lack.memory_mb(), request.size.memory_mb()));
        lack = less(&lack, &request.size.times(count));
        (&request.size, count)
    });
    sought.filter(|&(_, count)| count > 0).collect()
}
