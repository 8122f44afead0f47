use super::ids::{ContainerId, NodeId, PartitionId, RackId};
use super::node::Node;
use super::nodes::Nodes;
use super::waiting_tasks::WaitingTasks;
use crate::model::{Constraint, Locality, Placement, Resources, Result, StageLabel};

/// A request as a master declares it.
#[derive(Clone, Debug)]
pub struct RequestSpec {
    /// The number under which its containers appear in the `stage` column.
    pub stage: u32,
    /// The size of each container.
    pub size: Resources,
    /// Lower goes first within the app.
    pub priority: i32,
    /// Where its containers should run, if that matters.
    pub placement: Option<Box<Placement>>,
}

/// An ask for some containers of one size: YARN's `ResourceRequest`s of one scheduler key.
#[derive(Debug)]
#[repr(C)] // What each offer reads comes first.
pub struct Request {
    /// The size of each, as the policy rounded it.
    pub size: Resources,
    /// How many are still to be allocated.
    pub missing: u32,
    /// How many nodes are reserved for it.
    pub reservations: u32,
    /// Its preferred places, if it names any.
    pub places: Option<Box<Places>>,
    /// Its stage; for an increase, that of the container to grow.
    pub stage: StageLabel,
    /// Lower goes first.
    pub priority: i32,
    /// Whether its containers are of no use until it has them all.
    pub is_gang: bool,
    pub(super) allocated: u32,
    pub(super) increase: Option<Box<Increase>>,
    /// The node label that it or its app names.
    pub partition: Option<PartitionId>,
    /// The policy's [default](super::Policy::default_partition) for that, as of when it was last stated.
    pub default_partition: PartitionId,
    /// The size that was asked for, before any rounding.
    pub asked: Resources,
    /// Its conditions on a host's attributes.
    pub constraints: Vec<Constraint>,
}

/// The container that an increase is for.
#[derive(Debug)]
pub(super) struct Increase {
    pub container: ContainerId,
    pub serial: u64,
    pub number: u64,
}

impl Request {
    pub(super) fn new(
        stage: StageLabel,
        asked: Resources,
        priority: i32,
        partition: Option<PartitionId>,
    ) -> Self {
        Self {
            size: Resources::ZERO,
            missing: 0,
            reservations: 0,
            places: None,
            stage,
            priority,
            is_gang: false,
            allocated: 0,
            increase: None,
            partition,
            default_partition: PartitionId::DEFAULT,
            asked,
            constraints: Vec::new(),
        }
    }

    /// Takes on a placement, whose names become ids.
    pub(super) fn place(&mut self, placement: Placement, nodes: &mut Nodes) -> Result<()> {
        let Placement { hosts, racks, task_hosts, strict, partition, constraints, .. } = placement;
        if let Some(label) = partition {
            self.partition = Some(nodes.partition(&label)?);
        }
        if !task_hosts.is_empty() {
            let ids = task_hosts.iter().map(|hosts| hosts.iter().map(|host| nodes.host(host)).collect());
            let tasks = Some(Box::new(WaitingTasks::new(ids.collect::<Result<_>>()?)));
            self.places = Some(Box::new(Places { tasks, ..Places::default() }));
        } else if !hosts.is_empty() || !racks.is_empty() {
            let hosts = distinct(hosts.iter().map(|host| nodes.host(host)).collect::<Result<_>>()?);
            let listed_racks = distinct(racks.iter().map(|rack| nodes.racks.intern(rack)).collect());
            self.places = Some(Box::new(Places { hosts, listed_racks, strict, ..Places::default() }));
        }
        self.constraints = constraints;
        Ok(())
    }

    /// Its places, unless none of the tasks that still wait prefers any.
    #[inline]
    pub fn preferred(&self) -> Option<&Places> {
        self.places.as_deref().filter(|places| !(places.hosts.is_empty() && places.listed_racks.is_empty()))
    }

    /// Its size times the containers missing.
    #[inline]
    pub fn pending(&self) -> Resources {
        self.size.times(self.missing)
    }

    /// For an increase, the [`serial`](super::Container::serial) of the container to grow.
    pub fn grows(&self) -> Option<u64> {
        self.increase.as_ref().map(|increase| increase.serial)
    }

    /// Whether it may run on this node at all, given its strict places.
    #[inline]
    pub fn allows(&self, id: NodeId, node: &Node) -> bool {
        self.places.as_ref().is_none_or(|places| !places.strict || places.locality(id, node) != Locality::Any)
    }

    /// Its place among its app's requests.
    pub fn rank(&self) -> impl Ord + use<> {
        let number = self.increase.as_ref().map(|increase| increase.number);
        (number.is_some(), self.priority, self.stage, number)
    }
}

/// The places that a request names. Each list is sorted and has no repeats. Where each task has hosts of its
/// own, the lists hold those of the tasks that still wait.
#[derive(Debug, Default)]
pub struct Places {
    /// The hosts named.
    pub hosts: Vec<NodeId>,
    /// The racks named.
    pub listed_racks: Vec<RackId>,
    /// Those racks, and the racks of those hosts as they were when the request was last stated.
    pub racks: Vec<RackId>,
    /// Only the hosts and the listed racks will do.
    pub strict: bool,
    pub(super) tasks: Option<Box<WaitingTasks>>,
}

impl Places {
    /// The closest open place that covers a node.
    pub fn locality(&self, id: NodeId, node: &Node) -> Locality {
        let open_racks = if self.strict { &self.listed_racks } else { &self.racks };
        if self.hosts.binary_search(&id).is_ok() {
            Locality::Host
        } else if open_racks.binary_search(&node.rack).is_ok() {
            Locality::Rack
        } else {
            Locality::Any
        }
    }

    /// How many waiting tasks prefer a host, if each task has hosts of its own.
    pub fn tasks_on_host(&self, host: NodeId) -> Option<usize> {
        Some(self.tasks.as_ref()?.hosts.tasks(host).count())
    }

    /// How many waiting tasks prefer a host of a rack, likewise.
    pub fn tasks_in_rack(&self, rack: RackId) -> Option<usize> {
        Some(self.tasks.as_ref()?.racks.tasks(rack).count())
    }

    /// The hosts that one [task](super::Container::task) prefers, if it has any of its own.
    pub fn hosts_of_task(&self, task: u32) -> impl Iterator<Item = NodeId> {
        self.tasks.iter().flat_map(move |tasks| tasks.places_of(task)).map(|(host, _)| host)
    }

    /// For a new container: the closest waiting task if each has hosts of its own, and how close the node is
    /// if that matters to the task.
    pub(super) fn assign(&mut self, id: NodeId, node: &Node) -> (Option<u32>, Option<Locality>) {
        let Some(tasks) = &mut self.tasks else { return (None, Some(self.locality(id, node))) };
        let task = tasks.start(id, node.rack);
        let distance = |(host, rack)| match (host == id, rack == node.rack) {
            (true, _) => Locality::Host,
            (_, true) => Locality::Rack,
            _ => Locality::Any,
        };
        let locality = tasks.places_of(task).map(distance).min();
        self.list_tasks_places();
        (Some(task), locality)
    }

    fn list_tasks_places(&mut self) {
        if let Some(tasks) = &mut self.tasks {
            tasks.hosts.list(&mut self.hosts);
            tasks.racks.list(&mut self.racks);
        }
    }

    /// Follows its request, which now misses so many containers.
    pub(super) fn state(&mut self, missing: u32, nodes: &Nodes) {
        if let Some(tasks) = &mut self.tasks {
            tasks.state(missing, nodes);
            return self.list_tasks_places();
        } else if missing == 0 {
            return;
        }
        let host_racks = self.hosts.iter().map(|&host| nodes[host].rack);
        self.racks = distinct(host_racks.chain(self.listed_racks.iter().copied()).collect());
    }
}

fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
