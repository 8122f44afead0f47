//! Reads back a stored scenario, which may nest deeper than `serde_json` goes by itself.

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_with::de::DeserializeAsWrap;
use serde_with::{Map, Same};

use super::limits;

pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
    read(&Box::<RawValue>::deserialize(input)?, limits::DOCUMENT_NESTING).map_err(D::Error::custom)
}

/// Takes an object that is too deep apart, for at most `levels` levels.
fn read(raw: &RawValue, levels: usize) -> serde_json::Result<Value> {
    type Entries<'a> = DeserializeAsWrap<Vec<(String, &'a RawValue)>, Map<Same, Same>>;
    serde_json::from_str(raw.get()).or_else(|too_deep| {
        let levels = levels.checked_sub(1).ok_or(too_deep)?;
        let entries = serde_json::from_str::<Entries>(raw.get())?.into_inner();
        entries.into_iter().map(|(key, value)| Ok((key, read(value, levels)?))).collect()
    })
}
