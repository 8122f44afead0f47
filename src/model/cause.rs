//! Why apps wait.

use serde::{Deserialize, Serialize};

use super::figures::counted;
use super::refusal::Refusal;
use super::scalars::Millis;

/// What is in an app's way.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cause {
    /// The kind of obstacle.
    pub refusal: Refusal,
    /// The queue whose limit, order or share it is, or empty.
    pub queue: String,
    /// The setting that governs it, or empty.
    pub setting: String,
}

impl Cause {
    /// As in `queue maximum of root.etl`.
    pub(crate) fn title(&self) -> String {
        let Self { refusal, queue, .. } = self;
        if queue.is_empty() { refusal.to_string() } else { format!("{refusal} of {queue}") }
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let setting = if self.setting.is_empty() { String::new() } else { format!(" ({})", self.setting) };
        write!(out, "{}{setting}", self.title())
    }
}

/// The time that an app lost to one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitPart {
    /// The cause.
    #[serde(flatten)]
    pub cause: Cause,
    /// Before its first task.
    pub wait_ms: Millis,
    /// After its first task.
    pub pending_ms: Millis,
    /// Who had the room meanwhile.
    #[serde(default, skip_serializing_if = "Rivals::is_empty")]
    pub went_to: Rivals,
}

/// The apps or queues that room went to, the main one first. Only the main few are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rivals(Vec<Rival>);

/// An app or a queue that room went to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rival {
    /// Its name.
    pub name: String,
    /// The time that was lost to it.
    pub lost_ms: Millis,
}

impl Rivals {
    /// So many are counted at a time, and so many are reported.
    const COUNTED: usize = 32;
    const KEPT: usize = 8;

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = &Rival> {
        self.0.iter()
    }

    /// Books more time to one. If there are too many the lesser half is forgotten, so that newcomers have
    /// time to add up.
    pub(crate) fn add(&mut self, name: &str, lost_ms: Millis) {
        let index = match self.0.iter().position(|rival| rival.name == name) {
            Some(index) => index,
            None if name.is_empty() || lost_ms == 0 => return,
            None => {
                if self.0.len() == Self::COUNTED {
                    self.0.truncate(Self::COUNTED / 2);
                }
                self.0.push(Rival { name: name.to_owned(), lost_ms: 0 });
                self.0.len() - 1
            }
        };
        let lost_ms = self.0[index].lost_ms.saturating_add(lost_ms);
        self.0[index].lost_ms = lost_ms;
        let place = self.0[..index].partition_point(|rival| rival.lost_ms >= lost_ms);
        self.0[place..=index].rotate_right(1);
    }

    /// Those that are reported.
    pub(crate) fn worst(mut self) -> Self {
        self.0.truncate(Self::KEPT);
        self
    }

    /// As in `a-1, a-2, a-3 and others`.
    pub(crate) fn listed(&self) -> String {
        let named: Vec<_> = self.iter().take(3).map(|rival| rival.name.as_str()).collect();
        named.join(", ") + if self.0.len() > named.len() { " and others" } else { "" }
    }
}

impl WaitPart {
    /// Before and after the first task together.
    pub fn lost_ms(&self) -> Millis {
        self.wait_ms.saturating_add(self.pending_ms)
    }
}

/// Apps that still missed containers at the end of a run, for one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unserved {
    /// The cause.
    #[serde(flatten)]
    pub cause: Cause,
    /// How many apps.
    pub apps: u64,
    /// The first of them.
    pub first_app: String,
    /// The size that it asks for.
    pub first_request: String,
    /// The app that it is stuck behind, if any.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub behind: String,
    /// The first few of their gangs that hold containers or are too large.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gangs: Vec<StuckGang>,
}

/// A gang that never got all its containers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StuckGang {
    /// Its app.
    pub app: String,
    /// The containers that it holds.
    pub held: u32,
    /// Those that it waits for.
    pub missing: u32,
    /// The size of each.
    pub size: String,
}

impl Unserved {
    /// Who is stuck, and on what.
    pub(crate) fn describe(&self) -> String {
        let (Self { cause, first_app, first_request, .. }, apps) = (self, counted(self.apps, "app"));
        let behind =
            if self.behind.is_empty() { String::new() } else { format!(", behind `{}`", self.behind) };
        let first = || format!("The first, `{first_app}`, asks for {first_request}{behind}");
        let who = self.describe_gangs().unwrap_or_else(first);
        format!("{apps} can never get what they wait for: {cause}. {who}")
    }

    /// What each of its gangs holds and waits for, if it has any.
    pub(crate) fn describe_gangs(&self) -> Option<String> {
        let each = self.gangs.iter().map(|StuckGang { app, held, missing, size }| {
            format!(
                "`{app}` holds {} of {size} and waits for {missing} more",
                counted((*held).into(), "container")
            )
        });
        let (named, others) =
            (each.reduce(|all, one| format!("{all}; {one}"))?, self.apps - self.gangs.len() as u64);
        let rest =
            if others > 0 { format!("; and {} besides", counted(others, "app")) } else { String::new() };
        let is_deadlock = self.cause.refusal == Refusal::Deadlock;
        let remedy =
            if is_deadlock { ". Under --policy backfill, gangs start whole or not at all" } else { "" };
        Some(format!("Gang {named}{rest}{remedy}"))
    }
}

#[test]
fn two_rivals_that_take_turns_overtake_many_early_ones() {
    let mut rivals = Rivals::default();
    (0..100).for_each(|early| rivals.add(&format!("early{early}"), 15));
    ["a", "b"].repeat(100).into_iter().for_each(|hog| rivals.add(hog, 9));
    assert!(rivals.worst().listed().starts_with("a, b, early"));
}

#[test]
fn a_rival_that_comes_late_and_adds_up_slowly_is_reported_first() {
    let mut rivals = Rivals::default();
    (0..100).for_each(|number| rivals.add(&format!("early-{number}"), 10));
    (0..50).for_each(|_| rivals.add("late", 1));

    let worst = rivals.worst();

    assert_eq!(worst.iter().count(), Rivals::KEPT);
    assert_eq!(worst.iter().next(), Some(&Rival { name: "late".into(), lost_ms: 50 }));
}
