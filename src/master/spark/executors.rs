//! A Spark app's executors: their start-up, their slots, and when they have idled for long enough.

use std::collections::BTreeSet;

use slab::Slab;
use smallvec::SmallVec;

use super::jobs::Task;
use crate::engine::ContainerId;
use crate::model::{MasterKey, MasterSettings, Millis, median};

#[derive(Debug)]
struct Executor {
    container: ContainerId,
    /// When it starts; after that, when its last task ended.
    since_ms: Millis,
    has_started: bool,
    /// The tasks that it runs, each after its end.
    tasks: SmallVec<[(Millis, Task); 4]>,
    /// When it may be handed back, if it is idle.
    expiry_ms: Option<Millis>,
    has_shuffle_data: bool,
    /// The running jobs that need that data.
    needed_by: SmallVec<[u32; 2]>,
}

/// Each executor is under the number that its container carries as its task.
#[derive(Debug)]
pub struct Executors {
    all: Slab<Executor>,
    starting: BTreeSet<(Millis, usize)>,
    /// Those with a free slot, by their tasks.
    open: BTreeSet<(usize, usize)>,
    /// Those whose shuffle data a running job needs.
    needed: BTreeSet<usize>,
    expiring: BTreeSet<(Millis, usize)>,
    slots: u32,
    /// The recorded start-ups that are left, last first, and what stands in for further ones.
    startups_ms: Vec<Millis>,
    median_startup_ms: Millis,
    shortest_startup_ms: Millis,
    /// How long one may idle without shuffle data, and with it. `None` is for ever.
    idle_limit_ms: Option<Millis>,
    shuffle_limit_ms: Option<Millis>,
    tracks_shuffle: bool,
}

impl Executors {
    pub fn new(mut startups_ms: Vec<Millis>, settings: &MasterSettings) -> Self {
        startups_ms.reverse();
        let is_dynamic = settings.is_on(MasterKey::DynamicAllocation);
        let idle_limit_ms = settings.time_ms(MasterKey::ExecutorIdleTimeout).filter(|_| is_dynamic);
        let shuffle_timeout_ms = settings.time_ms(MasterKey::ShuffleTrackingTimeout);
        Self {
            all: Slab::new(),
            starting: BTreeSet::new(),
            open: BTreeSet::new(),
            needed: BTreeSet::new(),
            expiring: BTreeSet::new(),
            slots: settings.slots(),
            median_startup_ms: median(startups_ms.iter().copied()).unwrap_or(0),
            shortest_startup_ms: startups_ms.iter().copied().min().unwrap_or(0),
            startups_ms,
            idle_limit_ms,
            shuffle_limit_ms: idle_limit_ms.zip(shuffle_timeout_ms).map(|(idle, shuffle)| idle.max(shuffle)),
            tracks_shuffle: settings.is_on(MasterKey::ShuffleTracking)
                && !settings.is_on(MasterKey::ShuffleService),
        }
    }

    pub fn slots(&self) -> u32 {
        self.slots
    }

    pub fn held(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn started(&self) -> u32 {
        (self.all.len() - self.starting.len()) as u32
    }

    pub fn add(&mut self, container: ContainerId, now_ms: Millis) -> usize {
        // Executors that start together slow each other down, and one that starts alone is spared that.
        let recorded_ms = self.startups_ms.pop().unwrap_or(self.median_startup_ms);
        let since_ms = now_ms + if self.starting.is_empty() { self.shortest_startup_ms } else { recorded_ms };
        let number = self.all.insert(Executor {
            container,
            since_ms,
            has_started: false,
            tasks: SmallVec::new(),
            expiry_ms: None,
            has_shuffle_data: false,
            needed_by: SmallVec::new(),
        });
        self.starting.insert((since_ms, number));
        number
    }

    pub fn is_in(&self, number: usize, container: ContainerId) -> bool {
        self.all.get(number).is_some_and(|executor| executor.container == container)
    }

    pub fn remove(&mut self, number: usize) -> ContainerId {
        let Executor { container, since_ms, tasks, expiry_ms, .. } = self.all.remove(number);
        self.starting.remove(&(since_ms, number));
        self.open.remove(&(tasks.len(), number));
        self.needed.remove(&number);
        expiry_ms.inspect(|&expiry_ms| _ = self.expiring.remove(&(expiry_ms, number)));
        container
    }

    pub fn next_start_ms(&self) -> Option<Millis> {
        self.starting.first().map(|first| first.0)
    }

    pub fn start_due(&mut self, now_ms: Millis) {
        while let Some(&(_, number)) = self.starting.first().filter(|first| first.0 <= now_ms) {
            self.starting.pop_first();
            self.all[number].has_started = true;
            self.open.insert((0, number));
            self.update_expiry(number);
        }
    }

    pub fn tasks(&self, number: usize) -> &[(Millis, Task)] {
        &self.all[number].tasks
    }

    /// The executor with the most free slots, if any has one.
    pub fn emptiest(&self) -> Option<usize> {
        self.open.first().map(|first| first.1)
    }

    pub fn take_slot(&mut self, number: usize, task: Task, end_ms: Millis) {
        let tasks = &mut self.all[number].tasks;
        self.open.remove(&(tasks.len(), number));
        tasks.push((end_ms, task));
        if tasks.len() < self.slots as usize {
            self.open.insert((tasks.len(), number));
        }
        self.update_expiry(number);
    }

    /// A task has ended, perhaps leaving shuffle data for a job.
    pub fn free_slot(&mut self, number: usize, task: Task, shuffle_for: Option<u32>, now_ms: Millis) {
        let executor = &mut self.all[number];
        self.open.remove(&(executor.tasks.len(), number));
        executor.tasks.retain(|running| running.1 != task);
        executor.since_ms = now_ms;
        self.open.insert((executor.tasks.len(), number));
        if let Some(job) = shuffle_for.filter(|_| self.tracks_shuffle) {
            executor.has_shuffle_data = true;
            if self.shuffle_limit_ms.is_some() && !executor.needed_by.contains(&job) {
                executor.needed_by.push(job);
                self.needed.insert(number);
            }
        }
        self.update_expiry(number);
    }

    /// Lets go of the shuffle data of the jobs that have ended.
    pub fn follow_jobs(&mut self, has_ended: impl Fn(u32) -> bool) {
        let is_let_go = |&number: &usize| {
            let needed_by = &mut self.all[number].needed_by;
            needed_by.retain(|job| !has_ended(*job));
            needed_by.is_empty()
        };
        for number in self.needed.extract_if(.., is_let_go).collect::<Vec<_>>() {
            self.update_expiry(number);
        }
    }

    fn update_expiry(&mut self, number: usize) {
        let executor = &mut self.all[number];
        let is_idle = executor.has_started && executor.tasks.is_empty() && executor.needed_by.is_empty();
        let limit_ms = if executor.has_shuffle_data { self.shuffle_limit_ms } else { self.idle_limit_ms };
        let expiry_ms = limit_ms.filter(|_| is_idle).map(|limit_ms| executor.since_ms + limit_ms);
        if let Some(old_ms) = std::mem::replace(&mut executor.expiry_ms, expiry_ms) {
            self.expiring.remove(&(old_ms, number));
        }
        self.expiring.extend(expiry_ms.map(|expiry_ms| (expiry_ms, number)));
    }

    /// When the first idle executor may be handed back, and its number.
    pub fn next_expiry(&self) -> Option<(Millis, usize)> {
        self.expiring.first().copied()
    }
}
