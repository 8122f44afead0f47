//! Queues' dotted names.

use super::Name;

/// A name with its `root.`, which people may leave out.
#[inline]
pub fn full(queue: &str) -> Name {
    if is_within(queue, "root") { queue.into() } else { compact_str::format_compact!("root.{queue}") }
}

/// Whether a queue is `top` or lies below it.
#[inline]
pub fn is_within(queue: &str, top: &str) -> bool {
    queue.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The queues between the root and this one.
pub fn parents(queue: &str) -> impl Iterator<Item = &str> {
    queue.match_indices('.').skip(1).map(|(end, _)| &queue[..end])
}

#[test]
fn a_queue_covers_its_children_but_not_its_namesakes() {
    let queues = ["root.etl", "root.etl.daily", "root.etl2", "root.etlé"];
    assert_eq!(queues.map(|queue| is_within(queue, "root.etl")), [true, true, false, false]);
}
