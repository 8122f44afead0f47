//! A column, or a series, for each variant.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::model::Counter;
use crate::record::comparison::VariantResult;
use crate::view::chart::COLOURS;
use crate::view::document::{Table, cell};

const ALLOCATIONS: &str = Counter::HEAP_ALLOCATIONS_NAME;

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

    /// Adds a row for each counter that some variant moved, or could not measure.
    pub fn counters(&mut self, cell: impl Fn(&VariantResult, &str) -> Option<String>) {
        let counts = self.variants.iter().flat_map(|variant| &variant.work);
        let moved = counts.filter(|(_, count)| **count > 0).map(|(name, _)| name.as_str());
        let lacks =
            |variant: &VariantResult, name| name == ALLOCATIONS && !variant.work.contains_key(ALLOCATIONS);
        let unmeasured =
            self.variants.iter().any(|variant| lacks(variant, ALLOCATIONS)).then_some(ALLOCATIONS);
        for name in BTreeSet::from_iter(moved.chain(unmeasured)) {
            self.row(name, |variant| {
                if lacks(variant, name) { Some("not measured".into()) } else { cell(variant, name) }
            });
        }
    }
}

/// What a variant's figures of heartbeats are about.
pub fn unit(variant: &VariantResult) -> &'static str {
    if variant.works_in_rounds { "round" } else { "heartbeat" }
}

/// The unit of all the variants. Without one, their figures for each heartbeat must not stand side by side.
pub fn shared_unit(variants: &[VariantResult]) -> Option<&'static str> {
    variants.iter().map(unit).all_equal_value().ok()
}

/// The variants that charts show, each with its colour.
pub fn overlaid(variants: &[VariantResult]) -> impl Iterator<Item = (usize, &VariantResult)> {
    variants.iter().take(COLOURS).enumerate()
}
