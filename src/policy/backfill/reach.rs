//! Which nodes a job may use.

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};

use crate::engine::{Cluster, Node, NodeId, PartitionId, RackId, Request};

/// The labels whose jobs may run on a node.
pub(super) fn labels_served(node: &Node) -> impl Iterator<Item = PartitionId> + use<> {
    let is_shared = node.partition != PartitionId::DEFAULT && !node.exclusive;
    std::iter::once(node.partition).chain(is_shared.then_some(PartitionId::DEFAULT))
}

/// A set of nodes that jobs are confined to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    Label(PartitionId),
    Host(NodeId),
    Rack(RackId),
}

impl Scope {
    /// Those that a node is in.
    pub fn around(id: NodeId, node: &Node) -> impl Iterator<Item = Self> + use<> {
        labels_served(node).map(Self::Label).chain([Self::Host(id), Self::Rack(node.rack)])
    }

    pub fn reach(&self) -> Reach<'_> {
        match self {
            Self::Label(label) => Reach { label: Some(*label), only_on: None },
            Self::Host(host) => Reach { label: None, only_on: Some((std::slice::from_ref(host), &[])) },
            Self::Rack(rack) => Reach { label: None, only_on: Some((&[], std::slice::from_ref(rack))) },
        }
    }
}

/// A label, strict places or both. The lists are sorted.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    pub label: Option<PartitionId>,
    pub only_on: Option<(&'a [NodeId], &'a [RackId])>,
}

impl<'a> Reach<'a> {
    pub fn of(request: &'a Request) -> Self {
        let strict = request.places.as_ref().filter(|places| places.strict);
        let only_on = strict.map(|places| (&places.hosts[..], &places.listed_racks[..]));
        Self { label: Some(request.partition.unwrap_or_default()), only_on }
    }

    pub fn allows(self, cluster: &Cluster, id: NodeId) -> bool {
        let node = cluster.node(id);
        let is_listed = |(hosts, racks): (&[NodeId], &[RackId])| {
            hosts.binary_search(&id).is_ok() || racks.binary_search(&node.rack).is_ok()
        };
        self.label.is_none_or(|label| labels_served(node).contains(&label))
            && self.only_on.is_none_or(is_listed)
    }

    /// Scopes that together hold all its nodes.
    pub fn scopes(self) -> SmallVec<[Scope; 4]> {
        let Some((hosts, racks)) = self.only_on else {
            return smallvec![Scope::Label(self.label.unwrap_or_default())];
        };
        hosts.iter().copied().map(Scope::Host).chain(racks.iter().copied().map(Scope::Rack)).collect()
    }
}
