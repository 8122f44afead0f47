//! One file of a trace.

use std::path::PathBuf;

use super::format::Content;
use crate::input::text::Text;
use crate::model::{Catalog, FileId, Result};

/// A file with no more events than this is read once and kept, where a longer one is read twice.
pub const HELD_EVENTS: usize = 8192;

/// Where a table starts in its file, and what parts its cells.
#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub separator: u8,
    pub offset: usize,
    /// The first cell of the first row, by which the parts of a table are put in order.
    pub first_number: f64,
}

/// A file whose content is known.
pub struct TraceFile {
    pub path: PathBuf,
    pub file: FileId,
    pub catalog: Catalog,
    pub content: Content,
    /// Where its table starts, if it is one.
    pub layout: Layout,
    /// False for a pipe.
    pub rereadable: bool,
    /// The text that recognising it began to read, if that is to be read on.
    pub opened: Option<Text>,
}

impl TraceFile {
    /// The file from its start.
    pub fn text(&mut self) -> Result<Text> {
        self.opened.take().map_or_else(|| Text::open(&self.path, &self.catalog), Ok)
    }

    /// A copy that takes over the open text, for a reader that starts later.
    pub fn hand_over(&mut self) -> Self {
        Self { path: self.path.clone(), catalog: self.catalog.clone(), opened: self.opened.take(), ..*self }
    }
}
