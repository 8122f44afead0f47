//! Whether a policy gets constraints hangs on its traits, and not on its name.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use yarnsim::engine::{Actions, NodeId, Policy, Traits};
use yarnsim::policy::Registry;
use yarnsim::study::{RunOptions, simulate};

use super::*;
use crate::support::{Folder, checkout};

/// Places nothing, and writes down the attributes of the nodes that it is offered.
struct Onlooker {
    takes_constraints: bool,
    attributes: Arc<Mutex<BTreeSet<String>>>,
}

impl Policy for Onlooker {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        let names = actions.node(node).attributes.iter().map(|(name, _)| name.to_string());
        self.attributes.lock().unwrap().extend(names);
        Ok(())
    }

    fn traits(&self) -> Traits {
        Traits { takes_constraints: self.takes_constraints, ..Traits::default() }
    }
}

#[test]
fn an_outside_policy_gets_constraints_and_attributes_if_it_takes_them() {
    let mut scenario = Scenario::of_traces(vec![checkout("traces/alibaba-pods.csv")], None, Some("2"));
    for (name, takes_constraints) in [("mine", true), ("constrained", false)] {
        let seen = Arc::new(Mutex::new(BTreeSet::new()));
        let attributes = seen.clone();
        let registry = Registry::default().with(name, move |_| {
            Ok(Box::new(Onlooker { takes_constraints, attributes: attributes.clone() }))
        });
        scenario.policy = Some(name.to_owned());
        let run = simulate(&scenario, &registry, &RunOptions::default(), &mut ()).unwrap();
        let left_out = run.notes.iter().any(|note| note.contains("`gpu_spec` is left out"));
        assert_eq!(left_out, !takes_constraints, "{:?}", run.notes);
        let expected: &[&str] = if takes_constraints { &["host", "rack"] } else { &[] };
        assert!(seen.lock().unwrap().iter().eq(expected));

        let catalog = Catalog::default();
        let workload = scenario.events_for(takes_constraints, &Configuration::default(), &catalog).unwrap();
        let constrained = workload.events.filter(|event| {
            matches!(&event.as_ref().unwrap().kind, EventKind::AppSubmit(app) if !app.stages[0].constraints().is_empty())
        });
        assert_eq!(constrained.count(), usize::from(takes_constraints));
    }
}

#[test]
fn validate_reads_a_trace_as_its_policy_would() {
    for (policy, left_out) in [("fair", true), ("constrained", false)] {
        let output = Folder::new()
            .yarnsim(&format!("validate --trace @/traces/alibaba-pods.csv --nodes 2 --policy {policy}"));
        let printed = output.stdout + &output.stderr;
        assert_eq!((output.code, printed.contains("is left out")), (0, left_out), "{printed}");
    }
}
