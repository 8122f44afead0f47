//! Times and names, of which the rest of the model is made.

/// A point in simulated time, or a stretch of it, in whole milliseconds.
pub type Millis = u64;

/// A name from a trace. Up to 24 bytes of it need no heap.
pub type Name = compact_str::CompactString;

/// The rack of a node that names none.
pub const DEFAULT_RACK: &str = "/default-rack";
