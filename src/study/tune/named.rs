//! The knobs that `--vary` names.

use itertools::Itertools;
use serde_json::Value;

use super::keys::{Changes, Home, changed, home, value_in};
use super::ladders::size_of;
use super::scenario_knobs::{of_value, text_of};
use super::scheduler::sibling_percentages;
use super::space::{Knob, Lever};
use crate::input::scenario::Scenario;
use crate::model::{Catalog, Configuration, Error, Result, queue_names};
use crate::study::values::parse_axis;

/// `known` are the knobs that would be searched anyway, which lend their values and their defaults.
pub fn knobs(
    texts: &[String],
    scenario: &Scenario,
    configuration: &Configuration,
    known: &[Knob],
) -> Result<Vec<Knob>> {
    let knob = |text: &String| {
        knob(text, scenario, configuration, known).map_err(|it| it.about(format!("--vary {text}")))
    };
    let mut all: Vec<_> = texts.iter().map(knob).try_collect()?;
    let keys: Vec<_> = all.iter().map(|knob| knob.key.clone()).collect();
    if let Some(key) = keys.iter().duplicates().next() {
        return Err(Error::new(format!("--vary names `{key}` twice")));
    }
    for knob in &mut all {
        let siblings = sibling_percentages(configuration, &knob.key);
        knob.donors = siblings.iter().filter(|sibling| !keys.contains(sibling)).cloned().collect();
        if knob.donors.is_empty() && !siblings.is_empty() {
            return Err(Error::new(format!(
                "--vary names `{}` and all its siblings, which must add up to 100",
                knob.key
            ))
            .help("leave one out; it takes what the others leave"));
        }
    }
    Ok(all)
}

fn knob(text: &str, scenario: &Scenario, configuration: &Configuration, known: &[Knob]) -> Result<Knob> {
    let key = full_key(text.split('=').next().unwrap_or(text).trim(), scenario);
    if key == "seed" {
        return Err(Error::new("a seed is no setting").help("--seeds tunes on several"));
    }
    let now = value_now(scenario, configuration, &key);
    let knob = if text.contains('=') {
        let (values, now) = (parse_axis(text)?.values, now.as_ref().map(text_of));
        listed(key, now.as_deref(), values)
    } else {
        let like = known.iter().filter(|knob| knob.key == key).max_by_key(|knob| knob.values.len());
        let like = like.map(|knob| Knob { lever: Lever::Named, ..knob.clone() });
        like.or_else(|| of_value(&key, now.as_ref()?)).ok_or_else(|| {
            Error::new("it has no number or time to start from")
                .help(format!("give its values, as in {text}=1,2,4"))
        })?
    };
    // A key that is wrong is so with any value.
    let tries = knob.values.iter().filter(|value| !value.is_empty()).take(16).map(|value| {
        changed(scenario, &Changes::from([(knob.key.clone(), value.clone())]))?
            .configuration(&Catalog::default())
    });
    tries.reduce(Result::or).transpose().map(|_| knob)
}

fn listed(key: String, now: Option<&str>, values: Vec<String>) -> Knob {
    let size = |text: &str| size_of(text).map(|size| if size == -1.0 { f64::INFINITY } else { size });
    let Some(sizes) = values
        .iter()
        .map(|value| size(value))
        .collect::<Option<Vec<_>>>()
        .filter(|it| it.iter().map(|size| size.to_bits()).all_unique())
    else {
        return Knob::choice(key, now.unwrap_or(""), &values);
    };
    // What is not set is mostly a limit that is off.
    let unset = if key.ends_with("weight") { 1.0 - f64::EPSILON } else { f64::MAX };
    Knob::ordered(key, now.and_then(size).unwrap_or(unset), sizes.into_iter().zip(values))
}

/// One spelling for each key.
fn full_key(key: &str, scenario: &Scenario) -> String {
    match home(key) {
        Home::Element(path) if path.contains('.') => format!("allocations.{}", queue_names::full(path)),
        Home::Property(name) if name.starts_with("yarn.") => name.to_owned(),
        _ if key == "nodes" && scenario.cluster.len() <= 1 => "cluster.0.count".to_owned(),
        _ => key.to_owned(),
    }
}

/// What a scenario or its configuration says for a key.
pub fn value_now(scenario: &Scenario, configuration: &Configuration, key: &str) -> Option<Value> {
    /// A path may leave out the index of an only item, and these steps.
    fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        let next = value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?));
        let unspelt = || {
            ["generate", "trace", "queues", "master_settings"]
                .iter()
                .filter_map(|it| value.get(it))
                .chain(value.get(0))
        };
        (value.get(path))
            .or_else(|| if rest.is_empty() { next } else { find(next?, rest) })
            .or_else(|| unspelt().find_map(|inner| find(inner, path)))
    }
    match home(key) {
        Home::Scenario => find(&serde_json::to_value(scenario).ok()?, key).cloned(),
        _ => value_in(configuration, key).map(Value::from),
    }
}
