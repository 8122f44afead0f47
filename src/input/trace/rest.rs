//! The ResourceManager's `/ws/v1/cluster/apps` and `/nodes` responses. Polls are merged by id.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_with::rust::double_option;

use super::amounts::{container_count, whole_ms};
use super::file::TraceFile;
use super::json::{Number, Records, Word, or_empty, positive};
use super::model::RestModel;
use super::nodes::rack_path;
use super::survey::{Arrival, Pass, Reader, new_app};
use crate::model::{Catalog, Durations, Error, Name, NodeSpec, Origin, Resources, Result, StageSpec, VCORES};

/// An empty list is `"apps": null`, which is not the same as no such key.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Response {
    #[serde(deserialize_with = "double_option::deserialize")]
    apps: Option<Option<Lists>>,
    #[serde(deserialize_with = "double_option::deserialize")]
    nodes: Option<Option<Lists>>,
    app: Option<App>,
    node: Option<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a JSON object")]
struct Lists {
    app: Vec<App>,
    node: Vec<Node>,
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
    app_node_label_expression: Option<Name>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a node")]
struct Node {
    id: Word,
    rack: Option<Name>,
    state: Option<Name>,
    last_health_update: Option<Number>,
    node_labels: Option<Vec<Name>>,
    #[serde(rename = "usedMemoryMB")]
    used_mb: Option<Number>,
    #[serde(rename = "availMemoryMB")]
    available_mb: Option<Number>,
    used_virtual_cores: Option<Number>,
    available_virtual_cores: Option<Number>,
    used_resource: Option<ResourceInfo>,
    available_resource: Option<ResourceInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceInfo {
    resource_informations: Informations,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Informations {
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
            for app in response.apps.flatten().unwrap_or_default().app.into_iter().chain(response.app) {
                let age = |app: &App| (positive(app.finished_time).is_some(), positive(app.elapsed_time));
                keep(&mut apps, app.id.0.clone(), (app, origin), age);
            }
            for node in response.nodes.flatten().unwrap_or_default().node.into_iter().chain(response.node) {
                keep(&mut nodes, node.id.0.clone(), (node, origin), |node| positive(node.last_health_update));
            }
            Ok(None::<()>)
        })?;
    }
    let (mut apps, mut nodes, model) = (apps.into_values(), nodes.into_values(), model.clone());
    Ok(Box::new(move |pass| {
        for (node, origin) in nodes.by_ref() {
            if node.state.as_ref().is_some_and(|state| !state.trim().eq_ignore_ascii_case("running")) {
                pass.skip("node that is not RUNNING", origin);
                continue;
            }
            let node = node.into_spec(&pass.catalog)?;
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
    fn into_spec(self, catalog: &Catalog) -> Result<NodeSpec> {
        let sum =
            |a: Option<Number>, b: Option<Number>| (a.unwrap_or_default().0 + b.unwrap_or_default().0) as i64;
        let mut size = Resources::new(
            sum(self.used_mb, self.available_mb),
            sum(self.used_virtual_cores, self.available_virtual_cores),
        );
        let parts = self.used_resource.into_iter().chain(self.available_resource);
        for Information { name, value } in
            parts.flat_map(|part| part.resource_informations.resource_information)
        {
            let kind = catalog.resource_type(&name)?;
            if kind > VCORES {
                size.set(kind, size.get(kind).saturating_add(value.0 as i64));
            }
        }
        let mut node = NodeSpec::new(self.id.0, size);
        node.rack = self.rack.map_or(node.rack, |rack| rack_path(&rack));
        node.partition = self.node_labels.into_iter().flatten().next().unwrap_or_default();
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
        // The web page's words for "none" are in angle brackets.
        app.partition =
            self.app_node_label_expression.filter(|label| !label.is_empty() && !label.starts_with('<'));
        Ok(Some(Arrival { at_ms: whole_ms(submit_ms, "`startedTime`")?, origin, app }))
    }
}
