//! Evicting tasks for a group that has waited too long.

use rustc_hash::FxHashMap;

use super::Constrained;
use super::groups::{Group, GroupId};
use super::jobs::Aggregate;
use super::matching::{Room, Shape, Standing, Veto};
use crate::engine::{Actions, AppId, Cluster, ContainerId, Id, NodeId, Table, UserId};
use crate::model::{Counter, Millis, Result};

/// The standings met so far. In most workloads nobody may evict anybody, and no search is made.
#[derive(Default)]
pub(super) struct Rivalry {
    pub exists: bool,
    /// Whether there was a task that is not preemptible, and one that is.
    met: [bool; 2],
    lowest_priorities: FxHashMap<(UserId, bool), i32>,
    standings: Table<AppId, Standing>,
}

impl Rivalry {
    pub fn note(&mut self, app: AppId, standing: Standing) {
        *self.standings.entry(app) = standing;
        let Standing { user, preemptible, priority } = standing;
        self.met[usize::from(preemptible)] = true;
        let lowest = self.lowest_priorities.entry((user, preemptible)).or_insert(priority);
        self.exists |= *lowest != priority || self.met == [true; 2];
        *lowest = priority.min(*lowest);
    }

    /// A standing that outranks some of its own user's tasks; all others have the same victims, or none.
    fn class(&self, standing: Standing) -> Option<Standing> {
        Some(standing).filter(|own| self.lowest_priorities[&(own.user, own.preemptible)] < own.priority)
    }

    fn may_have_victims(&self, standing: Standing) -> bool {
        !standing.preemptible && self.met[1] || self.class(standing).is_some()
    }

    /// The running tasks on a host, each with its standing.
    fn tasks(&self, cluster: &Cluster, node: NodeId) -> impl Iterator<Item = (ContainerId, Standing)> {
        let running = cluster.containers_on(node).filter(|&task| cluster.container(task).running);
        running.map(|task| (task, self.standings[cluster.container(task).app]))
    }
}

impl Constrained {
    /// When a group may next look for victims, if it could ever find any.
    fn search_ms(&self, id: GroupId) -> Option<Millis> {
        let (group, options) = (&self.groups.all[id], &self.options);
        let ripe_ms = (group.front().since_ms + options.preemption_delay_ms)
            .next_multiple_of(options.search_interval_ms);
        let reserved = group.reserved.and_then(|host| self.hosts.all[host].reserved);
        (options.preempts && self.rivalry.may_have_victims(group.shape.standing))
            .then(|| ripe_ms.max(group.next_search_ms).max(reserved.map_or(0, |(_, until_ms)| until_ms)))
    }

    /// When a group that parks should look for victims even if no host changes.
    pub(super) fn next_eviction_ms(&mut self, id: GroupId, now_ms: Millis, failed: bool) -> Option<Millis> {
        let unsearched = self.groups.all[id].searched < self.hosts.stamp;
        match self.search_ms(id).filter(|_| unsearched) {
            Some(at_ms) => Some(at_ms.max(now_ms + Millis::from(failed))),
            None => {
                self.put_off_search(id, now_ms);
                None
            }
        }
    }

    fn put_off_search(&mut self, id: GroupId, now_ms: Millis) {
        self.groups.all[id].next_search_ms = (now_ms + 1).next_multiple_of(self.options.search_interval_ms);
    }

    /// After an attempt that placed nothing: clears a host for the group, if its time has come.
    pub(super) fn make_way(
        &mut self,
        actions: &mut Actions<'_>,
        id: GroupId,
        aggregate: &mut Aggregate,
    ) -> Result<()> {
        let now_ms = actions.now_ms();
        if self.search_ms(id).is_none_or(|at_ms| at_ms > now_ms) {
            return Ok(());
        }
        let found = self.find_victims(actions, id, aggregate);
        let group = &mut self.groups.all[id];
        let Some(node) = found else {
            group.searched = self.hosts.stamp;
            self.put_off_search(id, now_ms);
            return Ok(());
        };
        let until_ms = now_ms + self.options.reservation_ms;
        (group.reserved, group.search_from) = (Some(node), node.index() + 1);
        self.hosts.all[node].reserved = Some((id, until_ms));
        self.hosts.note_change(node);
        self.reservations.push_back((until_ms, node));
        self.evict_victims(actions)
    }

    /// The first host that evictions would make acceptable. Its victims are left in `self.victims`.
    fn find_victims(&mut self, cluster: &Cluster, id: GroupId, aggregate: &mut Aggregate) -> Option<NodeId> {
        let (mut victims, mut cache) =
            (std::mem::take(&mut self.victims), std::mem::take(&mut self.prospects));
        let Group { shape, search_from, .. } = &self.groups.all[id];
        let mut will_do = |node| {
            self.is_open(cluster, node) && self.choose_victims(cluster, id, node, aggregate, &mut victims)
        };
        // Each search goes on from the last, so that clearing many hosts is not quadratic.
        let found = if self.scans_all {
            (*search_from..self.hosts.all.len())
                .chain(0..*search_from)
                .map(NodeId::at)
                .find(|&node| will_do(node))
        } else {
            let prospects = cache.of(self.rivalry.class(shape.standing), &shape.filter, self.hosts.all.len());
            prospects.refresh(&self.hosts, |node| self.room_without_victims(cluster, shape, node));
            prospects.find(&shape.need, NodeId::at(*search_from), will_do)
        };
        (self.victims, self.prospects) = (victims, cache);
        found
    }

    fn is_open(&self, cluster: &Cluster, node: NodeId) -> bool {
        self.hosts.all[node].reserved.is_none() && cluster.node(node).present
    }

    /// What a host would have free, if it suits a shape and has victims for it.
    fn room_without_victims(&self, cluster: &Cluster, shape: &Shape, node: NodeId) -> Option<Room> {
        let host = &self.hosts.all[node];
        let only_strangers = shape.standing.preemptible && host.users.get() & shape.standing.user_bit() == 0;
        if only_strangers || !self.is_open(cluster, node) || shape.filter.veto(host).is_some() {
            return None;
        }
        cluster.work().count(Counter::NODES_EXAMINED);
        let (mut room, mut users) = (None, 0);
        for (task, standing) in self.rivalry.tasks(cluster, node) {
            users |= standing.user_bit();
            if shape.standing.may_evict(standing) {
                room.get_or_insert_with(|| host.room.clone()).resources += &cluster.container(task).size;
            }
        }
        host.users.set(users);
        room
    }

    /// Gives whether evicting some tasks, which it leaves in `victims`, would make a host acceptable.
    fn choose_victims(
        &self,
        cluster: &Cluster,
        id: GroupId,
        node: NodeId,
        aggregate: &mut Aggregate,
        victims: &mut Vec<ContainerId>,
    ) -> bool {
        cluster.work().count(Counter::NODES_EXAMINED);
        let group = &self.groups.all[id];
        let mut room: Room = self.hosts.all[node].room.clone();
        // Victims give only room: they still count against a limit.
        if self.veto(cluster, group, node, &room, aggregate) != Some(Veto::Insufficient) {
            return false;
        }
        victims.clear();
        let evictable = |(task, standing)| group.shape.standing.may_evict(standing).then_some(task);
        victims.extend(self.rivalry.tasks(cluster, node).filter_map(evictable));
        victims.sort_unstable_by(|&a, &b| {
            let (a, b) = (cluster.container(a), cluster.container(b));
            let by_size =
                b.size.vcores().cmp(&a.size.vcores()).then_with(|| b.size.amounts().cmp(a.size.amounts()));
            by_size.then(a.serial.cmp(&b.serial))
        });
        let last = victims.iter().position(|&victim| {
            room.resources += &cluster.container(victim).size;
            group.shape.need.fits_in(&room)
        });
        last.inspect(|&last| victims.truncate(last + 1)).is_some()
    }

    pub(super) fn evict_victims(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.victims.drain(..).try_for_each(|victim| actions.preempt(victim))
    }

    /// Opens a host to every group again, if it is reserved.
    pub(super) fn end_reservation(&mut self, cluster: &Cluster, node: NodeId) {
        let Some((holder, _)) = self.hosts.all[node].reserved.take() else { return };
        self.hosts.note_change(node);
        if let Some(group) = self.groups.all.get_mut(holder) {
            group.reserved = None;
            if self.groups.is_parked(holder) {
                self.wake(holder, cluster.now_ms());
            }
        }
        if self.hosts.is_offered(node) {
            self.show_offer(cluster, node);
        }
    }
}
