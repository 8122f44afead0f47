//! Where events come from, and whose comes next.

use super::cluster::Cluster;
use super::successors::Successors;
use super::supply::Supply;
use super::timetable::Timetable;
use crate::model::{Error, Event, Millis, Result};

/// In the order of their turns within a millisecond.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Timetable,
    Successors,
    Workload,
    Provider,
}

pub(super) struct Sources {
    pub timetable: Timetable,
    pub successors: Successors,
    /// The workload's next event.
    pub head: Option<Event>,
    pub supply: Option<Supply>,
}

impl Sources {
    pub fn new(timetable: Timetable) -> Self {
        Self { timetable, successors: Successors::default(), head: None, supply: None }
    }

    /// The time of the next event, where never is the end of time, and its source.
    #[inline(always)]
    pub fn first(&self) -> (Millis, Source) {
        let mut first = (self.timetable.due_ms, Source::Timetable);
        let mut consider = |due_ms: Option<Millis>, source| {
            if let Some(due_ms) = due_ms.filter(|due_ms| *due_ms < first.0) {
                first = (due_ms, source);
            }
        };
        consider(self.successors.next_ms(), Source::Successors);
        consider(self.head.as_ref().map(|event| event.at_ms), Source::Workload);
        consider(self.supply.as_ref().and_then(|supply| supply.due_ms), Source::Provider);
        first
    }

    /// Whether only those are left that keep no finished run going.
    #[inline(always)]
    pub fn are_used_up(&self) -> bool {
        self.head.is_none() && self.successors.next_ms().is_none()
    }

    /// Reads the workload's next event, which must not come before the present.
    #[inline(always)]
    pub fn read(
        &mut self,
        cluster: &Cluster,
        workload: &mut impl Iterator<Item = Result<Event>>,
    ) -> Result<()> {
        self.head = workload.next().transpose()?;
        let early = self.head.as_ref().filter(|event| event.at_ms < cluster.now_ms());
        early.map_or(Ok(()), |early| Err(out_of_order(cluster, early)))
    }
}

#[cold]
fn out_of_order(cluster: &Cluster, early: &Event) -> Error {
    let cause = format!("the event at {} ms comes after one at {} ms", early.at_ms, cluster.now_ms());
    cluster.catalog().place(early.origin).error(cause)
}
