//! The parts of a log message: sizes, audit fields and the summary.

use memchr::{memchr, memmem};

use crate::input::history::ids::{AppId, number};
use crate::input::history::records::{Size, Summary, instant};
use crate::model::{Name, limits};

pub fn name(text: &[u8]) -> Name {
    Name::from_utf8_lossy(text)
}

/// What follows the first `mark`.
pub fn after<'a>(mark: &str, text: &'a [u8]) -> Option<&'a [u8]> {
    memmem::find(text, mark.as_bytes()).map(|at| &text[at + mark.len()..])
}

/// What comes before the first `end`, or all.
pub fn until(end: u8, text: &[u8]) -> &[u8] {
    &text[..memchr(end, text).unwrap_or(text.len())]
}

/// What follows the level and the logger, in any of the usual layouts.
#[inline]
pub fn message(line: &[u8]) -> Option<&[u8]> {
    let mut marks = memchr::memchr2_iter(b':', b'-', line);
    marks.find_map(|at| line[at + 1..].strip_prefix(b" "))
}

fn amount(text: &[u8]) -> Option<i64> {
    number(text.trim_ascii_start(), 1).map(|(amount, _)| amount as i64)
}

/// Reads `<memory:2048, vCores:1, name: 3>`, without its closing bracket.
pub fn size(text: &[u8]) -> Option<Size> {
    let mut parts = text.strip_prefix(b"<memory:")?.split(|byte| *byte == b',');
    let bounded = |text: &[u8]| amount(text).filter(|amount| *amount <= limits::AMOUNT);
    let memory_mb = bounded(parts.next()?)?;
    let vcores = bounded(parts.next()?.strip_prefix(b" vCores:")?)?;
    let further = parts.filter_map(|part| {
        let colon = memchr::memrchr(b':', part)?;
        Some((name(part[..colon].trim_ascii()), bounded(&part[colon + 1..]).filter(|amount| *amount > 0)?))
    });
    Some(Size { memory_mb, vcores, further: further.collect() })
}

/// The fields of an audit line that matter. One that is missing is empty.
#[derive(Default)]
pub struct Audit<'a> {
    pub user: &'a [u8],
    pub operation: &'a [u8],
    pub result: &'a [u8],
    pub app: &'a [u8],
    pub container: &'a [u8],
    pub resource: &'a [u8],
    pub queue: &'a [u8],
}

impl<'a> Audit<'a> {
    pub fn of(mut message: &'a [u8]) -> Self {
        let mut audit = Self::default();
        while !message.is_empty() {
            let field = until(b'\t', message);
            message = message.get(field.len() + 1..).unwrap_or_default();
            let key = until(b'=', field);
            let slot = match key {
                b"USER" => &mut audit.user,
                b"OPERATION" => &mut audit.operation,
                b"RESULT" => &mut audit.result,
                b"APPID" => &mut audit.app,
                b"CONTAINERID" => &mut audit.container,
                b"RESOURCE" => &mut audit.resource,
                b"QUEUENAME" => &mut audit.queue,
                _ => continue,
            };
            *slot = field.get(key.len() + 1..).unwrap_or_default();
        }
        audit
    }
}

/// Reads a summary. In a line that is not whole, the last value may be cut short, and is left out.
pub fn summary(message: &[u8], is_whole: bool) -> Option<(AppId, Summary)> {
    let (id, _) = AppId::after("appId=application_", message)?;
    let (mut summary, mut field, mut bytes) = (Summary::default(), Vec::new(), message.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => field.extend(bytes.next().map(|byte| if b"nr".contains(byte) { b' ' } else { *byte })),
            b',' => {
                take_field(&mut summary, &field);
                field.clear();
            }
            _ => field.push(*byte),
        }
    }
    if is_whole {
        take_field(&mut summary, &field);
    }
    (summary.submit_ms > 0 && summary.finish_ms >= summary.submit_ms).then_some((id, summary))
}

fn take_field(summary: &mut Summary, field: &[u8]) {
    let key = until(b'=', field);
    let value = field.get(key.len() + 1..).unwrap_or_default();
    let whole = amount(value).unwrap_or(0);
    match key {
        b"name" => summary.name = name(value),
        b"user" => summary.user = name(value),
        b"queue" => summary.queue = name(value),
        b"applicationType" => summary.kind = name(value),
        b"finalStatus" => summary.status = name(value),
        b"submitTime" if whole > 0 => summary.submit_ms = instant(whole),
        b"startTime" if summary.submit_ms == 0 => summary.submit_ms = instant(whole),
        b"launchTime" => summary.launch_ms = instant(whole),
        b"finishTime" => summary.finish_ms = instant(whole),
        b"memorySeconds" => summary.seconds.memory_mb = whole,
        b"vcoreSeconds" => summary.seconds.vcores = whole,
        b"totalAllocatedContainers" => summary.containers = whole as u64,
        b"applicationNodeLabel" if !value.is_empty() && !value.starts_with(b"<") => {
            summary.partition = Some(name(value));
        }
        b"resourceSeconds" => {
            let further = value.split(|byte| *byte == b',').skip(2).filter_map(|part| {
                let (seconds, unit) = number(part.trim_ascii(), 1).filter(|(seconds, _)| *seconds > 0)?;
                Some((name(unit.trim_ascii().strip_suffix(b"-seconds")?), seconds as i64))
            });
            summary.seconds.further = further.collect();
        }
        _ => {}
    }
}
