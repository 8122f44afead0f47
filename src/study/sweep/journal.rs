//! `runs.jsonl`: a sweep's definition, and then a line for each run as it ends. A sweep is resumed and
//! merged from this file alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::definition::{Definition, Shard};
use super::figures::Figures;
use crate::model::{Error, Place, Result, require_known_version};
use crate::record::{Summary, Versioned};
use crate::study::values::MOST_RUNS;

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
    /// Its rows of `apps.csv`, without the keys and the seed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    apps: Vec<String>,
}

/// What a journal holds.
#[derive(Debug)]
pub(crate) struct Log {
    pub sweep: Definition,
    pub shard: Shard,
    /// By run number.
    pub entries: BTreeMap<usize, Entry>,
    path: PathBuf,
    /// Where the line of each run with apps begins. All their rows together might not fit in memory.
    offsets: BTreeMap<usize, usize>,
    /// The length of its whole lines. More is what a process was writing when it was killed.
    whole_bytes: usize,
}

fn parse<T: DeserializeOwned>(line: &[u8], place: &Place) -> Result<T> {
    serde_json::from_slice(line)
        .map_err(|error| place.error(format!("this is not a line of a sweep's journal: {error}")))
}

/// The next line, unless it lacks its end.
fn whole_line(reader: &mut impl BufRead, path: &Path) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    reader.read_until(b'\n', &mut line).map_err(|error| Error::io(path, error))?;
    Ok(line.ends_with(b"\n").then_some(line))
}

impl Log {
    /// Reads a journal. There is none if the file is missing or lacks a whole first line.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let mut reader = match File::open(path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            opened => BufReader::new(opened.map_err(|error| Error::io(path, error))?),
        };
        let file = Place::file(path);
        let mut lines = std::iter::from_fn(|| whole_line(&mut reader, path).transpose());
        let Some(first) = &lines.next().transpose()? else { return Ok(None) };
        let Versioned { format_version } = parse(first, &file.line(1))?;
        require_known_version(format_version, Summary::FORMAT_VERSION).map_err(|error| error.at(&file))?;
        let Header { shard, sweep, .. } = parse(first, &file.line(1))?;
        if !(1..=MOST_RUNS).contains(&sweep.runs()) {
            return Err(file.line(1).error(format!("a sweep has from 1 to {MOST_RUNS} runs")));
        }
        let mut log = Self { whole_bytes: first.len(), ..Self::empty(path, sweep, shard) };
        for (line, number) in lines.zip(2..) {
            let line = line?;
            if !line.trim_ascii().is_empty() {
                let parsed: Line = parse(&line, &file.line(number))?;
                if parsed.run >= log.sweep.runs() {
                    return Err(file.line(number).error(format!("the sweep has no run {}", parsed.run)));
                }
                log.enter(parsed, log.whole_bytes);
            }
            log.whole_bytes += line.len();
        }
        Ok(Some(log))
    }

    fn empty(path: &Path, sweep: Definition, shard: Shard) -> Self {
        let (entries, offsets) = Default::default();
        Self { sweep, shard, entries, path: path.to_owned(), offsets, whole_bytes: 0 }
    }

    fn enter(&mut self, Line { run, entry, apps }: Line, offset: usize) {
        self.entries.insert(run, entry);
        self.offsets.extend((!apps.is_empty()).then_some((run, offset)));
    }

    /// Reads the rows of a run's apps from the file.
    pub fn apps(&self, run: usize) -> Result<Vec<String>> {
        let (Some(&offset), path) = (self.offsets.get(&run), &self.path) else { return Ok(Vec::new()) };
        let file =
            File::open(path).and_then(|mut file| file.seek(SeekFrom::Start(offset as u64)).map(|_| file));
        let line = whole_line(&mut BufReader::new(file.map_err(|error| Error::io(path, error))?), path)?;
        parse(&line.unwrap_or_default(), &Place::file(path)).map(|line: Line| line.apps)
    }

    /// The runs that did not fail.
    pub fn done(&self) -> impl Iterator<Item = (usize, &Figures)> {
        self.entries.keys().filter_map(|&run| Some((run, self.figures(run)?)))
    }

    pub fn figures(&self, run: usize) -> Option<&Figures> {
        match self.entries.get(&run)? {
            Entry::Done(figures) => Some(figures),
            Entry::Failed(_) => None,
        }
    }

    /// The format versions of its runs.
    pub fn versions(&self) -> BTreeSet<u32> {
        self.done().map(|(_, figures)| figures.format_version).collect()
    }

    pub fn is_done(&self, run: usize) -> bool {
        self.figures(run).is_some()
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
        let log = earlier.unwrap_or_else(|| Log::empty(path, sweep.clone(), shard));
        file.set_len(log.whole_bytes as u64).map_err(|error| Error::io(path, error))?;
        let mut journal = Self { file, log };
        if journal.log.whole_bytes == 0 {
            journal.write(&Header {
                format_version: Summary::FORMAT_VERSION,
                shard,
                sweep: sweep.clone(),
            })?;
        }
        Ok(journal)
    }

    pub fn add(&mut self, run: usize, entry: Entry, apps: Vec<String>) -> Result<()> {
        let (line, offset) = (Line { run, entry, apps }, self.log.whole_bytes);
        self.write(&line)?;
        self.log.enter(line, offset);
        Ok(())
    }

    /// Adds the runs of another log of the same sweep that are not done here.
    pub fn absorb(&mut self, mut other: Log) -> Result<()> {
        for (run, entry) in std::mem::take(&mut other.entries) {
            if !self.log.is_done(run) {
                self.add(run, entry, other.apps(run)?)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, line: &impl Serialize) -> Result<()> {
        let line = serde_json::to_string(line).map_err(Error::new)? + "\n";
        if let Err(error) = self.file.write_all(line.as_bytes()) {
            // On a full disk, a later line must not land behind half of this one.
            let _ = self.file.set_len(self.log.whole_bytes as u64);
            return Err(Error::io(&self.log.path, error));
        }
        self.log.whole_bytes += line.len();
        Ok(())
    }
}
