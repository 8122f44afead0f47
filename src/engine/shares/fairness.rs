use crate::model::Millis;

/// Jain's index, averaged over time. Each party scores the part that it holds of what it is owed, at most 1.
#[derive(Debug, Default)]
pub struct Fairness {
    /// The index from each sample time on; `None` while nobody holds anything that is owed.
    history: Vec<(Millis, Option<f64>)>,
}

impl Fairness {
    /// `shares` has the dominant share that each party holds, and the one that it is owed.
    pub fn sample(&mut self, time_ms: Millis, shares: impl Iterator<Item = (f64, f64)>) {
        let (mut count, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (held, owed) in shares.filter(|(_, owed)| *owed > 0.0) {
            let score = (held / owed).min(1.0);
            (count, sum, squares) = (count + 1.0, sum + score, squares + score * score);
        }
        let index = (squares > 0.0).then(|| sum * sum / (count * squares));
        if self.history.last().is_none_or(|last| last.1 != index) {
            self.history.push((time_ms, index));
        }
    }

    /// 1 is perfectly fair, and so is a run in which nobody ever held anything.
    pub fn mean(&self, end_ms: Millis) -> f64 {
        let ends_ms = self.history.iter().skip(1).map(|step| step.0).chain([end_ms]);
        let (mut area, mut span) = (0.0, 0.0);
        for (&(from_ms, index), until_ms) in self.history.iter().zip(ends_ms) {
            if let Some(index) = index {
                let length = until_ms.min(end_ms).saturating_sub(from_ms) as f64;
                (area, span) = (area + index * length, span + length);
            }
        }
        // Rounding can take an index a hair past 1.
        if span > 0.0 { (area / span).min(1.0) } else { 1.0 }
    }
}
