//! Letting waiting attempts become active, within the limits on masters (YARN's
//! `AbstractLeafQueue.activateApplications`).

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::attempt::{Attempt, Phase};
use super::rules::masters::{Charge, MasterLimits};
use super::rules::{Amount, Reason, require};
use super::{index::Index, last_limits::LastLimits, queue_manager::Env, users::UsersManager};
use crate::engine::{AppId, QueueId, Table};
use crate::model::Counter;
use crate::policy::shared::MasterBudget;

/// Each leaf's first master may always start, so many leaves' could fill the cluster and leave their tasks
/// no room. The permissive default therefore limits them all together.
#[derive(Debug, Default)]
pub struct Budget {
    masters: MasterBudget,
    /// The leaves that have a master that it refused, in turn.
    refused: VecDeque<QueueId>,
    is_refused: Table<QueueId, bool>,
}

impl Budget {
    /// Gives whether an attempt's master would count.
    pub fn check<A: Amount>(&self, env: Env<A>, attempt: &Attempt<A>) -> Result<bool, Reason> {
        let (Attempt { leaf, charge, .. }, Env { cluster, queues }) = (attempt, env);
        if !queues.config(*leaf).has_master_budget || !charge.is_master {
            return Ok(false);
        }
        // One that fits no node must not use up the limits.
        require(queues.context().could_ever_hold(cluster, charge.partition, &charge.size), Reason::NoRoom)?;
        require(self.masters.admits(&charge.size.size(), cluster.total()), Reason::AllMasters).map(|()| true)
    }

    fn refuse(&mut self, leaf: QueueId) {
        if !std::mem::replace(self.is_refused.entry(leaf), true) {
            self.refused.push_back(leaf);
        }
    }
}

pub struct Activation<'a, A> {
    pub env: Env<'a, A>,
    pub attempts: &'a mut Table<AppId, Attempt<A>>,
    pub users: &'a mut UsersManager<A>,
    pub index: &'a mut Index<A>,
    pub last_limits: &'a LastLimits<A>,
    pub budget: &'a mut Budget,
}

impl<A: Amount> Activation<'_, A> {
    /// Takes an attempt that has left the index off the limits, and activates those that fit then.
    pub fn follow_end(&mut self, app: AppId) {
        let Attempt { leaf, user, ref charge, ref mut phase, ref mut is_budgeted, .. } = self.attempts[app];
        match std::mem::take(phase) {
            Phase::Waiting => self.users.count_attempts(user, -1, 0),
            Phase::Active => {
                self.users.charge(user, charge.partition, &charge.size.signed(false));
                self.users.count_attempts(user, 0, -1);
            }
            Phase::Held | Phase::Ended => {}
        }
        if std::mem::take(is_budgeted) {
            self.budget.masters.used -= &charge.size.size();
            self.serve_refused();
        }
        self.activate(leaf);
    }

    /// Lets the leaves that the budget refused activate in turn, until it refuses one that has had nothing.
    fn serve_refused(&mut self) {
        while let Some(leaf) = self.budget.refused.pop_front() {
            self.budget.is_refused[leaf] = false;
            let has_had_any = self.activate(leaf);
            if self.budget.is_refused[leaf] {
                // It keeps its turn, unless it has just had one.
                return self.budget.refused.rotate_right(usize::from(!has_had_any));
            }
        }
    }

    /// Goes through a leaf's waiting attempts, and activates each whose master fits. Gives whether any of
    /// them took of the budget.
    pub fn activate(&mut self, leaf: QueueId) -> bool {
        let (env, mut activated) = (self.env, SmallVec::<[AppId; 8]>::new());
        let (mut limits, mut may_be_full) = (SmallVec::<[MasterLimits<A>; 1]>::new(), true);
        let (mut pass, mut refused) = (self.index.apps.activation_pass(leaf), SmallVec::<[AppId; 8]>::new());
        while let Some(app) = self.index.apps.next_waiting(&mut pass) {
            env.cluster.work().count(Counter::APPS_SCANNED);
            let attempt @ &Attempt { user, charge: Charge { partition, ref size, .. }, .. } =
                &self.attempts[app];
            let is_budgeted = match self.budget.check(env, attempt) {
                Ok(is_budgeted) => is_budgeted,
                Err(Reason::AllMasters) => {
                    self.budget.refuse(leaf);
                    break;
                }
                Err(_) => continue,
            };
            let at = limits.iter().take_while(|limits| limits.leaf.partition != partition).count();
            if at == limits.len() {
                limits.push(MasterLimits::new(env.queues.view(leaf, partition), self.last_limits.of(leaf)));
            }
            let charged = self.users.charged(user, partition);
            if limits[at].check(&charged, size).is_ok() {
                self.users.charge(user, partition, size);
                self.users.count_attempts(user, -1, 1);
                if is_budgeted {
                    self.budget.masters.used += &size.size();
                }
                (self.attempts[app].phase, self.attempts[app].is_budgeted) = (Phase::Active, is_budgeted);
                may_be_full = true;
                activated.push(app);
                let mut follow = |app| self.index.apps.follow_lane(env, &mut pass, &self.attempts[app]);
                follow(app);
                // The next app like one that its limits refused ends the pass, once the budget refuses it too.
                refused.retain(|&mut app| {
                    let ends_pass = is_budgeted && self.budget.check(env, &self.attempts[app]).is_err();
                    if ends_pass {
                        follow(app);
                    }
                    !ends_pass
                });
                continue;
            }
            refused.push(app);
            if std::mem::take(&mut may_be_full)
                && let Some(least) = self.index.apps.least_charge(leaf)
                && limits[at].refuses_all(charged.leaf, self.users.charged_to_waiting(leaf, partition), least)
            {
                break;
            }
        }
        activated.iter().for_each(|&app| self.index.follow_activation(env, &self.attempts[app]));
        activated.iter().any(|&app| self.attempts[app].is_budgeted)
    }
}
