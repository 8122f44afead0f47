//! What a scenario says: reading it, changing it and opening it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::generate::context::Context;
use super::generate::nodes::NodeGroup;
use super::inline::Dates;
use super::layers::Layers;
use super::queue_load;
use super::queues::Queues;
use super::reloads::{QueueReload, keep_site_settings};
use super::replay::Replay;
use super::scaling;
use super::source::{Source, replays};
use super::workload::{self, Parts, Workload};
use crate::input::bundle::{BUNDLE_ROOT, absolute, bundled_text, find_bundled};
use crate::input::edit::{self, Edit};
use crate::input::json::shapes::{Entries, Form, Many, Setting, factor, is_default, many, many_in_full};
use crate::input::trace::{self, Format};
use crate::input::{hadoop, json, text};
use crate::model::units::Time;
use crate::model::{
    Bookkeeping, Catalog, Configuration, Date, Defaults, Error, Implementation, MasterSettings, Origin,
    Place, Result, When, Zone, require_known_version,
};

const FORMAT_VERSION: u64 = 1;
/// The key of an edit that stands for `--nodes`.
const NODES: &str = "nodes";

/// A cluster, a scheduler's settings and a workload: all that a run needs.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The version of this format.
    #[serde_with(skip_apply)]
    pub format_version: Version,
    /// Where an editor finds the JSON Schema.
    #[serde(rename = "$schema", skip_serializing)]
    pub schema: Option<String>,
    /// What the scenario shows.
    pub description: Option<String>,
    /// The name of a built-in policy or of one of your own; by default the configuration's.
    pub policy: Option<String>,
    /// Decides every random draw.
    pub seed: u64,
    /// How the policy keeps its state.
    #[serde(rename = "impl")]
    pub implementation: Implementation,
    /// Single choices of bookkeeping, over `impl`.
    pub switches: BTreeMap<String, String>,
    /// Hadoop configuration folders and files, later over earlier.
    #[serde(deserialize_with = "many", serialize_with = "absolute")]
    #[schemars(with = "Many<PathBuf>")]
    pub conf: Vec<PathBuf>,
    /// What applies where nothing is set; by default `yarn` if `conf` is given, and `permissive` if not.
    pub defaults: Option<Defaults>,
    /// Hadoop properties, over `conf` and `queues`.
    pub settings: Entries<String, Setting>,
    /// Changes to the Fair Scheduler's allocation file, by paths like `root.etl.weight`.
    pub allocations: Entries<String, Setting>,
    /// Sets Hadoop's properties that turn preemption on or off.
    pub preemption: Option<bool>,
    /// Admit every user to every queue.
    pub ignore_acls: bool,
    /// The queues under the root, by name, in place of those of `conf`. `root` holds the root's own settings.
    pub queues: Queues,
    /// New queues for the scheduler while it runs.
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<QueueReload>")]
    pub reloads: Vec<QueueReload>,
    /// Groups of nodes, in place of those of the traces. A bare number is a count, and a bare text a file.
    #[serde(deserialize_with = "many_in_full::<Setting, _, _>")]
    #[schemars(with = "Many<Form<Form<u32, PathBuf>, NodeGroup>>")]
    pub cluster: Vec<NodeGroup>,
    /// Sources of work. A bare text is a trace file.
    #[serde(deserialize_with = "many_in_full::<PathBuf, _, _>")]
    #[schemars(with = "Many<Form<PathBuf, Source>>")]
    pub workload: Vec<Source>,
    /// The date of time 0; by default that of the traces.
    pub start: Option<Date>,
    /// Dates are shown in this time zone, and those that name none are read in it.
    pub zone: Option<Zone>,
    /// When the run stops; by default when nothing more can happen.
    pub end: Option<When>,
    /// Apps act only at heartbeats of their own, this far apart; by default they act at once.
    pub master_heartbeat: Option<Time>,
    /// Hadoop's and Spark's settings for the masters of MapReduce and Spark apps, over each app's own.
    #[schemars(with = "Entries<String, Setting>")]
    pub master_settings: MasterSettings,
    /// The time between samples of the queues.
    pub sample_interval: Option<Time>,
    /// Charges the scheduler's work to simulated time: nanoseconds for each count of a work counter.
    pub work_costs: BTreeMap<String, f64>,
    /// Multiplies the nodes of groups and the apps of generators, to study growth.
    #[serde(deserialize_with = "factor")]
    pub scale: Option<f64>,
    /// Multiplies the apps of all traces and generators, on the same cluster.
    #[serde(deserialize_with = "factor")]
    pub load: Option<f64>,
    /// Multiplies the apps that ask for each of these queues, or for one below it.
    pub queue_load: BTreeMap<String, f64>,
    /// What `yarnsim compare` sets side by side.
    pub variants: Vec<Variant>,
    /// The file that it came from.
    #[serde(skip)]
    pub home: Option<PathBuf>,
}

/// A scenario with some values changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Variant {
    /// What results call it.
    pub name: String,
    /// Dotted paths and their new values.
    #[serde(default)]
    pub set: Map<String, Value>,
}

/// The version of the scenario format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(inline)]
pub struct Version(u64);

impl Default for Version {
    fn default() -> Self {
        Self(FORMAT_VERSION)
    }
}

impl TryFrom<u64> for Version {
    type Error = Error;

    fn try_from(version: u64) -> Result<Self> {
        require_known_version(version, FORMAT_VERSION).map(|()| Self::default())
    }
}

/// Enough of a scenario to tell whether its other keys can be understood.
#[derive(Deserialize)]
struct Header {
    #[serde(default, rename = "format_version")]
    _version: Version,
}

impl Scenario {
    /// Reads a file or, if there is none by that name, a bundled scenario. `-` is standard input, and its paths
    /// are relative to the working folder.
    pub fn load(name: &Path) -> Result<Self> {
        if name == "-" {
            let scenario = Self::parse(&text::read_to_string("/dev/stdin")?, "standard input".as_ref())?;
            return Ok(Self { home: None, ..scenario });
        }
        if name.exists() && !name.is_dir() {
            return Self::parse(&text::read_to_string(name)?, name);
        }
        let (path, text) = find_bundled(name).map_err(|unknown| match name.is_dir() {
            true => Error::io(name, "this is a folder, not a scenario").help(
                "a folder of traces goes to --trace, one of Hadoop's files to --conf, and one of results to `yarnsim report`",
            ),
            false => unknown,
        })?;
        Self::parse(text, &path)
    }

    /// Reads a scenario's text as if it lay in `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        let place = Place::file(file);
        json::size::check_document(text).map_err(|error| error.at(&place))?;
        let plain = json::plain(text);
        if plain.trim_ascii().is_empty() {
            return Err(place
                .error("the file is empty")
                .help("`yarnsim init` writes a scenario to start from"));
        }
        let values =
            serde_json::Deserializer::from_str(&plain).into_iter::<IgnoredAny>().map_while(Result::ok);
        if !plain.trim_ascii_start().starts_with('{') || values.take(2).count() > 1 {
            return Err(place
                .error("a scenario is one JSON object")
                .help("to replay a trace, use `--trace FILE`"));
        }
        json::parse::<Header>(text, &place)?;
        let mut scenario = Self { home: Some(file.to_owned()), ..json::parse(text, &place)? };
        scenario.paths_mut().for_each(|path| *path = beside(Some(file), path));
        scenario.checked().map_err(|error| json::locate(error, text, &place))
    }

    /// Reads the autoscalers' files, and tries the parts that are kept as they were written.
    fn checked(mut self) -> Result<Self> {
        scaling::settle(&mut self.cluster)?;
        for (index, source) in self.workload.iter().enumerate() {
            let events = source.inline_events(Dates::NotYetKnown, Origin::default(), &Catalog::default());
            events.map_err(|error| error.within(format!("workload.{index}.events")))?;
        }
        self.bookkeeping().map(|_| self)
    }

    /// A replay of trace files. `nodes` is a number of nodes or a file of them.
    pub fn of_traces(files: Vec<PathBuf>, format: Option<Format>, nodes: Option<&str>) -> Self {
        let mut replay = Replay::from(Many(files));
        replay.format = format;
        let cluster = nodes.map(NodeGroup::of_count_or_file).into_iter().collect();
        Self { cluster, workload: vec![Source::Trace(Box::new(replay))], ..Self::default() }
    }

    /// The configuration with which the first of its traces that names one was imported.
    pub(crate) fn imported_conf(&self) -> Vec<PathBuf> {
        let files = replays(&self.workload).flat_map(|it| it.files.iter().map(|file| (file, it.format)));
        files
            .map(|(file, format)| trace::imported_conf(file, format))
            .find(|conf| !conf.is_empty())
            .unwrap_or_default()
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

    /// This scenario with one value changed, such as `cluster.0.count`, `queues.etl.weight`,
    /// `allocations.root.etl.weight` or `yarn.scheduler.fair.preemption`. `null` removes the value.
    /// A relative file is looked for beside the scenario, and then in the working folder.
    pub fn with(&self, path: &str, value: Value) -> Result<Self> {
        self.with_values(&Map::from_iter([(path.to_owned(), value)]))
    }

    /// This scenario as one of its variants has it.
    pub fn with_variant(&self, variant: &Variant) -> Result<Self> {
        let index = self.variants.iter().position(|own| own == variant);
        self.with_values(&variant.set).map_err(|error| {
            let error = error.about(format!("in the variant `{}`", variant.name));
            self.locate(index.into_iter().fold(error, |error, index| error.within(index).within("variants")))
        })
    }

    /// This scenario with an edit from a command line, where a relative file lies in the working folder.
    pub fn with_edit(&self, edit: &Edit) -> Result<Self> {
        if edit.path == NODES {
            return Ok(self.clone().with_nodes(&edit.text));
        }
        let changed = Self { home: self.home.clone(), ..edit.applied_to(self)? };
        changed.checked()
    }

    /// The same for the text `PATH=VALUE`.
    pub fn with_text(&self, assignment: &str) -> Result<Self> {
        self.with_edit(&assignment.parse()?)
    }

    /// This scenario with the model of each trace changed by settings such as `swim.block=128m`.
    pub fn with_model(mut self, settings: &[String]) -> Result<Self> {
        if !settings.is_empty() && replays(&self.workload).next().is_none() {
            return Err(Error::new("--model says how to read a trace, and the workload has none"));
        }
        for source in &mut self.workload {
            if let Source::Trace(replay) = source {
                replay.model = replay.model.with_settings(settings)?;
            }
        }
        Ok(self)
    }

    fn with_values(&self, changes: &Map<String, Value>) -> Result<Self> {
        let mut changed = Self { home: self.home.clone(), ..edit::with_values(self, changes)? };
        let exists = |path: &Path| path.exists() || bundled_text(path).is_some();
        for path in changed.paths_mut() {
            let beside = beside(self.home.as_deref(), path);
            if exists(&beside) || !exists(path) {
                *path = beside;
            }
        }
        changed.checked()
    }

    /// The files of `conf`, with `queues`, `preemption`, `allocations` and `settings` laid over them in turn.
    pub fn configuration(&self, catalog: &Catalog) -> Result<Configuration> {
        self.configure(catalog).map_err(|error| self.locate(error))
    }

    fn configure(&self, catalog: &Catalog) -> Result<Configuration> {
        let &Self { ref conf, defaults, ignore_acls, ref queues, ref allocations, preemption, .. } = self;
        let layers =
            Layers { conf, defaults, ignore_acls, queues, allocations, preemption, settings: &self.settings };
        layers.read(&self.place(), catalog)
    }

    /// Opens the cluster and the workload. Within a millisecond, the cluster's events go first and
    /// then the reloads and each source's in turn.
    pub fn events(&self, configuration: &Configuration, catalog: &Catalog) -> Result<Workload> {
        self.events_for(true, configuration, catalog)
    }

    /// The same for a policy. One that takes no constraints gets none from traces, and its generated
    /// nodes get no `host` and `rack` attributes.
    pub fn events_for(
        &self,
        takes_constraints: bool,
        configuration: &Configuration,
        catalog: &Catalog,
    ) -> Result<Workload> {
        let context = Context {
            takes_constraints,
            seed: self.seed,
            scale: self.scale.unwrap_or(1.0),
            load: self.load.unwrap_or(1.0),
            zone: self.zone.as_ref(),
            calendar: None,
            end_ms: None,
            origin: Origin { file: catalog.file(&self.place()), line: 0 },
            catalog,
        };
        let reloads = self.reloads.iter().enumerate().map(|(index, written)| {
            let reload = written.reload(index, || self.reconfigured(&written.set, configuration, catalog));
            Ok((written, reload.map_err(|error| error.within(index).within("reloads"))?))
        });
        let Self { cluster, workload: sources, master_settings, .. } = self;
        let parts =
            |reloads| Parts { cluster, sources, reloads, master_settings, start: self.start, end: self.end };
        let opened = reloads.try_collect().and_then(|all| workload::open(parts(all), configuration, context));
        let loaded = |all: Workload| {
            Ok(Workload { events: queue_load::apply(all.events, &self.queue_load, self.seed)?, ..all })
        };
        opened.and_then(loaded).map_err(|error| self.locate(error))
    }

    /// The configuration after a reload that changes these values.
    fn reconfigured(
        &self,
        set: &Map<String, Value>,
        first: &Configuration,
        catalog: &Catalog,
    ) -> Result<Configuration> {
        // Both go through JSON, which spells their paths alike.
        let bare = Self { reloads: Vec::new(), ..self.clone() };
        let (same, changed) = (bare.with_values(&Map::new())?, bare.with_values(set)?);
        let Self { queues, allocations, settings, .. } = changed.clone();
        if changed != (Self { queues, allocations, settings, ..same }) {
            return Err(Error::new("a reload can set only `queues`, `allocations` and `settings`"));
        }
        let mut configuration =
            changed.configure(catalog).map_err(|error| error.about("after this reload"))?;
        keep_site_settings(first, &mut configuration, catalog);
        Ok(configuration)
    }

    fn place(&self) -> Place {
        self.home.as_ref().map(Place::file).unwrap_or_default()
    }

    /// Places an error in the scenario's file, and at its key unless that part has been changed since.
    fn locate(&self, error: Error) -> Error {
        let top_key = error.key().split('.').next().filter(|key| !key.is_empty());
        let part = |scenario: &Self| serde_json::to_value(scenario).ok()?.get(top_key?).cloned();
        let unchanged =
            top_key.and(self.home.as_ref()).filter(|file| text::is_rereadable(file)).and_then(|file| {
                let text = text::read_to_string(file).ok()?;
                (part(&Self::parse(&text, file).ok()?)? == part(self)?).then_some(text)
            });
        match unchanged {
            Some(text) => json::locate(error, &text, &self.place()),
            None => error.at(&self.place()),
        }
    }

    /// The name of its file, or of its first trace, without the ending.
    pub fn name(&self) -> String {
        let file = self.home.as_ref().or_else(|| self.trace_files().next());
        let name =
            file.and_then(|file| file.file_name()).map_or("scenario".into(), |name| name.to_string_lossy());
        let name = Path::new(name.trim_end_matches(".gz").trim_end_matches(".zst"));
        name.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `impl`, with the `switches` applied.
    pub fn bookkeeping(&self) -> Result<Bookkeeping> {
        let mut bookkeeping = Bookkeeping::of(self.implementation);
        for (name, value) in &self.switches {
            bookkeeping.set(name, value).map_err(|error| error.within(name).within("switches"))?;
        }
        Ok(bookkeeping)
    }

    /// The files on disk that a run reads: the scenario's own, its configuration, its nodes, its traces and
    /// what those reload. That takes a pass over each event trace.
    pub fn input_files(&self) -> Vec<PathBuf> {
        [self.named_files(), self.files_that_traces_reload()].concat()
    }

    /// Those that are there, since a window may leave a reload out.
    pub(crate) fn files_that_traces_reload(&self) -> Vec<PathBuf> {
        let files = replays(&self.workload).flat_map(|it| it.files.iter().map(|file| (file, it.format)));
        let reloaded = files.flat_map(|(file, format)| trace::reloaded_files(file, format));
        reloaded.unique().filter(|file| file.is_file()).collect()
    }

    /// The input files that it names itself.
    pub(crate) fn named_files(&self) -> Vec<PathBuf> {
        let reloaded = self.reloads.iter().flat_map(|reload| &reload.conf);
        let reloaded = reloaded.chain(self.workload.iter().flat_map(Source::reloaded_files));
        let conf = self.conf.iter().chain(reloaded).flat_map(|path| hadoop::files(path));
        let nodes = self.cluster.iter().flat_map(|group| &group.files);
        let all = self.home.iter().cloned().chain(conf).chain(nodes.chain(self.trace_files()).cloned());
        all.filter(|path| bundled_text(path).is_none()).collect()
    }

    /// The JSON Schema of a scenario file.
    pub fn json_schema() -> Value {
        schemars::schema_for!(Self).to_value()
    }

    fn trace_files(&self) -> impl Iterator<Item = &PathBuf> {
        replays(&self.workload).flat_map(|replay| &replay.files)
    }

    /// Every path that it names.
    pub(crate) fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let nodes = self.cluster.iter_mut().flat_map(NodeGroup::paths_mut);
        let work = self.workload.iter_mut().flat_map(Source::paths_mut);
        let reloads = self.reloads.iter_mut().flat_map(|reload| &mut reload.conf);
        self.conf.iter_mut().chain(nodes).chain(work).chain(reloads)
    }
}

/// A path as a scenario in the file `home` means it.
fn beside(home: Option<&Path>, path: &Path) -> PathBuf {
    let folder = home.and_then(Path::parent).filter(|_| !path.starts_with(BUNDLE_ROOT));
    folder.unwrap_or(Path::new("")).join(path)
}
