//! Values that may be written in several shapes. Serde's untagged enums and `serde_with::OneOrMany` try
//! each shape on a copy, which loses the key and the cause of an error inside. These go by the first token.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_with::{As, Map, Same};

use crate::model::Error;
pub(crate) use crate::model::is_default;
use crate::model::units::as_text;

/// A value, read as one of three types by its shape.
enum Shaped<P, L, O> {
    Plain(P),
    List(L),
    Object(O),
}

struct ByShape<P, L, O>(PhantomData<(P, L, O)>);

macro_rules! plain_values {
    ($($visit:ident $kind:ty),*) => {
        $(fn $visit<E: de::Error>(self, value: $kind) -> Result<Self::Value, E> {
            P::deserialize(value.into_deserializer()).map(Shaped::Plain)
        })*
    };
}

impl<'de, P: Deserialize<'de>, L: Deserialize<'de>, O: Deserialize<'de>> Visitor<'de> for ByShape<P, L, O> {
    type Value = Shaped<P, L, O>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    plain_values!(visit_bool bool, visit_u64 u64, visit_i64 i64, visit_f64 f64, visit_str &str);

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        L::deserialize(SeqAccessDeserializer::new(list)).map(Shaped::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        O::deserialize(MapAccessDeserializer::new(map)).map(Shaped::Object)
    }
}

/// A short form, or an object that says more.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline, description = "")]
pub enum Form<S, F> {
    Short(S),
    Full(F),
}

impl<'de, S: Deserialize<'de>, F: Deserialize<'de>> Deserialize<'de> for Form<S, F> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(match input.deserialize_any(ByShape(PhantomData))? {
            Shaped::Plain(short) | Shaped::List(short) => Self::Short(short),
            Shaped::Object(full) => Self::Full(full),
        })
    }
}

impl<S: Into<F>, F> Form<S, F> {
    /// The short form spelt out.
    pub fn into_full(self) -> F {
        match self {
            Self::Short(short) => short.into(),
            Self::Full(full) => full,
        }
    }
}

/// A list, or its only item.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(with = "Form<T, Vec<T>>", inline, description = "")]
pub struct Many<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        many(input).map(Self)
    }
}

/// Reads a [`Many`] into a plain list.
pub fn many<'de, T: Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    Ok(match input.deserialize_any(ByShape(PhantomData))? {
        Shaped::Plain(item) | Shaped::Object(item) => vec![item],
        Shaped::List(items) => items,
    })
}

/// Reads a [`Many`] of [`Form`]s into a plain list of full forms.
pub fn many_in_full<'de, S, F, D>(input: D) -> Result<Vec<F>, D::Error>
where
    S: Deserialize<'de> + Into<F>,
    F: Deserialize<'de>,
    D: Deserializer<'de>,
{
    Ok(many::<Form<S, F>, D>(input)?.into_iter().map(Form::into_full).collect())
}

/// An object whose keys keep their order and may not repeat.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(bound = "K: Serialize, V: Serialize")]
#[schemars(with = "BTreeMap<String, V>", bound = "V: JsonSchema", inline, description = "")]
pub struct Entries<K, V>(#[serde(with = "As::<Map<Same, Same>>")] pub Vec<(K, V)>);

impl<K, V> Entries<K, V> {
    /// Whether it has no keys.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<K, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, K: Deserialize<'de> + Display, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (entries, mut seen): (Vec<(K, V)>, _) =
            (As::<Map<Same, Same>>::deserialize(input)?, BTreeSet::new());
        match entries.iter().find(|(key, _)| !seen.insert(key.to_string())) {
            Some((key, _)) => Err(de::Error::custom(format!("`{key}` is given twice"))),
            None => Ok(Self(entries)),
        }
    }
}

/// The value of a Hadoop property: a text, a number or a truth value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
pub struct Setting(pub String);

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        as_text(input, "a text, a number, true or false", |text| Ok(Self(text.to_owned())))
    }
}

/// Reads a number that is not negative and leaves room for sums and products.
pub fn amount<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    match f64::deserialize(input)? {
        number @ 0.0..=1e12 => Ok(number),
        number => Err(de::Error::custom(format!("expected a number from 0 to 1e12, not {number:?}"))),
    }
}

/// Reads an [`amount`] above zero.
pub fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    Some(amount(input)?).filter(|number| *number > 0.0).ok_or_else(|| de::Error::custom("must be above 0"))
}

/// Reads an optional [`positive`] number.
pub fn factor<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    positive(input).map(Some)
}

/// A [`factor`] times another, held to the same rules as one in a file.
pub fn multiplied(given: Option<f64>, by: f64) -> Result<Option<f64>, Error> {
    factor((given.unwrap_or(1.0) * by).into_deserializer())
        .map_err(|error: de::value::Error| Error::new(error))
}

/// A number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Weight(
    #[serde(deserialize_with = "amount")]
    #[schemars(range(min = 0))]
    pub f64,
);

/// An object whose keys are not all known beforehand. [`Object`] fills it entry by entry.
pub trait Fields: Default {
    /// What an error says was expected.
    const EXPECTED: &str = "a JSON object";

    /// Reads the value of one key.
    fn entry<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
}

/// Reads [`Fields`], without the buffering that serde's `flatten` needs.
#[derive(Default)]
pub struct Object<T>(pub T);

impl<'de, T: Fields> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(T::default()))
    }
}

impl<'de, T: Fields> Visitor<'de> for Object<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(T::EXPECTED)
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Key<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
        while let Some(Key(key)) = map.next_key()? {
            self.0.entry(&key, &mut map)?;
        }
        Ok(self)
    }
}
