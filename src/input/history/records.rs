//! What the ResourceManager knows of apps and nodes, as plain data. Times count from 1970, and 0 is unknown.

use std::sync::Arc;

use super::ids::ContainerId;
use crate::model::{Catalog, Millis, Name, Resources, Result, limits};

/// A time from a file, or 0 if it cannot be one.
pub fn instant(ms: impl TryInto<Millis>) -> Millis {
    ms.try_into().ok().filter(|ms| *ms < limits::TIME_MS).unwrap_or(0)
}

/// `Some` for a time that is known.
pub fn known(ms: Millis) -> Option<Millis> {
    (ms > 0).then_some(ms)
}

/// The entry for a key in a list that is sorted by it. Keys mostly come in order, and a list is far
/// smaller than a map.
pub fn entry<K: Ord + Copy, V: Default>(list: &mut Vec<(K, V)>, key: K) -> &mut V {
    let index = list.binary_search_by_key(&key, |(key, _)| *key).unwrap_or_else(|index| {
        list.insert(index, (key, V::default()));
        index
    });
    &mut list[index].1
}

/// The value for a key in such a list.
pub fn find<K: Ord + Copy, V>(list: &[(K, V)], key: K) -> Option<&V> {
    list.binary_search_by_key(&key, |(key, _)| *key).ok().map(|index| &list[index].1)
}

/// Resources by name. Types get their numbers only after the files are read, whose order is not fixed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub memory_mb: i64,
    pub vcores: i64,
    pub further: Vec<(Name, i64)>,
}

impl Size {
    pub fn resolve(&self, catalog: &Catalog) -> Result<Resources> {
        self.further.iter().try_fold(Resources::new(self.memory_mb, self.vcores), |size, (name, amount)| {
            Ok(size.with(catalog.resource_type(name)?, *amount))
        })
    }
}

/// An app's totals: a summary line, or an entry of a REST response.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub name: Name,
    pub user: Name,
    pub queue: Name,
    /// `MAPREDUCE`, `SPARK` or any other text.
    pub kind: Name,
    pub submit_ms: Millis,
    pub launch_ms: Millis,
    /// For an app that still runs, the time of the poll.
    pub finish_ms: Millis,
    pub is_running: bool,
    pub status: Name,
    /// When its master was gone.
    pub exit_ms: Millis,
    /// Each resource times the seconds for which it was held.
    pub seconds: Size,
    /// Containers ever allocated, masters included; 0 if unknown.
    pub containers: u64,
    pub priority: Option<i32>,
    pub partition: Option<Name>,
    pub master_partition: Option<Name>,
    pub is_unmanaged: bool,
}

/// How a container ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    #[default]
    Used,
    /// It was handed back, or taken, before it ran.
    Unused,
    Preempted,
}

#[derive(Clone, Debug, Default)]
pub struct Container {
    pub allocated_ms: Millis,
    /// When its master collected it.
    pub acquired_ms: Millis,
    pub ended_ms: Millis,
    pub size: Option<Arc<Size>>,
    pub fate: Fate,
}

impl Container {
    /// When its master had it.
    pub fn start_ms(&self) -> Millis {
        self.acquired_ms.max(self.allocated_ms)
    }

    pub fn held_ms(&self) -> Millis {
        self.ended_ms.saturating_sub(self.allocated_ms)
    }
}

/// What the lines of the ResourceManager's log say of one app.
#[derive(Clone, Debug, Default)]
pub struct LoggedApp {
    pub user: Name,
    /// The queue that it was placed in.
    pub queue: Name,
    /// The queue of its audit lines, which may be the one that it asked for.
    pub audited_queue: Name,
    pub submit_ms: Millis,
    /// When its last master registered.
    pub registered_ms: Millis,
    pub finish_ms: Millis,
    /// The times at which its master had all that it had asked for of some kind.
    pub satisfied_ms: Vec<Millis>,
    pub containers: Vec<(ContainerId, Container)>,
    pub summary: Option<Box<Summary>>,
}

fn keep_earliest(time_ms: &mut Millis, other_ms: Millis) {
    *time_ms = known(*time_ms).into_iter().chain(known(other_ms)).min().unwrap_or(0);
}

impl LoggedApp {
    /// The times that were read from the starts of lines.
    pub fn line_times(&mut self) -> impl Iterator<Item = &mut Millis> {
        let containers = self.containers.iter_mut();
        [&mut self.submit_ms, &mut self.registered_ms, &mut self.finish_ms]
            .into_iter()
            .chain(&mut self.satisfied_ms)
            .chain(
                containers.flat_map(|(_, it)| [&mut it.allocated_ms, &mut it.acquired_ms, &mut it.ended_ms]),
            )
            .chain(self.summary.as_mut().map(|summary| &mut summary.exit_ms))
            .filter(|ms| **ms > 0)
    }

    /// Adds what a later file says.
    pub fn absorb(&mut self, later: Self) {
        let names = [&mut self.user, &mut self.queue, &mut self.audited_queue];
        for (name, other) in names.into_iter().zip([later.user, later.queue, later.audited_queue]) {
            if name.is_empty() {
                *name = other;
            }
        }
        keep_earliest(&mut self.submit_ms, later.submit_ms);
        keep_earliest(&mut self.finish_ms, later.finish_ms);
        self.registered_ms = self.registered_ms.max(later.registered_ms);
        self.satisfied_ms.extend(later.satisfied_ms);
        self.summary = self.summary.take().or(later.summary);
        for (id, other) in later.containers {
            let container = entry(&mut self.containers, id);
            keep_earliest(&mut container.allocated_ms, other.allocated_ms);
            keep_earliest(&mut container.acquired_ms, other.acquired_ms);
            keep_earliest(&mut container.ended_ms, other.ended_ms);
            container.size = container.size.take().or(other.size);
            container.fate = container.fate.max(other.fate);
        }
    }
}

/// What a line says of a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeNews {
    Registered(Arc<Size>),
    /// It came back into use, as after being unhealthy.
    Added,
    Removed,
    /// It was given a container, so it was there.
    Seen(Size),
    Rack(Name),
}

#[derive(Clone, Debug)]
pub struct NodeLine {
    pub at_ms: Millis,
    pub host: Name,
    /// That of its NodeManager, if the line has it.
    pub port: Option<u64>,
    pub news: NodeNews,
}
