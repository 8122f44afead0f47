use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::checksum::{Checksum, Summing};
use super::folder::Folder;
use super::table_file::TableFile;
use crate::model::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

/// A CSV file being written, a cell at a time. A run writes millions of rows of numbers, which need
/// none of a general CSV writer's work for each cell.
#[derive(Debug, Default)]
pub struct Sheet {
    /// By default there is none, and rows are [taken](Self::take_row) from it.
    file: Option<TableFile>,
    name: String,
    path: PathBuf,
    buffer: Vec<u8>,
    sum: Option<Summing>,
}

fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r'])
}

/// A cell's text without the `'` that [`Sheet::text`] put before it.
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

impl Sheet {
    /// Creates a file in a result folder, whose columns are these, apart by blanks, and then `more`.
    pub fn create(folder: &Folder, name: &str, columns: &str, more: &[&str]) -> Result<Self> {
        let ((file, path), buffer) = (folder.table(name)?, Vec::with_capacity(2 * BUFFER_BYTES));
        let mut sheet = Self { file: Some(file), name: name.to_owned(), path, buffer, sum: None };
        columns.split_whitespace().chain(more.iter().copied()).fold(&mut sheet, Self::text).end_row()?;
        Ok(sheet)
    }

    /// Has it keep a checksum. Call this before the first row.
    pub fn summed(self) -> Self {
        Self { sum: Some(Summing::default()), ..self }
    }

    /// A whole number.
    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.buffer.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        self.blank()
    }

    /// A count, which is usually a single digit.
    #[inline]
    pub fn count(&mut self, count: u64) -> &mut Self {
        if count >= 10 {
            return self.number(count);
        }
        self.buffer.extend_from_slice(&[b'0' + count as u8, b',']);
        self
    }

    /// A whole number, or an empty cell.
    #[inline]
    pub fn optional(&mut self, number: Option<impl itoa::Integer>) -> &mut Self {
        match number {
            Some(number) => self.number(number),
            None => self.blank(),
        }
    }

    /// A number that is not negative, to three decimal places, or an empty cell.
    #[inline]
    pub fn thousandths(&mut self, value: Option<f64>) -> &mut Self {
        if let Some(all) = value.map(|value| (value * 1000.0 + 0.5) as u64) {
            self.buffer.extend_from_slice(itoa::Buffer::new().format(all / 1000).as_bytes());
            self.buffer.push(b'.');
            self.buffer.extend([all / 100, all / 10, all].map(|digits| b'0' + (digits % 10) as u8));
        }
        self.blank()
    }

    /// A value of our own, such as a decimal number, that needs no quoting.
    pub fn plain(&mut self, value: impl Display) -> &mut Self {
        self.buffer.extend_from_slice(value.to_string().as_bytes());
        self.blank()
    }

    /// Decimal numbers, each of which may be missing.
    pub fn decimals(&mut self, values: impl IntoIterator<Item = Option<f64>>) -> &mut Self {
        values.into_iter().fold(self, |sheet, value| match value {
            Some(value) => sheet.plain(value),
            None => sheet.blank(),
        })
    }

    /// An empty cell.
    #[inline]
    pub fn blank(&mut self) -> &mut Self {
        self.buffer.push(b',');
        self
    }

    /// Text. If a spreadsheet would take it for a formula, it gets a leading `'`.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        let special = |byte: u8| byte < b' ' || matches!(byte, b'"' | b',' | b';');
        if text.bytes().any(special) || text.starts_with(['=', '+', '-', '@', ' ']) {
            self.guarded(text);
        } else {
            self.buffer.extend_from_slice(text.as_bytes());
        }
        self.blank()
    }

    #[cold]
    fn guarded(&mut self, text: &str) {
        let formula = is_formula(text);
        let cell = format!("\"{}{}\"", if formula { "'" } else { "" }, text.replace('"', "\"\""));
        self.buffer.extend_from_slice(cell.as_bytes());
    }

    /// Ends a row of at least one cell.
    #[inline]
    pub fn end_row(&mut self) -> Result<()> {
        if let Some(last) = self.buffer.last_mut() {
            *last = b'\n';
        }
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// In place of ending a row: gives it, without an end of line.
    pub fn take_row(&mut self) -> String {
        self.buffer.pop();
        let row = String::from_utf8_lossy(&self.buffer).into_owned();
        self.buffer.clear();
        row
    }

    fn flush(&mut self) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        file.write(&self.buffer).map_err(|error| unwritten(&self.path, error))?;
        self.sum.iter_mut().for_each(|sum| sum.add(&self.buffer));
        self.buffer.clear();
        Ok(())
    }

    /// Writes what is left. Without this call, rows are lost.
    pub fn finish(self) -> Result<()> {
        self.seal().map(drop)
    }

    /// As [`finish`](Self::finish), and gives the table's name and its text's checksum if it kept one.
    pub fn seal(mut self) -> Result<Option<(String, Checksum)>> {
        self.flush()?;
        self.file.map_or(Ok(()), TableFile::finish).map_err(|error| unwritten(&self.path, error))?;
        Ok(self.sum.map(|sum| (self.name, sum.checksum())))
    }
}

fn unwritten(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
            Error::io(path, error).help("write to a disk with more room; --compress makes tables smaller")
        }
        _ => Error::io(path, error),
    }
}
