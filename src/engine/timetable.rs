//! How far a run has come in its schedule of reloads, and whether waiting for more of them can help.

use super::cluster::Cluster;
use crate::model::{EventKind, Millis, Reload, Schedule};

pub(super) struct Timetable {
    /// When the next reload is due; never is the end of time.
    pub due_ms: Millis,
    due: usize,
    times: Box<dyn Iterator<Item = (Millis, usize)>>,
    /// Each reload, and when it was last taken.
    reloads: Vec<(Reload, Option<Millis>)>,
    in_force: usize,
}

impl Timetable {
    pub fn new(schedule: Option<Schedule>) -> Self {
        let mut times = Box::new(schedule.as_ref().map(Schedule::times).into_iter().flatten());
        let (due_ms, due) = times.next().unwrap_or((Millis::MAX, 0));
        let reloads = schedule.into_iter().flat_map(|schedule| schedule.reloads);
        Self { due_ms, due, times, reloads: reloads.map(|daily| (daily.reload, None)).collect(), in_force: 0 }
    }

    /// Gives the reload that is due, and moves on to the next.
    pub fn take(&mut self) -> EventKind {
        let (reload, taken_ms) = &mut self.reloads[self.due];
        (*taken_ms, self.in_force) = (Some(self.due_ms), self.due);
        (self.due_ms, self.due) = self.times.next().unwrap_or((Millis::MAX, 0));
        EventKind::Reconfigure(Box::new(reload.clone()))
    }

    /// Whether an app waits, and some reload has not had its turn since the work last moved on.
    #[cold]
    pub fn may_help(&self, cluster: &Cluster, since_ms: Millis) -> bool {
        let mut others = self.reloads.iter().enumerate().filter(|(index, _)| *index != self.in_force);
        self.due_ms != Millis::MAX
            && others.any(|(_, (_, taken_ms))| *taken_ms < Some(since_ms))
            && cluster.apps().any(|(_, app)| !app.open().is_empty())
    }
}
