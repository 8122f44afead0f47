//! The constrained policy, through the library as a user calls it.

mod cancelling;
mod cost;
mod matching;
mod pace;
mod preemption;
mod properties;

use yarnsim::harness::{Harness, Replay, Workload};
use yarnsim::model::{
    AppSpec, Configuration, Constraint, Durations, EventKind, Millis, NodeSpec, Placement, Property,
    Resources, StageSpec,
};
use yarnsim::policy::Registry;

const MINUTE_MS: Millis = 60_000;

fn harness() -> Harness {
    Harness::new(Registry::default(), "constrained")
}

/// Settings written like `batch-size=1 preemption=false`.
fn configuration(settings: &str) -> Configuration {
    let property = |(name, value): (&str, &str)| {
        (format!("yarnsim.constrained.{name}"), Property { value: value.to_owned(), ..Property::default() })
    };
    let properties = settings.split_whitespace().filter_map(|setting| setting.split_once('=')).map(property);
    Configuration { properties: properties.collect(), ..Configuration::default() }
}

/// A host of 8 vcores and 16 GB, with attributes written like `rack=r1 disk=ssd`.
fn host(name: &str, attributes: &str) -> NodeSpec {
    let mut node = NodeSpec::new(name, Resources::new(16_384, 8));
    let written = attributes.split_whitespace().filter_map(|attribute| attribute.split_once('='));
    node.attributes =
        written.chain([("host", name)]).map(|(name, value)| (name.into(), value.into())).collect();
    node
}

/// An app of the user `ads` whose tasks take 1 vcore and 1 GB for ever. Constraints are written like
/// `disk=ssd;rack=limit:1`.
fn app(name: &str, tasks: u32, constraints: &str) -> AppSpec {
    let written = constraints.split(';').filter_map(|constraint| constraint.split_once('='));
    let constraints = written.map(|(name, text)| Constraint::parse(name, text).unwrap()).collect();
    let mut stage = StageSpec::new(tasks, Resources::new(1024, 1), Durations::Forever);
    stage.placement = Some(Box::new(Placement { constraints, ..Placement::default() }));
    AppSpec { user: "ads".into(), stages: [stage].into(), ..AppSpec::new(name) }
}

fn sized(mut app: AppSpec, vcores: i64, memory_gb: i64) -> AppSpec {
    app.stages[0].resources = Resources::new(1024 * memory_gb, vcores);
    app
}

fn lasting(mut app: AppSpec, duration_ms: Millis) -> AppSpec {
    app.stages[0].durations = Durations::Same(duration_ms);
    app
}

/// A workload written by hand.
#[derive(Default)]
struct Story(Vec<(Millis, EventKind)>);

impl Story {
    fn on(hosts: impl IntoIterator<Item = NodeSpec>) -> Self {
        Self(hosts.into_iter().map(|host| (0, EventKind::NodeAdd(Box::new(host)))).collect())
    }

    fn then(mut self, at_ms: Millis, event: EventKind) -> Self {
        self.0.push((at_ms, event));
        self
    }

    fn submit(self, at_ms: Millis, app: AppSpec) -> Self {
        self.then(at_ms, EventKind::AppSubmit(Box::new(app)))
    }

    /// Runs it in every form, and checks that they agree.
    fn run(self, settings: &str) -> Replay {
        harness().check(&Workload::of(self.0), &configuration(settings))
    }
}

/// The time and the host of each of an app's decisions of one kind.
fn rows<'a>(replay: &'a Replay, action: &str, app: &str) -> Vec<(Millis, &'a str)> {
    let cells = replay.decisions.iter().map(|row| row.split(',').collect::<Vec<_>>());
    cells
        .filter(|cells| cells[1..3] == [action, app])
        .map(|cells| (cells[0].parse().unwrap(), cells[4]))
        .collect()
}

fn hosts_of<'a>(replay: &'a Replay, app: &str) -> Vec<&'a str> {
    rows(replay, "allocate", app).into_iter().map(|(_, host)| host).collect()
}

fn starts_ms(replay: &Replay, app: &str) -> Vec<Millis> {
    rows(replay, "allocate", app).into_iter().map(|(at_ms, _)| at_ms).collect()
}
