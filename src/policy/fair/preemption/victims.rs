//! `FSPreemptionThread.identifyContainersToPreempt`: searching the nodes for containers to take.

use smallvec::SmallVec;

use super::claims::Claims;
use super::marks::Marks;
use crate::engine::{AppId, Cluster, ContainerId, NodeId, Table};
use crate::model::{Counter, Resources};
use crate::policy::fair::rules::starvation::{less, may_preempt};
use crate::policy::fair::state::View;

pub type Victims = SmallVec<[ContainerId; 8]>;

/// In place of a number of masters: no victims on the node make enough room.
const HOPELESS: usize = usize::MAX;

/// The nodes on which a round has found no container that may be taken. Marks only take away, so that holds for
/// the rest of the round, and for every size.
#[derive(Debug, Default)]
pub struct Barren {
    round: u64,
    /// The round in which a node was found so, and whether it had any container that was not marked.
    nodes: Table<NodeId, (u64, bool)>,
    /// The same for an attempt that can spare no container of this size.
    attempts: Table<AppId, (u64, Resources)>,
}

impl Barren {
    pub fn begin_round(&mut self) {
        self.round += 1;
    }
}

/// What the searches of one round for one size have learnt.
#[derive(Default)]
pub struct Search {
    pub size: Resources,
    /// How many nodes have been looked at.
    reached: usize,
    /// Those of them that may yet make enough room, each with the fewest masters that this could take.
    hopeful: Vec<(NodeId, usize)>,
    /// Whether it found no victim, and none has been marked since.
    pub is_fruitless: bool,
}

impl Search {
    pub fn new(size: &Resources) -> Self {
        Self { size: size.clone(), ..Self::default() }
    }

    /// The first node whose victims include no master, or failing that the first with the fewest.
    pub fn next(
        &mut self,
        view: View<'_>,
        nodes: &[NodeId],
        (marks, claims): (&Marks, &Claims),
        barren: &mut Barren,
    ) -> Option<(NodeId, Victims)> {
        let (mut best, mut fewest_masters) = (None, usize::MAX);
        let mut examine = |node, least_masters: &mut usize| {
            if *least_masters < fewest_masters {
                let (victims, suffice) = victims_on(view, (marks, claims), barren, node, &self.size);
                let masters =
                    victims.iter().filter(|&&victim| view.cluster.container(victim).is_master()).count();
                if (masters > 0 || !suffice) && can_only_shrink(view.cluster, node, &victims) {
                    *least_masters = if suffice { 1 } else { HOPELESS };
                }
                if suffice && masters < fewest_masters {
                    (best, fewest_masters) = (Some((node, victims)), masters);
                }
            }
            fewest_masters == 0
        };
        let mut is_over = false;
        self.hopeful.retain_mut(|(node, least_masters)| {
            is_over = examine(*node, least_masters);
            *least_masters != HOPELESS
        });
        while let Some(&node) = nodes.get(self.reached).filter(|_| !is_over) {
            let mut least_masters = 0;
            is_over = examine(node, &mut least_masters);
            self.hopeful.extend((least_masters != HOPELESS).then_some((node, least_masters)));
            self.reached += 1;
        }
        best
    }
}

/// Whether a node can give no more than these victims for the rest of the round. Marks only take away, but an
/// attempt that can spare less may then give containers of other sizes, with more of some type.
fn can_only_shrink(cluster: &Cluster, node: NodeId, victims: &Victims) -> bool {
    victims.iter().map(|&victim| cluster.container(victim)).all(|victim| {
        let mut neighbours = cluster.containers_on(node).map(|id| cluster.container(id));
        neighbours.all(|other| other.app != victim.app || other.size == victim.size)
    })
}

/// The containers to take from a node, and whether they make enough room.
fn victims_on(
    view: View<'_>,
    (marks, claims): (&Marks, &Claims),
    barren: &mut Barren,
    id: NodeId,
    size: &Resources,
) -> (Victims, bool) {
    let (cluster, node) = (view.cluster, view.cluster.node(id));
    let reserved = node.reservation.iter().map(|reservation| &reservation.size);
    let held = reserved.chain(claims.on(id).iter().map(|claim| &claim.amount));
    let mut room = less(&node.free, &held.fold(Resources::ZERO, |sum, amount| &sum + amount));
    let (mut victims, mut has_any) = (Victims::new(), false);
    if let Some(&(_, has_any)) = barren.nodes.get(id).filter(|found| found.0 == barren.round) {
        return (victims, has_any && size.fits_in(&room));
    }
    cluster.work().count(Counter::NODES_EXAMINED);
    let newest_first =
        |masters| cluster.newest_on(id).filter(move |&id| cluster.container(id).is_master() == masters);
    for id in newest_first(false).chain(newest_first(true)) {
        let container = cluster.container(id);
        let (round, refused) = barren.attempts.entry(container.app);
        let is_refused = *round == barren.round && refused.fits_in(&container.size);
        if has_any && is_refused
            || marks.has(cluster, id)
            || cluster.app(container.app).order != container.app_order
        {
            continue;
        }
        has_any = true;
        let chosen = victims
            .iter()
            .map(|&victim| cluster.container(victim))
            .filter(|victim| victim.app == container.app);
        let given =
            || chosen.fold(marks.of_attempt[container.app].clone(), |sum, victim| &sum + &victim.size);
        if may_preempt(view, container, given) {
            victims.push(id);
            room += &container.size;
        } else if victims.is_empty() && container.running && !container.is_master() {
            (*round, *refused) = (barren.round, container.size.clone());
        }
        if size.fits_in(&room) {
            return (victims, true);
        }
    }
    if victims.is_empty() {
        *barren.nodes.entry(id) = (barren.round, has_any);
    }
    (victims, false)
}
