//! One file of the ResourceManager's log. Only the messages named here are looked at.

use std::io::BufRead;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::log_clock::{HOUR_MS, LineClock, SeenOffsets};
use super::log_fields::{self as fields, Audit, after, name, until};
use super::stream::{Damage, each_line};
use crate::input::history::ids::{AppId, ContainerId, number};
use crate::input::history::records::known;
use crate::input::history::records::{Container, Fate, LoggedApp, NodeLine, NodeNews, Size, entry};
use crate::model::{Millis, Name};

/// YARN gives up on a master after this long. A later summary is of an app that a restart recovered.
const LONGEST_EXIT_MS: Millis = 600_000;
const LEVELS: [&[u8]; 6] = [b"INFO ", b"WARN ", b"ERROR ", b"DEBUG ", b"FATAL ", b"TRACE "];

/// Whether a text has a line of a log4j log.
pub fn recognises(head: &[u8]) -> bool {
    let mut clock = LineClock::default();
    head.split(|byte| *byte == b'\n').filter_map(|line| clock.read(line)).any(|(_, rest)| {
        let rest = if rest.starts_with(b" [") { after("]", rest).unwrap_or(rest) } else { rest };
        rest.starts_with(b" ") && LEVELS.iter().any(|level| rest.trim_ascii_start().starts_with(level))
    })
}

/// What one file says, in the times of its own clock.
#[derive(Default)]
pub struct Log {
    pub apps: FxHashMap<AppId, LoggedApp>,
    pub nodes: Vec<NodeLine>,
    pub zone: SeenOffsets,
    pub first_ms: Millis,
    /// When its clock was put back an hour.
    put_back_ms: Vec<Millis>,
}

impl Log {
    /// Turns its times into UTC. `others` is what other files show of the zone. Gives how far ahead its
    /// lines were written at some times.
    pub fn set_zone(&mut self, others: &SeenOffsets) -> Vec<(Millis, i64)> {
        self.zone.keep_near(others);
        self.zone.settle();
        let zone = if self.zone.is_unknown() { others } else { &self.zone };
        // The file's times run on through a repeated hour, where those of other files may not.
        let fixed_ms =
            (self.zone.is_unknown() && !self.put_back_ms.is_empty()).then(|| zone.offset_ms(self.first_ms));
        let offset_ms = |line_ms| fixed_ms.unwrap_or_else(|| zone.offset_ms(line_ms));
        let as_written = |line_ms: Millis| {
            let repeated_ms = self.put_back_ms.partition_point(|at_ms| *at_ms <= line_ms) as Millis * HOUR_MS;
            (line_ms.saturating_add_signed(-offset_ms(line_ms)), offset_ms(line_ms) - repeated_ms as i64)
        };
        let seen = self.zone.times_ms().chain(self.put_back_ms.iter().copied()).chain(known(self.first_ms));
        let written = seen.map(as_written).collect();
        let of_nodes = self.nodes.iter_mut().map(|line| &mut line.at_ms);
        for ms in self.apps.values_mut().flat_map(LoggedApp::line_times).chain(of_nodes) {
            *ms = ms.saturating_add_signed(-offset_ms(*ms));
        }
        for summary in self.apps.values_mut().filter_map(|app| app.summary.as_mut()) {
            if summary.exit_ms > summary.finish_ms + LONGEST_EXIT_MS {
                summary.exit_ms = 0;
            }
        }
        written
    }
}

pub fn read(input: &mut dyn BufRead) -> (Log, Result<(), Damage>) {
    let (mut reader, mut clock) = (Reader::default(), LineClock::default());
    let outcome = each_line(input, |line| {
        let Some((at_ms, rest)) = clock.read(line.text) else { return Ok(()) };
        if reader.now_ms == 0 {
            reader.log.first_ms = at_ms;
        }
        reader.now_ms = at_ms;
        if clock.repeated_ms > reader.log.put_back_ms.len() as Millis * HOUR_MS {
            reader.log.put_back_ms.push(at_ms);
        }
        match fields::message(rest) {
            Some(message) if message.starts_with(b"appId=application_") => reader
                .summary(message, line.is_whole)
                .ok_or(Damage::new("log with a summary line that is damaged or cut off")),
            message => {
                message.and_then(|message| reader.message(message));
                Ok(())
            }
        }
    });
    let mut log = reader.log;
    log.apps.values_mut().for_each(|app| app.containers.shrink_to_fit());
    (log, outcome)
}

#[derive(Default)]
struct Reader {
    log: Log,
    now_ms: Millis,
    /// Sizes by their text, so that containers share them.
    sizes: FxHashMap<Box<[u8]>, Arc<Size>>,
    seen_hosts: FxHashSet<Box<[u8]>>,
}

fn set_once(time_ms: &mut Millis, now_ms: Millis) {
    if *time_ms == 0 {
        *time_ms = now_ms;
    }
}

fn name_once(known: &mut Name, written: &[u8]) {
    if known.is_empty() {
        *known = name(written);
    }
}

/// Each method gives `None` for a message that is not what it looks for.
impl Reader {
    fn app(&mut self, id: AppId) -> &mut LoggedApp {
        self.log.apps.entry(id).or_default()
    }

    fn container(&mut self, app: AppId, id: ContainerId) -> &mut Container {
        entry(&mut self.app(app).containers, id)
    }

    fn size(&mut self, text: &[u8]) -> Option<Arc<Size>> {
        let text = &text[..memchr::memchr(b'>', text)?];
        if let Some(size) = self.sizes.get(text) {
            return Some(size.clone());
        }
        let size = Arc::new(fields::size(text)?);
        self.sizes.insert(text.into(), size.clone());
        Some(size)
    }

    fn node(&mut self, node: &[u8], news: NodeNews) -> Option<()> {
        let host = until(b':', node);
        let port = node
            .get(host.len() + 1..)
            .and_then(|rest| str::from_utf8(until(b' ', rest)).ok()?.trim().parse().ok());
        self.log.nodes.push(NodeLine { at_ms: self.now_ms, host: name(host), port, news });
        Some(())
    }

    fn message(&mut self, message: &[u8]) -> Option<()> {
        let rest = |start: &str| message.strip_prefix(start.as_bytes());
        if let Some((app, id, rest)) = ContainerId::at(message) {
            self.container_state(app, id, rest.strip_prefix(b" Container Transitioned from ")?)
        } else if message.starts_with(b"USER=") {
            self.audit(&Audit::of(message))
        } else if let Some(rest) = rest("Assigned container ") {
            self.assigned(rest)
        } else if let Some((app, rest)) = AppId::after("application_", message) {
            self.app_state(app, rest.strip_prefix(b" State change from ")?)
        } else if let Some(rest) = rest("checking for deactivate of application :") {
            let now_ms = self.now_ms;
            self.app(AppId::after("application_", rest)?.0).satisfied_ms.push(now_ms);
            Some(())
        } else if let Some(rest) = rest("Storing attempt: ") {
            let (app, id, rest) = ContainerId::at(after("ContainerId: ", rest)?)?;
            self.allocated(app, id, after("Resource: ", rest)?)
        } else if let Some(rest) = rest("Accepted application ") {
            let (app, rest) = AppId::after("application_", rest)?;
            let (user, queue) = (rest.strip_prefix(b" from user: ")?, after(", in queue: ", rest)?);
            let app = self.app(app);
            name_once(&mut app.user, until(b',', user));
            name_once(&mut app.queue, until(b',', queue));
            Some(())
        } else if let Some(rest) = rest("update the launch time for applicationId: ") {
            self.log.zone.observe(self.now_ms, number(after("launchTime: ", rest)?, 12)?.0);
            Some(())
        } else if let Some(rest) = rest("Non-AM container preempted").or(rest("AM container preempted")) {
            let (app, id, _) = ContainerId::at(after("containerId=", rest)?)?;
            let container = self.container(app, id);
            container.fate = Fate::Preempted;
            Some(())
        } else if let Some(rest) = rest("NodeManager from node ") {
            let size = self.size(after("registered with capability: ", rest)?)?;
            self.node(after("assigned nodeId ", rest)?, NodeNews::Registered(size))
        } else if let Some(rest) = rest("Resolved ") {
            let rack = after(" to ", rest).filter(|rack| rack.starts_with(b"/"))?;
            self.node(until(b' ', rest), NodeNews::Rack(name(until(b' ', rack))))
        } else if let Some(rest) = rest("Added node ") {
            self.node(rest, NodeNews::Added)
        } else {
            self.node(rest("Removed node ")?, NodeNews::Removed)
        }
    }

    fn summary(&mut self, message: &[u8], is_whole: bool) -> Option<()> {
        let (id, mut summary) = fields::summary(message, is_whole)?;
        summary.exit_ms = self.now_ms;
        let app = self.log.apps.entry(id).or_default();
        // After a restart, the apps that were recovered are summed up again.
        if app.summary.is_none() {
            self.log.zone.observe(self.now_ms, summary.finish_ms);
            app.summary = Some(Box::new(summary));
        }
        Some(())
    }

    fn app_state(&mut self, app: AppId, change: &[u8]) -> Option<()> {
        let (now_ms, from, to) = (self.now_ms, until(b' ', change), until(b' ', after(" to ", change)?));
        match (from, to) {
            (b"NEW", b"NEW_SAVING") => set_once(&mut self.app(app).submit_ms, now_ms),
            (b"ACCEPTED", b"RUNNING") => self.app(app).registered_ms = now_ms,
            (_, b"FINAL_SAVING") => set_once(&mut self.app(app).finish_ms, now_ms),
            _ => {}
        }
        Some(())
    }

    fn container_state(&mut self, app: AppId, id: ContainerId, change: &[u8]) -> Option<()> {
        let (now_ms, from) = (self.now_ms, until(b' ', change));
        match (from, change[from.len()..].strip_prefix(b" to ")?) {
            (_, b"ALLOCATED") => set_once(&mut self.container(app, id).allocated_ms, now_ms),
            (_, b"ACQUIRED") => set_once(&mut self.container(app, id).acquired_ms, now_ms),
            (b"NEW" | b"RESERVED", _) => {}
            (_, to @ (b"COMPLETED" | b"RELEASED" | b"KILLED" | b"EXPIRED")) => {
                let container = self.container(app, id);
                set_once(&mut container.ended_ms, now_ms);
                if from != b"RUNNING" && to != b"COMPLETED" {
                    container.fate = container.fate.max(Fate::Unused);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn allocated(&mut self, app: AppId, id: ContainerId, size: &[u8]) -> Option<()> {
        let (now_ms, size) = (self.now_ms, self.size(size));
        let container = self.container(app, id);
        set_once(&mut container.allocated_ms, now_ms);
        container.size = container.size.take().or(size);
        Some(())
    }

    fn assigned(&mut self, text: &[u8]) -> Option<()> {
        let (app, id, rest) = ContainerId::at(text)?;
        let rest = rest.strip_prefix(b" of capacity ")?;
        self.allocated(app, id, rest);
        let rest = rest[until(b'>', rest).len()..].strip_prefix(b"> on host ")?;
        let host = until(b':', rest);
        if self.seen_hosts.contains(host) {
            return Some(());
        }
        let part = |mark| fields::size(until(b'>', after(mark, rest)?));
        let (mut size, available) = (part("containers, ")?, part(" used and ")?);
        size.memory_mb += available.memory_mb;
        size.vcores += available.vcores;
        for (kind, amount) in available.further {
            match size.further.iter_mut().find(|(known, _)| *known == kind) {
                Some((_, used)) => *used += amount,
                None => size.further.push((kind, amount)),
            }
        }
        self.seen_hosts.insert(host.into());
        self.node(host, NodeNews::Seen(size))
    }

    fn audit(&mut self, audit: &Audit<'_>) -> Option<()> {
        let (id, _) = AppId::after("application_", audit.app).filter(|_| audit.result == b"SUCCESS")?;
        let (now_ms, container) = (self.now_ms, || ContainerId::at(audit.container).map(|(_, id, _)| id));
        match audit.operation {
            b"Submit Application Request" => set_once(&mut self.app(id).submit_ms, now_ms),
            b"Register App Master" => self.app(id).registered_ms = now_ms,
            b"AM Allocated Container" => {
                self.allocated(id, container()?, audit.resource);
                if !audit.queue.is_empty() {
                    self.app(id).audited_queue = name(audit.queue);
                }
            }
            b"AM Released Container" => set_once(&mut self.container(id, container()?).ended_ms, now_ms),
            other if other.starts_with(b"Application Finished") => {
                set_once(&mut self.app(id).finish_ms, now_ms)
            }
            _ => return None,
        }
        let app = self.app(id);
        name_once(&mut app.user, audit.user);
        name_once(&mut app.audited_queue, audit.queue);
        Some(())
    }
}
