//! The tree of queues, with their settings and capacities (YARN's `CapacitySchedulerQueueManager`).

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::config::{Config, LastParts, Lookup, Origin, QueueConfig, State, Tree};
use super::rules::capacities::{self, Division};
use super::rules::{Amount, Capacities, Context, LimitKind, QueueView, require, submission, vectors};
use crate::engine::{AppId, Cluster, Id, NodeId, PartitionId, QueueId, Queues, Table};
use crate::model::Rejection;

/// Up to so many siblings, each new one moves the shares of all. The first is YARN's default `max-queues`.
const EXACT_SIBLINGS: usize = 1000;
const EXACT_PERMISSIVE_SIBLINGS: usize = 200;

#[derive(Debug, Default)]
struct Queue {
    /// Queues made from one template share it.
    config: Rc<QueueConfig>,
    /// Its priority, if its parent goes by that.
    priority: Option<i32>,
    /// Its own state, which a reload does not always change.
    is_stopped: bool,
    /// The partitions in which a leaf of a managed parent has the template's capacity.
    entitled_in: Vec<PartitionId>,
    parent: Option<QueueId>,
    children: Vec<QueueId>,
    /// The sibling whose capacities it has until the next refresh, and its own tie-break.
    twin: Option<(QueueId, u32)>,
}

/// Every queue's capacities in one partition.
type Column<A> = Table<QueueId, Capacities<A>>;

/// It changes with the nodes and with the tree, and never in a heartbeat.
#[derive(Debug)]
pub struct QueueManager<A> {
    context: Context<A>,
    queues: Table<QueueId, Queue>,
    unlabelled: Column<A>,
    /// A label's capacities are worked out when they are first read, so an unused label takes no memory.
    labelled: Table<PartitionId, OnceCell<Column<A>>>,
    /// The root's under each label, which are all that the heartbeat of an unwanted node reads.
    roots: Table<PartitionId, Capacities<A>>,
    /// Each queue's guarantee and maximum under all labels together, likewise.
    labelled_sums: OnceCell<Table<QueueId, [A; 2]>>,
    last_parts: LastParts,
}

impl<A: Amount> QueueManager<A> {
    pub fn new(cluster: &Cluster, config: Config, tree: &Tree) -> Self {
        let (minimum, types) = (A::of(&config.sizes.minimum), cluster.catalog().resource_names().len());
        let (totals, named, queues, last_parts) = Default::default();
        let (unlabelled, labelled, roots, labelled_sums) = Default::default();
        let context =
            Context { config, minimum, cluster: A::default(), totals, named, lending: Vec::new(), types };
        let mut manager = Self { context, queues, unlabelled, labelled, roots, labelled_sums, last_parts };
        for (id, config) in tree.configs.ids().zip(tree.configs.iter()) {
            config.partitions().for_each(|partition| manager.add_partition(partition));
            manager.add(cluster, id, config.clone());
        }
        manager
    }

    pub fn context(&self) -> &Context<A> {
        &self.context
    }

    pub fn config(&self, queue: QueueId) -> &Rc<QueueConfig> {
        &self.queues[queue].config
    }

    #[inline]
    pub fn view(&self, id: QueueId, partition: PartitionId) -> QueueView<'_, A> {
        let (&Queue { ref config, priority, .. }, context) = (&self.queues[id], &self.context);
        let (capacities, kind) = (self.capacities(id, partition), LimitKind::Ordinary);
        QueueView { id, context, config, capacities, priority, partition, kind }
    }

    #[inline]
    fn capacities(&self, queue: QueueId, partition: PartitionId) -> &Capacities<A> {
        match partition {
            PartitionId::DEFAULT => &self.unlabelled[queue],
            label => self.labelled_capacities(queue, label),
        }
    }

    #[cold]
    #[inline(never)]
    fn labelled_capacities(&self, queue: QueueId, partition: PartitionId) -> &Capacities<A> {
        match queue {
            QueueId::ROOT => &self.roots[partition],
            _ => &self.labelled[partition].get_or_init(|| self.divided(partition, Column::default()))[queue],
        }
    }

    /// Those of a queue in all partitions together.
    pub fn guarantee_and_maximum(&self, queue: QueueId) -> [A; 2] {
        let Capacities { guarantee, maximum, .. } = &self.unlabelled[queue];
        if self.labelled.len() == 1 {
            return [guarantee.clone(), maximum.clone()];
        }
        let sums = &self.labelled_sums.get_or_init(|| self.sum_labelled())[queue];
        [guarantee.plus(&sums[0]), maximum.plus(&sums[1])]
    }

    fn sum_labelled(&self) -> Table<QueueId, [A; 2]> {
        let (mut sums, mut column) = (Table::<QueueId, [A; 2]>::default(), Column::default());
        let named: FxHashSet<_> =
            self.queues.iter().flat_map(|queue| queue.config.partitions()).map(Id::index).collect();
        let mut labels: Vec<_> = self.partitions().skip(1).collect();
        sums.entry(QueueId::at(self.queues.len() - 1));
        while let Some(label) = labels.pop() {
            // Labels of one size that no queue names are divided alike.
            let is_alike = |other: &mut PartitionId| {
                [label, *other].iter().all(|either| !named.contains(&either.index()))
                    && self.context.totals[*other] == self.context.totals[label]
            };
            let alike = 1 + labels.extract_if(.., is_alike).count() as i64;
            column = self.divided(label, column);
            for id in column.ids() {
                for (sum, own) in sums[id].iter_mut().zip([&column[id].guarantee, &column[id].maximum]) {
                    sum.add(&own.map(|amount| amount.wrapping_mul(alike)));
                }
            }
        }
        sums
    }

    pub fn on<'a>(&'a self, cluster: &'a Cluster) -> Env<'a, A> {
        Env { cluster, queues: self }
    }

    /// How many queues there are.
    pub fn count(&self) -> usize {
        self.queues.len()
    }

    pub fn partitions(&self) -> impl Iterator<Item = PartitionId> + use<A> {
        self.context.totals.ids()
    }

    pub fn is_stopped(&self, queue: QueueId) -> bool {
        self.queues[queue].is_stopped
    }

    /// Whether a queue takes apps at all.
    pub fn check_open(&self, queue: QueueId) -> Result<(), Rejection> {
        require(self.config(queue).is_leaf, Rejection::ParentQueue)?;
        require(!self.upward(queue).any(|queue| self.is_stopped(queue)), Rejection::StoppedQueue)
    }

    fn upward(&self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        std::iter::successors(Some(queue), |&queue| self.queues[queue].parent)
    }

    /// How many unfinished apps a leaf may have, and one user in it.
    pub fn max_apps(&self, leaf: QueueId) -> (u32, u32) {
        let largest_part = || {
            let own = self.partitions().filter(|&partition| self.config(leaf).quota(partition).is_some());
            own.map(|partition| self.capacities(leaf, partition).absolute_capacity).fold(0.0, f32::max)
        };
        submission::max_apps(&self.context.config, self.config(leaf), largest_part)
    }

    /// Whether a queue has its configured capacity. A leaf of a managed parent may have none.
    pub fn is_entitled(&self, queue: QueueId, partition: PartitionId) -> bool {
        let Queue { config, entitled_in, .. } = &self.queues[queue];
        // Under the permissive defaults the default partition's quota stands for those that it lacks.
        let written =
            if config.written_quota(partition).is_some() { partition } else { PartitionId::DEFAULT };
        config.origin != Origin::Managed || entitled_in.contains(&written)
    }

    /// Gives whether that changes anything. Capacities follow at the next refresh.
    pub fn entitle(&mut self, leaf: QueueId, partition: PartitionId, is_entitled: bool) -> bool {
        let before = self.is_entitled(leaf, partition);
        self.queues[leaf].entitled_in.retain(|&own| own != partition);
        self.queues[leaf].entitled_in.extend(is_entitled.then_some(partition));
        self.is_entitled(leaf, partition) != before
    }

    /// Takes in a queue that the cluster has just added. It has no capacities yet.
    pub fn add(&mut self, cluster: &Cluster, id: QueueId, config: Rc<QueueConfig>) {
        let parent = cluster.queues().parent(id);
        let is_stopped =
            config.state == Some(State::Stopped) || parent.is_some_and(|parent| self.is_stopped(parent));
        *self.queues.entry(id) = Queue { is_stopped, ..Queue::default() };
        self.set_config(cluster, id, config);
        parent.inspect(|&parent| self.queues[parent].children.push(id));
        self.last_parts.add(cluster.queues(), id);
        self.change_columns(|column| _ = column.entry(id));
    }

    fn set_config(&mut self, cluster: &Cluster, id: QueueId, config: Rc<QueueConfig>) {
        let parent = cluster.queues().parent(id);
        let priority =
            parent.filter(|&parent| self.config(parent).children_by_priority).map(|_| config.priority);
        let queue = self.queues.entry(id);
        (queue.parent, queue.priority, queue.config) = (parent, priority, config);
    }

    /// Follows the cluster's list of a parent's children. Those that have left it lose their capacities.
    pub fn follow_children(&mut self, cluster: &Cluster, parent: QueueId) {
        let mut before =
            std::mem::replace(&mut self.queues[parent].children, cluster.queues().children(parent).to_vec());
        while let Some(queue) = before.pop() {
            if cluster.queues().is_removed(queue) {
                let Queue { children, entitled_in, twin, .. } = &mut self.queues[queue];
                before.append(children);
                (*entitled_in, *twin) = (Vec::new(), None);
                self.change_columns(|column| column[queue] = Capacities::default());
            }
        }
    }

    /// Follows a reload: the settings and the state of each queue that the cluster has now, from the top.
    pub fn reconfigure(
        &mut self,
        cluster: &Cluster,
        config: Config,
        queues: impl Iterator<Item = (QueueId, Rc<QueueConfig>, bool)>,
    ) {
        self.context.config = config;
        for (id, config, is_stopped) in queues {
            if config.origin == Origin::Declared {
                config.partitions().for_each(|partition| self.add_partition(partition));
            }
            self.set_config(cluster, id, config);
            self.queues[id].is_stopped = is_stopped;
            self.follow_children(cluster, id);
        }
        self.last_parts = LastParts::of(cluster.queues());
        self.refresh(cluster);
    }

    /// Changes the capacities that have been worked out.
    fn change_columns(&mut self, mut change: impl FnMut(&mut Column<A>)) {
        self.labelled_sums.take();
        change(&mut self.unlabelled);
        self.labelled.iter_mut().filter_map(OnceCell::get_mut).for_each(change);
    }

    fn add_partition(&mut self, partition: PartitionId) {
        *self.context.named.entry(partition) = true;
        self.context.totals.entry(partition);
        self.labelled.entry(partition);
        self.roots.entry(partition);
    }

    /// Follows a node that came or went. Capacities follow at the next [`refresh`](Self::refresh).
    pub fn count_node(&mut self, cluster: &Cluster, id: NodeId) {
        let (node, partition) = (cluster.node(id), self.context.node_partition(cluster, id));
        let note = |text: &str| cluster.catalog().note(text);
        if node.partition != partition {
            note("YARN ignores the nodes' labels, because yarn.node-labels.enabled is not true");
        } else if !node.exclusive && !self.context.lending.contains(&partition) {
            self.context.lending.push(partition);
        }
        self.add_partition(partition);
        self.context.totals[partition].add(&A::of(&node.total).signed(node.present));
    }

    /// Follows a node that had another size, likewise.
    pub fn resize_node(&mut self, cluster: &Cluster, id: NodeId, before: &A) {
        let partition = self.context.node_partition(cluster, id);
        self.context.totals[partition].add(&A::of(&cluster.node(id).total).minus(before));
    }

    /// Works out every queue's capacities.
    pub fn refresh(&mut self, cluster: &Cluster) {
        self.context.cluster = A::of(cluster.total());
        self.context.types = self.context.types.max(cluster.total().types());
        self.queues.iter_mut().for_each(|queue| queue.twin = None);
        for partition in self.partitions() {
            self.roots[partition] = capacities::of_root(&self.context.totals[partition]);
        }
        self.work_out_again(Self::divided);
    }

    /// Works out the capacities below the first queue of a subtree.
    pub fn refresh_below(&mut self, subtree: &[QueueId]) {
        subtree.iter().for_each(|&queue| self.queues[queue].twin = None);
        self.work_out_again(|manager, partition, mut column| {
            let parents = subtree.iter().filter(|&&queue| !manager.queues[queue].children.is_empty());
            parents.for_each(|&parent| manager.divide(parent, partition, &mut column));
            column
        });
    }

    /// Passes each column that has been worked out through `work_out`.
    fn work_out_again(&mut self, work_out: impl Fn(&Self, PartitionId, Column<A>) -> Column<A>) {
        self.labelled_sums.take();
        let unlabelled = std::mem::take(&mut self.unlabelled);
        self.unlabelled = work_out(self, PartitionId::DEFAULT, unlabelled);
        for partition in self.partitions() {
            if let Some(column) = self.labelled[partition].take() {
                self.labelled[partition] = work_out(self, partition, column).into();
            }
        }
    }

    /// The capacities in a partition as of the last refresh, in the memory of `column`.
    #[inline(never)]
    fn divided(&self, partition: PartitionId, mut column: Column<A>) -> Column<A> {
        column.entry(QueueId::at(self.queues.len() - 1));
        column[QueueId::ROOT] = capacities::of_root(&self.context.totals[partition]);
        for id in self.queues.ids() {
            match self.queues[id] {
                Queue { twin: Some((twin, tie_break)), .. } => {
                    column[id] = Capacities { tie_break, ..column[twin].clone() }
                }
                Queue { ref children, .. } if !children.is_empty() => self.divide(id, partition, &mut column),
                _ => {}
            }
        }
        column
    }

    fn divide(&self, parent: QueueId, partition: PartitionId, column: &mut Column<A>) {
        let mut children = self.queues[parent].children.clone();
        children.retain(|&child| self.queues[child].twin.is_none());
        let quota = |queue: QueueId| self.queues[queue].config.quota(partition);
        let claims = children.iter().map(|&child| (quota(child), self.is_entitled(child, partition)));
        let (context, total) = (&self.context, &self.context.totals[partition]);
        if context.config.mixes_modes {
            let is_managed = self.config(parent).makes() == Some(Origin::Managed);
            let divided =
                vectors::divide(context, total, &column[parent], &claims.collect::<Vec<_>>(), is_managed);
            children.iter().zip(divided).for_each(|(&child, own)| column[child] = own);
        } else {
            let entitled = claims.clone().filter_map(|(quota, is_entitled)| quota.filter(|_| is_entitled));
            let upward = self.upward(parent).filter_map(quota);
            let division = Division::new(context, total, column[parent].clone(), upward, entitled);
            for (&child, (quota, is_entitled)) in children.iter().zip(claims) {
                column[child] = division.child(quota, is_entitled);
            }
        }
        let sibling = |(listed, &child)| {
            (listed, self.config(child).absolute_resources(partition), column[child].absolute_capacity)
        };
        let mut siblings: Vec<_> = children.iter().enumerate().map(sibling).collect();
        capacities::order_for_ties(&mut siblings, context.config.mixes_modes);
        for ((listed, ..), place) in siblings.into_iter().zip(0..) {
            column[children[listed]].tie_break = place;
        }
    }

    /// Gives a parent's newest leaf the capacities of the one before it, and says which that is. A
    /// refresh for each of many like siblings would take quadratic time, so there is one only when they
    /// have grown by about a hundredth, and then this gives nothing.
    pub fn copy_twin(&mut self, cluster: &Cluster, parent: QueueId) -> Option<QueueId> {
        let siblings = cluster.queues().children(parent);
        let (&[twin, new], count) = (siblings.last_chunk()?, siblings.len());
        let (config, is_exact) =
            (self.config(new), count <= EXACT_SIBLINGS && !self.context.config.permissive);
        let is_alike =
            config.is_leaf && config.origin == Origin::Flexible && Rc::ptr_eq(self.config(twin), config);
        let step = (count / EXACT_PERMISSIVE_SIBLINGS + 1).next_power_of_two();
        // A queue that comes back has its old id, and capacities are worked out in the order of ids.
        if is_exact || !is_alike || new < twin || count.is_multiple_of(step) {
            return None;
        }
        let tie_break = count as u32 - 1;
        self.queues[new].twin = Some((twin, tie_break));
        self.change_columns(|column| column[new] = Capacities { tie_break, ..column[twin].clone() });
        Some(twin)
    }
}

/// What the running state is read against: the cluster and its queues.
pub struct Env<'a, A> {
    pub cluster: &'a Cluster,
    pub queues: &'a QueueManager<A>,
}

impl<A> Copy for Env<'_, A> {}
impl<A> Clone for Env<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A: Amount> Lookup for Env<'_, A> {
    fn tree(&self) -> &Queues {
        self.cluster.queues()
    }

    fn last_parts(&self) -> &LastParts {
        &self.queues.last_parts
    }

    fn config(&self, queue: QueueId) -> &QueueConfig {
        self.queues.config(queue)
    }
}

impl<A: Amount> Env<'_, A> {
    /// A queue and its ancestors.
    pub fn path(self, queue: QueueId) -> impl Iterator<Item = QueueId> {
        self.cluster.queues().path(queue)
    }

    pub fn partition(self, node: NodeId) -> PartitionId {
        self.queues.context.node_partition(self.cluster, node)
    }

    pub fn reserved_on(self, node: NodeId) -> Option<A> {
        self.cluster.node(node).reservation.as_ref().map(|held| A::of(&held.size))
    }

    pub fn reservations(self, app: AppId) -> impl Iterator<Item = (NodeId, A)> {
        self.cluster.reservations_of(app).filter_map(move |node| Some((node, self.reserved_on(node)?)))
    }

    /// An app's containers and then its reservations, each oldest first.
    pub fn holdings(self, app: AppId) -> impl Iterator<Item = (NodeId, A)> {
        let containers = self.cluster.containers_of(app).map(move |id| self.cluster.container(id));
        containers.map(|own| (own.node, A::of(&own.size))).chain(self.reservations(app))
    }

    /// What an app's requests miss in a partition, together.
    pub fn pending(self, app: AppId, here: PartitionId) -> A {
        let open = self.cluster.app(app).open_requests().map(|(_, request)| request);
        let open = open.filter(|request| self.queues.context.request_partition(request) == here);
        open.fold(A::default(), |sum, request| sum.plus(&A::of(&request.pending())))
    }
}
