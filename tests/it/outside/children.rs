//! Whatever a policy's program does, the user gets a clear error and no process is left.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use crate::support::Folder;

/// One node of 4 GB, and one app that wants three containers of 2 GB.
const SCENARIO: &str = r#"{
    "cluster": { "size": { "memory": "4 GiB", "vcores": 4 } },
    "workload": { "generate": {
        "name": "a", "count": 1, "stages": { "count": 3, "size": { "memory": "2 GiB" }, "duration": "2s" }
    } }
}"#;
/// Starts a grandchild that holds every stream open, and reads the hello.
const START: &str = "sleep 120 & read line";
const GREET: &str = r#"echo '{"protocol": 1}'; read line"#;
const PLACE: &str = r#"{"app": "a-1", "request": 0}"#;

pub fn command(folder: &Folder, external: &str, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_yarnsim"));
    command.args(["run", "--out", "result", "--external", external]).args(words.split_whitespace());
    command.current_dir(folder.path("")).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

fn with_script(script: &str, words: &str) -> (Folder, std::process::Child) {
    let folder = Folder::new();
    folder.write("scenario.json", SCENARIO);
    folder.write("my policy.sh", script);
    let yarnsim = command(&folder, "sh 'my policy.sh'", &format!("scenario.json {words}")).spawn().unwrap();
    (folder, yarnsim)
}

/// Every descendant holds standard error open, so it ends only when none is left.
fn once_all_are_gone(mut stderr: impl Read + Send + 'static) -> String {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(std::io::read_to_string(&mut stderr).unwrap()));
    receiver.recv_timeout(Duration::from_secs(60)).expect("a process was left behind")
}

fn ends_with(code: i32, script: &str, words: &str, parts: &[&str]) -> Folder {
    let (folder, mut yarnsim) = with_script(&format!("{START}\n{script}"), words);
    let stderr = once_all_are_gone(yarnsim.stderr.take().unwrap());
    assert_eq!(yarnsim.wait().unwrap().code(), Some(code), "{script}: {stderr}");
    assert!(parts.iter().all(|part| stderr.contains(part)), "{script}: {stderr}");
    folder
}

fn refused(script: &str, parts: &[&str]) {
    ends_with(2, script, "", parts);
}

fn answering(answer: &str) -> String {
    format!("{GREET}; echo '{answer}'; wait")
}

#[test]
fn a_crash_gives_the_status_and_what_it_printed() {
    refused(
        &format!("{GREET}; echo oops >&2; exit 3"),
        &["oops", "my policy.sh", "at 1000 ms", "exit status: 3"],
    );
    refused("kill -9 $$", &["ended before the run did", "signal: 9"]);
}

#[test]
fn a_hang_ends_at_the_timeout() {
    let impatient = "--set yarnsim.external.timeout=300ms";
    ends_with(2, "wait", impatient, &["gave no answer within 300ms", "flush"]);
    ends_with(2, "while :; do printf ' '; sleep 0.05; done", impatient, &["gave no answer"]);
    // It never reads the first heartbeat, which is larger than a pipe.
    let deaf = r#"echo '{"protocol": 1}'; wait"#;
    ends_with(2, deaf, &format!("{impatient} --nodes 5000"), &["gave no answer"]);
}

#[test]
fn a_flood_is_cut_off() {
    refused(&format!("{GREET}; cat /dev/zero"), &["wrote a line of over 16 MiB"]);
    refused(&format!(r#"{GREET}; yes '{{"id": 1}}'"#), &["answered with id 1, not 2"]);
}

#[test]
fn nonsense_is_shown() {
    refused("echo starting up; wait", &["wrote `starting up`", "standard error"]);
    refused(r"printf '\033[2J\377\n'; wait", &["wrote `?[2J"]);
    refused(r#"echo '{"protocol": 2, "new": 1}'; wait"#, &["speaks protocol 2, but this yarnsim speaks 1"]);
    refused(r#"echo '{"protocol": 1, "counters": ["=x"]}'; wait"#, &["cannot have a counter named \"=x\""]);
    refused(&answering(r#"{"id": 1, "plaec": []}"#), &["unknown field `plaec`"]);
    refused(&answering(r#"{"id": 1, "work": [1]}"#), &["more `work` than it has `counters`"]);
}

#[test]
fn an_illegal_decision_names_the_rule() {
    for (answer, rule) in [
        (format!(r#""place": [{PLACE}, {PLACE}, {PLACE}]"#), "overfills node node-1"),
        (r#""place": [{"app": "a-1", "request": 7}]"#.to_owned(), "answers no request"),
        (r#""place": [{"app": "b", "request": 0}]"#.to_owned(), "app \"b\", which is not live"),
        (r#""preempt": [1]"#.to_owned(), "container 1, which is not running"),
    ] {
        refused(&answering(&format!(r#"{{"id": 1, {answer}}}"#)), &["broke a rule at 1000 ms", rule]);
    }
}

#[test]
fn a_child_can_preempt_and_hears_of_it_and_has_time_to_finish() {
    let script = format!(
        r#"{GREET}; echo '{{"id": 1, "place": [{PLACE}, {PLACE}]}}'
        read line; echo '{{"id": 2, "preempt": [2]}}'
        read line; echo '{{"id": 3}}'
        read nothing; echo "$line" >&2; wait"#
    );
    let folder =
        ends_with(0, &script, "--set end=3500", &[r#"{"type":"released","container":2,"app":"a-1""#]);
    assert_eq!(folder.json("result/summary.json")["containers"]["preempted"], 1);
}

#[test]
fn nothing_outlives_an_interrupted_or_killed_run() {
    // A run treats TERM as it does Ctrl-C, which a test started in the background cannot receive.
    for signal in ["TERM", "KILL"] {
        let script = format!("trap '' INT TERM; {START}; {GREET}; echo ready >&2; wait");
        let (_folder, mut yarnsim) = with_script(&script, "--set yarnsim.external.timeout=2m");
        let mut stderr = BufReader::new(yarnsim.stderr.take().unwrap());
        assert!((&mut stderr).lines().any(|line| line.unwrap() == "ready"));
        let kill = format!("kill -s {signal} {}", yarnsim.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        once_all_are_gone(stderr);
        assert!(!yarnsim.wait().unwrap().success());
    }
}

#[test]
fn no_shell_reads_the_command_and_no_scenario_can_name_one() {
    let folder = Folder::new();
    folder.write("scenario.json", SCENARIO);
    for (external, expected) in [
        ("true; touch ran", "cannot start `true;`"),
        ("echo $(touch ran) > ran", "wrote `$(touch ran) > ran`"),
        ("touch 'ran", "a quote is not closed"),
        (" ", "the policy's command is empty"),
    ] {
        let stderr = command(&folder, external, "scenario.json").output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&stderr).contains(expected), "{external}");
    }
    let settings = r#"{ "policy": "external", "settings": { "yarnsim.external.command": "touch ran" },"#;
    folder.write("stranger.json", SCENARIO.replacen('{', settings, 1));
    folder.refuses("run stranger.json", &["no policy is named `external`"]);
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_folder_is_refused_while_its_run_lives_and_reused_once_that_is_killed() {
    let script = format!("{START}; {GREET}; echo ready >&2; wait");
    let (folder, mut yarnsim) = with_script(&script, "--set yarnsim.external.timeout=2m");
    assert!(BufReader::new(yarnsim.stderr.take().unwrap()).lines().any(|line| line.unwrap() == "ready"));
    for command in ["run", "compare", "sweep --vary nodes=1,2"] {
        for force in ["", "--force"] {
            folder.refuses(&format!("{command} scenario.json --out result {force}"), &["another command"]);
        }
    }
    yarnsim.kill().and_then(|()| yarnsim.wait()).unwrap();
    folder.refuses("report result", &["incomplete"]);
    folder.succeeds("run scenario.json --out result --report");
    // A report that is being made holds this lock.
    let summary = std::fs::File::open(folder.path("result/summary.json")).unwrap();
    summary.lock_shared().unwrap();
    folder.refuses("run scenario.json --out result --force", &["another command"]);
    folder.succeeds("report result");
}

#[test]
fn a_program_that_never_places_anything_is_cut_off_and_that_is_an_error() {
    let script = r#"echo '{"protocol": 1}'; while read line; do id=$((id + 1)); echo "{\"id\": $id}"; done"#;
    let parts = ["placed nothing for 24 h", "cut off", "yarnsim.external.patience"];
    let folder = ends_with(2, script, "--set cluster.heartbeat=10m", &parts);
    assert_eq!(folder.json("result/summary.json")["ending"], "cut_off");
}
