//! Whether the decisions changed and, so that a reviewer can judge that, where and to what effect.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::baseline::{Entry, main_figures};
use super::build::{Build, Scratch};
use crate::model::figures::percent;
use crate::model::{Error, Result};
use crate::record::figures::Measure;
use crate::record::gate::{Finding, Status};
use crate::record::{Results, Summary};
use crate::study::parting::{self, Moment};

type Figures = BTreeMap<String, f64>;

/// `builds` are the other one, if there is one, and this one.
pub(super) fn judge(was: &Entry, now: &Entry, scratch: &Scratch, builds: Option<[&Build; 2]>) -> Finding {
    let [old, new] = [was, now].map(|entry| &entry.decision_digest);
    if old == new {
        return Finding::new("decisions", Status::Passed, format!("the same, digest {new}"));
    }
    let mut outcome = was.outcome.clone();
    let mut details = match builds.map(|builds| first_difference(scratch, builds, old, &mut outcome)) {
        None => vec!["--against, with a build that decides as before, shows the first difference".to_owned()],
        Some(found) => {
            found.unwrap_or_else(|error| vec![format!("the first difference is not known: {error}")])
        }
    };
    details.extend(moves(&outcome, &now.outcome));
    Finding {
        details,
        ..Finding::new("decisions", Status::Failed, format!("changed, digest {old} to {new}"))
    }
}

/// Has both builds write their decisions down. The other's figures fill `outcome`, if that is empty.
fn first_difference(
    scratch: &Scratch,
    [other, this]: [&Build; 2],
    digest: &str,
    outcome: &mut Figures,
) -> Result<Vec<String>> {
    let before = scratch.results(other, "before")?;
    let summary = match Results::read(&before)? {
        Results::Run(summary, _) if summary.outcome.decision_digest == digest => summary,
        _ => return Err(Error::new("the other build does not decide as before either")),
    };
    let logs = [moments(&before)?, moments(&scratch.results(this, "now")?)?];
    let (time_ms, rows) = parting::first(logs).ok_or_else(|| Error::new("it did not come again"))?;
    let [old, new] = rows.map(|row| row.unwrap_or_else(|| "no such decision".to_owned()));
    let mut lines = vec![format!("first at {time_ms} ms"), format!("before: {old}"), format!("now: {new}")];
    if outcome.is_empty() {
        *outcome = main_figures(&summary.outcome);
        let caveat = "the other build writes an older format, in which some figures are defined otherwise";
        lines.extend((summary.format_version < Summary::FORMAT_VERSION).then(|| caveat.to_owned()));
    }
    Ok(lines)
}

fn moments(folder: &Path) -> Result<impl Iterator<Item = Moment> + use<>> {
    let path = folder.join("decisions.csv");
    let records = csv::Reader::from_path(&path).map_err(|error| Error::io(&path, error))?.into_records();
    let timed = |row: csv::StringRecord| Some((row.get(0)?.parse().ok()?, Vec::from_iter(&row).join(",")));
    let mut rows = records.map_while(move |row| timed(row.ok()?)).peekable();
    Ok(std::iter::from_fn(move || {
        let time_ms = rows.peek()?.0;
        let rows = std::iter::from_fn(|| rows.next_if(|row| row.0 == time_ms)).map(|(_, row)| row).collect();
        Some(Moment { time_ms, rows })
    }))
}

/// A line for each figure that moved.
fn moves(was: &Figures, now: &Figures) -> Vec<String> {
    if was.is_empty() {
        return vec!["the baseline has no outcomes to compare; --update records them".to_owned()];
    }
    let measures: BTreeSet<_> =
        was.keys().chain(now.keys()).filter_map(|name| Measure::named(name)).collect();
    let line = |measure: &Measure| {
        let figure = measure.figure();
        // A figure that tells of trouble is left out while it is 0.
        let [old, new] =
            [was, now].map(|all| all.get(&measure.name()).copied().or(figure.is_trouble().then_some(0.0)));
        let [from, to] =
            [old, new].map(|value| value.map_or("none".to_owned(), |value| figure.unit.show(value)));
        let growth = old.zip(new).map(|(old, new)| new / old - 1.0).filter(|growth| growth.is_finite());
        let change =
            growth.map(|part| format!(" ({}{})", if part < 0.0 { '-' } else { '+' }, percent(part.abs())));
        (old != new).then(|| format!("{}: {from} to {to}{}", measure.label(), change.unwrap_or_default()))
    };
    let lines: Vec<_> = measures.iter().filter_map(line).collect();
    if lines.is_empty() { vec!["none of the main figures moved".to_owned()] } else { lines }
}
