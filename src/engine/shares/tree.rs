//! Dividing the cluster down the tree of queues.

use super::division::{Claim, Parts, Scale, add, divide, fitting};
use crate::engine::ids::{QueueId, Table};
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
struct Member {
    entitlement: Entitlement,
    max: Parts,
    /// The part of its demand that is within its maximum, and that much of it.
    within_max: f64,
    wanted: Parts,
    /// What its children, or its users, divide.
    room: Parts,
    /// The part of `wanted` that it is owed.
    granted: f64,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// The queues that have a demand, parents first.
    active: Vec<QueueId>,
    members: Table<QueueId, Option<Member>>,
    claims: Vec<Claim>,
}

impl Tree {
    /// Takes up the queues that have a demand, which must come parents first.
    pub fn fill(
        &mut self,
        queues: &Queues,
        scale: Scale<'_>,
        active: impl Iterator<Item = (QueueId, Entitlement)>,
    ) {
        self.active.drain(..).for_each(|queue| self.members[queue] = None);
        for (queue, entitlement) in active {
            let (max, wanted) = (scale.parts(&entitlement.max), scale.parts(&queues.loads[queue].demand));
            *self.members.entry(queue) = Some(Member { entitlement, max, wanted, ..Member::default() });
            self.active.push(queue);
        }
        for &queue in self.active.iter().rev() {
            let Some(member) = &mut self.members[queue] else { continue };
            member.within_max = fitting(&member.wanted, &member.max);
            member.wanted.iter_mut().for_each(|part| *part *= member.within_max);
            let wanted = Parts::from_slice(&member.wanted);
            if let Some(parent) = queues.parent(queue).and_then(|parent| self.members[parent].as_mut()) {
                add(&mut parent.wanted, &wanted, 1.0);
            }
        }
    }

    /// Works out what each queue is owed: by dominant share or, if `as_the_policy`, as each parent compares
    /// its children. Gives whether the other way could come out differently.
    pub fn divide(&mut self, queues: &Queues, scale: Scale<'_>, as_the_policy: bool) -> bool {
        let Self { active, members, claims } = self;
        let Some(root) = members.entry(QueueId::ROOT) else { return false };
        (root.room, root.granted) = (root.max.iter().map(|max| max.min(1.0)).collect(), 1.0);
        let mut could_differ = false;
        for &queue in active.iter().filter(|&&queue| !queues.children(queue).is_empty()) {
            let Some(Member { entitlement, room, .. }) = &members[queue] else { continue };
            let (compares_memory, children) = (entitlement.compares_memory, queues.children(queue));
            claims.clear();
            claims.extend(children.iter().filter_map(|&child| members.get(child)?.as_ref()).map(|child| {
                let Entitlement { weight, min, .. } = &child.entitlement;
                Claim::new(
                    Parts::from_slice(&child.wanted),
                    *weight,
                    &scale.parts(min),
                    as_the_policy && compares_memory,
                )
            }));
            let left = divide(claims, room);
            let short = claims.iter().filter(|claim| claim.granted < 1.0).count();
            could_differ |= compares_memory && short > 0 && claims.len() > 1;
            let mut claims = claims.iter();
            for &child in children {
                let Some((child, claim)) =
                    members.entry(child).as_mut().and_then(|it| Some((it, claims.next()?)))
                else {
                    continue;
                };
                // Those below it ask in other proportions than their sum does, so they may have a use for
                // the types that did not run out.
                child.room = Parts::from_slice(&claim.demand);
                child.room.iter_mut().for_each(|part| *part *= claim.granted);
                add(&mut child.room, &left, 1.0 / short.max(1) as f64);
                child.room.iter_mut().zip(&child.max).for_each(|(room, max)| *room = room.min(*max));
                child.granted = claim.granted;
            }
        }
        could_differ
    }

    /// The leaves that have a demand, each with the part of it that it is owed.
    pub fn leaves<'a>(&'a self, queues: &'a Queues) -> impl Iterator<Item = (QueueId, f64)> + 'a {
        let leaves = self.active.iter().filter(|&&queue| queues.children(queue).is_empty());
        leaves.filter_map(|&queue| self.members[queue].as_ref().map(|it| (queue, it.within_max * it.granted)))
    }

    /// What the users of a leaf divide, if it has a demand.
    pub fn room(&self, leaf: QueueId) -> Option<&Parts> {
        self.members.get(leaf)?.as_ref().map(|member| &member.room)
    }
}
