//! The kinds of work that a scenario can name.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::generate::apps::Generator;
use super::replay::Replay;
use crate::input::json::shapes::{Form, Many, many};
use crate::input::trace;
use crate::model::units::Time;
use crate::model::{Catalog, Error, Event, Origin, Place, Result};

/// Where work comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A trace.
    #[serde(deserialize_with = "replay")]
    #[schemars(with = "Form<Many<PathBuf>, Replay>")]
    Trace(Box<Replay>),
    /// Synthetic apps.
    Generate(Box<Generator>),
    /// Events as in the event trace, in any order. `at` may stand for `at_ms`, with a time like "10m".
    #[serde(deserialize_with = "many")]
    #[schemars(with = "Many<InlineEvent>")]
    Events(Vec<InlineEvent>),
}

fn replay<'de, D: Deserializer<'de>>(input: D) -> Result<Box<Replay>, D::Error> {
    Ok(Box::new(Form::<Many<PathBuf>, _>::deserialize(input)?.into_full()))
}

impl From<PathBuf> for Source {
    fn from(file: PathBuf) -> Self {
        Self::Trace(Box::new(Many(vec![file]).into()))
    }
}

impl Source {
    /// The events that it spells out, in order of time.
    pub(super) fn inline_events(&self, origin: Origin, catalog: &Catalog) -> Result<Vec<Event>> {
        let Self::Events(inline) = self else { return Ok(Vec::new()) };
        let read = |(index, event): (usize, &InlineEvent)| {
            event.read(origin, catalog).map_err(|error| error.within(index))
        };
        let mut events = inline.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        events.sort_by_key(|event| event.at_ms);
        Ok(events)
    }
}

/// The traces among some sources.
pub fn replays(sources: &[Source]) -> impl Iterator<Item = &Replay> {
    sources
        .iter()
        .filter_map(|source| if let Source::Trace(replay) = source { Some(&**replay) } else { None })
}

/// One object of the event trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct InlineEvent(Map<String, Value>);

impl InlineEvent {
    fn read(&self, origin: Origin, catalog: &Catalog) -> Result<Event> {
        let mut fields = self.0.clone();
        if let Some(at) = fields.remove("at") {
            let Time(at_ms) = Time::deserialize(at).map_err(|error| Error::new(error).within("at"))?;
            if fields.insert("at_ms".into(), at_ms.into()).is_some() {
                return Err(Error::new("give `at` or `at_ms`, not both"));
            }
        }
        let (at_ms, kind) = trace::parse_event(&Value::Object(fields).to_string(), catalog, Place::default)?;
        Ok(Event { at_ms, origin, kind })
    }
}
