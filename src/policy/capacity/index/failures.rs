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

    /// Notes a search that was not known to fail. Gives in how many wanted partitions all would fail now.
    pub fn note(&mut self, epoch: u64, partition: PartitionId, failure: Failure<A>, is_wanted: bool) -> u32 {
        let before = if self.hopeless.0 == epoch { self.hopeless.1 } else { 0 };
        self.hopeless = (epoch, before + u32::from(is_wanted && failure == Failure::Everywhere));
        *self.latest.entry(partition) = Some((epoch, failure));
        self.hopeless.1
    }
}
