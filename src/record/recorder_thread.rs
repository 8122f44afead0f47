//! Recording on a thread of its own, so that formatting and writing do not hold the simulation up.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use crate::model::{
    AppOutcome, Decision, Error, Millis, Name, Needs, NodeSample, Observer, Operation, OperationKind,
    QueueSample, Recorded, Resources, Result, Work,
};

const BATCH_RECORDS: usize = 1024;
/// A batch was last read on another core, and each write to it waits for that core. So records are gathered
/// apart, and moved to it this many at a time.
const FRESH_RECORDS: usize = 32;
const BATCHES_AHEAD: usize = 8;

/// Runs `work` with an observer that hands everything on to `target` on another thread.
///
/// Records of one kind keep their order, but not their order among other kinds. `target` is never
/// asked whether to proceed, and is not told the causes of waits.
pub fn on_recorder_thread<T>(
    target: &mut (impl Observer + Send),
    work: impl FnOnce(&mut Courier) -> Result<T>,
) -> Result<T> {
    let needs = target.needs();
    let ((sender, full), (giver, emptied)) = (sync_channel::<Batch>(BATCHES_AHEAD), channel());
    std::thread::scope(|scope| {
        let record = move || {
            full.into_iter().try_for_each(|mut batch| {
                batch.replay(target)?;
                // The simulation may be over, and need no more batches.
                let _ = giver.send(batch);
                Ok(())
            })
        };
        let recorder = std::thread::Builder::new()
            .spawn_scoped(scope, record)
            .map_err(|error| Error::new(error).about("cannot start a thread"))?;
        let mut courier =
            Courier { needs, fresh: Batch::default(), batch: Batch::default(), records: 0, sender, emptied };
        let done = work(&mut courier).and_then(|result| courier.send().map(|()| result));
        drop(courier);
        // The recorder's error comes first, since it is why the courier failed.
        recorder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(done)
    })
}

/// The simulation's end of [`on_recorder_thread`].
#[derive(Debug)]
pub struct Courier {
    needs: Needs,
    fresh: Batch,
    batch: Batch,
    records: usize,
    sender: SyncSender<Batch>,
    emptied: Receiver<Batch>,
}

/// An operation's kind, time, latency, weight, and containers allocated and released.
type Figures = (OperationKind, Millis, u64, u32, u32, u32);

/// Records with their borrowed parts left blank, and those parts beside them.
#[derive(Debug, Default)]
struct Batch {
    counters: Option<Vec<String>>,
    operations: Vec<(Figures, Name, Work)>,
    decisions: Vec<(Decision<'static>, [Name; 2])>,
    apps: Vec<(AppOutcome<'static>, [Name; 3], Option<Box<Recorded>>)>,
    queues: Vec<(QueueSample<'static>, Name, [Resources; 2], Option<Resources>)>,
    nodes: Vec<(NodeSample<'static>, Name)>,
}

impl Batch {
    fn append(&mut self, other: &mut Self) {
        self.operations.append(&mut other.operations);
        self.decisions.append(&mut other.decisions);
        self.apps.append(&mut other.apps);
        self.queues.append(&mut other.queues);
        self.nodes.append(&mut other.nodes);
    }

    fn replay(&mut self, target: &mut impl Observer) -> Result<()> {
        self.counters.take().map_or(Ok(()), |counters| target.begin(&counters))?;
        for (figures, node, work) in &self.operations {
            let (kind, time_ms, latency_ns, stands_for, allocated, released) = *figures;
            let call = Operation { kind, time_ms, node, latency_ns, stands_for, allocated, released, work };
            target.operation(&call)?;
        }
        for (decision, [app, place]) in &self.decisions {
            target.decision(&Decision { app, place, ..*decision })?;
        }
        for (app, [name, queue, user], recorded) in &self.apps {
            target.app(&AppOutcome { name, queue, user, recorded: recorded.as_deref(), ..*app })?;
        }
        for (sample, name, [usage, demand], share) in &self.queues {
            target.queue(&QueueSample { name, usage, demand, share: share.as_ref(), ..*sample })?;
        }
        for (sample, group) in self.nodes.drain(..) {
            target.nodes(&NodeSample { group: &group, ..sample })?;
        }
        self.operations.clear();
        self.decisions.clear();
        self.apps.clear();
        self.queues.clear();
        Ok(())
    }
}

impl Courier {
    #[inline]
    fn added(&mut self) -> Result<()> {
        self.records += 1;
        if self.records == BATCH_RECORDS {
            return self.send();
        } else if self.records.is_multiple_of(FRESH_RECORDS) {
            self.batch.append(&mut self.fresh);
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        self.records = 0;
        self.batch.append(&mut self.fresh);
        let full = std::mem::replace(&mut self.batch, self.emptied.try_recv().unwrap_or_default());
        self.sender.send(full).map_err(|_| Error::new("the recorder has stopped"))
    }
}

impl Observer for Courier {
    fn needs(&self) -> Needs {
        self.needs
    }

    fn begin(&mut self, counters: &[String]) -> Result<()> {
        self.batch.counters = Some(counters.to_vec());
        self.send()
    }

    #[inline]
    fn operation(&mut self, operation: &Operation<'_>) -> Result<()> {
        let Operation { kind, time_ms, node, latency_ns, stands_for, allocated, released, work } = *operation;
        let figures = (kind, time_ms, latency_ns, stands_for, allocated, released);
        self.fresh.operations.push((figures, node.into(), work.clone()));
        self.added()
    }

    #[inline]
    fn decision(&mut self, decision: &Decision<'_>) -> Result<()> {
        let blank = Decision { app: "", place: "", ..*decision };
        self.fresh.decisions.push((blank, [decision.app.into(), decision.place.into()]));
        self.added()
    }

    #[inline]
    fn app(&mut self, app: &AppOutcome<'_>) -> Result<()> {
        let blank = AppOutcome { name: "", queue: "", user: "", recorded: None, causes: &[], ..*app };
        let recorded = app.recorded.cloned().map(Box::new);
        self.fresh.apps.push((blank, [app.name.into(), app.queue.into(), app.user.into()], recorded));
        self.added()
    }

    fn nodes(&mut self, sample: &NodeSample<'_>) -> Result<()> {
        self.fresh.nodes.push((NodeSample { group: "", ..*sample }, sample.group.into()));
        self.added()
    }

    fn queue(&mut self, sample: &QueueSample<'_>) -> Result<()> {
        let (QueueSample { name, usage, demand, share, .. }, nothing) = (*sample, const { &Resources::ZERO });
        let blank = QueueSample { name: "", usage: nothing, demand: nothing, share: None, ..*sample };
        self.fresh.queues.push((blank, name.into(), [usage.clone(), demand.clone()], share.cloned()));
        self.added()
    }
}
