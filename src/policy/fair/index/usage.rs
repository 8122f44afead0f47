//! Reading usage and weights, in the ways that YARN has done it over the years.

use std::borrow::Cow;
use std::hint::black_box;

use crate::engine::{AppId, QueueId, Table};
use crate::model::{Bookkeeping, Counter, Resources};
use crate::policy::fair::state::View;

/// A value on the heap, as Java's `new` makes it. The compiler may not optimise it away.
fn object<T>(value: T) -> Box<T> {
    black_box(Box::new(value))
}

#[inline(never)]
fn copy_on_the_heap(usage: &Resources) -> Resources {
    *object(usage.clone())
}

#[derive(Debug)]
pub struct Usage {
    /// Running totals, unless usage is recounted.
    totals: Table<QueueId, Resources>,
    bookkeeping: Bookkeeping,
}

impl Usage {
    pub fn new(bookkeeping: Bookkeeping) -> Self {
        Self { totals: Table::default(), bookkeeping }
    }

    pub fn add_queue(&mut self) {
        self.totals.push(Resources::ZERO);
    }

    #[inline(always)]
    pub fn adjust(&mut self, view: View<'_>, queue: QueueId, change: impl Fn(&mut Resources)) {
        if !self.bookkeeping.recounts_usage {
            view.cluster.work().count(Counter::USAGE_UPDATES);
            change(&mut self.totals[queue]);
        }
    }

    #[inline(always)]
    pub fn of_attempt<'a>(&self, view: View<'a>, app: AppId) -> Cow<'a, Resources> {
        let usage = &view.cluster.app(app).usage;
        view.cluster.work().count(Counter::USAGE_READS);
        if self.bookkeeping.allocates_usage {
            Cow::Owned(copy_on_the_heap(usage))
        } else {
            Cow::Borrowed(usage)
        }
    }

    #[inline(always)]
    pub fn of_queue(&self, view: View<'_>, queue: QueueId) -> Cow<'_, Resources> {
        if self.bookkeeping.recounts_usage {
            Cow::Owned(self.recount(view, queue))
        } else {
            Cow::Borrowed(&self.totals[queue])
        }
    }

    #[inline(never)]
    pub fn recount(&self, view: View<'_>, queue: QueueId) -> Resources {
        view.cluster.work().count(Counter::QUEUE_VISITS);
        let mut sum = object(Resources::ZERO);
        view.cluster.queues().children(queue).iter().for_each(|&child| *sum += &self.recount(view, child));
        view.attempts_in(queue).for_each(|app| *sum += &self.of_attempt(view, app));
        *sum
    }

    #[inline(always)]
    pub fn weight(&self, view: View<'_>, app: AppId) -> f64 {
        let weight = view.attempt(app).weight;
        if self.bookkeeping.allocates_weights {
            // YARN-1889: a priority object, which is always 1, and a weights object.
            let priority = object(1.0);
            return *object(weight * *priority);
        }
        weight
    }
}
