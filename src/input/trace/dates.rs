//! Dates and times of day as spreadsheets spell them.

use std::time::UNIX_EPOCH;

use smallvec::SmallVec;

use super::amounts::plain_number;
use crate::model::{Error, Result};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/// `1:30:05.25`, `9:30` or `9:30 PM` as milliseconds.
pub fn clock_ms(text: &str) -> Option<f64> {
    let digits = text.trim_end_matches(|c: char| c.is_alphabetic() || c.is_whitespace());
    let mut parts = digits.trim_ascii_start().splitn(3, [':']);
    let (hours, minutes) = (parts.next()?.parse::<u32>().ok()?, parts.next()?.parse::<u32>().ok()?);
    let seconds = parts
        .next()
        .map_or(Some(0.0), |it| plain_number(it).or_else(|| plain_number(&it.replace(',', "."))))?;
    let hours = match text[digits.len()..].trim() {
        "" => hours,
        half if hours <= 12 && half.eq_ignore_ascii_case("am") => hours % 12,
        half if hours <= 12 && half.eq_ignore_ascii_case("pm") => hours % 12 + 12,
        _ => return None,
    };
    (minutes < 60 && (0.0..61.0).contains(&seconds))
        .then(|| (f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds) * 1000.0)
}

/// Whether the day comes first, if a date such as `25/03/2024` shows it.
pub fn shown_order(date: &str) -> Option<bool> {
    let mut parts = date.trim_start().split(['/', '-', ' ']).map(|part| part.parse::<u16>().ok());
    match (parts.next()??, parts.next()??, parts.next()??) {
        (13..=31, 1..=12, _) => Some(true),
        (1..=12, 13..=31, _) => Some(false),
        _ => None,
    }
}

/// The day and the time of day of a text. Either may be empty.
pub fn split(text: &str) -> (&str, &str) {
    let Some(colon) = text.bytes().position(|byte| byte == b':') else { return (text, "") };
    let (day, time) = text.split_at(text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (day.strip_suffix(['T', 't']).unwrap_or(day), time)
}

/// The start of a day in milliseconds since 1970; `None` if the text is no date. `day_first` is asked only
/// about a date such as `01/02/2024`.
pub fn midnight_ms(date: &str, day_first: impl FnOnce() -> Result<bool>) -> Result<Option<f64>> {
    let (mut numbers, mut named_month) = (SmallVec::<[&str; 4]>::new(), None);
    for word in date.split([' ', '-', '/', '.', ',']).filter(|word| !word.is_empty()) {
        let is = |name: &&str| word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(name));
        if word.bytes().all(|byte| byte.is_ascii_digit()) {
            numbers.push(word);
        } else if let Some(month) = MONTHS.iter().position(is) {
            named_month = Some(month as i16 + 1);
        } else if !WEEKDAYS.iter().any(is) {
            return Ok(None);
        }
    }
    let value = |digits: &str| digits.parse::<i16>().unwrap_or(-1);
    let (year, month, day) = match (&numbers[..], named_month) {
        (&[year, day], Some(month)) if year.len() == 4 => (year, month, value(day)),
        (&[day, year], Some(month)) => (year, month, value(day)),
        (&[year, month, day], None) if year.len() == 4 => (year, value(month), value(day)),
        (&[a, b, year], None) if date.contains('.') || day_first()? => (year, value(b), value(a)),
        (&[month, day, year], None) => (year, value(month), value(day)),
        _ => return Ok(None),
    };
    let year = if year.len() == 2 { value(year) + 2000 } else { value(year) };
    let midnight = humantime::parse_rfc3339(&format!("{year:04}-{month:02}-{day:02}T00:00:00Z")).ok();
    let since_1970 = midnight.and_then(|midnight| midnight.duration_since(UNIX_EPOCH).ok());
    let no_day = || Error::new(format!("there is no day `{}` from 1970 on", date.trim()));
    Ok(Some(since_1970.ok_or_else(no_day)?.as_millis() as f64))
}

/// A time of day less its offset, such as `+02:00`.
pub fn time_of_day_ms(text: &str) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let (time, offset) =
        text.split_at(text.bytes().position(|byte| matches!(byte, b'+' | b'-')).unwrap_or(text.len()));
    let time = ["Z", "z", "UTC", "GMT"]
        .iter()
        .find_map(|zone| time.trim_ascii_end().strip_suffix(zone))
        .unwrap_or(time);
    let offset_minutes = match offset.len() {
        0 => 0,
        3 => i32::from(offset.parse::<i8>().ok()?) * 60,
        _ => {
            offset.replace(':', "").parse::<i16>().ok().map(|hhmm| i32::from(hhmm / 100 * 60 + hhmm % 100))?
        }
    };
    Some(clock_ms(time).filter(|time_ms| *time_ms <= 86_400_000.0)? - f64::from(offset_minutes) * 60_000.0)
}
