use super::actions::Actions;
use super::cluster::Cluster;
use super::diagnostics::Diagnostics;
use super::ids::{AppId, ContainerId, NodeId, PartitionId, QueueId, RequestId};
use super::node::Reservation;
use crate::model::{Configuration, Ending, Error, Millis, Rejection, Resources, Result};

/// A scheduler. Only [`heartbeat`](Policy::heartbeat) must be written; the rest has plain defaults.
///
/// It must decide by simulated time alone, and never by the order of a hash table, so that a run repeats exactly.
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Policy {
    /// Places containers on a node, whose finished containers have just been released.
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()>;

    /// Hears of a change that the policy did not make itself, just after it happened. The engine is in the
    /// middle of a step then, so the policy can only read. To act on a change, ask for the timer at once.
    ///
    /// ```compile_fail,E0599
    /// use yarnsim::engine::{Cluster, ContainerId};
    ///
    /// fn notify(cluster: &Cluster, victim: ContainerId) {
    ///     cluster.preempt(victim);
    /// }
    /// ```
    fn notify(&mut self, cluster: &Cluster, change: Change<'_>) {}

    /// Acts on an event that changed a node: its maintenance mode or announced outage, its size (after
    /// [`Change::NodeResized`]), or that it [is draining](super::Node::is_draining).
    fn update_node(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        Ok(())
    }

    /// Gives a new app its queue, or turns it away. By default it gets the queue that it names.
    fn admit(&mut self, cluster: &mut Cluster, app: AppId) -> Result<Result<QueueId, Rejection>> {
        cluster.add_named_queue(app).map(Ok)
    }

    /// The leaf that an app is to move to, given the name as written. An error refuses the move, and becomes a
    /// note. Otherwise [`Change::Moving`] and [`Change::Moved`] follow, unless the app is in that leaf already.
    fn check_move(&mut self, cluster: &Cluster, app: AppId, queue: &str) -> Result<QueueId> {
        Err(Error::new("the policy does not move apps"))
    }

    /// Takes new queues. `configuration` is whole: the site's settings, with the new scheduler file in place of
    /// the old. An error refuses it and becomes a note, and the run goes on.
    fn reconfigure(&mut self, cluster: &mut Cluster, configuration: &Configuration) -> Result<()> {
        Err(Error::new("the policy does not read its configuration again"))
    }

    /// Rounds the size `asked` for a request, or turns its app away. For a resize, `asked` is the whole new
    /// size, and a refusal only ignores it. The answer may change with the nodes, the
    /// configuration and the app's queue, and with nothing else.
    fn size(
        &mut self,
        cluster: &Cluster,
        app: AppId,
        request: RequestId,
        asked: &Resources,
    ) -> Result<Resources, Rejection> {
        Ok(asked.clone())
    }

    /// The partition of an app's requests that name none. It may change as [`size`](Policy::size) may.
    fn default_partition(&self, app: AppId) -> PartitionId {
        PartitionId::DEFAULT
    }

    /// How much more an app's master is told that it could get.
    fn headroom(&mut self, cluster: &Cluster, app: AppId) -> Resources {
        cluster.available()
    }

    /// Which heartbeats could change anything now. The engine skips the others.
    fn interest(&mut self, cluster: &Cluster) -> Interest<'_> {
        Interest::Always
    }

    /// When [`timer`](Policy::timer) is next wanted. An answer before `earliest_ms` counts as that.
    fn next_timer(&self, cluster: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        None
    }

    /// Whether its timer may yet come to a decision if the cluster stays as it is, however long that takes. A run
    /// with nothing else to come then waits beyond [`Traits::patience_ms`], so this must not hold for ever.
    fn has_deadline(&self) -> bool {
        false
    }

    /// Does periodic work. It may allocate on any node and preempt.
    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        Ok(())
    }

    /// When a [`pass`](Policy::pass) is next wanted, if the policy has a [`Traits::pass_ms`]. It counts as the
    /// first multiple of that which is neither before the answer nor before `earliest_ms`.
    fn next_pass(&self, cluster: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        None
    }

    /// Places containers on any nodes, as a scheduler's own thread does. It comes after its millisecond's
    /// heartbeats, and is recorded as a heartbeat of no node.
    fn pass(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        Ok(())
    }

    /// Hears that the run is over. An error fails the run.
    fn finish(&mut self, cluster: &Cluster, ending: Ending) -> Result<()> {
        Ok(())
    }

    /// A hint that an app may soon release a container, to bring its state into the cache.
    fn prefetch(&self, app: AppId) {}

    /// The same for that container's node.
    fn prefetch_node(&self, node: NodeId) {}

    /// What the engine must know about this policy. Asked at the start, and for its patience again after a reload.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// Its answers to questions that no decision hangs on.
    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        None
    }
}

/// Something that happened in the cluster.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Change<'a> {
    /// A node joined.
    NodeAdded(NodeId),
    /// A node went. Its containers and its reservation have gone before it.
    NodeRemoved(NodeId),
    /// A node was given a size, perhaps the one that it had. Its free room and the total have followed.
    NodeResized {
        /// The node.
        node: NodeId,
        /// The size that it had.
        before: &'a Resources,
    },
    /// A node got back the room of containers that were released earlier.
    RoomReturned(NodeId),
    /// An accepted app began an attempt. It has asked for nothing yet.
    AttemptStarted(AppId),
    /// An attempt ended. Its containers, requests and reservations have gone before it.
    AttemptEnded {
        /// The app.
        app: AppId,
        /// Whether the app has ended too. If not, it lost its master and will start again.
        last: bool,
    },
    /// An app is about to move. Unlike the others, this comes before the change.
    Moving {
        /// The app, which is still in its old queue.
        app: AppId,
        /// Its new queue.
        to: QueueId,
    },
    /// An app has moved, with its containers, requests and reservations. It does not react.
    Moved {
        /// The app.
        app: AppId,
        /// Its old queue.
        from: QueueId,
    },
    /// An app's present attempt was given a priority. Its `spec` keeps the one that it was submitted with.
    Prioritized {
        /// The app.
        app: AppId,
        /// As asked for.
        priority: i32,
    },
    /// An app's open requests rose, fell, changed size or were cancelled.
    Requested(AppId),
    /// An app made or withdrew a request to grow a container.
    IncreaseRequested(AppId),
    /// An app reacted to a step without finishing; any new requests are in.
    Reacted(AppId),
    /// A container stopped counting for its app.
    Released(ContainerId),
    /// A container shrank, or an allocated increase was merged into it.
    Resized {
        /// The container.
        container: ContainerId,
        /// By how much its app's usage fell.
        freed: &'a Resources,
    },
    /// A reservation went with its node, its attempt or the container that it was to grow, or it
    /// [lapsed](Actions::reserve_until_room).
    Unreserved {
        /// The node.
        node: NodeId,
        /// What it was.
        reservation: &'a Reservation,
    },
}

/// Which heartbeats a policy needs, besides those that release a container and those of reserved nodes.
///
/// Any answer but `Always` also promises that a heartbeat that changed nothing would change nothing again,
/// until the cluster changes or the policy calls [`Actions::request_heartbeats`]. The
/// [`Harness`](crate::harness::Harness) holds a policy to these promises.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Interest<'a> {
    /// Every heartbeat.
    Always,
    /// Those of all nodes.
    AnyNode,
    /// Those of nodes with this much free.
    Room(&'a Resources),
    /// The same, except in the partitions that are marked here, by their indexes.
    RoomExcept(&'a Resources, &'a [bool]),
    /// No others.
    Nothing,
}

/// The fixed facts about a policy.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    /// It places containers in its timer, so that is what is recorded as a heartbeat.
    pub works_in_rounds: bool,
    /// A node sends a heartbeat as soon as a task ends, so tasks that end together free their room together.
    pub hears_ends_at_once: bool,
    /// Only memory fills a node.
    pub counts_memory_only: bool,
    /// It honours attribute constraints. If not, a workload that has any is refused.
    pub takes_constraints: bool,
    /// It handles increases and decreases. If not, they are ignored, with a note.
    pub takes_resizes: bool,
    /// It keeps new containers off [draining](super::Node::is_draining) nodes, and
    /// [shrinks](Actions::shrink_to_usage) them, by itself. If not, it gets no heartbeats of such a node, and the
    /// engine [resizes](Change::NodeResized) the node whenever it has free room.
    pub follows_drains: bool,
    /// Its timer stands for a thread that ticks at this interval, and [`Policy::next_timer`] names only the
    /// ticks that matter. A run that delivers every heartbeat delivers every tick too.
    pub tick_ms: Option<Millis>,
    /// The time between its [passes](Policy::pass), if it makes any. A run that delivers every heartbeat
    /// delivers every pass too.
    pub pass_ms: Option<Millis>,
    /// The longest that it may go without a decision and still make one, if the cluster stays as
    /// it is. After that a run with nothing else to come has ended. Without it, a policy that wants
    /// every heartbeat and leaves a request waiting beside room for it has its run cut off, after
    /// ten minutes to a day.
    pub patience_ms: Option<Millis>,
    /// It decides the same whatever the run's seed, so `plan` need not try other seeds on its account.
    pub ignores_seed: bool,
    /// It decides in another process, whose heap allocations cannot be counted.
    pub is_program: bool,
    /// The names of its [own counters](crate::model::Counter::own).
    pub counters: Vec<String>,
}
