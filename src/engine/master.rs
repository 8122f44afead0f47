//! The trait of application masters, and what they may do.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::app::App;
use super::asks;
use super::checks::check_size;
use super::cluster::Cluster;
use super::container::Container;
use super::ids::{AppId, ContainerId, RequestId};
use super::moment::Moment;
use super::request::{Request, RequestSpec};
use super::resource_manager::{Loss, ResourceManager};
use super::step::{Appointment, News, Timer};
use crate::model::{Action, Error, Millis, Resources, Result, StageLabel, limits};

/// No run gets this far, and sums of such times do not overflow.
const HORIZON_MS: Millis = 4 * limits::TIME_MS;

/// A node that beats more rarely than this is not waited for, since masters look at their headroom meanwhile.
const LONGEST_ROUND_MS: Millis = 600_000;

/// An application master: how one app behaves. It lives as long as the app, through all its attempts.
///
/// After each step it is told its news, in order. If it wants to, it then calls the scheduler; the apps of a
/// step do that in order of submission.
#[allow(unused_variables, reason = "the names document the default")]
pub trait Master {
    /// Hears what has happened to its app. Gives whether it wants to [`call`](Master::call) in this step.
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool>;

    /// Calls the scheduler, as YARN's `allocate` does: to ask, cancel, release or finish.
    fn call(&mut self, call: &mut Call<'_>) -> Result<()>;

    /// Hears an instruction of the workload, and gives whether it follows it. If so, it calls in this step.
    fn follow(&mut self, context: &mut AppContext<'_>, instruction: Instruction) -> Result<bool> {
        Ok(false)
    }
}

/// What the workload's `stage_want` and `release` events tell a master to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// Have a stage miss so many containers from now on.
    Want {
        /// The stage's index, as written.
        stage: u32,
        /// How many; 0 cancels its request.
        missing: u32,
    },
    /// Count a running container's task as ended. The engine then releases the container.
    Release(ContainerId),
}

/// Makes the master of an app that has just been submitted.
pub(crate) type Launcher = Arc<dyn Fn(&mut AppContext<'_>) -> Result<Box<dyn Master>> + Send + Sync>;

/// What a master may do without the scheduler hearing of it.
pub struct AppContext<'a> {
    pub(super) manager: &'a mut ResourceManager,
    pub(super) app: AppId,
    pub(super) heartbeat_ms: Option<Millis>,
}

impl AppContext<'_> {
    /// The cluster, for its time and its containers.
    #[inline]
    pub fn cluster(&self) -> &Cluster {
        &self.manager.cluster
    }

    /// The master's app.
    #[inline]
    pub fn app(&self) -> &App {
        self.cluster().app(self.app)
    }

    /// Its app's running containers, oldest first.
    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.container_ids().map(|id| self.cluster().container(id))
    }

    /// Their ids.
    pub fn container_ids(&self) -> impl Iterator<Item = ContainerId> {
        self.cluster().containers_of(self.app)
    }

    /// The scenario's `master_heartbeat`, if it has one.
    #[inline]
    pub fn heartbeat_ms(&self) -> Option<Millis> {
        self.heartbeat_ms
    }

    /// Adds a request that misses no container until the master [asks](Call::ask).
    pub fn declare(&mut self, spec: RequestSpec) -> Result<RequestId> {
        let ResourceManager { cluster, traits, policy_name, .. } = &mut *self.manager;
        let app = &mut cluster.apps[self.app];
        let mut request =
            Request::new(StageLabel::Stage(spec.stage), spec.size, spec.priority, app.partition);
        spec.placement.map(|placement| request.place(*placement, &mut cluster.nodes)).transpose()?;
        if !request.constraints.is_empty() && !traits.takes_constraints {
            let name = &app.spec.name;
            let cause = format!("app `{name}` has constraints, which policy `{policy_name}` cannot honour");
            return Err(Error::new(cause).help("use --policy constrained, or take the constraints out"));
        }
        Ok(app.requests.push(request))
    }

    /// Says that a request's containers are of no use until it has them all. They count as tasks only from when
    /// they are [run](Self::run).
    pub fn make_gang(&mut self, request: RequestId) -> Result<()> {
        if self.app().requests.get(request).is_none() {
            return Err(self.violation("it made a gang of a request that it never declared"));
        }
        self.manager.cluster.apps[self.app].requests[request].is_gang = true;
        Ok(())
    }

    /// Makes a container end with a task: its node reports it as [completed](News::Completed) at the first
    /// heartbeat from `until_ms` on. A container that is given no such task, like a Spark executor, runs
    /// until it is [released](Call::release), and the master times what runs in it.
    #[inline]
    pub fn run(&mut self, container: ContainerId, task: u32, until_ms: Option<Millis>) -> Result<()> {
        self.check_own(container)?;
        let cluster = &mut self.manager.cluster;
        cluster.containers[container].task = task;
        cluster.apps[self.app].started_ms.get_or_insert(cluster.now.time_ms);
        if let Some(until_ms) = until_ms {
            self.manager.step.appointments.push(Appointment::TaskEnd(container, until_ms.min(HORIZON_MS)));
        }
        Ok(())
    }

    /// Says that the task which an ended container [was given](Container::has_task) must run again. Its hosts
    /// count from the next [ask](Call::ask).
    pub fn put_back(&mut self, container: ContainerId) -> Result<()> {
        self.check_own(container)?;
        let Container { request, task, .. } = *self.cluster().container(container);
        let places = self.manager.cluster.apps[self.app].requests[request].places.as_mut();
        places.and_then(|places| places.tasks.as_mut()).into_iter().for_each(|tasks| tasks.put_back(task));
        Ok(())
    }

    /// Sets a timer. A run does not end while one is set, so set none that could change nothing.
    pub fn set_timer(&mut self, time_ms: Millis, timer: Timer) {
        let time_ms = time_ms.min(HORIZON_MS).max(self.earliest_timer_ms());
        self.manager.step.set_timer(&self.manager.cluster, self.app, time_ms, Some(timer));
    }

    /// The first time at which a timer can still ring. Timers come before a millisecond's heartbeats.
    #[inline]
    pub fn earliest_timer_ms(&self) -> Millis {
        self.cluster().now.first_for(Moment::APP_TIMER)
    }

    /// Whether the [headroom](Call::headroom) will stay as it is until an event comes, or a container or a
    /// request changes. The policy's view has had two rounds of heartbeats and ticks to catch up.
    pub(crate) fn is_cluster_still(&self) -> bool {
        let ResourceManager { cluster, traits, stillness, .. } = &*self.manager;
        let round_ms = cluster.nodes.longest_heartbeat_ms + traits.tick_ms.unwrap_or(0);
        cluster.now_ms() > stillness.since_ms + 2 * round_ms.min(LONGEST_ROUND_MS)
    }

    /// Sets a timer for when a [still](Self::is_cluster_still) cluster next changes. It keeps no run going.
    pub(crate) fn set_timer_on_change(&mut self, timer: Timer) {
        let order = self.app().order;
        self.manager.stillness.sleepers.push((self.app, order, timer));
    }

    /// Says that work has ended inside a container that goes on. A run with many preemptions and no such
    /// progress is taken to be going round in circles.
    #[inline]
    pub fn note_progress(&mut self) {
        self.manager.step.has_progressed = true;
    }

    #[inline]
    fn check_own(&mut self, id: ContainerId) -> Result<()> {
        match self.cluster().containers.get(id) {
            Some(container) if container.app_order == self.app().order && !container.is_master() => Ok(()),
            _ => Err(self.violation("it used a container that was not allocated for its tasks")),
        }
    }

    #[cold]
    fn violation(&mut self, rule: &str) -> Error {
        let ResourceManager { cluster, step, .. } = &mut *self.manager;
        let name = &cluster.apps[self.app].spec.name;
        step.violation(format_args!("the master of app `{name}`"), cluster.now_ms(), rule)
    }
}

/// A master's call to the scheduler. It can do all that an [`AppContext`] can.
pub struct Call<'a> {
    pub(super) context: AppContext<'a>,
    /// They are stated together once the call returns.
    pub(super) asks: &'a mut Vec<(RequestId, u32)>,
    pub(super) is_finished: bool,
}

impl Call<'_> {
    /// Says how many containers a request is to miss from now on; 0 cancels it. A managed app can ask only
    /// once its master has a container. If the policy does not allow the size, the app is rejected.
    #[inline]
    pub fn ask(&mut self, id: RequestId, missing: u32) -> Result<()> {
        let app = self.app();
        let request = app.requests.get(id).filter(|request| request.increase.is_none());
        let Some(request) =
            request.filter(|request| request.stage != StageLabel::Master && !app.awaits_master)
        else {
            return Err(
                self.violation("it asked before it was running, or for a request that it never declared")
            );
        };
        check_size(&request.asked, missing)?;
        if missing > 0 {
            self.asks.push((id, missing));
        } else {
            self.asks.retain(|ask| ask.0 != id);
            asks::cancel(self.context.manager, self.context.app, id);
        }
        Ok(())
    }

    /// Hands a container back. Nothing happens if it has ended already.
    pub fn release(&mut self, container: ContainerId) -> Result<()> {
        self.check_own(container)?;
        let manager = &mut *self.context.manager;
        if manager.cluster.containers[container].running {
            manager.step.log_container(Action::Release, &manager.cluster, container);
            manager.take_away(container, Loss::Unneeded);
        }
        Ok(())
    }

    /// Like [`release`](Self::release), for a container whose work is thrown away and so counts as wasted.
    pub fn abandon(&mut self, container: ContainerId) -> Result<()> {
        self.check_own(container)?;
        let cluster = &mut self.context.manager.cluster;
        if cluster.containers[container].running {
            cluster.count_as_wasted(container);
        }
        self.release(container)
    }

    /// How much more the scheduler says that the app could get.
    pub fn headroom(&mut self) -> Resources {
        let manager = &mut *self.context.manager;
        manager.policy.headroom(&manager.cluster, self.context.app)
    }

    /// The size that the scheduler would give a request's containers, or the size asked for if it would refuse.
    pub(crate) fn rounded_size(&mut self, request: RequestId) -> Resources {
        let (ResourceManager { cluster, policy, .. }, app) = (&mut *self.context.manager, self.context.app);
        let asked = &cluster.apps[app].requests[request].asked;
        policy.size(cluster, app, request, asked).unwrap_or_else(|_| asked.clone())
    }

    /// Reports the app as having finished at `finished_ms`, which has passed. The master's container runs
    /// on until `exit_ms`, and the app keeps all that it holds until then.
    pub fn finish_and_linger(&mut self, finished_ms: Millis, exit_ms: Millis) {
        let (ResourceManager { cluster, step, .. }, id) = (&mut *self.context.manager, self.context.app);
        let (now_ms, app) = (cluster.now_ms(), &mut cluster.apps[id]);
        app.finished_ms = Some(finished_ms.max(app.started_ms.unwrap_or(app.submitted_ms)).min(now_ms));
        match cluster.containers_of(id).find(|&container| cluster.containers[container].is_master()) {
            Some(master) => step.appointments.push(Appointment::TaskEnd(master, exit_ms.min(HORIZON_MS))),
            None => self.is_finished = true,
        }
    }

    /// Ends the app once the call returns. Whatever it still holds goes with it.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }
}

impl<'a> Deref for Call<'a> {
    type Target = AppContext<'a>;
    fn deref(&self) -> &AppContext<'a> {
        &self.context
    }
}

impl DerefMut for Call<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.context
    }
}
