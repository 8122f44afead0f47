//! Making a sweep's pending runs as a Slurm job array, through `sbatch`, `squeue` and `scancel`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use super::definition::{Definition, Shard};
use super::journal::{self, Journal, Log};
use crate::model::figures::counted;
use crate::model::{Error, Result};

/// Within a sweep's folder: the job's script and id, and each task's journal and output.
pub(crate) const FOLDER: &str = "slurm";
/// The id of a job that may still be at work, and on a second line the number of its tasks.
const JOB_FILE: &str = "job";

/// All that comes from the user is an argument, so the shell never reads it as code.
const SCRIPT: &str = r#"#!/bin/sh
folder=$1 program=$2 tasks=$3 results=$4
shift 4
cd "$folder" && exec "$program" sweep --slurm-task "$SLURM_ARRAY_TASK_ID/$tasks" --slurm-results "$results" "$@"
"#;

/// The time between two looks at the queue grows by half, to spare the controller.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Failures of `squeue` in a row after which the wait is given up.
const MOST_SILENCES: u32 = 12;
const FINAL_STATES: &str =
    "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED";
const TASKS_NAMED: usize = 5;

/// How to submit a sweep.
pub(crate) struct Submission {
    pub most_tasks: usize,
    /// Further options of `sbatch`.
    pub options: Vec<String>,
    /// The arguments of `yarnsim sweep`, with which each task builds the same sweep.
    pub arguments: Vec<OsString>,
}

/// A job array that works on a sweep's folder.
pub(crate) struct Job {
    /// As `sbatch --parsable` prints it: a number, and perhaps `;` and a cluster.
    id: String,
    tasks: usize,
    folder: PathBuf,
}

/// The state of each task, by its index.
type States = BTreeMap<String, String>;

fn call(command: &mut Command) -> Result<String> {
    // Ctrl-C must not end `sbatch` between its submitting a job and its telling us the job's id.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Error::new(format!("cannot start `{name}`: {error}"))
            .help("--slurm needs Slurm's commands on the PATH")
    })?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(said.trim()).about(format!("`{name}` failed")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn task_journal(folder: &Path, task: usize) -> PathBuf {
    folder.join(format!("task-{task}.jsonl"))
}

/// A task's journal, and the runs that it still has to make: its share of those that the sweep lacks.
pub(crate) fn open_task(results: &Path, sweep: &Definition, task: Shard) -> Result<(Journal, Vec<usize>)> {
    let path = results.join(journal::FILE);
    let whole =
        Log::read(&path)?.ok_or_else(|| Error::io(&path, "this machine cannot see the sweep's journal"))?;
    whole.require(sweep, Shard::WHOLE, &path)?;
    let journal = Journal::open(&task_journal(&results.join(FOLDER), task.index), sweep, task)?;
    let runs = task.of(whole.pending()).filter(|&run| !journal.log.is_done(run)).collect();
    Ok((journal, runs))
}

impl Job {
    /// The job of an earlier command that was ended while it waited.
    pub fn left_in(results: &Path) -> Option<Self> {
        let folder = results.join(FOLDER);
        let text = fs::read_to_string(folder.join(JOB_FILE)).ok()?;
        let (id, tasks) = text.split_once('\n')?;
        Some(Self { id: id.to_owned(), tasks: tasks.trim().parse().ok()?, folder })
    }

    /// Submits the runs that a log lacks.
    pub fn submit(results: &Path, log: &Log, submission: &Submission) -> Result<Self> {
        let results = std::path::absolute(results).map_err(|error| Error::io(results, error))?;
        let (folder, tasks) = (results.join(FOLDER), submission.most_tasks.min(log.pending().len()));
        remove_files(&results)?;
        let script = folder.join("job.sh");
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&script, SCRIPT))
            .map_err(|error| Error::io(&script, error))?;
        let [here, program] =
            [std::env::current_dir(), std::env::current_exe()].map(|path| path.map_err(Error::new));
        // `%` starts a placeholder in the name of an output file.
        let output = format!("--output={}/task-%a.log", folder.to_string_lossy().replace('%', "%%"));
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--parsable", "--job-name=yarnsim", &format!("--array=1-{tasks}"), &output]);
        sbatch.args(log.sweep.timed.then_some("--exclusive")).args(&submission.options);
        sbatch.args([script, here?, program?, tasks.to_string().into(), results]).args(&submission.arguments);
        let printed = call(&mut sbatch)?;
        let id =
            printed.lines().rfind(|line| line.split(';').next().is_some_and(|id| id.parse::<u64>().is_ok()));
        let id =
            id.ok_or_else(|| Error::new(format!("`sbatch` gave no job id, but `{}`", printed.trim())))?;
        fs::write(folder.join(JOB_FILE), format!("{id}\n{tasks}\n"))
            .map_err(|error| Error::io(&folder, error).about(format!("job {id} is submitted")))?;
        Ok(Self { id: id.to_owned(), tasks, folder })
    }

    pub fn number(&self) -> &str {
        self.id.split(';').next().unwrap_or_default()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        // These variables are filters, which could hide the job.
        let prefix = format!("{}_", program.to_uppercase());
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(&prefix)) {
            command.env_remove(name);
        }
        command.args(self.id.split_once(';').map(|(_, cluster)| format!("--clusters={cluster}")));
        command
    }

    fn states(&self) -> Result<States> {
        let squeue =
            |more: &[&str]| call(self.command("squeue").args(["--noheader", "--states=all"]).args(more));
        let listed = squeue(&["--array", "--format=%K %T", &format!("--jobs={}", self.number())]);
        // The controller forgets a job some minutes after its end, and asking for it then fails. The ids of
        // all the jobs that it knows tell that from an outage.
        let lacks_it = |ids: String| !ids.split_whitespace().any(|id| id == self.number());
        let listed = match listed {
            Err(_) if squeue(&["--all", "--format=%F"]).is_ok_and(lacks_it) => String::new(),
            listed => listed?,
        };
        // `--clusters` adds a heading, in spite of `--noheader`.
        let rows = listed.lines().filter_map(|line| line.split_once(' ')).filter(|row| !row.0.ends_with(':'));
        Ok(rows.map(|(index, state)| (index.to_owned(), state.trim().to_owned())).collect())
    }

    fn resume_hint(&self) -> String {
        journal::resume_hint(self.folder.parent().unwrap_or(&self.folder))
    }

    fn journals(&self) -> impl Iterator<Item = PathBuf> {
        (1..=self.tasks).map(|task| task_journal(&self.folder, task))
    }

    /// Waits for the job's end, or cancels it at a message on `interrupts`, and adds its runs to the
    /// journal. `on_progress` is told how many runs it has made. Gives a line for each task that failed.
    pub fn finish(
        self,
        journal: &mut Journal,
        interrupts: &Receiver<()>,
        on_progress: &dyn Fn(u64),
    ) -> Result<Vec<String>> {
        let states = self.wait(interrupts, on_progress)?;
        for path in self.journals() {
            let Some(log) = Log::read(&path)? else { continue };
            log.require(&journal.log.sweep, log.shard, &path)?;
            journal.absorb(log)?;
        }
        fs::remove_file(self.folder.join(JOB_FILE)).map_err(|error| Error::io(&self.folder, error))?;
        let states = states.ok_or_else(|| {
            Error::new(format!("interrupted, so Slurm job {} is cancelled", self.number()))
                .help(self.resume_hint())
        })?;
        let mut failures = (1..=self.tasks).filter_map(|task| self.failure(task, &states));
        let mut lines: Vec<_> = failures.by_ref().take(TASKS_NAMED).collect();
        if let more @ 1.. = failures.count() {
            lines.push(format!("and {}", counted(more as u64, "other task")));
        }
        Ok(lines)
    }

    /// The tasks' last states, or none if it was interrupted.
    fn wait(&self, interrupts: &Receiver<()>, on_progress: &dyn Fn(u64)) -> Result<Option<States>> {
        let (mut states, mut pause, mut silences) = (States::new(), FIRST_PAUSE, 0);
        let is_final = |state: &String| FINAL_STATES.split(' ').any(|known| known == state);
        while interrupts.recv_timeout(pause).is_err() {
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
            match self.states() {
                Ok(listed) => {
                    let is_over = listed.values().all(is_final);
                    // Of a task that is no longer listed, only a final state is still true.
                    states.retain(|_, state| is_final(state));
                    states.extend(listed);
                    if is_over {
                        return Ok(Some(states));
                    }
                    silences = 0;
                }
                Err(_) if silences < MOST_SILENCES => silences += 1,
                Err(error) => {
                    return Err(error
                        .about(format!("job {} may still be running", self.number()))
                        .help(self.resume_hint()));
                }
            }
            let lines = |path| fs::read(path).map_or(0, |bytes| memchr::memchr_iter(b'\n', &bytes).count());
            on_progress(self.journals().map(|path| lines(path).saturating_sub(1) as u64).sum());
        }
        call(self.command("scancel").arg(self.number())).map(|_| None)
    }

    fn failure(&self, task: usize, states: &States) -> Option<String> {
        let fate = match states.get(&task.to_string()) {
            Some(state) if state == "COMPLETED" => return None,
            Some(state) => format!("ended as {state}"),
            None if task_journal(&self.folder, task).exists() => return None,
            // Slurm keeps no record of a task that is cancelled while it is pending.
            None => "left the queue without making a run".to_owned(),
        };
        let output = fs::read(self.folder.join(format!("task-{task}.log"))).unwrap_or_default();
        let output = String::from_utf8_lossy(&output);
        // The first line of yarnsim's own error, or else the last word of whatever ended the task.
        let said = output.lines().rfind(|line| line.starts_with("error: ")).or(output.lines().last());
        let said = said.map(|line| format!(": {line}")).unwrap_or_default();
        Some(format!("task {}_{task} {fate}{said}", self.number()))
    }
}

/// Removes what a job left in a sweep's folder.
pub(crate) fn remove_files(results: &Path) -> Result<()> {
    let folder = results.join(FOLDER);
    if !folder.exists() {
        return Ok(());
    }
    fs::remove_dir_all(&folder).map_err(|error| Error::io(folder, error))
}
