//! The command line: flags, progress, printing and exit codes.

mod check;
mod compare;
mod convert;
mod explain;
mod flags;
mod import;
mod init;
mod inspect;
mod jobs;
mod merge;
mod plan;
mod programs;
mod progress;
mod run;
mod screen;
mod sls;
mod sweep;
mod trace_file;
mod tune;
mod validate;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::input::scenario::Scenario;
use crate::model::Result;
use crate::policy::Registry;

const EXAMPLES: &str = "\
Examples:
  yarnsim run quickstart                                  a bundled scenario
  yarnsim run --trace jobs.csv --nodes 200 --conf /etc/hadoop/conf
  yarnsim import logs/ --conf /etc/hadoop/conf --out week.jsonl
  yarnsim compare slowdowns/yarn-1889                     naive against incremental
  yarnsim init                                            a scenario of your own to edit

Exit codes: 0 success, 1 a failed gate, comparison or goal, 2 bad input.";

#[derive(Parser)]
#[command(name = "yarnsim", version, about, after_help = EXAMPLES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Compare(compare::Args),
    Check(check::Args),
    Plan(plan::Args),
    Tune(tune::Args),
    Explain(explain::Args),
    Sweep(sweep::Args),
    Merge(merge::Args),
    /// Write report.html, one page that works offline, in a folder of results
    #[command(after_help = "Examples:\n  yarnsim report reports/runs/quickstart-1\n  \
        yarnsim run quickstart --report          run and report at once, with the causes of waits")]
    Report {
        /// The folder that run, compare, sweep, plan or tune wrote
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    Validate(validate::Args),
    Inspect(inspect::Args),
    Convert(convert::Args),
    Import(import::Args),
    Sls(sls::Args),
    Init(init::Args),
    /// Print the JSON Schema of scenario files
    #[command(after_help = "Example:\n  yarnsim schema > scenario.schema.json\n\n\
        With \"$schema\": \"scenario.schema.json\" in a scenario, an editor completes and checks its keys.")]
    Schema,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(yarnsim completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The whole `yarnsim` command, with the policies of `registry`. It parses the process's arguments,
/// does the work, prints any error and gives the exit code.
pub fn main(registry: Registry) -> ExitCode {
    execute(CommandLine::parse().command, registry).unwrap_or_else(|error| screen::fail(&error))
}

fn execute(command: Command, registry: Registry) -> Result<ExitCode> {
    // These can do their work and still have bad news.
    let code = |passed| if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    match command {
        Command::Compare(args) => return compare::execute(args, registry).map(code),
        Command::Check(args) => return check::execute(args, registry).map(code),
        Command::Plan(args) => return plan::execute(args, registry).map(code),
        Command::Tune(args) => return tune::execute(args, registry).map(code),
        Command::Run(args) => run::execute(args, registry),
        Command::Explain(args) => explain::execute(args, registry),
        Command::Sweep(args) => sweep::execute(args, registry),
        Command::Merge(args) => merge::execute(args),
        Command::Report { folder } => flags::Printer::default().report(&folder),
        Command::Validate(args) => validate::execute(args, registry),
        Command::Sls(args) => sls::execute(args, registry),
        Command::Inspect(args) => inspect::execute(args),
        Command::Convert(args) => convert::execute(args, &registry),
        Command::Import(args) => import::execute(args, registry),
        Command::Init(args) => init::execute(args),
        Command::Schema => screen::say(format_args!("{:#}", Scenario::json_schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "yarnsim", &mut script);
            screen::say(String::from_utf8_lossy(&script).trim_end())
        }
    }
    .map(|()| ExitCode::SUCCESS)
}
