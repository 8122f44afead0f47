//! `yarnsim validate`.

use std::path::PathBuf;

use super::flags::Changes;
use super::screen;
use crate::input::hadoop;
use crate::input::scenario::Scenario;
use crate::model::Result;
use crate::policy::Registry;
use crate::study::validate::validate;
use crate::view;

const EXAMPLES: &str = "\
Examples:
  yarnsim validate scenario.json
  yarnsim validate /etc/hadoop/conf --nodes 200
  yarnsim validate fair-scheduler.xml";

/// Check a scenario or a Hadoop configuration, and print the queues' effective limits
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A scenario, a Hadoop configuration folder, or one configuration file
    #[arg(value_name = "SCENARIO|CONF", required_unless_present_any = ["conf", "trace"], conflicts_with = "trace")]
    subject: Option<PathBuf>,
    /// Check these trace files too
    #[arg(long, value_name = "FILE", num_args = 1..)]
    trace: Vec<PathBuf>,
    #[command(flatten)]
    changes: Changes,
}

pub fn execute(mut args: Args, registry: Registry) -> Result<()> {
    args.changes.conf.splice(0..0, args.subject.take_if(|path| hadoop::is_configuration(path)));
    let scenario = match args.subject {
        Some(name) => Scenario::load(&name)?,
        None if args.trace.is_empty() => Scenario::default(),
        None => args.changes.replay(&args.trace, None)?,
    };
    let validation = validate(&args.changes.apply(scenario)?, &args.changes.extend(registry)?)?;
    screen::show(&view::inputs::validation(&validation))
}
