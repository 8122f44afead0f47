//! The sentences that say which variants decide alike, and which one wins.

use crate::model::figures::{counted, number};
use crate::record::Outcome;
use crate::record::comparison::{Comparison, Difference, VariantResult};
use crate::record::figures::Unit;

pub fn answer(comparison: &Comparison) -> String {
    let variants = &comparison.variants;
    let sentences = match (&comparison.difference, variants.first()) {
        (Some(difference), _) => return parting(difference),
        (None, Some(VariantResult { outcome, .. })) if comparison.same_decisions => {
            let containers = counted(outcome.containers.allocated, "container");
            [Some(format!("The decisions are the same: {containers}.")), fastest(variants)]
        }
        _ => [Some(agreements(variants)), Some(shortest_waits(variants))],
    };
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

fn names<'a>(variants: impl IntoIterator<Item = &'a VariantResult>) -> String {
    let mut names = Vec::from_iter(variants.into_iter().map(|variant| format!("“{}”", variant.name)));
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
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

fn agreements(variants: &[VariantResult]) -> String {
    let digest = |variant: &VariantResult| variant.outcome.decision_digest.clone();
    let mut sorted: Vec<_> = variants.iter().collect();
    sorted.sort_by_key(|one| variants.iter().position(|first| digest(first) == digest(one)));
    let groups = sorted.chunk_by(|a, b| digest(a) == digest(b)).filter(|group| group.len() > 1);
    let alike = groups.map(|group| format!("{} decide alike", names(group.iter().copied())));
    match Vec::from_iter(alike).join("; ") {
        alike if alike.is_empty() => "Each variant decides differently.".to_owned(),
        alike => format!("The decisions differ, though {alike}."),
    }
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
    let [(least, best), (most, worst)] = ends(variants, Unit::Ms, |run| run.wait_ms.mean);
    if least == most {
        return format!("Apps wait {least} on average under each.");
    }
    format!("Apps wait least under {best}: {least} on average, against {most} under {worst}.")
}

/// The variant whose heartbeats are fastest, against the slowest and the runner-up.
pub fn fastest(variants: &[VariantResult]) -> Option<String> {
    let mean = |variant: &VariantResult| variant.latency_ns.mean;
    let mut timed: Vec<_> = variants.iter().filter(|variant| mean(variant).value > 0.0).collect();
    timed.sort_by(|a, b| mean(a).value.total_cmp(&mean(b).value));
    let (&best, others) = timed.split_first()?;
    let factor = |other| number(mean(other).value / mean(best).value);
    let doubt = |other: &VariantResult| {
        // Against the first variant there is an interval from paired runs, which is the narrower one.
        let paired =
            [(best, other), (other, best)].into_iter().find(|(first, _)| first.name == variants[0].name);
        let is_noise = match paired {
            Some((_, later)) => {
                later.speedup.and_then(|it| it.interval).map(|[low, high]| low <= 1.0 && 1.0 <= high)
            }
            None => mean(best).interval.zip(mean(other).interval).map(|([_, high], [low, _])| low <= high),
        };
        if is_noise == Some(true) { " (within the noise)" } else { "" }
    };
    let (&slowest, &second) = (others.last()?, others.first()?);
    let mut text =
        format!("A heartbeat is {}x faster in “{}” than in “{}”", factor(slowest), best.name, slowest.name);
    text += doubt(slowest);
    if others.len() > 1 {
        text += &format!(", and {}x faster than in “{}”{}", factor(second), second.name, doubt(second));
    }
    Some(text + if mean(best).interval.is_none() { "; --repeats 3 gives an interval." } else { "." })
}
