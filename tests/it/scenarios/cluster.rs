use std::collections::BTreeSet;

use yarnsim::model::Resources;

use super::*;
use crate::support::Folder;

fn with_cluster(cluster: &str) -> Scenario {
    parse(&format!(r#"{{"cluster": {cluster}, "workload": {{"generate": {{"count": 1, "stages": {{}}}}}}}}"#))
}

#[test]
fn nodes_are_numbered_racked_and_staggered_over_all_groups() {
    let nodes = nodes(&with_cluster(
        r#"[{"count": 3, "racks": 2}, 1, {"name": "gpu", "count": 4, "nodes_per_rack": 3}]"#,
    ));
    let places: Vec<_> = nodes.iter().map(|node| format!("{} {}", node.name, node.rack)).collect();
    assert_eq!(places[..4], ["node-1 /rack-1", "node-2 /rack-2", "node-3 /rack-1", "node-4 /rack-3"]);
    assert_eq!(places[6..], ["gpu-3 /gpu-rack-1", "gpu-4 /gpu-rack-2"]);
    assert!(nodes.iter().map(|node| node.first_heartbeat_ms.unwrap()).eq((1000..2000).step_by(125)));
}

#[test]
fn a_size_left_out_comes_from_the_node_manager_settings() {
    let scenario = with_cluster(r#"[1, {"size": {"vcores": 2}}]"#);
    let sizes =
        |scenario: &Scenario| -> Vec<_> { nodes(scenario).into_iter().map(|node| node.resources).collect() };
    assert_eq!(sizes(&scenario), [Resources::new(8192, 8), Resources::new(8192, 2)]);
    let set = ["resource.memory-mb=4096", "resource.cpu-vcores=-1", "resource-type.fpga=3"]
        .iter()
        .fold(scenario, |scenario, key| scenario.with_text(&format!("yarn.nodemanager.{key}")).unwrap());
    assert_eq!(sizes(&set), [Resources::new(4096, 8).with(2, 3), Resources::new(4096, 2)]);
}

#[test]
fn a_policy_that_takes_constraints_gets_host_and_rack_attributes() {
    let scenario = with_cluster(r#"{"count": 2, "attributes": {"zone": "z{1..2}", "rack": ["a", "b"]}}"#);
    let node = nodes(&scenario).remove(1);
    let attributes: Vec<_> = node.attributes.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(attributes, ["zone=z2", "rack=a", "rack=b", "host=node-2"]);
}

#[test]
fn failures_outages_and_late_joins_never_add_or_remove_a_node_twice() {
    let scenario = with_cluster(
        r#"{"count": 20, "racks": 2, "arrivals": {"poisson": "1/m"},
        "failures": {"every": "20m", "repair": {"exponential": "5m"}, "until": "5h"},
        "outages": [{"rack": 2, "at": "10m", "duration": "1h"}, {"rack": 2, "at": "30m", "duration": "1h"}]}"#,
    );
    let (mut up, mut removals) = (BTreeSet::new(), 0);
    for event in events(&scenario) {
        match event.kind {
            EventKind::NodeAdd(node) => {
                assert!(node.rack != "/rack-2" || !(600_000..5_400_000).contains(&event.at_ms));
                assert!(up.insert(node.name));
            }
            EventKind::NodeRemove { node } => {
                assert!(up.remove(&node));
                removals += 1;
            }
            _ => {}
        }
    }
    assert_eq!(up.len(), 20);
    assert!((150..260).contains(&removals), "{removals}");
}

#[test]
fn an_outage_takes_exactly_its_rack() {
    let events = events(&with_cluster(r#"{"count": 4, "racks": 2, "outages": {"rack": 2, "at": "1m"}}"#));
    let gone: Vec<_> =
        events.into_iter().filter(|event| event.at_ms == 60_000).map(|event| event.kind).collect();
    assert_eq!(gone, ["node-2", "node-4"].map(|node| EventKind::NodeRemove { node: node.into() }));
}

#[test]
fn a_given_cluster_replaces_the_nodes_of_a_trace() {
    let folder = Folder::new();
    let node = |name| {
        format!(
            r#"{{"at_ms":0,"event":"node_add","node":"{name}","resources":{{"memory_mb":1,"vcores":1}}}}"#
        )
    };
    let app = r#"{"at_ms":0,"event":"app_submit","app":"a","stages":[{"resources":{"memory_mb":50000,"vcores":1}}]}"#;
    let (both, bare) = (folder.write("both", format!("{}\n{app}", node("own"))), folder.write("bare", app));
    let other = folder.write("other", node("other"));
    let names = |given| -> Vec<_> {
        nodes(&Scenario::of_traces(vec![both.clone()], None, given))
            .into_iter()
            .map(|node| node.name)
            .collect()
    };
    assert_eq!(names(None), ["own"]);
    assert_eq!(names(Some("2")), ["node-1", "node-2"]);
    assert_eq!(names(other.to_str()), ["other"]);

    let replay = |given| Scenario::of_traces(vec![bare.clone()], None, given);
    assert!(nodes(&replay(Some("1")))[0].resources.memory_mb() >= 50_000);
    assert_refused(try_events(&replay(None)), &["no nodes", "--nodes"]);
    assert_refused(try_events(&replay(Some("0"))), &["no nodes"]);
    assert_refused(try_events(&replay(bare.to_str())), &["bare", "describes no nodes"]);
    assert_refused(try_events(&replay(Some("99999999999"))), &["limit"]);
}

#[test]
fn senseless_groups_are_refused() {
    let refused = |cluster, parts: &[&str]| assert_refused(try_events(&with_cluster(cluster)), parts);
    refused(r#"{"failures": {"every": "1d"}}"#, &["`cluster.0.failures`", "never stop"]);
    refused(r#"{"outages": {"rack": 2, "at": 0}}"#, &["rack 2, of 1"]);
    refused(r#"{"heartbeat": 0}"#, &["`heartbeat`"]);
    refused(r#"{"files": "nodes.json", "count": 2}"#, &["no other key"]);
}
