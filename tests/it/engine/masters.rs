//! A master from outside the crate asks, cancels, receives, releases and ends, under every policy.

use std::sync::{Arc, Mutex};

use yarnsim::engine::{
    AppContext, Call, ContainerId, EngineOptions, Master, News, RequestId, RequestSpec, Timer,
};
use yarnsim::harness::{Features, Harness, Workload};
use yarnsim::model::{Bookkeeping, Configuration, ErrorKind, EventKind, Implementation, Resources, Result};
use yarnsim::policy::Registry;

use super::case::{app_of, workload_of};

const TASK_MS: u64 = 2500;

/// Runs its first stage's tasks one after another in executors. It asks for one for each task that has none,
/// and hands an executor back when no task waits.
struct Executors {
    request: RequestId,
    waiting: u32,
    /// Each executor, under the number of its task's timer.
    busy: Vec<Option<ContainerId>>,
    idle: Vec<ContainerId>,
    headrooms: Arc<Mutex<Vec<i64>>>,
}

fn registry(headrooms: Arc<Mutex<Vec<i64>>>) -> Registry {
    Registry::default().with_master(move |context| {
        let stage = &context.app().spec.stages[0];
        let (waiting, size) = (stage.count, stage.resources.clone());
        let request = context.declare(RequestSpec { stage: 7, size, priority: 1, placement: None })?;
        let headrooms = headrooms.clone();
        Ok(Box::new(Executors { request, waiting, busy: Vec::new(), idle: Vec::new(), headrooms }))
    })
}

impl Master for Executors {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        match news {
            News::Allocated(id) if !context.cluster().container(id).is_master() => self.idle.push(id),
            News::Timer(Timer::Own(task)) => self.idle.extend(self.busy[task as usize].take()),
            News::Lost(id) => {
                self.idle.retain(|&other| other != id);
                let task = self.busy.iter_mut().find(|executor| **executor == Some(id));
                self.waiting += u32::from(task.and_then(Option::take).is_some());
            }
            _ => {}
        }
        Ok(true)
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        if call.app().awaits_master {
            return Ok(());
        }
        for executor in self.idle.drain(..) {
            if self.waiting == 0 {
                call.release(executor)?;
            } else {
                let end_ms = call.cluster().now_ms() + TASK_MS;
                call.set_timer(end_ms, Timer::Own(self.busy.len() as u32));
                self.busy.push(Some(executor));
                self.waiting -= 1;
            }
        }
        call.ask(self.request, self.waiting)?;
        self.headrooms.lock().unwrap().push(call.headroom().memory_mb());
        if self.waiting == 0 && self.busy.iter().all(Option::is_none) {
            call.finish();
        }
        Ok(())
    }
}

#[test]
fn a_container_outlives_its_tasks_and_the_rest_of_the_ask_is_cancelled() {
    let headrooms = Arc::default();
    let harness = Harness::new(registry(Arc::clone(&headrooms)), "fair");
    let workload = workload_of(&[2048], [(0, EventKind::AppSubmit(app_of("a", 3)))]);
    let bookkeeping = Bookkeeping::of(Implementation::Incremental);
    let replay =
        harness.replay(&workload, &Configuration::default(), bookkeeping, EngineOptions::default(), &mut ());
    assert_eq!(
        replay.unwrap().decisions,
        [
            "0,accept,a,,root.default,,",
            "1000,allocate,a,7,n0,1024,1",
            "1000,allocate,a,7,n0,1024,1",
            "3500,release,a,7,n0,1024,1",
            "6000,finish,a,,,,",
            "6000,release,a,7,n0,1024,1",
        ]
    );
    // Before the first update the queue has no share. Later it is owed what it does not use.
    assert_eq!(*headrooms.lock().unwrap(), [0, 0, 0, 1024, 2048]);
}

#[test]
fn asks_that_rise_and_fall_keep_every_policys_invariants() {
    for policy in ["fair", "drf", "capacity", "capacity-fair", "constrained"] {
        let harness = Harness::new(registry(Arc::default()), policy);
        let releases = (0..15).map(|seed| {
            let replay =
                harness.check(&Workload::random(seed, &Features::default()), &Configuration::default());
            replay.decisions.iter().filter(|row| row.contains(",release,")).count()
        });
        assert!(releases.sum::<usize>() > 0, "{policy}");
    }
}

struct Impatient(RequestId);

impl Master for Impatient {
    fn notify(&mut self, _: &mut AppContext<'_>, _: News) -> Result<bool> {
        Ok(true)
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        drop(call.ask(self.0, 1));
        Ok(())
    }
}

#[test]
fn a_master_that_breaks_a_rule_ends_the_run_even_if_it_drops_the_error() {
    let registry = Registry::default().with_master(|context| {
        let spec = RequestSpec { stage: 0, size: Resources::new(1024, 1), priority: 1, placement: None };
        Ok(Box::new(Impatient(context.declare(spec)?)))
    });
    let mut app = app_of("a", 1);
    app.master = Some(Resources::new(1024, 1));
    let workload = workload_of(&[2048], [(0, EventKind::AppSubmit(app))]);
    let error = Harness::new(registry, "fair").try_check(&workload, &Configuration::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Policy);
    assert!(
        error.to_string().contains("the master of app `a` broke a rule at 0 ms: it asked before"),
        "{error}"
    );
}
