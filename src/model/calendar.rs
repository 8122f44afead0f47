//! Dates for simulated time, and the times that users write.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{Error, Result};
use super::limits;
use super::scalars::Millis;
use super::units::{Time, as_text, written_as_text};
use super::zone::{Zone, instant};

/// A date as it was written: `2025-03-17`, `2025-03-17 03:00` or `2025-03-17T03:00:00+01:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    local: DateTime,
    offset: Option<Offset>,
}

impl Date {
    fn instant(self, zone: &Zone) -> Timestamp {
        self.own_zone().as_ref().unwrap_or(zone).instant_of(self.local)
    }

    fn own_zone(self) -> Option<Zone> {
        self.offset.map(|offset| Zone::of(offset.to_time_zone()))
    }
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pieces = Pieces::parse(text.trim()).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
        let pieces = pieces.ok_or_else(|| {
            Error::new(format!(
                "`{text}` is not a date like `2025-03-17 03:00` or `2025-03-17T03:00:00+01:00`"
            ))
        })?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Ok(Self { local, offset: pieces.to_numeric_offset() })
    }
}

impl fmt::Display for Date {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pieces = Pieces::from(self.local);
        self.offset.into_iter().fold(pieces, Pieces::with_offset).fmt(out)
    }
}

written_as_text!(Date, "a date, like \"2025-03-17 03:00\" or \"2025-03-17T03:00:00+01:00\"");

/// A time of day: `22:00`, `3:30` or `22:00:30`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeOfDay(pub(super) civil::Time);

impl FromStr for TimeOfDay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut times =
            ["%H:%M", "%H:%M:%S"].into_iter().map(|form| civil::Time::strptime(form, text.trim()));
        let wrong = || Error::new(format!("`{text}` is not a time of day from `00:00` to `23:59:59`"));
        times.find_map(Result::ok).map(Self).ok_or_else(wrong)
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime(if self.0.second() == 0 { "%H:%M" } else { "%H:%M:%S" }).fmt(out)
    }
}

written_as_text!(TimeOfDay, "a time of day, like \"22:00\"");

/// The date of time 0, and the zone in which dates are shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Calendar {
    start: Timestamp,
    zone: Zone,
}

/// A calendar in a file.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    start: Date,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    zone: Option<Zone>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    offset_changes: Vec<Date>,
}

impl From<Calendar> for Written {
    fn from(calendar: Calendar) -> Self {
        let zone = calendar.zone.name().map(|_| calendar.zone.clone());
        let changes = calendar.zone.changes_after(calendar.start).take_while(|_| zone.is_none());
        let offset_changes = changes.map(|at| calendar.date_of(at)).collect();
        Self { start: calendar.start(), zone, offset_changes }
    }
}

impl TryFrom<Written> for Calendar {
    type Error = &'static str;

    fn try_from(Written { start, zone, offset_changes }: Written) -> Result<Self, Self::Error> {
        let Self { start: first, zone } = Self::starting(start, zone.as_ref());
        let change = |date: &Date| Some((date.instant(&zone), date.offset?));
        let changes = offset_changes.iter().map(change).collect::<Option<Vec<_>>>();
        let changes = changes.filter(|changes| {
            changes.is_empty() || changes.is_sorted() && zone.name().is_none() && start.offset.is_some()
        });
        let wrong = "`offset_changes` are dates with offsets, in order, for a `start` with an offset and no named `zone`";
        Ok(Self { start: first, zone: zone.with_changes(changes.ok_or(wrong)?) })
    }
}

impl Calendar {
    /// Stands in where there are no dates, so that time 0 is a midnight.
    pub(crate) const MIDNIGHT: Self = Self { start: Timestamp::UNIX_EPOCH, zone: Zone::UNKNOWN };

    /// Time 0 is so long after the start of 1970 in UTC.
    pub fn new(epoch_ms: Millis, zone: Zone) -> Self {
        Self { start: instant(epoch_ms.try_into().unwrap_or(i64::MAX)), zone }
    }

    /// Time 0 is this date. Without a zone, dates are shown as this one is written.
    pub fn starting(date: Date, zone: Option<&Zone>) -> Self {
        let zone = zone.cloned().or(date.own_zone()).unwrap_or(Zone::UNKNOWN);
        Self { start: date.instant(&zone), zone }
    }

    /// The same in a zone that the user named, if any. Dates that had no zone are taken to be that one's.
    #[must_use]
    pub fn in_zone(self, zone: Option<&Zone>) -> Self {
        if zone.is_some() { Self::starting(self.start(), zone) } else { self }
    }

    /// The same with its time 0 so much later.
    #[must_use]
    pub fn shifted(self, by_ms: i64) -> Self {
        Self { start: instant(self.epoch_ms().saturating_add(by_ms)), ..self }
    }

    /// Its time 0, counted from the start of 1970 in UTC.
    pub fn epoch_ms(&self) -> i64 {
        self.start.as_millisecond()
    }

    /// The date of its time 0.
    pub fn start(&self) -> Date {
        self.date_of(self.start)
    }

    fn instant(&self, time_ms: Millis) -> Timestamp {
        instant(self.epoch_ms().saturating_add_unsigned(time_ms))
    }

    fn date_of(&self, at: Timestamp) -> Date {
        let offset = self.zone.offset_at(at);
        Date { local: offset.to_datetime(at), offset: (!self.zone.is_unknown()).then_some(offset) }
    }

    /// What clocks show at a time.
    pub(super) fn local(&self, time_ms: Millis) -> DateTime {
        self.date_of(self.instant(time_ms)).local
    }

    /// When clocks show this, which may be before time 0.
    pub(super) fn time_ms_of(&self, local: DateTime) -> i64 {
        self.zone.instant_of(local).as_millisecond() - self.epoch_ms()
    }

    /// A time without its zone: `2025-03-17 03:00:12`.
    pub fn date(&self, time_ms: Millis) -> String {
        self.local(time_ms).strftime("%F %T").to_string()
    }

    /// The zone at a time, in words.
    pub fn zone_at(&self, time_ms: Millis) -> String {
        self.zone.label_at(self.instant(time_ms))
    }

    /// A time with its zone: `2025-03-17 03:00:12 UTC`.
    pub fn show(&self, time_ms: Millis) -> String {
        format!("{} {}", self.date(time_ms), self.zone_at(time_ms))
    }

    /// From which time on each offset from UTC holds, in milliseconds, until `end_ms`.
    pub fn offsets_ms(&self, end_ms: Millis) -> Vec<(Millis, i64)> {
        let changes = self.zone.changes_after(self.start).take_while(|at| *at <= self.instant(end_ms));
        let entry = |at: Timestamp| {
            (
                (at.as_millisecond() - self.epoch_ms()) as Millis,
                i64::from(self.zone.offset_at(at).seconds()) * 1000,
            )
        };
        [self.start].into_iter().chain(changes).map(entry).collect()
    }

    /// The calendar of several traces on one clock, if they agree on the date of time 0. If not, their dates.
    pub(crate) fn shared(all: &[Self]) -> Result<Option<Self>, String> {
        match all.iter().map(Self::epoch_ms).all_equal() {
            true => Ok(all.first().cloned()),
            false => Err(all.iter().map(|calendar| calendar.show(0)).unique().join(" and ")),
        }
    }
}

/// A time as a date with its zone or, where there are no dates, as the time since 0.
pub fn show_time(calendar: Option<&Calendar>, time_ms: Millis) -> String {
    calendar.map_or_else(|| Time(time_ms).to_string(), |calendar| calendar.show(time_ms))
}

/// As in `from 2025-03-17 03:00:00 to 03:40:12 UTC`, or `from 3h to 3h 40m`.
pub fn show_span(calendar: Option<&Calendar>, from_ms: Millis, until_ms: Millis) -> String {
    let [from, until] = [from_ms, until_ms].map(|time_ms| show_time(calendar, time_ms));
    let Some(calendar) = calendar.filter(|it| it.zone_at(from_ms) == it.zone_at(until_ms)) else {
        return format!("from {from} to {until}");
    };
    let day = format!("{} ", calendar.local(from_ms).date());
    format!("from {} to {}", calendar.date(from_ms), until.strip_prefix(&day).unwrap_or(&until))
}

/// A moment of a run or a trace, as a user writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// So long after time 0.
    After(Millis),
    /// A date.
    On(Date),
    /// The first time that clocks show this.
    At(TimeOfDay),
}

impl When {
    const DESCRIPTION: &str = "milliseconds, a time like \"1h 30m\", a date like \"2025-03-17 03:00\", or a time of day like \"03:00\"";

    /// Its time, which is negative for a date before time 0. A time of day is the first from `earliest_ms` on;
    /// without dates, time 0 is a midnight.
    pub fn signed_ms(self, calendar: Option<&Calendar>, earliest_ms: i64) -> Result<i64> {
        match self {
            Self::After(time_ms) => Ok(time_ms as i64),
            Self::On(date) => {
                let calendar = calendar.ok_or_else(|| {
                    Error::new(format!("`{date}` is a date, but the date of time 0 is not known")).help(
                        "write a time such as `3h`, which counts from time 0, or set the scenario's `start`",
                    )
                })?;
                let time_ms = date.instant(&calendar.zone).as_millisecond() - calendar.epoch_ms();
                let far = || Error::limit(format!("`{date}` is over a thousand years from time 0"));
                (time_ms.unsigned_abs() <= limits::TIME_MS).then_some(time_ms).ok_or_else(far)
            }
            Self::At(TimeOfDay(time)) => {
                let calendar = calendar.cloned().unwrap_or(Calendar::MIDNIGHT).shifted(earliest_ms);
                let today = calendar.local(0).date();
                let on = |day: civil::Date| calendar.time_ms_of(day.to_datetime(time));
                let tomorrow_ms = || on(today.tomorrow().unwrap_or(today)).max(0);
                Ok(earliest_ms + Some(on(today)).filter(|ms| *ms >= 0).unwrap_or_else(tomorrow_ms))
            }
        }
    }

    /// The same, where a date before time 0 is an error.
    pub fn time_ms(self, calendar: Option<&Calendar>, earliest_ms: Millis) -> Result<Millis> {
        self.signed_ms(calendar, earliest_ms as i64)?.try_into().map_err(|_| {
            Error::new(format!("`{self}` is before time 0, which is {}", show_time(calendar, 0)))
        })
    }
}

impl Default for When {
    fn default() -> Self {
        Self::After(0)
    }
}

impl From<Time> for When {
    fn from(time: Time) -> Self {
        Self::After(time.0)
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().strip_prefix(|c: char| c.is_ascii_digit()) {
            Some(rest) if rest.contains(['-', '/']) => text.parse().map(Self::On),
            Some(rest) if rest.contains(':') => text.parse().map(Self::At),
            _ => text.parse::<Time>().map(Self::from),
        }
    }
}

impl fmt::Display for When {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(time_ms) => Time(*time_ms).fmt(out),
            Self::On(date) => date.fmt(out),
            Self::At(time) => time.fmt(out),
        }
    }
}

impl Serialize for When {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if let Self::After(time_ms) = self { out.serialize_u64(*time_ms) } else { out.collect_str(self) }
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        as_text(input, Self::DESCRIPTION, Self::from_str)
    }
}

impl JsonSchema for When {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "When".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "description": Self::DESCRIPTION, "type": ["integer", "string"], "minimum": 0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR_MS: Millis = 3_600_000;

    fn read(json: &str) -> Calendar {
        let calendar: Calendar = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&calendar).unwrap(), json);
        calendar
    }

    fn hours(calendar: &Calendar, when: &str) -> f64 {
        when.parse::<When>().unwrap().signed_ms(Some(calendar), 0).unwrap() as f64 / HOUR_MS as f64
    }

    #[test]
    fn the_offsets_of_a_log_act_as_its_zone_does() {
        let spring = r#"{"start":"2025-03-30T00:00:00+01:00","#;
        let autumn = r#"{"start":"2025-10-26T00:00:00+02:00","#;
        for (start, change, expected) in [
            (spring, "2025-03-30T03:00:00+02:00", [1.5, 2.5, 3.0]),
            (autumn, "2025-10-26T02:00:00+01:00", [1.5, 2.5, 5.0]),
        ] {
            let named = read(&format!(r#"{start}"zone":"Europe/Berlin"}}"#));
            let logged = read(&format!(r#"{start}"offset_changes":["{change}"]}}"#));
            for calendar in [&named, &logged] {
                assert_eq!(["01:30", "02:30", "4:00"].map(|when| hours(calendar, when)), expected);
            }
            assert!((0..6).all(|hour| named.date(hour * HOUR_MS) == logged.date(hour * HOUR_MS)));
            assert_eq!(named.offsets_ms(6 * HOUR_MS), logged.offsets_ms(6 * HOUR_MS));
        }
    }

    #[test]
    fn a_named_zone_moves_only_dates_that_had_one() {
        let tokyo = "Asia/Tokyo".parse().ok();
        let shown = |json| read(json).in_zone(tokyo.as_ref()).show(0);
        assert_eq!(shown(r#"{"start":"2025-03-17T01:00:00"}"#), "2025-03-17 01:00:00 Asia/Tokyo (UTC+09:00)");
        assert_eq!(
            shown(r#"{"start":"2025-03-17T01:00:00+00:00"}"#),
            "2025-03-17 10:00:00 Asia/Tokyo (UTC+09:00)"
        );
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in ["24:00", "3:60", "2025-02-30", "17/03/2025", "2025-03-17T03:00[Asia/Tokyo]", "-1h", ""] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
        for text in ["", "Mars/Olympus", "GMT+2", "+30:00", "local"] {
            assert!(text.parse::<Zone>().is_err(), "{text}");
        }
    }
}
