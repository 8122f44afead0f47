//! Reads the event trace in one pass, so it must be in order of time.

use std::cell::RefCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::parse;
use super::preamble::Preamble;
use crate::input::text::Text;
use crate::input::trace::amounts::make_room_for_app;
use crate::input::trace::file::{HELD_EVENTS, TraceFile};
use crate::input::trace::format::{Format, Trace};
use crate::input::trace::merge::until_error;
use crate::input::trace::model::Model;
use crate::model::{
    AppSpec, Catalog, Error, Event, EventKind, FileId, Millis, Origin, Place, Resources, Result,
};

const TAIL_BYTES: u64 = 8 << 10;

struct EventReader {
    text: Text,
    place: Place,
    /// Where the files lie that events name.
    folder: PathBuf,
    catalog: Catalog,
    file: FileId,
    now_ms: Millis,
    has_begun: bool,
    preamble: RefCell<Preamble>,
}

impl EventReader {
    #[inline]
    fn read(&mut self) -> Result<Option<Event>> {
        while let Some((text, line)) = self.text.next_line()? {
            if text.trim_start().is_empty() {
                continue;
            }
            let slot = (!std::mem::replace(&mut self.has_begun, true)).then_some(&self.preamble);
            let (at_ms, mut kind) = parse::line(text, &self.catalog, slot, || self.place.position(line, 1))?;
            if at_ms < self.now_ms {
                let error = Error::new(format!("`at_ms` goes back from {} to {at_ms}", self.now_ms));
                return Err(self.text.locate(error, line).help("put the events in order of time"));
            }
            self.now_ms = at_ms;
            locate_reload(&mut kind, &self.folder);
            return Ok(Some(Event { at_ms, origin: Origin { file: self.file, line }, kind }));
        }
        Ok(None)
    }
}

fn locate_reload(event: &mut EventKind, folder: &Path) {
    if let EventKind::Reconfigure(reload) = event {
        reload.file = Some(folder.join(&reload.name));
    }
}

/// The events of the lines that have a word, as far as the trace can be read. The others are not parsed.
fn skim(source: &mut TraceFile, word: &'static str) -> impl Iterator<Item = EventKind> + use<> {
    let mut text = source.text().ok();
    std::iter::from_fn(move || {
        loop {
            let (line, _) = text.as_mut()?.next_line().ok()??;
            if line.contains(word)
                && let Ok((_, event)) =
                    parse::line(line, &Catalog::default(), Some(&RefCell::default()), Place::default)
            {
                return Some(event);
            }
        }
    })
}

/// The files that a trace reloads.
pub fn reloaded_files(source: &mut TraceFile) -> Vec<PathBuf> {
    let folder = source.path.with_file_name("");
    let file = |mut event| {
        locate_reload(&mut event, &folder);
        if let EventKind::Reconfigure(reload) = event { reload.file } else { None }
    };
    skim(source, "reconfigure").filter_map(file).collect()
}

/// The first app that a trace submits.
pub fn first_app(source: &mut TraceFile) -> Option<Box<AppSpec>> {
    skim(source, "app_submit")
        .find_map(|it| if let EventKind::AppSubmit(app) = it { Some(app) } else { None })
}

/// The configuration that a trace was imported with.
pub fn imported_conf(source: &mut TraceFile) -> Vec<PathBuf> {
    let preamble = RefCell::<Preamble>::default();
    if let Ok(mut text) = source.text()
        && let Ok(Some((line, _))) = text.next_line()
    {
        // A run says what is wrong with the line.
        let _ = parse::line(line, &Catalog::default(), Some(&preamble), Place::default);
    }
    let beside = |conf: &PathBuf| source.path.with_file_name("").join(conf).components().collect();
    preamble.take().imported_conf.iter().map(beside).collect()
}

pub fn open(source: &mut TraceFile, catalog: &Catalog) -> Result<Trace> {
    let (file, folder) = (source.file, source.path.with_file_name(""));
    let reader = |text: Text| EventReader {
        place: text.place().clone(),
        text,
        folder: folder.clone(),
        catalog: catalog.clone(),
        file,
        now_ms: 0,
        has_begun: false,
        preamble: RefCell::default(),
    };
    let rereadable = source.rereadable;
    let (mut has_nodes, mut node_size, mut held) = (false, Resources::ZERO, Vec::new());
    let mut events = reader(source.text()?);
    // Nodes nearly always come first. Without any, all of the trace is read to learn what size they need.
    let mut complete = true;
    while !has_nodes && let Some(event) = events.read()? {
        has_nodes = matches!(event.kind, EventKind::NodeAdd(_));
        if let EventKind::AppSubmit(app) = &event.kind {
            make_room_for_app(&mut node_size, app);
        }
        complete &= !rereadable || held.len() < HELD_EVENTS;
        if complete {
            held.push(event);
        }
    }
    let last_ms =
        if has_nodes { rereadable.then(|| last_ms(&source.path)).flatten() } else { Some(events.now_ms) };
    let calendar = events.preamble.take().calendar;
    if !complete {
        (events, held) = (reader(source.text()?), Vec::new());
    }
    let events = held.into_iter().map(Ok).chain(until_error(move || events.read()));
    Ok(Trace {
        history: None,
        calendar,
        format: Format::Events,
        events: Box::new(events),
        last_ms,
        has_nodes,
        node_size: Some(Model::default().node_size(Format::Events, &node_size, catalog)?),
    })
}

/// The time on the last line, if the file is plain text and that line is short.
fn last_ms(path: &Path) -> Option<Millis> {
    #[derive(serde::Deserialize)]
    struct Timed {
        at_ms: f64,
    }
    let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let line = tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    serde_json::from_slice(line).ok().map(|line: Timed| line.at_ms as Millis)
}
