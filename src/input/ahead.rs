//! Reading a workload on a thread of its own.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use crate::model::{Error, ErrorKind, Event, EventKind, Events, Result, limits, prefetch};

const BATCH_EVENTS: usize = 256;
const BATCHES_AHEAD: usize = 16;
/// A batch of large apps ends early.
const BATCH_BYTES: usize = 4 << 20;

/// The same events, parsed while the caller works on earlier ones. Reading stops at an `end` or an
/// error, so what the reader reports does not hang on how far ahead it got.
pub fn read_ahead(mut events: Events) -> Result<Events> {
    let (sender, batches) = sync_channel(BATCHES_AHEAD);
    let read = move || {
        let mut over = false;
        while !over {
            let (mut batch, mut bytes) = (Vec::with_capacity(BATCH_EVENTS), 0);
            while !over && batch.len() < BATCH_EVENTS && bytes < BATCH_BYTES {
                let event = events.next();
                over = matches!(event, None | Some(Err(_) | Ok(Event { kind: EventKind::End, .. })));
                if let Some(Ok(Event { kind: EventKind::AppSubmit(app), .. })) = &event {
                    bytes += limits::list_bytes(app);
                }
                batch.extend(event);
            }
            over |= sender.send(batch).is_err();
            // Empty batches fill the channel for its size, so that little else is read while it waits.
            over |=
                (0..(bytes / BATCH_BYTES).min(BATCHES_AHEAD + 1)).any(|_| sender.send(Vec::new()).is_err());
        }
    };
    let reader = std::thread::Builder::new()
        .spawn(read)
        .map_err(|error| Error::new(error).about("cannot start a thread").of_kind(ErrorKind::Io))?;
    Ok(Box::new(Ahead { batch: Vec::new().into_iter(), batches, reader: Some(reader) }))
}

struct Ahead {
    batch: std::vec::IntoIter<Result<Event>>,
    batches: Receiver<Vec<Result<Event>>>,
    reader: Option<JoinHandle<()>>,
}

impl Iterator for Ahead {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.batch.len() == 0 {
            match self.batches.recv() {
                Ok(batch) => self.batch = batch.into_iter(),
                // A reader that died must not pass for a shorter trace.
                Err(_) => {
                    self.reader.take()?.join().err()?;
                    return Some(Err(Error::new("the trace reader failed").of_kind(ErrorKind::Internal)));
                }
            }
        }
        // The events were written on another core, so the next ones are fetched ahead of their use.
        if let Some(Ok(Event { kind: EventKind::AppSubmit(app), .. })) = self.batch.as_slice().get(2) {
            prefetch(&**app);
        }
        self.batch.as_slice().get(6).inspect(|event| prefetch(*event));
        self.batch.next()
    }
}
