//! A Spark app's jobs and stages: what waits for what, and which task is next.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use smallvec::SmallVec;

use crate::master::task_queue::TaskQueue;
use crate::model::{Millis, SparkJob};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    stage: u32,
    index: u32,
}

/// A point in the graph. A job has one for its submission, one for each stage and one for its end.
#[derive(Debug)]
struct Step {
    /// The steps that it still waits for.
    awaited: u32,
    followers: SmallVec<[u32; 2]>,
    /// From the end of those to its own beginning.
    delay_ms: Millis,
    tasks_ms: Vec<Millis>,
    waiting: TaskQueue,
    unfinished: u32,
    /// For a stage that writes shuffle data, the step that ends its job.
    shuffle_until: Option<u32>,
    has_ended: bool,
}

#[derive(Debug, Default)]
pub struct Jobs {
    /// By job and stage. The first stands for the driver's becoming ready.
    steps: Vec<Step>,
    steps_left: usize,
    delayed: BinaryHeap<Reverse<(Millis, u32)>>,
    /// The stages that have tasks waiting.
    backlog: BTreeSet<u32>,
    /// Tasks of submitted stages that wait or run.
    pub open_tasks: u64,
    last_end_ms: Millis,
}

impl Jobs {
    pub fn new(specs: Vec<SparkJob>) -> Self {
        let mut jobs = Self::default();
        let ready = jobs.add([], 0, Vec::new());
        let (mut job_ends, mut stages) = (Vec::new(), Vec::new());
        for job in specs {
            let before = job.after.iter().map(|&other| job_ends[other as usize]);
            let submission = jobs.add(before.chain([ready]), job.think_ms, Vec::new());
            let end = submission + job.stages.len() as u32 + 1;
            for stage in job.stages {
                let parents = stage.after.iter().map(|&parent| stages[parent as usize]);
                let step = jobs.add(parents.chain([submission]), stage.delay_ms, stage.tasks_ms);
                jobs.steps[step as usize].shuffle_until = stage.writes_shuffle.then_some(end);
                stages.push(step);
            }
            job_ends.push(jobs.add(submission..end, 0, Vec::new()));
        }
        jobs
    }

    fn add(&mut self, after: impl IntoIterator<Item = u32>, delay_ms: Millis, tasks_ms: Vec<Millis>) -> u32 {
        let number = self.steps.len() as u32;
        let mut awaited = 0;
        for before in after {
            self.steps[before as usize].followers.push(number);
            awaited += 1;
        }
        self.steps.push(Step {
            awaited,
            followers: SmallVec::new(),
            delay_ms,
            waiting: TaskQueue::new(tasks_ms.len()),
            unfinished: tasks_ms.len() as u32,
            tasks_ms,
            shuffle_until: None,
            has_ended: false,
        });
        self.steps_left += 1;
        number
    }

    pub fn is_driver_ready(&self) -> bool {
        self.steps[0].has_ended
    }

    pub fn make_driver_ready(&mut self, now_ms: Millis) {
        self.end_step(0, now_ms);
    }

    fn end_step(&mut self, number: u32, now_ms: Millis) {
        let step = &mut self.steps[number as usize];
        step.has_ended = true;
        for follower in std::mem::take(&mut step.followers) {
            let step = &mut self.steps[follower as usize];
            step.awaited -= 1;
            if step.awaited == 0 {
                self.delayed.push(Reverse((now_ms + step.delay_ms, follower)));
            }
        }
        (self.steps_left, self.last_end_ms) = (self.steps_left - 1, now_ms);
    }

    pub fn due_ms(&self) -> Option<Millis> {
        self.delayed.peek().map(|first| first.0.0)
    }

    /// Takes the steps that are due. Gives whether a stage was submitted, and whether any other step ended.
    pub fn advance(&mut self, now_ms: Millis) -> (bool, bool) {
        let (mut has_submitted, mut has_ended) = (false, false);
        while let Some(&Reverse((_, number))) = self.delayed.peek().filter(|first| first.0.0 <= now_ms) {
            self.delayed.pop();
            match self.steps[number as usize].unfinished {
                0 => {
                    self.end_step(number, now_ms);
                    has_ended = true;
                }
                tasks => {
                    self.open_tasks += u64::from(tasks);
                    self.backlog.insert(number);
                    has_submitted = true;
                }
            }
        }
        (has_submitted, has_ended)
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// The next task, and its time.
    pub fn take_task(&mut self) -> Option<(Task, Millis)> {
        let stage = *self.backlog.first()?;
        let step = &mut self.steps[stage as usize];
        let index = step.waiting.take()?;
        if step.waiting.len() == 0 {
            self.backlog.pop_first();
        }
        Some((Task { stage, index }, step.tasks_ms[index as usize]))
    }

    pub fn put_back(&mut self, Task { stage, index }: Task) {
        self.steps[stage as usize].waiting.put_back(index);
        self.backlog.insert(stage);
    }

    /// Gives the task's job, if it left shuffle data.
    pub fn finish_task(&mut self, Task { stage, .. }: Task, now_ms: Millis) -> Option<u32> {
        self.open_tasks -= 1;
        self.steps[stage as usize].unfinished -= 1;
        if self.steps[stage as usize].unfinished == 0 {
            self.end_step(stage, now_ms);
        }
        self.steps[stage as usize].shuffle_until
    }

    /// For a job that [`finish_task`](Self::finish_task) gave.
    pub fn has_ended(&self, job: u32) -> bool {
        self.steps[job as usize].has_ended
    }

    pub fn done_ms(&self) -> Option<Millis> {
        (self.steps_left == 0).then_some(self.last_end_ms)
    }
}
