//! Tests any policy against random workloads.
//!
//! ```
//! use yarnsim::harness::{Features, Harness, Workload};
//! use yarnsim::model::Configuration;
//! use yarnsim::policy::Registry;
//!
//! let harness = Harness::new(Registry::default(), "constrained");
//! for seed in 0..5 {
//!     harness.check(&Workload::random(seed, &Features::default()), &Configuration::default());
//! }
//! ```

mod changes;
mod dice;
mod framework;
mod replay;
mod workload;

use rand::seq::IndexedRandom;

pub use self::changes::Changes;
use self::dice::Dice;
use self::replay::Recorder;
pub use self::replay::Replay;
pub use self::workload::{Features, Workload};
use crate::engine::{Cluster, EngineOptions, Simulation, Watch};
use crate::model::{Bookkeeping, Both, Catalog, Configuration, Implementation, Observer, Result, SWITCHES};
use crate::policy::Registry;
use crate::record::Tally;

/// Replays workloads under one policy.
pub struct Harness {
    registry: Registry,
    policy: String,
}

impl Harness {
    /// A harness for the policy with this name.
    pub fn new(registry: Registry, policy: &str) -> Self {
        Self { registry, policy: policy.to_owned() }
    }

    /// Like [`try_check`](Self::try_check), for use in a test.
    ///
    /// # Panics
    /// If an invariant does not hold.
    #[track_caller]
    pub fn check(&self, workload: &Workload, configuration: &Configuration) -> Replay {
        match self.try_check(workload, configuration) {
            Ok(replay) => replay,
            Err(error) => panic!("{error}"),
        }
    }

    /// Checks that the engine's and the policy's audits pass after each step, and that the decisions
    /// and the outcome are the same a second time, in the naive form, with a random mix of switches,
    /// with every heartbeat delivered, and with waits explained, whose parts must add up. A heartbeat
    /// that the policy said to skip must lead to no decision.
    ///
    /// An error names the seed, the run and the first decision that differs.
    pub fn try_check(&self, workload: &Workload, configuration: &Configuration) -> Result<Replay> {
        let [naive, incremental] = [Implementation::Naive, Implementation::Incremental].map(Bookkeeping::of);
        let (mixed, switches) = random_switches(workload.seed)?;
        let plain = || EngineOptions { untimed: true, ..EngineOptions::default() };
        let audited = || EngineOptions { audits: true, ..plain() };
        let subject = |run: &str| format!("policy `{}`, seed {}, {run}", self.policy, workload.seed);
        let replay =
            |bookkeeping, options| self.replay(workload, configuration, bookkeeping, options, &mut ());

        let first = replay(incremental, audited()).map_err(|error| error.about(subject("incremental")))?;
        for (run, bookkeeping, options) in [
            ("a second time", incremental, plain()),
            ("naive", naive, audited()),
            (&switches, mixed, audited()),
            (
                "with every heartbeat",
                incremental,
                EngineOptions { every_heartbeat: true, checks_skipping: true, ..plain() },
            ),
            ("explained", incremental, EngineOptions { explain: Some(Watch::All), ..plain() }),
        ] {
            let same = replay(bookkeeping, options).and_then(|other| first.same_as(&other));
            same.map_err(|error| error.about(subject(run)))?;
        }
        Ok(first)
    }

    /// One run, which `observer` may watch for invariants of the caller's own.
    pub fn replay(
        &self,
        workload: &Workload,
        configuration: &Configuration,
        bookkeeping: Bookkeeping,
        mut options: EngineOptions,
        observer: &mut dyn Observer,
    ) -> Result<Replay> {
        let catalog = Catalog::default();
        for name in &workload.resource_types {
            catalog.resource_type(name)?;
        }
        let mut cluster = Cluster::new(&catalog);
        let policy =
            self.registry.build(&self.policy, &mut cluster, configuration, bookkeeping, workload.seed)?;
        options.master_heartbeat_ms = workload.master_heartbeat_ms;
        let mut recorder = Recorder { explained: options.explain == Some(Watch::All), decisions: Vec::new() };
        let mut tally = Tally::default();
        let observers = &mut Both(&mut Both(&mut recorder, &mut tally), observer);
        let end =
            Simulation::new(cluster, (&self.policy, policy), self.registry.launcher(), options, observers)?
                .run(workload.events.iter().cloned().map(Ok))?;
        Ok(recorder.finish(tally, end, &catalog))
    }
}

/// A value for each switch, and how the command line would say it.
fn random_switches(seed: u64) -> Result<(Bookkeeping, String)> {
    let mut random = Dice::new(seed, 1, 1).random;
    let (mut bookkeeping, mut text) = (Bookkeeping::of(Implementation::Incremental), "with".to_owned());
    for switch in SWITCHES {
        let value = switch.values.choose(&mut random).copied().unwrap_or_default();
        bookkeeping.set(switch.name, value)?;
        text += &format!(" --switch {}={value}", switch.name);
    }
    Ok((bookkeeping, text))
}
