//! A policy that acts on time alone is waited for, but not for ever.

use yarnsim::engine::{Actions, NodeId, Policy, Traits};
use yarnsim::input::scenario::Scenario;
use yarnsim::model::{Ending, Millis, Result};
use yarnsim::policy::Registry;
use yarnsim::record::Outcome;
use yarnsim::study::simulate;

use crate::support::Folder;

const ONE_APP: &str =
    r#"{"cluster": 2, "workload": {"generate": {"count": 1, "stages": {"duration": "10s"}}}}"#;

#[derive(Clone, Copy)]
struct HoldsBack {
    until_ms: Millis,
    patience_ms: Option<Millis>,
}

impl Policy for HoldsBack {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        let open = actions.apps().find_map(|(id, app)| Some((id, app.open_requests().next()?.0)));
        match open.filter(|_| actions.now_ms() >= self.until_ms) {
            Some((app, request)) => actions.allocate(app, request, node).map(drop),
            None => Ok(()),
        }
    }

    fn traits(&self) -> Traits {
        Traits { patience_ms: self.patience_ms, ..Traits::default() }
    }
}

fn run(policy: HoldsBack) -> Result<Outcome> {
    let folder = Folder::new();
    let scenario = Scenario::load(&folder.write("s.json", ONE_APP))?.with_text("policy=holds-back")?;
    let registry = Registry::default().with("holds-back", move |_| Ok(Box::new(policy)));
    Ok(simulate(&scenario, &registry, &Default::default(), &mut ())?.outcome)
}

#[test]
fn a_policy_that_is_quiet_for_hours_is_heard_and_one_that_never_acts_is_cut_off() {
    let late = run(HoldsBack { until_ms: 7_200_000, patience_ms: None }).unwrap();
    assert_eq!((late.ending, late.wait_ms.max), (Ending::Drained, 7_200_000));
    let never = HoldsBack { until_ms: Millis::MAX, patience_ms: None };
    assert_eq!(run(never).unwrap().ending, Ending::CutOff);
    let declared = run(HoldsBack { patience_ms: Some(5000), ..never }).unwrap();
    assert_eq!((declared.ending, declared.stuck_apps()), (Ending::Settled, 1));
}

#[cfg(unix)]
#[test]
fn a_program_that_holds_an_app_back_starts_it_and_has_no_count_of_allocations() {
    let folder = Folder::new();
    folder.write("s.json", ONE_APP);
    let program =
        format!("python3 '{}'", crate::support::checkout("tests/it/outside/holds_back.py").display());
    let run = |words: &str| {
        let output = folder.yarnsim_with(words.split(' ').chain(["--external", &program]));
        assert!(
            output.code == 0 && output.stderr.contains("heap_allocations is not measured"),
            "{output:#?}"
        );
    };
    run("run s.json --out out");
    let summary = folder.json("out/summary.json");
    assert_eq!([&summary["apps"]["finished"], &summary["wait_ms"]["max"]], [1, 121_000]);
    assert!(summary["work"]["heap_allocations"].is_null() && summary["work"]["comparisons"] == 0);
    let table = folder.read("out/heartbeats.csv");
    let column: Vec<_> = table.lines().take(2).map(|row| row.split(',').nth(5).unwrap()).collect();
    assert_eq!(column, ["heap_allocations", ""]);
    run("run s.json --out brief --set yarnsim.external.patience=10s");
    assert_eq!(folder.json("brief/summary.json")["ending"], "settled");
}
