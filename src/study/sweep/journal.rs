//! `runs.jsonl`: a sweep's definition, and then a line for each run as it ends. A sweep is resumed and
//! merged from this file alone.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::definition::{Definition, Shard};
use super::figures::Figures;
use super::values::MOST_RUNS;
use crate::model::{Error, Place, Result, require_known_version};
use crate::record::{Summary, Versioned};

pub(crate) const FILE: &str = "runs.jsonl";

#[derive(Serialize, Deserialize)]
struct Header {
    format_version: u32,
    shard: Shard,
    sweep: Definition,
}

/// How a run came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Done(Figures),
    Failed(String),
}

#[derive(Serialize, Deserialize)]
struct Line {
    run: usize,
    #[serde(flatten)]
    entry: Entry,
}

/// What a journal holds.
#[derive(Debug)]
pub(crate) struct Log {
    pub sweep: Definition,
    pub shard: Shard,
    /// By run number.
    pub entries: BTreeMap<usize, Entry>,
    /// The length of its whole lines. More is what a process was writing when it was killed.
    whole_bytes: usize,
}

fn parse<T: DeserializeOwned>(line: &[u8], place: &Place) -> Result<T> {
    serde_json::from_slice(line)
        .map_err(|error| place.error(format!("this is not a line of a sweep's journal: {error}")))
}

impl Log {
    /// Reads a journal. There is none if the file is missing or lacks a whole first line.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            read => read.map_err(|error| Error::io(path, error))?,
        };
        let whole_bytes = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let file = Place::file(path);
        let mut lines = bytes[..whole_bytes].split_inclusive(|byte| *byte == b'\n').zip(1..);
        let Some((first, _)) = lines.next() else { return Ok(None) };
        let Versioned { format_version } = parse(first, &file.line(1))?;
        require_known_version(format_version, Summary::FORMAT_VERSION).map_err(|error| error.at(&file))?;
        let Header { shard, sweep, .. } = parse(first, &file.line(1))?;
        if !(1..=MOST_RUNS).contains(&sweep.runs()) {
            return Err(file.line(1).error(format!("a sweep has from 1 to {MOST_RUNS} runs")));
        }
        let mut log = Self { sweep, shard, entries: BTreeMap::new(), whole_bytes };
        for (line, number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()) {
            let Line { run, entry } = parse(line, &file.line(number))?;
            if run >= log.sweep.runs() {
                return Err(file.line(number).error(format!("the sweep has no run {run}")));
            }
            log.entries.insert(run, entry);
        }
        Ok(Some(log))
    }

    pub fn is_done(&self, run: usize) -> bool {
        matches!(self.entries.get(&run), Some(Entry::Done(_)))
    }

    /// The numbers of its shard's runs.
    pub fn runs(&self) -> impl Iterator<Item = usize> + use<> {
        self.shard.of(0..self.sweep.runs())
    }

    /// The runs of its shard that have not been made, or that failed.
    pub fn pending(&self) -> Vec<usize> {
        self.runs().filter(|&run| !self.is_done(run)).collect()
    }

    /// How many runs of its shard have not even failed.
    pub fn unmade(&self) -> u64 {
        self.runs().filter(|run| !self.entries.contains_key(run)).count() as u64
    }

    /// Refuses a log of anything but this shard of this sweep.
    pub fn require(&self, sweep: &Definition, shard: Shard, path: &Path) -> Result<()> {
        let other_shard = match self.shard {
            own if own == shard => None,
            Shard::WHOLE => Some("it is not a shard".to_owned()),
            own => Some(format!("it is shard {own}")),
        };
        match sweep.difference(&self.sweep).or(other_shard) {
            Some(how) => Err(Error::io(path, format!("this holds a different sweep: {how}"))),
            None => Ok(()),
        }
    }
}

/// How to take up the sweep in a folder.
pub(crate) fn resume_hint(folder: &Path) -> String {
    format!("finished runs are kept; to go on, run the same command with --out {}", folder.display())
}

/// A journal that this process alone adds to.
#[derive(Debug)]
pub(crate) struct Journal {
    file: File,
    path: PathBuf,
    pub log: Log,
}

/// Opens or creates a journal's file, and holds it against other sweeps until it is dropped.
pub(super) fn lock(path: &Path) -> Result<File> {
    let file =
        File::options().create(true).append(true).open(path).map_err(|error| Error::io(path, error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::io(path, "another sweep is writing to this file right now"))
        }
        // Some cluster file systems have no locks, and a sweep must still run there.
        _ => Ok(file),
    }
}

impl Journal {
    /// Begins a journal, or takes up that of the same shard of the same sweep.
    pub fn open(path: &Path, sweep: &Definition, shard: Shard) -> Result<Self> {
        let (file, earlier) = (lock(path)?, Log::read(path)?);
        earlier.iter().try_for_each(|log| log.require(sweep, shard, path))?;
        let empty = || Log { sweep: sweep.clone(), shard, entries: BTreeMap::new(), whole_bytes: 0 };
        let log = earlier.unwrap_or_else(empty);
        file.set_len(log.whole_bytes as u64).map_err(|error| Error::io(path, error))?;
        let mut journal = Self { file, path: path.to_owned(), log };
        if journal.log.whole_bytes == 0 {
            journal.write(&Header {
                format_version: Summary::FORMAT_VERSION,
                shard,
                sweep: sweep.clone(),
            })?;
        }
        Ok(journal)
    }

    pub fn add(&mut self, run: usize, entry: Entry) -> Result<()> {
        let line = Line { run, entry };
        self.write(&line)?;
        self.log.entries.insert(run, line.entry);
        Ok(())
    }

    /// Adds the runs of another log of the same sweep that are not done here.
    pub fn absorb(&mut self, other: Log) -> Result<()> {
        for (run, entry) in other.entries {
            if !self.log.is_done(run) {
                self.add(run, entry)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, line: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(line).map_err(Error::new)? + "\n";
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // On a full disk, a later line must not land behind half of this one.
            let _ = self.file.set_len(self.log.whole_bytes as u64);
            return Err(Error::io(&self.path, error));
        }
        self.log.whole_bytes += line.len();
        Ok(())
    }
}
