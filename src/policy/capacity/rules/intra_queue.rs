//! What the apps of one leaf take from each other (YARN's `FifoIntraQueuePreemptionPlugin`). All amounts
//! are in one partition, and all comparisons by the cluster.

use super::amount::Amount;
use super::context::QueueView;
use super::ordering::AppKey;
use crate::engine::AppId;
use crate::model::{MEMORY, Resources, VCORES};
use crate::policy::capacity::config::{IntraQueuePreemption, OrderingPolicy};

/// A user, for one round (YARN's `TempUserPerPartition`).
#[derive(Debug, Default)]
pub struct TempUser<A> {
    /// Its limit among all users, and what it uses, both less its masters.
    cap: A,
    net: A,
    /// The ideals of its apps so far, and what earlier selectors have chosen from those.
    given: A,
    picked: A,
    /// Whether it has given all that it is over its limit by.
    is_spent: bool,
}

impl<A: Amount> TempUser<A> {
    pub fn new(limit: &A, used: &A, masters: &A) -> Self {
        Self { cap: limit.minus(masters), net: used.minus(masters), ..Self::default() }
    }

    fn is_over(&self, cluster: &A) -> bool {
        self.cap.is_below(&self.net, cluster)
    }

    /// Whether the apps of other users may take from its apps.
    pub fn gives_to_others(&self, config: &IntraQueuePreemption, cluster: &A) -> bool {
        !config.user_limit_first || self.is_over(cluster)
    }
}

/// What a round reads of an app.
#[derive(Debug)]
pub struct AppFigures<A> {
    pub app: AppId,
    /// Its user's place among the [`TempUser`]s.
    pub user: usize,
    pub priority: i32,
    /// Its places by submission, and in the two orders of a leaf.
    pub submission: u32,
    pub fifo: AppKey,
    pub fair: AppKey,
    pub used: A,
    pub pending: A,
    pub master: A,
    /// What earlier selectors have chosen from it.
    pub chosen: A,
}

/// An app, for one round (YARN's `TempAppPerPartition`).
#[derive(Debug)]
struct TempApp<A> {
    figures: AppFigures<A>,
    /// What was chosen from it, if its turn came.
    picked: A,
    ideal: A,
    /// What it lacks of its ideal, what it could give, and what it is to give.
    need: A,
    spare: A,
    take: A,
}

/// One leaf's apps and users.
pub struct Contest<'a, A> {
    leaf: QueueView<'a, A>,
    config: &'a IntraQueuePreemption,
    users: Vec<TempUser<A>>,
    /// Those that are served first come first.
    apps: Vec<TempApp<A>>,
    /// What those apps have left to be shared out.
    left: A,
}

/// Whether a leaf uses enough of its guarantee for its apps to take from each other.
pub fn is_busy_enough<A: Amount>(leaf: QueueView<A>, used: &A, config: &IntraQueuePreemption) -> bool {
    used.divide(&leaf.capacities.base, leaf.total()) >= config.threshold
}

impl<'a, A: Amount> Contest<'a, A> {
    /// `left` is what the leaf uses, less its masters and what it owes to other queues.
    pub fn new(leaf: QueueView<'a, A>, config: &'a IntraQueuePreemption, left: A) -> Self {
        Self { leaf, config, users: Vec::new(), apps: Vec::new(), left }
    }

    /// Gives the user's place.
    pub fn add_user(&mut self, user: TempUser<A>) -> usize {
        self.users.push(user);
        self.users.len() - 1
    }

    /// The order in which apps are served.
    pub fn sorted(&self, mut apps: Vec<AppFigures<A>>) -> Vec<AppFigures<A>> {
        if self.config.user_limit_first && self.leaf.config.ordering != OrderingPolicy::Fifo {
            return by_users(apps, &self.users, &self.leaf.context.cluster);
        }
        apps.sort_unstable_by_key(|app| app.fifo);
        apps
    }

    /// Whether the next app's turn comes at all.
    pub fn has_any_left(&self) -> bool {
        let context = self.leaf.context;
        self.left.is_positive(&context.cluster)
            && (!self.config.is_conservative || self.left.all_positive(context.types))
    }

    /// Whether a user's next app would get anything in its turn.
    pub fn is_below_cap(&self, user: usize) -> bool {
        self.users[user].given.is_below(&self.users[user].cap, &self.leaf.context.cluster)
    }

    /// `calculateIdealAssignedResourcePerApp`: the next app gets what it has and wants, within its user's limit.
    pub fn add_app(&mut self, figures: AppFigures<A>) {
        let (cluster, (mut picked, mut ideal, mut need)) =
            (&self.leaf.context.cluster, <(A, A, A)>::default());
        if self.has_any_left() {
            let (AppFigures { used, pending, master, chosen, .. }, is_below_cap) =
                (&figures, self.is_below_cap(figures.user));
            let user = &mut self.users[figures.user];
            picked = chosen.clone();
            user.picked.add(chosen);
            if is_below_cap {
                let has = used.minus(master).minus(chosen);
                let within_limit = has.plus(pending).lesser(&user.cap.minus(&user.given), cluster);
                ideal = self.left.lesser(&within_limit, cluster);
                user.given.add(&ideal);
                self.left = reduced(&self.left, &ideal);
                if has.is_below(&ideal, cluster) {
                    need = ideal.minus(&has);
                }
            }
        }
        self.apps.push(TempApp { figures, picked, ideal, need, spare: A::default(), take: A::default() });
    }

    /// The apps that are to give something, in the order to take it, and how much. `debt` is what the leaf owes
    /// to other queues, and `budget` what the round may still take.
    pub fn takes(mut self, debt: &A, budget: &A) -> Vec<(AppId, A)> {
        let cluster = &self.leaf.context.cluster;
        let most = self.leaf.capacities.guarantee.times(self.config.most_per_round.into());
        let most = if debt.is_below(&most, cluster) { most.minus(debt) } else { A::default() };
        let mut givers = self.find_spare(most.lesser(budget, cluster));
        for taker in 0..self.apps.len() {
            if self.apps[taker].need.is_positive(cluster) {
                givers.iter().for_each(|&giver| self.pair(taker, giver));
                givers.retain(|&giver| self.apps[giver].take.is_below(&self.apps[giver].spare, cluster));
            }
        }
        let givers = self.apps.into_iter().rev().filter(|app| !app.take.is_zero());
        givers.map(|app| (app.figures.app, app.take)).collect()
    }

    /// `calculateToBePreemptedResourcePerApp`: what the apps have beyond their ideals, from the last, up to
    /// a quota. Gives the places of those that have any.
    fn find_spare(&mut self, mut quota: A) -> Vec<usize> {
        let (context, mut givers) = (self.leaf.context, Vec::new());
        let cluster = &context.cluster;
        for (at, app) in self.apps.iter_mut().enumerate().rev() {
            if !quota.is_positive(cluster) {
                break;
            } else if app.figures.used.is_positive(cluster) {
                let over =
                    reduced(&reduced(&app.figures.used.minus(&app.ideal), &app.picked), &app.figures.master);
                let over = if self.config.user_limit_first { reduced(&over, &context.minimum) } else { over };
                app.spare = over.greater(&A::default(), cluster).lesser(&quota, cluster);
                quota = reduced(&quota, &app.spare);
                givers.extend(app.spare.is_positive(cluster).then_some(at));
            }
        }
        givers
    }

    /// `validateOutSameAppPriorityFromDemand`: moves what it may of one app's need into what another is to give.
    fn pair(&mut self, taker: usize, giver: usize) {
        let (ours, theirs, cluster) = (&self.apps[taker], &self.apps[giver], &self.leaf.context.cluster);
        let (user, is_same_user) =
            (&mut self.users[theirs.figures.user], ours.figures.user == theirs.figures.user);
        let may_take = if is_same_user {
            theirs.figures.priority < ours.figures.priority
        } else {
            user.gives_to_others(self.config, cluster)
        };
        if !may_take || ours.need.is_zero() {
            return;
        }
        let mut most = theirs.spare.minus(&theirs.take);
        if !is_same_user && user.is_over(cluster) && theirs.figures.priority == ours.figures.priority {
            let excess =
                if user.is_spent { A::default() } else { user.net.minus(&user.picked).minus(&user.cap) };
            if excess.is_below(&most, cluster) {
                (most, user.is_spent) = (excess, true);
            }
        }
        if most.is_positive(cluster) {
            let moved = ours.need.lesser(&most, cluster);
            self.apps[taker].need.add(&moved.signed(false));
            self.apps[giver].take.add(&moved);
        }
    }
}

/// The users that have least come first. Where several tie, their apps' places go by submission, and each
/// user's places are filled with its apps in the fair order.
fn by_users<A: Amount>(
    mut apps: Vec<AppFigures<A>>,
    users: &[TempUser<A>],
    cluster: &A,
) -> Vec<AppFigures<A>> {
    let mut places: Vec<_> = apps.iter().map(|app| (app.user, app.submission)).collect();
    places.sort_unstable_by(|a, b| users[a.0].net.compare(&users[b.0].net, cluster).then(a.1.cmp(&b.1)));
    apps.sort_unstable_by_key(|app| std::cmp::Reverse(app.fair));
    let mut of_user: Vec<_> = users.iter().map(|_| Vec::new()).collect();
    apps.into_iter().for_each(|app| of_user[app.user].push(app));
    places.into_iter().filter_map(|(user, _)| of_user[user].pop()).collect()
}

/// `Resources.subtractFromNonNegative`, which lets further resource types go below 0.
fn reduced<A: Amount>(amount: &A, by: &A) -> A {
    let floor = A::of(&Resources::uniform(i64::MIN).with(MEMORY, 0).with(VCORES, 0));
    amount.minus(by).zip(&floor, i64::max)
}
