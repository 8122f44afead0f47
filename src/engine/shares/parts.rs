//! Amounts as parts of the cluster.

use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

use crate::model::Resources;

/// An amount of each type, as a part of the cluster.
pub trait Parts: Clone + Debug + Default + DerefMut<Target = [f64]> {
    fn zeros(types: usize) -> Self;
}

/// For a number of types that is known when compiling, which makes a division several times as fast.
#[derive(Clone, Debug)]
pub struct Fixed<const TYPES: usize>(pub [f64; TYPES]);

/// For any number of types.
pub type Any = SmallVec<[f64; 4]>;

impl<const TYPES: usize> Parts for Fixed<TYPES> {
    fn zeros(_: usize) -> Self {
        Self::default()
    }
}

impl Parts for Any {
    fn zeros(types: usize) -> Self {
        Self::from_elem(0.0, types)
    }
}

impl<const TYPES: usize> Default for Fixed<TYPES> {
    fn default() -> Self {
        Self([0.0; TYPES])
    }
}

impl<const TYPES: usize> Deref for Fixed<TYPES> {
    type Target = [f64];
    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl<const TYPES: usize> DerefMut for Fixed<TYPES> {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.0
    }
}

/// Turns amounts into [`Parts`].
pub struct Scale<P> {
    wholes: P,
}

impl<P: Parts> Scale<P> {
    /// Only so many `types` count, and one that the cluster lacks counts for nothing.
    pub fn new(total: &Resources, types: usize) -> Self {
        let mut wholes = P::zeros(types);
        for (kind, whole) in wholes.iter_mut().enumerate() {
            *whole = if total.get(kind) == 0 { f64::INFINITY } else { total.get(kind) as f64 };
        }
        Self { wholes }
    }

    pub fn zeros(&self) -> P {
        P::zeros(self.wholes.len())
    }

    #[inline(always)]
    pub fn parts(&self, amounts: &Resources) -> P {
        let mut parts = self.wholes.clone();
        for kind in 0..parts.len() {
            parts[kind] = amounts.get(kind) as f64 / parts[kind];
        }
        parts
    }
}

/// The dominant share.
#[inline]
pub fn largest(parts: &[f64]) -> f64 {
    parts.iter().copied().fold(0.0, f64::max)
}

/// The most of `wanted`, from 0 to 1, that fits in `room`.
#[inline]
pub fn fitting(wanted: &[f64], room: &[f64]) -> f64 {
    lasting(wanted, room).min(1.0)
}

/// How many times `wanted` fits in `room`.
#[inline]
pub fn lasting(wanted: &[f64], room: &[f64]) -> f64 {
    let ratios = wanted.iter().zip(room).filter(|(wanted, _)| **wanted > 0.0);
    ratios.map(|(wanted, room)| room.max(0.0) / wanted).fold(f64::INFINITY, f64::min)
}

#[inline(always)]
pub fn add<P: Parts>(sums: &mut P, parts: &P, factor: f64) {
    sums.iter_mut().zip(parts.iter()).for_each(|(sum, part)| *sum += part * factor);
}
