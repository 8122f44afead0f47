//! The searches that found nothing, so that they are not made again in the same epoch.

use crate::engine::{Node, PartitionId, Table};
use crate::policy::capacity::rules::Amount;

/// The nodes of a partition on which a search would fail, and do nothing on the side.
#[derive(Debug, PartialEq)]
pub enum Failure<A> {
    Everywhere,
    /// Those that have no room for `least`, and are no larger than `total`, so that none could be reserved.
    Below {
        least: A,
        total: A,
    },
}

#[derive(Debug, Default)]
pub struct Failures<A> {
    latest: Table<PartitionId, Option<(u64, Failure<A>)>>,
    /// An epoch, and in how many of the partitions that anything wants a search has failed everywhere in it.
    hopeless: (u64, u32),
    /// Whether one has failed everywhere in that epoch, by partition. It ends with the last where one has.
    is_hopeless: Table<PartitionId, bool>,
}

impl<A: Amount> Failures<A> {
    #[inline]
    pub fn would_fail(&self, epoch: u64, partition: PartitionId, node: &Node) -> bool {
        match self.latest.get(partition) {
            Some(Some((at, failure))) if *at == epoch => match failure {
                Failure::Everywhere => true,
                Failure::Below { least, total } => {
                    !least.fits_in(&A::of(&node.free)) && A::of(&node.total).fits_in(total)
                }
            },
            _ => false,
        }
    }

    /// Marks the partitions in which a search would fail on every node.
    #[inline]
    pub fn hopeless(&self, epoch: u64) -> &[bool] {
        if self.hopeless.0 == epoch { &self.is_hopeless } else { &[] }
    }

    /// Notes a search that was not known to fail. Gives in how many wanted partitions all would fail now.
    pub fn note(&mut self, epoch: u64, partition: PartitionId, failure: Failure<A>, is_wanted: bool) -> u32 {
        if self.hopeless.0 != epoch {
            self.hopeless = (epoch, 0);
            self.is_hopeless.clear();
        }
        if failure == Failure::Everywhere {
            self.hopeless.1 += u32::from(is_wanted);
            *self.is_hopeless.entry(partition) = true;
        }
        *self.latest.entry(partition) = Some((epoch, failure));
        self.hopeless.1
    }
}
