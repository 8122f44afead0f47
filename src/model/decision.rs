use std::fmt;

use super::Millis;

/// What a row of the decision log says happened. Digests depend on the order, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    /// An app went to a queue.
    Accept,
    /// An app was turned away.
    Reject,
    /// A container started on a node.
    Allocate,
    /// A node was set aside for a request.
    Reserve,
    /// A container changed its size.
    Resize,
    /// The scheduler took a container away.
    Preempt,
    /// A container went with its node or its master.
    Lose,
    /// An app ended.
    Finish,
    /// A master handed a container back.
    Release,
    /// The scheduler took a new configuration.
    Reconfigure,
    /// It did not take one, or did not move an app.
    Refuse,
    /// An app's headroom was asked for.
    Headroom,
    /// A draining node went.
    Decommission,
    /// An app went to another queue.
    Move,
}

impl Action {
    /// As written in the log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accept => "accept",
            Self::Reject => "reject",
            Self::Allocate => "allocate",
            Self::Reserve => "reserve",
            Self::Resize => "resize",
            Self::Preempt => "preempt",
            Self::Lose => "lose",
            Self::Finish => "finish",
            Self::Release => "release",
            Self::Reconfigure => "reconfigure",
            Self::Refuse => "refuse",
            Self::Headroom => "headroom",
            Self::Decommission => "decommission",
            Self::Move => "move",
        }
    }
}

/// The part of an app that a container belongs to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StageLabel {
    /// Its master.
    #[default]
    Master,
    /// A stage, by index.
    Stage(u32),
}

impl StageLabel {
    /// A stage's index. A master has none.
    pub fn number(self) -> Option<u32> {
        match self {
            Self::Master => None,
            Self::Stage(number) => Some(number),
        }
    }
}

impl fmt::Display for StageLabel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master => out.write_str("am"),
            Self::Stage(index) => index.fmt(out),
        }
    }
}

/// A row of the decision log. It prints as that row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision<'a> {
    /// When.
    pub time_ms: Millis,
    /// What.
    pub action: Action,
    /// The app's name, if it is about one.
    pub app: &'a str,
    /// A node's name, a queue's, a configuration's, or empty.
    pub place: &'a str,
    /// For a container: its stage, memory in MB and vcores. A headroom stands here as the master's.
    pub container: Option<(StageLabel, i64, i64)>,
}

impl Decision<'_> {
    /// What its `stage` column holds.
    #[inline]
    pub fn stage(&self) -> Option<StageLabel> {
        self.container.filter(|_| self.action != Action::Headroom).map(|(stage, ..)| stage)
    }
}

impl fmt::Display for Decision<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{},{},{},", self.time_ms, self.action.name(), self.app)?;
        self.stage().iter().try_for_each(|stage| stage.fmt(out))?;
        match self.container {
            Some((_, memory_mb, vcores)) => write!(out, ",{},{memory_mb},{vcores}", self.place),
            None => write!(out, ",{},,", self.place),
        }
    }
}
