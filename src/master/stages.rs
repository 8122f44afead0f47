use std::iter::successors;

use smallvec::SmallVec;

use super::gang::Gang;
use crate::engine::{
    AppContext, Call, Container, ContainerId, Instruction, Master, News, RequestId, RequestSpec, Timer,
};
use crate::model::{Durations, Error, Millis, Result, StageLabel};

/// The master of the event trace: it asks for each of its app's stages once that is ready, runs one task in
/// each container, asks again for those that it loses, and finishes when all stages have ended.
#[derive(Debug)]
pub struct Stages {
    stages: SmallVec<[Stage; 1]>,
    stages_left: u32,
    /// The stages that may have become ready. The others that are not follow a stage that has tasks left.
    blocked: SmallVec<[u32; 4]>,
    /// The stages that have containers to ask for at the next call.
    owing: SmallVec<[u32; 4]>,
    /// The interval of its own heartbeat, if it acts only on that.
    heartbeat_ms: Option<Millis>,
    /// When its own container was allocated.
    launched_ms: Millis,
    /// Whether a timer has just rung, so that it acts at once.
    is_woken: bool,
    /// Whether the workload has changed its work. Only a master that runs can find that none is left.
    is_instructed: bool,
    /// A request that it has been told to state anew at its next call, and how many that is to miss.
    wanted: Option<(RequestId, u32)>,
    /// Whether a running gang has just lost a member.
    has_broken_gang: bool,
}

#[derive(Debug)]
struct Stage {
    request: RequestId,
    /// Whether a task that ends runs again.
    repeats: bool,
    gang: Option<Gang>,
    /// The run time of every task, if they all have the same. It spares a look at the app's spec.
    same_ms: Option<Millis>,
    tasks_left: u32,
    /// Its containers.
    running: u32,
    /// The first of the stages that wait for this one, and the next that waits for the same as this one.
    first_follower: Option<u32>,
    next_follower: Option<u32>,
    next_task: u32,
    /// Containers to ask for at the next call.
    owed: u32,
    /// When it is to be asked for, once that is known. A new attempt does not wait again.
    due_ms: Option<Millis>,
    /// Whether it waits to be asked for: it is blocked, or its timer is set.
    is_waiting: bool,
    /// Tasks that must run again, which keep their own durations.
    again: SmallVec<[u32; 4]>,
}

impl Stages {
    /// Declares a request for each of the app's stages.
    pub fn launch(context: &mut AppContext<'_>) -> Result<Box<dyn Master>> {
        let mut stages = SmallVec::with_capacity(context.app().spec.stages.len());
        for index in 0..context.app().spec.stages.len() {
            let spec = &context.app().spec.stages[index];
            let (tasks_left, repeats) = (spec.count, spec.repeat);
            let gang = spec.is_gang.then(Gang::default);
            let same_ms = if let Durations::Same(same_ms) = spec.durations { Some(same_ms) } else { None };
            let (size, placement) = (spec.resources.clone(), spec.placement.clone());
            let request = context.declare(RequestSpec {
                stage: index as u32,
                size,
                priority: spec.priority,
                placement,
            })?;
            if gang.is_some() {
                context.make_gang(request)?;
            }
            let again = SmallVec::new();
            stages.push(Stage {
                request,
                repeats,
                gang,
                same_ms,
                tasks_left,
                running: 0,
                first_follower: None,
                next_follower: None,
                next_task: 0,
                owed: 0,
                due_ms: None,
                is_waiting: false,
                again,
            });
        }
        Ok(Box::new(Self {
            stages_left: stages.iter().filter(|stage: &&Stage| stage.tasks_left > 0).count() as u32,
            stages,
            blocked: SmallVec::new(),
            owing: SmallVec::new(),
            heartbeat_ms: context.heartbeat_ms().filter(|_| context.app().spec.master.is_some()),
            launched_ms: 0,
            is_woken: false,
            is_instructed: false,
            wanted: None,
            has_broken_gang: false,
        }))
    }

    /// When it acts on what happens now. With a heartbeat of its own, it hears of that at its next one, and
    /// handles the reply at the one after. Of its own launch it needs no telling.
    #[inline]
    fn noticed_ms(&self, context: &AppContext<'_>) -> Millis {
        let now_ms = context.cluster().now_ms();
        self.heartbeat_ms.map_or(now_ms, |interval_ms| {
            let last_ms = now_ms - (now_ms - context.app().submitted_ms) % interval_ms;
            last_ms + if self.launched_ms == now_ms { interval_ms } else { 2 * interval_ms }
        })
    }

    fn owe(&mut self, index: u32, count: u32) {
        let stage = &mut self.stages[index as usize];
        stage.is_waiting = false;
        if stage.owed == 0 {
            self.owing.push(index);
        }
        stage.owed += count;
    }

    #[inline]
    fn take_container(&mut self, context: &mut AppContext<'_>, id: ContainerId, index: u32) -> Result<()> {
        let Stage { gang, request, tasks_left, running, .. } = &mut self.stages[index as usize];
        *running += 1;
        let Some(gang) = gang else { return self.start_task(context, id, index) };
        gang.join(context, *request, *tasks_left)
            .into_iter()
            .try_for_each(|id| self.start_task(context, id, index))
    }

    fn lose_container(&mut self, index: u32, task: u32) {
        let had_task = self.stages[index as usize].gang.as_mut().is_none_or(Gang::leave);
        self.has_broken_gang |= self.stages[index as usize].gang == Some(Gang::Broken);
        if had_task {
            self.run_again(index, task);
        } else {
            self.owe(index, 1);
        }
    }

    /// Hands back what is left of each gang that lost a member, to ask for all of it again.
    #[cold]
    fn disband(&mut self, call: &mut Call<'_>) -> Result<()> {
        for index in 0..self.stages.len() as u32 {
            let Stage { gang: Some(gang), request, .. } = &mut self.stages[index as usize] else { continue };
            for member in gang.disband(call, *request) {
                let Container { task, has_task, .. } = *call.cluster().container(member);
                self.run_again(index, task);
                self.stages[index as usize].running -= 1;
                call.abandon(member)?;
                if has_task {
                    call.put_back(member)?;
                }
            }
        }
        Ok(())
    }

    fn run_again(&mut self, index: u32, task: u32) {
        self.stages[index as usize].again.push(task);
        self.owe(index, 1);
    }

    #[inline(always)]
    fn start_task(&mut self, context: &mut AppContext<'_>, container: ContainerId, index: u32) -> Result<()> {
        let stage = &mut self.stages[index as usize];
        let task = stage.again.pop().unwrap_or(stage.next_task);
        stage.next_task = stage.next_task.max(task + 1);
        let (placed, spec) =
            (context.cluster().container(container), || &context.app().spec.stages[index as usize]);
        let task = if placed.has_task { placed.task } else { task };
        let duration_ms = stage.same_ms.or_else(|| spec().durations.of(task));
        let duration_ms = duration_ms.map(|ms| placed.locality.map_or(ms, |it| spec().run_time_ms(ms, it)));
        context.run(container, task, duration_ms.map(|duration_ms| self.noticed_ms(context) + duration_ms))
    }

    /// Gives whether there is now anything to tell the scheduler.
    #[inline]
    fn end_task(&mut self, index: u32, task: u32) -> bool {
        let stage = &mut self.stages[index as usize];
        if stage.repeats {
            self.run_again(index, task);
            return true;
        }
        let tasks_left = stage.tasks_left - 1;
        self.set_tasks_left(index, tasks_left);
        tasks_left == 0
    }

    #[inline(always)]
    fn set_tasks_left(&mut self, index: u32, tasks_left: u32) {
        let before = std::mem::replace(&mut self.stages[index as usize].tasks_left, tasks_left);
        self.stages_left = self.stages_left + u32::from(tasks_left > 0) - u32::from(before > 0);
        if tasks_left == 0 {
            let first = self.stages[index as usize].first_follower.take();
            self.blocked.extend(successors(first, |&follower| self.stages[follower as usize].next_follower));
        }
    }

    /// Has a stage miss so many containers, besides those that it runs.
    fn want(&mut self, context: &AppContext<'_>, index: u32, missing: u32) -> Result<()> {
        let (app, now_ms) = (context.app(), context.cluster().now_ms());
        if index as usize >= self.stages.len() {
            let cause = format!("app `{}` has no stage {index}", app.spec.name);
            return Err(Error::new(cause).help("stages count from 0"));
        }
        self.set_tasks_left(index, self.stages[index as usize].running + missing);
        self.owing.retain(|owing| *owing != index);
        let stage = &mut self.stages[index as usize];
        stage.owed = 0;
        if stage.is_waiting {
            return Ok(());
        }
        if app.awaits_master || stage.due_ms.is_none_or(|due_ms| due_ms > now_ms) {
            stage.is_waiting = true;
            self.blocked.push(index);
        } else {
            self.wanted = Some((stage.request, missing));
        }
        Ok(())
    }

    /// Asks for the stages whose predecessors have ended, now or after their delays.
    fn unblock(&mut self, context: &mut AppContext<'_>) {
        let now_ms = context.cluster().now_ms();
        self.blocked.sort_unstable();
        for place in 0..self.blocked.len() {
            let (index, app) = (self.blocked[place], context.app());
            let spec = &app.spec.stages[index as usize];
            // The last that it names is likely to end last.
            if self.stages[index as usize].due_ms.is_none()
                && let Some(&before) = spec.after.iter().rfind(|&&it| self.stages[it as usize].tasks_left > 0)
            {
                self.stages[index as usize].next_follower =
                    self.stages[before as usize].first_follower.replace(index);
                continue;
            }
            let first_ms = (now_ms + spec.delay_ms).max(app.submitted_ms + spec.not_before_ms);
            let stage = &mut self.stages[index as usize];
            match *stage.due_ms.get_or_insert(first_ms) {
                _ if stage.tasks_left == 0 => stage.is_waiting = false,
                due_ms if due_ms > now_ms => context.set_timer(due_ms, Timer::Own(index)),
                _ => self.owe(index, self.stages[index as usize].tasks_left),
            }
        }
        self.blocked.clear();
    }
}

impl Master for Stages {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        match news {
            News::Allocated(id) => match context.cluster().container(id).stage {
                StageLabel::Master => self.launched_ms = context.cluster().now_ms(),
                StageLabel::Stage(index) => return self.take_container(context, id, index).map(|()| false),
            },
            News::Completed(id) | News::Lost(id) => {
                let container = context.cluster().container(id);
                if let StageLabel::Stage(index) = container.stage {
                    self.stages[index as usize].running -= 1;
                    let (task, is_lost) = (container.task, matches!(news, News::Lost(_)));
                    if container.has_task && (is_lost || self.stages[index as usize].repeats) {
                        context.put_back(id)?;
                    }
                    if !is_lost {
                        return Ok(self.end_task(index, task));
                    }
                    self.lose_container(index, task);
                }
            }
            News::AttemptStarted => {
                self.owing.drain(..).for_each(|index| self.stages[index as usize].owed = 0);
                self.blocked.clear();
                for (index, stage) in (0..).zip(&mut self.stages) {
                    stage.first_follower = None;
                    // An empty stage becomes ready too, since it may be given tasks later.
                    stage.is_waiting = stage.tasks_left > 0 || stage.due_ms.is_none();
                    self.blocked.extend(stage.is_waiting.then_some(index));
                }
            }
            News::Timer(timer) => {
                self.is_woken = true;
                if let Timer::Own(index) = timer {
                    self.owe(index, self.stages[index as usize].tasks_left);
                }
            }
        }
        Ok(true)
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        if std::mem::take(&mut self.has_broken_gang) {
            self.disband(call)?;
        }
        if let Some((request, missing)) = self.wanted.take() {
            call.ask(request, missing)?;
        }
        let (is_running, noticed_ms) = (!call.app().awaits_master, self.noticed_ms(call));
        if !std::mem::take(&mut self.is_woken) && is_running && noticed_ms > call.cluster().now_ms() {
            call.set_timer(noticed_ms, Timer::Heartbeat);
        } else if self.stages_left == 0 && (is_running || !self.is_instructed) {
            call.finish();
        } else if is_running {
            if !self.blocked.is_empty() {
                self.unblock(call);
            }
            for index in self.owing.drain(..) {
                let stage = &mut self.stages[index as usize];
                let missing = call.app().requests[stage.request].missing;
                call.ask(stage.request, missing + std::mem::take(&mut stage.owed))?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, context: &mut AppContext<'_>, instruction: Instruction) -> Result<bool> {
        let stage = match instruction {
            Instruction::Want { stage, .. } => StageLabel::Stage(stage),
            Instruction::Release(id) => context.cluster().container(id).stage,
        };
        let is_gang = |index: u32| self.stages.get(index as usize).is_some_and(|stage| stage.gang.is_some());
        if matches!(stage, StageLabel::Stage(index) if is_gang(index)) {
            return Ok(false);
        }
        match instruction {
            Instruction::Want { stage, missing } => self.want(context, stage, missing)?,
            Instruction::Release(id) => {
                if let StageLabel::Stage(index) = context.cluster().container(id).stage {
                    self.stages[index as usize].running -= 1;
                    self.set_tasks_left(index, self.stages[index as usize].tasks_left - 1);
                }
            }
        }
        (self.is_woken, self.is_instructed) = (true, true);
        Ok(true)
    }
}
