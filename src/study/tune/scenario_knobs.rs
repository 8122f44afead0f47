//! Knobs for a scenario's own values, such as those of its nodes.

use serde_json::Value;

use super::ladders;
use super::space::{Knob, Lever};
use crate::model::units::Time;

/// A value as a user would type it.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// A knob for a value of a scenario, if round values near it can be told.
pub fn of_value(key: &str, value: &Value) -> Option<Knob> {
    // A scenario holds Dataproc's times as milliseconds, which nobody would type.
    let is_time = ["cooldownPeriod", "gracefulDecommissionTimeout"].iter().any(|name| key.ends_with(name));
    let time = value.as_u64().filter(|_| is_time).map(|time_ms| Time(time_ms).to_string());
    let text = time.unwrap_or_else(|| text_of(value));
    if matches!(text.as_str(), "true" | "false") {
        return Some(Knob::choice(key.to_owned(), &text, &["false", "true"]));
    }
    let is_whole = text.parse::<i64>().is_ok() && !key.ends_with("weight");
    let (now, ladder) = ladders::near(&text, is_whole).filter(|_| !value.is_object() && !value.is_array())?;
    Some(Knob::ordered(key.to_owned(), now, ladder))
}

/// The count of each group of nodes, and the numbers and times of its autoscaler.
pub fn of_nodes(scenario: &Value) -> Vec<Knob> {
    fn leaves<'a>(key: String, value: &'a Value, found: &mut Vec<(String, &'a Value)>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(name, it)| leaves(format!("{key}.{name}"), it, found))
            }
            Value::Array(items) => {
                (0..).zip(items).for_each(|(index, it)| leaves(format!("{key}.{index}"), it, found))
            }
            _ => found.push((key, value)),
        }
    }
    let mut found = Vec::new();
    for (index, group) in scenario["cluster"].as_array().into_iter().flatten().enumerate() {
        for name in ["count", "autoscaler"] {
            leaves(format!("cluster.{index}.{name}"), &group[name], &mut found);
        }
    }
    // EMR has its metrics only for whole periods.
    found.retain(|(key, _)| !key.ends_with(".Period"));
    let knobs = found.into_iter().filter_map(|(key, value)| of_value(&key, value));
    knobs.map(|knob| Knob { lever: Lever::Nodes, ..knob }).collect()
}
