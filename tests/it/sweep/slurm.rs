//! `--slurm` against stand-ins for Slurm's commands, which are the only programs on the PATH.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{SWEEP, assert_same_results, rows, with_scenario};
use crate::support::Folder;

/// Runs the tasks in `$TASKS` at once, and notes its options.
const SBATCH: &str = r#"#!/bin/sh
while [ "${1#-}" != "$1" ]; do echo "$1" >>options; shift; done
for task in $TASKS; do SLURM_ARRAY_TASK_ID=$task /bin/sh "$@" >&2 || exit; done
echo '41;north'
"#;
const SQUEUE: &str = r#"#!/bin/sh
echo "$@" >asked
echo 'CLUSTER: north'
for task in 1 2 3; do
  case "$TASKS" in *$task*) echo "$task COMPLETED" ;; *) echo "$task TIMEOUT" ;; esac
done
"#;

fn with_stand_ins() -> Folder {
    let folder = with_scenario();
    for (name, script) in [("bin/sbatch", SBATCH), ("bin/squeue", SQUEUE)] {
        std::fs::set_permissions(folder.write(name, script), PermissionsExt::from_mode(0o755)).unwrap();
    }
    folder
}

/// The exit code and standard error of a sweep of which only these tasks are run.
fn sweep(folder: &Folder, tasks: &str, more: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_yarnsim"))
        .args(SWEEP.split(' ').chain(["--slurm", "--tasks", "3", "--out", "array"]))
        .args(more)
        .envs([("PATH", folder.path("bin").as_os_str()), ("TASKS", tasks.as_ref())])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_failed_task_is_reported_and_only_its_runs_are_submitted_again() {
    let folder = with_stand_ins();
    folder.succeeds(&format!("{SWEEP} --out local"));
    let (code, stderr) = sweep(&folder, "1 3", &[]);
    assert!(code == 2 && stderr.contains("task 41_2 ended as TIMEOUT"), "{stderr}");
    assert!(folder.read("asked").contains("--clusters=north"));
    assert_eq!(rows(&folder, "array/runs.csv").len(), 8);
    assert!(folder.path("array/INCOMPLETE").exists());
    let (code, stderr) = sweep(&folder, "1 2 3", &[]);
    assert!(code == 0 && stderr.contains("to make 4 runs"), "{stderr}");
    assert_same_results(&folder, "local", "array");
}

#[test]
fn a_job_that_the_controller_has_forgotten_is_over_in_any_language() {
    let folder = with_stand_ins();
    let squeue =
        "#!/bin/sh\ncase \"$*\" in *--jobs=41*) echo 'Auftrag unbekannt' >&2; exit 1 ;; esac\necho 410\n";
    folder.write("bin/squeue", squeue);
    let (code, stderr) = sweep(&folder, "1 2 3", &[]);
    assert_eq!(code, 0, "{stderr}");
    assert_eq!(rows(&folder, "array/runs.csv").len(), 12);
}

#[test]
fn options_reach_sbatch_and_text_stays_text() {
    let folder = with_stand_ins();
    let text = "description='\"\n: >injected; $(: >injected)";
    let (code, stderr) =
        sweep(&folder, "1 2 3", &["--timed", "--set", text, "--sbatch", "--time=5 --comment='a b'"]);
    assert_eq!(code, 0, "{stderr}");
    let options = folder.read("options");
    assert!(
        options.contains("--array=1-3\n") && options.ends_with("--exclusive\n--time=5\n--comment=a b\n"),
        "{options}"
    );
    assert!(!folder.path("injected").exists());
}

#[test]
fn a_missing_sbatch_or_a_clashing_option_is_an_error() {
    let folder = with_scenario();
    for (more, cause) in
        [(&["--sbatch=--array=1-9"][..], "cannot take `--array=1-9`"), (&[], "cannot start `sbatch`")]
    {
        let (code, stderr) = sweep(&folder, "", more);
        assert!(code == 2 && stderr.contains(cause), "{stderr}");
    }
}
