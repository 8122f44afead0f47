//! Stopping a run whose tables will not fit on the disk, before they have filled it.

use std::path::{Path, PathBuf};

use super::arrivals::Arrivals;
use crate::model::figures::{bytes, time_ms};
use crate::model::{Error, Events, Millis, Needs, Observer, Result};
use crate::record::{Folder, Meter, is_compressed};

/// The disk is looked at whenever the tables have taken another such part of their room, or so many bytes.
const LOOKS: u64 = 32;
const MOST_BYTES_BETWEEN_LOOKS: u64 = 64 << 20;
/// A forecast is rough, so it must exceed the room that is left this many times.
const MARGIN: f64 = 2.0;
/// A write can fail on a disk that still has this much free.
const FULL_BYTES: u64 = 1 << 20;

/// The rest of a workload, as far as it can be known beforehand.
pub(super) struct Outlook {
    pub last_event_ms: Millis,
    /// Opens the workload again. Few runs come to need that.
    pub reopen: Box<dyn Fn() -> Option<Events>>,
}

/// Watches a folder's tables grow. A run is stopped on a forecast only if both the time that is left and the
/// tasks that are still to arrive say that it cannot fit, since a workload may be busy at first and idle later.
pub(super) struct DiskGuard {
    folder: PathBuf,
    meter: Meter,
    /// What the user allows, in place of what the disk has free.
    allowed_bytes: Option<u64>,
    free_at_start: Option<u64>,
    step_bytes: u64,
    next_look_bytes: u64,
    outlook: Option<Outlook>,
    arrivals: Option<Arrivals>,
    /// Why it has stopped the run.
    shortage: Option<String>,
}

/// Some file systems do not say, and runs must still work there.
fn free_bytes(folder: &Path) -> Option<u64> {
    fs4::statvfs(folder).ok().filter(|disk| disk.total_space() > 0).map(|disk| disk.available_space())
}

impl DiskGuard {
    pub fn new(folder: &Folder, allowed_bytes: Option<u64>, outlook: Option<Outlook>) -> Self {
        let free_at_start = free_bytes(folder.path());
        let room = allowed_bytes.or(free_at_start);
        let step_bytes = room.map_or(u64::MAX, |room| (room / LOOKS).clamp(1, MOST_BYTES_BETWEEN_LOOKS));
        Self {
            folder: folder.path().to_owned(),
            meter: folder.meter().clone(),
            allowed_bytes,
            free_at_start,
            step_bytes,
            next_look_bytes: step_bytes,
            outlook,
            arrivals: None,
            shortage: None,
        }
    }

    /// Says why the tables will not fit, if that is so.
    #[cold]
    fn look(&mut self, now_ms: Millis, written: u64) -> Option<String> {
        let (taken, left) = match self.allowed_bytes {
            Some(allowed) if written > allowed => {
                return Some(format!("the tables have outgrown the {} of --disk-room", bytes(allowed)));
            }
            Some(allowed) => (written, allowed - written),
            None => {
                // A file system that compresses gives up less than is written.
                let free = free_bytes(&self.folder)?;
                (written.min(self.free_at_start?.saturating_sub(free)), free)
            }
        };
        let Outlook { last_event_ms, reopen } = self.outlook.as_ref()?;
        // The rest of the run, and the most that it may be, as multiples of the run so far.
        let rest = last_event_ms.saturating_sub(now_ms) as f64 / now_ms.max(1) as f64;
        let most = MARGIN * left as f64 / taken as f64;
        if taken == 0 || rest <= most {
            return None;
        }
        if self.arrivals.is_none() {
            self.arrivals = reopen().map(Arrivals::new);
        }
        self.arrivals.as_mut()?.go_on(now_ms, most).then(|| {
            let [now, all] = [now_ms, *last_event_ms].map(|at_ms| time_ms(at_ms as f64));
            let [more, left] = [(taken as f64 * rest) as u64, left].map(bytes);
            format!(
                "after {now} of {all}, the tables will need about {more} more, and there is room for {left}"
            )
        })
    }

    /// What becomes of a run whose tables are closed. If room ran out, the largest is removed to give it back.
    pub fn conclude<T>(self, run: Result<T>) -> Result<T> {
        let is_full = || run.is_err() && free_bytes(&self.folder).is_some_and(|free| free < FULL_BYTES);
        let Some(shortage) = self.shortage.or_else(|| is_full().then(|| "the disk is full".to_owned()))
        else {
            return run;
        };
        let files = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let tables = files.filter(|file| file.file_name().to_string_lossy().contains(".csv"));
        let largest = tables.filter_map(|file| Some((file.metadata().ok()?.len(), file.path()))).max();
        let Some((size, file)) = largest else { return run.and(Err(Error::io(self.folder, shortage))) };
        let removed = if std::fs::remove_file(&file).is_ok() { ", and is removed" } else { "" };
        let cause = format!("the run is stopped: {shortage}. This one had reached {}{removed}", bytes(size));
        Err(Error::io(&file, cause).help(cures(&file)))
    }
}

fn cures(table: &Path) -> String {
    let name = table.file_name().unwrap_or_default().to_string_lossy();
    let own = match name.split('.').next() {
        Some("heartbeats") => "pass --no-heartbeats, ",
        Some("decisions") => "leave out --decisions, ",
        Some("queues") => "set a longer sample_interval, ",
        _ => "",
    };
    let compress = if is_compressed(table) { "" } else { "pass --compress, " };
    format!(
        "{compress}{own}write to a disk with more room, or say with --disk-room that the tables may take more"
    )
}

impl Observer for DiskGuard {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn proceed(&mut self, now_ms: Millis) -> bool {
        let written = self.meter.bytes();
        if written >= self.next_look_bytes {
            self.next_look_bytes = written.saturating_add(self.step_bytes);
            self.shortage = self.look(now_ms, written);
        }
        self.shortage.is_none()
    }
}
