//! Reading a workload on a thread of its own.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::JoinHandle;

use crate::model::{Error, ErrorKind, Event, EventKind, Events, Result, prefetch};

const BATCH_EVENTS: usize = 256;
const BATCHES_AHEAD: usize = 16;

/// The same events, parsed while the caller works on earlier ones. Reading stops at an `end` or an
/// error, so what the reader reports does not hang on how far ahead it got.
pub fn read_ahead(mut events: Events) -> Result<Events> {
    let (sender, batches) = sync_channel(BATCHES_AHEAD);
    let read = move || {
        let mut over = false;
        while !over {
            let mut batch = Vec::with_capacity(BATCH_EVENTS);
            while !over && batch.len() < BATCH_EVENTS {
                let event = events.next();
                over = matches!(event, None | Some(Err(_) | Ok(Event { kind: EventKind::End, .. })));
                batch.extend(event);
            }
            over |= sender.send(batch).is_err();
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
