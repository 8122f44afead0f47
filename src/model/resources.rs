use std::ops::{Add, AddAssign, Sub, SubAssign};

/// Index of memory, in MB.
pub const MEMORY: usize = 0;
/// Index of virtual cores.
pub const VCORES: usize = 1;

const INLINE_TYPES: usize = 3;
const REST: usize = INLINE_TYPES;

/// An amount of each resource type: memory, vcores, then any further types in the order of the
/// run's [`Catalog`](super::Catalog).
///
/// It covers any number of types. Every type that was never set has the same amount, zero for a size and
/// `i64::MAX` for [`Resources::UNLIMITED`], so a type that a trace brings late needs no resizing.
/// Up to three types need no heap. Sums wrap, so a subtraction always undoes an addition.
#[derive(Debug, Default, Eq)]
pub struct Resources {
    /// The inline types, then the amount of every type that is not spelt out.
    inline: [i64; INLINE_TYPES + 1],
    /// Never empty and never ending in the `REST` amount.
    spilled: Spilled,
}

/// A thin pointer keeps the common case small.
type Spilled = Option<Box<Vec<i64>>>;

// These two are written out so that the common case is inlined, and stays in registers.
impl Clone for Resources {
    #[inline(always)]
    fn clone(&self) -> Self {
        self.map(|amount| amount)
    }
}

impl PartialEq for Resources {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.all(other, |a, b| a == b)
    }
}

impl Resources {
    /// Nothing of any type.
    pub const ZERO: Self = Self::uniform(0);
    /// As much of every type as can be counted.
    pub const UNLIMITED: Self = Self::uniform(i64::MAX);

    /// Memory and vcores, and nothing of any further type.
    pub const fn new(memory_mb: i64, vcores: i64) -> Self {
        Self { inline: [memory_mb, vcores, 0, 0], spilled: None }
    }

    /// The same amount of every type.
    pub const fn uniform(amount: i64) -> Self {
        Self { inline: [amount; INLINE_TYPES + 1], spilled: None }
    }

    /// Memory in MB.
    #[inline(always)]
    pub fn memory_mb(&self) -> i64 {
        self.inline[MEMORY]
    }

    /// Virtual cores.
    #[inline(always)]
    pub fn vcores(&self) -> i64 {
        self.inline[VCORES]
    }

    /// The amount of one type.
    #[inline(always)]
    pub fn get(&self, kind: usize) -> i64 {
        if kind < INLINE_TYPES {
            return self.inline[kind];
        }
        self.spilled().get(kind - INLINE_TYPES).copied().unwrap_or(self.inline[REST])
    }

    /// Sets the amount of one type.
    #[inline(always)]
    pub fn set(&mut self, kind: usize, amount: i64) {
        if kind < INLINE_TYPES {
            self.inline[kind] = amount;
            return;
        }
        let mut spilled = self.spilled.take().map_or_else(Vec::new, |spilled| *spilled);
        spilled.resize(spilled.len().max(kind - INLINE_TYPES + 1), self.inline[REST]);
        spilled[kind - INLINE_TYPES] = amount;
        self.spilled = trimmed(spilled, self.inline[REST]);
    }

    /// This set with one type changed.
    #[must_use]
    pub fn with(mut self, kind: usize, amount: i64) -> Self {
        self.set(kind, amount);
        self
    }

    /// How many types are spelt out; at least memory and vcores.
    #[inline(always)]
    pub fn types(&self) -> usize {
        match &self.spilled {
            Some(spilled) => INLINE_TYPES + spilled.len(),
            None => INLINE_TYPES - usize::from(self.inline[INLINE_TYPES - 1] == self.inline[REST]),
        }
    }

    /// The amounts of the types that are spelt out.
    pub fn amounts(&self) -> impl Iterator<Item = i64> + '_ {
        (0..self.types()).map(|kind| self.get(kind))
    }

    /// Combines two sets type by type.
    #[inline(always)]
    #[must_use]
    pub fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        let inline = std::array::from_fn(|index| combine(self.inline[index], other.inline[index]));
        let spills = self.spilled.is_some() || other.spilled.is_some();
        Self { inline, spilled: if spills { self.zip_spilled(other, &combine) } else { None } }
    }

    /// Changes each type's amount.
    #[inline(always)]
    #[must_use]
    pub fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        self.zip(self, |amount, _| change(amount))
    }

    /// Whether `test` holds for the two amounts of every type.
    #[inline(always)]
    pub fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        (0..=REST).all(|index| test(self.inline[index], other.inline[index]))
            && (self.spilled.is_none() && other.spilled.is_none() || self.all_spilled(other, &test))
    }

    /// Whether no amount is above `room`'s.
    #[inline(always)]
    pub fn fits_in(&self, room: &Self) -> bool {
        self.all(room, |amount, room| amount <= room)
    }

    /// Whether every amount is zero.
    #[inline(always)]
    pub fn is_zero(&self) -> bool {
        self.inline.iter().fold(0, |bits, amount| bits | amount) == 0 && self.spilled.is_none()
    }

    /// The smaller amount of each type.
    #[inline(always)]
    #[must_use]
    pub fn min_each(&self, other: &Self) -> Self {
        self.zip(other, i64::min)
    }

    /// The larger amount of each type.
    #[inline(always)]
    #[must_use]
    pub fn max_each(&self, other: &Self) -> Self {
        self.zip(other, i64::max)
    }

    /// `count` of these together.
    #[inline(always)]
    #[must_use]
    pub fn times(&self, count: u32) -> Self {
        self.map(|amount| amount.wrapping_mul(i64::from(count)))
    }

    #[inline(always)]
    fn update(&mut self, other: &Self, combine: impl Fn(i64, i64) -> i64) {
        if self.spilled.is_some() || other.spilled.is_some() {
            self.update_spilled(other, &combine);
        } else {
            self.inline = std::array::from_fn(|index| combine(self.inline[index], other.inline[index]));
        }
    }

    #[cold]
    fn update_spilled(&mut self, other: &Self, combine: &dyn Fn(i64, i64) -> i64) {
        *self = self.zip(other, combine);
    }

    fn spilled(&self) -> &[i64] {
        self.spilled.as_deref().map_or(&[], Vec::as_slice)
    }

    fn spilled_pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (i64, i64)> + 'a {
        (INLINE_TYPES..self.types().max(other.types())).map(|kind| (self.get(kind), other.get(kind)))
    }

    #[cold]
    fn all_spilled(&self, other: &Self, test: &dyn Fn(i64, i64) -> bool) -> bool {
        self.spilled_pairs(other).all(|(a, b)| test(a, b))
    }

    #[cold]
    fn zip_spilled(&self, other: &Self, combine: &dyn Fn(i64, i64) -> i64) -> Spilled {
        trimmed(
            self.spilled_pairs(other).map(|(a, b)| combine(a, b)).collect(),
            combine(self.inline[REST], other.inline[REST]),
        )
    }
}

fn trimmed(mut amounts: Vec<i64>, rest: i64) -> Spilled {
    while amounts.pop_if(|amount| *amount == rest).is_some() {}
    (!amounts.is_empty()).then(|| Box::new(amounts))
}

impl AddAssign<&Resources> for Resources {
    #[inline(always)]
    fn add_assign(&mut self, other: &Resources) {
        self.update(other, i64::wrapping_add);
    }
}

impl SubAssign<&Resources> for Resources {
    #[inline(always)]
    fn sub_assign(&mut self, other: &Resources) {
        self.update(other, i64::wrapping_sub);
    }
}

impl Add for &Resources {
    type Output = Resources;
    #[inline(always)]
    fn add(self, other: &Resources) -> Resources {
        self.zip(other, i64::wrapping_add)
    }
}

impl Sub for &Resources {
    type Output = Resources;
    #[inline(always)]
    fn sub(self, other: &Resources) -> Resources {
        self.zip(other, i64::wrapping_sub)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn from(amounts: &[i64]) -> Resources {
        amounts.iter().enumerate().fold(Resources::ZERO, |set, (kind, &amount)| set.with(kind, amount))
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]
        #[test]
        fn agrees_with_a_plain_vector(pairs in prop::collection::vec((0..3i64, 0..3i64), 0..8)) {
            let (a, b): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
            let plain = |op: fn(i64, i64) -> i64| from(&pairs.iter().map(|&(a, b)| op(a, b)).collect::<Vec<_>>());
            let (mut a, b) = (from(&a), from(&b));
            prop_assert_eq!(&a + &b, plain(|a, b| a + b));
            prop_assert_eq!(a.min_each(&b), plain(i64::min));
            prop_assert_eq!(&a.min_each(&Resources::UNLIMITED), &a);
            prop_assert_eq!(a.fits_in(&b), pairs.iter().all(|(a, b)| a <= b));
            a -= &b;
            prop_assert_eq!(a.is_zero(), pairs.iter().all(|(a, b)| a == b));
        }
    }
}
