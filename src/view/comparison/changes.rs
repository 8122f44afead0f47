//! Which queues and users get worse under a variant, and why.

use itertools::Itertools;

use crate::model::figures::{self, count, counted, number, time_ms};
use crate::record::changes::{Change, Changes, Figure, Reason, Verdict};
use crate::record::comparison::VariantResult;
use crate::view::document::{ARROW, Section, Table, cell};

/// An answer gives the figures of so many losers, and then the names of so many more.
const DESCRIBED: usize = 3;
const NAMED: usize = 5;
const VARIANTS_DESCRIBED: usize = 3;
const ROWS: usize = 40;

/// The variants that were set against the first.
fn changed(variants: &[VariantResult]) -> impl Iterator<Item = (&str, &Changes)> {
    variants.iter().filter_map(|variant| Some((variant.name.as_str(), variant.changes.as_ref()?)))
}

fn having(changes: &[Change], verdict: Verdict) -> Vec<&Change> {
    changes.iter().filter(|change| change.verdict == verdict).collect()
}

fn shown(figure: Figure, value: f64) -> String {
    if figure.is_time() { time_ms(value) } else { number(value) }
}

fn from_to(figure: Figure, values: [f64; 2]) -> String {
    values.map(|value| shown(figure, value)).join(ARROW)
}

/// As in `root.etl (mean wait 10 s → 4 min: user limit of root.etl)`.
fn described(change: &Change) -> String {
    let figure =
        change.deciding().map(|(figure, values)| format!("{} {}", figure.label(), from_to(figure, values)));
    format!(
        "{} ({})",
        change.label(),
        figure.into_iter().chain(change.reason.as_ref().map(Reason::title)).join(": ")
    )
}

fn listed(changes: &[&Change], in_full: usize) -> String {
    let item =
        |(rank, change): (usize, &&Change)| if rank < in_full { described(change) } else { change.label() };
    figures::listed(changes.iter().enumerate().map(item), in_full + NAMED)
}

/// What happens to the queues or to the users, as it follows "Under the variant, ".
fn clauses(noun: &str, changes: &[Change], in_full: usize) -> String {
    let [worse, mixed, unsure] =
        [Verdict::Worse, Verdict::Mixed, Verdict::Unsure].map(|it| having(changes, it));
    let mut clauses = vec![match worse.len() as u64 {
        0 if mixed.is_empty() && unsure.is_empty() => format!("no {noun} gets worse"),
        0 => format!("no {noun} gets clearly worse"),
        1 => format!("1 {noun} gets worse: {}", listed(&worse, in_full)),
        several => format!("{} get worse: {}", counted(several, noun), listed(&worse, in_full)),
    }];
    if !mixed.is_empty() {
        let in_full = in_full.saturating_sub(worse.len());
        clauses.push(format!("the apps of {} start later but finish sooner", listed(&mixed, in_full)));
    }
    if worse.is_empty() && !unsure.is_empty() {
        clauses.push(format!("{} may, with too few apps to tell", listed(&unsure, 0)));
    }
    clauses.join("; ")
}

/// A sentence for each variant, those with the most losers first.
pub fn answer(variants: &[VariantResult]) -> Option<String> {
    let losers = |changes: &Changes| having(&changes.queues, Verdict::Worse).len();
    let all =
        changed(variants).sorted_by_key(|(_, changes)| std::cmp::Reverse(losers(changes))).collect_vec();
    let (first, in_full) = (&variants.first()?.name, if all.len() > 1 { 1 } else { DESCRIBED });
    let mut sentences = Vec::new();
    for (name, changes) in all.iter().take(VARIANTS_DESCRIBED) {
        let against = if all.len() > 1 && sentences.is_empty() {
            format!("Against “{first}”: under")
        } else {
            "Under".into()
        };
        sentences.push(format!("{against} “{name}”, {}.", clauses("queue", &changes.queues, in_full)));
        if losers(changes) == 0 && changes.all.verdict == Verdict::Worse {
            sentences.push(format!("All apps together do: {}.", described(&changes.all)));
        }
        if !changes.users.is_empty() {
            sentences.push(format!("By user, {}.", clauses("user", &changes.users, 1)));
        }
    }
    let others =
        all.iter().skip(VARIANTS_DESCRIBED).filter(|(_, changes)| losers(changes) > 0).count() as u64;
    sentences.extend(
        (others > 0).then(|| format!("Queues get worse under {} too.", counted(others, "more variant"))),
    );
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// All variants' losers come before any table of the rest.
pub fn sections(variants: &[VariantResult]) -> [Section; 2] {
    let (mut losers, mut everyone) = (Section::new("Who gets worse"), Section::new("By queue"));
    let Some(first) = variants.first() else { return [losers, everyone] };
    for (name, Changes { all, queues, users }) in changed(variants) {
        for (noun, changes) in [("queue", queues), ("user", users)] {
            let route = format!("from “{}” to “{name}”", first.name);
            losers = losers.table(losses(format!("The {noun}s that lose, {route}"), noun, changes));
            let table = figures(format!("Each {noun}, {route}"), noun, changes, all);
            everyone = everyone.table(table).rest_in("changes.csv", changes.len().saturating_sub(ROWS), noun);
        }
    }
    [losers, everyone]
}

fn losses(title: String, noun: &str, changes: &[Change]) -> Table {
    let header = [noun, "figure", "change", "factor", "the cause that grew", "governed by"];
    let mut table = Table::new(title, header).words([0, 1, 4, 5]);
    for change in changes.iter().filter(|change| change.verdict <= Verdict::Mixed).take(ROWS) {
        let Some((figure, values @ [before, after])) = change.deciding() else { continue };
        let factor = (figure.is_time() && before > 0.0).then(|| format!("{}x", number(after / before)));
        let reason = change.reason.as_ref();
        let [cause, setting] =
            [reason.map(Reason::title), reason.map(|it| it.setting().to_owned())].map(cell);
        table.row([
            change.label(),
            figure.label().to_owned(),
            from_to(figure, values),
            cell(factor),
            cause,
            setting,
        ]);
    }
    table
}

fn figures(title: String, noun: &str, changes: &[Change], all: &Change) -> Table {
    let is_news = |figure: &Figure| match figure {
        Figure::CompletionP95Ms => false,
        _ => all.figures.get(figure).is_some_and(|values| figure.is_time() || *values != [0.0; 2]),
    };
    let columns = Figure::ALL.into_iter().filter(is_news).collect_vec();
    let header = [noun, "verdict", "apps"].into_iter().chain(columns.iter().map(|figure| figure.label()));
    let mut table = Table::new(title, header).words(0..2);
    let rows = changes.iter().take(ROWS).map(|change| (change.label(), change));
    for (label, change) in rows.chain((changes.len() > 1).then(|| ("all apps".to_owned(), all))) {
        let apps = change.apps.into_iter().dedup().map(count).join(ARROW);
        let figures = columns.iter().map(|&figure| {
            let values =
                change.figures.get(&figure).filter(|values| figure.is_time() || **values != [0.0; 2]);
            cell(values.map(|values| from_to(figure, *values)))
        });
        table.row([label, change.verdict.word().to_owned(), apps].into_iter().chain(figures));
    }
    table
}
