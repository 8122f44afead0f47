//! What the JSON readers share.

use std::fmt;
use std::io::Read;
use std::marker::PhantomData;

use json_comments::StripComments;
use serde::de::{DeserializeOwned, IgnoredAny, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::de::{IoRead, StrRead};

use super::amounts::plain_number;
use super::file::TraceFile;
use crate::input::json::{self, CUT_SHORT, size};
use crate::input::text::Text;
use crate::model::units::as_text;
use crate::model::{Error, FileId, Name, Origin, Result, limits};

/// The JSON objects of a file, written back to back or as one list. Comments are allowed.
pub struct Records {
    text: Text,
    file: FileId,
    in_list: bool,
}

impl Records {
    pub fn open(source: &mut TraceFile) -> Result<Self> {
        Ok(Self { text: source.text()?, file: source.file, in_list: false })
    }

    /// Reads objects until `take` makes something of one. Its errors get the object's place.
    pub fn find<R: DeserializeOwned, T>(
        &mut self,
        mut take: impl FnMut(R, Origin) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        while let Some((record, origin)) = self.next()? {
            let place = |error: Error| error.at(&self.text.place().line(origin.line));
            if let Some(found) = take(record, origin).map_err(place)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The next object, and the line on which it starts.
    fn next<T: DeserializeOwned>(&mut self) -> Result<Option<(T, Origin)>> {
        loop {
            match (self.skip_blanks()?, self.in_list) {
                (Some(b'['), false) | (Some(b']'), true) => self.in_list = !self.in_list,
                (Some(b','), _) => {}
                (Some(_), _) => break,
                (None, false) => return Ok(None),
                (None, true) => {
                    return Err(self.text.position().error("the list is not closed").help(CUT_SHORT));
                }
            }
            self.text.consume(1);
        }
        let origin = Origin { file: self.file, line: self.text.line() };
        match self.peek()? {
            Ok((record, bytes)) => {
                self.text.consume(bytes);
                Ok(record.map(|record| (record, origin)))
            }
            Err(refusal) => {
                let bytes = self.peek::<IgnoredAny>()?.map_or(self.text.window().len(), |(_, bytes)| bytes);
                let record = &self.text.window()[..bytes];
                Err(json::explain(record, &self.text.position(), &refusal, PhantomData::<T>))
            }
        }
    }

    /// Moves on to the next byte that is neither blank nor in a comment, and gives it.
    #[expect(clippy::unbuffered_bytes, reason = "it is in memory, and only the comment is to be read")]
    fn skip_blanks(&mut self) -> Result<Option<u8>> {
        loop {
            let blanks = self.text.window().len() - self.text.window().trim_ascii_start().len();
            self.text.consume(blanks);
            let window = self.text.window().as_bytes();
            if let Some(first) = window.first().filter(|first| !b"/#".contains(first)) {
                return Ok(Some(*first));
            }
            let mut bytes = StripComments::new(window).bytes().enumerate();
            match bytes.find(|(_, byte)| !byte.as_ref().is_ok_and(u8::is_ascii_whitespace)) {
                Some((comments, Ok(_))) => self.text.consume(comments),
                _ if self.widen()? => {}
                Some(_) => return Err(self.text.position().error("this comment is malformed or not closed")),
                None => return Ok(None),
            }
        }
    }

    /// The value at the start of the window, which grows to hold it.
    fn peek<T: DeserializeOwned>(&mut self) -> Result<Peeked<T>> {
        loop {
            // A long record is skimmed, which takes no memory, until it is whole and known to be within the limits.
            if self.text.window().len() > size::SMALL_RECORD_BYTES {
                let (window, skimmed) = (self.text.window(), first::<IgnoredAny>(self.text.window()));
                let record = &window[..skimmed.as_ref().map_or(window.len(), |(_, bytes)| *bytes)];
                size::check_record(record)
                    .map_err(|error| error.at(&self.text.place().line(self.text.line())))?;
                if is_cut(&skimmed) && self.widen()? {
                    continue;
                }
            }
            let value = first(self.text.window());
            if !(is_cut(&value) && self.widen()?) {
                return Ok(value);
            }
        }
    }

    fn widen(&mut self) -> Result<bool> {
        self.text.widen(limits::DOCUMENT_BYTES, "a record")
    }
}

/// A value, and its length in bytes.
type Peeked<T> = serde_json::Result<(Option<T>, usize)>;

fn first<T: DeserializeOwned>(window: &str) -> Peeked<T> {
    fn read<'a, T: DeserializeOwned>(json: impl serde_json::de::Read<'a>) -> Peeked<T> {
        let mut values = serde_json::StreamDeserializer::new(json);
        Ok((values.next().transpose()?, values.byte_offset()))
    }
    match read(StrRead::new(window)) {
        // Stripping comments is slow, and few records have any.
        Err(error) if error.is_syntax() => read(IoRead::new(StripComments::new(window.as_bytes()))),
        value => value,
    }
}

fn is_cut<T>(peeked: &Peeked<T>) -> bool {
    peeked.as_ref().is_err_and(|error| error.is_eof() || error.is_io())
}

/// A number, quoted or not.
#[derive(Clone, Copy, Default)]
pub struct Number(pub f64);

/// A number that a file may leave out, or give as `null`, 0 or -1 for "unknown".
pub fn positive(number: Option<Number>) -> Option<f64> {
    number.map(|number| number.0).filter(|number| *number > 0.0)
}

impl<'de> Deserialize<'de> for Number {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl Visitor<'_> for Number {
    type Value = Number;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a number")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Number, E> {
        Ok(Number(number as f64))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Number, E> {
        Ok(Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Number, E> {
        Ok(Number(number))
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Number, E> {
        plain_number(text.trim()).map(Number).ok_or_else(|| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// A name, which a file may write as a bare whole number.
pub struct Word(pub Name);

/// The text of a name that a record may leave out.
pub fn or_empty(word: &Option<Word>) -> &str {
    word.as_ref().map_or("", |word| &word.0)
}

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        as_text(input, "a name", |text| Ok(Self(text.into())))
    }
}
