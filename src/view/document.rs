//! What an answer is made of, whichever way it is written.

use serde::Serialize;

use super::chart::Chart;
use crate::model::figures::counted;

/// Stands between a figure before and after.
pub const ARROW: &str = " → ";

/// Stands for a figure that does not exist.
pub const MISSING: &str = "-";

#[derive(Debug, Default, Serialize)]
pub struct Document {
    /// The scenario's.
    pub name: String,
    /// The conclusion, with which every form of the document opens.
    pub answer: String,
    /// Whether the answer is bad news.
    pub failed: bool,
    /// Sentences that come before any figure.
    pub lead: Vec<String>,
    /// The headline figures: each one's label, value and detail.
    pub tiles: Vec<[String; 3]>,
    /// What the reader must know before trusting the figures, each with its kind, such as `note`.
    pub remarks: Vec<(&'static str, String)>,
    pub sections: Vec<Section>,
}

#[derive(Debug, Serialize)]
pub struct Section {
    /// Only a page has headings.
    title: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Table(Table),
    /// Words about charts. As with those, only a page has them.
    Caption(String),
    /// As JSON.
    Chart(String),
}

impl Section {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    fn with(mut self, blocks: impl IntoIterator<Item = Block>) -> Self {
        self.blocks.extend(blocks);
        self
    }

    pub fn sentences(self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.with(sentences.into_iter().map(Block::Text))
    }

    /// Says which file has the rows that a table has no room for, if there are any.
    pub fn rest_in(self, file: &str, rows: usize, noun: &str) -> Self {
        self.sentences(
            (rows > 0).then(|| format!("{file} has {}.", counted(rows as u64, &format!("more {noun}")))),
        )
    }

    /// Adds a list of what is worth knowing, unless it is empty.
    pub fn findings(self, findings: &[String]) -> Self {
        self.sentences(
            (!findings.is_empty()).then(|| format!("Worth knowing:\n  - {}", findings.join("\n  - "))),
        )
    }

    /// It goes straight under the heading.
    pub fn caption(mut self, text: impl Into<String>) -> Self {
        self.blocks.insert(0, Block::Caption(text.into()));
        self
    }

    /// Adds a table, unless it has no rows.
    pub fn table(self, table: Table) -> Self {
        self.with((!table.rows.is_empty()).then_some(Block::Table(table)))
    }

    pub fn charts(self, charts: impl IntoIterator<Item = Option<Chart>>) -> Self {
        let json = |chart: Chart| serde_json::to_string(&chart).expect("a chart has only strings for keys");
        self.with(charts.into_iter().flatten().map(json).map(Block::Chart))
    }
}

/// Rows of names and figures. On a page, each may end in a bar.
#[derive(Debug, Default, Serialize)]
pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    /// The columns that hold words. The others hold figures, and are aligned to the right.
    pub words: Vec<usize>,
    pub rows: Vec<Vec<String>>,
    bars: Vec<Vec<Segment>>,
    /// The length of the longest bar.
    longest: f64,
    /// What each colour of the bars stands for.
    legend: std::collections::BTreeSet<(usize, String)>,
}

/// A part of a bar: its colour, its name and its length.
pub type Segment = (usize, String, f64);

impl Table {
    pub fn new(title: impl Into<String>, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { title: title.into(), header, words: vec![0], ..Self::default() }
    }

    /// Names and what there is to say of each, without a header.
    pub fn of_pairs(pairs: impl IntoIterator<Item = (impl Into<String>, String)>) -> Self {
        let rows = pairs.into_iter().map(|(name, text)| vec![name.into(), text]).collect();
        Self { rows, words: vec![0, 1], ..Self::default() }
    }

    pub fn words(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { words: columns.into_iter().collect(), ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.rows.push(cells.into_iter().map(Into::into).collect());
        self
    }

    /// Gives the latest row a bar.
    pub fn bar(&mut self, segments: impl IntoIterator<Item = Segment>) {
        let bar: Vec<_> = segments.into_iter().filter(|(.., length)| *length > 0.0).collect();
        self.longest = self.longest.max(bar.iter().map(|(.., length)| length).sum());
        self.legend.extend(bar.iter().map(|(colour, name, _)| (*colour, name.clone())));
        self.bars.resize(self.rows.len() - 1, Vec::new());
        self.bars.push(bar);
    }
}

/// A cell for a figure that may not exist.
pub fn cell(figure: Option<String>) -> String {
    figure.unwrap_or_else(|| MISSING.to_owned())
}

/// Remarks of the kind `note`.
pub fn notes(texts: &[impl ToString]) -> impl Iterator<Item = (&'static str, String)> {
    texts.iter().map(|text| ("note", text.to_string()))
}
