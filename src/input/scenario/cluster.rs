//! The events of a scenario's cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use super::generate::context::Context;
use super::generate::nodes::{GroupConfig, NodeGroup};
use super::replay::is_about_a_node;
use super::scaling::{Scaled, note_vanishing_sizes};
use crate::input::random::Purpose;
use crate::input::trace::{self, Model};
use crate::model::rental::Rentals;
use crate::model::{
    Catalog, Configuration, Error, Event, EventKind, Events, Group, MEMORY, Millis, Place, Resources, Result,
    VCORES, limits,
};

const USUAL_NODE: Resources = Resources::new(8192, 8);
const USUAL_HEARTBEAT_MS: i64 = 1000;
/// So much of each node is bounded by the limit on nodes alone.
const FREE_NODE_BYTES: usize = 1 << 10;
const HEARTBEAT_KEY: &str = "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms";
const FURTHER_TYPE_KEY: &str = "yarn.nodemanager.resource-type.";

/// A cluster, opened.
pub struct Nodes {
    /// The events that are known beforehand.
    pub streams: Vec<Events>,
    pub groups: Vec<Group>,
    pub rentals: Rentals,
}

/// A group is called by its name or, if it has none of its own, by its key.
fn groups(cluster: &[NodeGroup]) -> Vec<Group> {
    let uses = cluster.iter().filter_map(|group| group.name.as_deref()).counts();
    let group = |(index, group): (usize, &NodeGroup)| Group {
        name: match group.name.as_deref().filter(|name| uses[name] == 1) {
            Some(name) => name.into(),
            None => format!("cluster.{index}").into(),
        },
        price: group.price.map(f64::from),
    };
    cluster.iter().enumerate().map(group).collect()
}

/// `trace_size` is the size of node that the workload's traces call for.
pub fn open_nodes(
    cluster: &[NodeGroup],
    model: &Model,
    configuration: &Configuration,
    trace_size: Option<Resources>,
    has_framework_apps: bool,
    context: &Context<'_>,
) -> Result<Nodes> {
    let groups = groups(cluster);
    let scaled = Scaled::of(cluster, &groups, context)?;
    let cluster = &scaled.cluster;
    let most =
        |index: usize| scaled.bounds[index].map_or(cluster[index].extent(context).0, |[_, max]| max.into());
    if (0..cluster.len()).map(most).fold(0, u64::saturating_add) > limits::NODES as u64 {
        return Err(Error::limit(format!("the cluster has more than the limit of {} nodes", limits::NODES)));
    }
    // Each node gets its own copy of its group's name and attributes.
    let bytes = |(index, group): (usize, &NodeGroup)| {
        let mut group = group.clone();
        group.autoscaler = None;
        let text = serde_json::to_string(&group).unwrap_or_default();
        let listed = text.matches(',').count() * 2 * limits::LISTED_NAME_BYTES;
        (text.len() + listed).saturating_sub(FREE_NODE_BYTES) * most(index) as usize
    };
    limits::check_list_bytes(cluster.iter().enumerate().map(bytes).sum(), "the nodes' names and attributes")?;
    let mut config = GroupConfig {
        index: 0,
        position: (0, cluster.iter().map(|group| group.extent(context).0).sum()),
        numbered: (0, 0),
        size: node_size(configuration, trace_size.unwrap_or(USUAL_NODE), context.catalog)?,
        heartbeat_ms: amount(configuration, HEARTBEAT_KEY)?.unwrap_or(USUAL_HEARTBEAT_MS) as Millis,
        staggers: !has_framework_apps,
        host_and_rack_attributes: context.takes_constraints,
    };
    let mut numbered = BTreeMap::new();
    let (mut streams, mut rented, mut sizes) = (Vec::new(), Vec::new(), vec![None; cluster.len()]);
    for (index, group) in cluster.iter().enumerate() {
        let key = format!("cluster.{index}");
        if !group.files.is_empty() {
            streams.push(nodes_of_files(group, index as u32, model, context)?);
            continue;
        }
        let (nodes, racks) = group.extent(context);
        let name = group.name.as_deref().unwrap_or("node");
        config.index = index as u32;
        config.numbered = numbered.get(name).copied().unwrap_or_default();
        let purpose = Purpose::new(context.seed).of(&key);
        let within = |error: Error| error.within(&key);
        let (events, size) = group.events(config.clone(), purpose, context).map_err(within)?;
        streams.push(events);
        sizes[index] = size;
        if group.is_rented() {
            let is_namesake = |other: &&NodeGroup| {
                other.files.is_empty() && other.name.as_deref().unwrap_or("node") == name
            };
            if cluster.iter().filter(is_namesake).count() > 1 {
                return Err(within(Error::new(
                    "a group with `spot` or an `autoscaler` needs a `name` of its own",
                )));
            }
            rented.push(group.rental(config.clone(), purpose, context).map_err(within)?);
        }
        numbered.insert(name, (config.numbered.0 + nodes, config.numbered.1 + racks));
        config.position.0 += nodes;
    }
    note_vanishing_sizes(&scaled, &rented, &sizes, &groups, context.catalog);
    Ok(Nodes { streams, groups, rentals: Rentals { groups: rented, autoscalers: scaled.autoscalers } })
}

fn nodes_of_files(group: &NodeGroup, index: u32, model: &Model, context: &Context<'_>) -> Result<Events> {
    let mut bare = NodeGroup::of_files(group.files.clone());
    bare.price = group.price;
    if *group != bare {
        let error = Error::new("a group with `files` takes no other key but `price`");
        return Err(error.within(format!("cluster.{index}")));
    }
    let is_counts = |file: &&PathBuf| {
        !file.exists() && file.to_string_lossy().chars().all(|c| c.is_ascii_digit() || ",. -".contains(c))
    };
    if let Some(counts) = group.files.iter().find(is_counts) {
        return Err(Error::new(format!("`{}` is neither a number of nodes nor a file", counts.display()))
            .help("for several sizes, use `sweep --vary nodes=3,4` or `compare --variant nodes=4`"));
    }
    let trace = trace::open(&group.files, None, model, context.seed, context.catalog)?;
    if !trace.has_nodes {
        return Err(Place::file(&group.files[0]).error("this file describes no nodes"));
    }
    let events = trace.events.filter(|event| event.as_ref().map_or(true, is_about_a_node));
    Ok(Box::new(events.update(move |event| {
        if let Ok(Event { kind: EventKind::NodeAdd(node), .. }) = event {
            node.group = Some(index);
        }
    })))
}

/// What the NodeManager is told that it has, and `usual` for the rest.
fn node_size(configuration: &Configuration, usual: Resources, catalog: &Catalog) -> Result<Resources> {
    let mut keys = vec![
        (MEMORY, "yarn.nodemanager.resource.memory-mb"),
        (VCORES, "yarn.nodemanager.resource.cpu-vcores"),
    ];
    for key in configuration.properties.keys() {
        if let Some(name) = key.strip_prefix(FURTHER_TYPE_KEY) {
            keys.push((catalog.resource_type(name)?, key));
        }
    }
    keys.into_iter().try_fold(usual, |size, (kind, key)| {
        let amount = amount(configuration, key)?.unwrap_or(size.get(kind));
        Ok(size.with(kind, amount))
    })
}

/// A whole-number property. Hadoop's -1, "find out from the machine", counts as not set.
fn amount(configuration: &Configuration, key: &str) -> Result<Option<i64>> {
    let Some(property) = configuration.properties.get(key) else { return Ok(None) };
    match property.value.trim().parse() {
        Ok(-1) => Ok(None),
        Ok(amount @ 0..=limits::AMOUNT) => Ok(Some(amount)),
        _ => Err(property.place.error(format!("`{key}` must be a whole number, not `{}`", property.value))),
    }
}
