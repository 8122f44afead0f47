//! Goals as people write them: `p95 wait in root.etl under 2 minutes, and nothing rejected`.

use std::iter::repeat;

use itertools::Itertools;

use super::goal::{Figure, Goal, Span, Timing};
use crate::model::units::parse_duration_ms;
use crate::model::{Error, Result, queue_names};
use crate::record::figures::{FIGURES, Unit};
use crate::study::values::parse_factor;

const EXAMPLES: &str =
    "goals read like `p95 wait in root.etl < 2m`, `max completion <= 1h` or `rejected = 0`";
/// Words that add nothing to a figure's name.
const FILLERS: [&str; 13] = [
    "the",
    "until",
    "of",
    "is",
    "are",
    "be",
    "must",
    "time",
    "app",
    "apps",
    "jobs",
    "containers",
    "percentile",
];
/// Names of two words, and the one word that stands for each.
const PHRASES: [(&str, &str); 5] = [
    ("node hours", "node-hours"),
    ("full start", "full-start"),
    ("fully started", "full-start"),
    ("never started", "never-started"),
    ("off switch", "off-switch"),
];
/// Ways to compare, and whether the bound itself is a miss. `None` is a bound from below.
const COMPARISONS: [(&[&str], Option<bool>); 3] = [
    (&["<", "under", "below", "less than", "fewer than"], Some(true)),
    (&["<=", "≤", "=", "==", "within", "at most", "no more than"], Some(false)),
    (&[">", ">=", "over", "above", "at least"], None),
];

/// Reads one goal, or several that are joined by `and` or commas.
pub fn parse_all(text: &str) -> Result<Vec<Goal>> {
    let spaced = spaced(text);
    let words: Vec<_> = spaced.split_whitespace().collect();
    let parts = words.split(|word| *word == "," || word.eq_ignore_ascii_case("and"));
    let goals = parts.filter(|words| !words.is_empty()).map(parse).collect::<Result<Vec<_>>>();
    let goals =
        goals.and_then(|goals| if goals.is_empty() { Err(unclear("it is empty")) } else { Ok(goals) });
    goals.map_err(|error| error.about(format!("the goal `{text}`")))
}

/// Reads goals. Unless one of them says otherwise, no app may be rejected or stuck.
pub fn parse_with_implied(texts: &[String]) -> Result<Vec<Goal>> {
    let mut goals: Vec<_> = texts.iter().map(|text| parse_all(text)).flatten_ok().try_collect()?;
    for figure in [Figure::REJECTED, Figure::STUCK] {
        if goals.iter().all(|goal| goal.figure != figure) {
            goals.push(Goal::none(figure));
        }
    }
    Ok(goals)
}

/// Reads a figure alone, as a goal that any value meets.
pub fn parse_figure(text: &str) -> Result<Goal> {
    let read = match text.contains(['<', '>', '=', '≤']) {
        true => Err(Error::new("a figure to minimise has no bound").help("give the bound with --goal")),
        false => figure(&spaced(text).split_whitespace().collect_vec()),
    };
    let figure = read.map_err(|error| error.about(format!("the figure `{text}`")))?;
    let unit = match &figure {
        Figure::Time(timing) if timing.span == Span::Slowdown => Unit::Factor,
        figure => figure.listed().map_or(Unit::Ms, |listed| listed.unit),
    };
    Ok(Goal { figure, bound: f64::INFINITY, unit, strict: false })
}

fn parse(words: &[&str]) -> Result<Goal> {
    let comparison = (0..words.len()).find_map(|at| {
        let mut all = COMPARISONS.iter().flat_map(|(phrases, strict)| phrases.iter().zip(repeat(strict)));
        all.find_map(|(phrase, strict)| {
            let end = at + phrase.split(' ').count();
            words.get(at..end)?.join(" ").eq_ignore_ascii_case(phrase).then_some((at, end, *strict))
        })
    });
    let Some((at, end, strict)) = comparison else {
        let denies = ["no", "nothing", "none", "zero"].iter().any(|word| words[0].eq_ignore_ascii_case(word));
        return match denies.then(|| figure(&words[1..])).transpose()? {
            Some(figure) if figure.listed().is_some_and(|it| it.unit == Unit::Count) => {
                Ok(Goal::none(figure))
            }
            _ => Err(unclear("it has no bound")),
        };
    };
    let strict = strict.ok_or_else(|| unclear("a goal is an upper bound"))?;
    // The queue may come after the bound too.
    let rest = &words[end..];
    let (amount, queue) =
        rest.split_at(rest.iter().position(|word| word.eq_ignore_ascii_case("in")).unwrap_or(rest.len()));
    let figure = figure(&[&words[..at], queue].concat())?;
    let (bound, unit) = bound(&figure, &amount.join(" "))?;
    if strict && bound == 0.0 {
        return Err(Error::new("nothing is below 0").help("write `= 0`"));
    }
    if words[at].starts_with('=') && bound != 0.0 {
        return Err(Error::new("no run hits a figure exactly").help("write `<=`"));
    }
    Ok(Goal { figure, bound, unit, strict })
}

fn unclear(cause: impl std::fmt::Display) -> Error {
    Error::new(cause).help(EXAMPLES)
}

/// Puts blanks around signs, and around the commas that are not inside a number, and makes each name one word.
fn spaced(text: &str) -> String {
    let is_sign = |letter: char| "<>=≤".contains(letter);
    let letters: Vec<_> = format!(" {text} ").chars().collect();
    let mut spaced = String::new();
    for around in letters.windows(3) {
        let in_number = around[0].is_ascii_digit() && around[2].is_ascii_digit();
        match around[1] {
            ',' | ';' if !in_number => spaced.push_str(" , "),
            letter if is_sign(letter) != is_sign(around[0]) => spaced.extend([' ', letter]),
            letter => spaced.push(letter),
        }
    }
    PHRASES.iter().fold(spaced, |text, (phrase, word)| text.replace(phrase, word))
}

fn figure(words: &[&str]) -> Result<Figure> {
    let (mut name, mut statistic, mut queue) = (None, None, None);
    let mut words = words.iter().copied().filter(|word| !word.eq_ignore_ascii_case("queue"));
    while let Some(written) = words.next() {
        let word = written.to_lowercase();
        let repeated = match word.as_str() {
            "in" | "for" => {
                let name = words.next().ok_or_else(|| unclear(format!("a queue must follow `{written}`")))?;
                queue.replace(String::from(queue_names::full(name))).is_some()
            }
            word if FILLERS.contains(&word) => false,
            word => match percentile(word)? {
                Some(percentile) => statistic.replace(percentile).is_some(),
                None => name.replace(figure_name(word)?).is_some(),
            },
        };
        if repeated {
            return Err(unclear(format!("`{written}` is one too many; join goals with `and`")));
        }
    }
    let name = name.ok_or_else(|| unclear("it names no figure"))?;
    let time = |span| match statistic {
        Some(percentile) => Ok(Figure::Time(Timing { span, percentile, queue: queue.clone() })),
        None => Err(Error::new(format!("which {name}?"))
            .help("put mean, median, max or a percentile like p95 before it")),
    };
    match Span::ALL.into_iter().find(|span| span.word() == name) {
        Some(span) => time(span),
        _ if statistic.is_some() || queue.is_some() => Err(Error::new(format!(
            "`{name}` is one figure for the whole cluster; it takes no statistic or queue"
        ))),
        _ => Ok(Figure::OfRun(name)),
    }
}

fn figure_name(word: &str) -> Result<&'static str> {
    let meant = match word {
        "waits" | "waiting" => "wait",
        "rejections" => "rejected",
        "preemptions" => "preempted",
        "utilization" => "utilisation",
        word => word,
    };
    let words = || FIGURES.iter().filter_map(|figure| figure.goal_word);
    let known = words().find(|name| *name == meant);
    known.ok_or_else(|| Error::new(format!("`{word}` is not a figure")).expecting(word, words()))
}

/// The statistic that a word names, if it names one, as [`Timing::percentile`] has it.
fn percentile(word: &str) -> Result<Option<Option<f64>>> {
    let number = match word {
        "mean" | "average" | "avg" => return Ok(Some(None)),
        "median" => Some("50"),
        "max" | "maximum" | "longest" => Some("100"),
        _ => word.strip_prefix('p').or(word.strip_suffix("th")),
    };
    match number.and_then(|number| number.parse::<f64>().ok()) {
        Some(percent) if percent > 0.0 && percent <= 100.0 => Ok(Some(Some(percent))),
        Some(_) => {
            Err(Error::new(format!("`{word}` is not a percentile from p1 to p100, like p95 or p99.9")))
        }
        None => Ok(None),
    }
}

fn bound(figure: &Figure, text: &str) -> Result<(f64, Unit)> {
    let percent = text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let part = percent
        .filter(|percent| (0.0..=100.0).contains(percent))
        .map(|percent| (percent / 100.0, Unit::Part));
    let count = text.parse::<u64>().ok().map(|count| (count as f64, Unit::Count));
    let expected = |what: &str| Error::new(format!("the bound `{text}` is not {what}"));
    match figure.listed() {
        _ if text.is_empty() => Err(unclear("it has no bound")),
        None if matches!(figure, Figure::Time(Timing { span: Span::Slowdown, .. })) => parse_factor(text)
            .filter(|factor| factor.is_finite())
            .map(|factor| (factor, Unit::Factor))
            .ok_or_else(|| expected("a factor from 1 up, like 2.5")),
        None if text != "0" && text.parse::<f64>().is_ok() => {
            Err(Error::new(format!("the time `{text}` has no unit"))
                .help(format!("write {text}s, {text}m or {text}h")))
        }
        None => Ok((parse_duration_ms(text)? as f64, Unit::Ms)),
        Some(listed) if listed.unit == Unit::Part => part.ok_or_else(|| expected("a percentage like 70%")),
        Some(listed) if listed.name.starts_with("apps_") => {
            count.or(part).ok_or_else(|| expected("a whole number or a percentage"))
        }
        Some(_) if figure.is_bill() => {
            let amount = text.parse().ok().filter(|amount| (0.0..f64::MAX).contains(amount));
            amount.map(|amount| (amount, Unit::Count)).ok_or_else(|| expected("a plain number like 120.5"))
        }
        Some(_) => count.ok_or_else(|| expected("a whole number")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<String> {
        let goals: Vec<_> = parse_all(text)?.iter().map(|goal| goal.stored().text).collect();
        Ok(goals.join("; "))
    }

    #[test]
    fn goals_read_as_people_write_them() {
        for (written, meant) in [
            ("p95 wait < 2m in etl", "p95 wait in root.etl < 2m"),
            (
                "p95 wait in root.etl under 2 minutes, and nothing rejected",
                "p95 wait in root.etl < 2m; rejected = 0",
            ),
            ("P99.9 Wait<=90s,rejected==0", "p99.9 wait <= 1m 30s; rejected = 0"),
            ("average completion time for queue Etl within 1h 30m", "mean completion in root.Etl <= 1h 30m"),
            ("95th percentile wait below 1.5s", "p95 wait < 1s 500ms"),
            (
                "p95 time until fully started < 5m, max slowdown <= 2.5x",
                "p95 full-start < 5m; max slowdown <= 2.5",
            ),
            ("no apps never started and off-switch < 10%", "never-started = 0; off-switch < 10%"),
            ("utilization at most 70 %; no apps stuck", "utilisation <= 70%; stuck = 0"),
            ("rejected apps < 0.5% and max wait ≤ 1h", "rejected < 0.5%; max wait <= 1h"),
        ] {
            assert_eq!(read(written).unwrap(), meant);
            assert_eq!(read(meant).unwrap(), meant);
        }
    }

    #[test]
    fn an_unclear_goal_says_what_is_wrong() {
        for (written, cause) in [
            ("", "is empty"),
            ("p95 wait", "no bound"),
            ("p95 wait <", "no bound"),
            ("wait < 2m", "which wait?"),
            ("p95 wiat < 2m", "did you mean `wait`"),
            ("p95 wait < 120", "has no unit"),
            ("p95 wait < 1,5m", "the time `1,5m`"),
            ("p950 wait < 2m", "not a percentile"),
            ("p95 wait > 2m", "upper bound"),
            ("p95 wait in < 2m", "a queue must follow"),
            ("p95 slowdown < 2m", "not a factor"),
            ("rejected < 0", "nothing is below 0"),
            ("rejected = 3", "write `<=`"),
            ("utilisation < 0.7", "a percentage"),
        ] {
            let error = read(written).unwrap_err().to_string();
            assert!(error.contains(cause), "{written}: {error}");
        }
    }
}
