use std::cell::Cell;

/// A kind of work that a scheduler does. Counts are exact, and the same on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter(usize);

impl Counter {
    /// Calls to the heap allocator. The engine counts these.
    pub const HEAP_ALLOCATIONS: Self = Self(0);
    /// Comparisons of two members of an ordering.
    pub const COMPARISONS: Self = Self(1);
    /// Queues entered, to offer them a node or to sum their usage.
    pub const QUEUE_VISITS: Self = Self(2);
    /// Apps looked at for a node, or in an update.
    pub const APPS_SCANNED: Self = Self(3);
    /// Apps looked at for a node that wanted nothing.
    pub const IDLE_APPS_SCANNED: Self = Self(4);
    /// Reads of an app's usage.
    pub const USAGE_READS: Self = Self(5);
    /// Running totals adjusted.
    pub const USAGE_UPDATES: Self = Self(6);
    /// Look-ups of a host's attributes to count a job's tasks.
    pub const ATTRIBUTE_LOOKUPS: Self = Self(7);
    /// Tables of attribute counts built from nothing.
    pub const TABLE_REBUILDS: Self = Self(8);
    /// Entries of such tables copied.
    pub const ENTRIES_COPIED: Self = Self(9);
    /// Nodes examined in a search for a place or for victims.
    pub const NODES_EXAMINED: Self = Self(10);

    /// The one counter that a run may be unable to measure. Its results then leave it out.
    pub const HEAP_ALLOCATIONS_NAME: &'static str = "heap_allocations";

    /// The names of the built-in counters, in the order of [`Work::counts`].
    pub const NAMES: [&'static str; 11] = [
        Self::HEAP_ALLOCATIONS_NAME,
        "comparisons",
        "queue_visits",
        "apps_scanned",
        "idle_apps_scanned",
        "usage_reads",
        "usage_updates",
        "attribute_lookups",
        "table_rebuilds",
        "entries_copied",
        "nodes_examined",
    ];

    /// How many counters a policy may have of its own.
    pub const MAX_OWN: usize = 5;

    /// A policy's own counter, by its place in the policy's list of names.
    ///
    /// # Panics
    /// If `index` is not below [`Counter::MAX_OWN`].
    pub const fn own(index: usize) -> Self {
        assert!(index < Self::MAX_OWN, "too many counters");
        Self(Self::NAMES.len() + index)
    }
}

/// A count for each [`Counter`]. It counts through a shared reference, so comparators can use it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Work([Cell<u64>; Counter::NAMES.len() + Counter::MAX_OWN]);

impl Work {
    /// Counts `amount` more.
    #[inline]
    pub fn add(&self, counter: Counter, amount: u64) {
        self.0[counter.0].update(|count| count + amount);
    }

    /// Counts one more.
    #[inline]
    pub fn count(&self, counter: Counter) {
        self.add(counter, 1);
    }

    /// The count so far.
    #[inline]
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter.0].get()
    }

    /// Every count: the built-in ones, then the policy's own.
    #[inline]
    pub fn counts(&self) -> impl Iterator<Item = u64> + '_ {
        self.0.iter().map(Cell::get)
    }

    /// Adds all of another's counts.
    #[inline(always)]
    pub fn add_all(&self, other: &Work) {
        let more = other.0.clone();
        self.0.iter().zip(more).for_each(|(total, more)| total.update(|count| count + more.get()));
    }
}
