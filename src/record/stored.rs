//! A result folder's JSON files, which carry a version.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::summary::Summary;
use crate::model::{Error, Place, Result, require_known_version};

/// Enough of a stored file to tell whether the rest can be understood.
#[derive(Deserialize)]
pub(crate) struct Versioned {
    pub format_version: u64,
}

/// A JSON file, if the folder has it.
pub(super) fn json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<Option<T>> {
    let path = folder.join(name);
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| Error::io(&path, error))?,
    };
    let damaged = |error| Place::file(&path).error(error).about("not as yarnsim wrote it");
    let Versioned { format_version } = serde_json::from_slice(&bytes).map_err(damaged)?;
    require_known_version(format_version, Summary::FORMAT_VERSION)
        .map_err(|error| error.at(&Place::file(&path)))?;
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}
