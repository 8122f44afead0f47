//! One event of a `.jhist` file, read from Avro or JSON without building the parts that do not matter.

use std::fmt;

use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use crate::input::history::records::instant;
use crate::model::{Millis, Name};

/// Avro can count items that take no bytes, so a list needs a bound of its own.
const LIST_ITEMS: usize = 1 << 20;

/// The fields of all kinds of event together. Those that an event lacks are empty.
#[derive(Default)]
pub struct JobEvent {
    pub kind: Name,
    pub job: Name,
    pub name: Name,
    pub user: Name,
    pub queue: Name,
    pub attempt: Name,
    pub container: Name,
    pub submit_ms: Millis,
    pub launch_ms: Millis,
    pub start_ms: Millis,
    pub shuffled_ms: Millis,
    pub finish_ms: Millis,
    pub is_uberized: bool,
}

impl<'de> de::Deserialize<'de> for JobEvent {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut event = Self::default();
        Slot::Fields(&mut event).deserialize(input).map(|()| event)
    }
}

/// Where a value goes.
enum Slot<'a> {
    Fields(&'a mut JobEvent),
    Text(&'a mut Name),
    Time(&'a mut Millis),
    Flag(&'a mut bool),
    Nowhere,
}

impl Slot<'_> {
    fn of_key(&mut self, key: &str) -> Slot<'_> {
        let event = match self {
            Self::Fields(event) => event,
            // JSON wraps an optional string in an object.
            Self::Text(text) => return Slot::Text(text),
            _ => return Slot::Nowhere,
        };
        match key {
            "type" => Slot::Text(&mut event.kind),
            "jobid" => Slot::Text(&mut event.job),
            "jobName" => Slot::Text(&mut event.name),
            "userName" => Slot::Text(&mut event.user),
            "jobQueueName" => Slot::Text(&mut event.queue),
            "attemptId" => Slot::Text(&mut event.attempt),
            "containerId" => Slot::Text(&mut event.container),
            "submitTime" => Slot::Time(&mut event.submit_ms),
            "launchTime" => Slot::Time(&mut event.launch_ms),
            "startTime" => Slot::Time(&mut event.start_ms),
            "shuffleFinishTime" => Slot::Time(&mut event.shuffled_ms),
            "finishTime" => Slot::Time(&mut event.finish_ms),
            "uberized" => Slot::Flag(&mut event.is_uberized),
            _ if key == "event" || key.starts_with("org.apache.") => Slot::Fields(event),
            _ => Slot::Nowhere,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Slot<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        match self {
            Self::Nowhere => input.deserialize_ignored_any(self),
            _ => input.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Slot<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a field of an event")
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        if let Self::Text(text) = self {
            *text = value.into();
        }
        Ok(())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        if let Self::Time(time_ms) = self {
            *time_ms = instant(value);
        }
        Ok(())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_i64(value as i64)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        if let Self::Flag(flag) = self {
            *flag = value;
        }
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, symbol: A) -> Result<(), A::Error> {
        let mut name = Name::default();
        symbol.variant_seed(Slot::Text(&mut name))?.1.unit_variant()?;
        self.visit_str(&name)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for _ in 0..LIST_ITEMS {
            if items.next_element_seed(Slot::Nowhere)?.is_none() {
                return Ok(());
            }
        }
        Err(de::Error::custom("the list is too long"))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        let mut key = Name::default();
        while fields.next_key_seed(Slot::Text(&mut key))?.is_some() {
            fields.next_value_seed(self.of_key(&key))?;
        }
        Ok(())
    }
}
