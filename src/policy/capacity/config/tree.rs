//! Reading the tree of queues, and refusing what YARN refuses.

use std::mem::discriminant;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::mapping::Mapping;
use super::queue::{AutoCreation, Capacity, QueueConfig, QueueReader, names};
use super::scheduler::{Config, PREFIX};
use crate::engine::{Cluster, PartitionId, QueueId, Table};
use crate::model::Result;
use crate::policy::{Settings, Setup};

const PERCENT_TOLERANCE: f32 = 0.05;
const FLEXIBLE: &str = "auto-queue-creation-v2";

/// The settings of each declared queue.
pub type Tree = Table<QueueId, QueueConfig>;

/// Reads all settings, and adds the declared queues to the cluster.
pub fn read(setup: &mut Setup, forces_fair: bool) -> Result<(Config, Tree)> {
    let scheduler = Config::read(setup, forces_fair)?;
    let (settings, cluster, mut tree) = (setup.settings, &mut *setup.cluster, Tree::default());
    let reader = TreeReader { settings, scheduler: &scheduler };
    reader.read(cluster, QueueId::ROOT, &mut tree)?;
    if tree.len() == 1 && tree[QueueId::ROOT].creation.is_none() {
        // Hadoop ships a file with this one queue, and a site that has no other runs with it.
        let note = format!("{PREFIX}root.queues is not set, so there is one queue, root.default");
        cluster.catalog().note(note);
        let mut config =
            reader.under([format!("{PREFIX}root.default.")]).read(cluster, tree.first(), true)?;
        config.quotas[0].1.capacity = Capacity::Percent(100.0);
        cluster.add_queue(QueueId::ROOT, "default")?;
        tree.push(config);
    }
    reader.note_mappings(cluster, &tree);
    let ignores_acls = !scheduler.checks_acls && !setup.configuration.ignore_acls;
    if ignores_acls && tree.iter().any(|config| config.is_leaf && !config.acl.admits_everyone()) {
        cluster.catalog().note("YARN ignores the queues' ACLs, because yarn.acl.enable is not true");
    }
    Ok((scheduler, tree))
}

struct TreeReader<'a> {
    settings: &'a Settings<'a>,
    scheduler: &'a Config,
}

impl TreeReader<'_> {
    fn under(&self, prefixes: impl Into<Vec<String>>) -> QueueReader<'_> {
        let Self { settings, scheduler } = *self;
        QueueReader { settings, scheduler, prefixes: prefixes.into(), is_flexible: false }
    }

    fn read(&self, cluster: &mut Cluster, id: QueueId, tree: &mut Tree) -> Result<()> {
        let (settings, path) = (self.settings, cluster.queues().name(id).to_owned());
        let (prefix, list_key) = (format!("{PREFIX}{path}."), format!("{PREFIX}{path}.queues"));
        let enabled = |name| settings.flag(&format!("{prefix}{name}.enabled")).map(Option::unwrap_or_default);
        let (managed, flexible) = (enabled("auto-create-child-queue")?, enabled(FLEXIBLE)?);
        let mut names = names(settings.text(&list_key).unwrap_or("")).peekable();
        let is_leaf = names.peek().is_none() && !managed && !flexible && id != QueueId::ROOT;
        let parent = cluster.queues().parent(id).map(|parent| &tree[parent]);
        tree.push(self.under([prefix.clone()]).read(cluster, parent, is_leaf)?);
        for name in names {
            let child = cluster.add_queue(id, name);
            let child = child.map_err(|error| settings.error(&list_key, &error).of_kind(error.kind()))?;
            if name.contains('.') || tree.get(child).is_some() {
                return Err(settings.error(&list_key, format!("`{name}` has a dot in it, or comes twice")));
            }
            self.read(cluster, child, tree)?;
        }
        self.check_children(cluster, id, tree, &list_key)?;
        let weighted = |&child: &QueueId| matches!(tree[child].quotas[0].1.capacity, Capacity::Weight(_));
        let all_weighted = cluster.queues().children(id).iter().all(weighted);
        let takes_weights = !is_leaf && (self.scheduler.mixes_modes || all_weighted);
        if flexible && !takes_weights {
            let note = format!("YARN creates no queues under {path}, whose children do not use weights");
            cluster.catalog().note(note);
        }
        if managed {
            let template = self.under([format!("{prefix}leaf-queue-template.")]);
            let leaf = template.read(cluster, Some(&tree[id]), true)?.into();
            let most = settings.integer(&format!("{prefix}auto-create-child-queue.max-queues"))?;
            let creation = AutoCreation { leaf, parent: None, managed, max_children: most.unwrap_or(1000) };
            tree[id].creation = Some(creation.into());
        } else if takes_weights && (flexible || self.scheduler.permissive) {
            tree[id].creation = Some(self.flexible_creation(cluster, &prefix, &tree[id], true)?.into());
        }
        Ok(())
    }

    /// Queues made by weight: leaves and, if `nests`, parents with leaves of their own.
    fn flexible_creation(
        &self,
        cluster: &mut Cluster,
        prefix: &str,
        config: &QueueConfig,
        nests: bool,
    ) -> Result<AutoCreation> {
        let mut template = |kind: &str, is_leaf| {
            let prefixes = [kind, ""].map(|kind| format!("{prefix}{FLEXIBLE}.{kind}template."));
            let reader = QueueReader { is_flexible: true, ..self.under(prefixes) };
            reader.read(cluster, Some(config), is_leaf).inspect(|template| {
                if matches!(template.quotas[0].1.capacity, Capacity::Percent(_))
                    && !self.scheduler.mixes_modes
                {
                    let what = "a percentage in this template, as soon as it makes a queue from it";
                    reader.note_refusal("capacity", what, "it is a part of the parent", cluster.catalog());
                }
            })
        };
        let leaf = template("leaf-", true)?;
        let mut parent = nests.then(|| template("parent-", false)).transpose()?;
        if let Some(parent) = &mut parent {
            let inner = self.flexible_creation(cluster, &format!("{prefix}*."), parent, false)?;
            parent.creation = Some(inner.into());
        }
        let most = self.settings.integer(&format!("{prefix}{FLEXIBLE}.max-queues"))?;
        let max_children = most.unwrap_or(if self.scheduler.permissive { usize::MAX } else { 1000 });
        Ok(AutoCreation { leaf: leaf.into(), parent: parent.map(Rc::new), managed: false, max_children })
    }

    fn note_mappings(&self, cluster: &Cluster, tree: &Tree) {
        if self.scheduler.mappings.is_empty() {
            return;
        }
        let queues = cluster.queues();
        let with_last_part = |id| Some((queues.name(id).rsplit('.').next()?, id));
        let by_last_part: FxHashMap<_, _> = queues.ids().rev().filter_map(with_last_part).collect();
        // A name starts with `root` or with the last part of any queue.
        let find = |name: &str| {
            let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
            let start = *by_last_part.get(first)?;
            queues.find(&format!("{}{rest}", queues.name(start)))
        };
        let creation = |name: &str| tree[find(name)?].creation.as_deref();
        let can_be_made = |name: &str| {
            let Some((parent, _)) = name.rsplit_once('.') else { return false };
            let above = parent
                .rsplit_once('.')
                .filter(|_| find(parent).is_none())
                .and_then(|(above, _)| creation(above));
            creation(parent).is_some() || above.is_some_and(|above| above.parent.is_some())
        };
        for target in self.scheduler.mappings.iter().filter_map(Mapping::fixed_queue) {
            let fault = match find(target) {
                Some(queue) if !tree[queue].is_leaf => "is a parent",
                None if !can_be_made(target) => "neither exists nor can be created",
                _ => continue,
            };
            let what = format!("a mapping to `{target}`, which {fault}");
            let reader = self.under([PREFIX.to_owned()]);
            reader.note_refusal("queue-mappings", &what, "its apps go to root.default", cluster.catalog());
        }
    }

    fn note_empty_parent(&self, cluster: &Cluster, parent: QueueId, partition: PartitionId) -> Result<()> {
        let prefix = format!("{PREFIX}{}.", cluster.queues().name(parent));
        if self.settings.flag(&format!("{prefix}allow-zero-capacity-sum"))? != Some(true) {
            let key = match cluster.partition_name(partition) {
                "" => "capacity".to_owned(),
                label => format!("accessible-node-labels.{label}.capacity"),
            };
            let what = "a parent at 0% whose children add up to 100%";
            self.under([prefix]).note_refusal(&key, what, "they have no guarantee", cluster.catalog());
        }
        Ok(())
    }

    fn check_children(&self, cluster: &Cluster, parent: QueueId, tree: &Tree, list_key: &str) -> Result<()> {
        let (config, children) = (&tree[parent], cluster.queues().children(parent));
        if children.is_empty() || self.scheduler.mixes_modes {
            return Ok(());
        }
        let name = cluster.queues().name(parent);
        for (partition, own) in &config.quotas {
            let quotas = children.iter().filter_map(|&child| tree[child].written_quota(*partition));
            let capacities = quotas.map(|quota| &quota.capacity);
            let mut modes = capacities.clone().filter(|capacity| **capacity != Capacity::Percent(0.0));
            let mode = modes.next().unwrap_or(&Capacity::Percent(0.0));
            let sum = capacities
                .fold(0.0, |sum, own| if let Capacity::Percent(own) = own { sum + own } else { sum });
            let is_absolute = |capacity: &Capacity| matches!(capacity, Capacity::Absolute(_));
            let may_be_empty = parent != QueueId::ROOT
                && matches!(own.capacity, Capacity::Percent(0.0) | Capacity::Weight(_));
            let fault = if modes.any(|other| discriminant(other) != discriminant(mode)) {
                "mix percentages, weights and absolute capacities".to_owned()
            } else if parent != QueueId::ROOT && is_absolute(mode) != is_absolute(&own.capacity) {
                "must have absolute capacities if it has one, and only then".to_owned()
            } else if matches!(mode, Capacity::Percent(_))
                && (sum - 100.0).abs() > PERCENT_TOLERANCE
                && !(sum == 0.0 && may_be_empty)
            {
                format!("have capacities that add up to {sum}%, not 100%")
            } else {
                if sum > 0.0 && parent != QueueId::ROOT && own.capacity == Capacity::Percent(0.0) {
                    self.note_empty_parent(cluster, parent, *partition)?;
                }
                continue;
            };
            if *partition == PartitionId::DEFAULT {
                return Err(self.settings.error(list_key, format!("the children of {name} {fault}")));
            }
            let label = cluster.partition_name(*partition);
            cluster.catalog().note(format!("YARN 3.4.1 refuses that, for the label `{label}`, the children of {name} {fault}; here each has what it says"));
        }
        Ok(())
    }
}
