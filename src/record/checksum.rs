//! What tells a file from one that was cut short or changed.

use std::io::Write;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// A file as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksum {
    /// Its length.
    pub bytes: u64,
    /// Its 64-bit XXH3 hash, in hexadecimal.
    pub xxh3: String,
}

/// The checksum of the bytes so far.
#[derive(Default)]
pub struct Summing {
    bytes: u64,
    hash: Box<Xxh3Default>,
}

impl Summing {
    pub fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.hash.update(bytes);
    }

    pub fn checksum(&self) -> Checksum {
        Checksum { bytes: self.bytes, xxh3: format!("{:016x}", self.hash.digest()) }
    }
}

impl Write for Summing {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl std::fmt::Debug for Summing {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.checksum().fmt(out)
    }
}
