use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::table_file::{Meter, TableFile, compressed_name, is_compressed};
use crate::model::{Error, Result};

const MARKER: &str = "INCOMPLETE";
const MARKER_TEXT: &str = "yarnsim has not finished writing this folder. Do not rely on the files in it.\n";
const FAILED_TEXT: &str =
    "The command that was writing this folder failed. Do not rely on the files in it.\n";
const JOURNAL: &str = "runs.jsonl";
const DRAFT: [&str; 2] = [".yarnsim-", ".partial"];
const DEFAULT_PARENT: &str = "reports/runs";

/// Every result folder holds the marker, a sweep's journal, or a JSON file with one of these stems.
const INDEXES: [&str; 7] = ["summary", "compare", "check", "plan", "explain", "sweep", "tune"];
/// The other files that commands write. Nothing else is ever replaced.
const OTHER_FILES: &str = "apps.csv changes.csv check.md check.xml compare.csv compare.md decisions.csv \
    differences.csv growth.csv heartbeats.csv jobruntime.csv means.csv nodes.csv queues.csv realtimetrack.json \
    report.html runs.csv runs.jsonl";

fn indexes(folder: &Path) -> impl Iterator<Item = PathBuf> {
    INDEXES.iter().map(move |stem| folder.join(format!("{stem}.json")))
}

fn is_ours(file: &Path) -> bool {
    if is_compressed(file) {
        let table = file.with_extension("");
        return table.extension().is_some_and(|extension| extension == "csv") && is_ours(&table);
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(DRAFT[0]) && name.ends_with(DRAFT[1])
        || name.strip_suffix(".json").is_some_and(|stem| INDEXES.contains(&stem))
        || OTHER_FILES.split(' ').contains(&*name)
}

/// What a folder holds but its marker, each folder after its files, if all may be removed.
fn removable(path: &Path, replace: bool, was_marked: bool) -> Result<Vec<PathBuf>> {
    let failed = |error| Error::io(path, error);
    let files = fs::read_dir(path).map_err(failed)?.map_ok(|entry| entry.path());
    let files: Vec<_> = files.filter_ok(|file| !file.ends_with(MARKER)).try_collect().map_err(failed)?;
    if !files.is_empty() && !replace {
        return Err(Error::io(path, "the folder is not empty")
            .help("choose another --out, or pass --force to replace earlier results"));
    }
    // A lone `apps.csv` or `plan.md` is more likely the user's own.
    let is_results = was_marked || indexes(path).chain([path.join(JOURNAL)]).any(|index| index.exists());
    let (tuned, mut entries) = (tuned_files(path), Vec::new());
    for entry in
        files.iter().flat_map(|file| WalkDir::new(file).follow_root_links(false).contents_first(true))
    {
        let entry = entry.map_err(|error| Error::io(path, error))?;
        let is_result = entry.depth() == 0 && is_ours(entry.path()) && !entry.path().is_dir();
        if !is_results || !is_result && !tuned.iter().any(|file| file.starts_with(entry.path())) {
            let cause = "this is not one of yarnsim's results, so its folder is not replaced";
            return Err(Error::io(entry.path(), cause).help("choose another --out"));
        }
        entries.push(entry.into_path());
    }
    Ok(entries)
}

/// The files that a tuning says it wrote beside its `tune.json`.
fn tuned_files(folder: &Path) -> Vec<PathBuf> {
    #[derive(Deserialize)]
    struct Listed {
        files: Vec<PathBuf>,
    }
    let listed =
        fs::read(folder.join("tune.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    listed.into_iter().flat_map(|Listed { files }| files).map(|file| folder.join(file)).collect()
}

fn in_use(path: &Path) -> Error {
    Error::io(path, "another command is using this folder right now")
        .help("wait for it to end, or choose another --out")
}

/// A folder's marker, locked by this command. The system lets go of the lock however the command ends.
#[derive(Debug)]
struct Marker {
    file: File,
    /// What it said, if it was there before.
    earlier_text: Option<String>,
    /// Some cluster file systems have no locks, and commands must still run there.
    is_locked: bool,
}

impl Marker {
    fn take(folder: &Path) -> Result<Self> {
        let path = folder.join(MARKER);
        let failed = |error| Error::io(&path, error);
        let (file, is_new) = match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                (File::options().read(true).write(true).open(&path).map_err(failed)?, false)
            }
            created => (created.map_err(failed)?, true),
        };
        let locked = file.try_lock();
        // Its holder may have finished, and removed it, between our opening and our locking it.
        if matches!(locked, Err(TryLockError::WouldBlock)) || is_removed(&file) {
            return Err(in_use(folder));
        }
        let earlier_text = (!is_new).then(|| std::io::read_to_string(&file).unwrap_or_default());
        Ok(Self { file, earlier_text, is_locked: locked.is_ok() })
    }

    /// Whether it is that of a command that failed, or was interrupted or killed.
    fn is_abandoned(&self) -> bool {
        self.earlier_text
            .as_ref()
            .is_some_and(|text| text == FAILED_TEXT || self.is_locked && text == MARKER_TEXT)
    }

    fn say(&mut self, text: &str) -> std::io::Result<()> {
        self.file.rewind()?;
        self.file.write_all(text.as_bytes())?;
        self.file.set_len(text.len() as u64)
    }
}

#[cfg(unix)]
fn is_removed(file: &File) -> bool {
    file.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::nlink(&file) == 0)
}

#[cfg(not(unix))]
fn is_removed(_: &File) -> bool {
    false
}

/// A folder of results, which no other command can write meanwhile. It holds a file named `INCOMPLETE`
/// from its creation until [`finish`](Self::finish), so a run that is cut short cannot pass for a whole one.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    marker: Marker,
    /// Whether it holds nothing worth keeping if it is dropped now.
    disposable: bool,
    compresses: bool,
    meter: Meter,
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.disposable {
            // If even this fails, the marker that is there already says enough.
            let _ = self.marker.say(FAILED_TEXT);
        }
    }
}

impl Folder {
    fn marked(path: &Path, marker: Marker) -> Self {
        Self { path: path.to_owned(), marker, disposable: true, compresses: false, meter: Meter::default() }
    }

    /// Claims a new or empty folder or that of a command that did not finish, but for a sweep's. With
    /// `replace`, it may hold earlier results, but nothing else.
    pub fn create(path: &Path, replace: bool) -> Result<Self> {
        fs::create_dir_all(path).map_err(|error| Error::io(path, error))?;
        // A folder that is refused anyway is not marked, even for a moment.
        if !path.join(MARKER).exists() {
            removable(path, replace, false)?;
        }
        let mut marker = Marker::take(path)?;
        let was_marked = marker.earlier_text.is_some();
        let replace = replace || marker.is_abandoned() && !path.join(JOURNAL).exists();
        let is_being_read = indexes(path).any(|index| {
            let file = File::options().write(true).open(index);
            file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
        });
        let earlier = if is_being_read { Err(in_use(path)) } else { removable(path, replace, was_marked) };
        if earlier.is_err() && !was_marked {
            fs::remove_file(path.join(MARKER)).map_err(|error| Error::io(path, error))?;
        }
        let earlier = earlier?;
        marker.say(MARKER_TEXT).map_err(|error| Error::io(path, error))?;
        for file in earlier {
            let is_folder = file.symlink_metadata().is_ok_and(|file| file.is_dir());
            let removed = if is_folder { fs::remove_dir(&file) } else { fs::remove_file(&file) };
            removed.map_err(|error| Error::io(file, error))?;
        }
        Ok(Self::marked(path, marker))
    }

    /// Claims the first of `reports/runs/NAME-1`, `NAME-2` and so on that does not exist.
    pub fn numbered(name: &str) -> Result<Self> {
        fs::create_dir_all(DEFAULT_PARENT).map_err(|error| Error::io(DEFAULT_PARENT, error))?;
        let name = name.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "-");
        let mut number = 0_u64;
        loop {
            number += 1;
            let path = Path::new(DEFAULT_PARENT).join(format!("{name}-{number}"));
            match fs::create_dir(&path) {
                Ok(()) => return Self::create(&path, false),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::io(path, error)),
            }
        }
    }

    /// Takes up an existing folder again, to add to it. What it holds is kept even if the command fails.
    pub fn resume(path: &Path) -> Result<Self> {
        let mut marker = Marker::take(path)?;
        marker.say(MARKER_TEXT).map_err(|error| Error::io(path, error))?;
        Ok(Self::marked(path, marker).kept())
    }

    /// From now on, what it holds is kept even if the command fails.
    pub fn kept(mut self) -> Self {
        self.disposable = false;
        self
    }

    /// Says whether the tables written from now on are compressed.
    pub fn compressing(mut self, compresses: bool) -> Self {
        self.compresses = compresses;
        self
    }

    /// Keeps other commands from replacing a finished folder, until what this gives is dropped.
    pub fn keep_from_replacement(path: &Path) -> Vec<File> {
        indexes(path).flat_map(File::open).filter(|file| file.lock_shared().is_ok()).collect()
    }

    /// Refuses a folder whose command did not finish.
    pub fn require_complete(path: &Path) -> Result<()> {
        let cause = "the results are incomplete: the command that wrote them did not finish";
        if path.join(MARKER).exists() { Err(Error::io(path, cause)) } else { Ok(()) }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates a file in it that must not exist yet.
    pub fn file(&self, name: &str) -> Result<File> {
        let path = self.path.join(name);
        File::create_new(&path).map_err(|error| Error::io(path, error))
    }

    /// Creates the file of a table, such as `apps.csv`, that must not exist yet, and gives its path too.
    pub(super) fn table(&self, name: &str) -> Result<(TableFile, PathBuf)> {
        let path = self.path.join(if self.compresses { compressed_name(name) } else { name.to_owned() });
        Ok((TableFile::create(&path, &self.meter).map_err(|error| Error::io(&path, error))?, path))
    }

    /// Removes a table, compressed or not, if it is there.
    pub fn remove_table(&self, name: &str) -> Result<()> {
        [self.path.join(name), self.path.join(compressed_name(name))].into_iter().try_for_each(|path| {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path, error)),
                _ => Ok(()),
            }
        })
    }

    /// What its tables have taken of the disk so far.
    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Writes a file in it, whole or not at all.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path.join(name);
        let written = filled_draft(&path, contents.as_ref()).and_then(|draft| Ok(draft.persist(&path)?));
        written.map(drop).map_err(|error| Error::io(path, error))
    }

    /// Writes a JSON file in it, whole or not at all.
    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, serde_json::to_string_pretty(value).map_err(Error::new)? + "\n")
    }

    /// Marks it complete, and gives its path.
    pub fn finish(mut self) -> Result<PathBuf> {
        fs::remove_file(self.path.join(MARKER)).map_err(|error| Error::io(&self.path, error))?;
        self.disposable = false;
        Ok(self.path.clone())
    }
}

/// A file beside `path`, to be given that name once it is whole.
pub fn draft_of(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    // Unlike tempfile's own, a file made this way has the user's usual permissions.
    let create = |path: &Path| File::create_new(path);
    tempfile::Builder::new().prefix(DRAFT[0]).suffix(DRAFT[1]).make_in(path.parent().unwrap_or(path), create)
}

fn filled_draft(path: &Path, contents: &[u8]) -> std::io::Result<tempfile::NamedTempFile> {
    let mut draft = draft_of(path)?;
    draft.write_all(contents).map(|()| draft)
}

/// Creates or replaces any file, whole or not at all.
pub fn write_whole(path: &Path, contents: &str) -> std::io::Result<()> {
    let draft = filled_draft(path, contents.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
