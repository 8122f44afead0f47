//! Looking ahead to a source's first app, which shows what kind of work it brings.

use std::path::PathBuf;

use crate::input::trace::{self, Format, Trace};
use crate::model::{AppSpec, Event, EventKind, Events, Resources};

/// What a source's first app shows of the others.
#[derive(Default)]
pub struct FirstApp {
    pub has_framework: bool,
    pub is_recorded: bool,
    /// The most of each type among the nodes that were read on the way to it.
    pub largest_node: Option<Resources>,
}

impl FirstApp {
    fn of(app: &AppSpec) -> Self {
        let is_recorded = app.recorded.as_ref().is_some_and(|recorded| recorded.detail.is_some());
        Self { has_framework: app.behaviour.is_some(), is_recorded, largest_node: None }
    }
}

/// An event trace is skimmed, so that the run need not wait until all its nodes have been read.
pub fn first_app_of_trace(files: &[PathBuf], trace: &mut Trace) -> FirstApp {
    if let ([file], Format::Events) = (files, trace.format)
        && let Some(app) = trace::first_app(file)
    {
        return FirstApp::of(&app);
    }
    let first;
    (first, trace.events) = first_app(std::mem::replace(&mut trace.events, Box::new(std::iter::empty())));
    first
}

/// Looks ahead, and gives the same events back.
pub fn first_app(mut events: Events) -> (FirstApp, Events) {
    let (mut read, mut first) = (Vec::new(), None);
    while first.is_none()
        && let Some(event) = events.next()
    {
        first = match &event {
            Ok(Event { kind: EventKind::AppSubmit(app), .. }) => Some(FirstApp::of(app)),
            Ok(_) => None,
            Err(_) => Some(FirstApp::default()),
        };
        read.push(event);
    }
    let sizes = read.iter().flatten().filter_map(|event| match &event.kind {
        EventKind::NodeAdd(node) => Some(node.resources.clone()),
        _ => None,
    });
    let largest_node = sizes.reduce(|one, other| one.max_each(&other));
    (FirstApp { largest_node, ..first.unwrap_or_default() }, Box::new(read.into_iter().chain(events)))
}
