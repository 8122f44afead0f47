//! The live apps. The slot of one that has ended goes to a later one, so memory follows the live cluster.

use std::ops::{Index, IndexMut};

use super::app::App;
use super::app_names::AppNames;
use super::digest::name_hash;
use super::ids::{AppId, Names, PartitionId, Table, UserId};
use crate::model::{AppSpec, Error, Millis, Result, limits};

/// A spec was written on the reader's core, which freeing it has to wait for. So this many are freed at a time.
const FREED_TOGETHER: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Apps {
    table: Table<AppId, App>,
    by_name: AppNames,
    /// The specs of ended apps whose slots have been used again.
    #[allow(clippy::vec_box, reason = "it is the boxes that wait to be freed")]
    spent: Vec<Box<AppSpec>>,
    vacant: Vec<AppId>,
    users: Names<UserId>,
    submitted: u32,
    /// The sum of the live apps' [`limits::list_bytes`].
    list_bytes: usize,
}

impl Apps {
    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    fn count(&self) -> usize {
        self.table.len() - self.vacant.len()
    }

    #[inline]
    pub fn get(&self, id: AppId) -> Option<&App> {
        self.table.get(id)
    }

    pub fn user_name(&self, user: UserId) -> &str {
        self.users.name(user)
    }

    pub fn live(&self) -> impl Iterator<Item = (AppId, &App)> {
        self.table.ids().zip(self.table.iter()).filter(|(_, app)| app.order != 0)
    }

    pub fn find(&self, name: &str) -> Option<AppId> {
        self.find_hashed(name, name_hash(name))
    }

    fn find_hashed(&self, name: &str, hash: u64) -> Option<AppId> {
        self.by_name.find(hash, |id| self[id].order != 0 && self[id].spec.name == name)
    }

    /// Gives an app a slot. It has no requests yet.
    pub fn add(
        &mut self,
        spec: Box<AppSpec>,
        partition: Option<PartitionId>,
        now_ms: Millis,
    ) -> Result<AppId> {
        if self.count() >= limits::LIVE_APPS {
            return Err(Error::limit(format!("more than {} live apps", limits::LIVE_APPS)));
        }
        let hash = name_hash(&spec.name);
        if self.find_hashed(&spec.name, hash).is_some() {
            return Err(Error::new(format!("an app named `{}` is still live", spec.name))
                .help("give each app its own id"));
        }
        let list_bytes = limits::list_bytes(&spec);
        limits::check_list_bytes(
            self.list_bytes + list_bytes,
            "the stages, run times and hosts of the live apps",
        )?;
        self.submitted =
            self.submitted.checked_add(1).ok_or_else(|| Error::limit("more than 4 billion apps"))?;
        let vacant = self.vacant.pop();
        let mut requests = vacant.map_or_else(Table::default, |id| std::mem::take(&mut self[id].requests));
        requests.clear();
        requests.reserve(spec.stages.len() + usize::from(spec.master.is_some()));
        let user = self.users.intern(&spec.user);
        let app = App::new(spec, (hash, list_bytes), requests, (user, partition), self.submitted, now_ms);
        let id = match vacant {
            Some(id) => {
                let earlier = std::mem::replace(&mut self.table[id], app);
                // Large specs must not pile up.
                self.spent.extend((earlier.list_bytes == 0).then_some(earlier.spec));
                if self.spent.len() == FREED_TOGETHER {
                    self.spent.clear();
                }
                id
            }
            None => self.table.push(app),
        };
        self.list_bytes += list_bytes;
        self.by_name.add(hash, id);
        Ok(id)
    }

    pub fn remove(&mut self, id: AppId) {
        let app = &mut self.table[id];
        app.order = 0;
        self.list_bytes -= app.list_bytes;
        self.by_name.remove(app.name_hash, id);
        self.vacant.push(id);
    }
}

impl Index<AppId> for Apps {
    type Output = App;
    #[inline]
    fn index(&self, id: AppId) -> &App {
        &self.table[id]
    }
}

impl IndexMut<AppId> for Apps {
    #[inline]
    fn index_mut(&mut self, id: AppId) -> &mut App {
        &mut self.table[id]
    }
}
