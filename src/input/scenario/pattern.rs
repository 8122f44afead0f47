//! Many names written as one: `team{1..10}.{etl,adhoc}`.

use std::fmt::{self, Write};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_with::SerializeDisplay;

use crate::model::{Error, Name, Result, limits};

/// A name, or many: `{1..10}`, `{001..100}` and `{a,b}` stand for each of their values.
#[derive(Clone, Debug, PartialEq, SerializeDisplay, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Pattern {
    written: String,
    #[schemars(skip)]
    parts: Vec<Part>,
    count: u64,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Words(Vec<String>),
    Numbers { first: u64, count: u64, width: usize },
}

impl Part {
    fn parse(inside: &str) -> Option<Self> {
        let Some((first, last)) = inside.split_once("..") else {
            return inside
                .contains(',')
                .then(|| Self::Words(inside.split(',').map(|word| word.trim().into()).collect()));
        };
        let width = if first.starts_with('0') { first.len().min(20) } else { 0 };
        let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
        Some(Self::Numbers { first, count: last.checked_sub(first)?.checked_add(1)?, width })
    }

    fn longest_bytes(&self) -> usize {
        match self {
            Self::Words(words) => words.iter().map(String::len).max().unwrap_or(0),
            Self::Numbers { first, count, width } => (first + (count - 1)).to_string().len().max(*width),
        }
    }

    fn count(&self) -> u64 {
        match self {
            Self::Words(words) => words.len() as u64,
            Self::Numbers { count, .. } => *count,
        }
    }
}

impl Pattern {
    /// How many names it stands for; at least one.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// One of the names, starting over after the last. The rightmost braces change fastest.
    pub fn name(&self, index: u64) -> Name {
        let (mut name, mut stride) = (Name::default(), self.count);
        for part in &self.parts {
            stride /= part.count();
            let digit = index / stride % part.count();
            match part {
                Part::Words(words) => name.push_str(&words[digit as usize]),
                Part::Numbers { first, width, .. } => _ = write!(name, "{:0width$}", first + digit),
            }
        }
        name
    }

    /// All the names.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        (0..self.count).map(|index| self.name(index))
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(written: String) -> Result<Self> {
        let mut pieces = written.split('{');
        let mut parts = vec![Part::Words(pieces.next().into_iter().map(String::from).collect())];
        for piece in pieces {
            let braces =
                piece.split_once('}').and_then(|(inside, after)| Some((Part::parse(inside)?, after)));
            let (part, after) = braces.ok_or_else(|| {
                Error::new(format!(
                    "the braces in `{written}` must hold a range like {{1..10}} or a list like {{a,b}}"
                ))
            })?;
            parts.extend([part, Part::Words(vec![after.to_owned()])]);
        }
        if parts.iter().map(Part::longest_bytes).sum::<usize>() > limits::NAME_BYTES {
            return Err(Error::limit(format!(
                "a name is longer than the limit of {} bytes",
                limits::NAME_BYTES
            )));
        }
        let count =
            parts.iter().try_fold(1u32, |count, part| count.checked_mul(part.count().try_into().ok()?));
        let count = count.ok_or_else(|| Error::new(format!("`{written}` stands for too many names")))?;
        Ok(Self { written, parts, count: count.into() })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.written)
    }
}
