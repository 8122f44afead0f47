//! A question as it applies to a scenario: one group of nodes left open, and what to try there.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::growth::Growth;
use super::question::Question;
use super::shape::{self, Shape};
use crate::input::scenario::{NodeGroup, Outage, Price, Scenario, Size};
use crate::model::units::Time;
use crate::model::{Catalog, Error, EventKind, Result};
use crate::study::goals::{self, Goal};
use crate::study::values::parse_seeds;

/// The first size to try if the scenario gives none.
const USUAL_NODES: u32 = 64;

/// Something that the goals must hold under.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub growth: Growth,
    pub rack_lost: Option<Time>,
}

impl Condition {
    /// Every combination of what was asked for, the mildest first.
    fn all(question: &Question) -> Vec<Self> {
        let mut growths = vec![Growth::default()];
        growths.extend(
            question.growth.iter().filter(|growth| !growth.is_none()).unique_by(ToString::to_string).cloned(),
        );
        growths.sort_by(|a, b| a.weight().partial_cmp(&b.weight()).expect("factors are numbers"));
        let losses = std::iter::once(None).chain(question.lose_rack.map(Some));
        growths
            .into_iter()
            .cartesian_product(losses)
            .map(|(growth, rack_lost)| Self { growth, rack_lost })
            .collect()
    }

    pub fn name(&self) -> String {
        let grown = (!self.growth.is_none()).then(|| self.growth.to_string());
        let when = |at: Time| if at.0 == 0 { String::new() } else { format!(" at {at}") };
        let lost = self.rack_lost.map(|at| format!("a rack lost{}", when(at)));
        let name = grown.into_iter().chain(lost).join(", ");
        if name.is_empty() { "as given".to_owned() } else { name }
    }
}

pub struct Config {
    scenario: Scenario,
    group: usize,
    pub sizes: RangeInclusive<u32>,
    /// Where the search begins.
    pub first_size: u32,
    pub neighbours: u32,
    pub goals: Vec<Goal>,
    pub shapes: Vec<Shape>,
    pub conditions: Vec<Condition>,
    /// The first is searched in full.
    pub seeds: Vec<u64>,
    /// How full a resource type that the policy does not count may get.
    pub most_subscribed: f64,
    pub notes: Vec<String>,
}

impl Config {
    pub fn new(scenario: &Scenario, question: &Question) -> Result<Self> {
        let (goals, mut shapes) =
            (goals::parse_with_implied(&question.goals)?, shape::parse_all(&question.shapes)?);
        let (mut scenario, mut notes) = (scenario.clone(), Vec::new());
        let chosen = chosen_group(&scenario.cluster, question.group.as_deref())?;
        if chosen.is_none() {
            let mut group = NodeGroup::default();
            if let Some((shape, nodes)) = commonest_node(&scenario)? {
                let note = "the listed nodes are replaced by like ones, without their names, racks or labels";
                notes.push(note.to_owned());
                (group.count, group.size) = (Some(nodes), shape.size);
            }
            group.price = scenario.cluster.iter().map(|listed| listed.price).all_equal_value().ok().flatten();
            scenario.cluster = vec![group];
        }
        let index = chosen.unwrap_or(0);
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
        // The fewest nodes that have every rack that an outage names.
        let last_rack = group.outages.iter().map(|outage| outage.rack.get()).max();
        let least_nodes = last_rack
            .zip(group.nodes_per_rack.map(NonZeroU32::get))
            .map_or(0, |(rack, size)| (rack - 1).saturating_mul(size).saturating_add(1));
        let nodes = group.count.unwrap_or(USUAL_NODES).max(1);
        if scenario.scale.is_some() {
            // The answer is a number of nodes to buy, not one to multiply.
            group.scaled = Some(false);
        }
        let (least, most) = (least_nodes.max(question.min_nodes), question.max_nodes);
        if least > most {
            let cause = format!("there is no size from {least} up to {most} nodes");
            return Err(Error::new(cause).help("raise --max-nodes"));
        }
        // The nodes that a user has are run as they are run today. It is shapes on offer that could win unfairly.
        let most_subscribed =
            question.oversubscribe.unwrap_or(if shapes.is_empty() { f64::INFINITY } else { 1.0 });
        if shapes.is_empty() {
            shapes.push(own_shape(scenario.clone(), index, nodes.max(least_nodes))?);
        }
        let (sizes, first_size, neighbours) = (least..=most, nodes.clamp(least, most), question.neighbours);
        let (conditions, seeds) = (Condition::all(question), parse_seeds(&question.seeds, scenario.seed)?);
        Ok(Self {
            scenario,
            group: index,
            sizes,
            first_size,
            neighbours,
            goals,
            shapes,
            conditions,
            seeds,
            most_subscribed,
            notes,
        })
    }

    /// The scenario for a shape under a condition.
    pub fn scenario(&self, shape: &Shape, condition: &Condition) -> Result<Scenario> {
        let mut scenario = self.scenario.clone();
        let group = &mut scenario.cluster[self.group];
        group.size = shape.size.clone().or(group.size.take());
        group.price = shape.price.map(Price::try_from).transpose()?;
        // However nodes are dealt out, no rack has more than the first.
        let outage = |at| Outage { rack: NonZeroU32::MIN, at, duration: None };
        group.outages.extend(condition.rack_lost.map(Into::into).map(outage));
        condition.growth.apply(&mut scenario)?;
        Ok(scenario)
    }

    /// One of those scenarios, with so many nodes in the group.
    pub fn sized(&self, scenario: &Scenario, nodes: u32) -> Scenario {
        let mut sized = scenario.clone();
        sized.cluster[self.group].count = Some(nodes);
        sized
    }
}

/// What a group's nodes are like. It has no size, so as to change nothing.
fn own_shape(mut scenario: Scenario, group: usize, nodes: u32) -> Result<Shape> {
    scenario.cluster = vec![scenario.cluster.swap_remove(group)];
    scenario.cluster[0].count = Some(nodes);
    let name = commonest_node(&scenario)?.map_or("the scenario's size".into(), |(shape, _)| shape.name);
    Ok(Shape { name, size_text: None, size: None, price: scenario.cluster[0].price.map(f64::from) })
}

/// The group to size, or none if the scenario has only listed nodes.
fn chosen_group(cluster: &[NodeGroup], wanted: Option<&str>) -> Result<Option<usize>> {
    let is_sizable = |&index: &usize| cluster[index].files.is_empty() && cluster[index].autoscaler.is_none();
    let sizable: Vec<_> = (0..cluster.len()).filter(is_sizable).collect();
    if sizable.is_empty() && cluster.iter().any(|group| group.autoscaler.is_some()) {
        return Err(Error::new("an autoscaler decides the number of nodes, so there is none to plan")
            .help("remove it with `--set cluster.0.autoscaler=null`, or `sweep` the bounds of its policy"));
    }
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
    let mut counts = BTreeMap::new();
    for event in workload.events {
        match event?.kind {
            EventKind::NodeAdd(node) => {
                counts.entry(catalog.describe_briefly(&node.resources)).or_insert((0, node.resources)).0 += 1;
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
