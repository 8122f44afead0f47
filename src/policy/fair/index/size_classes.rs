//! A queue's members, split into size classes by what they ask for.
//!
//! Attempts whose containers are too large for most nodes' free room, or whose masters are blocked, are
//! served last and so gather at the front of the order. In a class of their own they are passed over in one
//! step. A parent's children, and a naive leaf's attempts, all share one class.

use smallvec::SmallVec;

use super::ask_bound::AskBound;
use crate::model::{Resources, Work};
use crate::policy::fair::rules::order::Key;
use crate::policy::shared::{Cursor, Ranked, Ranking};

/// What the members of a class have in common. The default is that of members that are not told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    magnitudes: [u8; 3],
    /// Without a demand for memory an attempt sorts last, whatever its usage.
    has_demand: bool,
    pub is_master: bool,
    /// Whether it asks only for containers too small to reserve a node, however starved it gets.
    pub never_reserves: bool,
}

impl Kind {
    #[inline]
    pub fn of(size: &Resources, has_demand: bool, is_master: bool, never_reserves: bool) -> Self {
        // A float's exponent and first bit: two steps for each doubling.
        let magnitude = |amount: i64| ((amount as f32).to_bits() >> 22) as u8;
        let magnitudes = [magnitude(size.memory_mb()), magnitude(size.vcores()), size.types() as u8];
        Self { magnitudes, has_demand, is_master, never_reserves }
    }
}

#[derive(Debug)]
pub struct SizeClass {
    pub members: Ranking<Key>,
    pub kind: Kind,
    /// That of its attempts, leaving aside maximums and the master limit.
    pub bound: AskBound,
    /// That of the attempts that the present scan has passed.
    pub seen: AskBound,
}

impl SizeClass {
    fn new(sorts: bool) -> Self {
        Self {
            members: Ranking::new(sorts),
            kind: Kind::default(),
            bound: AskBound::NONE,
            seen: AskBound::NONE,
        }
    }
}

#[derive(Debug)]
pub struct Members {
    /// Never empty. An empty class is used again for the next new kind.
    pub classes: SmallVec<[SizeClass; 1]>,
    count: u32,
}

impl Members {
    pub fn new(sorts: bool) -> Self {
        Self { classes: SmallVec::from_buf([SizeClass::new(sorts)]), count: 0 }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The index of the class for a kind.
    #[inline]
    pub fn class_for(&mut self, kind: Kind) -> usize {
        self.classes.iter().position(|class| class.kind == kind).unwrap_or_else(|| self.open(kind))
    }

    fn open(&mut self, kind: Kind) -> usize {
        let index = self.classes.iter().position(|class| class.members.is_empty()).unwrap_or_else(|| {
            self.classes.push(SizeClass::new(false));
            self.classes.len() - 1
        });
        self.classes[index].kind = kind;
        index
    }

    /// Adds, moves or removes a member of one class.
    #[inline]
    pub fn place(&mut self, class: usize, held: &mut Option<Key>, key: Option<Key>, work: &Work) {
        let (class, leaves) = (&mut self.classes[class], key.is_none());
        self.count = self.count + u32::from(key.is_some()) - u32::from(held.is_some());
        class.members.place(held, key, work);
        if leaves && class.members.is_empty() {
            class.bound = AskBound::NONE;
        }
    }
}

/// A walk through some of a queue's classes as if they were one. Any change to its members voids it.
#[derive(Clone, Debug, Default)]
pub struct Walk(SmallVec<[(usize, Cursor); 8]>);

/// A member, and where in its class it stands.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub member: usize,
    pub class: usize,
    pub is_first: bool,
    pub is_last: bool,
}

impl Walk {
    #[inline]
    pub fn through(members: &Members, chosen: impl Fn(&SizeClass) -> bool) -> Self {
        let mut walk = Self::default();
        for (index, class) in members.classes.iter().enumerate() {
            if !class.members.is_empty() && chosen(class) {
                walk.0.push((index, Cursor::default()));
            }
        }
        walk
    }

    #[inline]
    pub fn next(&mut self, Members { classes, .. }: &Members) -> Option<Visit> {
        let (class, key, cursor) = match &mut self.0[..] {
            [(class, cursor)] => (*class, classes[*class].members.get(*cursor)?, cursor),
            several => several
                .iter_mut()
                .filter_map(|(class, cursor)| Some((*class, classes[*class].members.get(*cursor)?, cursor)))
                .min_by_key(|head| head.1)?,
        };
        let members = &classes[class].members;
        let is_first = std::mem::replace(cursor, members.after(*cursor)) == Cursor::default();
        Some(Visit { member: key.member(), class, is_first, is_last: members.get(*cursor).is_none() })
    }

    /// Leaves out the rest of a class.
    pub fn leave(&mut self, class: usize) {
        self.0.retain(|entry| entry.0 != class);
    }
}
