//! Another build or program in place of a baseline.

use super::{program, recorded};
use crate::support::{Folder, Output};

fn check(folder: &Folder, words: &str, more: &[&str]) -> Output {
    folder.yarnsim_with(
        ["check", "small.json"].into_iter().chain(words.split_whitespace()).chain(more.iter().copied()),
    )
}

#[track_caller]
fn assert_says(output: Output, code: i32, parts: &[&str]) {
    let said = output.stdout.clone() + &output.stderr;
    assert!(output.code == code && parts.iter().all(|part| said.contains(part)), "{output:#?}");
}

#[test]
fn another_build_needs_no_baseline() {
    let output = check(&recorded(), "--counters-only --against", &[env!("CARGO_BIN_EXE_yarnsim")]);
    assert_says(output, 0, &["the same, digest", "within tolerance", "The gate passed 1 scenario."]);
}

#[test]
fn a_program_is_never_held_against_itself() {
    let folder = recorded();
    let new = program(&folder, "p.py");
    for other in [["--against", env!("CARGO_BIN_EXE_yarnsim")], ["--against-external", "python3  ./p.py"]] {
        let output = check(&folder, "--external", &[&new, other[0], other[1]]);
        assert_says(output, 2, &["both sides would run", "--against-external"]);
    }
}

#[test]
fn each_side_is_timed_with_its_own_program() {
    let folder = recorded();
    for side in ["old", "new"] {
        folder.write(
            &format!("{side}.sh"),
            format!(
                r#"echo {side} >>log; read l; echo '{{"protocol": 1}}'; read l; echo '{{"id": 1}}'; read l"#
            ),
        );
    }
    let words = "--set end=1100ms --latency-tolerance 100000000% --external";
    let output = check(&folder, words, &["sh new.sh", "--against-external", "sh old.sh"]);
    assert_says(output, 0, &["whole time", "times the other program's"]);
    // Six pairs of samples, of three runs each.
    assert!(["old", "new"].iter().all(|side| folder.read("log").matches(side).count() >= 18));
}

#[test]
fn changed_decisions_come_with_the_first_difference_and_the_outcomes() {
    let folder = recorded();
    for (side, app) in [("old", "app-1"), ("new", "app-2")] {
        let answer = format!(
            r#"{{"id": 1, "place": [{{"app": "{app}", "request": 0}}{}]}}"#,
            if side == "new" { r#", {"app": "app-2", "request": 0}"# } else { "" }
        );
        folder.write(
            &format!("{side}.sh"),
            format!(r#"read l; echo '{{"protocol": 1}}'; read l; echo '{answer}'; read l"#),
        );
    }
    let output = check(
        &folder,
        "--set end=1100ms --out out --external",
        &["sh new.sh", "--against-external", "sh old.sh"],
    );
    let parts = [
        "first at 1000 ms",
        "before: 1000,allocate,app-1,",
        "now: 1000,allocate,app-2,",
        "containers allocated: 1 to 2",
    ];
    assert_says(output, 1, &parts);
    for file in ["check.json", "check.xml", "check.md"] {
        assert!(parts.iter().all(|part| folder.read(&format!("out/{file}")).contains(part)), "{file}");
    }
}

#[test]
fn no_budget_on_the_allocations_of_a_program_passes() {
    let folder = recorded();
    let external = ["--external", &program(&folder, "p.py")];
    let gate =
        |flags: &str| check(&folder, &format!("--baseline base.json --counters-only {flags}"), &external);
    assert_says(gate("--update"), 0, &[]);
    assert!(!folder.read("base.json").contains("heap_allocations"));
    assert_says(gate(""), 0, &["did not measure heap_allocations"]);
    for flags in ["--max-allocations 1000000", "--tolerance heap_allocations=1000%"] {
        assert_says(gate(flags), 2, &["NOT MEASURED", "a heap of its own"]);
    }
    // Format 1 stored a count for programs too.
    super::edit(&folder, |entry| entry["heartbeat_work"]["heap_allocations"] = 7.into());
    assert_says(gate(""), 0, &["did not measure heap_allocations"]);
}
