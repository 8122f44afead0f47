//! Holding a run's tables to what its `summary.json` says of them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::checksum::{Checksum, Summing};
use super::folder::Folder;
use super::stored;
use super::table_file::{self, is_compressed, table_path};
use crate::model::figures::{count, counted};
use crate::model::{Ending, Error, Result};

const BUFFER_BYTES: usize = 1 << 18;
/// The one table with a checksum that nothing reads, so that it may be removed to save room.
const DECISIONS: &str = "decisions.csv";

/// The part of a summary that is about its tables.
#[derive(Deserialize)]
pub(super) struct Contents {
    #[serde(default)]
    checksums: BTreeMap<String, Checksum>,
    apps: Count,
    heartbeat_latency_ns: Count,
    ending: Ending,
}

#[derive(Deserialize)]
struct Count {
    #[serde(alias = "submitted")]
    count: u64,
}

fn damaged(path: &Path, cause: impl Display) -> Error {
    Error::io(path, cause).help("the file was cut short or changed; run again, or copy it again")
}

/// An error that is not the system's comes from unpacking the file.
pub(super) fn unreadable(path: &Path, error: io::Error) -> Error {
    if error.raw_os_error().is_some() { Error::io(path, error) } else { damaged(path, error) }
}

impl Contents {
    /// Of a finished folder, whose table of this name has been found whole as far as its bytes can tell.
    /// The table's file comes first.
    pub fn with_whole(folder: &Path, table: &str) -> Result<(PathBuf, Self)> {
        Folder::require_complete(folder)?;
        let (summary, path) = (folder.join("summary.json"), table_path(folder, table));
        let missing = || Error::io(&summary, io::Error::from(io::ErrorKind::NotFound));
        let contents: Self = stored::json(folder, "summary.json")?.ok_or_else(missing)?;
        let is_whole = match contents.checksums.get(table) {
            Some(written) => table_file::open(&path).and_then(|text| {
                let mut found = Summing::default();
                io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, text), &mut found)?;
                Ok(found.checksum() == *written)
            }),
            // It has a checksum of its own, which is checked as it is read.
            None if is_compressed(&path) => Ok(true),
            None => File::open(&path).and_then(|mut file| {
                let mut last = Vec::new();
                file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1)))?;
                file.read_to_end(&mut last).map(|_| last == b"\n")
            }),
        };
        match is_whole.map_err(|error| unreadable(&path, error))? {
            true => Ok((path, contents)),
            false => Err(damaged(&path, "it is not as yarnsim wrote it")),
        }
    }

    pub fn require_apps(&self, path: &Path, rows: u64) -> Result<()> {
        require_rows(path, rows, self.apps.count)
    }

    pub fn require_heartbeats(&self, path: &Path, rows: u64) -> Result<()> {
        require_rows(path, rows, self.heartbeat_latency_ns.count)
    }

    /// For a folder without checksums: once every app has ended, the last samples must show no demand.
    pub fn require_last_samples(&self, path: &Path, root_has_demand: bool) -> Result<()> {
        if self.checksums.is_empty() && self.ending == Ending::Drained && root_has_demand {
            return Err(damaged(path, "it stops before the run's end"));
        }
        Ok(())
    }
}

fn require_rows(path: &Path, found: u64, expected: u64) -> Result<()> {
    let cause = || format!("it has {}, but summary.json counts {}", counted(found, "row"), count(expected));
    if found == expected { Ok(()) } else { Err(damaged(path, cause())) }
}

/// The part of the check that reads no table.
pub(super) fn require_lengths(folder: &Path, checksums: &BTreeMap<String, Checksum>) -> Result<()> {
    for (name, written) in checksums {
        let path = table_path(folder, name);
        if is_compressed(&path) || name == DECISIONS && !path.exists() {
            continue;
        }
        let bytes = path.metadata().map_err(|error| Error::io(&path, error))?.len();
        if bytes != written.bytes {
            let cause =
                format!("it has {}, but {} were written", counted(bytes, "byte"), count(written.bytes));
            return Err(damaged(&path, cause));
        }
    }
    Ok(())
}
