//! Jobs, and the three ways to know how many of a job's tasks sit on each attribute value.

use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

use super::attributes::{Attribute, Attributes, Pair, Pairs};
use super::hosts::{Host, Hosts};
use super::matching::JobId;
use crate::engine::{App, AppId, Cluster, IdList, Links, NodeId, Table, UserId};
use crate::model::{Bookkeeping, ConstraintRule, Counter, Name};

type Counts = FxHashMap<Pair, u32>;

/// The apps whose tasks a limit constraint counts together.
#[derive(Default)]
pub(super) struct Job {
    name: Option<(UserId, Name)>,
    apps: IdList,
    /// The hosts of its tasks that were taken away but are not gone yet, with how many on each.
    dying: FxHashMap<NodeId, u32>,
    /// The attributes on which any of its stages has a limit.
    limited: SmallVec<[Attribute; 2]>,
    /// In the kept form, its tasks on each value of those attributes.
    counts: Counts,
}

#[derive(Default)]
pub(super) struct Jobs {
    pub of: Table<AppId, JobId>,
    all: Slab<Job>,
    named: FxHashMap<(UserId, Name), JobId>,
    app_links: Links<AppId>,
    keeps_counts: bool,
    defers_counts: bool,
}

/// One job's counts for the length of a round. Unless counts are kept, it starts out empty.
#[derive(Default)]
pub(super) struct Aggregate {
    rebuilt: Option<Counts>,
    /// Whether a count has vetoed a host.
    pub met_limit: bool,
}

impl Job {
    /// Adds a task on a host to the kept counts (1), or takes one off (-1).
    fn adjust(&mut self, cluster: &Cluster, host: &Host, change: i32) {
        if self.limited.is_empty() {
            return;
        }
        cluster.work().count(Counter::ATTRIBUTE_LOOKUPS);
        for pair in host.pairs.iter().filter(|pair| self.limited.contains(&pair.attribute)) {
            adjust(&mut self.counts, *pair, change);
        }
    }
}

fn adjust<K: Eq + std::hash::Hash + Copy>(counts: &mut FxHashMap<K, u32>, key: K, change: i32) {
    let count = counts.entry(key).or_default();
    *count = count.wrapping_add_signed(change);
    if *count == 0 {
        counts.remove(&key);
    }
}

impl Jobs {
    pub fn new(bookkeeping: Bookkeeping) -> Self {
        let (keeps_counts, defers_counts) =
            (bookkeeping.keeps_attribute_counts, bookkeeping.defers_attribute_counts);
        Self { keeps_counts, defers_counts, ..Self::default() }
    }

    /// Puts a new app in its job.
    pub fn join(&mut self, cluster: &Cluster, id: AppId, hosts: &Hosts, attributes: &mut Attributes) {
        let App { spec, user, .. } = cluster.app(id);
        let job_id = match spec.job.clone().map(|name| (*user, name)) {
            None => self.all.insert(Job::default()),
            Some(name) => *(self.named.entry(name)).or_insert_with_key(|name| {
                self.all.insert(Job { name: Some(name.clone()), ..Job::default() })
            }),
        };
        let job = &mut self.all[job_id];
        let known = job.limited.len();
        for constraint in spec.stages.iter().flat_map(|stage| stage.constraints()) {
            if let ConstraintRule::Limit(_) = constraint.rule {
                let attribute = attributes.attribute(&constraint.attribute);
                if !job.limited.contains(&attribute) {
                    job.limited.push(attribute);
                }
            }
        }
        if self.keeps_counts && job.limited.len() > known {
            // The tasks of the job's earlier apps have not been counted by these attributes.
            job.counts.clear();
            for host in self.placed(cluster, job_id) {
                self.all[job_id].adjust(cluster, &hosts.all[host], 1);
            }
        }
        self.app_links.push(&mut self.all[job_id].apps, id);
        *self.of.entry(id) = job_id;
    }

    pub fn leave(&mut self, app: AppId) {
        let job = self.of[app];
        self.app_links.remove(&mut self.all[job].apps, app);
        self.forget_if_over(job);
    }

    fn forget_if_over(&mut self, job: JobId) {
        if self.all[job].apps.is_empty()
            && self.all[job].dying.is_empty()
            && let Some(name) = self.all.remove(job).name
        {
            self.named.remove(&name);
        }
    }

    /// Makes room for the counts of this many more tasks, so that no round has to. It counts nothing, so
    /// nothing needs undoing if fewer come.
    pub fn expect(&mut self, job: JobId, tasks: usize, attributes: &Attributes) {
        let job = &mut self.all[job];
        let most = |tasks| job.limited.iter().map(|&name| attributes.most_values(name, tasks)).sum::<usize>();
        if self.keeps_counts {
            job.counts.reserve(most(tasks).min(most(usize::MAX) - job.counts.len()));
        }
    }

    /// The host of each task that counts for a job, in no particular order.
    fn placed(&self, cluster: &Cluster, job: JobId) -> Vec<NodeId> {
        let job = &self.all[job];
        let running = self.app_links.iter(job.apps).flat_map(|app| cluster.containers_of(app));
        let dying = job.dying.iter().flat_map(|(&host, &tasks)| std::iter::repeat_n(host, tasks as usize));
        running.map(|container| cluster.container(container).node).chain(dying).collect()
    }

    fn rebuild(&self, cluster: &Cluster, hosts: &Hosts, job: JobId) -> Counts {
        cluster.work().count(Counter::TABLE_REBUILDS);
        let mut counts = Counts::default();
        for host in self.placed(cluster, job) {
            cluster.work().count(Counter::ATTRIBUTE_LOOKUPS);
            hosts.all[host].pairs.iter().for_each(|&pair| adjust(&mut counts, pair, 1));
        }
        counts
    }

    /// The job's tasks on a pair.
    #[inline]
    pub fn count(&self, cluster: &Cluster, hosts: &Hosts, job: JobId, of: &mut Aggregate, pair: Pair) -> u32 {
        let counts = if self.keeps_counts {
            &self.all[job].counts
        } else {
            &*of.rebuilt.get_or_insert_with(|| self.rebuild(cluster, hosts, job))
        };
        counts.get(&pair).copied().unwrap_or(0)
    }

    /// Counts a task that is about to be placed.
    pub fn place(&mut self, cluster: &Cluster, hosts: &Hosts, job: JobId, of: &mut Aggregate, host: NodeId) {
        if self.keeps_counts {
            return self.all[job].adjust(cluster, &hosts.all[host], 1);
        }
        if self.defers_counts && of.rebuilt.is_none() {
            return;
        }
        // Aurora's table is immutable, so one more host means a whole new table.
        let mut next = of.rebuilt.get_or_insert_with(|| self.rebuild(cluster, hosts, job)).clone();
        cluster.work().add(Counter::ENTRIES_COPIED, next.len() as u64);
        cluster.work().count(Counter::ATTRIBUTE_LOOKUPS);
        hosts.all[host].pairs.iter().for_each(|&pair| adjust(&mut next, pair, 1));
        of.rebuilt = Some(next);
    }

    /// Notes that a task was taken away but still counts (1), or that such a task is gone (-1).
    pub fn count_dying(&mut self, job: JobId, host: NodeId, change: i32) {
        adjust(&mut self.all[job].dying, host, change);
        self.forget_if_over(job);
    }

    /// Stops counting a task. Gives the values on which that may lift a limit for other hosts.
    pub fn release(&mut self, cluster: &Cluster, job: JobId, host: &Host, attributes: &Attributes) -> Pairs {
        let job = &mut self.all[job];
        if self.keeps_counts {
            job.adjust(cluster, host, -1);
        }
        let is_shared =
            |pair: &Pair| job.limited.contains(&pair.attribute) && attributes.hosts_with(*pair) > 1;
        host.pairs.iter().copied().filter(is_shared).collect()
    }

    /// Whether the kept counts are those of a recount.
    pub fn counts_hold(&self, cluster: &Cluster, hosts: &Hosts) -> bool {
        !self.keeps_counts
            || self.all.iter().all(|(id, job)| {
                let mut recount = self.rebuild(cluster, hosts, id);
                recount.retain(|pair, _| job.limited.contains(&pair.attribute));
                recount == job.counts
            })
    }
}
