//! A column, or a series, for each variant.

use std::collections::BTreeSet;

use crate::record::comparison::VariantResult;
use crate::view::chart::COLOURS;
use crate::view::document::{Table, cell};

pub struct Columns<'a> {
    variants: &'a [VariantResult],
    pub table: Table,
}

impl<'a> Columns<'a> {
    pub fn new(subject: &str, variants: &'a [VariantResult]) -> Self {
        let names = variants.iter().map(|variant| variant.name.as_str());
        Self { variants, table: Table::new("", [subject].into_iter().chain(names)) }
    }

    /// Adds a row, unless no variant has the figure.
    pub fn row(&mut self, label: impl Into<String>, figure: impl Fn(&VariantResult) -> Option<String>) {
        let cells: Vec<_> = self.variants.iter().map(figure).collect();
        if cells.iter().any(Option::is_some) {
            self.table.row([label.into()].into_iter().chain(cells.into_iter().map(cell)));
        }
    }

    /// The counters that some variant's heartbeats moved.
    pub fn counters(&self) -> BTreeSet<&'a String> {
        let counts = self.variants.iter().flat_map(|variant| &variant.heartbeat_work);
        counts.filter(|(_, count)| **count > 0).map(|(name, _)| name).collect()
    }
}

/// The variants that charts show, each with its colour.
pub fn overlaid(variants: &[VariantResult]) -> impl Iterator<Item = (usize, &VariantResult)> {
    variants.iter().take(COLOURS).enumerate()
}
