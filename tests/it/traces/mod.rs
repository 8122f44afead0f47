//! Traces of every format, through `trace::open`, `yarnsim inspect` and `yarnsim convert`.

mod commands;
mod damage;
mod data_frames;
mod events;
mod files;
mod formats;
mod job_table;
mod rest;
mod saved;

use std::path::PathBuf;

use serde_json::Value;
use yarnsim::input::trace::{self, Model};
use yarnsim::model::{Catalog, Result};

use crate::support::{Folder, checkout};

/// Every sample under `traces/`.
fn samples() -> Vec<PathBuf> {
    let files = std::fs::read_dir(checkout("traces")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = files.filter(|path| path.is_file() && !path.ends_with("README.md")).collect();
    files.sort();
    assert!(files.len() >= 15);
    files
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(checkout("traces").join(name)).unwrap()
}

/// A file of `tests/faults/files`.
fn fault(name: &str) -> Vec<u8> {
    std::fs::read(checkout("tests/faults/files").join(name)).unwrap()
}

/// Files as the lines of an event trace.
fn try_read(files: &[PathBuf], settings: &[&str]) -> Result<Vec<Value>> {
    let settings: Vec<_> = settings.iter().map(|setting| setting.to_string()).collect();
    let catalog = Catalog::default();
    let events = trace::open(files, None, &Model::from_settings(&settings)?, 0, &catalog)?.events;
    let line = |event| {
        let mut line = Vec::new();
        trace::write_event(&mut line, &event, &catalog).unwrap();
        serde_json::from_slice(&line).unwrap()
    };
    events.map(|event| event.map(line)).collect()
}

fn read_samples(names: &[&str], settings: &[&str]) -> Vec<Value> {
    try_read(&names.iter().map(|name| checkout("traces").join(name)).collect::<Vec<_>>(), settings).unwrap()
}

fn read(contents: impl AsRef<[u8]>) -> Vec<Value> {
    try_read(&[Folder::new().write("trace", contents)], &[]).unwrap()
}

#[track_caller]
fn assert_refused(contents: impl AsRef<[u8]>, parts: &[&str]) {
    let message = try_read(&[Folder::new().write("trace", contents)], &[]).unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

fn of_kind(events: &[Value], kind: &str) -> Vec<Value> {
    events.iter().filter(|event| event["event"] == kind).cloned().collect()
}

/// The value at a JSON pointer in each event, as one list.
fn column(events: &[Value], pointer: &str) -> Value {
    events.iter().map(|event| event.pointer(pointer).cloned().unwrap_or_default()).collect()
}
