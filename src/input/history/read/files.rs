//! From paths to records, in parallel and in a fixed order.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::job::{self, Job, Schemas};
use super::job_conf::{self, JobConf};
use super::log::{self, Log};
use super::spark::{self, SparkLog};
use super::stream::{self, Damage};
use crate::input::history::ids::AppId;
use crate::model::{Error, Result};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const ZIPPED_RESPONSE: Damage = Damage::new("REST response in a zip, which is read only once it is unpacked");

/// What one file holds.
pub enum Content {
    Log(Box<Log>),
    Job(Box<Job>),
    JobConf(AppId, Box<JobConf>),
    Spark(Box<SparkLog>),
    /// A REST response, which has a reader among the trace formats.
    Response,
    Other,
}

pub struct FileRecord {
    /// A file in a zip is named as if the zip were a folder.
    pub path: PathBuf,
    pub bytes: u64,
    pub content: Content,
    pub damage: Option<Damage>,
}

/// Whether a path is a folder, a zip or a file that only the history's readers know.
pub fn is_history(path: &Path) -> bool {
    let by_content = |(head, _): (Vec<u8>, _)| {
        head.starts_with(ZIP_MAGIC) && !is_spreadsheet(path)
            || job::recognises(&head)
            || spark::recognises(&head)
            || log::recognises(&head)
            || job_conf::recognises(&head) && looks_like_history(path)
    };
    path.is_dir() || path.is_file() && File::open(path).and_then(stream::open).is_ok_and(by_content)
}

/// These are zips too.
fn is_spreadsheet(path: &Path) -> bool {
    path.extension().is_some_and(|own| ["xlsx", "ods"].iter().any(|known| own.eq_ignore_ascii_case(known)))
}

/// Whether a file has a name that Hadoop or Spark gives to history, or to what lies beside it.
pub fn looks_like_history(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.contains(".jhist")
        || name.contains("resourcemanager") && name.contains(".log")
        || ["job_", "application_"].iter().any(|prefix| AppId::within(prefix, name.as_bytes()).is_some())
}

/// Files that lie beside history and hold none.
fn is_companion(name: &str) -> bool {
    name.starts_with("appstatus_") || name.ends_with(".crc") || name.ends_with(".summary")
}

fn is_response(head: &[u8]) -> bool {
    let inside = head.trim_ascii_start().strip_prefix(b"{").unwrap_or_default().trim_ascii_start();
    let keys = ["\"apps\"", "\"app\"", "\"nodes\"", "\"node\""];
    let value = keys
        .iter()
        .find_map(|key| inside.strip_prefix(key.as_bytes())?.trim_ascii_start().strip_prefix(b":"));
    // A list under such a key is a topology for SLS.
    value.is_some_and(|value| !value.trim_ascii_start().starts_with(b"["))
}

/// Reads all files under the paths. `progress` is told the bytes that are done, and the bytes in all.
pub fn read_all(paths: &[PathBuf], progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Vec<FileRecord>> {
    let mut files = Vec::new();
    for path in paths {
        path.metadata().map_err(|error| Error::io(path, error))?;
        for entry in WalkDir::new(path).follow_links(true) {
            match entry {
                // A pipe is read only if it is named: one in a folder might never end.
                Ok(entry)
                    if entry.file_type().is_file() || entry.depth() == 0 && !entry.file_type().is_dir() =>
                {
                    files.push((entry.metadata().map_or(0, |file| file.len()), entry.into_path()));
                }
                Err(error) if error.loop_ancestor().is_none() => {
                    files.extend(error.path().map(|path| (0, path.into())))
                }
                _ => {}
            }
        }
    }
    files.sort_unstable_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    files.dedup();
    let (all_bytes, done_bytes) = (files.iter().map(|(bytes, _)| bytes).sum(), AtomicU64::new(0));
    let schemas = Schemas::default();
    // Threads take the largest file that is left, so that they end together.
    let records = files.into_iter().par_bridge().flat_map_iter(|(bytes, path)| {
        let records = read_file(path, bytes, &schemas);
        progress(done_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes, all_bytes);
        records
    });
    let mut records: Vec<_> = records.collect();
    records.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(records)
}

fn read_file(path: PathBuf, bytes: u64, schemas: &Schemas) -> Vec<FileRecord> {
    let unreadable =
        |path| FileRecord { path, bytes, content: Content::Other, damage: Some(Damage::UNREADABLE) };
    let read = || -> io::Result<_> {
        let (mut file, mut magic) = (File::open(&path)?, Vec::new());
        (&mut file).take(ZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        if magic != ZIP_MAGIC {
            return Ok(vec![read_stream(magic.chain(file), path.clone(), bytes, schemas)]);
        }
        let mut zip = zip::ZipArchive::new(BufReader::new(file))?;
        let members = zip.len();
        let member = |index| match zip.by_index(index) {
            Ok(member) if member.is_dir() => None,
            Ok(member) => {
                let inner = path.join(member.name().unwrap_or_default().trim_start_matches('/'));
                let bytes = member.compressed_size();
                let record = read_stream(member, inner, bytes, schemas);
                Some(match record.content {
                    Content::Response => {
                        FileRecord { content: Content::Other, damage: Some(ZIPPED_RESPONSE), ..record }
                    }
                    _ => record,
                })
            }
            Err(_) => Some(FileRecord { bytes: 0, ..unreadable(path.clone()) }),
        };
        Ok((0..members).filter_map(member).collect())
    };
    read().unwrap_or_else(|_| vec![unreadable(path)])
}

fn read_stream(packed: impl Read + Send, path: PathBuf, bytes: u64, schemas: &Schemas) -> FileRecord {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (content, outcome) = match stream::open(packed) {
        Err(_) => (Content::Other, Err(Damage::UNREADABLE)),
        Ok((head, mut input)) if job::recognises(&head) => {
            let (job, outcome) = job::read(&mut input, schemas);
            (Content::Job(Box::new(job)), outcome)
        }
        Ok((head, mut input)) if spark::recognises(&head) => {
            let (log, outcome) = spark::read(&mut input, &name);
            (Content::Spark(Box::new(log)), outcome)
        }
        Ok((head, mut input)) if job_conf::recognises(&head) => {
            let (conf, outcome) = job_conf::read(&mut input, &name);
            (conf.map_or(Content::Other, |(id, conf)| Content::JobConf(id, Box::new(conf))), outcome)
        }
        Ok((head, _)) if is_response(&head) => (Content::Response, Ok(())),
        Ok((head, mut input)) if log::recognises(&head) => {
            let (log, outcome) = log::read(&mut input);
            (Content::Log(Box::new(log)), outcome)
        }
        Ok(_) if looks_like_history(&path) && !is_companion(&name) => (
            Content::Other,
            Err(Damage::new("file that is empty, damaged at its start, or in an unknown codec")),
        ),
        Ok(_) => (Content::Other, Ok(())),
    };
    FileRecord { path, bytes, content, damage: outcome.err() }
}
