//! The ways in which `fair-scheduler.xml` writes resources.

use crate::model::{Catalog, Error, MEMORY, Resources, Result, VCORES, limits};
use crate::policy::settings::java_decimal;
use crate::policy::shared::named_amounts;

/// Fixed resources, or percentages that follow the cluster.
#[derive(Clone, Debug)]
pub enum Amount {
    Fixed(Resources),
    Percent { given: Vec<(usize, f64)>, others: f64 },
}

impl Amount {
    /// `omitted` holds the types that the `name=amount` form leaves out.
    pub fn parse(text: &str, omitted: Resources, catalog: &Catalog) -> Result<Self> {
        let wrong = || {
            Error::new(format!("cannot read `{text}` as resources"))
                .help("write `4096 mb, 4 vcores`, `memory-mb=4096, vcores=4`, `25%` or `50% memory, 25% cpu`")
        };
        let percent = |text: &str| {
            java_decimal::<f64>(text.trim().strip_suffix('%')?).filter(|percent| *percent >= 0.0)
        };
        let lower = text.to_lowercase();
        match (text.contains('='), text.contains('%')) {
            (true, false) => named_amounts(text, omitted, catalog).map(Self::Fixed),
            (true, true) => {
                let given = text.split(',').map(|pair| {
                    let (name, value) = pair.split_once('=').ok_or_else(wrong)?;
                    Ok((catalog.resource_type(name.trim())?, percent(value).ok_or_else(wrong)?))
                });
                Ok(Self::Percent { given: given.collect::<Result<_>>()?, others: 100.0 })
            }
            (false, true) => match percent(text) {
                Some(others) => Ok(Self::Percent { given: Vec::new(), others }),
                None => {
                    let of = |word| number_before(&lower, word, "%").ok_or_else(wrong);
                    Ok(Self::Percent {
                        given: vec![(MEMORY, of("memory")?), (VCORES, of("cpu")?)],
                        others: 0.0,
                    })
                }
            },
            (false, false) => {
                let of = |word| {
                    number_before(&lower, word, "")
                        .map(|amount| (amount as i64).min(limits::STAGE_AMOUNT))
                        .ok_or_else(wrong)
                };
                Ok(Self::Fixed(Resources::new(of("mb")?, of("vcores")?)))
            }
        }
    }

    /// Whether a text is like `memory-mb=4Gi`.
    pub fn has_named_unit(text: &str) -> bool {
        text.contains('=') && text.split(',').any(|pair| pair.trim_end().ends_with(char::is_alphabetic))
    }

    /// A percentage counts as absent where only fixed resources will do.
    pub fn fixed(self) -> Option<Resources> {
        match self {
            Self::Fixed(resources) => Some(resources),
            Self::Percent { .. } => None,
        }
    }

    pub fn on(&self, cluster: &Resources) -> Resources {
        let part = |amount: i64, percent: f64| (amount as f64 * (percent / 100.0)) as i64;
        match self {
            Self::Fixed(resources) => resources.clone(),
            Self::Percent { given, others } => {
                let rest = cluster.map(|amount| part(amount, *others));
                given
                    .iter()
                    .fold(rest, |set, &(kind, percent)| set.with(kind, part(cluster.get(kind), percent)))
            }
        }
    }
}

/// The number, with its `sign`, that stands before a word.
fn number_before(text: &str, word: &str, sign: &str) -> Option<f64> {
    let before = text[..text.find(word)?].trim_end().strip_suffix(sign)?.trim_end();
    let lead = before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    // YARN would read `10,240 mb` as 240 and `-5 mb` as 5.
    let misleading = lead.ends_with('-')
        || lead.strip_suffix(',').is_some_and(|lead| lead.ends_with(|c: char| c.is_ascii_digit()));
    before[lead.len()..].parse().ok().filter(|_| !misleading)
}
