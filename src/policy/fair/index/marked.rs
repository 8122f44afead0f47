use crate::engine::{Id, Table};
use crate::model::prefetch;

/// Ids that wait to be dealt with, each once however often it is marked. The last to be marked comes out first.
#[derive(Debug)]
pub struct Marked<I> {
    ids: Vec<I>,
    is_marked: Table<I, bool>,
}

impl<I> Default for Marked<I> {
    fn default() -> Self {
        Self { ids: Vec::new(), is_marked: Table::default() }
    }
}

impl<I: Id> Marked<I> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    #[inline]
    pub fn mark(&mut self, id: I) {
        if !std::mem::replace(self.is_marked.entry(id), true) {
            self.ids.push(id);
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<I> {
        self.ids.pop().inspect(|&id| self.is_marked[id] = false)
    }

    pub fn prefetch(&self, id: I) {
        self.is_marked.get(id).inspect(|mark| prefetch(*mark));
    }
}
