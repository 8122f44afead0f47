use crate::model::Resources;

/// A bound on what some attempts ask for. It may promise too much but never too little, so a node that it
/// does not cover need not be offered to them.
#[derive(Clone, Debug)]
pub struct AskBound {
    /// No request that could be served has less of any type.
    pub smallest: Resources,
    /// Whether a node without room may be reserved, or counted towards a locality delay.
    pub when_full: bool,
}

impl AskBound {
    pub const NONE: Self = Self { smallest: Resources::UNLIMITED, when_full: false };
    pub const ALL: Self = Self { smallest: Resources::ZERO, when_full: true };

    #[inline]
    pub fn is_none(&self) -> bool {
        self.smallest.memory_mb() == i64::MAX
    }

    /// Whether a node with this much free could be of use.
    #[inline]
    pub fn covers(&self, free: &Resources) -> bool {
        self.when_full || self.smallest.fits_in(free)
    }

    #[inline]
    pub fn includes(&self, other: &Self) -> bool {
        self.when_full >= other.when_full && self.smallest.fits_in(&other.smallest)
    }

    #[inline]
    pub fn widen(&mut self, other: &Self) {
        if !self.smallest.fits_in(&other.smallest) {
            self.smallest = self.smallest.min_each(&other.smallest);
        }
        self.when_full |= other.when_full;
    }
}
