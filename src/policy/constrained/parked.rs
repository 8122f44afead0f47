//! The groups that wait for an offer, and which of them an offer is worth showing to.

use super::matching::{GroupId, Room};
use super::pools::{Facet, Pool, Pools};
use crate::policy::shared::{SummedSet, SummedSets};

/// Oldest first, each with its negated need.
#[derive(Default)]
pub(super) struct Parked {
    /// A group with a cover has no need here, so that searches pass it over.
    all: SummedSet<u64, Option<Room>>,
    covered: SummedSets<Pool, u64, Room>,
    facets: Vec<Facet>,
}

impl Parked {
    pub fn make_room(&mut self, id: GroupId) {
        self.all.make_room(id);
    }

    pub fn contains(&self, id: GroupId) -> bool {
        self.all.key(id).is_some()
    }

    pub fn first(&self) -> Option<GroupId> {
        self.all.members().first().map(|(id, _)| id)
    }

    pub fn is_empty(&self) -> bool {
        self.all.members().is_empty()
    }

    pub fn insert(&mut self, id: GroupId, age: u64, need: &Room) {
        self.all.insert(id, age, Some(need.negated()));
    }

    pub fn remove(&mut self, id: GroupId) {
        self.all.remove(id);
        self.covered.remove(id);
    }

    /// From now on, a parked group is shown only the offers of these pools.
    pub fn cover(&mut self, id: GroupId, age: u64, need: &Room, pools: &[Pool]) {
        self.all.insert(id, age, None);
        self.covered.insert(id, pools, age, &need.negated());
        for pool in pools {
            if !self.facets.contains(&pool.facet()) {
                self.facets.push(pool.facet());
            }
        }
    }

    /// Has a group shown all offers again, and gives whether it had a cover.
    pub fn uncover(&mut self, id: GroupId, age: u64, need: &Room) -> bool {
        let was_covered = self.covered.remove(id);
        if was_covered {
            self.insert(id, age, need);
        }
        was_covered
    }

    pub fn first_covered_by(&self, pool: Pool) -> Option<GroupId> {
        self.covered.members(pool).first().map(|(id, _)| id)
    }

    /// The oldest group that is `accepted`.
    pub fn find(&self, accepted: impl FnMut(GroupId) -> bool) -> Option<GroupId> {
        self.all.members().find(None, |_, _| true, accepted).map(|(id, _)| id)
    }

    /// The same, of those that could use a host with this room, which is in these pools.
    pub fn find_for(
        &self,
        room: &Room,
        pools: impl Fn(Facet) -> Pools,
        mut accepted: impl FnMut(GroupId) -> bool,
    ) -> Option<GroupId> {
        let room = room.negated();
        let may_fit = |needs: &Option<Room>, _| needs.as_ref().is_some_and(|needs| room.fits_in(needs));
        let mut oldest = self.all.members().find(None, may_fit, &mut accepted);
        for pool in self.facets.iter().flat_map(|&facet| pools(facet)) {
            let age = oldest.map(|(_, age)| age);
            let may_fit = |needs: &Room, _| room.fits_in(needs);
            let is_too_young = |id| age.is_some() && self.all.key(id) >= age;
            let found = self.covered.members(pool).find(None, may_fit, |id| is_too_young(id) || accepted(id));
            oldest = found.filter(|&(id, _)| !is_too_young(id)).or(oldest);
        }
        oldest.map(|(id, _)| id)
    }
}
