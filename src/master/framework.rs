//! The life of a framework app's master: start-up, calls, tail and linger. A [`Driver`] supplies the work.

use smallvec::SmallVec;

use super::calls::Calls;
use crate::engine::{AppContext, Call, ContainerId, Master, News, Timer};
use crate::model::{Millis, Result};

const ALARM: Timer = Timer::Own(0);

/// What one kind of framework app does with its containers. It hears nothing between a [reset](Self::reset)
/// and the next [registration](Self::register).
#[allow(unused_variables, reason = "the names document the defaults")]
pub trait Driver {
    /// The master has registered. This sets the time of its first call.
    fn register(&mut self, now_ms: Millis, calls: &mut Calls);

    /// Does what has fallen due, and says what it wants. It comes before and after all that follows.
    fn advance(&mut self, context: &mut AppContext<'_>, calls: &mut Calls) -> Result<()>;

    /// Puts a container to work that has just been collected.
    fn start(&mut self, context: &mut AppContext<'_>, container: ContainerId) -> Result<()>;

    /// A container has ended or is lost. It may be one that was never started, or was handed back.
    fn end(&mut self, context: &mut AppContext<'_>, container: ContainerId, is_lost: bool) -> Result<()>;

    /// Decides, after a call, what the next one is to say.
    fn decide(&mut self, call: &mut Call<'_>, calls: &mut Calls) {}

    /// What could make it [decide](Self::decide) anything.
    fn outlook(&self) -> Outlook {
        Outlook::Settled
    }

    /// When it next has to advance by itself.
    fn due_ms(&self) -> Option<Millis>;

    /// When its last task ended, once it has.
    fn done_ms(&self) -> Option<Millis>;

    /// The master is lost, and all containers have been [reported](Self::end) lost with it.
    fn reset(&mut self) {}
}

/// Whether a call could lead a [`Driver`] to a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Settled,
    /// Only if the headroom moves.
    Headroom,
    Undecided,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    AwaitsContainer,
    /// Until this time.
    StartsUp(Millis),
    Runs,
    Lingers,
}

#[derive(Debug)]
pub struct FrameworkMaster<D> {
    driver: D,
    calls: Calls,
    life: Life,
    startup_ms: Millis,
    tail_ms: Millis,
    linger_ms: Millis,
    /// Whether the driver has a use for the next call.
    is_call_wanted: bool,
    /// The timers that are set, latest first. None can be withdrawn, so one is added only before all others.
    alarms_ms: SmallVec<[Millis; 4]>,
}

impl<D: Driver + 'static> FrameworkMaster<D> {
    pub fn boxed(
        (driver, calls): (D, Calls),
        [startup_ms, tail_ms, linger_ms]: [Millis; 3],
    ) -> Box<dyn Master> {
        let (life, alarms_ms) = (Life::AwaitsContainer, SmallVec::new());
        Box::new(Self {
            driver,
            calls,
            life,
            startup_ms,
            tail_ms,
            linger_ms,
            is_call_wanted: false,
            alarms_ms,
        })
    }

    fn set_alarm(&mut self, context: &mut AppContext<'_>, time_ms: Millis) {
        let time_ms = time_ms.max(context.earliest_timer_ms());
        if self.alarms_ms.last().is_none_or(|&first_ms| time_ms < first_ms) {
            self.alarms_ms.push(time_ms);
            context.set_timer(time_ms, ALARM);
        }
    }

    fn start_up(&mut self, context: &mut AppContext<'_>) {
        let until_ms = context.cluster().now_ms() + self.startup_ms;
        self.life = Life::StartsUp(until_ms);
        self.set_alarm(context, until_ms);
    }

    fn finish_ms(&self) -> Option<Millis> {
        self.driver.done_ms().map(|done_ms| done_ms + self.tail_ms)
    }

    /// Sets an alarm for whatever comes next, unless it is a call or the finish and due now. Gives whether it is.
    fn plan(&mut self, context: &mut AppContext<'_>) -> bool {
        let (now_ms, finish_ms) = (context.cluster().now_ms(), self.finish_ms());
        match self.driver.outlook() {
            Outlook::Settled => {}
            Outlook::Headroom if context.is_cluster_still() => context.set_timer_on_change(ALARM),
            Outlook::Headroom | Outlook::Undecided => self.is_call_wanted = true,
        }
        let call_ms = self.call_ms(context);
        if call_ms.into_iter().chain(finish_ms).any(|time_ms| time_ms <= now_ms) {
            return true;
        }
        if let Some(time_ms) = [call_ms, finish_ms, self.driver.due_ms()].into_iter().flatten().min() {
            self.set_alarm(context, time_ms);
        }
        false
    }

    /// When the next call falls, if it has a purpose.
    fn call_ms(&mut self, context: &AppContext<'_>) -> Option<Millis> {
        (self.is_call_wanted || self.calls.has_business())
            .then(|| self.calls.next_ms(context.earliest_timer_ms()))
    }
}

impl<D: Driver + 'static> Master for FrameworkMaster<D> {
    fn notify(&mut self, context: &mut AppContext<'_>, news: News) -> Result<bool> {
        let now_ms = context.cluster().now_ms();
        if matches!(news, News::Timer(_)) {
            self.alarms_ms.retain(|time_ms| *time_ms > now_ms);
        }
        match (self.life, news) {
            (Life::Lingers, _) => return Ok(false),
            (_, News::AttemptStarted) => {
                self.driver.reset();
                self.calls.clear();
                self.alarms_ms.clear();
                (self.life, self.is_call_wanted) = (Life::AwaitsContainer, false);
                if context.app().spec.master.is_none() {
                    self.start_up(context);
                }
            }
            (Life::AwaitsContainer, News::Allocated(_)) => self.start_up(context),
            (Life::StartsUp(until_ms), News::Timer(_)) if until_ms <= now_ms => {
                self.life = Life::Runs;
                self.driver.register(now_ms, &mut self.calls);
            }
            (Life::Runs, News::Allocated(container)) => {
                self.calls.note_allocation(context.cluster(), container)
            }
            (Life::Runs, News::Completed(container) | News::Lost(container)) => {
                self.driver.advance(context, &mut self.calls)?;
                self.driver.end(context, container, matches!(news, News::Lost(_)))?;
            }
            _ => {}
        }
        if self.life != Life::Runs {
            return Ok(false);
        }
        self.driver.advance(context, &mut self.calls)?;
        Ok(self.plan(context))
    }

    fn call(&mut self, call: &mut Call<'_>) -> Result<()> {
        let now_ms = call.cluster().now_ms();
        if self.life == Life::Lingers {
            // Only a new attempt gets here: the app had finished when it lost its master.
            call.finish();
        }
        while self.life == Life::Runs {
            if let Some(finish_ms) = self.finish_ms().filter(|&finish_ms| finish_ms <= now_ms) {
                self.life = Life::Lingers;
                self.calls.cancel_all(call)?;
                call.finish_and_linger(finish_ms, finish_ms + self.linger_ms);
                break;
            }
            if self.call_ms(call) == Some(now_ms) {
                self.is_call_wanted = false;
                self.calls.make(call, |call, container| self.driver.start(call, container))?;
                self.driver.decide(call, &mut self.calls);
                self.driver.advance(call, &mut self.calls)?;
            }
            if !self.plan(call) {
                break;
            }
        }
        Ok(())
    }
}
