//! Gathers a job's tasks into as few stages as their sizes allow.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::amounts::container_count;
use crate::model::{
    AppSpec, Durations, Error, MAP_PRIORITY, Millis, Name, Placement, REDUCE_PRIORITY, Resources, Result,
    StageSpec, limits,
};

/// More copies of a task than this are a stage of their own, so that a count never becomes a long list.
const LISTED_COPIES: u32 = 64;
/// Up to this many stages, a scan finds one faster than a hash does.
const SCANNED_STAGES: usize = 8;

/// What the tasks of one stage have in common.
#[derive(Default, PartialEq)]
pub struct TaskProfile {
    pub reduce: bool,
    pub size: Resources,
    pub not_before_ms: Millis,
}

#[derive(Default)]
struct Group {
    profile: TaskProfile,
    count: u32,
    first_ms: Millis,
    /// Empty while all run times are the same.
    durations_ms: Vec<Millis>,
    hosts: Vec<Name>,
}

#[derive(Default)]
pub struct Stages {
    groups: SmallVec<[Group; 2]>,
    /// The groups beyond those that are scanned.
    indexes: FxHashMap<(bool, Millis, Vec<i64>), usize>,
    /// What its lists take.
    bytes: usize,
}

impl Stages {
    pub fn add(
        &mut self,
        profile: TaskProfile,
        copies: u32,
        duration_ms: Millis,
        host: Option<&str>,
    ) -> Result<()> {
        let next = self.groups.len();
        let takes = |group: &Group| {
            let alike = group.durations_ms.is_empty() && group.first_ms == duration_ms;
            let listable =
                copies <= LISTED_COPIES && (group.count <= LISTED_COPIES || !group.durations_ms.is_empty());
            group.profile == profile && (alike || listable)
        };
        let mut index = self.groups.iter().take(SCANNED_STAGES).position(takes).unwrap_or(next);
        if index >= SCANNED_STAGES {
            let key = (profile.reduce, profile.not_before_ms, profile.size.amounts().collect());
            let latest = self.indexes.entry(key).or_insert(next);
            if !self.groups.get(*latest).is_some_and(takes) {
                *latest = next;
            }
            index = *latest;
        }
        if index == next {
            if next >= limits::STAGES {
                return Err(Error::limit(format!("a job has more than {} stages", limits::STAGES)));
            }
            self.groups.push(Group { profile, first_ms: duration_ms, ..Group::default() });
        }
        let group = &mut self.groups[index];
        let count = container_count(f64::from(group.count) + f64::from(copies))?;
        if duration_ms != group.first_ms || !group.durations_ms.is_empty() {
            self.bytes += (count as usize - group.durations_ms.len()) * limits::RUN_TIME_BYTES;
            group.durations_ms.resize(group.count as usize, group.first_ms);
            group.durations_ms.resize(count as usize, duration_ms);
        }
        group.count = count;
        group.hosts.extend(host.map(Name::from));
        self.bytes += host.map_or(0, |host| limits::LISTED_NAME_BYTES + host.len());
        limits::check_list_bytes(self.bytes, "the run times and hosts of a job's tasks")
    }

    /// Gives the app its stages: the maps, then the reduces, which wait for all maps.
    pub fn finish(mut self, app: &mut AppSpec, repeat: bool) -> Result<()> {
        self.groups.sort_by_key(|group| group.profile.reduce);
        let maps = self.groups.partition_point(|group| !group.profile.reduce);
        if maps * (self.groups.len() - maps) > limits::STAGES {
            return Err(Error::limit(format!(
                "a job has more than {} pairs of a stage of maps and one of reduces",
                limits::STAGES
            )));
        }
        app.stages.reserve_exact(self.groups.len());
        for Group { profile, count, first_ms, durations_ms, mut hosts } in self.groups {
            hosts.sort_unstable();
            hosts.dedup();
            let listed = !durations_ms.is_empty();
            let durations =
                if listed { Durations::Each(durations_ms.into()) } else { Durations::Same(first_ms) };
            app.stages.push(StageSpec {
                priority: if profile.reduce { REDUCE_PRIORITY } else { MAP_PRIORITY },
                after: (0..if profile.reduce { maps as u32 } else { 0 }).collect(),
                not_before_ms: profile.not_before_ms,
                repeat,
                placement: (!hosts.is_empty()).then(|| Box::new(Placement { hosts, ..Placement::default() })),
                ..StageSpec::new(count, profile.size, durations)
            });
        }
        Ok(())
    }
}
