//! Which variants to set side by side.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::engine::Traits;
use crate::input::hadoop;
use crate::input::scenario::{Edit, Scenario};
use crate::model::{Catalog, Configuration, Error, Implementation, Result, SWITCHES};
use crate::record::Summary;
use crate::record::comparison::VariantResult;

const IMPLEMENTATIONS: [(&str, Implementation); 2] =
    [("naive", Implementation::Naive), ("incremental", Implementation::Incremental)];

/// A variant, ready to run.
#[derive(Clone, Debug)]
pub(crate) struct Contender {
    pub name: String,
    pub scenario: Scenario,
    /// Its policy's, once the study has been checked.
    pub traits: Traits,
    /// What the reader must know about how it was put together.
    pub note: Option<String>,
}

/// What to compare, and how: the flags of `yarnsim compare`.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "What to compare [default: the scenario's variants, or naive and incremental]")]
pub struct Method {
    /// Changes as for --set or --switch; or `naive`, `incremental` or a variant's name. May be repeated
    #[arg(long = "variant", value_name = "NAME:KEY=VALUE,...")]
    pub variants: Vec<String>,
    /// A variant for each of these policies
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "policy")]
    pub policies: Vec<String>,
    /// A variant for each of these Hadoop configurations; one may be several files or folders, later over earlier
    #[arg(long, value_name = "[NAME=]DIR|FILE,...", num_args = 1..)]
    pub confs: Vec<PathBuf>,
    /// Show how each user fares, as well as each queue
    #[arg(long)]
    pub by_user: bool,
    /// Time the scheduler even if no two variants have the same rules; --repeats, --growth, --scales and
    /// --every-heartbeat imply it
    #[arg(long)]
    pub timed: bool,
    /// Timed runs of each variant [default: up to 30, as fit in a few seconds]
    #[arg(long, value_name = "N")]
    pub repeats: Option<NonZeroU16>,
    /// Measure growth, at 1/8, 1/4, 1/2 and all of the scenario's size
    #[arg(long, conflicts_with = "scales")]
    pub growth: bool,
    /// Measure growth, at these factors on the scenario's size
    #[arg(long, value_name = "FACTOR,...", value_delimiter = ',')]
    pub scales: Vec<f64>,
    /// Skip the heartbeats that can change nothing; the decisions are the same [default: if they are very many]
    #[arg(long)]
    pub skip_idle: bool,
    /// Deliver and time those heartbeats, however many they are
    #[arg(long, conflicts_with = "skip_idle")]
    pub every_heartbeat: bool,
}

impl Contender {
    fn new(name: impl Into<String>, scenario: Scenario) -> Self {
        Self {
            name: name.into(),
            scenario: Scenario { variants: Vec::new(), ..scenario },
            traits: Traits::default(),
            note: None,
        }
    }

    /// Whether only bookkeeping sets the two apart. Once work takes simulated time, that changes decisions too.
    pub fn must_decide_like(&self, other: &Self) -> bool {
        self.scenario.work_costs.is_empty() && rules(&self.scenario) == rules(&other.scenario)
    }

    /// What an untimed run of it tells.
    pub fn result(&self, run: Summary) -> VariantResult {
        VariantResult {
            name: self.name.clone(),
            policy: run.policy,
            calendar: run.calendar,
            outcome: run.outcome,
            changes: None,
            scheduler_ns: None,
            works_in_rounds: self.traits.works_in_rounds,
            heartbeats: run.heartbeat_latency_ns.count,
            latency_ns: None,
            speedup: None,
            heartbeat_speedup: None,
            work: run.work,
            heartbeat_work: run.heartbeat_work,
            timeline: Vec::new(),
            distribution: Vec::new(),
            growth: None,
            notes: self.note.iter().cloned().chain(run.notes).collect(),
            skipped: run.skipped,
            scenario: run.repeat.scenario,
        }
    }

    /// Says which variant an error is about.
    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("in the variant `{}`", self.name))
    }
}

/// A scenario without its bookkeeping and its prose: all that may bear on a decision.
pub(crate) fn rules(scenario: &Scenario) -> Scenario {
    let Scenario { implementation, switches, description, variants, .. } = Scenario::default();
    Scenario { implementation, switches, description, variants, ..scenario.clone() }
}

/// The chosen variants, or else the scenario's, or else naive and incremental. A lone one is set
/// against the scenario as it stands.
pub(crate) fn contenders(base: &Scenario, method: &Method) -> Result<Vec<Contender>> {
    let mut all: Vec<_> = method.variants.iter().map(|text| parse(base, text)).try_collect()?;
    for name in method.policies.iter().map(|name| name.trim()) {
        all.push(Contender::new(name, Scenario { policy: Some(name.to_owned()), ..base.clone() }));
    }
    for text in &method.confs {
        let (name, conf) = layers(text)?;
        let note = still_fair(&conf).filter(|_| base.policy.is_none());
        let scenario = Scenario { conf, queues: Default::default(), ..base.clone() };
        all.push(Contender { note, ..Contender::new(name, scenario) });
    }
    if all.is_empty() {
        for variant in &base.variants {
            all.push(Contender::new(&variant.name, base.with_variant(variant)?));
        }
    }
    match all.len() {
        0 => all.extend(IMPLEMENTATIONS.map(|known| implemented(base, known))),
        1 => all.insert(0, Contender::new("unchanged", base.clone())),
        _ => {}
    }
    if all.iter().any(|one| one.name.is_empty()) {
        return Err(Error::new("a variant has no name"));
    }
    let twice = all.iter().map(|one| &one.name).duplicates().next().cloned();
    twice.map_or(Ok(all), |name| Err(Error::new(format!("two variants are named `{name}`"))))
}

/// Reads `[NAME=]PATH,...`. A path that exists is taken whole, whatever is in its name.
fn layers(given: &Path) -> Result<(String, Vec<PathBuf>)> {
    let Some(text) = given.to_str().filter(|_| !given.exists()) else {
        return Ok((given.to_string_lossy().into_owned(), vec![given.to_owned()]));
    };
    let is_path = |text: &str| text.split(',').all(|path| Path::new(path).exists());
    let (name, paths) = text.split_once('=').filter(|_| !is_path(text)).unwrap_or((text, text));
    if paths.split(',').any(str::is_empty) {
        return Err(Error::new(format!("--confs `{text}`: a path is missing"))
            .help("join one variant's files with commas and no blanks, as in new=conf,converted"));
    }
    Ok((name.to_owned(), paths.split(',').map(PathBuf::from).collect()))
}

/// A converter's queues, laid over the old files without its `yarn-site.xml`, would change nothing unnoticed.
fn still_fair(conf: &[PathBuf]) -> Option<String> {
    // What is wrong with a file is said when the variant is prepared.
    let properties = |paths| Some(hadoop::load(paths, &Catalog::default()).ok()?.properties);
    properties(conf.get(1..)?)?.get("yarn.scheduler.capacity.root.queues")?;
    let class = properties(conf)?.remove(Configuration::SCHEDULER_CLASS)?;
    class.value.trim().ends_with("FairScheduler").then(|| {
        let cause = format!("{} names the Fair Scheduler", class.place);
        format!(
            "the Capacity Scheduler's queues are not used, since {cause}; add the converter's yarn-site.xml"
        )
    })
}

fn implemented(base: &Scenario, (name, implementation): (&str, Implementation)) -> Contender {
    Contender::new(name, Scenario { implementation, ..base.clone() })
}

fn parse(base: &Scenario, text: &str) -> Result<Contender> {
    let (name, changes) = match text.split_once(':').filter(|(name, _)| !name.contains('=')) {
        Some((name, changes)) => (name.trim(), changes),
        None if text.contains('=') => (text, text),
        None => return named(base, text.trim()),
    };
    let mut contender = Contender::new(name, base.clone());
    for assignment in assignments(changes) {
        let mut edit: Edit = assignment.parse().map_err(|error| contender.blame(error))?;
        if SWITCHES.iter().any(|switch| switch.name == edit.path) {
            edit.path.insert_str(0, "switches.");
        }
        contender.scenario = contender.scenario.with_edit(&edit).map_err(|error| contender.blame(error))?;
    }
    Ok(contender)
}

fn named(base: &Scenario, name: &str) -> Result<Contender> {
    if let Some(variant) = base.variants.iter().find(|variant| variant.name == name) {
        return Ok(Contender::new(name, base.with_variant(variant)?));
    }
    if let Some((_, found)) = IMPLEMENTATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(implemented(base, (name, *found)));
    }
    let own = base.variants.iter().map(|variant| variant.name.as_str());
    let known = own.chain(IMPLEMENTATIONS.map(|(known, _)| known)).sorted().dedup();
    Err(Error::new(format!("`{name}` is neither a variant's name nor like NAME:KEY=VALUE"))
        .expecting(name, known))
}

/// Splits at the commas that start another `KEY=VALUE`, so that a value may hold commas of its own.
fn assignments(changes: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for piece in changes.split(',').filter(|piece| !piece.trim().is_empty()) {
        let within_quotes = |last: &str| last.matches('"').count() % 2 == 1;
        match found.last_mut().filter(|last| !piece.contains('=') || within_quotes(last)) {
            Some(last) => last.extend([",", piece]),
            None => found.push(piece.trim_start().to_owned()),
        }
    }
    found
}

#[test]
fn a_value_keeps_its_own_commas() {
    let found = assignments(r#"a=[1,2], b="memory-mb=1, vcores=2",c=3,"#);
    assert_eq!(found, ["a=[1,2]", r#"b="memory-mb=1, vcores=2""#, "c=3"]);
}
