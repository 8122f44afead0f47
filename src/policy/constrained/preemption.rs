//! Finding the tasks to evict for a group that has waited too long.

use super::jobs::Aggregate;
use super::matching::{GroupId, Room, Shape, Veto};
use super::prospects::ProspectCache;
use super::state::State;
use crate::engine::{Actions, Cluster, ContainerId, Id, NodeId};
use crate::model::{Counter, Millis, Result};

/// When a group may next look for victims, if it could ever find any.
pub(super) fn search_ms(state: &State, id: GroupId) -> Option<Millis> {
    let (group, config) = (&state.groups.all[id], &state.config);
    (config.preempts && state.standings.may_have_victims(group.shape.standing)).then(|| {
        let ripe_ms = group.front().since_ms + config.preemption_delay_ms;
        let reserved = group.reserved.and_then(|node| state.hosts.all[node].reserved);
        let free_ms = group.next_search_ms.max(reserved.map_or(0, |(_, until_ms)| until_ms));
        ripe_ms.next_multiple_of(config.search_interval_ms).max(free_ms)
    })
}

#[derive(Default)]
pub(super) struct Preemptor {
    prospects: ProspectCache,
    victims: Vec<ContainerId>,
}

impl Preemptor {
    /// The first host that evictions would make acceptable. Its victims are kept, to be evicted next.
    pub fn find_victims(
        &mut self,
        cluster: &Cluster,
        state: &State,
        id: GroupId,
        counts: &mut Aggregate,
    ) -> Option<NodeId> {
        let (group, hosts) = (&state.groups.all[id], state.hosts.all.len());
        let (shape, start) = (&group.shape, group.search_from);
        let search = Search { cluster, state, shape };
        let mut will_do = |node| {
            search.is_open(node) && {
                cluster.work().count(Counter::NODES_EXAMINED);
                // Victims give only room: they still count against a limit.
                state.veto(cluster, shape, node, counts) == Some(Veto::Insufficient)
                    && search.choose_victims(node, &mut self.victims)
            }
        };
        // Each search goes on from the last, so that clearing many hosts is not quadratic.
        if state.config.scans_all {
            return (start..hosts).chain(0..start).map(NodeId::at).find(|&node| will_do(node));
        }
        let prospects = self.prospects.of(state.standings.class(shape.standing), &shape.filter, hosts);
        prospects.refresh(&state.hosts, |node| search.room_without_victims(node));
        prospects.find(&shape.need, NodeId::at(start), will_do)
    }

    pub fn evict_victims(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.victims.drain(..).try_for_each(|victim| actions.preempt(victim))
    }

    /// Evicts every task on a host.
    pub fn drain(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        self.victims.clear();
        self.victims.extend(actions.containers_on(node).filter(|&task| actions.container(task).running));
        self.evict_victims(actions)
    }
}

/// One search for victims, for the tasks of one shape.
struct Search<'a> {
    cluster: &'a Cluster,
    state: &'a State,
    shape: &'a Shape,
}

impl Search<'_> {
    fn is_open(&self, node: NodeId) -> bool {
        self.state.hosts.all[node].reserved.is_none() && self.cluster.node(node).present
    }

    /// What a host would have free, if it suits the shape and has victims for it.
    fn room_without_victims(&self, node: NodeId) -> Option<Room> {
        let (host, own) = (&self.state.hosts.all[node], self.shape.standing);
        let only_strangers = own.preemptible && host.users.get() & own.user_bit() == 0;
        if only_strangers || !self.is_open(node) || self.shape.filter.veto(&host.pairs).is_some() {
            return None;
        }
        self.cluster.work().count(Counter::NODES_EXAMINED);
        let (mut room, mut users) = (None, 0);
        for (task, standing) in self.state.standings.tasks(self.cluster, node) {
            users |= standing.user_bit();
            if own.may_evict(standing) {
                room.get_or_insert_with(|| host.room.clone()).resources += &self.cluster.container(task).size;
            }
        }
        host.users.set(users);
        room
    }

    /// Gives whether evicting some tasks, which it leaves in `victims`, would make enough room on a host.
    fn choose_victims(&self, node: NodeId, victims: &mut Vec<ContainerId>) -> bool {
        let Self { cluster, state, shape } = *self;
        victims.clear();
        let evictable = |(task, standing)| shape.standing.may_evict(standing).then_some(task);
        victims.extend(state.standings.tasks(cluster, node).filter_map(evictable));
        victims.sort_unstable_by(|&a, &b| {
            let (a, b) = (cluster.container(a), cluster.container(b));
            let by_size =
                b.size.vcores().cmp(&a.size.vcores()).then_with(|| b.size.amounts().cmp(a.size.amounts()));
            by_size.then(a.serial.cmp(&b.serial))
        });
        let mut room = state.hosts.all[node].room.clone();
        let last = victims.iter().position(|&victim| {
            room.resources += &cluster.container(victim).size;
            shape.need.fits_in(&room)
        });
        last.inspect(|&last| victims.truncate(last + 1)).is_some()
    }
}
