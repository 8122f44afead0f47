//! Each parent's active children, in groups of those that have the same weight, minimum and maximum.
//!
//! Peers get the same share, so a division takes time for each group, and for its members only if that share has
//! changed. A group goes by the id of its first queue.

use smallvec::SmallVec;

use crate::engine::{IdList, Links, QueueId, Table};
use crate::model::Resources;
use crate::policy::fair::state::{Queue, View};

/// A queue is compared with so many of its parent's groups before it begins its own.
const MOST_COMPARED: usize = 8;

#[derive(Debug, Default)]
struct Entry {
    group: QueueId,
    /// Whether it has a runnable attempt below it.
    is_active: bool,
    /// As a parent: its first groups, and those that have active members.
    first_groups: SmallVec<[QueueId; 4]>,
    active_groups: IdList,
    /// As a group: its active members, and the share that each was last given.
    members: IdList,
    count: u32,
    share: Resources,
}

#[derive(Debug, Default)]
pub struct Peers {
    entries: Table<QueueId, Entry>,
    group_links: Links<QueueId>,
    member_links: Links<QueueId>,
}

fn are_peers(one: &Queue, other: &Queue) -> bool {
    one.config.weight == other.config.weight && one.config.min == other.config.min && one.max == other.max
}

impl Peers {
    /// Takes in a queue with the next id.
    pub(super) fn add_queue(&mut self, view: View<'_>, id: QueueId) {
        self.entries.push(Entry { group: id, ..Entry::default() });
        let Some(parent) = view.cluster.queues().parent(id) else { return };
        let known = &mut self.entries[parent].first_groups;
        match known.iter().copied().find(|&group| are_peers(view.queue(group), view.queue(id))) {
            Some(group) => self.entries[id].group = group,
            None => known.extend((known.len() < MOST_COMPARED).then_some(id)),
        }
    }

    /// Groups all queues anew, as any may have other settings.
    pub fn rebuild(&mut self, view: View<'_>) {
        self.entries.clear();
        for id in view.cluster.queues().ids() {
            self.add_queue(view, id);
            self.follow_running(view, id);
        }
    }

    /// Follows the number of running attempts below a queue. Gives its parent if it has joined or left.
    #[inline]
    pub(super) fn follow_running(&mut self, view: View<'_>, id: QueueId) -> Option<QueueId> {
        let (is_active, entry) = (view.state.run_limits.running(id) > 0, &mut self.entries[id]);
        let (group, was_active) = (entry.group, std::mem::replace(&mut entry.is_active, is_active));
        let parent = view.cluster.queues().parent(id).filter(|_| is_active != was_active)?;
        let Entry { members, count, .. } = &mut self.entries[group];
        if is_active {
            self.member_links.push(members, id);
            *count += 1;
        } else {
            self.member_links.remove(members, id);
            *count -= 1;
        }
        match (is_active, *count) {
            (true, 1) => self.group_links.push(&mut self.entries[parent].active_groups, group),
            (false, 0) => self.group_links.remove(&mut self.entries[parent].active_groups, group),
            _ => {}
        }
        Some(parent)
    }

    /// A parent's groups of active children, and how many each has.
    pub fn groups(&self, parent: QueueId) -> impl Iterator<Item = (QueueId, u32)> + '_ {
        self.group_links
            .iter(self.entries[parent].active_groups)
            .map(|group| (group, self.entries[group].count))
    }

    /// Gives each of a parent's groups its share of one type. `changed` is told the queues whose share that changes.
    pub fn share_out(
        &mut self,
        (parent, kind): (QueueId, usize),
        shares: impl Iterator<Item = i64>,
        mut changed: impl FnMut(QueueId),
    ) {
        for (group, share) in self.group_links.iter(self.entries[parent].active_groups).zip(shares) {
            let group = &mut self.entries[group];
            if group.share.get(kind) != share {
                group.share.set(kind, share);
                self.member_links.iter(group.members).for_each(&mut changed);
            }
        }
    }

    /// The share of one type that an active queue was given.
    #[inline]
    pub fn share(&self, id: QueueId, kind: usize) -> i64 {
        self.entries[self.entries[id].group].share.get(kind)
    }
}
