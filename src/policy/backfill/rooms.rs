//! The room that the nodes have now and will have, and when the running containers are planned to end.
//!
//! The naive form counts all that anew for each round, and looks at every node in a search. The incremental form
//! follows each change, and looks only at the nodes that a job may use and that have room.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use itertools::{Either, Itertools};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::job::{Ask, ENDLESS, Plans};
use super::reach::{Reach, Scope, labels_served};
use crate::engine::{Cluster, Container, Node, NodeId, Table};
use crate::model::{Counter, Millis, Resources};
use crate::policy::{MasterBudget, RoomBound, SummedSets};

/// The room of a node that has gone or is draining. Nothing fits in it.
const CLOSED: Resources = Resources::uniform(-1);
/// The planned ends on so few hosts are sooner sorted than picked from all.
const FEW_HOSTS: usize = 32;

/// A node's room at some time.
#[derive(Clone, Copy)]
pub(super) enum Room {
    /// What is free now.
    Free,
    /// That, and the room of containers that have stopped but which the node has yet to give back.
    Unused,
    /// What is left once every container with a planned end has ended.
    Lasting,
}

/// A container's planned end, node and size.
type End<'a> = (Millis, NodeId, &'a Resources);
/// By planned end and serial.
type Ends = BTreeMap<(Millis, u64), (NodeId, Resources)>;

#[derive(Default)]
pub(super) struct Rooms {
    is_naive: bool,
    /// In the order in which they first joined, which gives each its *place*.
    nodes: Vec<NodeId>,
    loads: Table<NodeId, Load>,
    changed: Vec<NodeId>,
    /// For each kind of room, the places of each label's nodes and, once a job names a rack, each rack's.
    places: [SummedSets<Scope, usize, RoomBound>; 3],
    knows_racks: bool,
    /// For each kind of room, that of all nodes together.
    totals: [Resources; 3],
    /// By the same scopes as `places`.
    ends: FxHashMap<Scope, Ends>,
    pub masters: MasterBudget,
}

struct Load {
    place: Option<usize>,
    running: Resources,
    endless: Resources,
    rooms: [Resources; 3],
    is_changed: bool,
    /// Whether more than its room may have changed.
    is_new: bool,
}

impl Default for Load {
    fn default() -> Self {
        let [running, endless] = Default::default();
        Self { place: None, running, endless, rooms: [CLOSED; 3], is_changed: false, is_new: false }
    }
}

fn scopes(node: &Node, with_rack: bool) -> impl Iterator<Item = Scope> + use<> {
    labels_served(node).map(Scope::Label).chain(with_rack.then_some(Scope::Rack(node.rack)))
}

impl Rooms {
    pub fn new(is_naive: bool) -> Self {
        Self { is_naive, ..Self::default() }
    }

    /// Follows a node that has come, gone or changed.
    pub fn follow_node(&mut self, node: NodeId) {
        let load = self.loads.entry(node);
        load.is_new = true;
        load.place.get_or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        });
        self.follow_room(node);
    }

    /// Follows a node that has more or less room.
    pub fn follow_room(&mut self, node: NodeId) {
        if !std::mem::replace(&mut self.loads[node].is_changed, true) {
            self.changed.push(node);
        }
    }

    /// Follows a job that has joined the line.
    pub fn follow_reach(&mut self, cluster: &Cluster, reach: Reach<'_>) {
        if !self.is_naive && !self.knows_racks && reach.only_on.is_some_and(|(_, racks)| !racks.is_empty()) {
            self.knows_racks = true;
            self.nodes.clone().into_iter().for_each(|node| self.follow_node(node));
            for (key, end) in self.ends.values().flatten().map(|(key, end)| (*key, end.clone())).collect_vec()
            {
                self.ends.entry(Scope::Rack(cluster.node(end.0).rack)).or_default().insert(key, end);
            }
        }
    }

    /// Follows a container that has started or stopped.
    pub fn follow_container(&mut self, cluster: &Cluster, container: &Container, plans: &Plans) {
        let Container { node, serial, ref size, running, .. } = *container;
        let change = size.map(|amount| if running { amount } else { -amount });
        self.loads[node].running += &change;
        match plans.end_ms(container) {
            ENDLESS => self.loads[node].endless += &change,
            end_ms => scopes(cluster.node(node), self.knows_racks).for_each(|scope| {
                let ends = self.ends.entry(scope).or_default();
                match running {
                    true => ends.insert((end_ms, serial), (node, size.clone())),
                    false => ends.remove(&(end_ms, serial)),
                };
            }),
        }
        if container.is_master() {
            self.masters.used += &change;
        }
        self.follow_room(node);
    }

    pub fn begin_round(&mut self, cluster: &Cluster, plans: &Plans) {
        if self.is_naive {
            let nodes = std::mem::take(&mut self.nodes);
            *self = Self::new(true);
            nodes.into_iter().for_each(|node| self.follow_node(node));
            for id in cluster.apps().flat_map(|(app, _)| cluster.containers_of(app)) {
                cluster.work().add(Counter::USAGE_READS, 1);
                self.follow_container(cluster, cluster.container(id), plans);
            }
        }
        self.refresh(cluster);
    }

    /// Brings the rooms of the nodes that have changed up to date.
    pub fn refresh(&mut self, cluster: &Cluster) {
        for id in self.changed.drain(..) {
            cluster.work().add(Counter::USAGE_UPDATES, 1);
            let (node, load) = (cluster.node(id), &mut self.loads[id]);
            let rooms = match node.present && !node.is_draining() {
                true => [node.free.clone(), &node.total - &load.running, &node.total - &load.endless],
                false => [CLOSED; 3],
            };
            let scopes: SmallVec<[_; 3]> = scopes(node, self.knows_racks).collect();
            let (place, usable) =
                (load.place.unwrap_or_default(), |room: &Resources| room.map(|it| it.max(0)));
            for (kind, room) in rooms.iter().enumerate() {
                if !self.is_naive && (load.is_new || *room != load.rooms[kind]) {
                    self.totals[kind] += &(&usable(room) - &usable(&load.rooms[kind]));
                    self.places[kind].insert(place, &scopes, place, &RoomBound::of(room));
                }
            }
            (load.rooms, load.is_changed, load.is_new) = (rooms, false, false);
        }
    }

    pub fn of(&self, node: NodeId, room: Room) -> &Resources {
        &self.loads[node].rooms[room as usize]
    }

    /// False only if all nodes together have less room than this.
    pub fn may_hold(&self, whole: &Resources, room: Room) -> bool {
        self.is_naive || whole.fits_in(&self.totals[room as usize])
    }

    /// The containers that a job could wait for, and perhaps others. The earliest comes first.
    pub fn ends<'a>(
        &'a self,
        cluster: &'a Cluster,
        plans: &Plans,
        reach: Reach<'_>,
    ) -> impl Iterator<Item = End<'a>> + use<'a> {
        let within = |scope| {
            let ends = self.ends.get(&scope).into_iter().flatten();
            ends.map(|(&(end_ms, _), (node, size))| (end_ms, *node, size))
        };
        let Some((hosts, racks)) = reach.only_on.filter(|it| !self.is_naive && it.0.len() <= FEW_HOSTS)
        else {
            return Either::Left(within(Scope::Label(reach.label.unwrap_or_default())));
        };
        let hosts = hosts.iter().filter(|&&host| racks.binary_search(&cluster.node(host).rack).is_err());
        let containers = hosts.flat_map(|&host| cluster.containers_on(host)).map(|id| cluster.container(id));
        let ends = containers.filter(|it| it.running).map(|it| (plans.end_ms(it), it.node, &it.size));
        let on_hosts = ends.filter(|end| end.0 != ENDLESS).sorted_by_key(|end| end.0);
        let is_earlier = |one: &End<'_>, other: &End<'_>| one.0 < other.0;
        let in_racks = racks.iter().map(|&rack| within(Scope::Rack(rack))).kmerge_by(is_earlier);
        Either::Right(in_racks.merge_by(on_hosts, is_earlier))
    }

    /// Visits the nodes that have room for one of the containers asked for, in order, until `visit` breaks.
    pub fn search(
        &self,
        cluster: &Cluster,
        (ask, room): (&Ask<'_>, Room),
        mut visit: impl FnMut(NodeId, &Resources) -> ControlFlow<()>,
    ) {
        let mut ends_search = |place: usize| {
            cluster.work().count(Counter::NODES_EXAMINED);
            let (node, room) = (self.nodes[place], self.of(self.nodes[place], room));
            ask.size.fits_in(room) && ask.reach.allows(cluster, node) && visit(node, room).is_break()
        };
        let places = &self.places[room as usize];
        let may_hold = |bound: &RoomBound, is_behind: bool| !is_behind && bound.may_hold(ask.size);
        match ask.reach.only_on {
            _ if self.is_naive => _ = (0..self.nodes.len()).any(ends_search),
            None => {
                let label = Scope::Label(ask.reach.label.unwrap_or_default());
                places.members(label).find(None, may_hold, ends_search);
            }
            Some((hosts, racks)) => {
                let mut hosts: SmallVec<[_; 8]> =
                    hosts.iter().filter_map(|&it| self.loads.get(it)?.place).collect();
                hosts.sort_unstable();
                let racks = racks.iter().map(|&rack| {
                    let from =
                        move |place| places.members(Scope::Rack(rack)).find(Some(&place), may_hold, |_| true);
                    std::iter::successors(from(0), move |(place, _)| from(place + 1)).map(|(place, _)| place)
                });
                racks.kmerge().merge(hosts).dedup().any(&mut ends_search);
            }
        }
    }
}
