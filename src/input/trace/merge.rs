//! Several streams of events as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::model::{Event, Events, Result};

/// Merges streams by time. At one time, an earlier stream's events go first. An event costs
/// O(log streams), and a single stream is handed back as it is.
pub fn merge(mut streams: Vec<Events>) -> Events {
    if streams.len() == 1 {
        return streams.swap_remove(0);
    }
    let mut heads: Vec<Option<Event>> = streams.iter().map(|_| None).collect();
    let mut order = BinaryHeap::new();
    let mut to_read = 0..streams.len();
    Box::new(until_error(move || {
        for index in to_read.by_ref() {
            heads[index] = streams[index].next().transpose()?;
            order.extend(heads[index].as_ref().map(|event| Reverse((event.at_ms, index))));
        }
        Ok(order.pop().and_then(|Reverse((_, index))| {
            to_read = index..index + 1;
            heads[index].take()
        }))
    }))
}

/// A stream that ends with its first error.
pub fn until_error(mut read: impl FnMut() -> Result<Option<Event>>) -> impl Iterator<Item = Result<Event>> {
    let mut ended = false;
    std::iter::from_fn(move || {
        let next = if ended { None } else { read().transpose() };
        ended = !matches!(next, Some(Ok(_)));
        next
    })
}
