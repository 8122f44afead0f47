//! An app that is known by its container lines alone.

use itertools::Itertools;

use super::life::{BEAT_MS, Life, MAPREDUCE, nearest_multiple};
use super::room::{Room, SERVED_WITHIN_MS};
use crate::input::history::records::{Container, Fate};
use crate::model::{
    Behaviour, Catalog, ElasticSpec, Framework, MEMORY, MapReduceSpec, Millis, Phase, Reduce, Resources,
    Result,
};

/// Of the masters that are modelled, Spark's calls least often.
const LONGEST_CALL_INTERVAL_MS: Millis = 3000;

/// A container, and when it was asked for.
struct Grant<'a> {
    container: &'a Container,
    size: Resources,
    asked_ms: Millis,
}

impl Grant<'_> {
    fn run_ms(&self) -> Millis {
        self.container.ended_ms - self.container.start_ms()
    }
}

/// Finds when each container was asked for, so that the time that it was withheld is not replayed.
fn grants<'a>(life: &Life<'a>, room: &Room, minimum_mb: i64, catalog: &Catalog) -> Result<Vec<Grant<'a>>> {
    let satisfied_ms: Vec<_> = life.files.logged.satisfied_ms.iter().copied().sorted().collect();
    let mut grants: Vec<Grant<'_>> = Vec::with_capacity(life.workers.len());
    for &container in &life.workers {
        let size = container
            .size
            .as_ref()
            .map_or(Ok(Resources::new(minimum_mb, 1)), |size| size.resolve(catalog))?;
        let (at_ms, before) = (container.allocated_ms, grants.last());
        let before_ms =
            before.map_or(life.registered_ms().min(at_ms), |before| before.container.allocated_ms);
        let last_satisfied_ms =
            satisfied_ms[..satisfied_ms.partition_point(|ms| *ms < at_ms)].last().copied();
        let earliest_ms = before_ms.max(last_satisfied_ms.unwrap_or(0));
        let unused_ms = || room.last_unused_ms(life, size.memory_mb(), earliest_ms, at_ms);
        let shares_request = || {
            at_ms - before_ms <= SERVED_WITHIN_MS
                || if satisfied_ms.is_empty() { unused_ms().is_none() } else { earliest_ms == before_ms }
        };
        let asked_ms = match before {
            Some(before) if shares_request() => before.asked_ms,
            _ => unused_ms().map_or(earliest_ms, |end_ms| end_ms - BEAT_MS),
        };
        grants.push(Grant { container, size, asked_ms });
    }
    Ok(grants)
}

pub fn behaviour(life: &Life<'_>, room: &Room, minimum_mb: i64, catalog: &Catalog) -> Result<Behaviour> {
    let mut grants = grants(life, room, minimum_mb, catalog)?;
    let work_end_ms = grants.iter().map(|grant| grant.container.ended_ms).max().unwrap_or(0);
    let (size, framework) = if life.kind == MAPREDUCE && !grants.is_empty() {
        // The task of a container that was taken away ran again in another.
        grants.retain(|grant| grant.container.fate != Fate::Preempted);
        mapreduce(&grants)
    } else {
        elastic(life, &grants, room, minimum_mb)
    };
    Ok(life.behaviour(size.max_each(&Resources::new(1, 1)), framework, work_end_ms))
}

/// Containers of the first one's size are maps. If all are, reduces begin with the first request that
/// follows the end of a container, and are those that outlive the maps before it.
fn mapreduce(grants: &[Grant<'_>]) -> (Resources, Framework) {
    let map_size = grants.first().map(|first| first.size.clone()).unwrap_or_default();
    let has_two_sizes = grants.iter().any(|grant| grant.size != map_size);
    let first_end_ms = grants.iter().map(|grant| grant.container.ended_ms).min().unwrap_or(0);
    let is_late_request = |(before, grant): (&Grant<'_>, &Grant<'_>)| {
        grant.asked_ms != before.asked_ms && grant.container.allocated_ms >= first_end_ms
    };
    let sure_maps =
        grants.iter().tuple_windows().position(is_late_request).map_or(grants.len(), |index| index + 1);
    let ends_ms = grants.iter().filter(|grant| grant.size == map_size).map(|map| map.container.ended_ms);
    let maps_end_ms = ends_ms.take(if has_two_sizes { grants.len() } else { sure_maps }).max().unwrap_or(0);
    let (maps, reduces): (Vec<_>, Vec<_>) =
        grants.iter().partition(|grant| grant.size == map_size && grant.container.ended_ms <= maps_end_ms);
    let own_ms =
        |container: &Container| container.ended_ms.saturating_sub(container.start_ms().max(maps_end_ms));
    let spec = MapReduceSpec {
        maps_ms: maps.iter().map(|map| map.run_ms()).collect(),
        reduces: reduces
            .iter()
            .map(|reduce| Reduce { own_ms: own_ms(reduce.container), ..Reduce::default() })
            .collect(),
        reduce_container: reduces.first().map_or(&map_size, |first| &first.size).clone(),
        ..MapReduceSpec::default()
    };
    (map_size, Framework::MapReduce(spec))
}

/// From when until when an app asked for more than it ever got. Its master then withdraws the request, where
/// otherwise it would cancel it just after an allocation.
fn unmet_requests(life: &Life<'_>, room: &Room, size_mb: i64) -> Vec<[Millis; 2]> {
    let logged = &life.files.logged;
    let allocations_ms: Vec<_> = logged.containers.iter().map(|(_, it)| it.allocated_ms).sorted().collect();
    let times_ms = logged.satisfied_ms.iter().copied().sorted();
    let unmet = |(before_ms, at_ms): (Millis, Millis)| {
        let allocated_ms = *allocations_ms[..allocations_ms.partition_point(|ms| *ms <= at_ms)].last()?;
        let from_ms = room.last_unused_ms(life, size_mb, before_ms, at_ms).unwrap_or(before_ms);
        (at_ms.saturating_sub(allocated_ms.max(from_ms)) > LONGEST_CALL_INTERVAL_MS + BEAT_MS)
            .then_some([from_ms, at_ms])
    };
    [life.registered_ms()].into_iter().chain(times_ms).tuple_windows().filter_map(unmet).collect()
}

/// Cuts the record at every request, start and end. A phase is as wide as what was asked for or held.
fn elastic(life: &Life<'_>, grants: &[Grant<'_>], room: &Room, minimum_mb: i64) -> (Resources, Framework) {
    let weighted =
        |weight: fn(&Grant<'_>) -> f64| grants.iter().map(|it| weight(it) * it.run_ms() as f64).sum::<f64>();
    let size_mb =
        nearest_multiple(weighted(|it| it.size.memory_mb() as f64) / weighted(|_| 1.0).max(1.0), minimum_mb);
    let size =
        grants.iter().fold(Resources::ZERO, |most, grant| most.max_each(&grant.size)).with(MEMORY, size_mb);
    // Each change is a time, memory that is wanted, memory that is held, and requests that went unmet.
    let changes = grants.iter().flat_map(|grant| {
        let (container, mb) = (grant.container, grant.size.memory_mb() as f64 / size_mb as f64);
        // Containers that the finish took away did no work after it.
        let end_ms = life
            .finish_ms
            .map_or(container.ended_ms, |ms| container.ended_ms.min(ms))
            .max(container.start_ms());
        [(grant.asked_ms, mb, 0.0, 0), (container.start_ms(), 0.0, mb, 0), (end_ms, -mb, -mb, 0)]
    });
    let unmet = unmet_requests(life, room, size_mb).into_iter();
    let changes = changes
        .chain(unmet.flat_map(|[from_ms, until_ms]| [(from_ms, 0.0, 0.0, 1), (until_ms, 0.0, 0.0, -1)]));
    let (mut phases, mut now_ms, mut wanted, mut held, mut unmet) =
        (Vec::<Phase>::new(), life.registered_ms(), 0.0f64, 0.0, 0);
    for (at_ms, more_wanted, more_held, more_unmet) in changes.sorted_by_key(|change| change.0) {
        let width = if wanted > 1e-6 { wanted.round().max(1.0) as u32 } else { 0 };
        // The log shows that a request went unmet, and not how large it was.
        let width = width.saturating_add(u32::from(unmet > 0));
        unmet += more_unmet;
        let length_ms = at_ms.saturating_sub(now_ms);
        let work_ms = if width == 0 { length_ms } else { (held * length_ms as f64).round() as Millis };
        push_phase(&mut phases, Phase { width, work_ms });
        (now_ms, wanted, held) = (now_ms.max(at_ms), wanted + more_wanted, held + more_held);
    }
    (size, Framework::Elastic(ElasticSpec { phases, ..ElasticSpec::default() }))
}

/// Adds a phase, unless it is empty. One as wide as the last lengthens that.
pub fn push_phase(phases: &mut Vec<Phase>, phase: Phase) {
    match phases.last_mut() {
        Some(last) if last.width == phase.width => last.work_ms = last.work_ms.saturating_add(phase.work_ms),
        _ if phase.work_ms > 0 => phases.push(phase),
        _ => {}
    }
}
