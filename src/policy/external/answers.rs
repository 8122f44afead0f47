//! What a program says, and the checks that need nothing but its line.

use std::borrow::Cow;

use serde::Deserialize;

use super::news::VERSION;
use crate::model::{Counter, Error, Millis, Result};

/// Characters of a bad line that an error shows.
const SHOWN_CHARACTERS: usize = 120;

/// All that is sure of a greeting, whatever its version.
#[derive(Deserialize)]
#[serde(expecting = "an object like {\"protocol\": 1}")]
struct Versioned {
    protocol: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Greeting {
    #[serde(rename = "protocol")]
    _protocol: u32,
    pub counters: Vec<String>,
    pub skip_idle: bool,
    pub rounds: bool,
    pub hears_ends_at_once: Option<bool>,
    pub clairvoyant: bool,
    pub constraints: bool,
    pub admits: bool,
    pub hears_end: bool,
}

/// The answer to a heartbeat or a round.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object like {\"id\": 1, \"place\": []}")]
pub(super) struct Decisions<'a> {
    id: u64,
    #[serde(default, borrow)]
    pub place: Vec<Placement<'a>>,
    #[serde(default, borrow)]
    pub place_all: Vec<Vec<Placement<'a>>>,
    #[serde(default)]
    pub preempt: Vec<u64>,
    #[serde(default)]
    pub kill: Vec<String>,
    #[serde(default)]
    pub timers_ms: Vec<Millis>,
    /// Small enough that no run's total can overflow.
    #[serde(default)]
    pub work: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object like {\"app\": \"a\", \"request\": 0}")]
pub(super) struct Placement<'a> {
    #[serde(borrow)]
    pub app: Cow<'a, str>,
    pub request: u32,
    #[serde(default, borrow)]
    pub node: Option<Cow<'a, str>>,
    pub count: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object like {\"id\": 1, \"refuse\": false}")]
pub(super) struct Admission {
    id: u64,
    #[serde(default)]
    pub refuse: bool,
    pub queue: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object like {\"id\": 1}")]
pub(super) struct Farewell {
    id: u64,
}

/// An answer names the question that it is to.
pub(super) trait Answer<'a>: Deserialize<'a> {
    fn id(&self) -> u64;

    fn read(line: &'a [u8], id: u64) -> Result<Self> {
        let answer: Self = parse(line)?;
        if answer.id() != id {
            let cause = format!("answered with id {}, not {id}", answer.id());
            return Err(Error::new(cause).help("write exactly one line for each line read"));
        }
        Ok(answer)
    }
}

impl<'a> Answer<'a> for Decisions<'a> {
    fn id(&self) -> u64 {
        self.id
    }
}

impl Answer<'_> for Admission {
    fn id(&self) -> u64 {
        self.id
    }
}

impl Answer<'_> for Farewell {
    fn id(&self) -> u64 {
        self.id
    }
}

impl Greeting {
    pub fn read(line: &[u8]) -> Result<Self> {
        let Versioned { protocol } = parse(line)?;
        if protocol != VERSION {
            return Err(Error::new(format!("speaks protocol {protocol}, but this yarnsim speaks {VERSION}")));
        }
        let greeting: Self = parse(line)?;
        for (index, name) in greeting.counters.iter().enumerate() {
            let plain = name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
            if !plain || Counter::NAMES.contains(&name.as_str()) || greeting.counters[..index].contains(name)
            {
                return Err(Error::new(format!("cannot have a counter named {name:?}")).help(
                    "give each counter a name of its own, in lower-case letters, digits and underscores",
                ));
            }
            if index == Counter::MAX_OWN {
                return Err(Error::new(format!("has more than {} counters", Counter::MAX_OWN)));
            }
        }
        Ok(greeting)
    }
}

fn parse<'a, T: Deserialize<'a>>(line: &'a [u8]) -> Result<T> {
    serde_json::from_slice(line).map_err(|cause| {
        let shown = |text: &str| -> String {
            text.chars().take(SHOWN_CHARACTERS).map(|c| if c.is_control() { '?' } else { c }).collect()
        };
        let (line, cause) = (shown(&String::from_utf8_lossy(line)), shown(&cause.to_string()));
        Error::new(format!("wrote `{line}`, which is no answer: {cause}"))
            .help("standard output is for answers alone; print anything else to standard error")
    })
}
