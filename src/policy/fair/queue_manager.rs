//! `QueueManager`: making queues, from the file or for an app, and admitting apps to them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::config::{Config, Declared, Existing, PlacementRule, QueueConfig, QueueSettings};
use super::index::Index;
use super::rules::limits::{check_possible, normalise};
use super::state::{State, View};
use crate::engine::{AppId, Cluster, QueueId, Table};
use crate::model::{Millis, Name, Rejection, Result, limits};

/// The room left between the ranks of neighbouring names, for queues that come later.
const RANK_GAP: u64 = 1 << 40;

/// How often YARN tries again to change the kind of a queue that had apps at the reload.
const CONVERSION_INTERVAL_MS: Millis = 10_000;

/// What is known of queues by their names.
#[derive(Debug, Default)]
pub struct QueueNames {
    /// The queues that the first rule has given for the names asked for, if it goes by nothing else.
    specified: FxHashMap<Name, QueueId>,
    never_created: Vec<String>,
    /// The leaves that the file declares as parents, and the reverse, and when they are next looked at.
    wrong_kind: Vec<QueueId>,
    pub conversion_ms: Option<Millis>,
    /// Each queue's children in the order of their names.
    children: Table<QueueId, Vec<QueueId>>,
}

pub struct QueueManager<'a> {
    pub names: &'a mut QueueNames,
    pub state: &'a mut State,
    pub index: &'a mut Index,
    pub cluster: &'a mut Cluster,
}

impl QueueManager<'_> {
    /// Makes the root, and the queues that the file declares.
    pub fn start(&mut self) -> Result<()> {
        let config = self.state.config.clone();
        self.set_up(QueueId::ROOT, Some(&config.allocations.root.settings), false);
        self.declare_all()
    }

    /// `updateAllocationConfiguration`: brings the queues into line with a new file.
    pub fn reload(&mut self, config: Rc<Config>) -> Result<()> {
        self.state.set_config(config.clone());
        let cluster = &*self.cluster;
        let (view, queues) = (self.state.view(cluster), cluster.queues());
        let existing: Vec<_> = queues.ids().filter(|&id| !queues.is_removed(id)).collect();
        let mut declared = Table::default();
        find_declared(view, QueueId::ROOT, &config.allocations.root, &mut declared);
        let own = |id| declared.get(id).copied().flatten();
        let policy = |id| {
            config.policy_of(own(id).unwrap_or(&QueueSettings::default()), view.queue(id).config.is_leaf)
        };
        let objection = existing.iter().find_map(|&id| {
            let objection = policy(id).check_under(policy(queues.parent(id)?)).err()?;
            Some(format!("{objection}, as {} would be", queues.name(id)))
        });
        if let Some(objection) = &objection {
            let now_ms = cluster.now_ms();
            cluster
                .catalog()
                .note(format!("the reload at {now_ms} ms changed no queue's policy: {objection}"));
        }
        for id in existing {
            let old = &self.state.queues[id].config;
            let mut new = self.resolve(id, own(id), old.is_leaf);
            if objection.is_some() {
                new.policy = old.policy;
            }
            self.state.set_queue_config(cluster, id, new);
        }
        self.declare_all()
    }

    /// Makes anew the queues of the wrong kind that have become empty.
    pub fn convert(&mut self) -> Result<()> {
        let view = self.state.view(self.cluster);
        if self.names.wrong_kind.iter().any(|&queue| is_empty(view, queue)) {
            self.declare_all()?;
        }
        self.schedule_conversion();
        Ok(())
    }

    fn schedule_conversion(&mut self) {
        self.names.conversion_ms = (!self.names.wrong_kind.is_empty())
            .then(|| (self.cluster.now_ms() + 1).next_multiple_of(CONVERSION_INTERVAL_MS));
    }

    fn declare_all(&mut self) -> Result<()> {
        self.names.specified.clear();
        self.names.never_created.clear();
        self.names.wrong_kind.clear();
        let config = self.state.config.clone();
        self.declare_children(QueueId::ROOT, &config.allocations.root)?;
        self.schedule_conversion();
        Ok(())
    }

    fn declare_children(&mut self, queue: QueueId, declared: &Declared) -> Result<()> {
        for child in &declared.children {
            if let Some(id) = self.declare(queue, child)? {
                self.declare_children(id, child)?;
            }
        }
        self.rank_children(queue);
        Ok(())
    }

    /// The queue as it is declared, if that exists or can be made now.
    fn declare(&mut self, parent: QueueId, child: &Declared) -> Result<Option<QueueId>> {
        let (view, is_leaf) = (self.state.view(self.cluster), !child.is_parent);
        let name = full_name(view, parent, child);
        match view.cluster.queues().find(&name) {
            Some(id) if view.queue(id).config.is_leaf == is_leaf => return Ok(Some(id)),
            Some(id) if is_empty(view, id) => self.delete(id, parent)?,
            Some(id) => {
                self.names.wrong_kind.push(id);
                return Ok(None);
            }
            None => {}
        }
        if let Err(objection) = self.check_child(parent, &child.settings, is_leaf) {
            self.cluster.catalog().note(format!("{}: YARN never creates {name}: {objection}", child.place));
            self.names.never_created.push(name);
            return Ok(None);
        }
        let id = self.cluster.add_queue(parent, &child.name).map_err(|error| error.at(&child.place))?;
        self.set_up(id, Some(&child.settings), is_leaf);
        Ok(Some(id))
    }

    /// Deletes a queue and all below it.
    fn delete(&mut self, top: QueueId, parent: QueueId) -> Result<()> {
        let (deleted, mut kept) =
            (self.cluster.queues().subtree(top), self.cluster.queues().children(parent).to_vec());
        kept.retain(|&child| child != top);
        self.cluster.keep_queues(parent, &kept)?;
        for id in deleted.into_iter().rev() {
            self.names.children[id].clear();
            self.state.delete_queue(id, self.cluster.queues().parent(id).unwrap_or(parent));
            self.index.queue_changed(self.state.view(self.cluster), id);
        }
        self.index.stale.mark_demand(parent);
        Ok(())
    }

    fn check_child(&self, parent: QueueId, own: &QueueSettings, is_leaf: bool) -> Result<(), &'static str> {
        self.state.config.policy_of(own, is_leaf).check_new(self.state.queues[parent].config.policy, is_leaf)
    }

    fn resolve(&self, id: QueueId, declared: Option<&QueueSettings>, is_leaf: bool) -> QueueConfig {
        let queues = self.cluster.queues();
        let parent = queues.parent(id).map(|parent| &self.state.queues[parent].config);
        QueueConfig::resolve(&self.state.config, queues.name(id), declared, parent, is_leaf)
    }

    /// Sets up a queue that the cluster has just added, or one that was deleted.
    fn set_up(&mut self, id: QueueId, declared: Option<&QueueSettings>, is_leaf: bool) {
        self.state.add_queue(self.cluster, id, self.resolve(id, declared, is_leaf));
        self.index.add_queue(self.state.view(self.cluster), id);
        self.names.children.entry(id);
    }

    fn set_rank(&mut self, queue: QueueId, rank: u64) {
        self.state.queues[queue].name_rank = rank;
        self.index.queue_changed(self.state.view(self.cluster), queue);
    }

    /// Spreads the ranks of a queue's children evenly, in the order of their names.
    fn rank_children(&mut self, parent: QueueId) {
        let mut children = self.cluster.queues().children(parent).to_vec();
        children.sort_unstable_by_key(|&child| self.cluster.queues().name(child));
        children.iter().zip(1..).for_each(|(&child, rank)| self.set_rank(child, rank * RANK_GAP));
        self.names.children[parent] = children;
    }

    /// Gives a new queue a rank between those of its neighbours by name.
    fn rank_newcomer(&mut self, parent: QueueId, queue: QueueId) {
        let (siblings, name) = (&mut self.names.children[parent], |queue| self.cluster.queues().name(queue));
        let place = siblings.partition_point(|&sibling| name(sibling) < name(queue));
        let low = place.checked_sub(1).map_or(0, |before| self.state.queues[siblings[before]].name_rank);
        let high =
            siblings.get(place).map_or(low + 2 * RANK_GAP, |&after| self.state.queues[after].name_rank);
        if high - low < 2 {
            return self.rank_children(parent);
        }
        siblings.insert(place, queue);
        self.set_rank(queue, low.midpoint(high));
    }

    /// Creates a queue and any ancestors that it lacks, if YARN would.
    fn create(&mut self, name: &str, is_leaf: bool) -> Result<Option<QueueId>> {
        let Some((above, part)) = name.rsplit_once('.') else { return Ok(None) };
        if part.is_empty()
            || part.trim() != part
            || name.matches('.').count() > limits::NESTING
            || self.names.never_created.iter().any(|barred| barred == name)
        {
            return Ok(None);
        }
        let parent = match self.cluster.queues().find(above) {
            None => self.create(above, false)?,
            found => found,
        };
        let Some(parent) = parent.filter(|&parent| {
            !self.state.queues[parent].config.is_leaf
                && self.check_child(parent, &QueueSettings::default(), is_leaf).is_ok()
        }) else {
            return Ok(None);
        };
        let queue = self.cluster.add_queue(parent, part)?;
        self.set_up(queue, None, is_leaf);
        self.rank_newcomer(parent, queue);
        Ok(Some(queue))
    }

    /// The queue that the placement rules give an app, or its name if it does not exist yet.
    fn place(&mut self, app: AppId) -> Option<Result<QueueId, Name>> {
        let (spec, queues) = (&self.cluster.app(app).spec, self.cluster.queues());
        if let Some(&known) = self.names.specified.get(&spec.queue) {
            return Some(Ok(known));
        }
        let find = |name: &str| {
            let config = &self.state.queues[queues.find(name)?].config;
            Some(Existing { declared: config.declared, is_leaf: config.is_leaf })
        };
        let (name, by_name_alone) = PlacementRule::place(self.state.config.placement_rules(), spec, &find)?;
        let known = queues.find(&name);
        self.names.specified.extend(known.filter(|_| by_name_alone).map(|queue| (spec.queue.clone(), queue)));
        Some(known.ok_or(name))
    }

    /// The closest queue that exists above a name.
    fn nearest_ancestor(&self, name: &str) -> QueueId {
        let mut above = name.rmatch_indices('.').map(|(end, _)| &name[..end]);
        above.find_map(|name| self.cluster.queues().find(name)).unwrap_or(QueueId::ROOT)
    }

    /// `FairScheduler.addApplication`.
    pub fn admit(&mut self, app: AppId) -> Result<Result<QueueId, Rejection>> {
        let Some(placed) = self.place(app) else { return Ok(Err(Rejection::NoPlacement)) };
        let asked = self.cluster.app(app).spec.master.as_ref();
        let master = match asked.map(|asked| normalise(self.state, placed.as_ref().ok().copied(), asked)) {
            Some(Err(rejection)) => return Ok(Err(rejection)),
            master => master.and_then(Result::ok),
        };
        if let Err(name) = &placed
            && self.state.config.checks_acls_first
            && !self.state.queues[self.nearest_ancestor(name)].config.acl.admits(&self.cluster.app(app).spec)
        {
            return Ok(Err(Rejection::Acl));
        }
        let Some(id) = placed.map_or_else(|name| self.create(&name, true), |known| Ok(Some(known)))? else {
            return Ok(Err(Rejection::UnknownQueue));
        };
        let queue = &self.state.queues[id];
        Ok(if !queue.config.is_leaf {
            Err(Rejection::ParentQueue)
        } else if !queue.config.acl.admits(&self.cluster.app(app).spec) {
            Err(Rejection::Acl)
        } else {
            master.map_or(Ok(()), |master| check_possible(queue, &master)).map(|()| id)
        })
    }
}

fn full_name(view: View<'_>, parent: QueueId, child: &Declared) -> String {
    format!("{}.{}", view.cluster.queues().name(parent), child.name)
}

/// Whether no attempt is in a queue or below it.
fn is_empty(view: View<'_>, queue: QueueId) -> bool {
    view.cluster.queues().subtree(queue).into_iter().all(|queue| view.queue(queue).attempts.is_empty())
}

/// Notes what a file says of a queue, and of those below it that exist, whatever their kind.
fn find_declared<'a>(
    view: View<'_>,
    queue: QueueId,
    declared: &'a Declared,
    found: &mut Table<QueueId, Option<&'a QueueSettings>>,
) {
    *found.entry(queue) = Some(&declared.settings);
    for child in &declared.children {
        if let Some(id) = view.cluster.queues().find(&full_name(view, queue, child)) {
            find_declared(view, id, child, found);
        }
    }
}
