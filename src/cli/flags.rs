//! The groups of flags that several commands share.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::programs::{self, Program};
use super::screen;
use crate::input::scenario::Scenario;
use crate::input::trace::{Format, files_in};
use crate::model::units::Memory;
use crate::model::{Error, Implementation, Result, Zone};
use crate::policy::Registry;
use crate::record::Folder;
use crate::view::{self, Document};

// A scenario, or traces in place of one.
#[derive(clap::Args, Clone, Debug)]
pub struct Source {
    /// A scenario file, `-` for standard input, or the name of a bundled one (see `yarnsim init --list`)
    #[arg(required_unless_present = "trace", conflicts_with = "trace")]
    pub scenario: Option<PathBuf>,
    /// Replay these trace files or folders instead; the format is recognised from the content
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub trace: Vec<PathBuf>,
    /// The traces' format, if it is not recognised
    #[arg(long, requires = "trace", ignore_case = true)]
    pub format: Option<Format>,
    #[command(flatten)]
    pub changes: Changes,
}

// What the command line can change in a scenario.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Changes to the scenario")]
pub struct Changes {
    /// The cluster: a number of nodes, or a file of them
    #[arg(long, value_name = "COUNT|FILE")]
    pub nodes: Option<String>,
    /// Hadoop's configuration folder, one of its XML files, EMR's JSON or Ambari's text; may be repeated
    #[arg(long, value_name = "DIR|FILE")]
    pub conf: Vec<PathBuf>,
    /// fair, drf, fifo, capacity, capacity-fair, constrained, backfill or fcfs [default: the configuration's]
    #[arg(long, value_name = "NAME")]
    pub policy: Option<String>,
    /// Let this program decide, over JSON lines on its standard streams or at unix:PATH; may be repeated, with names
    #[arg(long, value_name = "[NAME=]COMMAND")]
    pub external: Vec<Program>,
    /// How the policy keeps its state; the decisions are the same [default: incremental]
    #[arg(long = "impl", value_name = "IMPL", ignore_case = true)]
    pub implementation: Option<Implementation>,
    /// One choice of bookkeeping, such as order=sorted; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub switch: Vec<String>,
    /// Decides every random draw
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Any scenario value or Hadoop setting, such as queues.etl.weight=3; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Change what is assumed where a trace is silent, as in swim.block=128m; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub model: Vec<String>,
    /// Show dates in this time zone, such as Europe/Berlin or +02:00, and read those that name none in it
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub zone: Option<Zone>,
    /// Admit every user to every queue
    #[arg(long)]
    pub ignore_acls: bool,
}

// Where results go.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Results")]
pub struct Destination {
    /// The folder to write to [default: a new one under reports/runs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace earlier results in that folder
    #[arg(long, requires = "out")]
    pub force: bool,
    /// Write report.html too
    #[arg(long)]
    pub report: bool,
    #[command(flatten)]
    pub printer: Printer,
}

// For the commands that write CSV files.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Results")]
pub struct Compression {
    /// Compress each CSV file with zstd, as NAME.csv.zst
    #[arg(long)]
    pub compress: bool,
}

// For the commands whose tables grow as a run goes on.
#[derive(clap::Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Results")]
pub struct DiskRoom {
    /// Stop if the CSV files are going to take more than this, such as 20g [default: what the disk has free]
    #[arg(long, value_name = "SIZE")]
    disk_room: Option<Memory>,
}

// How an answer is printed.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
pub struct Printer {
    /// Print the answer in Markdown, with its notes, and nothing else on standard output
    #[arg(long)]
    pub markdown: bool,
}

impl Source {
    /// The scenario with the changes applied, and the policies that it can name.
    pub fn open(&self, registry: Registry) -> Result<(Scenario, Registry)> {
        if !self.changes.rivals().is_empty() {
            return Err(Error::new("this command runs one policy, but there are several programs")
                .help("choose one with --policy, or use `compare` or `sweep`"));
        }
        Ok((self.scenario()?, self.changes.extend(registry)?))
    }

    pub fn scenario(&self) -> Result<Scenario> {
        let scenario = match &self.scenario {
            Some(name) => Scenario::load(name)?,
            None => self.changes.replay(&self.trace, self.format)?,
        };
        self.changes.apply(scenario)
    }
}

impl Changes {
    /// A replay of traces. A cluster's history under another scheduler than its own would mislead, so without
    /// `--conf` it has the configuration that it was imported with.
    pub fn replay(&self, traces: &[PathBuf], format: Option<Format>) -> Result<Scenario> {
        let mut scenario = Scenario::of_traces(files_in(traces)?, format, None);
        if self.conf.is_empty() {
            scenario.conf = scenario.imported_conf();
        }
        if !scenario.conf.is_empty() {
            let conf = scenario.conf.iter().map(|path| path.display()).join(", ");
            screen::remark(
                "note",
                format_args!(
                    "the trace was imported with {conf}, which applies unless you give another configuration"
                ),
            );
        }
        Ok(scenario)
    }

    pub fn apply(&self, mut scenario: Scenario) -> Result<Scenario> {
        if let Some(nodes) = &self.nodes {
            scenario = scenario.with_nodes(nodes);
        }
        if !self.conf.is_empty() {
            (scenario.conf, scenario.queues) = (self.conf.clone(), Default::default());
        }
        let external = self.external.first().map(|program| program.name.clone());
        scenario.policy = self.policy.clone().or(external).or(scenario.policy);
        if let Some(implementation) = self.implementation {
            scenario.implementation = implementation;
            scenario.switches.clear();
        }
        for switch in &self.switch {
            let (name, value) = switch
                .split_once('=')
                .ok_or_else(|| Error::new(format!("--switch {switch}: expected NAME=VALUE")))?;
            scenario.switches.insert(name.to_owned(), value.to_owned());
        }
        scenario.seed = self.seed.unwrap_or(scenario.seed);
        scenario.zone = self.zone.clone().or(scenario.zone);
        scenario.ignore_acls |= self.ignore_acls;
        let set = self.set.iter().try_fold(scenario, |scenario, assignment| scenario.with_text(assignment));
        set?.with_model(&self.model)
    }

    pub fn extend(&self, registry: Registry) -> Result<Registry> {
        programs::register(&self.external, registry)
    }

    /// The names of the programs, if there are several and `--policy` has not chosen.
    pub fn rivals(&self) -> Vec<String> {
        let are_rivals = self.external.len() > 1 && self.policy.is_none();
        self.external.iter().filter(|_| are_rivals).map(|program| program.name.clone()).collect()
    }
}

impl Destination {
    /// Claims the folder. Call this after the input has been checked, and before the work starts.
    pub fn claim(&self, name: &str) -> Result<Folder> {
        self.out.as_ref().map_or_else(|| Folder::numbered(name), |path| Folder::create(path, self.force))
    }

    /// Marks the folder complete, writes the report if it is wanted, and says where both are.
    pub fn finish(&self, folder: Folder) -> Result<()> {
        let path = folder.finish()?;
        self.printer.mention(format_args!("\nResults are in {}", path.display()))?;
        if self.report { self.printer.report(&path) } else { Ok(()) }
    }
}

impl DiskRoom {
    pub fn bytes(self) -> Option<u64> {
        self.disk_room.map(|Memory(size_mb)| (size_mb as u64) << 20)
    }
}

impl Printer {
    pub fn show(self, document: &Document) -> Result<()> {
        if self.markdown { screen::say(view::text::markdown(document)) } else { screen::show(document) }
    }

    /// Prints a line that is no part of the answer.
    pub fn mention(self, text: impl Display) -> Result<()> {
        if !self.markdown {
            return screen::say(text);
        }
        screen::aside(text);
        Ok(())
    }

    /// Writes a folder's report, and says where it is.
    pub fn report(self, folder: &Path) -> Result<()> {
        self.mention(format_args!("The report is {}", view::report::write(folder)?.display()))
    }
}
