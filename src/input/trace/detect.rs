//! Tells from the first part of a file what it holds.

use std::path::Path;

use super::file::{Layout, TraceFile};
use super::format::Content::{self, Main};
use super::format::Format;
use super::job_table;
use super::table::{ABSENT, Row, SEPARATORS};
use crate::input::text::{Text, is_rereadable};
use crate::model::{Catalog, Error, Result};

/// Titles and remarks above a table, at most.
const TITLE_LINES: usize = 30;
const SCENARIO: &str = "a scenario";
const ONE_TO_A_LINE: &str = "an event trace has one JSON object on each line, and nothing else";

/// Opens a file and recognises its content.
pub fn open(path: &Path, format: Option<Format>, catalog: &Catalog) -> Result<TraceFile> {
    let text = Text::open(path, catalog)?;
    let (content, layout) = recognise(text.window(), format).map_err(|error| error.at(text.place()))?;
    let (file, rereadable) = (catalog.file(text.place()), is_rereadable(path));
    // Hundreds of parts or polls must not all be open at once.
    let opened = (!rereadable || content == Main(Format::Events)).then_some(text);
    Ok(TraceFile {
        path: path.to_owned(),
        file,
        catalog: catalog.clone(),
        content,
        layout,
        rereadable,
        opened,
    })
}

/// Whether a file begins as a scenario does. One that can be read only once is not looked at.
pub fn is_scenario(path: &Path) -> bool {
    let text = is_rereadable(path).then(|| Text::open(path, &Catalog::default()).ok()).flatten();
    let is_json = |head: &str| head.trim_start().starts_with(['{', '/']);
    text.is_some_and(|text| is_json(text.window()) && by_keys(text.window()) == Some(Err(SCENARIO)))
}

/// Files that only make sense together, such as polls or the parts of a table, form one group.
pub fn groups(sources: Vec<TraceFile>) -> Vec<Vec<TraceFile>> {
    let mut groups: Vec<Vec<TraceFile>> = Vec::new();
    for source in sources {
        let joint =
            matches!(source.content, Main(Format::YarnRest | Format::Google) | Content::GoogleMachines);
        match groups.iter_mut().find(|group| joint && group[0].content == source.content) {
            Some(group) => group.push(source),
            None => groups.push(vec![source]),
        }
    }
    groups
}

fn recognise(head: &str, format: Option<Format>) -> Result<(Content, Layout)> {
    let start = head.trim_start();
    let json = [Format::Events, Format::Sls, Format::Synth, Format::Rumen, Format::YarnRest];
    if start.is_empty() {
        return Err(Error::new("the file is empty"));
    } else if let Some(format) = format.filter(|format| json.contains(format)) {
        return Ok((Main(format), Layout::default()));
    } else if start.starts_with("PK\x03\x04") {
        return Err(
            Error::new("this is a spreadsheet or a zip, not text").help("save it as CSV, or unpack it")
        );
    } else if start.starts_with('<') {
        return Err(Error::new("this is XML, not a trace").help(
            "Hadoop's configuration goes to --conf; ask the ResourceManager for JSON with `Accept: application/json`",
        ));
    } else if format.is_none()
        && start.starts_with(['{', '[', '/'])
        && let Some(format) = by_keys(head)
    {
        return match format.map_err(|what| Error::new(format!("this is {what}, not a trace")))? {
            Format::Events if !start.starts_with('{') => Err(Error::new(ONE_TO_A_LINE).help(
                "take away the comments, or the list's brackets and commas; in pandas, pass `lines=True`",
            )),
            format => Ok((Main(format), Layout::default())),
        };
    }
    by_rows(head, format).ok_or_else(|| match format {
        Some(format) => {
            Error::new(format!("this is not a trace in the format `{format}`")).help(match format {
                Format::Swim => "a row has a name and five numbers",
                Format::Swf => "a row has 18 numbers",
                Format::Google => "a row has 13 columns (task events), 8 (job events) or 6 (machine events)",
                Format::Alibaba => "the header has `cpu_milli` and `memory_mib`",
                _ => job_table::HEADER_HELP,
            })
        }
        None => Error::new("this is not a trace in any known format, or its first record is damaged")
            .help(format!("name the format with --format; for a table of jobs, {}", job_table::HEADER_HELP)),
    })
}

/// The first key that only one format has decides. The error says what the file is, if it is no trace.
fn by_keys(head: &str) -> Option<Result<Format, &'static str>> {
    head.match_indices(':').find_map(|(at, _)| {
        let key = head[..at].trim_end().strip_suffix('"')?.rsplit('"').next()?;
        let value = head[at + 1..].trim_start();
        let not_a_trace = |what| Some(Err(what));
        Some(Ok(match key {
            "at_ms" | "event" => Format::Events,
            "num.nodes" | "num.racks" | "am.type" | "yarn.sls.am.type" => Format::Sls,
            _ if key.starts_with("job.") => Format::Sls,
            "nodes" if value.starts_with('[') => Format::Sls,
            "apps" | "app" | "nodes" | "node" if value.starts_with('{') => Format::YarnRest,
            "apps" | "nodes" if value.starts_with("null") || value.starts_with("\"\"") => Format::YarnRest,
            "num_nodes" | "num_jobs" | "workloads" => Format::Synth,
            "jobID" | "mapTasks" | "reduceTasks" | "otherTasks" | "children" => Format::Rumen,
            "workload" | "cluster" => return not_a_trace(SCENARIO),
            "property" | "scheduler" => return not_a_trace("a scheduler's configuration"),
            "jvm.free.memory" | "running.applications" => return not_a_trace("the output of an SLS run"),
            _ => return None,
        }))
    })
}

/// The first line that fits a format decides. The lines above it are titles, unless they may be damaged
/// rows: the table then starts with those, so that its reader can say what is wrong.
fn by_rows(head: &str, format: Option<Format>) -> Option<(Content, Layout)> {
    let (mut row, mut titles, mut offset) = (Row::default(), 0, 0);
    let mut damaged = [None; SEPARATORS.len()];
    for line in head.split_inclusive(['\n', '\r']) {
        let remark = line.trim_start().starts_with(['#', ';']);
        for (separator, damaged) in SEPARATORS.into_iter().zip(&mut damaged) {
            let whole = row.split(line.trim_end_matches(['\n', '\r']), separator);
            let fits = |content: &Content| {
                format.is_none_or(|format| content.format() == format)
                    && (!remark || *content == Main(Format::Csv) && separator != b' ')
            };
            if let Some(content) = of_row(&row).filter(fits) {
                let has_header = matches!(content.format(), Format::Csv | Format::Alibaba);
                let offset = damaged.filter(|_| !has_header).unwrap_or(offset);
                let first_number = row.peek(0).unwrap_or(0.0);
                return Some((content, Layout { separator, offset, first_number }));
            }
            let numbers = (0..row.len()).filter(|index| row.peek(*index).is_some()).count();
            if !remark && (!whole || numbers > if separator == b' ' { 3 } else { 1 }) {
                damaged.get_or_insert(offset);
            }
        }
        titles += usize::from(!remark && !line.trim().is_empty());
        if titles > TITLE_LINES {
            return None;
        }
        offset += line.len();
    }
    None
}

fn of_row(row: &Row) -> Option<Content> {
    let numbers = |indexes: &[usize]| indexes.iter().all(|index| row.peek(*index).is_some());
    let has = |heading| row.column(heading) != ABSENT;
    Some(match row.len() {
        ..2 => return None,
        18.. if (0..18).all(|index| row.peek(index).is_some()) => Main(Format::Swf),
        13.. if numbers(&[0, 2, 3, 5, 8]) => Main(Format::Google),
        6.. if numbers(&[1, 2, 3, 4, 5]) && !numbers(&[6]) => Main(Format::Swim),
        8.. if numbers(&[0, 2, 3, 5]) && !numbers(&[4]) && !numbers(&[6]) && !numbers(&[8]) => {
            Content::GoogleJobs
        }
        6.. if numbers(&[0, 1])
            && matches!(row.peek(2), Some(0.0 | 1.0 | 2.0))
            && row.cell(6).is_empty()
            && !numbers(&[3]) =>
        {
            Content::GoogleMachines
        }
        _ if has("cpu_milli") && has("sn") => Content::AlibabaNodes,
        _ if has("cpu_milli") => Main(Format::Alibaba),
        _ if job_table::is_header(row) => Main(Format::Csv),
        _ => return None,
    })
}
