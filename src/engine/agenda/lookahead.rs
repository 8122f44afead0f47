//! Fetching what the next releases need. A container and its app have lain untouched for the length of a task,
//! and are reached through a chain of three pointers. Each link is fetched a few completions after the one before.

use super::completions::{Completion, Completions};
use crate::engine::cluster::Cluster;
use crate::engine::masters::Masters;
use crate::engine::resource_manager::ResourceManager;
use crate::model::prefetch;

/// How many completions ahead each link is fetched.
const CONTAINER: usize = 6;
const APP: usize = 4;
const MASTER: usize = 2;

#[derive(Clone, Copy)]
pub struct Lookahead<'a> {
    pub completions: &'a Completions,
    pub manager: &'a ResourceManager,
    pub masters: &'a Masters,
}

impl<'a> Lookahead<'a> {
    /// Gets going on a bucket that has just been reached.
    #[inline(never)]
    pub fn start(self) {
        (0..CONTAINER).for_each(|place| self.fetch_container(place));
        (0..APP).for_each(|place| self.fetch_app(place));
        (0..MASTER).for_each(|place| self.fetch_master(place));
    }

    /// Moves on by one, after a completion has been taken.
    #[inline]
    pub fn advance(self) {
        self.fetch_container(CONTAINER - 1);
        self.fetch_app(APP - 1);
        self.fetch_master(MASTER - 1);
    }

    #[inline(always)]
    fn release(self, place: usize) -> Option<&'a Completion> {
        self.completions.ahead(place).filter(|completion| completion.serial != 0)
    }

    #[inline(always)]
    fn fetch_container(self, place: usize) {
        let Some(&Completion { container, node, .. }) = self.release(place) else { return };
        let Cluster { nodes, containers, .. } = &self.manager.cluster;
        prefetch(&containers[container]);
        nodes[node].prefetch();
        self.manager.policy.prefetch_node(node);
        containers.on_node.prefetch(container);
        containers.of_app.prefetch(container);
    }

    #[inline(always)]
    fn fetch_app(self, place: usize) {
        let Some(&Completion { container, .. }) = self.release(place) else { return };
        let Cluster { apps, containers, .. } = &self.manager.cluster;
        let app = containers[container].app;
        prefetch(&apps[app]);
        containers.on_node.prefetch_neighbours(container);
        containers.of_app.prefetch_neighbours(container);
        self.manager.policy.prefetch(app);
        self.masters.prefetch(app, false);
    }

    #[inline(always)]
    fn fetch_master(self, place: usize) {
        let Some(completion) = self.release(place) else { return };
        let container = self.manager.cluster.container(completion.container);
        let app = self.manager.cluster.app(container.app);
        self.masters.prefetch(container.app, true);
        app.requests.get(container.request).inspect(|request| prefetch(*request));
        // After its last container an app will be reported, by name.
        if app.usage.memory_mb() == container.size.memory_mb() {
            prefetch(&*app.spec);
        }
    }
}
