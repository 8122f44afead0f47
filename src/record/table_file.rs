//! A table on disk: `NAME.csv`, or `NAME.csv.zst` if it is compressed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

const COMPRESSED: &str = "zst";
/// Lower levels are hardly faster on these tables, and higher ones hardly smaller.
const LEVEL: i32 = 1;

/// The name of a table's compressed file.
pub fn compressed_name(table: &str) -> String {
    format!("{table}.{COMPRESSED}")
}

pub fn is_compressed(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == COMPRESSED)
}

/// The file that holds a folder's table, such as `apps.csv`. If there is none, the plain one's path.
pub fn table_path(folder: &Path, table: &str) -> PathBuf {
    let [plain, compressed] = [folder.join(table), folder.join(compressed_name(table))];
    if !plain.exists() && compressed.exists() { compressed } else { plain }
}

/// A table's text.
pub fn open(file: &Path) -> io::Result<Box<dyn Read>> {
    let bytes = File::open(file)?;
    Ok(if is_compressed(file) { Box::new(zstd::Decoder::new(bytes)?) } else { Box::new(bytes) })
}

/// The bytes that some files have taken, which another thread may watch.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn bytes(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

struct Metered(File, Meter);

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.0.fetch_add(written as u64, Ordering::Relaxed);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

enum Sink {
    Plain(Metered),
    Compressed(zstd::Encoder<'static, Metered>),
}

/// A table's file while it is written.
pub struct TableFile(Sink);

impl TableFile {
    /// The file must not exist yet. Its name says whether it is compressed.
    pub fn create(path: &Path, meter: &Meter) -> io::Result<Self> {
        let file = Metered(File::create_new(path)?, meter.clone());
        if !is_compressed(path) {
            return Ok(Self(Sink::Plain(file)));
        }
        let mut encoder = zstd::Encoder::new(file, LEVEL)?;
        encoder.include_checksum(true)?;
        Ok(Self(Sink::Compressed(encoder)))
    }

    pub fn write(&mut self, text: &[u8]) -> io::Result<()> {
        match &mut self.0 {
            Sink::Plain(file) => file.write_all(text),
            Sink::Compressed(encoder) => encoder.write_all(text),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.0 {
            Sink::Plain(_) => Ok(()),
            Sink::Compressed(encoder) => encoder.finish().map(drop),
        }
    }
}

impl std::fmt::Debug for TableFile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("TableFile").finish_non_exhaustive()
    }
}
