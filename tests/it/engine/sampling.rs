//! Unless an observer needs them all, the first 100,000 operations of a kind are timed, and then every 61st.

use yarnsim::input::scenario::Scenario;
use yarnsim::model::{Millis, Needs, Observer, Operation, OperationKind, Result};
use yarnsim::policy::Registry;
use yarnsim::record::Summary;
use yarnsim::study;

use super::case::{app, node, scenario, stage};
use crate::support::Folder;

const ALL_TIMED: usize = 100_000;
const STRIDE: usize = 61;

/// The operations that a run timed.
#[derive(Default)]
struct Timed {
    needs_all: bool,
    /// When each heartbeat was, and how many it stands for.
    heartbeats: Vec<(Millis, u32)>,
    /// How many each submission stands for.
    submissions: Vec<u32>,
}

impl Observer for Timed {
    fn needs(&self) -> Needs {
        Needs { operations: self.needs_all, ..Needs::default() }
    }

    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        match operation.kind {
            OperationKind::Heartbeat => self.heartbeats.push((operation.time_ms, operation.stands_for)),
            OperationKind::AppAdded => self.submissions.push(operation.stands_for),
            _ => {}
        }
        Ok(())
    }
}

/// 101,000 tasks take turns on one node, each on a heartbeat of its own. One more app comes after them.
fn run(needs_all: bool) -> (Timed, Summary) {
    let events = [
        node("n", 1024),
        app("long", 0, &[stage(101_000, 1024)]),
        app("last", 1_020_000_000, &[stage(1, 1024)]),
    ];
    let folder = Folder::new();
    let scenario =
        Scenario::load(&folder.write("s.json", scenario("capacity", &events).to_string())).unwrap();
    let mut timed = Timed { needs_all, ..Timed::default() };
    let summary = study::simulate(&scenario, &Registry::default(), &Default::default(), &mut timed).unwrap();
    (timed, summary)
}

#[test]
fn a_long_run_times_a_sample_and_its_counts_stay_exact() {
    let ((all, exact), (sample, sampled)) = (run(true), run(false));
    let count = all.heartbeats.len();
    assert!(count > 101_000 && all.heartbeats.iter().all(|&(_, stands_for)| stands_for == 1));

    let (early, late) = all.heartbeats.split_at(ALL_TIMED);
    let strided: Vec<_> = late.iter().step_by(STRIDE).map(|&(time_ms, _)| (time_ms, STRIDE as u32)).collect();
    assert!(sample.heartbeats.starts_with(early));
    assert_eq!(sample.heartbeats[ALL_TIMED..], strided);
    let stood_for: usize = sample.heartbeats.iter().map(|&(_, stands_for)| stands_for as usize).sum();
    assert!((count..count + STRIDE).contains(&stood_for), "{stood_for} for {count}");
    assert_eq!(sample.submissions, [1, 1], "each kind has a count of its own");

    assert_ne!(stood_for, count, "a count that is only estimated would pass");
    assert_eq!([exact.heartbeat_latency_ns.count, sampled.heartbeat_latency_ns.count], [count as u64; 2]);
    assert!(exact.heartbeat_work["apps_scanned"] >= 101_000);
    assert_eq!((sampled.work, sampled.heartbeat_work), (exact.work, exact.heartbeat_work));
    assert_eq!(sampled.outcome.decision_digest, exact.outcome.decision_digest);
}
