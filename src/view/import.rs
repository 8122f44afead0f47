//! What an import read, and how far its trace can be trusted.

use std::path::Path;

use super::document::{Document, Section, Table};
use super::{fit, inputs};
use crate::model::figures::counted;
use crate::model::show_span;
use crate::study::import::Imported;

const DAMAGED_SHOWN: usize = 20;
/// A median error above this is called a poor fit.
const DOUBTFUL_ERROR: f64 = 0.15;

pub fn document(imported: &Imported, trace: &Path) -> Document {
    let Imported { history, span_ms, nodes, policy, .. } = imported;
    let mut rows = inputs::history(history);
    rows.push(("submitted", show_span(Some(&imported.calendar), 0, span_ms[1] - span_ms[0])));
    rows.push(("replayed", format!("on {} under {policy}", counted(*nodes as u64, "node"))));
    rows.extend(history.damaged.iter().take(DAMAGED_SHOWN).map(|file| ("damaged", file.clone())));
    let unnamed = history.damaged.len().checked_sub(DAMAGED_SHOWN + 1);
    rows.extend(unnamed.map(|more| ("damaged", format!("and {} more, which --json names", more + 1))));
    let is_named = |reason: &str| history.damaged.iter().any(|file| file.ends_with(reason));
    let skipped = imported.skipped.iter().filter(|rows| !is_named(&rows.reason));
    rows.extend(skipped.map(|rows| ("skipped", inputs::skipped(rows))));
    let mut sections = vec![Section::new("History").table(Table::of_pairs(rows))];
    sections.extend(imported.fit.iter().flat_map(|fit| [fit::by_queue(fit), fit::in_detail(fit)]));
    sections.push(Section::new("Notes").findings(&imported.notes));
    let verdict = imported.fit.as_ref().map_or("No app's finish was recorded, so nothing checks it.".into(), |fit| {
        let is_doubtful = fit.all.unfinished > 0 || fit.all.median_error.is_some_and(|error| error > DOUBTFUL_ERROR);
        let advice = if is_doubtful {
            "That is a poor fit: check that --conf and --nodes describe the cluster that wrote the history."
        } else {
            "Expect larger errors under another setup."
        };
        format!("{} {advice}", fit::sentence(&fit.all))
    });
    Document { answer: format!("Wrote {}. {verdict}", trace.display()), sections, ..Document::default() }
}
