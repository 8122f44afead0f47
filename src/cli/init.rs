//! `yarnsim init`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::screen;
use crate::input::scenario::{Scenario, bundled_names, bundled_text, find_bundled};
use crate::model::{Error, Result};

/// Write a commented scenario to start from
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  yarnsim init\n  yarnsim init --list\n  yarnsim init gpus.json --from drf-gpus"
)]
pub struct Args {
    /// Where to write it; an existing file is never overwritten
    #[arg(default_value = "scenario.json")]
    file: PathBuf,
    /// The bundled scenario to copy
    #[arg(long, value_name = "NAME", default_value = "quickstart")]
    from: PathBuf,
    /// List the bundled scenarios
    #[arg(long, conflicts_with_all = ["file", "from"])]
    list: bool,
}

pub fn execute(args: Args) -> Result<()> {
    if args.list {
        return list();
    }
    let (original, text) = find_bundled(&args.from)?;
    let mut copies = vec![(args.file.clone(), text)];
    // The files that it names go beside it, where it will look for them.
    let (mut bundled, mut copy) = (Scenario::parse(text, &original)?, Scenario::parse(text, &args.file)?);
    for (from, to) in bundled.paths_mut().zip(copy.paths_mut()) {
        let missing = |text: &&str| !fs::read_to_string(&*to).is_ok_and(|present| present == *text);
        copies.extend(bundled_text(from).filter(missing).map(|text| (to.clone(), text)));
    }
    if let Some((path, _)) = copies.iter().find(|(path, _)| path.exists()) {
        let help = "name another place: yarnsim init FOLDER/NAME.json";
        return Err(Error::io(path, "this exists already").help(help));
    }
    for (path, text) in &copies {
        write_new(path, text).map_err(|error| Error::io(path, error))?;
        screen::say(format_args!("Wrote {}", path.display()))?;
    }
    screen::say(format_args!("Run it with: yarnsim run {}", args.file.display()))
}

fn write_new(path: &Path, text: &str) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(text.as_bytes())
}

fn list() -> Result<()> {
    let names = bundled_names();
    let width = names.iter().map(String::len).max().unwrap_or_default();
    for name in &names {
        let (path, text) = find_bundled(name.as_ref())?;
        let description = Scenario::parse(text, &path)?.description.unwrap_or_default();
        screen::say(format_args!("{name:width$}  {description}"))?;
    }
    Ok(())
}
