//! The rounds: jobs start in order until one has to wait, and then later ones may fill in round it.

use super::job::{Ask, ENDLESS, Job, Plans};
use super::line::Line;
use super::reach::Reach;
use super::rooms::{Room, Rooms};
use super::rules::{self, Promise};
use crate::engine::{
    Actions, AppId, Change, Cluster, Competitor, Diagnostics, Interest, NodeId, Obstacle, Policy, Traits,
};
use crate::model::{Bookkeeping, Millis, Refusal, Result};
use crate::policy::MasterBudget;

pub(super) struct Scheduler {
    backfills: bool,
    plans: Plans,
    line: Line,
    rooms: Rooms,
    is_due: bool,
    /// The job that the last round left first in line.
    head: Option<Job>,
    /// How many containers the job that is starting gets on each node.
    chosen: Vec<(NodeId, u64)>,
}

impl Scheduler {
    pub fn new(backfills: bool, bookkeeping: Bookkeeping) -> Self {
        Self {
            backfills,
            plans: Plans::default(),
            line: Line::new(bookkeeping.sorts || bookkeeping.scans_all),
            rooms: Rooms::new(bookkeeping.recounts_usage),
            is_due: false,
            head: None,
            chosen: Vec::new(),
        }
    }

    /// Starts as many containers of a job that can start as have room and keep the promise, if there is one.
    fn start(
        &mut self,
        actions: &mut Actions<'_>,
        job: Job,
        mut promise: Option<&mut Promise>,
    ) -> Result<()> {
        let (cluster, rooms): (&Cluster, _) = (actions, &self.rooms);
        let (ask, missing) = (job.ask(cluster), job.request(cluster).missing.into());
        let taken = rules::first_fit((cluster, rooms), (&ask, missing), Room::Free, |node, offered| {
            let count = promise.as_mut().map_or(offered, |it| it.book(cluster, rooms, job, (node, offered)));
            self.chosen.push((node, count));
            count
        });
        for node in self.chosen.drain(..).flat_map(|(node, count)| std::iter::repeat_n(node, count as usize))
        {
            let container = actions.allocate(job.app, job.request, node)?;
            self.rooms.follow_container(actions, actions.container(container), &self.plans);
        }
        self.rooms.refresh(actions);
        if taken == missing {
            self.line.remove(job);
        }
        // A master ends the round, so that what it asks for comes before the masters behind it.
        self.is_due = job.is_master();
        Ok(())
    }

    /// Starts jobs in order, and gives the first that has to wait.
    fn serve_in_order(&mut self, actions: &mut Actions<'_>) -> Result<Option<Job>> {
        while !self.is_due
            && let Some(job) = self.line.first(actions, &self.rooms)
        {
            let has_room = |room| rules::has_room(actions, &self.rooms, &job.ask(actions), room);
            if has_room(Room::Free) {
                self.start(actions, job, None)?;
            } else if has_room(Room::Lasting) {
                return Ok(Some(job));
            } else {
                self.line.pass_over(actions);
            }
        }
        Ok(None)
    }

    fn backfill(&mut self, actions: &mut Actions<'_>, head: Job) -> Result<()> {
        let (mut promise, mut after) = (None, head);
        while !self.is_due {
            let (cluster, rooms): (&Cluster, _) = (actions, &self.rooms);
            let can_start = |ask: &Ask<'_>| {
                // The promise takes some working out, so that waits until something fits.
                if promise.is_none() && rules::has_room(cluster, rooms, ask, Room::Free) {
                    promise = Some(Promise::new(cluster, rooms, &self.plans, head));
                }
                promise.as_ref().is_some_and(|promise| promise.admits(cluster, rooms, ask))
            };
            let Some(job) = self.line.first_behind((cluster, rooms), after, can_start) else { break };
            self.start(actions, job, promise.as_mut())?;
            after = job;
        }
        Ok(())
    }

    fn follow_node(&mut self, cluster: &Cluster, node: NodeId) {
        self.rooms.follow_node(node);
        self.line.follow_room(cluster, node, true);
        self.is_due = true;
    }
}

impl Policy for Scheduler {
    fn heartbeat(&mut self, _: &mut Actions<'_>, _: NodeId) -> Result<()> {
        Ok(())
    }

    fn notify(&mut self, cluster: &Cluster, change: Change<'_>) {
        match change {
            Change::NodeAdded(node) | Change::NodeRemoved(node) | Change::NodeResized { node, .. } => {
                self.follow_node(cluster, node)
            }
            Change::RoomReturned(node) => {
                self.rooms.follow_room(node);
                self.line.follow_room(cluster, node, false);
            }
            Change::AttemptStarted(app) => self.plans.read(cluster, app, self.backfills),
            Change::Requested(app) | Change::AttemptEnded { app, .. } => {
                cluster
                    .app(app)
                    .open_requests()
                    .for_each(|(_, it)| self.rooms.follow_reach(cluster, Reach::of(it)));
                self.line.follow(cluster, &self.plans, app);
            }
            Change::Released(id) => {
                let container = cluster.container(id);
                self.rooms.follow_container(cluster, container, &self.plans);
                self.line.follow_room(cluster, container.node, self.plans.end_ms(container) == ENDLESS);
            }
            _ => return,
        }
        self.is_due = true;
    }

    fn update_node(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        self.follow_node(actions, node);
        Ok(())
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        Interest::Nothing
    }

    fn next_timer(&self, _: &Cluster, earliest_ms: Millis) -> Option<Millis> {
        self.is_due.then_some(earliest_ms)
    }

    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.is_due = false;
        self.rooms.begin_round(actions, &self.plans);
        self.line.begin_round(actions, &self.plans);
        self.head = self.serve_in_order(actions)?;
        match self.head {
            Some(head) if self.backfills => self.backfill(actions, head),
            _ => Ok(()),
        }
    }

    fn traits(&self) -> Traits {
        Traits { works_in_rounds: true, hears_ends_at_once: true, ..Traits::default() }
    }

    fn diagnostics(&mut self) -> Option<&mut dyn Diagnostics> {
        Some(self)
    }
}

impl Diagnostics for Scheduler {
    fn obstacle(&mut self, cluster: &Cluster, app: AppId) -> Obstacle {
        self.rooms.refresh(cluster);
        let Some(job) = self.plans.jobs(cluster, app).next() else { return Obstacle::of_nodes(cluster, app) };
        let ask = job.ask(cluster);
        if rules::is_over_budget(cluster, &self.rooms, &ask) {
            return Obstacle::new(Refusal::MasterLimit, MasterBudget::RULE);
        }
        if !rules::fits(cluster, &self.rooms, &ask, Room::Free) {
            let mut elsewhere =
                cluster.nodes_with_room(ask.size).filter(|it| !ask.reach.allows(cluster, it.0));
            return match ask.reach.only_on {
                Some(_) if elsewhere.nth(ask.need as usize - 1).is_some() => Obstacle::ELSEWHERE,
                _ => Obstacle::new(Refusal::NoRoom, ""),
            };
        }
        let Some(head) =
            self.head.filter(|head| *head < job && cluster.app(head.app).order == head.app_order)
        else {
            return Obstacle::new(Refusal::Turn, "");
        };
        let obstacle = match self.backfills {
            true => Obstacle::new(Refusal::Reservation, "its estimate, which would delay the first in line"),
            false => Obstacle::new(Refusal::Behind, "first come, first served"),
        };
        Obstacle { rival: Some(Competitor::App(head.app)), ..obstacle }
    }

    /// Whoever got room was ahead in the line, or delayed nobody who had a promise.
    fn precedence(&mut self, _: &Cluster, _: AppId, _: AppId) -> Option<Obstacle> {
        None
    }
}
