//! `yarnsim check`.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::flags::Changes;
use super::{progress, screen};
use crate::input::scenario::Scenario;
use crate::model::figures::counted;
use crate::model::{Error, Place, Result};
use crate::policy::Registry;
use crate::record::Folder;
use crate::record::gate::{Status, Verdicts};
use crate::study::RunOptions;
use crate::study::check::{Baseline, Build, Gate, Subject, Thresholds};
use crate::view;

const EXAMPLES: &str = "\
Examples:
  yarnsim check quickstart --baseline baseline.json --update       record it
  yarnsim check quickstart --baseline baseline.json                hold this build to it
  yarnsim check a.json b.json --against main/yarnsim --format markdown
  yarnsim check a.json --external 'python3 p.py' --against-external 'python3 main/p.py'

Exits 1 if the gate fails, and 2 if the baseline is missing or does not fit, or a check cannot be measured.";

const FILES: [(&str, Format); 3] =
    [("check.json", Format::Json), ("check.xml", Format::Junit), ("check.md", Format::Markdown)];

/// Fail if decisions change, or the scheduler does more work or takes longer than in a baseline
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scenario files, or names of bundled ones
    #[arg(required_unless_present = "trace", value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// Gate a replay of these trace files or folders too
    #[arg(long, value_name = "FILE", num_args = 1..)]
    trace: Vec<PathBuf>,
    /// The file that holds what was last accepted
    #[arg(long, value_name = "FILE", required_unless_present_any = ["sample", "against", "against_external"])]
    baseline: Option<PathBuf>,
    /// Accept this build: record these scenarios in the baseline, and keep its other entries
    #[arg(long, conflicts_with_all = ["against", "against_external", "require_latency", "format", "out", "Thresholds"])]
    update: bool,
    /// Compare no times; decisions and counters are exact, and the same on any machine
    #[arg(long, conflicts_with = "require_latency")]
    counters_only: bool,
    /// Hold time against this other build of yarnsim and, without --baseline, decisions and counters too
    #[arg(long, value_name = "BINARY")]
    against: Option<PathBuf>,
    /// The same for a policy program: the command of the program as it was
    #[arg(long, value_name = "COMMAND", requires = "external")]
    against_external: Option<String>,
    /// Exit 2 if the baseline or the other build is too old to have the scheduler's whole time
    #[arg(long)]
    require_latency: bool,
    /// Skip the heartbeats that can change nothing; the baseline must be recorded the same way
    #[arg(long)]
    skip_idle: bool,
    /// How to print the result
    #[arg(
        long,
        ignore_case = true,
        default_value = "text",
        default_value_if("markdown", "true", "markdown")
    )]
    format: Format,
    /// The same as --format markdown
    #[arg(long, conflicts_with_all = ["format", "update"])]
    markdown: bool,
    /// Write check.json, check.xml and check.md to this folder too
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace earlier results in that folder
    #[arg(long, requires = "out")]
    force: bool,
    /// Print one measurement of latency. The gate asks this of itself, and of the binary of --against.
    #[arg(long, hide = true, conflicts_with = "baseline")]
    sample: bool,
    #[command(flatten)]
    thresholds: Thresholds,
    #[command(flatten)]
    changes: Changes,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
    Markdown,
}

impl Format {
    fn render(self, verdicts: &Verdicts) -> Result<String> {
        match self {
            Self::Text => Ok(view::text::plain(&view::gate::document(verdicts))),
            Self::Markdown => Ok(view::text::markdown(&view::gate::document(verdicts))),
            Self::Json => serde_json::to_string_pretty(verdicts).map_err(Error::new),
            Self::Junit => view::gate::junit(verdicts),
        }
    }
}

impl Args {
    fn gate<'a>(&self, registry: &'a Registry) -> Result<Gate<'a>> {
        let program = self.changes.external.iter().at_most_one();
        let program = program.map_err(|_| Error::new("the gate takes one --external at a time"))?;
        let this = Build::this(program.map(|program| program.command.clone()))?;
        Ok(Gate {
            registry,
            options: RunOptions { every_heartbeat: !self.skip_idle, ..RunOptions::default() },
            thresholds: self.thresholds.clone(),
            other: this.other(self.against.as_deref(), self.against_external.clone())?,
            this,
            counters_only: self.counters_only,
            requires_whole: self.require_latency,
        })
    }
}

/// Whether the gate passed.
pub fn execute(args: Args, registry: Registry) -> Result<bool> {
    let registry = args.changes.extend(registry)?;
    let gate = args.gate(&registry)?;
    let replay = (!args.trace.is_empty()).then(|| args.changes.replay(&args.trace, None));
    let given = args.scenarios.iter().map(|path| Scenario::load(path)).chain(replay);
    let scenarios: Vec<_> = given.map(|scenario| args.changes.apply(scenario?)).try_collect()?;
    if args.sample {
        let sample = gate.sample(&scenarios[0])?;
        return screen::say(serde_json::to_string(&sample).map_err(Error::new)?).map(|()| true);
    }
    let subjects = scenarios.into_iter().map(|scenario| gate.admit(scenario)).collect::<Result<Vec<_>>>()?;
    if let Some(name) = subjects.iter().map(|subject| &subject.name).duplicates().next() {
        let cause = format!("two scenarios are named `{name}`, and a baseline knows them by name");
        return Err(Error::new(cause));
    }
    if let Some(baseline) = args.baseline.as_ref().filter(|_| args.update) {
        return update(&gate, &subjects, baseline).map(|()| true);
    }
    let accepted = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let entry = |subject: &Subject| {
        let stored = accepted.as_ref().zip(args.baseline.as_ref());
        stored.map(|(all, path)| subject.entry(all).map_err(|error| error.at(&Place::file(path)))).transpose()
    };
    subjects.iter().try_for_each(|subject| entry(subject).map(drop))?;
    let folder = args.out.as_ref().map(|path| Folder::create(path, args.force)).transpose()?;
    let verdicts =
        Verdicts::new(each(&subjects, |subject| gate.check(subject, entry(subject)?))?, accepted.is_some());
    if let Some(folder) = folder {
        for (name, format) in FILES {
            folder.write(name, format.render(&verdicts)? + "\n")?;
        }
        folder.finish()?;
    }
    screen::say(args.format.render(&verdicts)?)?;
    match (verdicts.having(Status::Failed).next(), verdicts.having(Status::Unmeasured).next()) {
        (None, Some((name, finding))) => {
            Err(Error::new(&finding.message).about(&finding.subject).about(name))
        }
        _ => Ok(verdicts.passed),
    }
}

fn update(gate: &Gate<'_>, subjects: &[Subject], baseline: &Path) -> Result<()> {
    // A file that must not be replaced is refused before the work starts.
    Baseline::read_or_new(baseline)?;
    let entries = each(subjects, |subject| {
        let run = gate.run(subject)?;
        screen::remarks(&view::run::document(&run));
        run.outcome.require_an_answer()?;
        Ok((subject.name.clone(), gate.record(subject, &run)?))
    })?;
    Baseline::update(baseline, entries)?;
    let scenarios = counted(subjects.len() as u64, "scenario");
    screen::say(format_args!("Recorded {scenarios} in {}", baseline.display()))
}

/// Does some work for each scenario in turn, since timed runs must not share the machine.
fn each<T>(subjects: &[Subject], work: impl Fn(&Subject) -> Result<T>) -> Result<Vec<T>> {
    let bar = progress::runs(Some(subjects.len() as u64));
    let named = |subject: &Subject| work(subject).map_err(|error| error.about(&subject.name));
    bar.wrap_iter(subjects.iter()).map(named).collect()
}
