//! A scenario with one group of nodes left open, and the conditions that it is tried under.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroU32;

use super::question::Question;
use super::shape::Shape;
use crate::input::scenario::{NodeGroup, Outage, Scenario, Size, multiplied};
use crate::model::units::{Memory, Time};
use crate::model::{Catalog, Error, EventKind, Resources, Result};

/// The first size to try if the scenario gives none.
const USUAL_NODES: u32 = 64;

/// Something that the goals must hold under.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    pub growth: f64,
    pub rack_lost: Option<Time>,
}

impl Condition {
    /// Every combination of what was asked for, the mildest first.
    fn all(question: &Question) -> Vec<Self> {
        let mut growths = [&[1.0], &question.growth[..]].concat();
        growths.sort_by(f64::total_cmp);
        growths.dedup();
        let losses = || std::iter::once(None).chain(question.lose_rack.map(Some));
        growths
            .into_iter()
            .flat_map(|growth| losses().map(move |rack_lost| Self { growth, rack_lost }))
            .collect()
    }

    pub fn name(&self) -> String {
        let grown = (self.growth != 1.0).then(|| format!("load x{}", self.growth));
        let lost = self
            .rack_lost
            .map(|at| if at.0 == 0 { "a rack lost".into() } else { format!("a rack lost at {at}") });
        grown
            .into_iter()
            .chain(lost)
            .reduce(|both, lost| format!("{both}, {lost}"))
            .unwrap_or("as given".into())
    }
}

pub struct Config {
    scenario: Scenario,
    group: usize,
    /// The group's own size, where the search begins.
    nodes: u32,
    /// The fewest nodes that have every rack that an outage names.
    pub least_nodes: u32,
    pub conditions: Vec<Condition>,
    pub notes: Vec<String>,
}

impl Config {
    pub fn new(scenario: &Scenario, question: &Question) -> Result<Self> {
        let (mut scenario, mut notes) = (scenario.clone(), Vec::new());
        let index = match chosen_group(&scenario.cluster, question.group.as_deref())? {
            Some(index) => index,
            None => {
                let found = commonest_node(&scenario)?;
                let mut group = NodeGroup::default();
                group.count = Some(found.as_ref().map_or(USUAL_NODES, |(_, nodes)| *nodes));
                scenario.cluster = vec![group];
                if let Some((shape, _)) = found {
                    notes.push(
                        "the listed nodes are replaced by like ones, without their names, racks or labels"
                            .into(),
                    );
                    scenario.cluster[0].size = shape.size;
                }
                0
            }
        };
        let group = &mut scenario.cluster[index];
        if let Some(nodes_per_rack) = question.nodes_per_rack {
            (group.racks, group.nodes_per_rack) = (None, Some(nodes_per_rack));
        }
        if question.lose_rack.is_some()
            && group.nodes_per_rack.is_none()
            && group.racks.is_none_or(|racks| racks.get() == 1)
        {
            return Err(Error::new("all nodes are in one rack, so losing it leaves nothing")
                .help("pass --nodes-per-rack N, or give the scenario's group `racks` or `nodes_per_rack`"));
        }
        let last_rack = group.outages.iter().map(|outage| outage.rack.get()).max();
        let least_nodes = last_rack
            .zip(group.nodes_per_rack.map(NonZeroU32::get))
            .map_or(0, |(rack, size)| (rack - 1).saturating_mul(size).saturating_add(1));
        let nodes = group.count.unwrap_or(USUAL_NODES);
        if scenario.scale.is_some() {
            // The answer is a number of nodes to buy, not one to multiply.
            group.scaled = Some(false);
        }
        Ok(Self { scenario, group: index, nodes, least_nodes, conditions: Condition::all(question), notes })
    }

    pub fn first_size(&self, question: &Question) -> u32 {
        self.nodes.max(1).clamp(*question.nodes.start(), *question.nodes.end())
    }

    /// What the group's nodes are like where no shape is asked for. It has no size, to change nothing.
    pub fn own_shape(&self) -> Result<Shape> {
        let mut alone = self.scenario.clone();
        alone.cluster = vec![alone.cluster.swap_remove(self.group)];
        alone.cluster[0].count = Some(self.nodes.max(self.least_nodes).max(1));
        let name =
            commonest_node(&alone)?.map_or_else(|| "the scenario's size".to_owned(), |(shape, _)| shape.name);
        Ok(Shape { name, size_text: None, size: None, price: None })
    }

    /// The scenario for a shape under a condition.
    pub fn scenario(&self, shape: &Shape, condition: Condition) -> Result<Scenario> {
        let mut scenario = self.scenario.clone();
        let group = &mut scenario.cluster[self.group];
        group.size = shape.size.clone().or(group.size.take());
        // However nodes are dealt out, no rack has more than the first.
        group.outages.extend(condition.rack_lost.map(|at| Outage {
            rack: NonZeroU32::MIN,
            at,
            duration: None,
        }));
        if condition.growth != 1.0 {
            scenario.load =
                multiplied(scenario.load, condition.growth).map_err(|error| error.within("load"))?;
        }
        Ok(scenario)
    }

    /// One of those scenarios, with so many nodes in the group.
    pub fn sized(&self, scenario: &Scenario, nodes: u32) -> Scenario {
        let mut sized = scenario.clone();
        sized.cluster[self.group].count = Some(nodes);
        sized
    }
}

/// The group to size, or none if the scenario has only listed nodes.
fn chosen_group(cluster: &[NodeGroup], wanted: Option<&str>) -> Result<Option<usize>> {
    let sizable: Vec<_> = (0..cluster.len()).filter(|&index| cluster[index].files.is_empty()).collect();
    let label = |index: usize| cluster[index].name.clone().unwrap_or_else(|| index.to_string());
    let labels: Vec<_> = sizable.iter().map(|&index| label(index)).collect();
    let is_wanted =
        |index: &&usize| wanted.is_none_or(|wanted| wanted == label(**index) || wanted == index.to_string());
    match (&sizable.iter().filter(is_wanted).collect::<Vec<_>>()[..], wanted) {
        ([index], _) => Ok(Some(**index)),
        ([], None) => Ok(None),
        ([], Some(wanted)) => Err(Error::new(format!("the cluster has no group `{wanted}` with a count"))
            .expecting(wanted, labels.iter().map(String::as_str))),
        _ => Err(Error::new(format!("the cluster has several groups of nodes: {}", labels.join(", ")))
            .help("pass --group with the name or the index of the one to size; the others stay as they are")),
    }
}

/// Of the nodes that a scenario begins with: the commonest shape, and how many there are in all.
fn commonest_node(scenario: &Scenario) -> Result<Option<(Shape, u32)>> {
    let catalog = Catalog::default();
    // A workload without nodes cannot be opened. Any other fault shows again in the first run.
    let Ok(workload) = scenario.events(&scenario.configuration(&catalog)?, &catalog) else { return Ok(None) };
    let name = |size: &Resources| {
        let memory = Memory(size.memory_mb());
        catalog.describe(size).replacen(&format!("{} MB", memory.0), &memory.to_string(), 1)
    };
    let mut counts = BTreeMap::new();
    for event in workload.events {
        match event?.kind {
            EventKind::NodeAdd(node) => {
                counts.entry(name(&node.resources)).or_insert((0, node.resources)).0 += 1;
            }
            _ if counts.is_empty() => {}
            _ => break,
        }
    }
    let nodes = counts.values().map(|(count, _)| count).sum();
    let Some((name, (_, size))) = counts.into_iter().min_by_key(|(_, (count, _))| Reverse(*count)) else {
        return Ok(None);
    };
    let size = Size::fixed(catalog.resource_names().iter().map(|name| name.as_str()).zip(size.amounts()))?;
    Ok(Some((Shape { name, size_text: None, size: Some(size), price: None }, nodes)))
}
