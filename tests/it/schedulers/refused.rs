//! Files that YARN refuses run here, with a note.

use crate::support::Folder;

const CAPACITY: &str = "yarn.scheduler.capacity";

/// The notes of refusal for a folder of `tests/faults/refused-by-yarn`, with some settings changed.
fn refusals(name: &str, settings: &[&str]) -> String {
    let flags: String =
        settings.iter().map(|setting| format!(" --set {}", setting.replace('~', CAPACITY))).collect();
    let output = Folder::new().yarnsim(&format!("validate @/tests/faults/refused-by-yarn/{name}{flags}"));
    assert_eq!(output.code, 0, "{output:?}");
    let text = (output.stdout + &output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    text.split_once("YARN 3.4.1 refuses").map_or("", |(_, why)| why).to_owned()
}

#[test]
fn each_says_why_until_it_is_mended() {
    for (name, why, mend) in [
        (
            "capacity-auto-create-v2-percent-template",
            "a percentage in this template",
            "~.root.users.auto-queue-creation-v2.template.capacity=2w",
        ),
        (
            "capacity-mapping-unknown-queue",
            "`gone`, which neither exists",
            "~.queue-mappings=u:ann:a,u:%user:%user",
        ),
        (
            "capacity-max-allocation-above-cluster",
            "above the cluster's (8192 MB",
            "yarn.scheduler.maximum-allocation-mb=16384",
        ),
        ("capacity-user-weight-too-large", "weight above 1 ", "~.root.a.minimum-user-limit-percent=50"),
        ("capacity-zero-parent-positive-children", "a parent at 0%", "~.root.a.p.capacity=0"),
        (
            "fair-max-units",
            "a unit in <maxResources>",
            "allocations.root.a.maxResources=memory-mb=4096,vcores=4",
        ),
    ] {
        assert!(refusals(name, &[]).contains(why), "{name}: {}", refusals(name, &[]));
        assert_eq!(refusals(name, &[mend]), "", "{name}");
    }
}

#[test]
fn the_other_forms_of_each_fault_are_noted_too() {
    let (template, weight) = (
        "capacity-auto-create-v2-percent-template",
        "~.root.users.auto-queue-creation-v2.template.capacity=1w",
    );
    for (setting, why) in [
        ("~.queue-mappings=g:staff:users", "`users`, which is a parent"),
        ("~.queue-mappings=u:ann:root.default.ann", "neither exists"),
        ("~.root.user-settings.ann.weight=1.5", "weight above 1 "),
        ("~.root.default.maximum-allocation=memory-mb=1Gi,vcores=5", "above the cluster's"),
        ("~.root.default.maximum-allocation-vcores=5", "above the cluster's"),
    ] {
        assert!(refusals(template, &[weight, setting]).contains(why), "{setting}");
    }
    assert_eq!(refusals(template, &[weight, "~.queue-mappings=u:ann:users.ann,u:bo:root.users.team.bo"]), "");
}
