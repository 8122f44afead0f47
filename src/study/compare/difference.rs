//! Running two variants abreast, to find where they part ways.

use std::sync::mpsc::{SyncSender, sync_channel};

use super::variants::Contender;
use crate::model::{Decision, Error, Observer, Result};
use crate::policy::Registry;
use crate::record::comparison::Difference;
use crate::study::parting::{self, Moment};
use crate::study::{RunOptions, simulate};

const MOMENTS_AHEAD: usize = 64;

struct Feed {
    moment: Moment,
    reader: SyncSender<Moment>,
}

impl Feed {
    fn send(&mut self) -> Result<()> {
        let moment = std::mem::take(&mut self.moment);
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
            log.into_iter()
        });
        parting::first(logs)
    });
    let (time_ms, decisions) = parting.unzip();
    let variants = pair.map(|contender| contender.name.clone());
    Difference { variants, scale, time_ms, decisions: decisions.unwrap_or_default() }
}
