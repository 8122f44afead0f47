//! The smallest cluster that meets some goals, and the sizes that were tried.

use itertools::Itertools;

use super::chart::{Axis, COLOURS, Chart, Series, Style};
use super::document::{Document, MISSING, Section, Table, notes};
use crate::model::figures::{count, counted, number, time_ms};
use crate::record::figures::Unit;
use crate::record::plan::{Plan, Point, Shape};

pub fn document(plan: &Plan) -> Document {
    let goals = plan.goals.iter().map(|goal| &goal.text).join("; ");
    let mut shapes: Vec<_> = plan.shapes.iter().enumerate().collect();
    shapes.sort_by_key(|(index, _)| Some(*index) != plan.best);
    Document {
        name: plan.name.clone(),
        answer: plan.answer.clone(),
        failed: plan.best.is_none(),
        lead: vec![format!("Goals: {goals}. Conditions: {}.", plan.conditions.join("; "))],
        tiles: shapes.iter().map(|(_, shape)| tile(shape)).collect(),
        remarks: notes(&plan.notes).collect(),
        sections: shapes.iter().map(|(_, shape)| search(plan, shape)).collect(),
    }
}

fn needed(shape: &Shape) -> String {
    shape.nodes.map_or_else(|| "no size will do".to_owned(), |nodes| counted(nodes.into(), "node"))
}

fn tile(shape: &Shape) -> [String; 3] {
    let price = shape.price.map(|price| format!("price {price}, "));
    let money =
        String::from_iter(price.into_iter().chain(shape.cost.map(|cost| format!("cost {}, ", number(cost)))));
    [shape.name.clone(), needed(shape), money + &counted(shape.points.len() as u64, "run")]
}

fn search(plan: &Plan, shape: &Shape) -> Section {
    // Evenly spaced, since the sizes that decide are neighbours while the others lie far apart.
    let sizes: Vec<_> = shape.points.iter().map(|point| point.nodes).dedup().collect();
    let position = |nodes| sizes.partition_point(|size| *size < nodes) as f64;
    let x = Axis {
        categories: sizes.iter().map(|&nodes| count(nodes.into())).collect(),
        rule: shape.nodes.map(|nodes| (position(nodes), needed(shape))),
        ..Axis::new("nodes tried", Unit::Count)
    };
    let charts = plan.goals.iter().enumerate().map(|(index, goal)| {
        let value = |point: &Point| point.readings.get(index)?.value;
        let series = plan.conditions.iter().take(COLOURS).enumerate().map(|(condition, name)| {
            let points = shape.points.iter().filter(|point| point.condition == condition);
            let points = points.filter_map(|point| Some((position(point.nodes), value(point)?)));
            Series::new(name, Style::Points, condition, points)
        });
        let values = || shape.points.iter().filter_map(value);
        let y = Axis::new(&goal.figure, goal.unit).suited_to(values().chain([goal.bound]));
        let y = Axis { rule: Some((goal.bound, format!("goal: {}", goal.unit.show(goal.bound)))), ..y };
        Chart::new(&goal.text, [x.clone(), y], series).filter(|_| values().any(|value| value != 0.0))
    });
    // The answer itself has the first shape's first obstacle.
    let obstacles = shape.obstacles.iter().skip(usize::from(plan.shapes.len() == 1));
    Section::new(format!("Size against goal: {}", shape.name))
        .charts(charts)
        .table(runs(plan, shape))
        .sentences(obstacles.map(|obstacle| format!("At the largest size, {obstacle}.")))
}

fn runs(plan: &Plan, shape: &Shape) -> Table {
    let several = plan.conditions.len() > 1;
    let goals = plan.goals.iter().map(|goal| goal.text.as_str());
    let header = Vec::from_iter(["nodes"].into_iter().chain(several.then_some("condition")).chain(goals));
    let words = [header.len()].into_iter().chain(several.then_some(1));
    let mut table = Table::new(&shape.name, header.into_iter().chain([""])).words(words);
    for point in &shape.points {
        let readings = plan.goals.iter().zip(&point.readings).map(|(goal, reading)| match reading.value {
            Some(value) => goal.unit.show(value),
            None if reading.met.is_none() => MISSING.to_owned(),
            None => if point.stopped_ms.is_some() { "over" } else { "never" }.to_owned(),
        });
        let verdict = match point.stopped_ms {
            Some(at_ms) => format!("missed; stopped at {}", time_ms(at_ms as f64)),
            None if shape.nodes == Some(point.nodes) => "met  <- smallest".to_owned(),
            None => if point.passed { "met" } else { "missed" }.to_owned(),
        };
        let condition = several.then(|| plan.conditions.get(point.condition).cloned().unwrap_or_default());
        table.row([count(point.nodes.into())].into_iter().chain(condition).chain(readings).chain([verdict]));
    }
    table
}
