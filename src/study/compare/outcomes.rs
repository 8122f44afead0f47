//! One untimed run of each variant, side by side, to see how its apps fare.

use super::changes::{self, AppCollector};
use super::variants::Contender;
use crate::engine::Watch;
use crate::model::Result;
use crate::policy::Registry;
use crate::record::comparison::VariantResult;
use crate::study::parallel::in_parallel;
use crate::study::{RunOptions, simulate};

/// Each variant but the first has its changes against that one.
pub(super) fn of(
    contenders: &[Contender],
    registry: &Registry,
    by_user: bool,
    on_run: &(dyn Fn(&str) + Sync),
) -> Result<Vec<VariantResult>> {
    let options = RunOptions { untimed: true, explain: Some(Watch::All), ..RunOptions::default() };
    let runs = in_parallel(contenders, |one| {
        on_run(&one.name);
        let mut collector = AppCollector::default();
        let summary =
            simulate(&one.scenario, registry, &options, &mut collector).map_err(|error| one.blame(error))?;
        Ok((collector.finish(&summary), summary))
    })?;
    let (apps, summaries): (Vec<_>, Vec<_>) = runs.into_iter().unzip();
    let results = contenders.iter().zip(summaries).enumerate().map(|(index, (one, summary))| VariantResult {
        changes: (index > 0).then(|| changes::between([&apps[0], &apps[index]], by_user)),
        ..one.result(summary)
    });
    Ok(results.collect())
}
