//! The benchmark at a tiny size, so that it cannot rot.

#[path = "../../benches/suite/mod.rs"]
mod suite;

#[test]
fn every_case_of_the_benchmark_runs_to_its_end() {
    for case in suite::cases() {
        let done = case.prepare(0.004).run();
        assert!(done.size >= 20, "{case}: only {} {}", done.size, done.unit);
        assert_eq!(done.heartbeat_ns.is_some(), done.unit == "containers", "{case}");
    }
}
