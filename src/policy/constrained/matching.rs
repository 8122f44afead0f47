//! Whether a task may run on a host. Every form of the policy asks here.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::attributes::{Attribute, Attributes, DEDICATED_NAME, Pair, Pairs};
use super::standing::Standing;
use crate::engine::{AppId, Cluster, Obstacle, RequestId};
use crate::model::{AppSpec, Constraint, ConstraintRule, Refusal, Resources};
use crate::policy::shared::Summary;

pub(super) type JobId = usize;
pub(super) type GroupId = usize;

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

impl Hash for Room {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.resources.amounts().chain([self.revocable_vcores]).for_each(|amount| amount.hash(state));
    }
}

impl Summary for Room {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.resources = self.resources.max_each(&other.resources);
        self.revocable_vcores = self.revocable_vcores.max(other.revocable_vcores);
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ValueRule {
    pub negated: bool,
    pub pairs: Pairs,
}

impl ValueRule {
    #[inline]
    pub fn passes(&self, host: &[Pair]) -> bool {
        host.iter().any(|pair| self.pairs.binary_search(pair).is_ok()) != self.negated
    }
}

/// The most tasks that a job may have on each value of an attribute.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Limit {
    pub attribute: Attribute,
    tasks: i64,
}

impl Limit {
    pub fn is_reached(&self, tasks: u32) -> bool {
        i64::from(tasks) >= self.tasks
    }

    /// `count` gives the job's tasks on a pair.
    #[inline]
    pub fn veto(&self, host: &[Pair], mut count: impl FnMut(Pair) -> u32) -> Option<Veto> {
        let mut values = host.iter().filter(|pair| pair.attribute == self.attribute).peekable();
        if values.peek().is_none() {
            return Some(Veto::Mismatch);
        }
        values.any(|&pair| self.is_reached(count(pair))).then_some(Veto::Limit)
    }
}

/// The constraints that a host passes or fails by its attributes alone.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Filter {
    pub values: Vec<ValueRule>,
    wants_dedicated: bool,
}

impl Filter {
    /// Whether the host is dedicated, and the task is not.
    #[inline]
    pub fn shuns(&self, host: &[Pair]) -> bool {
        !self.wants_dedicated && host.iter().any(|pair| pair.attribute == Attribute::DEDICATED)
    }

    #[inline]
    pub fn veto(&self, host: &[Pair]) -> Option<Veto> {
        if self.shuns(host) {
            return Some(Veto::Dedicated);
        }
        self.values.iter().any(|rule| !rule.passes(host)).then_some(Veto::Mismatch)
    }
}

/// Everything about a task that its placement hangs on. Tasks of one shape form a group.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub job: JobId,
    pub need: Room,
    pub standing: Standing,
    pub filter: Filter,
    pub limits: SmallVec<[Limit; 2]>,
    /// A request that allows only certain places is like no other.
    pub confined: Option<(AppId, RequestId)>,
}

impl Shape {
    /// The shape of a request, still without its job and its need.
    pub fn of(cluster: &Cluster, app: AppId, id: RequestId, attributes: &mut Attributes) -> Self {
        let request = &cluster.app(app).requests[id];
        let is_strict = request.places.as_ref().is_some_and(|places| places.strict);
        let (standing, confined) = (Standing::of(cluster.app(app)), is_strict.then_some((app, id)));
        let mut shape = Self { standing, confined, ..Self::default() };
        for Constraint { attribute, rule } in &request.constraints {
            shape.filter.wants_dedicated |= attribute == DEDICATED_NAME;
            match rule {
                ConstraintRule::Limit(tasks) => {
                    shape.limits.push(Limit { attribute: attributes.attribute(attribute), tasks: *tasks })
                }
                ConstraintRule::Values { negated, values } => {
                    let pairs = attributes.pairs(values.iter().map(|value| (attribute, value)));
                    shape.filter.values.push(ValueRule { negated: *negated, pairs });
                }
            }
        }
        shape
    }

    /// The first check that fails on a host with these pairs. `count` gives the job's tasks on a pair.
    #[inline]
    pub fn veto(
        &self,
        host: &[Pair],
        room: &Room,
        is_closed: bool,
        mut count: impl FnMut(Pair) -> u32,
    ) -> Option<Veto> {
        if let Some(first) =
            self.filter.veto(host).into_iter().chain(is_closed.then_some(Veto::Maintenance)).min()
        {
            return Some(first);
        }
        let limited = self.limits.iter().find_map(|limit| limit.veto(host, &mut count));
        limited.or_else(|| (!self.need.fits_in(room)).then_some(Veto::Insufficient))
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
