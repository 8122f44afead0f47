//! B-trees whose branches carry summaries.

use smallvec::SmallVec;

use crate::model::prefetch;

/// The most items in a block.
const WIDTH: usize = 16;
/// A block with fewer is merged with a neighbour, so blocks hold more than this on average.
const FEW_ITEMS: usize = 6;
/// About so many blocks stay in the processor's cache.
const CACHED_BLOCKS: usize = 256;

/// What some members of a set are known by, such as the most room that any has.
pub trait Summary: Clone + PartialEq {
    /// Takes in the summary of more members.
    fn absorb(&mut self, other: &Self);
}

impl Summary for () {
    fn absorb(&mut self, (): &Self) {}
}

impl<S: Summary> Summary for Option<S> {
    #[inline]
    fn absorb(&mut self, other: &Self) {
        match (self.as_mut(), other) {
            (Some(own), Some(other)) => own.absorb(other),
            (None, _) => self.clone_from(other),
            _ => {}
        }
    }
}

/// A member, or a branch to a block. A branch's key is the least that belongs in it, unless it comes first.
#[derive(Debug)]
struct Item<K, S> {
    key: K,
    summary: S,
    index: u32,
}

/// A tree's top block, or any other. Blocks of height 0 hold members.
#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    block: usize,
    height: u32,
}

impl Root {
    fn below<K, S>(self, branch: &Item<K, S>) -> Self {
        Self { block: branch.index as usize, height: self.height - 1 }
    }
}

/// The blocks of any number of trees.
#[derive(Debug)]
pub(super) struct Forest<K, S> {
    blocks: Vec<Vec<Item<K, S>>>,
    unused: Vec<usize>,
}

impl<K, S> Default for Forest<K, S> {
    fn default() -> Self {
        Self { blocks: Vec::new(), unused: Vec::new() }
    }
}

fn sum<K, S: Summary>(items: &[Item<K, S>]) -> S {
    let mut sum = items[0].summary.clone();
    items[1..].iter().for_each(|item| sum.absorb(&item.summary));
    sum
}

impl<K: Ord + Clone, S: Summary> Forest<K, S> {
    /// Sets blocks aside for a tree of so many members.
    pub fn reserve(&mut self, members: usize) {
        while self.blocks.len() < members / FEW_ITEMS + 2 {
            self.unused.reserve(self.blocks.len() + 1);
            self.unused.push(self.blocks.len());
            self.blocks.push(Vec::with_capacity(WIDTH));
        }
    }

    fn new_block(&mut self) -> usize {
        self.unused.pop().unwrap_or_else(|| {
            self.blocks.push(Vec::new());
            self.blocks.len() - 1
        })
    }

    fn branch_to(&self, block: usize) -> Item<K, S> {
        let items = &self.blocks[block];
        Item { key: items[0].key.clone(), summary: sum(items), index: block as u32 }
    }

    /// A block that is about to be searched and changed. A binary search alone would wait for one line after another.
    fn fetched(&self, at: Root) -> &[Item<K, S>] {
        let items = &self.blocks[at.block][..];
        if at.height <= 1 && self.blocks.len() > CACHED_BLOCKS {
            prefetch(items);
        }
        items
    }

    /// Where in a block a member is, or the branch that leads to it.
    fn position(&self, at: Root, key: &K) -> usize {
        self.fetched(at)[1..].partition_point(|item| item.key <= *key)
    }

    /// Adds a member whose key the tree does not have, and gives the new root.
    pub fn insert(&mut self, root: Option<Root>, member: usize, key: K, summary: S) -> Root {
        let root = root.unwrap_or_else(|| Root { block: self.new_block(), height: 0 });
        let Some(upper) = self.insert_below(root, Item { key, summary, index: member as u32 }) else {
            return root;
        };
        let (branches, block) = ([self.branch_to(root.block), upper], self.new_block());
        self.blocks[block].extend(branches);
        Root { block, height: root.height + 1 }
    }

    /// If the block had to be split, gives a branch to its upper half.
    fn insert_below(&mut self, at: Root, mut item: Item<K, S>) -> Option<Item<K, S>> {
        let place = if at.height == 0 {
            self.fetched(at).partition_point(|other| other.key < item.key)
        } else {
            let place = self.position(at, &item.key);
            let branch = &mut self.blocks[at.block][place];
            branch.summary.absorb(&item.summary);
            let below = at.below(branch);
            item = self.insert_below(below, item)?;
            self.blocks[at.block][place].summary = sum(&self.blocks[below.block]);
            place + 1
        };
        self.blocks[at.block].insert(place, item);
        (self.blocks[at.block].len() == WIDTH).then(|| {
            let block = self.new_block();
            let mut upper = std::mem::take(&mut self.blocks[block]);
            upper.reserve(WIDTH);
            upper.extend(self.blocks[at.block].drain(WIDTH / 2..));
            self.blocks[block] = upper;
            self.branch_to(block)
        })
    }

    /// Gives the member with this key another summary, or with none takes it out. Gives the new root,
    /// which differs only if it was taken out.
    pub fn change(&mut self, mut root: Root, key: &K, summary: Option<&S>) -> Option<Root> {
        self.change_below(root, key, summary);
        loop {
            let lower = match &self.blocks[root.block][..] {
                [] => None,
                [only] if root.height > 0 => Some(root.below(only)),
                _ => return Some(root),
            };
            self.blocks[root.block].clear();
            self.unused.push(root.block);
            root = lower?;
        }
    }

    /// Gives whether the block's summary may have changed.
    fn change_below(&mut self, at: Root, key: &K, summary: Option<&S>) -> bool {
        let place = self.position(at, key);
        if at.height == 0 {
            let items = &mut self.blocks[at.block];
            match summary {
                Some(summary) if items[place].summary == *summary => return false,
                Some(summary) => items[place].summary.clone_from(summary),
                None => drop(items.remove(place)),
            }
            return true;
        }
        let below = at.below(&self.blocks[at.block][place]);
        let is_changed = self.change_below(below, key, summary) && self.sum_up(at.block, place, summary);
        if summary.is_none() && self.blocks[below.block].len() < FEW_ITEMS {
            self.merge(at, place);
        }
        is_changed
    }

    /// Renews a branch's summary after a member below it has gone or become `member`. Gives whether it changed.
    fn sum_up(&mut self, block: usize, place: usize, member: Option<&S>) -> bool {
        let Item { summary: before, index, .. } = &self.blocks[block][place];
        let Some((first, others)) = self.blocks[*index as usize].split_first() else { return true };
        // Members are often alike, so a few of them already come to the most that the sum can be.
        let (mut most, mut sum) = (before.clone(), member.unwrap_or(&first.summary).clone());
        most.absorb(&sum);
        sum.absorb(&first.summary);
        for some in others.chunks(4) {
            if sum == most {
                break;
            }
            some.iter().for_each(|item| sum.absorb(&item.summary));
        }
        let is_changed = sum != *before;
        self.blocks[block][place].summary = sum;
        is_changed
    }

    /// Drops a branch to an empty block, or joins its block with a neighbour if they fit in one.
    fn merge(&mut self, at: Root, place: usize) {
        let block = at.block;
        let length =
            |place| self.blocks[block].get(place).map(|it: &Item<K, S>| self.blocks[it.index as usize].len());
        if length(place) == Some(0) {
            let gone = self.blocks[block].remove(place);
            return self.unused.push(gone.index as usize);
        }
        let fits = |&upper: &usize| {
            upper > 0 && length(upper - 1).zip(length(upper)).is_some_and(|(a, b)| a + b < WIDTH)
        };
        let Some(upper) = [place, place + 1].into_iter().find(fits) else { return };
        let gone = self.blocks[block].remove(upper);
        let kept = &mut self.blocks[block][upper - 1];
        kept.summary.absorb(&gone.summary);
        let (kept, mut items) = (kept.index as usize, std::mem::take(&mut self.blocks[gone.index as usize]));
        if at.height > 1 {
            items[0].key = gone.key;
        }
        self.blocks[kept].append(&mut items);
        self.blocks[gone.index as usize] = items;
        self.unused.push(gone.index as usize);
    }

    pub fn members(&self, root: Option<Root>) -> Members<'_, K, S> {
        Members { blocks: &self.blocks, root }
    }
}

/// The members of one set, in the order of their keys.
#[derive(Debug)]
pub struct Members<'a, K, S> {
    blocks: &'a [Vec<Item<K, S>>],
    root: Option<Root>,
}

impl<K: Ord + Clone, S: Summary> Members<'_, K, S> {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.root.is_none()
    }

    /// The summary of them all, if there are any.
    pub fn summary(&self) -> Option<S> {
        self.root.map(|root| sum(&self.blocks[root.block]))
    }

    /// The member with the least key, and that key.
    pub fn first(&self) -> Option<(usize, K)> {
        let mut at = self.root?;
        while at.height > 0 {
            at = at.below(&self.blocks[at.block][0]);
        }
        self.blocks[at.block].first().map(|item| (item.index as usize, item.key.clone()))
    }

    /// The last member that is `accepted`.
    pub fn last(&self, accepted: impl Fn(usize) -> bool) -> Option<usize> {
        self.last_below(self.root?, &accepted)
    }

    fn last_below(&self, at: Root, accepted: &impl Fn(usize) -> bool) -> Option<usize> {
        self.blocks[at.block].iter().rev().find_map(|item| match at.height {
            0 => Some(item.index as usize).filter(|&member| accepted(member)),
            _ => self.last_below(at.below(item), accepted),
        })
    }

    /// The first member that is `accepted`. `may_hold` is given the summary of a stretch or of one
    /// member, and whether all of its keys are known to be below `mark`; `false` passes it over.
    pub fn find(
        &self,
        mark: Option<&K>,
        may_hold: impl Fn(&S, bool) -> bool,
        mut accepted: impl FnMut(usize) -> bool,
    ) -> Option<(usize, K)> {
        self.find_below((self.root?, false), mark, &may_hold, &mut accepted)
    }

    fn find_below(
        &self,
        (at, all_behind): (Root, bool),
        mark: Option<&K>,
        may_hold: &impl Fn(&S, bool) -> bool,
        accepted: &mut impl FnMut(usize) -> bool,
    ) -> Option<(usize, K)> {
        let items = &self.blocks[at.block];
        let behind = match mark {
            _ if all_behind => items.len(),
            None => 0,
            Some(mark) if at.height == 0 => items.partition_point(|item| item.key < *mark),
            Some(mark) => items[1..].partition_point(|item| item.key <= *mark),
        };
        let mut open =
            items.iter().enumerate().filter(|(place, item)| may_hold(&item.summary, *place < behind));
        open.find_map(|(place, item)| match at.height {
            0 => accepted(item.index as usize).then(|| (item.index as usize, item.key.clone())),
            _ => self.find_below((at.below(item), place < behind), mark, may_hold, accepted),
        })
    }

    /// Searches in a second order, in which `rank` gives the least of a summary's members. `best` becomes
    /// the least rank under it of a member that `passes`. That is asked of stretches too, without a member,
    /// and `false` passes one over.
    pub fn least<R: Ord + Copy>(
        &self,
        best: &mut Option<R>,
        rank: impl Fn(&S) -> R,
        mut passes: impl FnMut(&S, Option<usize>) -> bool,
    ) {
        self.root.into_iter().for_each(|root| self.least_below(root, best, &rank, &mut passes));
    }

    fn least_below<R: Ord + Copy>(
        &self,
        at: Root,
        best: &mut Option<R>,
        rank: &impl Fn(&S) -> R,
        passes: &mut impl FnMut(&S, Option<usize>) -> bool,
    ) {
        let mut items: SmallVec<[_; WIDTH]> = self.blocks[at.block].iter().collect();
        items.sort_unstable_by_key(|item| rank(&item.summary));
        for item in items {
            if best.is_some_and(|best| best <= rank(&item.summary)) {
                return;
            }
            match passes(&item.summary, (at.height == 0).then_some(item.index as usize)) {
                true if at.height == 0 => *best = Some(rank(&item.summary)),
                true => self.least_below(at.below(item), best, rank, passes),
                false => {}
            }
        }
    }
}
