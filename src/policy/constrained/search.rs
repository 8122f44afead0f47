//! Finding the first offer that a group accepts, without showing it those that it is sure to refuse.

use super::groups::Progress;
use super::hosts::{Bookmark, Offers, Rank, Stamp};
use super::jobs::Aggregate;
use super::matching::{GroupId, Room};
use super::pools::{self, Facet, Pool};
use super::state::State;
use crate::engine::{Cluster, Id, NodeId};
use crate::model::Counter;
use crate::policy::shared::{Members, SummedSets};

/// Pools pay only if there are this many times more hosts.
const LEAST_HOSTS_PER_POOL: usize = 4;

type Found = Option<(usize, Rank)>;

/// The offers by pool, for each facet that a search has needed. It is brought up to date only when searched.
#[derive(Default)]
pub(super) struct PooledOffers(Vec<(Facet, Stamp, SummedSets<Pool, Rank, Offers>)>);

impl PooledOffers {
    fn of(&mut self, cluster: &Cluster, state: &State, pool: Pool) -> Members<'_, Rank, Offers> {
        let index = self.0.iter().position(|known| known.0 == pool.facet()).unwrap_or_else(|| {
            self.0.push((pool.facet(), 0, SummedSets::default()));
            self.0.len() - 1
        });
        let (facet, seen, sets) = &mut self.0[index];
        for node in state.hosts.changed_since(std::mem::replace(seen, state.hosts.stamp)) {
            cluster.work().count(Counter::NODES_EXAMINED);
            let host = &state.hosts.all[node];
            match state.hosts.offers.key(node.index()) {
                Some(rank) => {
                    sets.insert(node.index(), &facet.pools(cluster, node, &host.pairs), rank, &host.offer())
                }
                None => _ = sets.remove(node.index()),
            }
        }
        sets.members(pool)
    }
}

/// One search of one group.
pub(super) struct Search<'a> {
    pub cluster: &'a Cluster,
    pub state: &'a State,
    pub pooled: &'a mut PooledOffers,
    pub id: GroupId,
    pub counts: &'a mut Aggregate,
}

impl Search<'_> {
    pub fn first_offer(mut self, progress: &mut Progress) -> Option<NodeId> {
        let Self { cluster, state, id, .. } = self;
        if state.config.scans_all {
            let accepted = |index| state.accepts(cluster, id, NodeId::at(index), self.counts);
            let found = state.hosts.offers.members().find(None, |_, _| true, accepted);
            return found.map(|(index, _)| NodeId::at(index));
        }
        let (shape, mut found) = (&state.groups.all[id].shape, self.among_all(progress));
        progress.lifted.retain_mut(|(pair, bookmark)| {
            let count = state.jobs.count(cluster, &state.hosts, shape.job, self.counts, *pair);
            if shape.limits.iter().any(|limit| limit.attribute == pair.attribute && limit.is_reached(count)) {
                return false;
            }
            let own = self.in_pool(Pool::With(*pair), bookmark);
            self.advance(bookmark, own);
            found = earlier(found, own);
            own.is_some()
        });
        self.advance(&mut progress.bookmark, found);
        progress.met_limit |= self.counts.met_limit;
        found.map(|(index, _)| NodeId::at(index))
    }

    /// Goes through all offers, until its refusals have paid for a cover.
    fn among_all(&mut self, progress: &mut Progress) -> Found {
        let Self { cluster, state, id, .. } = *self;
        let (shape, most_pools) = (&state.groups.all[id].shape, state.hosts.all.len() / LEAST_HOSTS_PER_POOL);
        let (mut refusals, mut cover) = (0, None);
        let found = unrefused(state.hosts.offers.members(), &shape.need, &progress.bookmark, |node| {
            state.accepts(cluster, id, node, self.counts) || {
                refusals += 1;
                let Some(budget) = pools::budget(refusals) else { return false };
                cover = state.cover(cluster, id, node, budget.min(most_pools), self.counts);
                cover.is_some()
            }
        });
        let Some(cover) = cover else { return found };
        progress.met_limit |= !shape.limits.is_empty();
        cover.into_iter().map(|pool| self.in_pool(pool, &progress.bookmark)).fold(None, earlier)
    }

    fn in_pool(&mut self, pool: Pool, bookmark: &Option<Bookmark>) -> Found {
        let Self { cluster, state, id, .. } = *self;
        if matches!(pool, Pool::Unseen(_)) {
            return None;
        }
        let accepted = |node| state.accepts(cluster, id, node, self.counts);
        unrefused(self.pooled.of(cluster, state, pool), &state.groups.all[id].shape.need, bookmark, accepted)
    }

    /// Notes that every offer before the one found is refused.
    fn advance(&self, bookmark: &mut Option<Bookmark>, found: Found) {
        let rank = found.map_or(Rank::LAST, |(_, rank)| rank);
        if bookmark.is_none_or(|bookmark| bookmark.rank <= rank) {
            *bookmark = Some(Bookmark { rank, seen: self.state.hosts.stamp });
        }
    }
}

fn earlier(one: Found, other: Found) -> Found {
    one.into_iter().chain(other).min_by_key(|(_, rank)| *rank)
}

/// The first offer that is `accepted`, passing over those that are too small or were refused before.
fn unrefused(
    offers: Members<'_, Rank, Offers>,
    need: &Room,
    bookmark: &Option<Bookmark>,
    mut accepted: impl FnMut(NodeId) -> bool,
) -> Found {
    let seen = bookmark.as_ref().map_or(0, |bookmark| bookmark.seen);
    offers.find(
        bookmark.as_ref().map(|bookmark| &bookmark.rank),
        |offers, behind| (!behind || offers.newest > seen) && offers.may_hold(need),
        |index| accepted(NodeId::at(index)),
    )
}
