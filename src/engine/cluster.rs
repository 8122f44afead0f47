use super::app::App;
use super::apps::Apps;
use super::container::{Container, Containers};
use super::id_list::Links;
use super::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId, RackId, RequestId, UserId};
use super::moment::Moment;
use super::node::{Node, Reservation};
use super::nodes::Nodes;
use super::queues::{Load, Queues};
use crate::model::{Catalog, Consumption, Millis, Resources, Result, StageLabel, Work};

/// The state of a run, as policies and masters read it. A policy may add queues and labels to it while
/// it is built, reconfigured or admits an app; all else that it does goes through [`Actions`](super::Actions).
#[derive(Debug)]
pub struct Cluster {
    pub(super) now: Moment,
    pub(super) work: Work,
    pub(super) nodes: Nodes,
    pub(super) apps: Apps,
    pub(super) containers: Containers,
    pub(super) queues: Queues,
    pub(super) reservation_links: Links<NodeId>,
    pub(super) counts_memory_only: bool,
    pub(super) skips_idle: bool,
    usage: Resources,
    /// Counts allocations and reservations.
    serials: u64,
    catalog: Catalog,
}

impl Cluster {
    /// An empty cluster at time 0.
    pub(crate) fn new(catalog: &Catalog) -> Self {
        Self {
            now: Moment::default(),
            work: Work::default(),
            nodes: Nodes::new(),
            apps: Apps::default(),
            containers: Containers::default(),
            queues: Queues::default(),
            reservation_links: Links::default(),
            counts_memory_only: false,
            skips_idle: false,
            usage: Resources::ZERO,
            serials: 0,
            catalog: catalog.clone(),
        }
    }

    /// Simulated time.
    #[inline]
    pub fn now_ms(&self) -> Millis {
        self.now.time_ms
    }

    /// The first time at which the policy's timer can still have its turn.
    pub fn earliest_timer_ms(&self) -> Millis {
        self.now.first_for(Moment::POLICY_TIMER)
    }

    /// The same for the heartbeat of a node with this [`order`](Node::order). The present one has not passed yet.
    pub(crate) fn earliest_heartbeat_ms(&self, order: u32) -> Millis {
        self.now.first_for(Moment::turn_of_node(order))
    }

    /// Whether only the ticks and heartbeats that the policy asks for are delivered, each on time.
    #[inline]
    pub(crate) fn skips_idle(&self) -> bool {
        self.skips_idle
    }

    /// Where a policy counts its work.
    #[inline]
    pub fn work(&self) -> &Work {
        &self.work
    }

    /// The names of resource types, and the place for notes to the user.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// A node.
    #[inline]
    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }

    /// The time of a node's next heartbeat, whether or not that will be skipped.
    pub fn next_heartbeat_ms(&self, node: NodeId) -> Millis {
        self.nodes[node].heartbeat_after(self.now, 0).time_ms
    }

    /// The time of its latest, if it has had one.
    pub fn last_heartbeat_ms(&self, id: NodeId) -> Option<Millis> {
        let (node, next_ms) = (&self.nodes[id], self.next_heartbeat_ms(id));
        (next_ms > node.first_heartbeat_ms).then(|| next_ms - node.heartbeat_ms)
    }

    /// A live app.
    #[inline]
    pub fn app(&self, app: AppId) -> &App {
        &self.apps[app]
    }

    /// A container that holds room, or that did at some time in the present step.
    #[inline]
    pub fn container(&self, container: ContainerId) -> &Container {
        &self.containers[container]
    }

    /// Whether the container with this id and serial still runs.
    #[inline]
    pub fn is_running(&self, container: ContainerId, serial: u64) -> bool {
        self.containers.is_running(container, serial)
    }

    /// The queue tree.
    #[inline]
    pub fn queues(&self) -> &Queues {
        &self.queues
    }

    /// The child of `parent` with this last name part, added if it is new.
    pub fn add_queue(&mut self, parent: QueueId, part: &str) -> Result<QueueId> {
        self.queues.add(parent, part)
    }

    /// Gives a parent these of its children, in this order. The others are removed with all below them,
    /// which is an error if any has apps.
    pub fn keep_queues(&mut self, parent: QueueId, children: &[QueueId]) -> Result<()> {
        self.queues.keep_children(parent, children)
    }

    /// The queue that an app asks for, added under the root if it is new.
    pub fn add_named_queue(&mut self, app: AppId) -> Result<QueueId> {
        self.add_queue_by_name(&self.apps[app].spec.queue.clone())
    }

    /// The queue of this name, with or without `root.`, added under the root if it is new.
    pub fn add_queue_by_name(&mut self, name: &str) -> Result<QueueId> {
        self.queues.add(QueueId::ROOT, name.strip_prefix("root.").unwrap_or(name))
    }

    /// A user's name.
    pub fn user_name(&self, user: UserId) -> &str {
        self.apps.user_name(user)
    }

    /// The id of a node label, which need not be on any node.
    pub fn partition(&mut self, label: &str) -> Result<PartitionId> {
        self.nodes.partition(label)
    }

    /// Sets the node label of a new app's master.
    pub fn set_master_partition(&mut self, app: AppId, partition: PartitionId) {
        let app = &mut self.apps[app];
        app.master_request.inspect(|&request| app.requests[request].partition = Some(partition));
    }

    /// The present nodes, in the order in which their names first came up.
    pub fn nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.present()
    }

    /// The live apps, in no particular order.
    pub fn apps(&self) -> impl Iterator<Item = (AppId, &App)> {
        self.apps.live()
    }

    /// The containers that hold room on a node, oldest first.
    pub fn containers_on(&self, node: NodeId) -> impl Iterator<Item = ContainerId> + '_ {
        self.containers.on_node.iter(self.nodes[node].containers)
    }

    /// The containers that hold room on a node, newest first.
    pub fn newest_on(&self, node: NodeId) -> impl Iterator<Item = ContainerId> + '_ {
        self.containers.on_node.iter_back(self.nodes[node].containers)
    }

    /// An app's running containers, oldest first.
    pub fn containers_of(&self, app: AppId) -> impl Iterator<Item = ContainerId> + '_ {
        self.containers.of_app.iter(self.apps[app].containers)
    }

    /// The container that was a stage's `ordinal`-th to be allocated, if it still runs.
    pub(super) fn container_of_stage(&mut self, app: AppId, stage: u32, ordinal: u32) -> Option<ContainerId> {
        let App { ordinals, containers: running, .. } = &mut self.apps[app];
        ordinals.find(&self.containers, *running, StageLabel::Stage(stage), ordinal)
    }

    /// Whether a container's node has had a heartbeat since the allocation, and so knows of it.
    #[inline]
    pub(super) fn is_reported(&self, container: &Container) -> bool {
        let (node, from_ms) = (&self.nodes[container.node], container.allocated_ms + 1);
        // Most have run for a whole interval, which is told without a division.
        from_ms.max(node.first_heartbeat_ms) + node.heartbeat_ms <= self.now_ms()
            || node.heartbeat_from(from_ms) < node.heartbeat_after(self.now, 0).time_ms
    }

    /// The nodes reserved for an app, oldest first.
    pub fn reservations_of(&self, app: AppId) -> impl Iterator<Item = NodeId> + '_ {
        self.reservation_links.iter(self.apps[app].reserved_nodes)
    }

    /// Whether a size fits in some room, in the types that the policy counts.
    #[inline]
    pub fn fits(&self, size: &Resources, room: &Resources) -> bool {
        if self.counts_memory_only { size.memory_mb() <= room.memory_mb() } else { size.fits_in(room) }
    }

    /// If not, no node has room for a size. It is quicker than a search, if asked more than once between changes.
    pub fn may_have_room(&self, size: &Resources) -> bool {
        self.fits(size, self.nodes.most_free())
    }

    /// The nodes on which a size could be placed now. It takes time in proportion to the cluster.
    pub fn nodes_with_room<'a>(&'a self, size: &'a Resources) -> impl Iterator<Item = (NodeId, &'a Node)> {
        let candidates = if self.may_have_room(size) { usize::MAX } else { 0 };
        self.nodes().take(candidates).filter(|(_, node)| self.fits(size, &node.free) && !node.is_draining)
    }

    /// How many nodes are present.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.census.count
    }

    /// How many nodes are present in a rack.
    pub fn nodes_in_rack(&self, rack: RackId) -> usize {
        self.nodes.census.by_rack.get(rack).map_or(0, |&count| count as usize)
    }

    /// The present nodes' sizes summed.
    #[inline]
    pub fn total(&self) -> &Resources {
        &self.nodes.census.total
    }

    /// The running containers' sizes summed.
    #[inline]
    pub fn usage(&self) -> &Resources {
        &self.usage
    }

    /// What the apps ask for and have not got. It takes time in proportion to the queues.
    pub fn pending(&self) -> Resources {
        self.queues.loads.iter().fold(&Resources::ZERO - self.usage(), |sum, load| &sum + &load.demand)
    }

    /// How many containers run. It takes time in proportion to the queues.
    pub fn container_count(&self) -> u64 {
        self.queues.loads.iter().map(|load| load.containers).sum()
    }

    /// Whether memory alone fills a node.
    pub fn counts_memory_only(&self) -> bool {
        self.counts_memory_only
    }

    /// The total less the usage.
    #[inline]
    pub fn available(&self) -> Resources {
        self.total() - self.usage()
    }

    /// The most of each type that any present node has; unlimited while there is none.
    #[inline]
    pub fn largest_node(&self) -> &Resources {
        if self.nodes.are_to_come() { const { &Resources::UNLIMITED } } else { &self.nodes.census.largest }
    }

    /// A node's host name.
    pub fn node_name(&self, node: NodeId) -> &str {
        self.nodes.names.name(node)
    }

    /// A rack's name.
    pub fn rack_name(&self, rack: RackId) -> &str {
        self.nodes.racks.name(rack)
    }

    /// A node label; empty for the default partition.
    pub fn partition_name(&self, partition: PartitionId) -> &str {
        self.nodes.partitions.name(partition)
    }
}

/// The changes that span nodes, apps, containers and queues, and keep their totals in step. They check
/// nothing and tell nobody.
impl Cluster {
    #[inline]
    pub(super) fn start_container(
        &mut self,
        id: AppId,
        asking: RequestId,
        on: NodeId,
    ) -> Result<ContainerId> {
        let (slot, now_ms) = (self.containers.take_slot()?, self.now_ms());
        self.serials += 1;
        let (app, node) = (&mut self.apps[id], &mut self.nodes[on]);
        let request = &mut app.requests[asking];
        let reserved = node.reservation.as_ref().filter(|held| (held.app, held.request) == (id, asking));
        self.containers[slot] = Container {
            size: request.size.clone(),
            serial: self.serials,
            number: reserved.map_or(self.serials, |reservation| reservation.number),
            allocated_ms: now_ms,
            app: id,
            app_order: app.order,
            request: asking,
            node: on,
            stage: request.stage,
            running: true,
            is_increase: request.increase.is_some(),
            task: 0,
            has_task: false,
            locality: None,
            ordinal: request.allocated,
        };
        request.allocated += 1;
        self.containers.on_node.push(&mut node.containers, slot);
        self.containers.of_app.push(&mut app.containers, slot);
        self.nodes.take_room(on, &request.size);
        app.usage += &request.size;
        self.usage += &request.size;
        let load = &mut self.queues.loads[app.queue];
        load.usage += &request.size;
        load.containers += 1;
        let missing = request.missing - 1;
        app.set_missing(asking, missing, now_ms);
        Ok(slot)
    }

    /// Takes an amount of a container off its app's and queue's usage.
    #[inline(always)]
    pub(super) fn discount(&mut self, id: ContainerId, amount: &Resources) {
        let container = &self.containers[id];
        let app = &mut self.apps[container.app];
        app.consumption.charge(amount, self.now.time_ms - container.allocated_ms);
        app.usage -= amount;
        self.usage -= amount;
        let load = &mut self.queues.loads[app.queue];
        load.usage -= amount;
        load.demand -= amount;
    }

    /// Charges the containers that still run to their apps. Call it once, when the run has ended.
    pub(super) fn charge_running_containers(&mut self, end_ms: Millis) {
        for Container { app, size, allocated_ms, .. } in self.containers.running() {
            self.apps[*app].consumption.charge(size, end_ms - allocated_ms);
        }
    }

    /// Books a container's time so far as wasted, and gives its app's account.
    pub(super) fn count_as_wasted(&mut self, id: ContainerId) -> &mut Consumption {
        let container = &self.containers[id];
        let held_ms = i128::from(self.now.time_ms - container.allocated_ms);
        let consumption = &mut self.apps[container.app].consumption;
        consumption.wasted_memory_mb_ms += i128::from(container.size.memory_mb()) * held_ms;
        consumption
    }

    /// Takes a container from its app and queue. It holds its room until it is vacated.
    #[inline(always)]
    pub(super) fn stop_container(&mut self, id: ContainerId) {
        self.discount(id, &self.containers[id].size.clone());
        self.containers[id].running = false;
        let app = &mut self.apps[self.containers[id].app];
        self.containers.of_app.remove(&mut app.containers, id);
        self.queues.loads[app.queue].containers -= 1;
    }

    /// Gives a stopped container's room back to its node.
    #[inline(always)]
    pub(super) fn vacate(&mut self, id: ContainerId) {
        let node = self.containers[id].node;
        self.nodes.return_room(node, &self.containers[id].size);
        self.containers.on_node.remove(&mut self.nodes[node].containers, id);
        self.containers.give_up(id);
    }

    /// Sets how many containers a request misses, and their size if that is given.
    #[inline]
    pub(super) fn state_request(&mut self, app: AppId, id: RequestId, missing: u32, size: Option<Resources>) {
        let app = &mut self.apps[app];
        let (request, demand) = (&mut app.requests[id], &mut self.queues.loads[app.queue].demand);
        *demand -= &request.pending();
        if let Some(size) = size {
            request.size = size;
        }
        request.places.iter_mut().for_each(|places| places.state(missing, &self.nodes));
        *demand += &request.size.times(missing);
        app.set_missing(id, missing, self.now.time_ms);
    }

    #[inline(always)]
    pub(super) fn add_reservation(&mut self, app: AppId, request: RequestId, node: NodeId, until_room: bool) {
        self.serials += 1;
        let holder = &mut self.apps[app];
        self.reservation_links.push(&mut holder.reserved_nodes, node);
        holder.reservations += 1;
        holder.requests[request].reservations += 1;
        let (size, number) = (holder.requests[request].size.clone(), self.serials);
        let reserved_ms = self.now.time_ms;
        self.nodes[node].reservation = Some(Reservation {
            app,
            request,
            size,
            number,
            reserved_ms,
            has_moved: false,
            until_room,
            is_due: !until_room,
        });
    }

    /// Puts a reservation that was removed on another node, as its app's newest.
    pub(super) fn restore_reservation(&mut self, node: NodeId, reservation: Reservation) {
        self.add_reservation(reservation.app, reservation.request, node, false);
        self.nodes[node].reservation = Some(Reservation { has_moved: true, is_due: true, ..reservation });
    }

    /// Takes an app's load from its queue to another.
    pub(super) fn move_app(&mut self, id: AppId, to: QueueId) {
        let load = self.load_of(id);
        let from = std::mem::replace(&mut self.apps[id].queue, to);
        // The new queue may size its requests differently.
        self.apps[id].sized_for = u64::MAX;
        self.queues.loads[from].remove(&load);
        self.queues.loads[to].add(&load);
    }

    pub(super) fn load_of(&self, id: AppId) -> Load {
        let (app, containers) = (&self.apps[id], self.containers_of(id).count() as u64);
        Load { usage: app.usage.clone(), demand: &app.usage + &app.pending(), apps: 1, containers }
    }

    #[inline(always)]
    pub(super) fn remove_reservation(&mut self, node: NodeId) -> Option<Reservation> {
        let reservation = self.nodes[node].reservation.take()?;
        let holder = &mut self.apps[reservation.app];
        self.reservation_links.remove(&mut holder.reserved_nodes, node);
        holder.reservations -= 1;
        holder.requests[reservation.request].reservations -= 1;
        Some(reservation)
    }
}
