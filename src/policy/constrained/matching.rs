//! Whether a task may run on a host. Every form of the policy asks here.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::attributes::{Attribute, Attributes, DEDICATED_NAME, Pair, Pairs};
use super::hosts::Host;
use super::jobs::JobId;
use super::tree::Summary;
use crate::engine::{App, Id, Obstacle, RequestId, UserId};
use crate::model::{AppSpec, Constraint, ConstraintRule, Millis, Refusal, Resources, Tier};

/// Why a host refuses a task, in the order in which the checks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Veto {
    /// The request allows only other places.
    Elsewhere,
    Dedicated,
    Maintenance,
    Mismatch,
    /// The only veto that can lift while the host stays as it is.
    Limit,
    Insufficient,
}

impl Veto {
    pub fn obstacle(self) -> Obstacle {
        match self {
            Self::Elsewhere => Obstacle::new(Refusal::Constraint, "relax_locality"),
            Self::Dedicated => Obstacle::new(Refusal::Constraint, "dedicated hosts"),
            Self::Maintenance => Obstacle::new(Refusal::Constraint, "maintenance"),
            Self::Mismatch => Obstacle::new(Refusal::Constraint, "attribute mismatch"),
            Self::Limit => Obstacle::new(Refusal::Constraint, "limit constraint"),
            Self::Insufficient => Obstacle::new(Refusal::NoRoom, ""),
        }
    }
}

/// What a host has free, or what a task needs.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Room {
    pub resources: Resources,
    pub revocable_vcores: i64,
}

impl Room {
    #[inline]
    pub fn fits_in(&self, room: &Self) -> bool {
        self.revocable_vcores <= room.revocable_vcores && self.resources.fits_in(&room.resources)
    }

    /// With this, the largest of several is the smallest of them.
    pub fn negated(&self) -> Self {
        Self { resources: self.resources.map(|amount| -amount), revocable_vcores: -self.revocable_vcores }
    }
}

impl Summary for Room {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.resources = self.resources.max_each(&other.resources);
        self.revocable_vcores = self.revocable_vcores.max(other.revocable_vcores);
    }
}

/// What decides who may evict whom.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub user: UserId,
    pub preemptible: bool,
    pub priority: i32,
}

impl Standing {
    pub fn of(app: &App) -> Self {
        let (preemptible, priority) = (app.spec.tier != Tier::Preferred, app.spec.priority.unwrap_or(0));
        Self { user: app.user, preemptible, priority }
    }

    /// A bit for its user, which a few other users share.
    pub fn user_bit(self) -> u64 {
        1 << (self.user.index() % 64)
    }

    pub fn may_evict(self, victim: Self) -> bool {
        if self.preemptible == victim.preemptible {
            self.user == victim.user && self.priority > victim.priority
        } else {
            victim.preemptible
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct ValueRule {
    negated: bool,
    pairs: Pairs,
}

/// The constraints that a host passes or fails by its attributes alone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Filter {
    values: Vec<ValueRule>,
    wants_dedicated: bool,
}

impl Filter {
    #[inline]
    pub fn veto(&self, host: &Host) -> Option<Veto> {
        if !self.wants_dedicated && host.pairs.iter().any(|pair| pair.attribute == Attribute::DEDICATED) {
            return Some(Veto::Dedicated);
        }
        let shares = |rule: &ValueRule| host.pairs.iter().any(|pair| rule.pairs.binary_search(pair).is_ok());
        self.values.iter().any(|rule| shares(rule) == rule.negated).then_some(Veto::Mismatch)
    }
}

/// Everything about a task that its placement hangs on. Tasks of one shape form a group.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Shape {
    pub job: JobId,
    pub need: Room,
    pub standing: Standing,
    pub filter: Filter,
    pub limits: SmallVec<[(Attribute, i64); 2]>,
    /// A request that allows only certain places is like no other: its app's order, and its id.
    confined: Option<(u32, RequestId)>,
}

impl Hash for Shape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.need.resources.amounts().for_each(|amount| amount.hash(state));
        (self.job, self.standing, &self.filter, &self.limits, self.confined).hash(state);
    }
}

impl Shape {
    pub fn of(app: &App, id: RequestId, job: JobId, need: Room, attributes: &mut Attributes) -> Self {
        let request = &app.requests[id];
        let constraints = &request.constraints;
        let (mut values, mut limits) = (Vec::new(), SmallVec::new());
        for Constraint { attribute, rule } in constraints {
            match rule {
                ConstraintRule::Limit(limit) => limits.push((attributes.attribute(attribute), *limit)),
                ConstraintRule::Values { negated, values: written } => {
                    let pairs = attributes.pairs(written.iter().map(|value| (attribute, value)));
                    values.push(ValueRule { negated: *negated, pairs });
                }
            }
        }
        let wants_dedicated = constraints.iter().any(|constraint| constraint.attribute == DEDICATED_NAME);
        Self {
            job,
            need,
            standing: Standing::of(app),
            filter: Filter { values, wants_dedicated },
            limits,
            confined: request.places.as_ref().filter(|places| places.strict).map(|_| (app.order, id)),
        }
    }

    pub fn is_confined(&self) -> bool {
        self.confined.is_some()
    }

    /// The first check that fails, if the host had `room` free. `count` gives the job's tasks on a pair.
    #[inline]
    pub fn veto(
        &self,
        host: &Host,
        room: &Room,
        now_ms: Millis,
        mut count: impl FnMut(Pair) -> u32,
    ) -> Option<Veto> {
        let values_of = |attribute| host.pairs.iter().filter(move |pair| pair.attribute == attribute);
        let closed = (now_ms >= host.closed_from_ms).then_some(Veto::Maintenance);
        if let Some(first) = self.filter.veto(host).into_iter().chain(closed).min() {
            return Some(first);
        }
        for &(attribute, limit) in &self.limits {
            if values_of(attribute).next().is_none() {
                return Some(Veto::Mismatch);
            }
            if values_of(attribute).any(|&pair| i64::from(count(pair)) >= limit) {
                return Some(Veto::Limit);
            }
        }
        (!self.need.fits_in(room)).then_some(Veto::Insufficient)
    }
}

/// Whether each `dedicated` constraint has one value, which the app's user may use.
pub(super) fn may_be_submitted(app: &AppSpec) -> bool {
    let owned = |value: &str| value.split('/').next().is_some_and(|owner| owner == "*" || owner == app.user);
    let constraints = app.stages.iter().flat_map(|stage| stage.constraints());
    constraints.filter(|constraint| constraint.attribute == DEDICATED_NAME).all(|constraint| {
        matches!(&constraint.rule, ConstraintRule::Values { values, .. } if values.len() == 1 && owned(&values[0]))
    })
}
