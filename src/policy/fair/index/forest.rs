//! Each queue's members in order, in a B-tree whose every group knows a bound on what is asked below it.
//!
//! Members that are refused gather at the front of the order, where each offer would have to pass them. Here
//! it passes a whole group in one step, so adding, moving and removing a member and finding the first that could
//! use a node each take O(log n). A group's bound is widened at once, and narrowed when a scan has found no
//! taker in it.

use super::ask_bound::{AskBound, Offer};
use crate::engine::{Id, Table};
use crate::model::{Counter, Work, prefetch};
use crate::policy::fair::rules::order::Key;
use crate::policy::shared::Ranked;

/// A group of this many splits in two.
const GROUP_ITEMS: usize = 32;

/// A member, or a group of members or of groups. The group at the top of a tree keeps its slot for good.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(u32);

impl Id for Slot {
    fn at(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Default)]
#[repr(C)] // What each scan reads comes first.
struct Item {
    /// A group's is above all the keys in the groups before it, and not above its own. The first needs none.
    key: Key,
    group: Option<Slot>,
    /// Whether a group's bound may be wider than its items' are.
    is_loose: bool,
    is_group: bool,
    bound: AskBound,
    items: Vec<Slot>,
}

/// A place in a scan. Any change to the tree's order voids it.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    group: Slot,
    next: usize,
}

impl Cursor {
    /// The start of a tree.
    pub fn at(top: Slot) -> Self {
        Self { group: top, next: 0 }
    }
}

/// What a scan has come to.
pub enum Found {
    /// The index of a member's id.
    Member(usize),
    /// The end. What was concluded from the tree's bound may be stale, if that is new or does not cover the offer.
    Nothing { may_be_stale: bool },
}

#[derive(Debug, Default)]
pub struct Forest {
    all: Table<Slot, Item>,
    /// The last to be given up is used first, being in the cache.
    spare_members: Vec<Slot>,
    spare_groups: Vec<Slot>,
    /// Whether each tree is one group, which is in order only just after a [`sort`](Self::sort).
    sorts: bool,
}

impl Forest {
    pub fn new(sorts: bool) -> Self {
        Self { sorts, ..Self::default() }
    }

    /// A slot for a member, which is in no tree yet.
    pub fn add_member(&mut self) -> Slot {
        self.spare_members.pop().unwrap_or_else(|| self.all.push(Item::default()))
    }

    /// Takes a member out of its tree, and gives up its slot.
    pub fn drop_member(&mut self, member: Slot) {
        self.remove(member);
        self.spare_members.push(member);
    }

    /// An empty group, which may be the top of a tree.
    pub fn add_group(&mut self) -> Slot {
        let group = self.spare_groups.pop().unwrap_or_else(|| self.all.push(Item::default()));
        self.all[group].is_group = true;
        group
    }

    #[inline(always)]
    pub fn is_empty(&self, top: Slot) -> bool {
        self.all[top].items.is_empty()
    }

    #[inline(always)]
    pub fn is_ranked(&self, member: Slot) -> bool {
        self.all[member].group.is_some()
    }

    #[inline(always)]
    pub fn bound(&self, slot: Slot) -> &AskBound {
        &self.all[slot].bound
    }

    pub fn prefetch(&self, member: Slot) {
        prefetch(&self.all[member]);
    }

    /// Gives a member of this tree, or of none, its place in it.
    #[inline(always)]
    pub fn place(&mut self, top: Slot, member: Slot, key: Key, work: &Work) {
        let item = &mut self.all[member];
        let change = key.cmp(&item.key);
        item.key = key;
        match item.group {
            None => self.insert(top, member, work),
            Some(group) if change.is_ne() => self.follow_key(top, group, member, change.is_gt(), work),
            Some(_) => {}
        }
    }

    #[inline(never)]
    fn follow_key(&mut self, top: Slot, group: Slot, member: Slot, rises: bool, work: &Work) {
        let (items, key) = (&self.all[group].items[..], &self.all[member].key);
        let stays_inside = || match rises {
            true => *key < self.all[items[items.len() - 1]].key,
            false => self.all[items[0]].key < *key,
        };
        if group != top && !stays_inside() {
            self.unlink(member);
            return self.insert(top, member, work);
        }
        let from = self.position(group, member);
        let to = match rises {
            true => from + self.count_before(&items[from + 1..], key, work),
            false => self.count_before(&items[..from], key, work),
        };
        let items = &mut self.all[group].items[..];
        // So few are moved that a call to move them would cost more.
        let mut carried = member;
        let carry = |item: &mut Slot| carried = std::mem::replace(item, carried);
        match rises {
            true => items[from..=to].iter_mut().rev().for_each(carry),
            false => items[to..=from].iter_mut().for_each(carry),
        }
    }

    /// Takes a member out of its tree, and forgets its bound.
    pub fn remove(&mut self, member: Slot) {
        self.unlink(member);
        self.all[member].bound.clear();
    }

    /// How many of some items in order come before a key.
    #[inline(always)]
    fn count_before(&self, items: &[Slot], key: &Key, work: &Work) -> usize {
        let (mut low, mut high, mut comparisons) = (0, items.len(), 0);
        // A newcomer, or the member that was just served, often belongs last.
        let mut middle = high.wrapping_sub(1);
        while low < high {
            (low, high) =
                if self.all[items[middle]].key <= *key { (middle + 1, high) } else { (low, middle) };
            (middle, comparisons) = (low.midpoint(high), comparisons + 1);
        }
        work.add(Counter::COMPARISONS, comparisons);
        low
    }

    #[inline(always)]
    fn position(&self, group: Slot, item: Slot) -> usize {
        self.all[group].items.iter().position(|&other| other == item).expect("an item is in its group")
    }

    #[inline(never)]
    fn insert(&mut self, top: Slot, member: Slot, work: &Work) {
        let (mut group, key) = (top, &self.all[member].key);
        while let items @ [first, later @ ..] = &self.all[group].items[..]
            && self.all[*first].is_group
        {
            group = items[self.count_before(later, key, work)];
        }
        let items = &self.all[group].items;
        let at = if self.sorts { items.len() } else { self.count_before(items, key, work) };
        self.link(group, at, member);
        self.widen_above(member);
        while !self.sorts && self.all[group].items.len() == GROUP_ITEMS {
            group = self.split(group);
        }
    }

    fn link(&mut self, group: Slot, at: usize, item: Slot) {
        self.all[group].items.insert(at, item);
        self.all[item].group = Some(group);
    }

    /// Gives the group that has gained an item by it.
    #[cold]
    fn split(&mut self, mut group: Slot) -> Slot {
        let above = self.all[group].group.unwrap_or_else(|| {
            let top = group;
            group = self.split_off(top, 0);
            self.link(top, 0, group);
            top
        });
        let upper = self.split_off(group, GROUP_ITEMS / 2);
        self.link(above, self.position(above, group) + 1, upper);
        above
    }

    /// Moves a group's items from an index on to a new group.
    fn split_off(&mut self, group: Slot, from: usize) -> Slot {
        let new = self.add_group();
        self.all[new].key = self.all[self.all[group].items[from]].key.clone();
        self.hand_over(group, from, new);
        self.narrow(new);
        self.all[group].is_loose = true;
        new
    }

    fn hand_over(&mut self, group: Slot, from: usize, to: Slot) {
        for index in from..self.all[group].items.len() {
            self.link(to, index - from, self.all[group].items[index]);
        }
        self.all[group].items.truncate(from);
    }

    fn unlink(&mut self, item: Slot) {
        let Some(group) = self.all[item].group.take() else { return };
        let at = self.position(group, item);
        let holder = &mut self.all[group];
        holder.items.remove(at);
        holder.is_loose = true;
        match (holder.group, holder.items.first().copied(), holder.items.len()) {
            (Some(_), None, _) => self.discard(group),
            (None, None, _) => holder.bound.clear(),
            (None, Some(only), 1) if self.all[only].is_group => {
                self.all[group].items.clear();
                self.all[only].group = None;
                self.hand_over(only, 0, group);
                self.discard(only);
            }
            _ => {}
        }
    }

    fn discard(&mut self, group: Slot) {
        self.remove(group);
        self.spare_groups.push(group);
    }

    /// Gives whether that has widened the bound of the member's whole tree.
    #[inline]
    pub fn set_bound(&mut self, member: Slot, bound: &AskBound) -> bool {
        let item = &mut self.all[member];
        if item.bound.asks() == bound.asks() {
            return false;
        }
        item.bound.copy(bound);
        item.group.inspect(|&group| self.all[group].is_loose = true);
        self.widen_above(member)
    }

    /// A group that joins asks may promise more than the one above it, so this goes all the way up.
    #[inline]
    fn widen_above(&mut self, member: Slot) -> bool {
        let (mut above, mut has_widened) = (self.all[member].group, false);
        while let Some(group) = above {
            has_widened = self.take_in(group, member);
            above = self.all[group].group;
        }
        has_widened
    }

    /// Widens a group's bound by an item's, and gives whether that has changed it.
    #[inline(always)]
    fn take_in(&mut self, group: Slot, item: Slot) -> bool {
        let both = self.all.get_disjoint_mut([group.index(), item.index()]);
        let [group, item] = both.expect("no group holds itself");
        item.bound.asks().iter().fold(false, |has_widened, ask| group.bound.widen(ask) | has_widened)
    }

    fn narrow(&mut self, group: Slot) {
        self.all[group].bound.clear();
        for index in 0..self.all[group].items.len() {
            self.take_in(group, self.all[group].items[index]);
        }
        self.all[group].is_loose = false;
        self.all[group].group.inspect(|&above| self.all[above].is_loose = true);
    }

    /// Goes on to the next member, passing over what does not cover the offer if there is one. Each item that is
    /// looked at counts as `visits`.
    #[inline(always)]
    pub fn next(
        &mut self,
        cursor: &mut Cursor,
        offer: Option<&Offer>,
        (work, visits): (&Work, Counter),
    ) -> Found {
        loop {
            let Cursor { group, next } = *cursor;
            let rest = &self.all[group].items[next..];
            let found =
                rest.iter().position(|&item| offer.is_none_or(|offer| self.all[item].bound.covers(offer)));
            work.add(visits, found.map_or(rest.len(), |passed| passed + 1) as u64);
            match found.map(|passed| (passed, rest[passed])) {
                Some((_, item)) if self.all[item].is_group => *cursor = Cursor { group: item, next: 0 },
                Some((passed, member)) => {
                    cursor.next += passed + 1;
                    return Found::Member(self.all[member].key.member());
                }
                None => {
                    let has_narrowed = self.all[group].is_loose && offer.is_some();
                    if has_narrowed {
                        self.narrow(group);
                    }
                    let Some(above) = self.all[group].group else {
                        let is_amiss = || offer.is_some_and(|offer| !self.all[group].bound.covers(offer));
                        return Found::Nothing { may_be_stale: has_narrowed || is_amiss() };
                    };
                    *cursor = Cursor { group: above, next: self.position(above, group) + 1 };
                }
            }
        }
    }

    /// Sorts a tree of one group in place, as YARN does, working out both members' keys for each comparison.
    #[inline(never)]
    pub fn sort(&mut self, top: Slot, work: &Work, key_of: impl Fn(usize) -> Key) {
        let mut members = std::mem::take(&mut self.all[top].items);
        // Java sorts with TimSort, which makes about one comparison a member in a list that is nearly in order.
        timsort::sort_by(&mut members, |&a, &b| {
            work.count(Counter::COMPARISONS);
            key_of(self.all[a].key.member()).cmp(&key_of(self.all[b].key.member()))
        });
        self.all[top].items = members;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::super::ask_bound::{ANY, Amounts, Ask, PlaceSet};
    use super::*;
    use crate::model::Resources;
    use crate::policy::fair::config::SchedulingPolicy;
    use crate::policy::fair::rules::order::{self, Schedulable};

    const MEMBERS: usize = 1500;

    fn key(seniority: u64, index: usize) -> Key {
        let none = Resources::default();
        let member = Schedulable {
            usage: || &none,
            weight: 1.0,
            min: &none,
            demand_mb: 1,
            seniority,
            submission: 0,
            index,
        };
        order::key(SchedulingPolicy::Fifo, &member, &none, 2)
    }

    proptest! {
        #![proptest_config(crate::seeded(8))]
        #[test]
        fn finds_what_a_plain_list_would(
            steps in prop::collection::vec((0..MEMBERS, 0..400u64, 0..40i32, 0..40i32), 2000..5000),
        ) {
            let (mut forest, work) = (Forest::new(false), Work::default());
            let top = forest.add_group();
            let slots: Vec<_> = (0..MEMBERS).map(|_| forest.add_member()).collect();
            let mut plain = BTreeMap::new();
            let emptying = (0..MEMBERS).map(|member| (member, 0, 20, 20));
            for (step, (member, seniority, memory, vcores)) in steps.into_iter().chain(emptying).enumerate() {
                if seniority < 40 {
                    forest.remove(slots[member]);
                    plain.remove(&member);
                } else {
                    // The more of one type the less of the other, so that bounds must join their asks.
                    let least = Amounts { size: [memory, 40 - memory + vcores / 8, 0, 0], terms: [ANY; 4] };
                    let (mut bound, ask) = (AskBound::default(), Ask { least, places: PlaceSet::ANYWHERE, when_full: false });
                    bound.widen(&ask);
                    forest.place(top, slots[member], key(seniority, member), &work);
                    forest.set_bound(slots[member], &bound);
                    plain.insert(member, (seniority, ask));
                }
                if step % 16 == 0 {
                    let offer = Offer { rooms: [[memory, vcores, 0, 0]; 2], terms: [0; 4], places: [PlaceSet::ANYWHERE; 2] };
                    let mut expected: Vec<_> = plain.keys().copied().filter(|member| offer.meets(&plain[member].1)).collect();
                    expected.sort_by_key(|member| plain[member].0);
                    let mut cursor = Cursor::at(top);
                    let found = std::iter::from_fn(|| match forest.next(&mut cursor, Some(&offer), (&work, Counter::APPS_SCANNED)) {
                        Found::Member(member) => Some(member),
                        Found::Nothing { .. } => None,
                    });
                    prop_assert_eq!(found.collect::<Vec<_>>(), expected);
                }
            }
            prop_assert!(forest.is_empty(top));
        }
    }
}
