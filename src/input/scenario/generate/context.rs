//! What every generator of a run shares.

use crate::model::{Catalog, Millis, Origin};

pub struct Context<'a> {
    pub seed: u64,
    pub scale: f64,
    pub load: f64,
    pub end_ms: Option<Millis>,
    pub takes_constraints: bool,
    pub origin: Origin,
    pub catalog: &'a Catalog,
}

impl Context<'_> {
    /// The scenario's scale, for a part that takes it.
    pub fn scale_if(&self, scaled: bool) -> f64 {
        if scaled { self.scale } else { 1.0 }
    }
}

/// A count times a factor. What was there does not round away to nothing.
pub fn multiplied(count: u64, factor: f64) -> u64 {
    ((count as f64 * factor).round() as u64).max(count.min(1))
}
