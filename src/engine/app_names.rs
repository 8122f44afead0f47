//! The live apps by the hashes of their names.

use hashbrown::HashTable;

use super::ids::AppId;

/// An entry of a large table lies outside the cache. Made this many at a time, changes overlap their misses.
const CHANGED_TOGETHER: usize = 16;

type Entry = (u32, AppId);

/// It holds only hashes and ids, so that it is small and an app leaves it without a comparison of names.
#[derive(Debug, Default)]
pub(super) struct AppNames {
    table: HashTable<Entry>,
    /// The changes that the table has yet to follow.
    added: Vec<Entry>,
    removed: Vec<Entry>,
}

/// The hash table takes some bits from each end of a hash.
fn spread(&(hash, _): &Entry) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl AppNames {
    /// The app with this hash that `is_it` takes. That may be shown apps which have been removed.
    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(AppId) -> bool) -> Option<AppId> {
        let fits = |entry: &Entry| entry.0 == hash as u32 && is_it(entry.1);
        let settled = self.table.find(spread(&(hash as u32, AppId::default())), fits);
        settled.or_else(|| self.added.iter().find(|entry| fits(entry))).map(|entry| entry.1)
    }

    #[inline]
    pub fn add(&mut self, hash: u64, app: AppId) {
        self.added.push((hash as u32, app));
        if self.added.len() == CHANGED_TOGETHER {
            self.settle();
        }
    }

    #[inline]
    pub fn remove(&mut self, hash: u64, app: AppId) {
        self.removed.push((hash as u32, app));
    }

    fn settle(&mut self) {
        for added in self.added.drain(..) {
            self.table.insert_unique(spread(&added), added, spread);
        }
        for removed in self.removed.drain(..) {
            if let Ok(entry) = self.table.find_entry(spread(&removed), |entry| *entry == removed) {
                entry.remove();
            }
        }
    }
}
