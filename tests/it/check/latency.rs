//! The wall-clock gate. The references here are off by a factor that no noise can bridge.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{CHECK, COUNTERS, edit, fails, recorded};

#[test]
fn a_stored_ratio_gates_latency_on_its_own_kind_of_machine_only() {
    let folder = recorded();
    edit(&folder, |entry| {
        entry["latency_ratios"] = json!({"another machine": {"heartbeat": 1e-9, "memory": 1}})
    });
    folder.refuses(&format!("{CHECK} --out out"), &["no ratio for this machine"]);
    assert!(
        folder.json("out/check.json")["passed"] == false && folder.read("out/check.xml").contains("<error")
    );

    folder.succeeds(&format!("{CHECK} --update"));
    let set_ratios = |heartbeat: f64, whole: Option<f64>| {
        edit(&folder, |entry| {
            let ratios = entry["latency_ratios"].as_object_mut().unwrap();
            assert_eq!(ratios.len(), 2);
            ratios
                .values_mut()
                .for_each(|stored| *stored = json!({"heartbeat": heartbeat, "memory": 1, "whole": whole}));
        });
    };
    set_ratios(1e9, Some(1e15));
    assert!(folder.succeeds(&format!("{CHECK} --require-latency")).contains("0 of 6 pairs"));
    for (heartbeat, whole) in [(1e-9, Some(1e15)), (1e9, Some(1e-9)), (1e-9, None)] {
        set_ratios(heartbeat, whole);
        assert!(fails(&folder, CHECK).contains("12 of 12 pairs"));
    }
    set_ratios(1e9, None);
    assert!(folder.succeeds(CHECK).contains("did not measure whole time"));
    folder.refuses(&format!("{CHECK} --require-latency"), &["whole time: not measured"]);
    folder.succeeds(COUNTERS);

    folder.succeeds(&format!("{COUNTERS} --update --impl naive"));
    assert!(!folder.read("base.json").contains("latency_ratios"));
}

#[test]
fn another_build_gates_latency_on_any_machine() {
    let folder = recorded();
    let build = |name: &str, script: &str| {
        // Copied by another process, since a file that this one has open for writing cannot be run.
        let source = folder.write("script", format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(&source, PermissionsExt::from_mode(0o755)).unwrap();
        assert!(
            std::process::Command::new("cp").arg(source).arg(folder.path(name)).status().unwrap().success()
        );
    };
    build(
        "slow",
        r#"echo '{"heartbeat_ns": 1e15, "yardstick_ns": 1, "memory_ns": 1, "from_a_later_release": 1}'"#,
    );
    build("fast", r#"echo '{"heartbeat_ns": 1e-6, "yardstick_ns": 1, "memory_ns": 1}'"#);
    build("lean", r#"echo '{"heartbeat_ns": 1e15, "whole_ns": 1e-6, "yardstick_ns": 1, "memory_ns": 1}'"#);
    build("broken", "echo 'no such command' >&2; exit 3");
    assert!(folder.succeeds(&format!("{CHECK} --against slow")).contains("did not measure whole time"));
    // Its heartbeats are far slower than ours, and all its other operations far faster.
    let screen = fails(&folder, &format!("{CHECK} --against lean"));
    assert!(screen.lines().any(|line| line.contains("FAILED") && line.contains("whole time")), "{screen}");
    assert!(fails(&folder, &format!("{CHECK} --against fast")).contains("times the other build's"));
    folder.refuses(&format!("{CHECK} --against broken"), &["broken", "no such command"]);
    folder.refuses(&format!("{CHECK} --against missing"), &["missing"]);
}

#[test]
fn a_sample_keeps_the_fields_that_the_first_release_reads() {
    let sample: serde_json::Value =
        serde_json::from_str(&recorded().succeeds("check small.json --sample")).unwrap();
    for field in ["heartbeat_ns", "yardstick_ns", "memory_ns", "whole_ns"] {
        assert!(sample[field].is_f64(), "{sample}");
    }
}
