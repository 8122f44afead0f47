//! `report.html`: a result folder's document as one page that works offline.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::{chart, comparison, plan, run, sweep, tune};
use crate::model::{Error, Result};
use crate::record::figures::FORMER_MEANINGS;
use crate::record::{Folder, Results, write_whole};

const TEMPLATE: &str = include_str!("assets/page.html");
const STYLE: &str =
    concat!(include_str!("../../vendor/uplot/uPlot.min.css"), "\n", include_str!("assets/style.css"));
const SCRIPT: &str = concat!(
    concat!("/*\n", include_str!("../../vendor/uplot/LICENSE"), "*/\n"),
    include_str!("../../vendor/uplot/uPlot.iife.min.js"),
    include_str!("assets/axes.js"),
    include_str!("assets/charts.js")
);
/// Every report has this in its first [`HEAD_BYTES`], and only such a file is replaced.
const SIGNATURE: &str = r#"<meta name="generator" content="yarnsim">"#;
const HEAD_BYTES: u64 = 256;

/// Writes the page in a finished result folder, and gives its path.
pub fn write(folder: &Path) -> Result<PathBuf> {
    let _kept = Folder::keep_from_replacement(folder);
    let (results, path) = (Results::read(folder)?, folder.join("report.html"));
    require_ours(&path)?;
    let (kind, format_version, mut document) = match &results {
        Results::Run(run, causes) => {
            ("run", run.format_version, run::in_detail(run, causes.as_ref(), folder)?)
        }
        Results::Comparison(found) => ("compare", found.format_version, comparison::in_detail(found)),
        Results::Sweep(found) => ("sweep", found.format_version, sweep::document(found)),
        Results::Plan(found) => ("plan", found.format_version, plan::document(found)),
        Results::Tuning(found) => ("tune", found.format_version, tune::document(found)),
    };
    let former = ("note", FORMER_MEANINGS.to_owned());
    if format_version == 1 && kind != "plan" && !document.remarks.contains(&former) {
        document.remarks.insert(0, former);
    }
    document.sections.retain(|section| !section.blocks.is_empty());
    let dates = match &results {
        Results::Run(run, _) => {
            run.calendar.as_ref().map(|calendar| chart::dates(calendar, run.outcome.end_ms))
        }
        Results::Comparison(found) => {
            let shared = found.variants.iter().map(|variant| variant.calendar.as_ref()).all_equal_value();
            let end_ms = found.variants.iter().map(|variant| variant.outcome.end_ms).max().unwrap_or(0);
            shared.ok().flatten().map(|calendar| chart::dates(calendar, end_ms))
        }
        _ => None,
    };
    let version = env!("CARGO_PKG_VERSION");
    let values =
        context! { page => Serde(&document), kind, dates, style => STYLE, script => SCRIPT, version };
    // The name's `.html` turns escaping on.
    let html = Environment::new().render_named_str("page.html", TEMPLATE, values).map_err(Error::new)?;
    write_whole(&path, &html).map_err(|error| Error::io(&path, error))?;
    Ok(path)
}

fn require_ours(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Ok(entry) if !entry.is_file() => {}
        _ => {
            let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
            read.map_err(|error| Error::io(path, error))?;
        }
    }
    if String::from_utf8_lossy(&head).contains(SIGNATURE) {
        return Ok(());
    }
    Err(Error::io(path, "yarnsim did not write this file, so it is not replaced").help("move it away first"))
}
