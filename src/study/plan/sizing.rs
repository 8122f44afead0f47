//! Sizing one shape of node: with the first seed, and then with the others if chance plays a part.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::config::Config;
use super::search::{next_cheaper, next_nearby, next_sizes, smallest_passing};
use super::shape::Shape;
use super::trial::{Case, Depth, Runner};
use super::trials::Trials;
use crate::model::Result;
use crate::model::figures::{count, counted, percent};
use crate::record::plan::{self as stored, Need, Point};

/// Seeds seldom differ by more than the answer over this.
const USUAL_SPREAD: u32 = 16;

/// The result for one shape, and notes on it.
pub fn of(shape: &Shape, runner: &Runner<'_>) -> Result<(stored::Shape, Vec<String>)> {
    let (config, mut trials, mut seeds) = (runner.config, Trials::new(runner), vec![0]);
    trials.run_whole(trials.cases(config.first_size, 0))?;
    narrow(&mut trials, config, &seeds)?;
    if let Some(nodes) = smallest_passing(&trials.verdicts(&seeds))
        && hangs_on_chance(&mut trials, config, nodes)?
    {
        seeds = over_seeds(&mut trials, config, nodes)?;
    }
    let tried = trials.verdicts(&seeds);
    let nodes = smallest_passing(&tried);
    let need =
        |&seed: &usize| Need { seed: config.seeds[seed], nodes: smallest_passing(&trials.verdicts(&[seed])) };
    let by_seed = seeds.iter().filter(|_| seeds.len() > 1).sorted().map(need).collect();

    // The miss that says most: just below the answer or, without one, at the largest size.
    let is_miss = |point: &Point| !point.passed && nodes.is_none_or(|nodes| point.nodes < nodes);
    let telling = trials.all.iter_mut().rfind(|(_, trial)| is_miss(&trial.point));
    let mut obstacles = Vec::new();
    if let Some((&case, trial)) = telling.filter(|(_, it)| nodes.is_none() || it.point.stopped_ms.is_some()) {
        *trial = runner.run(case, if nodes.is_some() { Depth::Whole } else { Depth::Explained })?;
        let seed =
            if seeds.len() > 1 { format!(" [seed {}]", config.seeds[case.seed]) } else { String::new() };
        obstacles.extend(trial.obstacles.iter().map(|obstacle| format!("{obstacle}{seed}")));
    }
    // Each seed has much the same notes, with other counts.
    let noted = nodes.or(tried.keys().next_back().copied());
    let noted = trials.all.iter().filter(|(case, _)| Some(case.nodes) == noted && case.seed == seeds[0]);
    let mut notes: Vec<_> = noted.flat_map(|(_, trial)| trial.notes.clone()).collect();
    let least_bill = least_bill(&trials.bills()).filter(|_| nodes.is_none());
    let points: Vec<_> = trials.all.into_values().map(|trial| trial.point).collect();
    let own = [unevenness(&tried), oversubscription(&points, nodes), least_bill].into_iter().flatten();
    notes.extend(own.map(|note| format!("{}: {note}", shape.name)));
    let cost = nodes.zip(shape.price).map(|(nodes, price)| f64::from(nodes) * price);
    let (name, price) = (shape.name.clone(), shape.price);
    Ok((stored::Shape { name, price, nodes, by_seed, cost, obstacles, points }, notes))
}

/// Goes on until the smallest size that passes with all these seeds is found, and its neighbours are tried.
fn narrow(trials: &mut Trials<'_>, config: &Config, seeds: &[usize]) -> Result<()> {
    loop {
        let (tried, mut sizes) = (trials.verdicts(seeds), Vec::new());
        // A size that misses only a goal on the bill may be too large.
        if smallest_passing(&tried).is_none() && seeds.len() == 1 {
            sizes = next_cheaper(&trials.bills(), *config.sizes.start());
        }
        if sizes.is_empty() {
            sizes = next_sizes(&tried, &config.sizes, config.neighbours);
        }
        if sizes.is_empty() {
            return Ok(());
        }
        trials.side_by_side(&sizes, |own, &nodes| own.try_size(nodes, seeds).map(drop))?;
    }
}

/// Whether another seed changes a decision at this size. That takes no run unless the seed was used.
fn hangs_on_chance(trials: &mut Trials<'_>, config: &Config, nodes: u32) -> Result<bool> {
    let cases: Vec<_> = (1..config.seeds.len()).flat_map(|seed| trials.cases(nodes, seed)).collect();
    trials.run_whole(cases.iter().copied())?;
    Ok(cases.iter().any(|&case| trials.all[&case].digest != trials.all[&Case { seed: 0, ..case }].digest))
}

/// Finds what each seed needs, starting from what the first does, and then a size for all. Gives the
/// seeds, the neediest first.
fn over_seeds(trials: &mut Trials<'_>, config: &Config, first_nodes: u32) -> Result<Vec<usize>> {
    let mut seeds: Vec<_> = (0..config.seeds.len()).collect();
    let stride = first_nodes.div_ceil(USUAL_SPREAD);
    trials
        .side_by_side(&seeds[1..], |own, &seed| nearby(own, &[seed], first_nodes, &config.sizes, stride))?;
    let need = |seed| smallest_passing(&trials.verdicts(&[seed])).unwrap_or(u32::MAX);
    seeds.sort_by_cached_key(|&seed| std::cmp::Reverse(need(seed)));
    let most = need(seeds[0]);
    if config.sizes.contains(&most) {
        nearby(trials, &seeds, most, &(most..=*config.sizes.end()), 1)?;
        narrow(trials, config, &seeds)?;
    }
    Ok(seeds)
}

/// Searches from a size that is near the answer.
fn nearby(
    trials: &mut Trials<'_>,
    seeds: &[usize],
    first: u32,
    range: &RangeInclusive<u32>,
    stride: u32,
) -> Result<()> {
    let (mut tried, mut next) = (BTreeMap::new(), Some(first));
    while let Some(nodes) = next {
        tried.insert(nodes, trials.try_size(nodes, seeds)?);
        next = next_nearby(&tried, range, stride);
    }
    Ok(())
}

/// Says so if a size above the answer missed the goals.
fn unevenness(tried: &BTreeMap<u32, bool>) -> Option<String> {
    let above = tried.range(smallest_passing(tried)?..);
    let failed: Vec<_> = above.filter(|(_, passed)| !**passed).map(|(&nodes, _)| nodes).collect();
    let safe = tried.range(failed.last()? + 1..).next();
    let safe =
        safe.map(|(&nodes, _)| format!("; every size tried from {} up meets them", count(nodes.into())));
    let sizes = failed.iter().join(", ") + &safe.unwrap_or_default();
    Some(format!("more nodes are not always better, and these sizes miss the goals: {sizes}"))
}

/// Says where the bill came nearest to its goal, of the sizes that missed nothing else.
fn least_bill(bills: &BTreeMap<u32, f64>) -> Option<String> {
    let over = bills.iter().filter(|(_, bill)| (1.0..f64::INFINITY).contains(*bill));
    let (&nodes, bill) = over.min_by(|a, b| a.1.total_cmp(b.1))?;
    let (nodes, over) = (counted(nodes.into(), "node"), percent(bill - 1.0));
    Some(format!(
        "of the sizes that meet the other goals, the bill is least on {nodes}, at {over} over its goal"
    ))
}

/// Says so if a size below the answer missed only by oversubscribing its nodes.
fn oversubscription(points: &[Point], answer: Option<u32>) -> Option<String> {
    let meets_goals = |point: &&Point| point.readings.iter().all(|reading| reading.met == Some(true));
    let below = points.iter().filter(|point| answer.is_none_or(|nodes| point.nodes < nodes));
    let (nodes, over) =
        below.filter(meets_goals).find_map(|it| Some((it.nodes, it.oversubscribed.as_ref()?)))?;
    let (nodes, over) = (counted(nodes.into(), "node"), over.describe());
    Some(format!(
        "a run on {nodes} meets the goals, but {over}; --oversubscribe allows that, and DominantResourceCalculator would prevent it"
    ))
}
