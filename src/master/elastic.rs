//! The elastic app: phases of work that spread over however many containers it holds.

use std::collections::VecDeque;

use super::calls::Calls;
use super::framework::Driver;
use crate::engine::{AppContext, ContainerId, RequestId};
use crate::model::{ElasticSpec, Millis, Phase, Resources, Result};

const USUAL_CALL_INTERVAL_MS: Millis = 1000;

#[derive(Debug)]
pub struct Elastic {
    request: RequestId,
    /// Those that are left. The first has only its work as of `counted_ms`.
    phases: VecDeque<Phase>,
    counted_ms: Millis,
    hold_ms: Option<Millis>,
    /// With their serials, oldest first.
    held: VecDeque<(u64, ContainerId)>,
}

impl Elastic {
    pub fn new(context: &mut AppContext<'_>, spec: ElasticSpec, size: Resources) -> Result<(Self, Calls)> {
        let interval_ms = spec.call_interval_ms.unwrap_or(USUAL_CALL_INTERVAL_MS);
        let mut calls = Calls::new(interval_ms, interval_ms);
        let request = calls.declare(context, 0, size, 1)?;
        let (phases, hold_ms) = (spec.phases.into(), spec.hold_ms);
        Ok((Self { request, phases, counted_ms: 0, hold_ms, held: VecDeque::new() }, calls))
    }

    fn width(&self) -> u32 {
        self.phases.front().map_or(0, |phase| phase.width)
    }

    /// The work that it does in a millisecond. A pause passes by itself.
    fn rate(&self) -> u64 {
        match self.width() {
            0 => 1,
            width => u64::from(width).min(self.held.len() as u64),
        }
    }
}

impl Driver for Elastic {
    fn register(&mut self, now_ms: Millis, calls: &mut Calls) {
        self.counted_ms = now_ms;
        calls.restart(now_ms);
    }

    fn advance(&mut self, context: &mut AppContext<'_>, calls: &mut Calls) -> Result<()> {
        let now_ms = context.cluster().now_ms();
        while let Some(end_ms) = self.due_ms().filter(|&end_ms| end_ms <= now_ms) {
            self.counted_ms = end_ms;
            self.phases.pop_front();
            context.note_progress();
        }
        let rate = self.rate();
        if let Some(phase) = self.phases.front_mut() {
            phase.work_ms -= rate * (now_ms - self.counted_ms);
            self.counted_ms = now_ms;
        }
        let spare = self.held.len().saturating_sub(self.width() as usize);
        self.held.drain(..spare).try_for_each(|(_, container)| context.run(container, 0, Some(now_ms)))?;
        calls.want(self.request, self.width() - self.held.len() as u32);
        Ok(())
    }

    fn start(&mut self, context: &mut AppContext<'_>, container: ContainerId) -> Result<()> {
        self.held.push_back((context.cluster().container(container).serial, container));
        context.run(container, 0, self.hold_ms.map(|hold_ms| context.cluster().now_ms() + hold_ms))
    }

    fn end(&mut self, context: &mut AppContext<'_>, container: ContainerId, _: bool) -> Result<()> {
        if let Ok(place) =
            self.held.binary_search(&(context.cluster().container(container).serial, container))
        {
            self.held.remove(place);
        }
        Ok(())
    }

    fn due_ms(&self) -> Option<Millis> {
        match (self.phases.front()?.work_ms, self.rate()) {
            (0, _) => Some(self.counted_ms),
            (_, 0) => None,
            (work_ms, rate) => Some(self.counted_ms + work_ms.div_ceil(rate)),
        }
    }

    fn done_ms(&self) -> Option<Millis> {
        self.phases.is_empty().then_some(self.counted_ms)
    }
}
