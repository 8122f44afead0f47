//! The ResourceManager's `/ws/v1/cluster/apps` and `/nodes` responses. Polls are merged by id.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::{Error as _, IgnoredAny, MapAccess, Unexpected};
use serde::{Deserialize, Deserializer};

use super::amounts::whole_ms;
use super::file::TraceFile;
use super::json::{Number, Records, Word, or_empty, positive};
use super::nodes::rack_path;
use crate::input::history::{self, Size, Summary};
use crate::input::json::shapes::{Fields, Form, Many, Object, many};
use crate::model::{Catalog, Error, Name, NodeSpec, Origin, Resources, Result, VCORES};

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
    name: Option<Word>,
    application_type: Option<Word>,
    final_status: Option<Word>,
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

/// What a number of responses say.
#[derive(Default)]
pub struct Polls {
    apps: Latest<App>,
    nodes: Latest<Node>,
}

impl Polls {
    pub fn read(&mut self, source: &mut TraceFile) -> Result<()> {
        let found = Records::open(source)?.find(|response: Response, origin| {
            if let Response { apps: None, nodes: None, app: None, node: None } = response {
                return Err(Error::new("this response has neither `apps` nor `nodes`"));
            }
            for app in response.apps.unwrap_or_default().app.into_iter().chain(response.app) {
                let age = |app: &App| (positive(app.finished_time).is_some(), positive(app.elapsed_time));
                keep(&mut self.apps, app.id.0.clone(), (app, origin), age);
            }
            for node in response.nodes.unwrap_or_default().node.into_iter().chain(response.node) {
                let age = |node: &Node| positive(node.last_health_update);
                keep(&mut self.nodes, node.id.0.clone(), (node, origin), age);
            }
            Ok(None::<()>)
        });
        found.map(drop)
    }

    /// Adds the apps to a history, and gives the nodes that are running.
    pub fn hand_over(
        self,
        history: &mut history::Records,
        catalog: &Catalog,
    ) -> Result<Vec<(NodeSpec, Origin)>> {
        let (mut hosts, mut nodes) = (BTreeSet::new(), Vec::new());
        for (node, origin) in self.nodes.into_values() {
            if node.state.as_ref().is_some_and(|state| !state.trim().eq_ignore_ascii_case("running")) {
                catalog.skip("node that is not RUNNING", origin);
            } else {
                nodes.push((node.into_spec(&mut hosts, catalog)?, origin));
            }
        }
        for (id, (app, origin)) in self.apps {
            if app.started_time.0 < 1.0 {
                catalog.skip("app with no recorded run or usage", origin);
            } else {
                let summary = app.into_summary().map_err(|error| error.at(&catalog.place(origin)))?;
                history.add_summary(id, summary, origin);
            }
        }
        Ok(nodes)
    }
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
    fn into_summary(self) -> Result<Summary> {
        let submit_ms = self.started_time.0;
        let end_ms = positive(self.elapsed_time).map(|ms| submit_ms + ms).or(positive(self.finished_time));
        let whole = |number: Option<Number>| positive(number).unwrap_or(0.0).round() as i64;
        let usage = self.resource_seconds_map.0.0.into_iter();
        let further = usage.filter(|usage| !matches!(usage.key.as_str(), "memory-mb" | "vcores"));
        let seconds = Size {
            memory_mb: whole(self.memory_seconds),
            vcores: whole(self.vcore_seconds),
            further: further.map(|usage| (usage.key, whole(Some(usage.value)))).collect(),
        };
        let text = |word: &Option<Word>| Name::from(or_empty(word));
        let is_running = positive(self.finished_time).is_none();
        Ok(Summary {
            name: text(&self.name),
            user: text(&self.user),
            queue: text(&self.queue),
            kind: text(&self.application_type),
            submit_ms: whole_ms(submit_ms, "`startedTime`")?,
            launch_ms: whole_ms(positive(self.launch_time).unwrap_or(0.0), "`launchTime`")?,
            finish_ms: whole_ms(end_ms.unwrap_or(0.0), "the end of the app")?,
            is_running,
            status: if is_running { Name::default() } else { text(&self.final_status) },
            seconds,
            priority: self.priority.map(|priority| priority.0 as i32),
            partition: label(self.app_node_label_expression),
            master_partition: label(self.am_node_label_expression),
            is_unmanaged: self.unmanaged_application == Some(true),
            ..Summary::default()
        })
    }
}

/// The web page's words for "none" are in angle brackets.
fn label(written: Option<Word>) -> Option<Name> {
    written.map(|word| word.0).filter(|label| !label.is_empty() && !label.starts_with('<'))
}
