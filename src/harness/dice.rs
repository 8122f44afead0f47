//! The draws that random workloads are made of.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::model::Millis;

pub struct Dice {
    pub random: ChaCha8Rng,
    /// Times are multiples of this. A coarse grain makes many things happen in one millisecond.
    pub grain_ms: Millis,
}

impl Dice {
    /// Each stream of a seed has draws of its own.
    pub fn new(seed: u64, stream: u64, grain_ms: Millis) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self { random, grain_ms }
    }

    pub fn one_in(&mut self, cases: u32) -> bool {
        self.random.random_ratio(1, cases)
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.random.random_range(0..length as u32) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.index(choices.len())].clone()
    }

    pub fn time_ms(&mut self, most_ms: Millis) -> Millis {
        self.random.random_range(0..=most_ms / self.grain_ms) * self.grain_ms
    }
}
