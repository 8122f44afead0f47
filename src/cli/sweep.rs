//! `yarnsim sweep`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc;

use itertools::Itertools;

use super::flags::{Compression, Destination, Source};
use super::jobs::threads;
use super::{progress, screen};
use crate::model::figures::{count, counted};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::Folder;
use crate::record::sweep::{Axis, Baseline};
use crate::study::sweep::slurm::{self, Job, Submission};
use crate::study::sweep::{self, Definition, Grid, JOURNAL, Journal, Log, Shard, results, resume_hint};
use crate::view;

const EXAMPLES: &str = "\
Values are a list, ranges, or both: fair,drf   1..5   10s..60s:10s   16..256:x2
The same command with the same --out resumes a sweep.

Examples:
  yarnsim sweep quickstart --vary nodes=10..40:10 --vary queues.etl.weight=1,3 --seeds 5 --out weights
  yarnsim sweep quickstart --vary queues.adhoc.weight=1..4 --queue adhoc --queue etl
  yarnsim sweep quickstart --vary policy=fair,drf,fifo --baseline policy=fifo --seeds 10 --apps
  yarnsim sweep big.json --vary yarn.scheduler.fair.preemption=true,false --seeds 20 --shard 1/4 --out part-1
  yarnsim sweep big.json --vary load=1..3:0.25 --seeds 20 --slurm --sbatch='--partition=short --time=30'

Exit codes: 0 every run finished, 2 bad input or a failed run; the other runs' results are still written.";

/// Run a grid of settings times seeds, and write a row for each run and means with intervals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Any scenario value or Hadoop setting, or `nodes`, and its values; may be repeated
    #[arg(long, value_name = "KEY=V1,V2,...", required_unless_present = "seeds")]
    vary: Vec<String>,
    /// How many seeds to run each cell with, or the seeds as a list or range [default: 1]
    #[arg(long, value_name = "N|LIST")]
    seeds: Option<String>,
    /// Answer for this queue, which may be a parent, and show its figures; may be repeated
    #[arg(long, value_name = "NAME")]
    queue: Vec<String>,
    /// Set the key's other values against this one, seed by seed [default: the first key's first value]
    #[arg(long, value_name = "KEY=VALUE")]
    baseline: Option<String>,
    /// Keep a row for each app of each run, in apps.csv
    #[arg(long)]
    apps: bool,
    /// Measure the scheduler's latency too, making one run at a time; implied by varying `impl` or a switch
    #[arg(long)]
    timed: bool,
    /// Runs at once [default: one for each core]
    #[arg(long, short, value_name = "N", conflicts_with = "timed")]
    jobs: Option<NonZeroUsize>,
    /// Make only this part of the runs, for `yarnsim merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["slurm", "report"])]
    shard: Option<Shard>,
    /// Submit the runs as a Slurm job array, wait for it and merge its results
    #[arg(long)]
    slurm: bool,
    /// The most tasks in the array
    #[arg(long, value_name = "N", default_value = "100", requires = "slurm")]
    tasks: NonZeroUsize,
    /// More options for sbatch, such as '--partition=short --time=30'; may be repeated
    #[arg(long, value_name = "OPTIONS", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// Work as this task of the array, for the sweep in --slurm-results
    #[arg(long, hide = true, requires = "slurm_results")]
    slurm_task: Option<Shard>,
    #[arg(long, hide = true)]
    slurm_results: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    compression: Compression,
}

pub fn execute(args: Args, registry: Registry) -> Result<()> {
    let mut axes: Vec<_> = args.vary.iter().map(|text| sweep::parse_axis(text)).try_collect()?;
    let (changes, key) = (&args.source.changes, String::from("policy"));
    if !changes.rivals().is_empty() && axes.iter().all(|axis| axis.key != key) {
        axes.insert(0, Axis { key, values: changes.rivals() });
    }
    let (scenario, registry) = (args.source.scenario()?, changes.extend(registry)?);
    let programs = (!changes.external.is_empty()).then(|| changes.external.iter().join("\n"));
    let seeds = sweep::parse_seeds(args.seeds.as_deref().unwrap_or("1"), scenario.seed)?;
    let grid = Grid::new(scenario, registry, axes, seeds, args.timed, programs)?;
    let mut grid = grid.about(&args.queue);
    grid.definition.keeps_apps = args.apps;
    let baseline = sweep::baseline(&grid.definition, args.baseline.as_deref())?;
    if let Some((task, results)) = args.slurm_task.zip(args.slurm_results.as_ref()) {
        let (mut journal, runs) = slurm::open_task(results, &grid.definition, task)?;
        // Unless tasks are bound to cores, a task sees all those of its node.
        let granted = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|cores| cores.parse().ok());
        threads(args.jobs.or(granted))?.install(|| grid.run(&runs, &mut journal, &|| {}))?;
        return Ok(());
    }
    let submission = args.slurm.then(|| submission(&args)).transpose()?;
    grid.check()?;
    let (folder, mut journal) =
        open(&args.destination, &grid.definition, args.shard.unwrap_or(Shard::WHOLE))?;
    let folder = folder.compressing(args.compression.compress);
    if let Some(submission) = submission {
        run_on_slurm(&folder, &mut journal, &submission)?;
    } else {
        let pending = journal.log.pending();
        let bar = progress::runs(Some(pending.len() as u64));
        threads(args.jobs)?.install(|| grid.run(&pending, &mut journal, &|| bar.inc(1)))?;
    }
    conclude(&args.destination, folder, &journal.log, baseline.as_ref())
}

/// Takes up the same sweep if the destination holds it, and otherwise begins anew.
fn open(destination: &Destination, definition: &Definition, shard: Shard) -> Result<(Folder, Journal)> {
    let earlier = destination.out.as_ref().filter(|out| !destination.force && out.join(JOURNAL).exists());
    let Some(out) = earlier else {
        let (folder, journal) = begin(destination, definition, shard)?;
        if destination.out.is_none() {
            screen::remark("note", format!("if this is interrupted, {}", resume_hint(folder.path())));
        }
        return Ok((folder, journal));
    };
    let journal = Journal::open(&out.join(JOURNAL), definition, shard)
        .map_err(|error| error.help("choose another --out, or pass --force to replace it"))?;
    let (runs, pending) = (journal.log.runs().count(), journal.log.pending().len());
    let [done, runs] = [runs - pending, runs].map(|runs| count(runs as u64));
    screen::remark("note", format_args!("resuming, with {done} of {runs} runs done"));
    Ok((Folder::resume(out)?, journal))
}

/// Claims a folder and begins a journal in it.
pub(super) fn begin(
    destination: &Destination,
    definition: &Definition,
    shard: Shard,
) -> Result<(Folder, Journal)> {
    destination.out.iter().filter(|_| destination.force).try_for_each(|out| sweep::release(out))?;
    // Finished runs are worth keeping whatever happens later.
    let folder = destination.claim(&format!("{}-sweep", definition.name))?.kept();
    let journal = Journal::open(&folder.path().join(JOURNAL), definition, shard)?;
    Ok((folder, journal))
}

fn submission(args: &Args) -> Result<Submission> {
    let mut options = Vec::new();
    for text in &args.sbatch {
        let words = shlex::split(text).filter(|words| words.first().is_some_and(|it| it.starts_with('-')));
        let unclear = || Error::new(format!("--sbatch `{text}`: expected options like '--time=30'"));
        options.extend(words.ok_or_else(unclear)?);
    }
    let is_ours = |word: &&String| {
        ["--array", "--wait", "--wrap"].contains(&word.split('=').next().unwrap_or_default())
            || word.starts_with("-a")
            || *word == "-W"
    };
    if let Some(word) = options.iter().find(is_ours) {
        let cause = format!("--sbatch cannot take `{word}`: the sweep makes the array and waits for it");
        return Err(Error::new(cause).help("--tasks sets the array's size"));
    }
    // After the program's name and `sweep`.
    Ok(Submission { most_tasks: args.tasks.get(), options, arguments: std::env::args_os().skip(2).collect() })
}

fn run_on_slurm(folder: &Folder, journal: &mut Journal, submission: &Submission) -> Result<()> {
    let (sender, interrupts) = mpsc::channel();
    ctrlc::set_handler(move || _ = sender.send(())).map_err(Error::new)?;
    let wait = |job: Job, journal: &mut Journal| {
        let pending = journal.log.pending().len() as u64;
        let (number, runs) = (job.number(), counted(pending, "run"));
        screen::remark("slurm", format_args!("waiting for job {number} to make {runs}; Ctrl-C cancels it"));
        let bar = progress::runs(Some(pending));
        let failures = job.finish(journal, &interrupts, &|runs| bar.set_position(runs));
        drop(bar);
        failures.map(|failures| failures.iter().for_each(|failure| screen::remark("slurm", failure)))
    };
    if let Some(job) = Job::left_in(folder.path()) {
        wait(job, journal)?;
    }
    if !journal.log.pending().is_empty() {
        wait(Job::submit(folder.path(), &journal.log, submission)?, journal)?;
    }
    if journal.log.unmade() == 0 {
        return slurm::remove_files(folder.path());
    }
    results::write_runs(folder, &journal.log, &sweep::summarise(&journal.log, None))?;
    let (runs, outputs) = (counted(journal.log.unmade(), "run"), folder.path().join(slurm::FOLDER));
    let cause = format!("Slurm left {runs} unmade; its tasks' output is in {}", outputs.display());
    Err(Error::new(cause).help(resume_hint(folder.path())))
}

/// Writes and prints the results of a log in which every run has ended.
pub(super) fn conclude(
    destination: &Destination,
    folder: Folder,
    log: &Log,
    baseline: Option<&Baseline>,
) -> Result<()> {
    let sweep = sweep::summarise(log, baseline);
    let (mut document, runs) = (view::sweep::document(&sweep), counted(log.entries.len() as u64, "run"));
    results::write_runs(&folder, log, &sweep)?;
    results::write_apps(&folder, log, &sweep)?;
    if log.shard == Shard::WHOLE {
        results::write_means(&folder, &sweep)?;
        destination.printer.show(&document)?;
    } else {
        document.remarks.retain(|(kind, _)| *kind == "failed");
        screen::remarks(&document);
        screen::say(format!("Shard {} has made its {runs}. `yarnsim merge` joins the shards.", log.shard))?;
    }
    destination.finish(folder)?;
    let failed = count(sweep.failures.len() as u64);
    let cause =
        format!("{failed} of {runs} failed; the results leave them out, and runs.csv has each one's error");
    if document.failed { Err(Error::new(cause)) } else { Ok(()) }
}
