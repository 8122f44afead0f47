//! Each cell against its baseline, seed by seed, so that what the seeds have in common drops out.

use super::definition::Definition;
use super::journal::Log;
use crate::model::{Error, Result};
use crate::record::Estimate;
use crate::record::sweep::{Baseline, Difference, Sweep};

/// The baseline that `KEY=VALUE` or `KEY` names. By default it is the first value of the first key that has
/// several, if there are seeds enough for an interval.
pub(crate) fn baseline(definition: &Definition, written: Option<&str>) -> Result<Option<Baseline>> {
    let mut axes = definition.axes.iter().filter(|axis| axis.values.len() > 1);
    let Some(written) = written else {
        let axis = axes.next().filter(|_| definition.seeds.len() > 1);
        return Ok(axis.map(|axis| Baseline { key: axis.key.clone(), value: axis.values[0].clone() }));
    };
    let (key, value) = written.split_once('=').map_or((written, None), |(key, value)| (key, Some(value)));
    let Some(axis) = axes.clone().find(|axis| axis.key == key.trim()) else {
        let error = Error::new(format!("--baseline: `{key}` is not a key that is varied"));
        return Err(error.expecting(key, axes.map(|axis| axis.key.as_str())));
    };
    let value = value.map_or(axis.values[0].as_str(), str::trim);
    if !axis.values.iter().any(|own| own == value) {
        let error = Error::new(format!("--baseline: `{value}` is not one of the values of `{key}`"));
        return Err(error.expecting(value, axis.values.iter().map(String::as_str)));
    }
    Ok(Some(Baseline { key: axis.key.clone(), value: value.to_owned() }))
}

/// Sets each cell against the one that differs from it only in having the baseline's value.
pub(super) fn pair(sweep: &mut Sweep, log: &Log, baseline: &Baseline) -> Option<()> {
    let (axes, seeds) = (&log.sweep.axes, log.sweep.seeds.len());
    let axis = axes.iter().position(|axis| axis.key == baseline.key)?;
    let base_step = axes[axis].values.iter().position(|value| *value == baseline.value)?;
    let stride: usize = axes[axis + 1..].iter().map(|axis| axis.values.len()).product();
    let figures = |cell: usize, seed: usize| log.figures(cell * seeds + seed);
    for (index, cell) in sweep.cells.iter_mut().enumerate() {
        let base = index - log.sweep.steps(index)[axis] * stride + base_step * stride;
        let runs = (0..seeds).filter_map(|seed| figures(index, seed).zip(figures(base, seed)));
        // The figures of different format versions mean different things.
        let runs: Vec<_> = runs.filter(|(own, base)| own.format_version == base.format_version).collect();
        for name in cell.means.keys().filter(|_| base != index) {
            let pairs = runs.iter().filter_map(|(own, base)| own.values.get(name).zip(base.values.get(name)));
            let (changes, bases): (Vec<_>, Vec<_>) = pairs.map(|(own, base)| (own - base, *base)).unzip();
            if !changes.is_empty() {
                let (Estimate { value, interval }, pairs) = (Estimate::mean(&changes), changes.len() as u64);
                let baseline_mean = Estimate::mean(&bases).value;
                cell.differences
                    .insert(name.clone(), Difference { pairs, baseline_mean, mean: value, interval });
            }
        }
    }
    sweep.baseline = Some(baseline.clone());
    Some(())
}
