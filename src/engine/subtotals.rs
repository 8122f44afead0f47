//! Each queue's load with its children's, worked out for a sample. Queues that stay empty cost nothing.

use std::ops::Index;

use super::ids::{QueueId, Table};
use super::queues::{Load, Queues};

#[derive(Debug, Default)]
pub(super) struct Subtotals {
    /// The root, and the queues that had an app at the last sample or have had one since.
    listed: Vec<QueueId>,
    is_listed: Table<QueueId, bool>,
    sums: Table<QueueId, Load>,
}

impl Subtotals {
    /// Notes that a queue has an app.
    #[inline(always)]
    pub fn follow(&mut self, queues: &Queues, queue: QueueId) {
        if self.is_listed.get(queue) != Some(&true) {
            self.list(queues, queue);
        }
    }

    #[cold]
    fn list(&mut self, queues: &Queues, queue: QueueId) {
        for queue in queues.path(queue) {
            if std::mem::replace(self.is_listed.entry(queue), true) {
                break;
            }
            self.listed.push(queue);
        }
    }

    pub fn recount(&mut self, queues: &Queues) {
        self.follow(queues, QueueId::ROOT);
        // The stable sort takes linear time when only a few are new.
        self.listed.sort();
        self.listed.iter().for_each(|&queue| self.sums.entry(queue).clone_from(&queues.loads[queue]));
        for &queue in self.listed.iter().rev() {
            if let Some(parent) = queues.parent(queue) {
                let sum = self.sums[queue].clone();
                self.sums[parent].add(&sum);
            }
        }
    }

    /// The queues that were recounted, in the order of their ids.
    pub fn queues(&self) -> impl Iterator<Item = QueueId> {
        self.listed.iter().copied()
    }

    /// Leaves those without apps out of later samples.
    pub fn forget_the_empty(&mut self) {
        for queue in self.listed.extract_if(.., |queue| self.sums[*queue].apps == 0) {
            self.is_listed[queue] = false;
        }
    }
}

impl Index<QueueId> for Subtotals {
    type Output = Load;
    fn index(&self, queue: QueueId) -> &Load {
        &self.sums[queue]
    }
}
