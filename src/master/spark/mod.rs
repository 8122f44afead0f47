//! Spark's driver: it keeps a target of executors, and runs its stages' tasks in their slots.

mod executors;
mod jobs;
mod target;

use std::collections::BTreeSet;

use self::executors::Executors;
use self::jobs::{Jobs, Task};
use self::target::{Load, Target};
use super::calls::Calls;
use super::framework::Driver;
use crate::engine::{AppContext, ContainerId, RequestId};
use crate::model::{MasterKey, MasterSettings, Millis, Resources, Result, SparkSpec, limits};

#[derive(Debug)]
pub struct Spark {
    request: RequestId,
    jobs: Jobs,
    executors: Executors,
    target: Target,
    /// The running tasks by their ends, each with its executor.
    running: BTreeSet<(Millis, Task, usize)>,
    /// The driver is ready with so many executors, or after this long from its registration.
    executors_for_ready: u32,
    longest_wait_ms: Millis,
    registered_ms: Millis,
}

impl Spark {
    pub fn new(
        context: &mut AppContext<'_>,
        spec: SparkSpec,
        size: Resources,
        settings: &MasterSettings,
    ) -> Result<(Self, Calls)> {
        let time_ms = |key| settings.time_ms(key).unwrap_or(limits::TIME_MS);
        let mut calls =
            Calls::new(time_ms(MasterKey::InitialAllocationInterval), time_ms(MasterKey::SparkCallInterval));
        let target = Target::new(settings);
        let ready_ratio = settings.number(MasterKey::MinRegisteredRatio);
        let app = Self {
            request: calls.declare(context, 0, size, 1)?,
            jobs: Jobs::new(spec.jobs),
            executors: Executors::new(spec.executor_startups_ms, settings),
            running: BTreeSet::new(),
            executors_for_ready: (f64::from(target.executors) * ready_ratio).ceil() as u32,
            longest_wait_ms: time_ms(MasterKey::MaxRegisteredWait).saturating_sub(spec.driver_lead_ms),
            registered_ms: 0,
            target,
        };
        Ok((app, calls))
    }

    fn load(&self) -> Load {
        let (slots, executors_started) = (self.executors.slots(), self.executors.started());
        Load { tasks: self.jobs.open_tasks, slots, executors_started }
    }

    /// When the driver stops waiting for executors, if it still does.
    fn patience_ms(&self) -> Option<Millis> {
        (!self.jobs.is_driver_ready()).then_some(self.registered_ms + self.longest_wait_ms)
    }

    fn next_task_end_ms(&self) -> Option<Millis> {
        self.running.first().map(|first| first.0)
    }

    /// The first idle executor that the target can spare, and when it may go.
    fn spare_executor(&self) -> Option<(Millis, usize)> {
        self.executors.next_expiry().filter(|_| self.executors.started() > self.target.executors)
    }

    /// Ends the tasks that are due, submits the stages that are, and fills the free slots.
    fn run_tasks(&mut self, context: &mut AppContext<'_>, now_ms: Millis) {
        while let Some(&(_, task, executor)) = self.running.first().filter(|first| first.0 <= now_ms) {
            self.running.pop_first();
            self.executors.free_slot(executor, task, self.jobs.finish_task(task, now_ms), now_ms);
            context.note_progress();
        }
        let (has_submitted, has_ended) = self.jobs.advance(now_ms);
        if has_submitted {
            self.target.note_backlog(now_ms);
        }
        if has_ended {
            self.executors.follow_jobs(|job| self.jobs.has_ended(job));
        }
        while self.jobs.has_backlog()
            && let Some(executor) = self.executors.emptiest()
            && let Some((task, time_ms)) = self.jobs.take_task()
        {
            self.executors.take_slot(executor, task, now_ms + time_ms);
            self.running.insert((now_ms + time_ms, task, executor));
        }
        if !self.jobs.has_backlog() {
            self.target.note_no_backlog();
        }
    }
}

impl Driver for Spark {
    fn register(&mut self, now_ms: Millis, calls: &mut Calls) {
        self.registered_ms = now_ms;
        self.target.restart(now_ms);
        if self.jobs.has_backlog() {
            self.target.note_backlog(now_ms);
        }
        calls.restart(now_ms);
    }

    fn advance(&mut self, context: &mut AppContext<'_>, calls: &mut Calls) -> Result<()> {
        let now_ms = context.cluster().now_ms();
        self.target.pass_until(context.earliest_timer_ms(), self.load());
        self.executors.start_due(now_ms);
        let has_enough = self.executors.started() >= self.executors_for_ready;
        if self.patience_ms().is_some_and(|until_ms| has_enough || until_ms <= now_ms) {
            self.jobs.make_driver_ready(now_ms);
        }
        self.run_tasks(context, now_ms);
        while self.next_task_end_ms() == Some(now_ms) {
            self.run_tasks(context, now_ms);
        }
        let old_target = self.target.executors;
        if self.target.review(now_ms, self.load()) {
            while let Some((_, executor)) = self.spare_executor().filter(|spare| spare.0 <= now_ms) {
                calls.hand_back(context.cluster(), self.executors.remove(executor));
            }
        }
        if self.target.executors != old_target {
            calls.restart(now_ms);
            calls.insist();
        }
        calls.want(self.request, self.target.executors.saturating_sub(self.executors.held()));
        Ok(())
    }

    fn start(&mut self, context: &mut AppContext<'_>, container: ContainerId) -> Result<()> {
        let number = self.executors.add(container, context.cluster().now_ms());
        context.run(container, number as u32, None)
    }

    fn end(&mut self, context: &mut AppContext<'_>, container: ContainerId, _: bool) -> Result<()> {
        let number = context.cluster().container(container).task as usize;
        if self.executors.is_in(number, container) {
            for &(end_ms, task) in self.executors.tasks(number) {
                self.running.remove(&(end_ms, task, number));
                self.jobs.put_back(task);
                self.target.note_backlog(context.cluster().now_ms());
            }
            self.executors.remove(number);
        }
        Ok(())
    }

    fn due_ms(&self) -> Option<Millis> {
        let times_ms = [
            self.next_task_end_ms(),
            self.jobs.due_ms(),
            self.executors.next_start_ms(),
            self.patience_ms(),
            self.target.due_ms(self.load()),
            self.spare_executor().map(|spare| self.target.review_from(spare.0)),
        ];
        times_ms.into_iter().flatten().min()
    }

    fn done_ms(&self) -> Option<Millis> {
        self.jobs.done_ms()
    }
}
