//! `${name}` in the values of properties.

use std::ops::Range;

use crate::model::{Error, Properties, Result};

/// Hadoop gives up on a value after this many.
const SUBSTITUTIONS: usize = 20;
/// What variables may bring into all values together.
const ADDED_BYTES: usize = 16 << 20;

/// Expands the variables of every value.
pub fn expand_all(properties: &mut Properties) -> Result<()> {
    let mut added_bytes = 0;
    let mut expanded = Vec::new();
    for (name, property) in properties.iter().filter(|(_, property)| property.value.contains("${")) {
        let value = expand(&property.value, properties, &mut added_bytes);
        if added_bytes > ADDED_BYTES {
            let cause = format!("variables add more than {} MiB to the configuration", ADDED_BYTES >> 20);
            return Err(Error::limit(cause).at(&property.place));
        }
        expanded.push((name.clone(), value));
    }
    for (name, value) in expanded {
        properties.entry(name).and_modify(|property| property.value = value);
    }
    Ok(())
}

/// Replaces variables from the left, inner before outer, up to the first that has no value. A value
/// that never settles stays as written: it matters only to a policy that reads it.
pub fn expand(written: &str, properties: &Properties, added_bytes: &mut usize) -> String {
    let mut text = written.to_owned();
    for _ in 0..SUBSTITUTIONS {
        let Some(variable) = first_variable(&text) else { return text };
        let name = &text[variable.start + 2..variable.end - 1];
        // The environment is never read, so that a run repeats. `${env.NAME:-fallback}` is its fallback.
        let value = match name.strip_prefix("env.") {
            Some(name) => name.split_once('-').map(|(_, fallback)| fallback),
            None => properties.get(name).map(|property| property.value.as_str()),
        };
        let Some(value) = value else { return text };
        *added_bytes += value.len();
        text = [&text[..variable.start], value, &text[variable.end..]].concat();
    }
    written.to_owned()
}

fn first_variable(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let rest = &text[start + 2..];
        let length = rest.find(['}', '$', ' '])?;
        (length > 0 && rest[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}
