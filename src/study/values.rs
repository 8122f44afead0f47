//! Values as they are typed for a study: `1,2,4`, `10..50:10`, `1..64:x2`, `150%`.

use std::collections::BTreeSet;

use crate::model::{Error, Result};
use crate::record::sweep::Axis;

/// Runs in one sweep.
pub(super) const MOST_RUNS: usize = 100_000;
/// A decimal number has at most this many digits on each side of its point.
const MOST_DIGITS: usize = 18;

/// Reads `KEY=V1,V2,...`.
pub fn parse_axis(text: &str) -> Result<Axis> {
    let Some((key, values)) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
        return Err(Error::new(format!("expected KEY=V1,V2,..., not `{text}`")));
    };
    let key = key.trim().to_owned();
    Ok(Axis { values: list(values).map_err(|error| error.about(format!("the values of `{key}`")))?, key })
}

/// Reads a number of seeds to count up from `first`, or the seeds themselves as a list or a range.
pub fn parse_seeds(text: &str, first: u64) -> Result<Vec<u64>> {
    let seeds = match text.trim().parse::<u64>() {
        Ok(0) => Err(Error::new("there must be at least one")),
        Ok(count) if count > MOST_RUNS as u64 => Err(too_many()),
        Ok(count) => Ok((0..count).map(|step| first.wrapping_add(step)).collect()),
        Err(_) => list(text).and_then(|seeds| {
            let whole = |seed: &String| {
                seed.parse().map_err(|_| Error::new(format!("`{seed}` is not a whole number")))
            };
            seeds.iter().map(whole).collect()
        }),
    };
    seeds.map_err(|error| error.about("the seeds"))
}

/// Reads a factor of at least 1: `1.5`, `1.5x`, `x1.5`, `150%` or `inf`.
pub(super) fn parse_factor(text: &str) -> Option<f64> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let number: f64 = number.trim_matches(['x', 'X', '×', ' ']).parse().ok()?;
    Some(number / whole).filter(|factor| *factor >= 1.0)
}

pub(super) fn too_many() -> Error {
    Error::limit(format!("this makes more than the limit of {MOST_RUNS} runs"))
}

fn list(text: &str) -> Result<Vec<String>> {
    let mut values = Vec::new();
    for item in items(text)? {
        values.extend(range(item)?.unwrap_or_else(|| vec![item.to_owned()]));
        if values.len() > MOST_RUNS {
            return Err(too_many());
        }
    }
    let mut seen = BTreeSet::new();
    match values.iter().find(|value| value.is_empty() || !seen.insert(*value)) {
        Some(value) if value.is_empty() => Err(Error::new("one is empty").help("`null` removes a value")),
        Some(value) => Err(Error::new(format!("`{value}` is given twice"))),
        None => Ok(values),
    }
}

/// Splits at the commas outside JSON's brackets and quotes.
fn items(text: &str) -> Result<Vec<&str>> {
    let (mut depth, mut quoted, mut escaped) = (0_i64, false, false);
    let items = text.split(|letter| {
        match letter {
            '"' if !escaped => quoted = !quoted,
            '[' | '{' if !quoted => depth += 1,
            ']' | '}' if !quoted => depth -= 1,
            _ => {}
        }
        escaped = quoted && letter == '\\' && !escaped;
        letter == ',' && depth == 0 && !quoted
    });
    let items = items.map(str::trim).collect();
    if depth != 0 || quoted { Err(Error::new("a bracket or a quote has no partner")) } else { Ok(items) }
}

/// A decimal number, kept exact, and the unit after it.
struct Amount<'a> {
    digits: i128,
    decimals: u32,
    unit: &'a str,
}

impl<'a> Amount<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let number =
            text.trim().trim_end_matches(|letter: char| letter.is_alphabetic() || "%/ ".contains(letter));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction}")
            .parse()
            .ok()
            .filter(|_| whole.len().max(fraction.len()) <= MOST_DIGITS)?;
        Some(Self { digits, decimals: fraction.len() as u32, unit: &text.trim()[number.len()..] })
    }

    fn in_decimals(&self, decimals: u32) -> i128 {
        self.digits * 10_i128.pow(decimals - self.decimals)
    }
}

/// The values of `FROM..TO`, `FROM..TO:STEP` or `FROM..TO:xFACTOR`, if the item is one of these.
fn range(item: &str) -> Result<Option<Vec<String>>> {
    let Some((from, rest)) = item.split_once("..") else { return Ok(None) };
    let (to, step) = rest.split_once(':').map_or((rest, None), |(to, step)| (to, Some(step.trim())));
    let Some(from) = Amount::parse(from) else { return Ok(None) };
    let refuse = |cause| {
        Error::new(format!("the range `{item}` {cause}"))
            .help("ranges read like 1..5, 10s..60s:10s or 1..64:x2")
    };
    let to = Amount::parse(to)
        .filter(|_| !to.starts_with('.'))
        .ok_or_else(|| refuse("has no number at its end"))?;
    if step.is_none() && from.decimals + to.decimals > 0 {
        return Err(refuse("needs a step"));
    }
    let factor = step.and_then(|step| step.strip_prefix(['x', '*']));
    let step = Amount::parse(factor.or(step).unwrap_or("1")).filter(|step| step.digits > 0);
    let step = step.ok_or_else(|| refuse("needs a step above 0"))?;
    let unit = if from.unit.is_empty() { to.unit } else { from.unit };
    if to.unit.trim() != unit.trim() || !step.unit.is_empty() && step.unit.trim() != unit.trim() {
        return Err(refuse("mixes units"));
    }
    let decimals = from.decimals.max(to.decimals).max(step.decimals);
    let (first, last) = (from.in_decimals(decimals), to.in_decimals(decimals));
    if first > last {
        return Err(refuse("goes down"));
    }
    if factor.is_some() && (first <= 0 || step.decimals > 0 || step.digits < 2) {
        return Err(refuse("must start above 0 and have a whole factor of at least 2"));
    }
    let next = |value: &i128| match factor {
        Some(_) => value.checked_mul(step.digits),
        None => Some(value + step.in_decimals(decimals)),
    };
    let values = std::iter::successors(Some(first), next).take_while(|value| *value <= last);
    Ok(Some(values.take(MOST_RUNS + 1).map(|value| decimal(value, decimals) + unit).collect()))
}

fn decimal(digits: i128, decimals: u32) -> String {
    let (sign, one) = (if digits < 0 { "-" } else { "" }, 10_i128.pow(decimals));
    let text = format!("{sign}{}.{:02$}", digits.abs() / one, digits.abs() % one, decimals as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_are_spelt_out() {
        for (written, meant) in [
            ("fair, drf", "fair|drf"),
            ("-1..2,10", "-1|0|1|2|10"),
            ("0.1..0.35:0.1", "0.1|0.2|0.3"),
            ("10..30%:10", "10%|20%|30%"),
            ("16 GiB..100 GiB:x2", "16 GiB|32 GiB|64 GiB"),
            (r#"{"a":[1,2]},"b,\"c",../d.csv,user{1..5}"#, r#"{"a":[1,2]}|"b,\"c"|../d.csv|user{1..5}"#),
        ] {
            assert_eq!(list(written).unwrap().join("|"), meant);
        }
        assert_eq!([parse_seeds("2", 7), parse_seeds("1..2,9", 7)], [Ok(vec![7, 8]), Ok(vec![1, 2, 9])]);
    }

    #[test]
    fn an_unclear_list_says_what_is_wrong() {
        for (written, cause) in [
            ("1,,2", "one is empty"),
            ("1..3,2", "`2` is given twice"),
            ("[1,2", "no partner"),
            ("5..1", "goes down"),
            ("1...5", "no number at its end"),
            ("1..5:0", "step above 0"),
            ("0.5..2", "needs a step"),
            ("30s..5m", "mixes units"),
            ("0..8:x2", "start above 0"),
            ("1..999999999999999999", "more than the limit"),
        ] {
            let error = list(written).unwrap_err().to_string();
            assert!(error.contains(cause), "{written}: {error}");
        }
    }
}
