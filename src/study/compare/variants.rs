//! Which variants to set side by side.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::input::scenario::{Edit, Scenario};
use crate::model::{Error, Implementation, Result, SWITCHES};

const IMPLEMENTATIONS: [(&str, Implementation); 2] =
    [("naive", Implementation::Naive), ("incremental", Implementation::Incremental)];

/// A variant, ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Contender {
    pub name: String,
    pub scenario: Scenario,
}

/// Variants asked for in place of the scenario's own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choice {
    /// `NAME:KEY=VALUE,...`, or the name of an implementation or of one of the scenario's variants.
    pub variants: Vec<String>,
    pub policies: Vec<String>,
    pub confs: Vec<PathBuf>,
}

impl Contender {
    fn new(name: impl Into<String>, scenario: Scenario) -> Self {
        Self { name: name.into(), scenario: Scenario { variants: Vec::new(), ..scenario } }
    }

    /// Whether only bookkeeping sets the two apart. Once work takes virtual time, that changes decisions too.
    pub fn must_decide_like(&self, other: &Self) -> bool {
        self.scenario.work_costs.is_empty() && rules(&self.scenario) == rules(&other.scenario)
    }

    /// Says which variant an error is about.
    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("in the variant `{}`", self.name))
    }
}

/// A scenario without its bookkeeping and its prose: all that may bear on a decision.
pub(crate) fn rules(scenario: &Scenario) -> Scenario {
    let Scenario { implementation, switches, description, variants, .. } = Scenario::default();
    Scenario { implementation, switches, description, variants, ..scenario.clone() }
}

/// The chosen variants, or else the scenario's, or else naive and incremental. A lone one is set
/// against the scenario as it stands.
pub(crate) fn contenders(base: &Scenario, choice: &Choice) -> Result<Vec<Contender>> {
    let mut all = choice.variants.iter().map(|text| parse(base, text)).collect::<Result<Vec<_>>>()?;
    all.extend(
        choice
            .policies
            .iter()
            .map(|name| name.trim())
            .map(|name| Contender::new(name, Scenario { policy: Some(name.to_owned()), ..base.clone() })),
    );
    all.extend(choice.confs.iter().map(|conf| {
        let scenario = Scenario { conf: vec![conf.clone()], queues: Default::default(), ..base.clone() };
        Contender::new(conf.to_string_lossy(), scenario)
    }));
    if all.is_empty() {
        for variant in &base.variants {
            all.push(Contender::new(&variant.name, base.with_variant(variant)?));
        }
    }
    match all.len() {
        0 => {
            all.extend(IMPLEMENTATIONS.map(|(name, implementation)| {
                Contender::new(name, Scenario { implementation, ..base.clone() })
            }))
        }
        1 => all.insert(0, Contender::new("unchanged", base.clone())),
        _ => {}
    }
    let mut names = BTreeSet::new();
    match all.iter().find(|one| one.name.is_empty() || !names.insert(&one.name)) {
        Some(one) if one.name.is_empty() => Err(Error::new("a variant has no name")),
        Some(one) => Err(Error::new(format!("two variants are named `{}`", one.name))),
        None => Ok(all),
    }
}

fn parse(base: &Scenario, text: &str) -> Result<Contender> {
    let (name, changes) = match text.split_once(':').filter(|(name, _)| !name.contains('=')) {
        Some((name, changes)) => (name.trim(), changes),
        None if text.contains('=') => (text, text),
        None => return named(base, text.trim()),
    };
    let mut contender = Contender::new(name, base.clone());
    for assignment in assignments(changes) {
        let mut edit: Edit = assignment.parse().map_err(|error| contender.blame(error))?;
        if SWITCHES.iter().any(|switch| switch.name == edit.path) {
            edit.path.insert_str(0, "switches.");
        }
        contender.scenario = contender.scenario.with_edit(&edit).map_err(|error| contender.blame(error))?;
    }
    Ok(contender)
}

fn named(base: &Scenario, name: &str) -> Result<Contender> {
    if let Some(variant) = base.variants.iter().find(|variant| variant.name == name) {
        return Ok(Contender::new(name, base.with_variant(variant)?));
    }
    let (_, implementation) =
        IMPLEMENTATIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = base.variants.iter().map(|variant| variant.name.as_str());
            Error::new(format!("`{name}` is neither a variant's name nor like NAME:KEY=VALUE")).expecting(
                name,
                known.chain(IMPLEMENTATIONS.map(|(known, _)| known)).collect::<BTreeSet<_>>(),
            )
        })?;
    Ok(Contender::new(name, Scenario { implementation, ..base.clone() }))
}

/// Splits at the commas that start another `KEY=VALUE`, so that a value may hold commas of its own.
fn assignments(changes: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for piece in changes.split(',').filter(|piece| !piece.trim().is_empty()) {
        let within_quotes = |last: &str| last.matches('"').count() % 2 == 1;
        match found.last_mut().filter(|last| !piece.contains('=') || within_quotes(last)) {
            Some(last) => last.extend([",", piece]),
            None => found.push(piece.trim_start().to_owned()),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_keeps_its_own_commas() {
        let found = super::assignments(r#"a=[1,2], b="memory-mb=1, vcores=2",c=3,"#);
        assert_eq!(found, ["a=[1,2]", r#"b="memory-mb=1, vcores=2""#, "c=3"]);
    }
}
