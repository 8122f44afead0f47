//! Scenario files: a cluster, a scheduler's settings and a workload. `docs/scenarios.md` has the format.

mod cluster;
mod configure;
mod edit;
mod files;
mod generate;
mod pattern;
mod queues;
mod read;
mod replay;
mod shape;
mod workload;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::files::{Home, absolute};
pub(crate) use self::files::{bundled_names, bundled_text, find_bundled};
pub use self::generate::apps::Generator;
pub use self::generate::nodes::NodeGroup;
use self::queues::Queues;
use self::read::Version;
pub use self::replay::Replay;
pub use self::shape::{Entries, Setting};
use self::shape::{Form, Many, factor, is_default, many, many_in_full};
pub use self::workload::{Source, Workload};
use super::trace::Format;
use super::{hadoop, text};
use crate::model::units::Time;
use crate::model::{Bookkeeping, Defaults, Implementation, Place, Result};

/// A cluster, a scheduler's settings and a workload: all that a run needs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The version of this format.
    pub format_version: Version,
    /// Where an editor finds the JSON Schema.
    #[serde(rename = "$schema", skip_serializing)]
    pub schema: Option<String>,
    /// What the scenario shows.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// fair, drf, fifo, capacity, capacity-fair, constrained, or one of your own; by default the configuration's.
    #[serde(skip_serializing_if = "is_default")]
    pub policy: Option<String>,
    /// Decides every random draw.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    /// How the policy keeps its state.
    #[serde(rename = "impl", skip_serializing_if = "is_default")]
    pub implementation: Implementation,
    /// Single choices of bookkeeping, over `impl`.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "read::switches")]
    pub switches: BTreeMap<String, String>,
    /// Hadoop configuration folders and files, later over earlier.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "many", serialize_with = "absolute")]
    #[schemars(with = "Many<PathBuf>")]
    pub conf: Vec<PathBuf>,
    /// What applies where nothing is set; by default `yarn` if `conf` is given, and `permissive` if not.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: Option<Defaults>,
    /// Hadoop properties, over `conf` and `queues`.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: Entries<String, Setting>,
    /// Changes to the Fair Scheduler's allocation file, by paths like `root.etl.weight`.
    #[serde(skip_serializing_if = "is_default")]
    pub allocations: Entries<String, Setting>,
    /// Turns preemption on or off in the Fair and the Capacity Scheduler.
    #[serde(skip_serializing_if = "is_default")]
    pub preemption: Option<bool>,
    /// Admit every user to every queue.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore_acls: bool,
    /// The queues under the root, by name, in place of those of `conf`. `root` holds the root's own settings.
    #[serde(skip_serializing_if = "is_default")]
    pub queues: Queues,
    /// Groups of nodes, in place of those of the traces. A bare number is a count, and a bare text a file.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "many_in_full::<Setting, _, _>")]
    #[schemars(with = "Many<Form<Form<u32, PathBuf>, NodeGroup>>")]
    pub cluster: Vec<NodeGroup>,
    /// Sources of work. A bare text is a trace file.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "many_in_full::<PathBuf, _, _>")]
    #[schemars(with = "Many<Form<PathBuf, Source>>")]
    pub workload: Vec<Source>,
    /// When the run stops; by default when nothing more can happen.
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<Time>,
    /// Apps act only at heartbeats of their own, this far apart; by default they act at once.
    #[serde(skip_serializing_if = "is_default")]
    pub master_heartbeat: Option<Time>,
    /// The time between samples of the queues.
    #[serde(skip_serializing_if = "is_default")]
    pub sample_interval: Option<Time>,
    /// Charges the scheduler's work to virtual time: nanoseconds for each count of a work counter.
    #[serde(skip_serializing_if = "is_default")]
    pub work_costs: BTreeMap<String, f64>,
    /// Multiplies the nodes of groups and the apps of generators, to study growth.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "factor")]
    pub scale: Option<f64>,
    /// Multiplies the apps of all traces and generators, on the same cluster.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "factor")]
    pub load: Option<f64>,
    /// What `yarnsim compare` sets side by side.
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<Variant>,
    /// The file that it came from.
    #[serde(skip)]
    pub home: Home,
}

/// A scenario with some values changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// What results call it.
    pub name: String,
    /// Dotted paths and their new values.
    #[serde(default)]
    pub set: serde_json::Map<String, serde_json::Value>,
}

impl Scenario {
    /// Reads a file or, if there is none by that name, a bundled scenario.
    pub fn load(name: &Path) -> Result<Self> {
        if name.exists() && !(name.is_dir() && find_bundled(name).is_ok()) {
            return Self::parse(&text::read_to_string(name)?, name);
        }
        let (path, text) = find_bundled(name)?;
        Self::parse(text, &path)
    }

    /// Reads a scenario's text as if it lay in `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let (mut scenario, home) = (read::parse(text, &Place::file(file))?, Home(Some(file.to_owned())));
        scenario.paths_mut().for_each(|path| *path = home.resolve(path));
        Ok(Self { home, ..scenario })
    }

    /// A replay of trace files. `nodes` is a number of nodes or a file of them.
    pub fn of_traces(files: Vec<PathBuf>, format: Option<Format>, nodes: Option<&str>) -> Self {
        let mut replay = Replay::from(Many(files));
        replay.format = format;
        let cluster = nodes.map(NodeGroup::of_count_or_file).into_iter().collect();
        Self { cluster, workload: vec![Source::Trace(Box::new(replay))], ..Self::default() }
    }

    /// This scenario on a file of nodes, or on a number of them. A lone group keeps all but its count.
    #[must_use]
    pub fn with_nodes(mut self, count_or_file: &str) -> Self {
        match (&mut self.cluster[..], NodeGroup::of_count_or_file(count_or_file)) {
            ([group], given) if group.files.is_empty() && given.files.is_empty() => group.count = given.count,
            (_, given) => self.cluster = vec![given],
        }
        self
    }

    /// The name of its file, or of its first trace, without the ending.
    pub fn name(&self) -> String {
        let file = self.home.0.as_ref().or_else(|| self.trace_files().next());
        let name =
            file.and_then(|file| file.file_name()).map_or("scenario".into(), |name| name.to_string_lossy());
        let name = Path::new(name.trim_end_matches(".gz").trim_end_matches(".zst"));
        name.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `impl`, with the `switches` applied.
    pub fn bookkeeping(&self) -> Result<Bookkeeping> {
        let mut bookkeeping = Bookkeeping::of(self.implementation);
        for (name, value) in &self.switches {
            bookkeeping.set(name, value)?;
        }
        Ok(bookkeeping)
    }

    /// The files on disk that a run reads: the scenario's own, its configuration, its nodes and its traces.
    pub fn input_files(&self) -> Vec<PathBuf> {
        let conf = self.conf.iter().flat_map(|path| hadoop::files(path));
        let nodes = self.cluster.iter().flat_map(|group| &group.files);
        let all = self.home.0.iter().cloned().chain(conf).chain(nodes.chain(self.trace_files()).cloned());
        all.filter(|path| bundled_text(path).is_none()).collect()
    }

    /// The JSON Schema of a scenario file.
    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    fn replays(&self) -> impl Iterator<Item = &Replay> {
        self.workload.iter().filter_map(|source| match source {
            Source::Trace(replay) => Some(&**replay),
            _ => None,
        })
    }

    fn trace_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.replays().flat_map(|replay| &replay.files)
    }

    /// Every path that it names.
    pub(crate) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let traces = self.workload.iter_mut().flat_map(|source| match source {
            Source::Trace(replay) => &mut replay.files[..],
            _ => &mut [],
        });
        self.conf.iter_mut().chain(self.cluster.iter_mut().flat_map(|group| &mut group.files)).chain(traces)
    }
}
