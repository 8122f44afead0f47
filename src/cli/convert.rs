//! `yarnsim convert`: any trace as an event trace.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;

use super::inspect::TraceArgs;
use super::screen;
use crate::input::trace::{files_in, write_event};
use crate::model::{Catalog, Error, Events, Result};
use crate::record::draft_of;
use crate::view;

const BUFFER_BYTES: usize = 64 << 10;
/// The exit code that shells give a command stopped by Ctrl-C.
const INTERRUPTED: i32 = 130;

/// Write any trace as an event trace
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: TraceArgs,
    /// The file to write, compressed if it ends in .gz or .zst [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "out")]
    force: bool,
}

pub fn execute(args: Args) -> Result<()> {
    let out = args.out.as_deref().filter(|path| *path != Path::new("-"));
    out.iter().try_for_each(|path| check_target(path, &args))?;
    let catalog = Catalog::default();
    let events = args.input.open(&catalog)?.events;
    let written = match out {
        Some(path) => write_file(events, path, args.force, &catalog),
        None => write(events, io::stdout().lock(), &catalog).map(drop),
    };
    match written.map_err(io::Error::downcast::<Error>) {
        Err(Ok(of_input)) => return Err(of_input),
        Err(Err(error)) if error.kind() != ErrorKind::BrokenPipe => {
            return Err(Error::io(out.unwrap_or(Path::new("standard output")), error));
        }
        _ => {}
    }
    catalog.skipped().iter().for_each(|rows| screen::remark("skipped", view::inputs::skipped(rows)));
    catalog.notes().iter().for_each(|note| screen::remark("note", note));
    Ok(())
}

fn check_target(path: &Path, args: &Args) -> Result<()> {
    let Ok(existing) = path.symlink_metadata() else { return Ok(()) };
    let target = path.canonicalize().ok();
    if target.is_some() && files_in(&args.input.files)?.iter().any(|file| file.canonicalize().ok() == target)
    {
        Err(Error::io(path, "this is one of the files to convert"))
    } else if !existing.is_file() {
        Err(Error::io(path, "this is not a plain file")
            .help("name a file, or leave --out away for standard output"))
    } else if !args.force {
        Err(Error::io(path, "the file exists").help("pass --force to replace it"))
    } else {
        Ok(())
    }
}

/// An error in the input comes back inside the I/O error.
fn write<W: Write>(events: Events, out: W, catalog: &Catalog) -> io::Result<W> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    for event in events {
        write_event(&mut out, &event.map_err(io::Error::other)?, catalog)?;
    }
    out.flush()?;
    Ok(out.into_parts().0)
}

/// The file gets its name only when it is whole.
fn write_file(events: Events, path: &Path, force: bool, catalog: &Catalog) -> io::Result<()> {
    let partial = draft_of(path)?;
    let unfinished = partial.path().to_owned();
    let interrupted = move || {
        // The process is ending either way, and the name says what the file is.
        let _ = std::fs::remove_file(&unfinished);
        std::process::exit(INTERRUPTED);
    };
    ctrlc::set_handler(interrupted).map_err(io::Error::other)?;
    let file = partial.as_file();
    let file = match path.extension().and_then(|extension| extension.to_str()) {
        Some("gz") => write(events, GzEncoder::new(file, Default::default()), catalog)?.finish()?,
        Some("zst") => write(events, zstd::Encoder::new(file, 0)?, catalog)?.finish()?,
        _ => write(events, file, catalog)?,
    };
    file.sync_all()?;
    let named = if force { partial.persist(path) } else { partial.persist_noclobber(path) };
    named.map(drop).map_err(|failure| failure.error)
}
