//! `yarnsim compare`.

use super::flags::{Compression, Destination, Source};
use super::{jobs, progress};
use crate::model::{Error, Result};
use crate::policy::Registry;
use crate::record::comparison_sheets;
use crate::study::compare::{Method, Study};
use crate::view;

const EXAMPLES: &str = "\
Examples:
  yarnsim compare quickstart                                naive against incremental
  yarnsim compare slowdowns/yarn-6947 --growth              the scenario's own variants, at four sizes
  yarnsim compare quickstart --policies fair,drf,fifo
  yarnsim compare quickstart --policies fair --external 'a=python3 a.py' --external 'b=python3 b.py'
  yarnsim compare quickstart --variant heavier:queues.etl.weight=6
  yarnsim compare --trace jobs.csv --nodes 200 --confs today proposed   which queues get worse, and why
  yarnsim compare --trace jobs.csv --nodes 200 --confs fair=conf capacity=conf,fs2cs-output --by-user

Exits 1 if variants that differ only in bookkeeping decide differently.";

/// Run variants on the same workload, and show who gains and who loses, or what each costs the scheduler
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    method: Method,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    compression: Compression,
}

/// Whether the variants that had to decide alike did.
pub fn execute(args: Args, registry: Registry) -> Result<bool> {
    let (mut source, mut method) = (args.source.clone(), args.method);
    let registry = source.changes.extend(registry)?;
    // A variant may choose its program itself.
    if method.variants.is_empty() {
        let unlisted = |name: &String| method.policies.iter().all(|listed| listed.trim() != name);
        method.policies.extend(source.changes.rivals().into_iter().filter(unlisted).collect::<Vec<_>>());
    }
    // A program that is a variant leaves the scenario as it stands.
    source.changes.external.retain(|program| !method.policies.contains(&program.name));
    let base = source.scenario()?;
    let study = Study::new(&base, &registry, method)?;
    let implementation = args.source.changes.implementation;
    if implementation.is_some() && study.contenders.iter().map(|one| &one.name).eq(["naive", "incremental"]) {
        return Err(Error::new("--impl would have no effect, since both implementations are compared")
            .help("leave it out, or say what to compare with --variant, --policies or --confs"));
    }
    let folder = args.destination.claim(&base.name())?.compressing(args.compression.compress);
    let bar = progress::runs(None);
    let on_run = |name: &str| {
        bar.set_message(name.escape_debug().to_string());
        bar.inc(1);
    };
    let comparison = jobs::threads(None)?.install(|| study.run(&on_run))?;
    drop(bar);
    let document = view::comparison::document(&comparison);
    folder.write_json("compare.json", &comparison)?;
    folder.write("compare.md", view::text::markdown(&document) + "\n")?;
    comparison_sheets::write(&folder, &comparison)?;
    args.destination.printer.show(&document)?;
    args.destination.finish(folder)?;
    if document.failed {
        return Ok(false);
    }
    for (contender, variant) in study.contenders.iter().zip(&comparison.variants) {
        variant.outcome.require_an_answer().map_err(|error| contender.blame(error))?;
    }
    Ok(true)
}
