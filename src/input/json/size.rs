//! Refuses JSON that would take far more memory than its text, before it is read.
//!
//! Marks inside strings are counted too, which is fast and errs only near a limit.

use crate::model::{Error, Result, limits};

/// A record that is no longer than this is within the limits.
pub const SMALL_RECORD_BYTES: usize = limits::RECORD_OBJECTS;

pub fn check_record(json: &str) -> Result<()> {
    check(json, b'{', limits::RECORD_OBJECTS, "objects")?;
    check(json, b',', limits::RECORD_VALUES, "values")
}

pub fn check_document(json: &str) -> Result<()> {
    check(json, b',', limits::DOCUMENT_VALUES, "values")
}

fn check(json: &str, mark: u8, limit: usize, what: &str) -> Result<()> {
    if memchr::memchr_iter(mark, json.as_bytes()).count() > limit {
        return Err(Error::limit(format!("this JSON has more than the limit of {limit} {what}")));
    }
    Ok(())
}
