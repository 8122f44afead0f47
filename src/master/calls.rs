//! A framework app's master calls the scheduler: when, and what it hands back, states and collects.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::engine::{AppContext, Call, Cluster, ContainerId, RequestId, RequestSpec};
use crate::model::{Millis, Resources, Result};

/// A container with its serial, since it may end, and its id go to another, before the next call.
type Held = (ContainerId, u64);

#[derive(Debug)]
struct Ask {
    request: RequestId,
    /// Containers that are wanted and not yet collected.
    wanted: u32,
    /// Whether the next call states it.
    has_changed: bool,
}

/// Calls fall at their times whether or not they have anything to say. Only those that have are made, and
/// the times of the others are worked out afterwards.
#[derive(Debug)]
pub struct Calls {
    asks: SmallVec<[Ask; 3]>,
    uncollected: VecDeque<Held>,
    unwanted: Vec<Held>,
    next_ms: Millis,
    /// While requests are open, the wait between calls doubles from the shortest to the longest.
    shortest_ms: Millis,
    longest_ms: Millis,
    wait_ms: Millis,
    /// Whether the last call left requests open.
    is_eager: bool,
}

impl Calls {
    pub fn new(shortest_ms: Millis, longest_ms: Millis) -> Self {
        let shortest_ms = shortest_ms.min(longest_ms);
        Self {
            asks: SmallVec::new(),
            uncollected: VecDeque::new(),
            unwanted: Vec::new(),
            next_ms: 0,
            shortest_ms,
            longest_ms,
            wait_ms: shortest_ms,
            is_eager: false,
        }
    }

    /// Adds a request whose containers appear under `stage`.
    pub fn declare(
        &mut self,
        context: &mut AppContext<'_>,
        stage: u32,
        size: Resources,
        priority: i32,
    ) -> Result<RequestId> {
        let request = context.declare(RequestSpec { stage, size, priority, placement: None })?;
        self.asks.push(Ask { request, wanted: 0, has_changed: false });
        Ok(request)
    }

    /// Says how many more containers of a request the master wants to collect.
    pub fn want(&mut self, request: RequestId, wanted: u32) {
        if let Some(ask) = self.asks.iter_mut().find(|ask| ask.request == request && ask.wanted != wanted) {
            (ask.wanted, ask.has_changed) = (wanted, true);
        }
    }

    pub fn note_allocation(&mut self, cluster: &Cluster, container: ContainerId) {
        self.uncollected.push_back((container, cluster.container(container).serial));
    }

    /// Has the next call release a container.
    pub fn hand_back(&mut self, cluster: &Cluster, container: ContainerId) {
        self.unwanted.push((container, cluster.container(container).serial));
    }

    /// Forgets the requests and containers of an attempt.
    pub fn clear(&mut self) {
        self.asks.iter_mut().for_each(|ask| (ask.wanted, ask.has_changed) = (0, false));
        self.uncollected.clear();
        self.unwanted.clear();
    }

    pub fn has_business(&self) -> bool {
        !self.uncollected.is_empty()
            || !self.unwanted.is_empty()
            || self.asks.iter().any(|ask| ask.has_changed)
    }

    /// Moves the next call to this time, and goes back to the shortest wait.
    pub fn restart(&mut self, first_ms: Millis) {
        (self.next_ms, self.wait_ms) = (first_ms, self.shortest_ms);
    }

    /// Has the next call made, even if no count has changed.
    pub fn insist(&mut self) {
        self.asks.iter_mut().for_each(|ask| ask.has_changed = true);
    }

    /// The time of the first call from `earliest_ms` on. Those before it count as made.
    pub fn next_ms(&mut self, earliest_ms: Millis) -> Millis {
        while self.next_ms < earliest_ms && self.is_eager && self.wait_ms < self.longest_ms {
            self.pass();
        }
        if self.next_ms < earliest_ms {
            self.next_ms += (earliest_ms - self.next_ms).next_multiple_of(self.longest_ms);
        }
        self.next_ms
    }

    fn pass(&mut self) {
        if self.is_eager {
            self.next_ms += self.wait_ms;
            self.wait_ms = self.longest_ms.min(2 * self.wait_ms);
        } else {
            self.restart(self.next_ms + self.longest_ms);
        }
    }

    /// Makes the call that is due. `start` gets each container that is collected and still wanted.
    pub fn make(
        &mut self,
        call: &mut Call<'_>,
        mut start: impl FnMut(&mut Call<'_>, ContainerId) -> Result<()>,
    ) -> Result<()> {
        for (container, serial) in self.unwanted.drain(..) {
            if call.cluster().is_running(container, serial) {
                call.release(container)?;
            }
        }
        // A count ignores the containers that are about to be collected, so too many may be allocated.
        for ask in &mut self.asks {
            if std::mem::take(&mut ask.has_changed) && call.app().requests[ask.request].missing != ask.wanted
            {
                call.ask(ask.request, ask.wanted)?;
            }
        }
        while let Some((container, serial)) = self.uncollected.pop_front() {
            if !call.cluster().is_running(container, serial) {
                // The scheduler counts it as delivered, so it has to be asked for again.
                self.insist();
                continue;
            }
            let request = call.cluster().container(container).request;
            match self.asks.iter_mut().find(|ask| ask.request == request && ask.wanted > 0) {
                Some(ask) => {
                    (ask.wanted, ask.has_changed) = (ask.wanted - 1, true);
                    start(call, container)?;
                }
                None => self.unwanted.push((container, serial)),
            }
        }
        self.is_eager = self.asks.iter().any(|ask| ask.wanted > 0);
        self.pass();
        Ok(())
    }

    pub fn cancel_all(&self, call: &mut Call<'_>) -> Result<()> {
        self.asks.iter().try_for_each(|ask| call.ask(ask.request, 0))
    }
}
