//! The times at the starts of log lines, which are local and name no zone.

use itertools::Itertools;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::input::history::ids::number;
use crate::model::Millis;

const MINUTE_MS: Millis = 60_000;
pub const HOUR_MS: Millis = 60 * MINUTE_MS;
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
    let local: DateTime = format!("{century}{}", text.replace('/', "-")).parse().ok()?;
    Offset::UTC.to_timestamp(local).ok()?.as_millisecond().try_into().ok()
}

/// How far a log's clock was from UTC, as seen at some of its times.
#[derive(Clone, Debug, Default)]
pub struct SeenOffsets(Vec<(Millis, i64)>);

impl SeenOffsets {
    /// Takes note of a line that should have been written within a minute of a known time.
    pub fn observe(&mut self, line_ms: Millis, true_ms: Millis) {
        let ahead_ms = line_ms as i64 - true_ms as i64;
        let offset_ms = (ahead_ms + ZONE_STEP_MS / 2).div_euclid(ZONE_STEP_MS) * ZONE_STEP_MS;
        if offset_ms.abs() <= FURTHEST_ZONE_MS && ahead_ms.abs_diff(offset_ms) <= MINUTE_MS {
            self.0.push((line_ms, offset_ms));
        }
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_empty()
    }

    /// The times of the lines that showed it.
    pub fn times_ms(&self) -> impl Iterator<Item = Millis> {
        self.0.iter().map(|(line_ms, _)| *line_ms)
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    /// Drops each minute that differs from all files together by more than daylight saving. The log of a
    /// ResourceManager that has taken over may show little but recovered apps.
    pub fn keep_near(&mut self, all: &Self) {
        let is_near = |&(line_ms, ms): &(_, i64)| [0, HOUR_MS].contains(&ms.abs_diff(all.offset_ms(line_ms)));
        self.0.sort_unstable();
        self.0 = self.minutes().filter(|minute| minute.iter().all(is_near)).flatten().copied().collect();
    }

    fn minutes(&self) -> impl Iterator<Item = &[(Millis, i64)]> {
        self.0.chunk_by(|a, b| a.0 / MINUTE_MS == b.0 / MINUTE_MS)
    }

    /// Keeps the ends of each stretch with one offset. After a restart, old apps are summed up again all at
    /// once, each as if in a zone of its own. So an offset other than the usual one counts only if it is
    /// within the hour of daylight saving, and no line of the same minute disagrees.
    pub fn settle(&mut self) {
        self.0.sort_unstable();
        let votes = self.0.iter().map(|(_, offset_ms)| *offset_ms).sorted().dedup_with_count();
        let usual_ms = votes.max().map_or(0, |(_, offset_ms)| offset_ms);
        let trusted = self.minutes().flat_map(|minute| {
            let agree = minute.iter().map(|(_, offset_ms)| offset_ms).all_equal();
            minute.iter().filter(move |(_, ms)| *ms == usual_ms || agree && ms.abs_diff(usual_ms) == HOUR_MS)
        });
        self.0 = trusted.copied().collect();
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
