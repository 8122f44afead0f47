//! MapReduce's master: a container for each task, and reduces that hold theirs while maps run.

mod ramp;
mod tasks;

use std::cmp::Reverse;

use slab::Slab;

use self::ramp::{Ramp, Room, Standing};
use self::tasks::Tasks;
use super::calls::Calls;
use super::framework::{Driver, Outlook};
use super::task_queue::TaskQueue;
use crate::engine::{AppContext, Call, ContainerId, RequestId};
use crate::model::{
    MAP_PRIORITY, MapReduceSpec, MasterKey, MasterSettings, Millis, REDUCE_PRIORITY, Resources, Result,
    limits,
};

const FAILED_MAP_PRIORITY: i32 = 5;

#[derive(Debug)]
pub struct MapReduce {
    spec: MapReduceSpec,
    ramp: Ramp,
    call_interval_ms: Millis,
    map_request: RequestId,
    reduce_request: RequestId,
    failed_map_request: RequestId,
    maps: Tasks,
    reduces: Tasks,
    /// Maps that wait for another attempt, at a priority of their own.
    failed_maps: TaskQueue,
    /// How many of the waiting reduces are asked for.
    reduces_asked: u32,
    /// Each is under the number that its container carries as its task.
    attempts: Slab<Attempt>,
    /// When the master last advanced.
    now_ms: Millis,
    maps_asked_since_ms: Millis,
    /// Whether the job has changed since the last decision.
    has_changed: bool,
    maps_ended_ms: Millis,
    /// The end of the latest task or, in an uber job, of all of them.
    last_end_ms: Millis,
}

#[derive(Clone, Copy, Debug)]
struct Attempt {
    container: ContainerId,
    is_reduce: bool,
    task: u32,
    started_ms: Millis,
}

impl MapReduce {
    pub fn new(
        context: &mut AppContext<'_>,
        spec: MapReduceSpec,
        map_size: Resources,
        settings: &MasterSettings,
    ) -> Result<(Self, Calls)> {
        let call_interval_ms = settings.count(MasterKey::MapReduceCallInterval).into();
        let mut calls = Calls::new(call_interval_ms, call_interval_ms);
        let [map_limit, reduce_limit] =
            [MasterKey::RunningMapLimit, MasterKey::RunningReduceLimit].map(|key| settings.count(key));
        let in_containers = |count: usize| if spec.is_uber { 0 } else { count };
        let job = Self {
            ramp: Ramp::new(settings, !spec.has_no_ramp),
            call_interval_ms,
            map_request: calls.declare(context, 0, map_size.clone(), MAP_PRIORITY)?,
            reduce_request: calls.declare(context, 1, spec.reduce_container.clone(), REDUCE_PRIORITY)?,
            failed_map_request: calls.declare(context, 0, map_size, FAILED_MAP_PRIORITY)?,
            maps: Tasks::new(in_containers(spec.maps_ms.len()), map_limit, &spec.failed_maps),
            reduces: Tasks::new(in_containers(spec.reduces.len()), reduce_limit, &spec.failed_reduces),
            failed_maps: TaskQueue::new(0),
            reduces_asked: 0,
            attempts: Slab::new(),
            now_ms: 0,
            maps_asked_since_ms: 0,
            has_changed: false,
            maps_ended_ms: 0,
            last_end_ms: 0,
            spec,
        };
        Ok((job, calls))
    }

    fn standing(&self) -> Standing {
        let maps = self.spec.maps_ms.len() as u32;
        Standing {
            maps,
            maps_asked: self.maps.unfinished - self.maps.running,
            maps_running: self.maps.running,
            maps_finished: maps - self.maps.unfinished,
            waited_ms: self.now_ms.saturating_sub(self.maps_asked_since_ms),
            reduces_unasked: self.reduces.waiting.len() - self.reduces_asked,
            reduces_asked: self.reduces_asked,
            reduces_running: self.reduces.running,
        }
    }

    /// Tells an attempt's container when to end. A reduce does not know before the last map has ended.
    fn run(&self, context: &mut AppContext<'_>, number: usize) -> Result<()> {
        let Attempt { container, is_reduce, task, started_ms } = self.attempts[number];
        let end_ms = match if is_reduce { &self.reduces } else { &self.maps }.failure_ms(task) {
            Some(failure_ms) => Some(started_ms + failure_ms),
            None if is_reduce => (self.maps.unfinished == 0).then(|| {
                let reduce = self.spec.reduces[task as usize];
                (started_ms + reduce.copy_ms).max(self.maps_ended_ms + reduce.lag_ms) + reduce.own_ms
            }),
            None => Some(started_ms + self.spec.maps_ms[task as usize]),
        };
        context.run(container, number as u32, end_ms.map(|end_ms| end_ms + self.spec.exit_ms))
    }

    /// The numbers of the running reduces, least advanced first.
    fn running_reduces(&self) -> Vec<usize> {
        let reduces = self.attempts.iter().filter(|(_, attempt)| attempt.is_reduce);
        let mut numbers: Vec<_> = reduces.map(|(number, _)| number).collect();
        numbers
            .sort_by_key(|&number| Reverse((self.attempts[number].started_ms, self.attempts[number].task)));
        numbers
    }

    fn end_map(&mut self, context: &mut AppContext<'_>, task: u32, is_lost: bool) -> Result<()> {
        if self.maps.unfinished == self.maps.running {
            self.maps_asked_since_ms = self.now_ms;
        }
        if is_lost {
            self.maps.interrupt(task);
        } else if !self.maps.complete(task) {
            self.failed_maps.put_back(task);
        } else if self.maps.unfinished == 0 {
            self.maps_ended_ms = self.last_end_ms;
            self.running_reduces().into_iter().try_for_each(|number| self.run(context, number))?;
        }
        Ok(())
    }
}

impl Driver for MapReduce {
    fn register(&mut self, now_ms: Millis, calls: &mut Calls) {
        calls.restart(now_ms + self.call_interval_ms);
        (self.maps_asked_since_ms, self.has_changed) = (now_ms, true);
        let inside_ms =
            if self.spec.is_uber { self.spec.times_ms().iter().sum::<f64>() as Millis } else { 0 };
        self.last_end_ms = now_ms + inside_ms.min(limits::TIME_MS);
    }

    fn advance(&mut self, context: &mut AppContext<'_>, calls: &mut Calls) -> Result<()> {
        let now_ms = context.cluster().now_ms();
        self.has_changed |= self.due_ms().is_some_and(|due_ms| due_ms <= now_ms);
        self.now_ms = now_ms;
        let failed = self.failed_maps.len().min(self.maps.allowance());
        calls.want(self.failed_map_request, failed);
        calls.want(self.map_request, self.maps.waiting.len().min(self.maps.allowance() - failed));
        calls.want(self.reduce_request, self.reduces_asked.min(self.reduces.allowance()));
        Ok(())
    }

    fn start(&mut self, context: &mut AppContext<'_>, container: ContainerId) -> Result<()> {
        let request = context.cluster().container(container).request;
        let is_reduce = request == self.reduce_request;
        let tasks = if is_reduce { &mut self.reduces } else { &mut self.maps };
        let queue =
            if request == self.failed_map_request { &mut self.failed_maps } else { &mut tasks.waiting };
        let Some(task) = queue.take() else { return Ok(()) };
        tasks.running += 1;
        self.reduces_asked -= u32::from(is_reduce);
        let started_ms = self.now_ms + self.spec.launch_ms;
        let number = self.attempts.insert(Attempt { container, is_reduce, task, started_ms });
        self.run(context, number)
    }

    fn end(&mut self, context: &mut AppContext<'_>, container: ContainerId, is_lost: bool) -> Result<()> {
        let number = context.cluster().container(container).task as usize;
        if self.attempts.get(number).is_none_or(|attempt| attempt.container != container) {
            return Ok(());
        }
        let Attempt { is_reduce, task, .. } = self.attempts.remove(number);
        self.has_changed = true;
        self.last_end_ms = self.last_end_ms.max(self.now_ms.saturating_sub(self.spec.exit_ms));
        if !is_reduce {
            return self.end_map(context, task, is_lost);
        }
        if is_lost {
            self.reduces.interrupt(task);
        } else if !self.reduces.complete(task) {
            self.reduces.waiting.put_back(task);
        }
        Ok(())
    }

    fn decide(&mut self, call: &mut Call<'_>, calls: &mut Calls) {
        let job = self.standing();
        self.has_changed = false;
        if self.ramp.asks_for_all(&job) {
            self.reduces_asked = self.reduces.waiting.len();
        } else if self.ramp.heeds_headroom(&job) {
            let [map, reduce] = [self.map_request, self.reduce_request]
                .map(|request| call.rounded_size(request).memory_mb().max(1).into());
            let headroom = call.headroom().memory_mb().max(0).into();
            let decision = self.ramp.decide(&job, Room { headroom, map, reduce });
            self.has_changed = decision.reduces_asked != job.reduces_asked || decision.reduces_to_kill > 0;
            self.reduces_asked = decision.reduces_asked;
            let victims = if decision.reduces_to_kill > 0 { self.running_reduces() } else { Vec::new() };
            for number in victims.into_iter().take(decision.reduces_to_kill as usize) {
                let Attempt { container, task, .. } = self.attempts.remove(number);
                calls.hand_back(call.cluster(), container);
                self.reduces.interrupt(task);
            }
        }
    }

    fn outlook(&self) -> Outlook {
        let job = self.standing();
        match self.ramp.heeds_headroom(&job) {
            true if self.has_changed => Outlook::Undecided,
            true => Outlook::Headroom,
            false if self.ramp.asks_for_all(&job) => Outlook::Undecided,
            false => Outlook::Settled,
        }
    }

    fn due_ms(&self) -> Option<Millis> {
        self.ramp.next_delay_ms(&self.standing()).map(|delay_ms| self.maps_asked_since_ms + delay_ms)
    }

    fn done_ms(&self) -> Option<Millis> {
        (self.maps.unfinished + self.reduces.unfinished == 0).then_some(self.last_end_ms)
    }

    fn reset(&mut self) {
        self.reduces_asked = 0;
    }
}
