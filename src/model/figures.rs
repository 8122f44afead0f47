//! Numbers as people read them, the same on the screen and in reports.

/// A whole number with commas: `12,345`.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Up to three significant digits, but no fewer than the whole part has: `0.0012`, `0.25`, `12.3`, `4,567`.
pub fn number(value: f64) -> String {
    match value.abs() {
        size if !size.is_finite() => value.to_string(),
        size if size >= 99.95 || size.fract() == 0.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as u64))
        }
        9.995.. => format!("{value:.1}"),
        size @ 1e-9..0.005 => format!("{value:.*}", (1.0 - size.log10().floor()) as usize),
        _ => format!("{value:.2}"),
    }
}

/// A part of 1 as a percentage: `87.5%`.
pub fn percent(part: f64) -> String {
    format!("{:.1}%", part * 100.0)
}

/// A time given in nanoseconds, in the unit that suits it: `340 ns`, `2.50 s`, `1.20 h`.
pub fn time_ns(time_ns: f64) -> String {
    const UNITS: [(f64, f64, &str); 6] = [
        (172_800e9, 86_400e9, "days"),
        (7200e9, 3600e9, "h"),
        (120e9, 60e9, "min"),
        (1e9, 1e9, "s"),
        (1e6, 1e6, "ms"),
        (1e3, 1e3, "µs"),
    ];
    match UNITS.iter().find(|unit| time_ns >= unit.0) {
        Some((_, unit_ns, name)) => format!("{} {name}", number(time_ns / unit_ns)),
        None if time_ns == 0.0 => "0 s".to_owned(),
        None => format!("{} ns", number(time_ns)),
    }
}

/// A time given in milliseconds, as [`time_ns`] writes it.
pub fn time_ms(time_ms: f64) -> String {
    time_ns(time_ms * 1e6)
}

/// A size in the unit that suits it: `512 bytes`, `7.40 GiB`.
pub fn bytes(size: u64) -> String {
    match (size.max(1).ilog2() / 10).min(5) as usize {
        0 => counted(size, "byte"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB"][power - 1];
            format!("{} {unit}", number(size as f64 / (1_u64 << (10 * power)) as f64))
        }
    }
}

/// A count with its noun: `1 app`, `2,000 apps`.
pub fn counted(amount: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(amount), if amount == 1 { "" } else { "s" })
}

/// A list that names no more than `most`: `a, b and c`, `a, b and 7 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    if let more @ 1.. = items.count() {
        named.push(format!("{} more", count(more as u64)));
    }
    let last = named.pop().unwrap_or_default();
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_take_the_unit_that_suits_them() {
        assert_eq!([count(999), count(1_234_567)], ["999", "1,234,567"]);
        assert_eq!(
            [0.00123, 0.254, 12.34, -4567.8, 3.0].map(number),
            ["0.0012", "0.25", "12.3", "-4,568", "3"]
        );
        assert_eq!([time_ns(340.0), time_ms(2500.0), time_ms(86_400_000.0)], ["340 ns", "2.50 s", "24 h"]);
        assert_eq!(
            [listed([1], 2), listed(1..=3, 3), listed(1..=9, 2)],
            ["1", "1, 2 and 3", "1, 2 and 7 more"]
        );
    }
}
