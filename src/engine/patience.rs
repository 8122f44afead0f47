//! How long a run with nothing else to come waits for a quiet policy.

use super::cluster::Cluster;
use super::policy::{Interest, Traits};
use super::resource_manager::ResourceManager;
use crate::model::figures::time_ms;
use crate::model::{Ending, Millis};

const USUAL_MS: Millis = 60_000;
/// Each node's heartbeats must be delivered meanwhile, so this time is shared out among the nodes.
const LONG_NODE_MS: Millis = 200_000_000;
/// From ten minutes to a day.
const LONG_MS: [Millis; 2] = [600_000, 86_400_000];

pub(super) struct Patience {
    pub wait_ms: Millis,
    is_long: bool,
}

impl Patience {
    pub fn of(traits: &Traits) -> Self {
        Self { wait_ms: traits.patience_ms.unwrap_or(USUAL_MS), is_long: false }
    }

    /// How the run ends, if it does, now that the wait is over. A policy that has promised nothing and could
    /// place a container may be acting on time alone. It gets a long wait, and after that the run has no answer.
    #[cold]
    pub fn run_out(&mut self, manager: &mut ResourceManager) -> Option<Ending> {
        let may_act_on_time = manager.traits.patience_ms.is_none()
            && manager.unmetered(|cluster, policy| matches!(policy.interest(cluster), Interest::Always));
        let cluster = &manager.cluster;
        let Some(app) = may_act_on_time.then(|| app_that_fits(cluster)).flatten() else {
            return Some(Ending::Settled);
        };
        if std::mem::replace(&mut self.is_long, true) {
            let (policy, quiet) = (&manager.policy_name, time_ms(self.wait_ms as f64));
            cluster.catalog().note(format!(
                "policy `{policy}` placed nothing for {quiet}, though app `{app}` fits a node, so the run was cut off"
            ));
            return Some(Ending::CutOff);
        }
        self.wait_ms = (LONG_NODE_MS / cluster.node_count() as Millis).clamp(LONG_MS[0], LONG_MS[1]);
        None
    }
}

/// The name of an app that asks for something for which a node has room.
fn app_that_fits(cluster: &Cluster) -> Option<&str> {
    let mut requests =
        cluster.apps().flat_map(|(_, app)| app.open_requests().map(move |(_, one)| (app, one)));
    let fitting = requests.find(|(_, request)| {
        cluster.nodes_with_room(&request.size).any(|(id, node)| request.allows(id, node))
    });
    fitting.map(|(app, _)| app.spec.name.as_str())
}
