//! The engine's side of a policy in another process: it asks the questions, and carries the answers out.

use std::time::Duration;

use super::answers::{Admission, Answer, Decisions, Farewell, Greeting};
use super::books::Books;
use super::link::Link;
use super::news::{Hello, Occasion, Question, Teller, VERSION};
use super::rounds::{MOST_IDLE_ROUNDS, Rounds};
use crate::engine::{Actions, AppId, Change, Cluster, Interest, NodeId, Policy, QueueId, Traits, Wanted};
use crate::model::figures::count;
use crate::model::units::parse_duration_ms;
use crate::model::{Counter, Ending, Error, Millis, Rejection, Result};
use crate::policy::Setup;

const PREFIX: &str = "yarnsim.external.";

struct Proxy {
    program: Program,
    greeting: Greeting,
    patience_ms: Option<Millis>,
    books: Books,
    rounds: Rounds,
}

struct Program {
    command: String,
    link: Link,
    questions: u64,
}

pub fn build(command: &str, setup: Setup<'_>) -> Result<Box<dyn Policy>> {
    let Setup { cluster, settings, seed, bookkeeping, .. } = setup;
    let timeout = settings.parsed(&format!("{PREFIX}timeout"), "a time such as 30s", |text| {
        parse_duration_ms(text).ok().filter(|&timeout_ms| timeout_ms > 0).map(Duration::from_millis)
    })?;
    let patience_ms = settings
        .parsed(&format!("{PREFIX}patience"), "a time such as 2h", |text| parse_duration_ms(text).ok())?;
    let about = |error: Error| error.about(format!("the policy `{command}`"));
    let mut link = Link::open(command, timeout).map_err(about)?;

    let own = |name| Some((name, settings.text(&format!("{PREFIX}{name}"))?));
    let settings = settings.keys_under(PREFIX).filter_map(own).collect();
    let hello = Hello { protocol: VERSION, seed, implementation: bookkeeping.base, settings };
    let greeted = link.ask(&hello).and_then(Greeting::read);
    link.well_behaved = greeted.is_ok();
    let greeting = greeted.map_err(about)?;
    if greeting.clairvoyant {
        cluster.catalog().note("the policy is clairvoyant: it is told how long each task will really run");
    }
    Ok(Box::new(Proxy {
        program: Program { command: command.to_owned(), link, questions: 0 },
        books: Books::new(greeting.clairvoyant),
        greeting,
        patience_ms,
        rounds: Rounds::default(),
    }))
}

impl Program {
    /// Sends a question with the news that has gathered. The program counts as at fault until the caller has
    /// found the answer good.
    fn ask<'a, A: Answer<'a>>(
        &'a mut self,
        (books, cluster): (&mut Books, &Cluster),
        occasion: impl for<'t> FnOnce(Teller<'t>) -> Occasion<'t>,
    ) -> Result<A> {
        (self.questions, self.link.well_behaved) = (self.questions + 1, false);
        let (id, now_ms) = (self.questions, cluster.now_ms());
        let question =
            Question { occasion: occasion(books.teller(cluster)), id, now_ms, changes: &books.news };
        let answer = self.link.ask(&question).and_then(|line| A::read(line, id));
        books.news.clear();
        answer.map_err(|error| error.about(format!("the policy `{}`, at {now_ms} ms", self.command)))
    }
}

impl Proxy {
    /// A heartbeat of a node or, without one, a round.
    fn decide(&mut self, actions: &mut Actions<'_>, node: Option<NodeId>) -> Result<()> {
        let decisions: Decisions = self.program.ask((&mut self.books, actions), |teller| match node {
            Some(id) => Occasion::Heartbeat { node: teller.cluster.node_name(id), free: teller.free(id) },
            None => Occasion::Round,
        })?;
        if decisions.work.len() > self.greeting.counters.len() {
            return Err(actions.violation("it gave more `work` than it has `counters`"));
        }
        for (index, &amount) in decisions.work.iter().enumerate() {
            actions.work().add(Counter::own(index), amount.into());
        }
        let placed = self.books.carry_out(actions, node, &decisions)?;
        let preempted = !decisions.preempt.is_empty();
        self.rounds.follow_answer(actions.now_ms(), &decisions.timers_ms, (placed, preempted));
        self.program.link.well_behaved = true;
        Ok(())
    }

    fn waits_for_timer(&self) -> bool {
        self.patience_ms.is_none() && self.rounds.has_timer()
    }
}

impl Policy for Proxy {
    fn heartbeat(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        if self.greeting.rounds { Ok(()) } else { self.decide(actions, Some(node)) }
    }

    fn notify(&mut self, cluster: &Cluster, change: Change) {
        if self.books.follow(cluster, change) {
            self.rounds.follow_change();
        }
    }

    fn update_node(&mut self, actions: &mut Actions<'_>, node: NodeId) -> Result<()> {
        self.books.follow_node(actions, node);
        self.rounds.follow_change();
        Ok(())
    }

    fn admit(&mut self, cluster: &mut Cluster, app: AppId) -> Result<Result<QueueId, Rejection>> {
        if !self.greeting.admits {
            return cluster.add_named_queue(app).map(Ok);
        }
        self.books.learn_resource_names(cluster);
        let admission: Admission = self.program.ask((&mut self.books, cluster), |teller| {
            Occasion::Admit { app: teller.app(app, &teller.cluster.app(app).spec.queue) }
        })?;
        self.program.link.well_behaved = true;
        match admission.queue {
            _ if admission.refuse => Ok(Err(Rejection::Policy)),
            Some(queue) => cluster.add_queue_by_name(&queue).map(Ok),
            None => cluster.add_named_queue(app).map(Ok),
        }
    }

    fn interest(&mut self, _: &Cluster) -> Interest<'_> {
        match self.greeting {
            Greeting { rounds: true, .. } => Interest::Nothing,
            Greeting { skip_idle: false, .. } => Interest::Always,
            _ if self.books.has_waiting() => Interest::AnyNode,
            _ => Interest::Nothing,
        }
    }

    fn next_timer(&self, _: &Cluster, _: Millis) -> Option<Millis> {
        self.rounds.next_ms(self.greeting.rounds && self.books.has_waiting())
    }

    fn has_deadline(&self) -> bool {
        self.waits_for_timer() && !self.rounds.is_given_up()
    }

    fn timer(&mut self, actions: &mut Actions<'_>) -> Result<()> {
        self.rounds.begin(actions.now_ms());
        // The round may change what the program would do at a heartbeat.
        actions.request_heartbeats(Wanted::Counting);
        self.decide(actions, None)
    }

    fn finish(&mut self, cluster: &Cluster, ending: Ending) -> Result<()> {
        if ending == Ending::Settled && self.waits_for_timer() {
            cluster.catalog().note(format!(
                "the run ended although the policy had a timer set, since {} in a row had led to nothing",
                count(MOST_IDLE_ROUNDS)
            ));
        }
        if self.greeting.hears_end {
            let _: Farewell = self.program.ask((&mut self.books, cluster), |_| Occasion::End { ending })?;
            self.program.link.well_behaved = true;
        }
        Ok(())
    }

    fn traits(&self) -> Traits {
        let greeting = &self.greeting;
        Traits {
            works_in_rounds: greeting.rounds,
            hears_ends_at_once: greeting.hears_ends_at_once.unwrap_or(greeting.rounds),
            takes_constraints: greeting.constraints,
            patience_ms: self.patience_ms,
            is_program: true,
            counters: greeting.counters.clone(),
            ..Traits::default()
        }
    }
}
