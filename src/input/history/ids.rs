//! The ids by which the kinds of history join.

use std::fmt;

/// An app: the start time of its ResourceManager, and its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppId {
    cluster: u64,
    number: u32,
}

/// A container within its app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerId {
    pub attempt: u16,
    /// Rises with each restart of the ResourceManager, after which numbers start again.
    epoch: u16,
    number: u32,
}

/// The number at the start of a text, if it has at least so many digits, and what follows it.
pub fn number(text: &[u8], least_digits: usize) -> Option<(u64, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let value = || digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    (least_digits..=18).contains(&digits.len()).then(|| (value(), rest))
}

impl AppId {
    /// Reads `PREFIX<start>_<number>`, and gives what follows it too.
    pub fn after<'a>(prefix: &str, text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (cluster, rest) = number(text.strip_prefix(prefix.as_bytes())?, 1)?;
        let (number, rest) = number(rest.strip_prefix(b"_")?, 4)?;
        Some((Self { cluster, number: number.try_into().ok()? }, rest))
    }

    /// The first such id anywhere in a text.
    pub fn within<'a>(prefix: &str, text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        memchr::memmem::find_iter(text, prefix).find_map(|at| Self::after(prefix, &text[at..]))
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "application_{}_{:04}", self.cluster, self.number)
    }
}

impl ContainerId {
    /// Reads `container_[e<epoch>_]<start>_<app>_<attempt>_<number>`, and gives what follows it too.
    pub fn at(text: &[u8]) -> Option<(AppId, Self, &[u8])> {
        let rest = text.strip_prefix(b"container")?;
        let (epoch, rest) = rest.strip_prefix(b"_e").map_or(Some((0, rest)), |rest| number(rest, 1))?;
        let (app, rest) = AppId::after("_", rest)?;
        let (attempt, rest) = number(rest.strip_prefix(b"_")?, 1)?;
        let (number, rest) = number(rest.strip_prefix(b"_")?, 6)?;
        Some((app, Self { attempt: attempt as u16, epoch: epoch as u16, number: number as u32 }, rest))
    }

    /// The first such id anywhere in a text.
    pub fn within(text: &[u8]) -> Option<Self> {
        let mut starts = memchr::memmem::find_iter(text, "container_");
        starts.find_map(|at| Self::at(&text[at..])).map(|(_, id, _)| id)
    }
}
