//! Finding an app's queue, and creating it if that is allowed (YARN's `CSMappingPlacementRule` and
//! `CapacitySchedulerQueueManager.createQueue`).

use compact_str::format_compact;
use itertools::Itertools;

use super::{leaves::LeafQueues, queue_manager::QueueManager, rules::Amount};
use crate::engine::{AppId, Cluster, QueueId};
use crate::model::{Name, Rejection, Result, limits};

pub struct Placement<'a, A> {
    pub cluster: &'a mut Cluster,
    pub queues: &'a mut QueueManager<A>,
    pub leaves: &'a mut LeafQueues<A>,
}

impl<A: Amount> Placement<'_, A> {
    pub fn find_queue(&mut self, app: AppId) -> Result<Result<QueueId, Rejection>> {
        if let Some(queue) = self.recorded_queue(app)? {
            return Ok(Ok(queue));
        }
        let (spec, config) = (&self.cluster.app(app).spec, &self.queues.context().config);
        let asked = if spec.queue.is_empty() { "default" } else { spec.queue.as_str() };
        let (tree, maps) = (self.cluster.queues(), asked == "default" || config.mappings_override);
        if let Some(mapping) = config.mappings.iter().find(|mapping| maps && mapping.matches(spec)) {
            let exists = |name: &str| self.full_path(name).is_some_and(|path| tree.find(&path).is_some());
            let path = mapping.queue(spec, exists).and_then(|name| self.full_path(&name));
            let queue = path.map_or(Ok(None), |path| self.find_or_create(&path, true, true))?;
            let leaf = queue.filter(|&queue| self.queues.config(queue).is_leaf);
            let fallback = || self.cluster.queues().find("root.default");
            return Ok(leaf.or_else(fallback).ok_or(Rejection::NoPlacement));
        }
        let path = match self.queues.look_up(self.cluster, asked) {
            None if asked.starts_with("root.") => asked.into(),
            None if config.permissive => format_compact!("root.{asked}"),
            known => return Ok(known.ok_or(Rejection::UnknownQueue)),
        };
        Ok(self.find_or_create(&path, true, false)?.ok_or(Rejection::UnknownQueue))
    }

    /// The queue that a real cluster gave an app. Whatever rule made it there, it is made here if its parent
    /// makes queues. Older versions log only the last part, which then names a child of the only such parent.
    fn recorded_queue(&mut self, app: AppId) -> Result<Option<QueueId>> {
        let spec = &self.cluster.app(app).spec;
        if !spec.is_placed {
            return Ok(None);
        }
        let under_maker = || {
            let tree = self.cluster.queues();
            let maker =
                tree.ids().filter(|&queue| self.queues.config(queue).creation.is_some()).exactly_one();
            Some(format_compact!("{}.{}", tree.name(maker.ok()?), spec.queue))
        };
        let path = self.full_path(&spec.queue).or_else(under_maker);
        path.map_or(Ok(None), |path| self.find_or_create(&path, true, true))
    }

    /// The full path for a name whose first part may be any queue's last.
    fn full_path(&self, name: &str) -> Option<Name> {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        let queue = self.queues.look_up(self.cluster, first)?;
        Some(format_compact!("{}{rest}", self.cluster.queues().name(queue)))
    }

    fn find_or_create(&mut self, path: &str, is_leaf: bool, mapped: bool) -> Result<Option<QueueId>> {
        let known = self.cluster.queues().find(path);
        let (above, part) = path.rsplit_once('.').unwrap_or_default();
        if known.is_some() || part.is_empty() || above.matches('.').count() >= limits::NESTING {
            return Ok(known);
        }
        let Some(parent) = self.find_or_create(above, false, mapped)? else { return Ok(None) };
        let (above, children) = (self.queues.config(parent), self.cluster.queues().children(parent).len());
        let Some(creation) = &above.creation else { return Ok(None) };
        // The permissive defaults nest to any depth, each level like the one above.
        let inner = creation.parent.as_ref().or(self.queues.context().config.permissive.then_some(above));
        let template = if is_leaf { Some(&creation.leaf) } else { inner };
        let may_create = (mapped || !creation.managed) && children < creation.max_children;
        let Some(config) = template.filter(|_| may_create).cloned() else { return Ok(None) };
        let queue = self.cluster.add_queue(parent, part)?;
        self.queues.add(self.cluster, config);
        match self.queues.copy_twin(self.cluster, parent) {
            Some(twin) => self.leaves.add_twin(self.queues.on(self.cluster), queue, twin),
            None => self.leaves.refresh(self.cluster, self.queues),
        }
        Ok(Some(queue))
    }
}
