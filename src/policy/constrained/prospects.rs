//! Where evictions could make room, so that a search for victims need not try every host.

use rustc_hash::FxHashMap;
use slab::Slab;

use super::hosts::{Hosts, Stamp};
use super::matching::{Filter, Room};
use super::standing::Standing;
use crate::engine::NodeId;
use crate::policy::shared::SummedSet;

/// Past this many entries for each host, or this many sets of prospects, all are dropped.
const MOST_PER_HOST: usize = 32;
const MOST_SETS: usize = 1024;

#[derive(Default)]
pub(super) struct ProspectCache(Vec<(Option<Standing>, Filter, Prospects)>);

impl ProspectCache {
    pub fn of(&mut self, class: Option<Standing>, filter: &Filter, hosts: usize) -> &mut Prospects {
        let known = self.0.iter().position(|known| known.0 == class && known.1 == *filter);
        let index = known.unwrap_or_else(|| {
            let entries: usize = self.0.iter().map(|known| known.2.nodes.capacity()).sum();
            if self.0.len() >= MOST_SETS || entries > MOST_PER_HOST * hosts {
                self.0.clear();
            }
            self.0.push((class, filter.clone(), Prospects::default()));
            self.0.len() - 1
        });
        &mut self.0[index].2
    }
}

/// For the tasks of one standing and filter: the hosts that have victims for them, each with the room it
/// would have without those. It is brought up to date only when it is searched.
#[derive(Default)]
pub(super) struct Prospects {
    seen: Stamp,
    members: FxHashMap<NodeId, usize>,
    nodes: Slab<NodeId>,
    rooms: SummedSet<NodeId, Room>,
}

impl Prospects {
    /// Takes in the hosts that changed. `cleared` gives a host's room without victims, if it has any.
    pub fn refresh(&mut self, hosts: &Hosts, cleared: impl Fn(NodeId) -> Option<Room>) {
        for node in hosts.changed_since(self.seen) {
            if let Some(room) = cleared(node) {
                let member = *self.members.entry(node).or_insert_with(|| self.nodes.insert(node));
                self.rooms.make_room(member);
                self.rooms.insert(member, node, room);
            } else if let Some(member) = self.members.remove(&node) {
                self.rooms.remove(member);
                self.nodes.remove(member);
            }
        }
        self.seen = hosts.stamp;
    }

    /// The first host that could hold `need` and is `accepted`, going round from `start`.
    pub fn find(
        &self,
        need: &Room,
        start: NodeId,
        mut accepted: impl FnMut(NodeId) -> bool,
    ) -> Option<NodeId> {
        [false, true].into_iter().find_map(|wrapped| {
            let may_hold = |room: &Room, behind: bool| (wrapped || !behind) && need.fits_in(room);
            let accepted = |member| (!wrapped || self.nodes[member] < start) && accepted(self.nodes[member]);
            self.rooms.members().find(Some(&start), may_hold, accepted).map(|(_, node)| node)
        })
    }
}
