//! Rows of cells, as programs and spreadsheets write them.

use std::cell::Cell;

use csv_core::ReadRecordResult;

use super::amounts::{digits, plain_number, whole_ms};
use super::file::TraceFile;
use crate::input::json::CUT_SHORT;
use crate::input::text::Text;
use crate::model::{Error, FileId, Millis, Origin, Result, limits};

/// A blank stands for any run of blanks and tabs.
pub const SEPARATORS: [u8; 5] = *b"\t,;| ";
/// Stands for a column that a table lacks; its cells read as empty.
pub const ABSENT: usize = usize::MAX;

const AMBIGUOUS: &str = "is ambiguous, as its mark may part thousands or decimals: write it without a mark for thousands, or with other than three decimals";
const MIXED_MARKS: &str = "and a number above it leave a doubt: one has a decimal comma, and the other a mark that may part thousands or decimals. Write all with a decimal point and no other mark";

/// The cells of one row.
#[derive(Default)]
pub struct Row {
    text: String,
    /// Each cell's start and end in `text`, then stale entries.
    bounds: Vec<u32>,
    cells: usize,
    separator: u8,
    /// Whether a number so far, such as `1,500` or `1.500`, was read as if decimals followed a point.
    assumed_point: Cell<bool>,
    /// Whether one so far, such as `2,25`, could only have decimals after a comma.
    showed_comma: Cell<bool>,
    /// Takes long to build, and only rows with quotes need it.
    unquoter: Option<Box<csv_core::Reader>>,
}

impl Row {
    /// Splits a record. False if it ends inside quotes.
    pub fn split(&mut self, record: &str, separator: u8) -> bool {
        if std::mem::replace(&mut self.separator, separator) != separator {
            self.unquoter = None;
        }
        self.text.clear();
        if separator != b' ' && memchr::memchr(b'"', record.as_bytes()).is_some() {
            return self.split_quoted(record);
        }
        self.text.push_str(record);
        // Cells are too short for a search or a branch to pay. So each byte is written down as a bound,
        // and `next` moves on, which keeps it, only where a cell starts or ends.
        self.bounds.resize(self.bounds.len().max(2 * record.len() + 3), 0);
        let (bounds, mut next) = (&mut self.bounds[..], 0);
        if separator == b' ' {
            let mut was_in_cell = 0;
            for (at, byte) in record.bytes().enumerate() {
                bounds[next] = at as u32;
                let in_cell = usize::from(byte > b' ');
                next += in_cell ^ std::mem::replace(&mut was_in_cell, in_cell);
            }
        } else {
            (bounds[0], next) = (0, 1);
            // Only a cell's start is stored in this loop; the ends follow from the starts.
            for (at, byte) in record.bytes().enumerate() {
                bounds[next + 1] = at as u32 + 1;
                next += 2 * usize::from(byte == separator);
            }
            for end in 0..next / 2 {
                bounds[2 * end + 1] = bounds[2 * end + 2] - 1;
            }
        }
        bounds[next] = record.len() as u32;
        self.cells = next.div_ceil(2);
        true
    }

    fn split_quoted(&mut self, record: &str) -> bool {
        let build = || Box::new(csv_core::ReaderBuilder::new().delimiter(self.separator).build());
        let unquoter = self.unquoter.get_or_insert_with(build);
        unquoter.reset();
        let input = [record.as_bytes(), b"\n"].concat();
        let cells = memchr::memchr_iter(self.separator, &input).count() + 1;
        let (mut text, mut ends) = (vec![0; input.len() + 1], vec![0; cells + 1]);
        let (result, _, length, cells) = unquoter.read_record(&input, &mut text, &mut ends);
        self.text.push_str(&String::from_utf8_lossy(&text[..length]));
        self.bounds = [0].into_iter().chain(ends[..cells].iter().flat_map(|end| [*end as u32; 2])).collect();
        self.cells = cells;
        result == ReadRecordResult::Record
    }

    pub fn is_split_at_blanks(&self) -> bool {
        self.separator == b' '
    }

    pub fn len(&self) -> usize {
        self.cells
    }

    #[inline(always)]
    fn untrimmed(&self, index: usize) -> &str {
        if index >= self.cells {
            return "";
        }
        self.text.get(self.bounds[2 * index] as usize..self.bounds[2 * index + 1] as usize).unwrap_or("")
    }

    /// A cell without the blanks around it; empty beyond the row's end.
    #[inline(always)]
    pub fn cell(&self, index: usize) -> &str {
        let cell = self.untrimmed(index);
        let plain = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        if cell.is_empty() || plain(cell.as_bytes().first()) && plain(cell.as_bytes().last()) {
            cell
        } else {
            cell.trim()
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.cell(index))
    }

    /// The column with a heading, whatever its letter case and punctuation; or [`ABSENT`].
    pub fn column(&self, heading: &str) -> usize {
        self.cells().position(|cell| letters(cell).eq(letters(heading))).unwrap_or(ABSENT)
    }

    /// A cell as some number, to tell numbers from words.
    pub fn peek(&self, index: usize) -> Option<f64> {
        let cell = self.cell(index);
        plain_number(cell).or_else(|| {
            let (point, comma) = local_numbers(cell);
            point.or(comma)
        })
    }

    /// A cell as a number; `None` if it is empty.
    #[inline(always)]
    pub fn number(&self, index: usize, what: &str) -> Result<Option<f64>> {
        digits(self.untrimmed(index)).map_or_else(|| self.spelt_number(index, what), |whole| Ok(Some(whole)))
    }

    fn spelt_number(&self, index: usize, what: &str) -> Result<Option<f64>> {
        let cell = self.cell(index);
        let may_mark_thousands = cell.len() > 4
            && cell.as_bytes()[cell.len() - 4] == b'.'
            && !cell.starts_with('0')
            && cell.len() < 8;
        let refuse = |cause| Err(Error::new(format!("{what} `{cell}` {cause}")));
        let number = match plain_number(cell) {
            // Once is enough to learn that a point was assumed.
            Some(number) if !may_mark_thousands || self.assumed_point.get() && self.separator != b';' => {
                return Ok(Some(number));
            }
            _ if cell.is_empty() => return Ok(None),
            // A file with commas between its cells comes from a place with decimal points.
            plain => match local_numbers(cell) {
                (Some(point), Some(comma)) if point != comma => {
                    if self.separator == b';' || self.separator != b',' && plain.is_none() {
                        return refuse(AMBIGUOUS);
                    }
                    self.assumed_point.set(true);
                    point
                }
                (Some(point), _) => point,
                (None, Some(comma)) => {
                    self.showed_comma.set(true);
                    comma
                }
                (None, None) => return refuse("is not a number"),
            },
        };
        if self.assumed_point.get() && self.showed_comma.get() {
            return refuse(MIXED_MARKS);
        }
        Ok(Some(number))
    }

    /// A cell that must hold a number of zero or more.
    #[inline(always)]
    pub fn amount(&self, index: usize, what: &str) -> Result<f64> {
        match self.number(index, what)? {
            Some(amount) if amount >= 0.0 => Ok(amount),
            other => Err(no_amount(what, other)),
        }
    }

    /// A cell that must hold a time in seconds.
    #[inline]
    pub fn seconds_as_ms(&self, index: usize, what: &str) -> Result<Millis> {
        whole_ms(self.amount(index, what)? * 1000.0, what)
    }
}

#[cold]
fn no_amount(what: &str, found: Option<f64>) -> Error {
    Error::new(format!("{what} is {}", if found.is_some() { "negative" } else { "empty" }))
}

/// The letters and digits of a heading, in lower case.
pub fn letters(heading: &str) -> impl Iterator<Item = char> {
    heading.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
}

/// A number that may have its thousands marked, as read with a decimal point and with a decimal comma.
#[cold]
fn local_numbers(cell: &str) -> (Option<f64>, Option<f64>) {
    let grouped = |whole: &str, mark: &[char]| {
        let mut groups = whole.trim_start_matches('-').split(mark);
        let first =
            groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'));
        first && groups.all(|group| group.len() == 3)
    };
    let read = |decimal: char, thousands: char| {
        let marks = [thousands, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let digits = whole.replace(marks, "");
        let point = if fraction.is_empty() { "" } else { "." };
        (digits == whole || grouped(whole, &marks))
            .then(|| plain_number(&format!("{digits}{point}{fraction}")))?
    };
    (read('.', ','), read(',', '.'))
}

/// The rows of a file, without blank ones, remarks and a last row of totals.
pub struct Table {
    text: Text,
    separator: u8,
    file: FileId,
    line: u64,
    /// The cells that each row must have.
    width: usize,
    header: Vec<String>,
    /// The lines above the table.
    pub preamble: String,
    pub row: Row,
}

impl Table {
    /// A table without a header, whose rows have at least `width` cells.
    pub fn open(source: &mut TraceFile, width: usize) -> Result<Self> {
        let (mut text, mut preamble) = (source.text()?, String::new());
        let above = text.window().get(..source.layout.offset).unwrap_or_default();
        for _ in 0..above.replace("\r\n", "\n").matches(['\n', '\r']).count() {
            preamble.extend([text.next_line()?.map_or("", |(line, _)| line), "\n"]);
        }
        let (separator, file, row) = (source.layout.separator, source.file, Row::default());
        Ok(Self { text, separator, file, line: 0, width, header: Vec::new(), preamble, row })
    }

    /// A table whose header is now in `row`.
    pub fn with_header(source: &mut TraceFile) -> Result<Self> {
        let mut table = Self::open(source, 0)?;
        table.advance()?;
        table.header = table.row.cells().map(str::to_owned).collect();
        table.width = table.header.iter().rposition(|heading| !heading.is_empty()).map_or(0, |last| last + 1);
        Ok(table)
    }

    /// The text that has been read beyond the current row.
    pub fn ahead(&self) -> &str {
        self.text.window()
    }

    /// Gives an error the place of the current row.
    pub fn locate(&self, error: Error) -> Error {
        self.text.locate(error, self.line)
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        self.locate(Error::new(cause))
    }

    /// Reads rows until `take` makes something of one. Its errors get the row's place.
    #[inline]
    pub fn find<T>(&mut self, mut take: impl FnMut(&Row, Origin) -> Result<Option<T>>) -> Result<Option<T>> {
        while self.advance()? {
            let origin = Origin { file: self.file, line: self.line };
            if let Some(found) = take(&self.row, origin).map_err(|error| self.locate(error))? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn advance(&mut self) -> Result<bool> {
        while let Some((record, line)) = self.text.next_line()? {
            self.line = line;
            let first = record.trim_ascii_start().bytes().next();
            if first == Some(b';') && self.separator != b';' {
                continue;
            }
            if !self.row.split(record, self.separator) {
                let record = record.to_owned();
                self.finish_quoted(record)?;
            }
            let (row, cells) = (&self.row, self.row.len());
            let remark =
                first == Some(b'#') && (cells < self.width || self.header.is_empty() && self.width > 0);
            // Files that were joined end to end repeat their header.
            let lead = row.cell(0);
            let header =
                self.header.first().is_some_and(|heading| heading == lead) && row.cells().eq(&self.header);
            let total = ["total", "totals", "grand total"].iter().any(|word| lead.eq_ignore_ascii_case(word))
                && self.text.window().bytes().all(|byte| byte <= b' ' || byte == self.separator);
            if remark || header || total || lead.is_empty() && row.cells().all(str::is_empty) {
                continue;
            }
            if cells < self.width {
                return Err(self
                    .error(format!("this row has {cells} of {} columns", self.width))
                    .help(CUT_SHORT));
            }
            if !self.header.is_empty() && (self.header.len()..cells).any(|index| !row.cell(index).is_empty())
            {
                let cause = format!("this row has {cells} columns, and the header has {}", self.header.len());
                return Err(self.error(cause).help("put quotes around a cell that holds the separator"));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// Reads on to the end of a quoted cell that holds line ends.
    #[cold]
    fn finish_quoted(&mut self, mut record: String) -> Result<()> {
        while record.len() <= limits::LINE_BYTES
            && let Some((line, _)) = self.text.next_line()?
        {
            record.extend(["\n", line]);
            if line.matches('"').count() % 2 == 1 {
                if self.row.split(&record, self.separator) {
                    return Ok(());
                }
                break;
            }
        }
        Err(self.error("a quote in this row is not closed"))
    }
}
