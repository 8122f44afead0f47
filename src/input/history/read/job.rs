//! A MapReduce job's `.jhist` file, in either form.

use std::io::{BufRead, Read};
use std::sync::{Arc, Mutex, PoisonError};

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use rustc_hash::FxHashMap;

use super::job_event::JobEvent;
use super::stream::{Damage, each_line};
use crate::input::history::ids::{AppId, ContainerId, number};
use crate::input::history::records::entry;
use crate::model::{Millis, Name};

const HEADER_BYTES: u64 = 1 << 20;
const BAD_EVENT: Damage = Damage::new("job history with an event that is damaged or cut off");
const BAD_SCHEMA: Damage = Damage::new("job history whose schema is damaged or cut off");

pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(b"Avro-Json") || head.starts_with(b"Avro-Binary")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AttemptId {
    pub is_reduce: bool,
    pub task: u32,
    number: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Unknown,
    Finished,
    Failed,
    /// Preempted, or beaten by a speculative twin.
    Killed,
}

#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub start_ms: Millis,
    pub shuffled_ms: Millis,
    pub finish_ms: Millis,
    pub container: Option<ContainerId>,
    pub ending: Ending,
}

#[derive(Debug, Default)]
pub struct Job {
    pub id: Option<AppId>,
    pub name: Name,
    pub user: Name,
    pub queue: Name,
    pub submit_ms: Millis,
    /// When its first master started.
    pub master_start_ms: Millis,
    pub launch_ms: Millis,
    /// 0 without a final event.
    pub finish_ms: Millis,
    pub is_uberized: bool,
    pub attempts: Vec<(AttemptId, Attempt)>,
}

/// Parsed schemas by their text. A cluster's files nearly all have the same one.
#[derive(Default)]
pub struct Schemas(Mutex<FxHashMap<Vec<u8>, Arc<Schema>>>);

impl Schemas {
    fn parse(&self, text: Vec<u8>) -> Option<Arc<Schema>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(schema) = known.get(&text) {
            return Some(schema.clone());
        }
        let schema = Arc::new(Schema::parse_str(str::from_utf8(&text).ok()?).ok()?);
        known.insert(text, schema.clone());
        Some(schema)
    }
}

pub fn read(input: &mut dyn BufRead, schemas: &Schemas) -> (Job, Result<(), Damage>) {
    let mut job = Job::default();
    let outcome = read_events(input, schemas, &mut job);
    job.attempts.shrink_to_fit();
    let ended = if job.finish_ms > 0 { Ok(()) } else { Err(Damage::new("job history with no final event")) };
    (job, outcome.and(ended))
}

fn read_events(input: &mut dyn BufRead, schemas: &Schemas, job: &mut Job) -> Result<(), Damage> {
    let mut header_line = || {
        let mut line = Vec::new();
        input.take(HEADER_BYTES).read_until(b'\n', &mut line).map(|_| line).map_err(|_| Damage::UNREADABLE)
    };
    let (form, schema) = (header_line()?, header_line()?);
    if form.starts_with(b"Avro-Json") {
        let outcome = each_line(input, |line| {
            if !line.text.trim_ascii().is_empty() {
                job.take(serde_json::from_slice(line.text).map_err(|_| BAD_EVENT)?);
            }
            Ok(())
        });
        return outcome.map_err(|damage| damage.on(damage.line + 2));
    }
    let schema = schemas.parse(schema).ok_or(BAD_SCHEMA)?;
    let events = GenericDatumReader::builder(&schema).build().map_err(|_| BAD_SCHEMA)?;
    let mut input = std::io::BufReader::new(input);
    while !input.fill_buf().map_err(|_| Damage::UNREADABLE)?.is_empty() {
        let event: JobEvent = events.read_deser(&mut input).map_err(|_| BAD_EVENT)?;
        // A schema under which an event takes no bytes would never come to the end.
        if event.kind.is_empty() {
            return Err(BAD_EVENT);
        }
        job.take(event);
    }
    Ok(())
}

impl AttemptId {
    /// Reads `attempt_<start>_<app>_<m or r>_<task>_<number>`.
    fn of(text: &str) -> Option<Self> {
        let (_, rest) = AppId::after("attempt_", text.as_bytes())?;
        let (kind, rest) = rest.split_at_checked(3)?;
        let (task, rest) = number(rest, 1)?;
        let (number, _) = number(rest.strip_prefix(b"_")?, 1)?;
        Some(Self { is_reduce: kind == b"_r_", task: task as u32, number: number as u16 })
    }
}

impl Job {
    fn take(&mut self, event: JobEvent) {
        self.id = self.id.or_else(|| Some(AppId::after("job_", event.job.as_bytes())?.0));
        if !event.queue.is_empty() {
            self.queue = event.queue.clone();
        }
        match event.kind.as_str() {
            "AM_STARTED" if self.master_start_ms == 0 => self.master_start_ms = event.start_ms,
            "JOB_SUBMITTED" => {
                (self.name, self.user, self.submit_ms) = (event.name, event.user, event.submit_ms)
            }
            "JOB_INITED" => (self.launch_ms, self.is_uberized) = (event.launch_ms, event.is_uberized),
            "JOB_FINISHED" | "JOB_FAILED" | "JOB_KILLED" | "JOB_ERROR" => self.finish_ms = event.finish_ms,
            kind => {
                let step = kind.strip_prefix("MAP_ATTEMPT_").or(kind.strip_prefix("REDUCE_ATTEMPT_"));
                if let Some((step, id)) = step.zip(AttemptId::of(&event.attempt)) {
                    entry(&mut self.attempts, id).take(step, &event);
                }
            }
        }
    }

    /// The attempts that finished.
    pub fn tasks(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().map(|(_, attempt)| attempt).filter(|attempt| attempt.ending == Ending::Finished)
    }
}

impl Attempt {
    fn take(&mut self, step: &str, event: &JobEvent) {
        let ending = match step {
            "STARTED" => {
                self.start_ms = event.start_ms;
                self.container = ContainerId::within(event.container.as_bytes());
                return;
            }
            "FINISHED" => Ending::Finished,
            "FAILED" => Ending::Failed,
            _ => Ending::Killed,
        };
        // A map whose output is lost is killed after it has finished.
        if self.ending == Ending::Unknown {
            (self.ending, self.shuffled_ms, self.finish_ms) = (ending, event.shuffled_ms, event.finish_ms);
        }
    }

    pub fn run_ms(&self) -> Millis {
        if self.start_ms == 0 { 0 } else { self.finish_ms.saturating_sub(self.start_ms) }
    }
}
