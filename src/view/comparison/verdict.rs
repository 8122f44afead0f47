//! The sentences that say which variants decide alike, and which one wins.

use super::changes;
use super::columns::shared_unit;
use crate::model::figures::{counted, listed, number};
use crate::record::comparison::{Comparison, Difference, VariantResult};
use crate::record::figures::Unit;
use crate::record::{Estimate, Outcome};

/// Where a process lies in memory sways its times by about this factor, alike in all its runs.
const LEAST_SPEEDUP: f64 = 1.1;

pub fn answer(comparison: &Comparison) -> String {
    let variants = &comparison.variants;
    let sentences = match (&comparison.difference, variants.first()) {
        (Some(difference), _) => return parting(difference),
        (None, Some(VariantResult { outcome, .. })) if comparison.same_decisions => {
            let containers = counted(outcome.containers.allocated, "container");
            [Some(format!("The decisions are the same: {containers}.")), fastest(variants), None]
        }
        _ => {
            let losers = changes::answer(variants);
            let plain = losers.is_none().then(|| "Each variant decides differently.".to_owned());
            [losers, agreements(variants).or(plain), Some(shortest_waits(variants))]
        }
    };
    Vec::from_iter(sentences.into_iter().flatten().chain(cheapest(variants))).join(" ")
}

fn names<'a>(variants: impl IntoIterator<Item = &'a VariantResult>) -> String {
    listed(variants.into_iter().map(|variant| format!("“{}”", variant.name)), usize::MAX)
}

fn parting(Difference { variants: [one, other], scale, time_ms, decisions }: &Difference) -> String {
    let who = if one == other { "two runs of".to_owned() } else { format!("“{one}” and") };
    let size = if *scale == 1.0 { String::new() } else { format!(" at {scale}x the size") };
    let Some(time_ms) = time_ms else {
        return format!(
            "FAILED: {who} “{other}” decided differently{size}, but not when they were run again."
        );
    };
    let [ours, theirs] = decisions.each_ref().map(|row| row.as_deref().unwrap_or("no such decision"));
    let rows = format!("\n  {one}: {ours}\n  {other}: {theirs}");
    format!("FAILED: {who} “{other}” must decide alike, but first differ at {time_ms} ms{size}.{rows}")
}

fn agreements(variants: &[VariantResult]) -> Option<String> {
    let digest = |variant: &VariantResult| variant.outcome.decision_digest.clone();
    let mut sorted: Vec<_> = variants.iter().collect();
    sorted.sort_by_key(|one| variants.iter().position(|first| digest(first) == digest(one)));
    let groups = sorted.chunk_by(|a, b| digest(a) == digest(b)).filter(|group| group.len() > 1);
    let alike = groups.map(|group| format!("{} decide alike", names(group.iter().copied())));
    let alike = Vec::from_iter(alike).join("; ");
    (!alike.is_empty()).then(|| format!("The decisions differ, though {alike}."))
}

fn cheapest(variants: &[VariantResult]) -> Option<String> {
    let [(least, best), (most, worst)] = ends(variants, Unit::Count, |run| run.cost.unwrap_or(f64::NAN));
    (least != most)
        .then(|| format!("The run costs least under {best}: {least}, against {most} under {worst}."))
}

/// The least and the most of a figure, each as people read it and with the variants that have it.
fn ends(variants: &[VariantResult], unit: Unit, figure: fn(&Outcome) -> f64) -> [(String, String); 2] {
    [f64::min, f64::max].map(|end| {
        let value = variants.iter().map(|one| figure(&one.outcome)).fold(f64::NAN, end);
        (unit.show(value), names(variants.iter().filter(|one| figure(&one.outcome) == value)))
    })
}

fn shortest_waits(variants: &[VariantResult]) -> String {
    let [(fewest, worst), (most, best)] = ends(variants, Unit::Count, |run| run.apps.finished as f64);
    if fewest != most {
        // Waits say little between variants that served different apps.
        return format!("Most apps finish under {best}: {most}, against {fewest} under {worst}.");
    }
    let [(fewest, best), (most, worst)] = ends(variants, Unit::Count, |run| run.apps.never_started as f64);
    if fewest != most {
        return format!("Fewest apps never start under {best}: {fewest}, against {most} under {worst}.");
    } else if variants.iter().all(|variant| variant.outcome.wait_ms.count == 0) {
        return "No app starts under any.".to_owned();
    }
    let [(least, best), (most, worst)] = ends(variants, Unit::Ms, |run| run.wait_ms.mean);
    if least == most {
        return format!("Apps wait {least} on average under each.");
    }
    format!("Apps wait least under {best}: {least} on average, against {most} under {worst}.")
}

/// The variant that takes the scheduler least time, against the slowest and the runner-up.
pub fn fastest(variants: &[VariantResult]) -> Option<String> {
    // A folder of format 1 has only the time of heartbeats.
    let subject = match variants.first()?.scheduler_ns {
        Some(_) => "The scheduler".to_owned(),
        None => format!("A {} alone", shared_unit(variants)?),
    };
    let time = |one: &VariantResult| {
        one.scheduler_ns.map(|time| time.whole).or(one.latency_ns.map(|it| it.mean)).unwrap_or_default()
    };
    let mut timed: Vec<_> = variants.iter().filter(|variant| time(variant).value > 0.0).collect();
    timed.sort_by(|a, b| time(a).value.total_cmp(&time(b).value));
    let (&best, others) = timed.split_first()?;
    let gain = |other| time(other).over(time(best)).filter(is_clear).map(|gain| number(gain.value));
    let (&slowest, &second) = (others.last()?, others.first()?);
    let Some(most) = gain(slowest) else {
        return Some(format!("{subject} shows no clear difference in time between {}.", names(timed)));
    };
    let mut text = format!("{subject} is {most}x faster in “{}” than in “{}”", best.name, slowest.name);
    match gain(second) {
        _ if others.len() == 1 => {}
        Some(gain) => text += &format!(", and {gain}x faster than in “{}”", second.name),
        None => text += &format!(", and about as fast as in “{}”", second.name),
    }
    Some(text + if time(best).interval.is_none() { "; --repeats 3 leaves interruptions out." } else { "." })
}

fn is_clear(speedup: &Estimate) -> bool {
    speedup.value >= LEAST_SPEEDUP && speedup.interval.is_none_or(|[low, _]| low > 1.0)
}
