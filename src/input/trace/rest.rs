//! The ResourceManager's `/ws/v1/cluster/apps` and `/nodes` responses. Polls are merged by id.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::{Error as _, IgnoredAny, MapAccess, Unexpected};
use serde::{Deserialize, Deserializer};

use super::amounts::{container_count, whole_ms};
use super::file::TraceFile;
use super::json::{Number, Records, Word, or_empty, positive};
use super::model::RestModel;
use super::nodes::rack_path;
use super::survey::{Arrival, Pass, Reader, new_app};
use crate::input::json::shapes::{Fields, Form, Many, Object, many};
use crate::model::{
    AppSpec, Catalog, Durations, Error, Millis, Name, NodeSpec, Origin, Resources, Result, StageSpec, VCORES,
};

/// An empty list may be `"apps": null`, which is not the same as no such key.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Response {
    #[serde(deserialize_with = "present")]
    apps: Option<Lists>,
    #[serde(deserialize_with = "present")]
    nodes: Option<Lists>,
    app: Option<App>,
    node: Option<Node>,
}

/// Newer ResourceManagers write a list of one without brackets.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Lists {
    #[serde(deserialize_with = "many")]
    app: Vec<App>,
    #[serde(deserialize_with = "many")]
    node: Vec<Node>,
}

/// Reads an object, for which a ResourceManager writes `null` or `""` if it is empty.
fn or_blank<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    match Option::<Form<Word, T>>::deserialize(input)? {
        Some(Form::Full(object)) => Ok(object),
        Some(Form::Short(Word(text))) if !text.is_empty() => {
            Err(D::Error::invalid_type(Unexpected::Str(&text), &"a JSON object"))
        }
        _ => Ok(T::default()),
    }
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Lists>, D::Error> {
    or_blank(input).map(Some)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an app")]
struct App {
    id: Word,
    user: Option<Word>,
    queue: Option<Word>,
    priority: Option<Number>,
    started_time: Number,
    launch_time: Option<Number>,
    finished_time: Option<Number>,
    elapsed_time: Option<Number>,
    memory_seconds: Option<Number>,
    vcore_seconds: Option<Number>,
    unmanaged_application: Option<bool>,
    app_node_label_expression: Option<Word>,
    am_node_label_expression: Option<Word>,
    #[serde(default, deserialize_with = "or_blank")]
    resource_seconds_map: Object<ResourceSeconds>,
}

/// What an app used of each resource. Its key `entry` holds a list, or is repeated.
#[derive(Default)]
struct ResourceSeconds(Vec<Usage>);

#[derive(Deserialize)]
struct Usage {
    key: Name,
    value: Number,
}

impl Fields for ResourceSeconds {
    fn entry<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        if key != "entry" {
            return map.next_value().map(|IgnoredAny| ());
        }
        self.0.extend(map.next_value::<Many<Usage>>()?.0.into_iter().filter(|usage| usage.value.0 > 0.0));
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a node")]
struct Node {
    id: Word,
    node_host_name: Option<Word>,
    rack: Option<Name>,
    state: Option<Name>,
    last_health_update: Option<Number>,
    node_labels: Option<Many<Word>>,
    #[serde(rename = "usedMemoryMB")]
    used_mb: Option<Number>,
    #[serde(rename = "availMemoryMB")]
    available_mb: Option<Number>,
    used_virtual_cores: Option<Number>,
    available_virtual_cores: Option<Number>,
    #[serde(default, deserialize_with = "or_blank")]
    used_resource: ResourceInfo,
    #[serde(default, deserialize_with = "or_blank")]
    available_resource: ResourceInfo,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceInfo {
    #[serde(deserialize_with = "or_blank")]
    resource_informations: Informations,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Informations {
    #[serde(deserialize_with = "many")]
    resource_information: Vec<Information>,
}

#[derive(Deserialize)]
struct Information {
    name: Name,
    value: Number,
}

/// For each id, the entry of the latest poll.
type Latest<T> = BTreeMap<Name, (T, Origin)>;

fn keep<T, Age: PartialOrd>(latest: &mut Latest<T>, id: Name, entry: (T, Origin), age: fn(&T) -> Age) {
    if latest.get(&id).is_none_or(|(known, _)| age(known) <= age(&entry.0)) {
        latest.insert(id, entry);
    }
}

pub fn reader(group: &mut [TraceFile], model: &RestModel) -> Result<Reader> {
    let (mut apps, mut nodes) = (Latest::<App>::new(), Latest::<Node>::new());
    for source in group {
        Records::open(source)?.find(|response: Response, origin| {
            if let Response { apps: None, nodes: None, app: None, node: None } = response {
                return Err(Error::new("this response has neither `apps` nor `nodes`"));
            }
            for app in response.apps.unwrap_or_default().app.into_iter().chain(response.app) {
                let age = |app: &App| (positive(app.finished_time).is_some(), positive(app.elapsed_time));
                keep(&mut apps, app.id.0.clone(), (app, origin), age);
            }
            for node in response.nodes.unwrap_or_default().node.into_iter().chain(response.node) {
                keep(&mut nodes, node.id.0.clone(), (node, origin), |node| positive(node.last_health_update));
            }
            Ok(None::<()>)
        })?;
    }
    let (mut apps, mut nodes, model) = (apps.into_values(), nodes.into_values(), model.clone());
    let mut hosts = BTreeSet::new();
    Ok(Box::new(move |pass| {
        for (node, origin) in nodes.by_ref() {
            if node.state.as_ref().is_some_and(|state| !state.trim().eq_ignore_ascii_case("running")) {
                pass.skip("node that is not RUNNING", origin);
                continue;
            }
            let node = node.into_spec(&mut hosts, &pass.catalog)?;
            pass.nodes(origin, |nodes| nodes.list(node, origin))?;
        }
        let arrival = |(app, origin): (App, _)| {
            app.into_arrival(&model, origin, pass)
                .map_err(|error| error.at(&pass.catalog.place(origin)))
                .transpose()
        };
        apps.find_map(arrival).transpose()
    }))
}

impl Node {
    /// A node is named after its host, as tasks know it. A further one on a host keeps its `host:port`.
    fn into_spec(self, hosts: &mut BTreeSet<Name>, catalog: &Catalog) -> Result<NodeSpec> {
        let sum =
            |a: Option<Number>, b: Option<Number>| (a.unwrap_or_default().0 + b.unwrap_or_default().0) as i64;
        let mut size = Resources::new(
            sum(self.used_mb, self.available_mb),
            sum(self.used_virtual_cores, self.available_virtual_cores),
        );
        let parts = [self.used_resource, self.available_resource].into_iter();
        for Information { name, value } in
            parts.flat_map(|part| part.resource_informations.resource_information)
        {
            let kind = catalog.resource_type(&name)?;
            if kind > VCORES {
                size.set(kind, size.get(kind).saturating_add(value.0 as i64));
            }
        }
        let host = self.node_host_name.filter(|Word(host)| !host.is_empty() && hosts.insert(host.clone()));
        let mut node = NodeSpec::new(host.unwrap_or(self.id).0, size);
        node.rack = self.rack.map_or(node.rack, |rack| rack_path(&rack));
        node.partition =
            label(self.node_labels.and_then(|labels| labels.0.into_iter().next())).unwrap_or_default();
        Ok(node)
    }
}

impl App {
    /// Equal containers that run side by side for as long as the app did, and use what it used.
    fn into_arrival(self, model: &RestModel, origin: Origin, pass: &Pass) -> Result<Option<Arrival>> {
        let submit_ms = self.started_time.0;
        let end_ms = positive(self.elapsed_time)
            .map(|elapsed_ms| submit_ms + elapsed_ms)
            .or(positive(self.finished_time));
        let run_ms = end_ms
            .map(|end_ms| end_ms - positive(self.launch_time).unwrap_or(submit_ms))
            .filter(|ms| *ms >= 1.0);
        let (Some(run_ms), Some(mb_seconds), Some(vcore_seconds), 1.0..) =
            (run_ms, positive(self.memory_seconds), positive(self.vcore_seconds), submit_ms)
        else {
            return pass.skip_app("app with no recorded run or usage", origin);
        };
        if positive(self.finished_time).is_none() {
            pass.catalog
                .note("Apps that were still running are replayed with what they had used until the poll.");
        }
        let vcores = f64::from(model.container_vcores);
        let size =
            Resources::new(((mb_seconds / vcore_seconds * vcores).round() as i64).max(1), vcores as i64);
        let container_ms = vcore_seconds * 1000.0 / vcores;
        let mut full = container_count((container_ms / run_ms).floor())?;
        let rest_ms = whole_ms(container_ms % run_ms, "the run time")?;
        let mut app = new_app(self.id.0, or_empty(&self.queue), or_empty(&self.user));
        // A master lives only as long as its tasks, so it needs one that runs for the whole time.
        if model.master && full > 1 && self.unmanaged_application != Some(true) {
            app.master = Some(size.clone());
            full -= 1;
        }
        let stages = [(full, whole_ms(run_ms, "the run time")?), (1, rest_ms)].into_iter();
        let stages = stages.filter(|(count, duration_ms)| *count > 0 && *duration_ms > 0);
        app.stages.extend(stages.map(|(count, ms)| StageSpec::new(count, size.clone(), Durations::Same(ms))));
        app.priority = self.priority.map(|priority| priority.0 as i32);
        for Usage { key, value } in self.resource_seconds_map.0.0 {
            let kind = pass.catalog.resource_type(&key)?;
            if kind > VCORES {
                spread(&mut app, kind, (value.0 * 1000.0) as u128);
            }
        }
        app.partition = label(self.app_node_label_expression);
        if let Some(own) = label(self.am_node_label_expression).filter(|_| app.master.is_some()) {
            label_master(&mut app, own);
        }
        Ok(Some(Arrival { at_ms: whole_ms(submit_ms, "`startedTime`")?, origin, app }))
    }
}

/// The web page's words for "none" are in angle brackets.
fn label(written: Option<Word>) -> Option<Name> {
    written.map(|word| word.0).filter(|label| !label.is_empty() && !label.starts_with('<'))
}

/// A master has its app's label, so tasks that run elsewhere have to name theirs.
fn label_master(app: &mut AppSpec, label: Name) {
    let of_tasks = app.partition.replace(label.clone()).unwrap_or_default();
    for stage in app.stages.iter_mut().filter(|_| of_tasks != label) {
        stage.placement.get_or_insert_default().partition = Some(of_tasks.clone());
    }
}

/// Deals whole units of a resource evenly to an app's tasks, so that they hold `unit_ms` of it in all.
fn spread(app: &mut AppSpec, kind: usize, unit_ms: u128) {
    let each_ms = |stage: &StageSpec| u128::from(stage.durations.of(0).unwrap_or(0));
    let all_ms = app.stages.iter().map(|stage| u128::from(stage.count) * each_ms(stage)).sum::<u128>().max(1);
    let (even, mut left_ms) = ((unit_ms / all_ms).min(i64::MAX as u128 - 1) as i64, unit_ms % all_ms);
    for index in 0..app.stages.len() {
        app.stages[index].resources.set(kind, even);
        let (whole, task_ms) = (app.stages[index].clone(), each_ms(&app.stages[index]));
        let holders = (left_ms / task_ms).min(whole.count.into()) as u32;
        left_ms -= u128::from(holders) * task_ms;
        // One more task holds what is left for a part of its time, and another follows it for the rest.
        let part_ms = if holders < whole.count { std::mem::take(&mut left_ms) } else { 0 };
        let parted = u32::from(part_ms > 0);
        let piece = |count, amount, duration_ms| StageSpec {
            count,
            resources: whole.resources.clone().with(kind, amount),
            durations: Durations::Same(duration_ms as Millis),
            ..whole.clone()
        };
        let pieces = [
            piece(parted, even + 1, part_ms),
            piece(holders, even + 1, task_ms),
            piece(whole.count - holders - parted, even, task_ms),
            StageSpec {
                after: [index as u32].into_iter().collect(),
                ..piece(parted, even, task_ms - part_ms)
            },
        ];
        let mut pieces = pieces.into_iter().filter(|piece| piece.count > 0);
        app.stages[index] = pieces.next().unwrap_or(whole);
        app.stages.extend(pieces);
    }
}
