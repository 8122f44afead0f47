//! Teaches how to add a policy of your own, with a setting, a counter and two forms, and get the
//! whole command line for it. The app that holds the least memory goes first.
//!
//!     cargo run --release --example least_memory -- compare quickstart --policy least-memory

use std::process::ExitCode;

use yarnsim::engine::{Actions, AppId, Change, Cluster, Interest, NodeId, Policy, RequestId, Table, Traits};
use yarnsim::model::{Counter, Implementation, Result};
use yarnsim::policy::{OrderedSet, Registry, Setup};

fn main() -> ExitCode {
    yarnsim::cli::main(Registry::default().with("least-memory", build))
}

/// Requests that were tried on a node and could not run there.
const MISFITS: Counter = Counter::own(0);

/// Makes the policy for one run.
pub fn build(setup: Setup<'_>) -> Result<Box<dyn Policy>> {
    // The user is then told of any other key under this prefix, such as a misspelt one.
    setup.settings.claim("yarnsim.least-memory.");
    let per_heartbeat = setup.settings.integer("yarnsim.least-memory.per-heartbeat")?.unwrap_or(u32::MAX);
    let line = (setup.bookkeeping.base == Implementation::Incremental).then(Line::default);
    Ok(Box::new(LeastMemory { per_heartbeat, line }))
}

struct LeastMemory {
    /// The most containers to start in one heartbeat.
    per_heartbeat: u32,
    /// Only the incremental form has one.
    line: Option<Line>,
}

/// The rule that both forms share: least memory first, then oldest.
type Turn = (i64, u32, AppId);

fn turn(cluster: &Cluster, id: AppId) -> Turn {
    cluster.work().count(Counter::USAGE_READS);
    let app = cluster.app(id);
    (app.usage.memory_mb(), app.order, id)
}

/// The first request that can run on the node, of the first app that has one.
fn choose<'a>(
    cluster: &Cluster,
    id: NodeId,
    turns: impl Iterator<Item = &'a Turn>,
) -> Option<(AppId, RequestId)> {
    let node = cluster.node(id);
    for &(.., app) in turns {
        cluster.work().count(Counter::APPS_SCANNED);
        for (request_id, request) in cluster.app(app).open_requests() {
            if request.size.fits_in(&node.free) && request.allows(id, node) {
                return Some((app, request_id));
            }
            cluster.work().count(MISFITS);
        }
    }
    None
}

/// The apps that want containers, kept in order.
#[derive(Default)]
struct Line {
    turns: OrderedSet<Turn>,
    turn_of: Table<AppId, Option<Turn>>,
}

impl LeastMemory {
    /// To be called whenever an app's usage or requests have changed.
    fn refile(&mut self, cluster: &Cluster, app: AppId) {
        let Some(line) = &mut self.line else { return };
        let new = (!cluster.app(app).open().is_empty()).then(|| turn(cluster, app));
        if let Some(old) = std::mem::replace(line.turn_of.entry(app), new) {
            line.turns.remove(&old, cluster.work());
        }
        if let Some(new) = new {
            line.turns.insert(new, cluster.work());
        }
    }
}

impl Policy for LeastMemory {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        for _ in 0..self.per_heartbeat {
            let chosen = match &self.line {
                Some(line) => choose(actions, node, line.turns.iter()),
                None => {
                    let mut turns: Vec<_> = actions.apps().map(|(app, _)| turn(actions, app)).collect();
                    turns.sort_unstable();
                    choose(actions, node, turns.iter())
                }
            };
            let Some((app, request)) = chosen else { break };
            actions.allocate(app, request, node)?;
            self.refile(actions, app);
        }
        Ok(())
    }

    fn notify(&mut self, cluster: &Cluster, change: Change) {
        match change {
            Change::Requested(app) | Change::AttemptEnded { app, .. } => self.refile(cluster, app),
            Change::Released(container) => self.refile(cluster, cluster.container(container).app),
            _ => {}
        }
    }

    /// Lets the engine skip the heartbeats that can change nothing.
    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        if self.line.as_ref().is_some_and(|line| line.turns.is_empty()) {
            Interest::Nothing
        } else {
            Interest::AnyNode
        }
    }

    fn traits(&self) -> Traits {
        Traits { counters: vec!["misfits".to_owned()], ..Traits::default() }
    }
}
