//! Writes an event trace: to standard output, or to a file that gets its name only when it is whole.

use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::iter::{once, repeat};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::input::history::is_history;
use crate::input::trace::{Preamble, files_in, write_first_event};
use crate::model::{Catalog, Error, Event, Result, limits};
use crate::record::draft_of;

const BUFFER_BYTES: usize = 64 << 10;
/// The exit code that shells give a command stopped by Ctrl-C.
const INTERRUPTED: i32 = 130;

/// A trace file in the making. It is removed if it is dropped, or on Ctrl-C.
pub struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    may_replace: bool,
}

impl Draft {
    /// Refuses a target that is one of the `inputs`, or that exists and may not be replaced.
    pub fn begin(target: &Path, inputs: &[PathBuf], may_replace: bool) -> Result<Self> {
        if let Ok(existing) = target.symlink_metadata() {
            let real = target.canonicalize().ok();
            let is_input = |input: &PathBuf| {
                let holds = |input: PathBuf| {
                    real.as_ref()
                        .is_some_and(|real| *real == input || real.starts_with(&input) && is_history(real))
                };
                input.canonicalize().is_ok_and(holds)
            };
            if files_in(inputs)?.iter().any(is_input) {
                return Err(Error::io(target, "this is one of the files to convert"));
            } else if !existing.is_file() {
                return Err(Error::io(target, "this is not a plain file").help("name a file"));
            } else if !may_replace {
                return Err(Error::io(target, "the file exists").help("pass --force to replace it"));
            }
        }
        let file = draft_of(target).map_err(|error| Error::io(target, error))?;
        let unfinished = file.path().to_owned();
        let interrupted = move || {
            // The process is ending either way, and the name says what the file is.
            let _ = std::fs::remove_file(&unfinished);
            std::process::exit(INTERRUPTED);
        };
        ctrlc::set_handler(interrupted).map_err(|error| Error::io(target, error))?;
        Ok(Self { file, target: target.to_owned(), may_replace })
    }

    /// Where it lies until it is finished.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Replaces its content, compressed as the target's name says.
    pub fn write(
        &self,
        events: impl Iterator<Item = Result<Event>>,
        preamble: &Preamble,
        catalog: &Catalog,
    ) -> Result<()> {
        let mut file = self.file.as_file();
        let written = file.set_len(0).and_then(|()| file.rewind()).and_then(|()| {
            match self.target.extension().and_then(|extension| extension.to_str()) {
                Some("gz") => {
                    write(events, GzEncoder::new(file, Default::default()), preamble, catalog)?.finish()
                }
                Some("zst") => write(events, zstd::Encoder::new(file, 0)?, preamble, catalog)?.finish(),
                _ => write(events, file, preamble, catalog),
            }
        });
        written.map(drop).map_err(|error| of_input_or(error, &self.target))
    }

    pub fn finish(self) -> Result<()> {
        let Self { file, target, may_replace } = self;
        file.as_file().sync_all().map_err(|error| Error::io(&target, error))?;
        let named = if may_replace { file.persist(&target) } else { file.persist_noclobber(&target) };
        named.map(drop).map_err(|failure| Error::io(&target, failure.error))
    }
}

/// A reader that has left the pipe is no error.
pub fn print(
    events: impl Iterator<Item = Result<Event>>,
    preamble: &Preamble,
    catalog: &Catalog,
) -> Result<()> {
    match write(events, io::stdout().lock(), preamble, catalog) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(of_input_or(error, Path::new("standard output")))
        }
        _ => Ok(()),
    }
}

fn of_input_or(error: io::Error, output: &Path) -> Error {
    error.downcast().unwrap_or_else(|error| Error::io(output, error))
}

/// An error in the input comes back inside the I/O error.
fn write<W: Write>(
    events: impl Iterator<Item = Result<Event>>,
    out: W,
    preamble: &Preamble,
    catalog: &Catalog,
) -> io::Result<W> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let mut line = Vec::new();
    let none = Preamble::default();
    for (event, preamble) in events.zip(once(preamble).chain(repeat(&none))) {
        let event = event.map_err(io::Error::other)?;
        line.clear();
        write_first_event(&mut line, &event, preamble, catalog)?;
        if line.len() > limits::LINE_BYTES {
            let (at_ms, most) = (event.at_ms, limits::LINE_BYTES >> 20);
            catalog.note(format!(
                "the line at {at_ms} ms is over {most} MiB, so yarnsim cannot replay this trace"
            ));
        }
        out.write_all(&line)?;
    }
    out.flush()?;
    Ok(out.into_parts().0)
}
