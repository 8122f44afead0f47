//! YARN's two `ResourceCalculator`s, as two types of amount. The scheduler is generic over them, so the
//! default calculator's arithmetic is that of a single integer.

use std::cmp::Ordering;
use std::fmt::Debug;

use crate::model::{Resources, dominance};
use crate::policy::shared::round_up;

/// A quantity of resources. `total` is what comparisons divide by.
pub trait Amount: Clone + Debug + Default + PartialEq + 'static {
    const MEMORY_ONLY: bool;

    fn of(resources: &Resources) -> Self;
    /// As the size of a container.
    fn size(&self) -> Resources;
    /// As a figure to show, which has only the types that count.
    fn figure(&self) -> Resources {
        if Self::MEMORY_ONLY { Resources::new(self.get(0), 0) } else { self.size() }
    }
    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self;
    fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool;
    /// The amount of one of the types that count.
    fn get(&self, kind: usize) -> i64;
    /// Builds an amount from its first `types` types.
    fn from_fn(types: usize, amount: impl Fn(usize) -> i64) -> Self;
    fn compare(&self, other: &Self, total: &Self) -> Ordering;
    /// The largest quotient of one type, over the first `types` types.
    fn ratio(&self, other: &Self, types: usize) -> f32;
    fn divide(&self, other: &Self, total: &Self) -> f32;
    /// One type's amount times a factor, before it is rounded up to a step.
    fn scale_up(amount: i64, factor: f64) -> i64;

    #[inline]
    fn map(&self, change: impl Fn(i64) -> i64) -> Self {
        self.zip(self, |amount, _| change(amount))
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        self.zip(other, i64::wrapping_add)
    }

    #[inline]
    fn minus(&self, other: &Self) -> Self {
        self.zip(other, i64::wrapping_sub)
    }

    #[inline]
    fn add(&mut self, other: &Self) {
        *self = self.plus(other);
    }

    /// This amount to add, or to take off.
    #[inline]
    fn signed(&self, adds: bool) -> Self {
        self.map(|amount| if adds { amount } else { amount.wrapping_neg() })
    }

    #[inline]
    fn is_zero(&self) -> bool {
        *self == Self::default()
    }

    #[inline]
    fn fits_in(&self, room: &Self) -> bool {
        self.all(room, |amount, room| amount <= room)
    }

    #[inline]
    fn any_positive(&self) -> bool {
        !self.all(self, |amount, _| amount <= 0)
    }

    /// Whether it has some of each of the first `types` types.
    fn all_positive(&self, types: usize) -> bool {
        (0..types).all(|kind| self.get(kind) > 0)
    }

    #[inline]
    fn is_below(&self, other: &Self, total: &Self) -> bool {
        // Limits are often equal or plainly apart, which is told without a division.
        !other.fits_in(self) && self.compare(other, total) == Ordering::Less
    }

    fn is_positive(&self, total: &Self) -> bool {
        Self::default().is_below(self, total)
    }

    /// One of the two whole, this one on a tie.
    #[inline]
    fn lesser(&self, other: &Self, total: &Self) -> Self {
        if other.is_below(self, total) { other } else { self }.clone()
    }

    /// One of the two whole, this one on a tie.
    #[inline]
    fn greater(&self, other: &Self, total: &Self) -> Self {
        if self.is_below(other, total) { other } else { self }.clone()
    }

    #[inline]
    fn min_each(&self, other: &Self) -> Self {
        self.zip(other, i64::min)
    }

    fn at_least_zero(&self) -> Self {
        self.map(|amount| amount.max(0))
    }

    /// Times a factor, rounded toward zero.
    #[inline]
    fn times(&self, factor: f64) -> Self {
        self.map(|amount| (amount as f64 * factor) as i64)
    }

    #[inline]
    fn times_up(&self, factor: f64) -> Self {
        self.map(|amount| Self::scale_up(amount, factor))
    }

    #[inline]
    fn up(&self, step: &Self) -> Self {
        self.zip(step, round_up)
    }

    /// Toward zero.
    #[inline]
    fn down(&self, step: &Self) -> Self {
        self.zip(step, |amount, step| match step {
            ..=1 => amount,
            // Steps are nearly always powers of two, which need no division.
            _ if step & (step - 1) == 0 && amount >= 0 => amount & -step,
            _ => amount / step * step,
        })
    }
}

fn quotient(amount: i64, other: i64) -> f32 {
    if amount == 0 { 0.0 } else { amount as f32 / other as f32 }
}

/// Memory in MB: the default calculator.
impl Amount for i64 {
    const MEMORY_ONLY: bool = true;

    fn of(resources: &Resources) -> Self {
        resources.memory_mb()
    }

    fn size(&self) -> Resources {
        Resources::new(*self, 1)
    }

    #[inline]
    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        combine(*self, *other)
    }

    #[inline]
    fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        test(*self, *other)
    }

    fn get(&self, _: usize) -> i64 {
        *self
    }

    fn from_fn(_: usize, amount: impl Fn(usize) -> i64) -> Self {
        amount(0)
    }

    fn compare(&self, other: &Self, _: &Self) -> Ordering {
        self.cmp(other)
    }

    fn ratio(&self, other: &Self, _: usize) -> f32 {
        quotient(*self, *other)
    }

    fn divide(&self, other: &Self, _: &Self) -> f32 {
        quotient(*self, *other)
    }

    fn scale_up(amount: i64, factor: f64) -> i64 {
        (amount as f64 * factor + 0.5) as i64
    }
}

/// Every type: the dominant calculator.
impl Amount for Resources {
    const MEMORY_ONLY: bool = false;

    #[inline]
    fn of(resources: &Resources) -> Self {
        resources.clone()
    }

    fn size(&self) -> Resources {
        self.clone()
    }

    #[inline]
    fn zip(&self, other: &Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self::zip(self, other, combine)
    }

    #[inline]
    fn all(&self, other: &Self, test: impl Fn(i64, i64) -> bool) -> bool {
        Self::all(self, other, test)
    }

    fn get(&self, kind: usize) -> i64 {
        Self::get(self, kind)
    }

    fn from_fn(types: usize, amount: impl Fn(usize) -> i64) -> Self {
        (0..types).fold(Self::ZERO, |set, kind| set.with(kind, amount(kind)))
    }

    #[inline]
    fn compare(&self, other: &Self, total: &Self) -> Ordering {
        dominance::compare(self, other, total)
    }

    #[inline]
    fn ratio(&self, other: &Self, types: usize) -> f32 {
        (0..types).map(|kind| quotient(self.get(kind), other.get(kind))).fold(0.0, f32::max)
    }

    #[inline]
    fn divide(&self, other: &Self, total: &Self) -> f32 {
        match dominance::largest_part(self, total) {
            0.0 => 0.0,
            part => (part / dominance::largest_part(other, total)) as f32,
        }
    }

    fn scale_up(amount: i64, factor: f64) -> i64 {
        ceil((amount as f64 * factor) as f32)
    }
}

/// `value.ceil()` as an integer, without the call into the maths library that baseline x86-64 needs.
pub fn ceil(value: f32) -> i64 {
    let whole = value as i64;
    whole.saturating_add(i64::from((whole as f64) < f64::from(value)))
}
