use std::cmp::Ordering;
use std::iter::successors;

use rustc_hash::FxHashSet;

use super::ids::{Id, Names, QueueId, Table};
use crate::model::{Error, Resources, Result, limits};

/// The tree of queues. It starts with the root alone; the policy adds the rest. A queue's id is
/// always above its parent's. A removed queue keeps its id, and has it again if it comes back.
#[derive(Debug)]
pub struct Queues {
    names: Names<QueueId>,
    parents: Table<QueueId, QueueId>,
    children: Table<QueueId, Vec<QueueId>>,
    /// Each one's place among its parent's children.
    places: Table<QueueId, u32>,
    removed: Table<QueueId, bool>,
    /// Of the apps directly in each queue.
    pub(super) loads: Table<QueueId, Load>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Load {
    pub usage: Resources,
    /// Usage and pending together, which an allocation leaves as it is.
    pub demand: Resources,
    pub apps: u64,
    pub containers: u64,
}

impl Load {
    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.usage += &other.usage;
        self.demand += &other.demand;
        self.apps += other.apps;
        self.containers += other.containers;
    }

    pub fn remove(&mut self, other: &Self) {
        self.usage -= &other.usage;
        self.demand -= &other.demand;
        self.apps -= other.apps;
        self.containers -= other.containers;
    }
}

impl Default for Queues {
    fn default() -> Self {
        let (names, parents, children, places, removed, loads) = Default::default();
        let mut queues = Self { names, parents, children, places, removed, loads };
        queues.register("root", QueueId::ROOT);
        queues
    }
}

impl Queues {
    fn register(&mut self, full_name: &str, parent: QueueId) -> QueueId {
        self.parents.push(parent);
        self.children.push(Vec::new());
        self.places.push(0);
        self.removed.push(false);
        self.loads.push(Load::default());
        self.names.intern(full_name)
    }

    /// The child of `parent` with this last name part, added if it is new.
    pub(crate) fn add(&mut self, parent: QueueId, part: &str) -> Result<QueueId> {
        let full_name = compact_str::format_compact!("{}.{part}", self.name(parent));
        if let Some(known) = self.names.find(&full_name) {
            if std::mem::take(&mut self.removed[known]) {
                self.add_child(parent, known);
            }
            return Ok(known);
        }
        if self.names.len() > limits::QUEUES {
            return Err(Error::limit(format!("more than {} queues", limits::QUEUES)));
        }
        if self.path(parent).count() > limits::NESTING {
            return Err(Error::limit(format!("queues are nested more than {} deep", limits::NESTING)));
        }
        let id = self.register(&full_name, parent);
        self.add_child(parent, id);
        Ok(id)
    }

    fn add_child(&mut self, parent: QueueId, child: QueueId) {
        self.places[child] = self.children[parent].len() as u32;
        self.children[parent].push(child);
    }

    /// Gives a parent these of its children, in this order, and removes the others with all below them.
    pub(super) fn keep_children(&mut self, parent: QueueId, kept: &[QueueId]) -> Result<()> {
        let mut unkept: FxHashSet<_> = self.children[parent].iter().copied().collect();
        if !kept.iter().all(|child| unkept.remove(child)) {
            return Err(Error::new(format!("a queue to keep is no child of {}", self.name(parent))));
        }
        let others = self.children[parent].iter().filter(|child| unkept.contains(child));
        let going: Vec<_> = others.flat_map(|&child| self.subtree(child)).collect();
        if let Some(&queue) = going.iter().find(|&&queue| self.loads[queue].apps > 0) {
            return Err(Error::new(format!("{} has apps, and cannot be removed", self.name(queue))));
        }
        for queue in going {
            self.removed[queue] = true;
            self.children[queue].clear();
        }
        self.children[parent].clear();
        kept.iter().for_each(|&child| self.add_child(parent, child));
        Ok(())
    }

    /// Whether a queue was removed, and has not come back.
    pub fn is_removed(&self, queue: QueueId) -> bool {
        self.removed[queue]
    }

    /// The queue with this full name.
    pub fn find(&self, full_name: &str) -> Option<QueueId> {
        self.names.find(full_name).filter(|&queue| !self.removed[queue])
    }

    /// A queue's full name, such as `root.etl`.
    pub fn name(&self, queue: QueueId) -> &str {
        self.names.name(queue)
    }

    /// The last part of a queue's name, such as `etl`.
    pub fn last_part(&self, queue: QueueId) -> &str {
        self.name(queue).rsplit('.').next().unwrap_or_default()
    }

    /// A queue's parent; the root has none.
    #[inline]
    pub fn parent(&self, queue: QueueId) -> Option<QueueId> {
        (queue != QueueId::ROOT).then(|| self.parents[queue])
    }

    /// A queue's children, in the order in which they were added or last kept.
    pub fn children(&self, queue: QueueId) -> &[QueueId] {
        &self.children[queue]
    }

    /// A queue's place among its parent's children.
    pub(super) fn place(&self, queue: QueueId) -> u32 {
        self.places[queue]
    }

    /// Whether a queue other than the root has no children.
    pub fn is_childless(&self, queue: QueueId) -> bool {
        queue != QueueId::ROOT && self.children[queue].is_empty()
    }

    /// A queue and its ancestors, up to the root.
    #[inline]
    pub fn path(&self, queue: QueueId) -> impl Iterator<Item = QueueId> + '_ {
        successors(Some(queue), |&queue| self.parent(queue))
    }

    /// The two siblings under which the paths of two queues part, unless one lies on the other's path.
    pub fn fork(&self, mut one: QueueId, mut other: QueueId) -> Option<(QueueId, QueueId)> {
        while self.parents[one] != self.parents[other] {
            // Of two parents, the one with the higher id cannot be above the other.
            let later = if self.parents[one] > self.parents[other] { &mut one } else { &mut other };
            *later = self.parents[*later];
        }
        (one != other && one != QueueId::ROOT && other != QueueId::ROOT).then_some((one, other))
    }

    /// Which of two leaves comes first in [`depth_first`](Self::depth_first).
    pub fn order(&self, one: QueueId, other: QueueId) -> Ordering {
        self.fork(one, other)
            .map_or(Ordering::Equal, |(one, other)| self.places[one].cmp(&self.places[other]))
    }

    /// Every queue, removed ones too, parents before their children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = QueueId> + use<> {
        (0..self.names.len()).map(QueueId::at)
    }

    /// Every queue, each followed by its subtree.
    pub fn depth_first(&self) -> Vec<QueueId> {
        self.subtree(QueueId::ROOT)
    }

    /// A queue and all below it, each followed by its own subtree.
    pub fn subtree(&self, top: QueueId) -> Vec<QueueId> {
        let (mut order, mut stack) = (Vec::new(), vec![top]);
        while let Some(queue) = stack.pop() {
            order.push(queue);
            stack.extend(self.children(queue).iter().rev());
        }
        order
    }
}
