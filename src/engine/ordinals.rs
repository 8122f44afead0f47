//! Finding the container that was a stage's n-th to be allocated, as `release` and `resize` events name it.

use std::collections::BTreeMap;

use super::container::{Container, Containers};
use super::id_list::IdList;
use super::ids::ContainerId;
use crate::model::StageLabel;

/// An app's oldest containers are searched in turn. Only an app with more gets an index.
const SEARCHED: usize = 32;

/// One app's containers. It catches up when it is asked, so an allocation costs nothing.
#[derive(Debug, Default)]
pub(super) struct Ordinals(Option<Box<Index>>);

#[derive(Debug, Default)]
struct Index {
    /// By stage, ordinal and serial. Some may have ended.
    ids: BTreeMap<(StageLabel, u32, u64), ContainerId>,
    newest_serial: u64,
    /// How many were left when the ended ones were last dropped.
    kept: usize,
}

impl Ordinals {
    /// The oldest that fits, among an app's `running` containers.
    pub fn find(
        &mut self,
        containers: &Containers,
        running: IdList,
        stage: StageLabel,
        ordinal: u32,
    ) -> Option<ContainerId> {
        let fits = |it: &Container| (it.stage, it.ordinal, it.is_increase) == (stage, ordinal, false);
        let mut in_turn = containers.of_app.iter(running);
        let found = in_turn.by_ref().take(SEARCHED).find(|&id| fits(&containers[id]));
        if found.is_some() || in_turn.next().is_none() {
            return found;
        }
        let Index { ids, newest_serial, kept } = &mut **self.0.get_or_insert_default();
        let indexed = *newest_serial;
        for id in containers.of_app.iter_back(running).take_while(|&id| containers[id].serial > indexed) {
            let Container { stage, ordinal, serial, .. } = containers[id];
            ids.insert((stage, ordinal, serial), id);
            *newest_serial = serial.max(*newest_serial);
        }
        if ids.len() > 2 * *kept {
            ids.retain(|&(.., serial), id| containers.is_running(*id, serial));
            *kept = ids.len();
        }
        ids.range((stage, ordinal, 0)..=(stage, ordinal, u64::MAX))
            .find(|&(&(.., serial), &id)| containers.is_running(id, serial) && fits(&containers[id]))
            .map(|(_, &id)| id)
    }
}
