use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::error::{Error, Place, Result};
use super::resources::{MEMORY, Resources, VCORES};
use super::scalars::Name;
use super::units::Memory;
use super::{figures, limits};

const EXAMPLES_PER_REASON: usize = 3;

/// A file of the [`Catalog`]. The default stands for no file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileId(u32);

/// Where an event came from, small enough to carry on each one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The file.
    pub file: FileId,
    /// Counted from 1; 0 if unknown.
    pub line: u64,
}

/// Rows of a trace that could not be used for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Why, in a few words.
    pub reason: String,
    /// How many rows.
    pub count: u64,
    /// The first few, as `file:line`.
    pub first: Vec<String>,
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = figures::counted(self.count, "row");
        write!(out, "{rows} skipped: {} (first at {})", self.reason, self.first.join(", "))
    }
}

/// What the parts of one run share across threads: the names of resource types and files, the rows
/// that readers skipped, and notes for the user. Clones refer to the same catalog.
#[derive(Clone, Debug, Default)]
pub struct Catalog(Arc<Mutex<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    further_types: Vec<Name>,
    files: Vec<Place>,
    skipped: Vec<Skipped>,
    notes: Vec<String>,
    noted_places: BTreeMap<String, BTreeSet<String>>,
    reloaded: BTreeSet<PathBuf>,
}

impl Catalog {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The index of a resource type in [`Resources`]. A new name gets the next one.
    pub fn resource_type(&self, name: &str) -> Result<usize> {
        match name {
            "memory_mb" | "memory-mb" | "memory" => return Ok(MEMORY),
            "vcores" => return Ok(VCORES),
            _ => {}
        }
        let types = &mut self.entries().further_types;
        let index = types.iter().position(|known| known == name).unwrap_or(types.len());
        if index == types.len() {
            if index + 2 >= limits::RESOURCE_TYPES {
                return Err(Error::limit(format!("more than {} resource types", limits::RESOURCE_TYPES)));
            }
            types.push(name.into());
        }
        Ok(index + 2)
    }

    /// The names of the resource types met so far, by index.
    pub fn resource_names(&self) -> Vec<Name> {
        ["memory_mb".into(), "vcores".into()]
            .into_iter()
            .chain(self.entries().further_types.clone())
            .collect()
    }

    /// A resource set as people read it, such as `2048 MB, 1 vcores`.
    pub fn describe(&self, size: &Resources) -> String {
        let amount = |kind| match size.get(kind) {
            i64::MAX => "unlimited".to_owned(),
            amount => amount.to_string(),
        };
        let names = self.resource_names().into_iter().enumerate().skip(2);
        names
            .filter(|(kind, _)| size.get(*kind) != 0)
            .fold(format!("{} MB, {} vcores", amount(MEMORY), amount(VCORES)), |text, (kind, name)| {
                format!("{text}, {} {name}", amount(kind))
            })
    }

    /// As [`describe`](Self::describe), with the memory in the unit that suits it: `64 GiB, 16 vcores`.
    pub(crate) fn describe_briefly(&self, size: &Resources) -> String {
        let memory = Memory(size.memory_mb());
        self.describe(size).replacen(&format!("{} MB", memory.0), &memory.to_string(), 1)
    }

    /// Registers a file that events come from.
    pub fn file(&self, file: &Place) -> FileId {
        let files = &mut self.entries().files;
        files.push(file.clone());
        FileId(files.len() as u32)
    }

    /// Registers a file that a reload has read.
    pub(crate) fn add_reloaded(&self, file: &Path) {
        self.entries().reloaded.insert(file.to_owned());
    }

    /// The files that reloads have read so far.
    pub(crate) fn reloaded(&self) -> BTreeSet<PathBuf> {
        self.entries().reloaded.clone()
    }

    /// The place that an origin stands for.
    pub fn place(&self, origin: Origin) -> Place {
        let index = (origin.file.0 as usize).wrapping_sub(1);
        self.entries().files.get(index).map(|file| file.line(origin.line)).unwrap_or_default()
    }

    /// Counts a row that could not be used.
    pub fn skip(&self, reason: &str, origin: Origin) {
        let place = self.place(origin);
        let skipped = &mut self.entries().skipped;
        let index = skipped.iter().position(|entry| entry.reason == reason).unwrap_or_else(|| {
            skipped.push(Skipped { reason: reason.to_owned(), count: 0, first: Vec::new() });
            skipped.len() - 1
        });
        skipped[index].count += 1;
        if skipped[index].first.len() < EXAMPLES_PER_REASON {
            skipped[index].first.push(place.to_string());
        }
    }

    /// The rows skipped so far, by reason.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.entries().skipped.clone()
    }

    /// Leaves a sentence for the screen and the summary. Repeats are dropped.
    pub fn note(&self, note: impl Into<String>) {
        let (note, notes) = (note.into(), &mut self.entries().notes);
        if let Err(index) = notes.binary_search(&note) {
            notes.insert(index, note);
        }
    }

    /// The same for something that a file may have in many places, of which the first few are named.
    pub fn note_at(&self, place: &Place, note: &str) {
        const MOST_PLACES: usize = 5;
        let is_named = {
            let (place, noted) = (place.to_string(), &mut self.entries().noted_places);
            let places = noted.entry(note.to_owned()).or_default();
            places.extend((places.len() < MOST_PLACES).then(|| place.clone()));
            places.contains(&place)
        };
        self.note(if is_named {
            format!("{place}: {note}")
        } else {
            format!("and in further places: {note}")
        });
    }

    /// The notes so far, sorted, so that their order does not hang on which thread left them.
    pub fn notes(&self) -> Vec<String> {
        self.entries().notes.clone()
    }
}
