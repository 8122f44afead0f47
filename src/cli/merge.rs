//! `yarnsim merge`.

use std::path::PathBuf;

use super::flags::{Compression, Destination};
use super::sweep;
use crate::model::{Error, Result};
use crate::study::sweep::{Shard, baseline, read_shards};

const EXAMPLES: &str = "\
Example:
  yarnsim sweep quickstart --vary nodes=10,20 --seeds 5 --shard 1/2 --out part-1
  yarnsim sweep quickstart --vary nodes=10,20 --seeds 5 --shard 2/2 --out part-2
  yarnsim merge part-1 part-2 --out whole";

/// Join the shards of a sweep into the results that one machine would have given
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder of every shard, in any order
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// Set the key's other values against this one, seed by seed [default: the first key's first value]
    #[arg(long, value_name = "KEY=VALUE")]
    baseline: Option<String>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    compression: Compression,
}

pub fn execute(args: Args) -> Result<()> {
    let logs = read_shards(&args.shards)?;
    let baseline = baseline(&logs[0].sweep, args.baseline.as_deref())?;
    let out = args.destination.out.as_ref().and_then(|out| out.canonicalize().ok());
    if let Some(shard) = args.shards.iter().find(|shard| out.is_some() && shard.canonicalize().ok() == out) {
        return Err(Error::io(shard, "this is one of the shards").help("choose another --out"));
    }
    let (folder, mut journal) = sweep::begin(&args.destination, &logs[0].sweep, Shard::WHOLE)?;
    logs.into_iter().try_for_each(|log| journal.absorb(log))?;
    let folder = folder.compressing(args.compression.compress);
    sweep::conclude(&args.destination, folder, &journal.log, baseline.as_ref())
}
