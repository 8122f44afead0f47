//! Dividing the cluster down the tree of queues.

use super::division::{Claim, divide};
use super::parts::{Parts, Scale, add, fitting};
use crate::engine::ids::QueueId;
use crate::engine::queues::Queues;
use crate::model::Resources;

/// The terms on which a policy lets a queue compete with its siblings.
#[derive(Clone, Debug)]
pub struct Entitlement {
    /// Siblings that all want more are owed shares in proportion to this.
    pub weight: f64,
    /// It is owed this much before weights count.
    pub min: Resources,
    /// It is never owed more than this.
    pub max: Resources,
    /// Whether its children's shares are compared by memory, and not by their dominant types.
    pub compares_memory: bool,
}

impl Default for Entitlement {
    fn default() -> Self {
        Self { weight: 1.0, min: Resources::ZERO, max: Resources::UNLIMITED, compares_memory: false }
    }
}

/// One queue that has a demand.
#[derive(Debug, Default)]
struct Member<P> {
    queue: QueueId,
    weight: f64,
    min: P,
    max: P,
    compares_memory: bool,
    /// The part of its demand that is within its maximum, and that much of it.
    within_max: f64,
    wanted: P,
    /// What its children, or its users, divide.
    room: P,
    /// The part of `wanted` that it is owed.
    granted: f64,
}

/// The queues that have a demand. The others cost nothing.
#[derive(Debug)]
pub struct Tree<P> {
    /// In the order of their ids, so parents first.
    members: Vec<Member<P>>,
    /// The indexes of each member's parent and of itself. Siblings are together, in their parent's order.
    branches: Vec<(usize, usize)>,
}

impl<P: Parts> Tree<P> {
    /// Takes up the queues that have a demand, which must come in the order of their ids.
    pub fn new(
        queues: &Queues,
        scale: &Scale<P>,
        active: impl Iterator<Item = (QueueId, Entitlement)>,
    ) -> Self {
        let member = |(queue, Entitlement { weight, min, max, compares_memory })| {
            let (min, max) = (scale.parts(&min), scale.parts(&max));
            let wanted = scale.parts(&queues.loads[queue].demand);
            Member { queue, weight, min, max, compares_memory, wanted, ..Member::default() }
        };
        let mut tree = Self { members: active.map(member).collect(), branches: Vec::new() };
        for index in (0..tree.members.len()).rev() {
            let member = &mut tree.members[index];
            member.within_max = fitting(&member.wanted, &member.max);
            member.wanted.iter_mut().for_each(|part| *part *= member.within_max);
            let wanted = member.wanted.clone();
            if let Some(parent) = queues.parent(member.queue).and_then(|parent| tree.index_of(parent)) {
                add(&mut tree.members[parent].wanted, &wanted, 1.0);
                tree.branches.push((parent, index));
            }
        }
        // Queues are usually added in their parents' order, and the stable sort then takes linear time.
        tree.branches.reverse();
        tree.branches.sort_by_key(|&(parent, child)| (parent, queues.place(tree.members[child].queue)));
        tree
    }

    fn index_of(&self, queue: QueueId) -> Option<usize> {
        self.members.binary_search_by_key(&queue, |member| member.queue).ok()
    }

    /// Works out what each queue is owed: by dominant share or, if `as_the_policy`, as each parent compares
    /// its children. Gives whether the other way could come out differently.
    pub fn divide(&mut self, as_the_policy: bool) -> bool {
        let Self { members, branches } = self;
        let Some(root) = members.first_mut() else { return false };
        (root.room, root.granted) = (root.max.clone(), 1.0);
        root.room.iter_mut().for_each(|room| *room = room.min(1.0));
        let (mut claims, mut could_differ) = (Vec::new(), false);
        for siblings in branches.chunk_by(|one, other| one.0 == other.0) {
            let parent = &members[siblings[0].0];
            claims.clear();
            claims.extend(siblings.iter().map(|&(_, child)| {
                let Member { wanted, weight, min, .. } = &members[child];
                Claim::new(wanted.clone(), *weight, min, as_the_policy && parent.compares_memory)
            }));
            let left = divide(&mut claims, &parent.room);
            let short = claims.iter().filter(|claim| claim.granted < 1.0).count();
            could_differ |= parent.compares_memory && short > 0 && claims.len() > 1;
            for (&(_, child), claim) in siblings.iter().zip(&claims) {
                let Member { room, max, granted, .. } = &mut members[child];
                // Those below it ask in other proportions than their sum does, so they may have a use for
                // the types that did not run out.
                (*room, *granted) = (claim.demand.clone(), claim.granted);
                room.iter_mut().for_each(|part| *part *= claim.granted);
                add(room, &left, 1.0 / short.max(1) as f64);
                room.iter_mut().zip(max.iter()).for_each(|(room, max)| *room = room.min(*max));
            }
        }
        could_differ
    }

    /// The leaves that have a demand, each with the part of it that it is owed.
    pub fn leaves<'a>(&'a self, queues: &'a Queues) -> impl Iterator<Item = (QueueId, f64)> + 'a {
        let leaves = self.members.iter().filter(|member| queues.children(member.queue).is_empty());
        leaves.map(|leaf| (leaf.queue, leaf.within_max * leaf.granted))
    }

    /// What the users of a leaf divide, if it has a demand.
    pub fn room(&self, leaf: QueueId) -> Option<&P> {
        self.index_of(leaf).map(|index| &self.members[index].room)
    }
}
