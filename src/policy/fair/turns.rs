//! The runnable attempts of a FIFO leaf: by start time, and then in the order in which they became runnable.

use std::collections::BTreeSet;

use crate::engine::{AppId, IdList, Links};
use crate::model::Millis;

/// When an attempt started, the serial that it got on becoming runnable, and its app.
pub type Turn = (Millis, u64, AppId);

/// Most attempts may run as they start, and so come last and take O(1). The others take O(log n).
#[derive(Debug, Default)]
pub struct Turns {
    in_order: IdList,
    latecomers: BTreeSet<Turn>,
}

impl Turns {
    /// The turn must have the highest serial so far, unless its attempt started before now.
    pub fn add(&mut self, links: &mut Links<AppId>, turn @ (started_ms, _, app): Turn, now_ms: Millis) {
        if started_ms == now_ms {
            links.push(&mut self.in_order, app);
        } else {
            self.latecomers.insert(turn);
        }
    }

    /// The turn must have been added.
    pub fn remove(&mut self, links: &mut Links<AppId>, turn: Turn) {
        if !self.latecomers.remove(&turn) {
            links.remove(&mut self.in_order, turn.2);
        }
    }

    pub fn first(&self, turn_of: impl Fn(AppId) -> Turn) -> Option<AppId> {
        let firsts = self.in_order.first().map(turn_of).into_iter().chain(self.latecomers.first().copied());
        firsts.min().map(|(.., app)| app)
    }
}

impl FromIterator<Turn> for Turns {
    fn from_iter<T: IntoIterator<Item = Turn>>(turns: T) -> Self {
        Self { in_order: IdList::default(), latecomers: turns.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::Id;

    proptest! {
        #![proptest_config(crate::seeded(64))]
        #[test]
        fn the_first_is_that_of_a_plain_set(steps in prop::collection::vec((0..12_usize, 0..3_u64), 0..100)) {
            let (mut turns, mut links, mut plain) = (Turns::default(), Links::default(), [None::<Turn>; 12]);
            for (serial, (index, held_ms)) in (10..).zip(steps) {
                match plain[index].take() {
                    Some(turn) => turns.remove(&mut links, turn),
                    None => {
                        let turn = *plain[index].insert((serial / 3 - held_ms, serial, AppId::at(index)));
                        turns.add(&mut links, turn, serial / 3);
                    }
                }
                let first = turns.first(|app| plain[app.index()].unwrap());
                prop_assert_eq!(first, plain.iter().flatten().min().map(|turn| turn.2));
            }
        }
    }
}
