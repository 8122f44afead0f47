//! The times at the starts of log lines, which are local and name no zone.

use std::time::UNIX_EPOCH;

use crate::input::history::ids::number;
use crate::model::Millis;

const MINUTE_MS: Millis = 60_000;
const HOUR_MS: Millis = 60 * MINUTE_MS;
/// Every zone is a multiple of this from UTC.
const ZONE_STEP_MS: i64 = 15 * MINUTE_MS as i64;
const FURTHEST_ZONE_MS: i64 = 14 * HOUR_MS as i64;

/// Reads the times of one file as if they were UTC.
#[derive(Default)]
pub struct LineClock {
    /// The last minute as it was written, and its time.
    minute: (Vec<u8>, Millis),
    latest_ms: Millis,
    /// The hours that the end of daylight saving repeated. They are added, so that time goes on.
    pub repeated_ms: Millis,
}

impl LineClock {
    /// A line's time and what follows it, if it starts with one.
    #[inline]
    pub fn read<'a>(&mut self, line: &'a [u8]) -> Option<(Millis, &'a [u8])> {
        let (minute, rest) = line.split_at_checked(if *line.get(2)? == b'/' { 14 } else { 16 })?;
        let (seconds, rest) = number(rest.strip_prefix(b":")?, 2).filter(|(seconds, _)| *seconds <= 60)?;
        let (ms, rest) = match rest {
            [b',' | b'.', rest @ ..] => number(rest, 3).filter(|(ms, _)| *ms < 1000)?,
            _ => (0, rest),
        };
        if minute != self.minute.0 {
            self.minute = (minute.to_vec(), minute_ms(minute)?);
        }
        let local_ms = self.minute.1 + seconds * 1000 + ms;
        if (HOUR_MS / 2..=HOUR_MS + MINUTE_MS).contains(&self.latest_ms.saturating_sub(local_ms)) {
            self.repeated_ms += HOUR_MS;
        }
        self.latest_ms = local_ms;
        Some((local_ms + self.repeated_ms, rest))
    }
}

/// `2018-11-14 12:39`, or the console's `18/11/14 12:39`.
fn minute_ms(written: &[u8]) -> Option<Millis> {
    let text = str::from_utf8(written).ok().filter(|text| text.is_ascii())?;
    let century = if text.len() == 14 { "20" } else { "" };
    let time = humantime::parse_rfc3339_weak(&format!("{century}{}:00", text.replace('/', "-"))).ok()?;
    Some(time.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis)
}

/// How far a log's clock was from UTC, as seen at some of its times.
#[derive(Clone, Debug, Default)]
pub struct Zone(Vec<(Millis, i64)>);

impl Zone {
    /// Takes note of a line that was written within minutes of a known time.
    pub fn observe(&mut self, line_ms: Millis, true_ms: Millis) {
        let offset_ms =
            (line_ms as i64 - true_ms as i64 + ZONE_STEP_MS / 2).div_euclid(ZONE_STEP_MS) * ZONE_STEP_MS;
        if offset_ms.abs() <= FURTHEST_ZONE_MS {
            self.0.push((line_ms, offset_ms));
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    /// Keeps the ends of each stretch with one offset. A lone offset between two that agree is a line that
    /// was written late, such as the summary of an app that a restart recovered.
    pub fn settle(&mut self) {
        self.0.sort_unstable();
        for index in 2..self.0.len() {
            if self.0[index - 2].1 == self.0[index].1 {
                self.0[index - 1].1 = self.0[index].1;
            }
        }
        let stretches = self.0.chunk_by(|a, b| a.1 == b.1);
        self.0 = stretches.flat_map(|stretch| [stretch[0], stretch[stretch.len() - 1]]).collect();
    }

    /// The offset seen nearest to a line's time.
    pub fn offset_ms(&self, line_ms: Millis) -> i64 {
        let next = self.0.partition_point(|(at_ms, _)| *at_ms < line_ms);
        let around = self.0[next.saturating_sub(1)..].iter().take(2);
        around.min_by_key(|(at_ms, _)| at_ms.abs_diff(line_ms)).map_or(0, |(_, offset_ms)| *offset_ms)
    }
}
