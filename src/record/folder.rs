use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use crate::model::{Error, Result};

const MARKER: &str = "INCOMPLETE";
const MARKER_TEXT: &str = "yarnsim has not finished writing this folder. Do not rely on the files in it.\n";
const FAILED_TEXT: &str =
    "The command that was writing this folder failed. Do not rely on the files in it.\n";
const DEFAULT_PARENT: &str = "reports/runs";

/// Every result folder holds the marker, a sweep's journal, or a JSON file with one of these stems.
const INDEXES: [&str; 6] = ["summary", "compare", "check", "plan", "explain", "sweep"];
/// The stems of the other files that commands write. Nothing else is ever replaced.
const OTHER_FILES: &str =
    "heartbeats apps queues decisions report growth means runs jobruntime realtimetrack";

fn is_index(file: &Path) -> bool {
    let mut names = INDEXES.iter().map(|stem| format!("{stem}.json"));
    file.ends_with(MARKER) || file.ends_with("runs.jsonl") || names.any(|name| file.ends_with(name))
}

fn is_ours(file: &Path) -> bool {
    let [stem, extension] = [file.file_stem(), file.extension()].map(Option::unwrap_or_default);
    INDEXES.into_iter().chain(OTHER_FILES.split(' ')).chain([MARKER]).any(|known| stem == known)
        && ["", "json", "jsonl", "csv", "html", "md", "xml"].iter().any(|known| extension == *known)
}

/// A folder of results. It holds a file named `INCOMPLETE` from its creation until
/// [`finish`](Self::finish), so a run that is cut short cannot pass for a whole one.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// Whether it holds nothing worth keeping if it is dropped now.
    disposable: bool,
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.disposable {
            // If even this fails, the marker that is there already says enough.
            let _ = fs::write(self.path.join(MARKER), FAILED_TEXT);
        }
    }
}

impl Folder {
    /// Claims a new or empty folder or that of a command that failed. With `replace`, it may hold
    /// earlier results, but nothing else.
    pub fn create(path: &Path, replace: bool) -> Result<Self> {
        let failed = |error| Error::io(path, error);
        fs::create_dir_all(path).map_err(failed)?;
        let replace =
            replace || fs::read(path.join(MARKER)).is_ok_and(|marker| marker == FAILED_TEXT.as_bytes());
        let entries = fs::read_dir(path).map_err(failed)?;
        let earlier: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect().map_err(failed)?;
        if !earlier.is_empty() && !replace {
            return Err(Error::io(path, "the folder is not empty")
                .help("choose another --out, or pass --force to replace earlier results"));
        }
        // A lone `apps.csv` or `plan.md` is more likely the user's own.
        let is_results = earlier.iter().any(|file| is_index(file));
        if let Some(foreign) = earlier.iter().find(|file| !is_results || !is_ours(file) || file.is_dir()) {
            let cause = "this is not one of yarnsim's results, so its folder is not replaced";
            return Err(Error::io(foreign, cause).help("choose another --out"));
        }
        let mut folder = Self { path: path.to_owned(), disposable: false };
        // Of two runs that race for one empty folder, only one can create the marker.
        if !replace {
            folder.file(MARKER)?;
        }
        fs::write(path.join(MARKER), MARKER_TEXT).map_err(failed)?;
        for file in earlier.iter().filter(|file| !file.ends_with(MARKER)) {
            fs::remove_file(file).map_err(|error| Error::io(file, error))?;
        }
        folder.disposable = true;
        Ok(folder)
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
        fs::write(path.join(MARKER), MARKER_TEXT).map_err(|error| Error::io(path, error))?;
        Ok(Self { path: path.to_owned(), disposable: false })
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

    /// Writes a file in it, whole or not at all.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path.join(name);
        // Without its extension the draft is still a file that a later `create` may replace.
        let draft = path.with_extension("");
        fs::write(&draft, contents)
            .and_then(|()| fs::rename(&draft, &path))
            .map_err(|error| Error::io(path, error))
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
    tempfile::Builder::new()
        .prefix(".yarnsim-")
        .suffix(".partial")
        .make_in(path.parent().unwrap_or(path), create)
}

/// Creates or replaces any file, whole or not at all.
pub fn write_whole(path: &Path, contents: &str) -> std::io::Result<()> {
    let mut draft = draft_of(path)?;
    draft.write_all(contents.as_bytes()).and_then(|()| draft.as_file().sync_all())?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}
