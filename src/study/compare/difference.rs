//! Finding where two runs part ways. They run abreast, so neither log is ever held whole.

use std::sync::mpsc::{SyncSender, sync_channel};

use super::variants::Contender;
use crate::model::{Decision, Error, Millis, Observer, Result};
use crate::policy::Registry;
use crate::record::comparison::Difference;
use crate::study::{RunOptions, simulate};

const MOMENTS_AHEAD: usize = 64;

/// The decision log's rows of one millisecond, sorted, since their order means nothing.
#[derive(Default, PartialEq)]
struct Moment {
    time_ms: Millis,
    rows: Vec<String>,
}

struct Feed {
    moment: Moment,
    reader: SyncSender<Moment>,
}

impl Feed {
    fn send(&mut self) -> Result<()> {
        let mut moment = std::mem::take(&mut self.moment);
        moment.rows.sort_unstable();
        if moment.rows.is_empty() { Ok(()) } else { self.reader.send(moment).map_err(Error::new) }
    }
}

impl Observer for Feed {
    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        if decision.time_ms != self.moment.time_ms {
            self.send()?;
            self.moment.time_ms = decision.time_ms;
        }
        self.moment.rows.push(decision.to_string());
        Ok(())
    }
}

/// Runs two variants again, as far as their first difference.
pub(super) fn first(
    pair: [&Contender; 2],
    scale: f64,
    registry: &Registry,
    options: &RunOptions,
) -> Difference {
    let parting = std::thread::scope(|scope| {
        let logs = pair.map(|contender| {
            let (reader, log) = sync_channel(MOMENTS_AHEAD);
            scope.spawn(move || {
                let mut feed = Feed { moment: Moment::default(), reader };
                // Each has run to its end before, so an error only means that the reader has seen enough.
                let _ = simulate(&contender.scenario, registry, options, &mut feed).and_then(|_| feed.send());
            });
            log
        });
        let abreast = std::iter::repeat_with(|| logs.each_ref().map(|log| log.recv().ok()));
        abreast.take_while(|moments| moments != &[None, None]).find(|[one, other]| one != other)
    });
    let moments = parting.unwrap_or_default();
    let time_ms = moments.iter().flatten().map(|moment| moment.time_ms).min();
    let [one, other] = moments
        .map(|moment| moment.filter(|moment| Some(moment.time_ms) == time_ms).unwrap_or_default().rows);
    Difference {
        variants: pair.map(|contender| contender.name.clone()),
        scale,
        time_ms,
        decisions: [first_unmatched(&one, &other), first_unmatched(&other, &one)],
    }
}

/// The first of some sorted rows that `others`, also sorted, hold fewer times.
fn first_unmatched(rows: &[String], others: &[String]) -> Option<String> {
    let mut others = others.iter().peekable();
    let unmatched = rows.iter().find(|row| {
        while others.next_if(|other| other < row).is_some() {}
        others.next_if_eq(row).is_none()
    });
    unmatched.cloned()
}
