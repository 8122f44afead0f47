//! The harness passes a sound policy, and catches each kind of fault.

use std::sync::atomic::{AtomicU32, Ordering};

use yarnsim::engine::{Actions, AppId, Cluster, Diagnostics, Interest, NodeId, Obstacle, Policy};
use yarnsim::harness::Harness;
use yarnsim::model::{Error, Implementation, Result};
use yarnsim::policy::Registry;

use super::*;

#[test]
fn the_rust_example_passes() {
    let harness = Harness::new(Registry::default().with("example", least_memory::build), "example");
    for seed in 0..20 {
        harness.check(&workload(seed), &with_setting("yarnsim.least-memory.per-heartbeat", 1 + seed % 4));
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    DependsOnEarlierRuns,
    FormsDiffer,
    SkipsTooMuch,
    ExplainingMeddles,
    Miscounts,
    Overfills,
}

/// Gives a container to the oldest app that can use the node, unless it has been `reversed`.
struct Faulty {
    fault: Fault,
    reversed: bool,
}

impl Policy for Faulty {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, id: NodeId) -> Result<()> {
        let node = actions.node(id);
        let usable = actions.apps().filter_map(|(app_id, app)| {
            let (request_id, request) = app.open_requests().next()?;
            let fits = self.fault == Fault::Overfills || request.size.fits_in(&node.free);
            (fits && request.allows(id, node)).then_some((app.order, app_id, request_id))
        });
        let chosen = if self.reversed { usable.max() } else { usable.min() };
        chosen.map_or(Ok(()), |(_, app, request)| actions.allocate(app, request, id).map(drop))
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        if self.fault == Fault::SkipsTooMuch { Interest::Nothing } else { Interest::AnyNode }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl Diagnostics for Faulty {
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        self.reversed |= self.fault == Fault::ExplainingMeddles;
        Obstacle::of_nodes(cluster, app)
    }

    fn audit(&mut self, _: &Cluster) -> Result<()> {
        if self.fault == Fault::Miscounts { Err(Error::new("a total is off")) } else { Ok(()) }
    }
}

#[test]
fn a_failure_names_the_seed_the_run_and_what_differs() {
    for (fault, expected) in [
        (Fault::DependsOnEarlierRuns, ["a second time: decision", "expected: "]),
        (Fault::FormsDiffer, ["naive: decision", ",allocate,"]),
        (Fault::SkipsTooMuch, ["with every heartbeat: policy `faulty` broke a rule", "had said to skip"]),
        (Fault::ExplainingMeddles, ["explained: decision", "differs"]),
        (Fault::Miscounts, ["audit at 0 ms", "a total is off"]),
        (Fault::Overfills, ["broke a rule", "overfills node"]),
    ] {
        let runs = AtomicU32::new(0);
        let registry = Registry::default().with("faulty", move |setup| {
            let reversed = match fault {
                Fault::DependsOnEarlierRuns => runs.fetch_add(1, Ordering::Relaxed) % 2 == 1,
                _ => fault == Fault::FormsDiffer && setup.bookkeeping.base == Implementation::Naive,
            };
            Ok(Box::new(Faulty { fault, reversed }))
        });
        let harness = Harness::new(registry, "faulty");
        let failure =
            |seed| Some((seed, harness.try_check(&workload(seed), &Configuration::default()).err()?));
        let (seed, error) = (0..10).find_map(failure).expect(expected[0]);
        let error = error.to_string();
        assert!(error.starts_with(&format!("policy `faulty`, seed {seed}, ")), "{error}");
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
    }
}
