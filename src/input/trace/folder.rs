//! A folder as the files of one trace.

use std::path::{Path, PathBuf};

use crate::input::history::is_history;
use crate::model::{Error, Place, Result};

/// Hidden files, Hadoop's markers such as `_SUCCESS`, and what comes with a download.
const OTHER_STARTS: [&str; 4] = [".", "_", "readme", "license"];
const OTHER_ENDS: [&str; 4] = [".md", ".xml", ".xlsx", ".ods"];

/// The paths, with each folder replaced by the traces in it and below it, in order of name. A folder
/// with a cluster's history stays.
pub fn files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let before = files.len();
        if path.is_dir() {
            gather(path, &mut files)?
        } else {
            files.push(path.clone())
        }
        // A history has its own way through a folder, which keeps configurations and passes over the rest.
        if path.is_dir() && files[before..].iter().any(|file| is_history(file)) {
            files.splice(before.., [path.clone()]);
        }
        if files.len() == before {
            let help = "Hadoop's configuration goes to --conf, or to `yarnsim validate`";
            return Err(Place::file(path).error("this folder holds no trace").help(help));
        }
    }
    Ok(files)
}

fn gather(folder: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(|error| Error::io(folder, error))?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let (name, path) = (entry.file_name().to_string_lossy().to_lowercase(), entry.path());
        if OTHER_STARTS.iter().any(|start| name.starts_with(start))
            || OTHER_ENDS.iter().any(|end| name.ends_with(end))
        {
            continue;
        }
        // A link to a folder is not followed, as it may lead in a circle.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            gather(&path, files)?;
        } else if path.is_file() {
            files.push(path);
        }
    }
    Ok(())
}
