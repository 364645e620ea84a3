//! What any chat model is given, local or remote: messages, and the shape that its reply must have.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

/// The JSON that a reply must be. It serialises as a strict JSON Schema.
///
/// Bounds and fixed text steer the embedded model only. The schema leaves them out, because
/// services differ in the keywords that they accept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Shape {
    Text {
        max_chars: usize,
    },
    /// A string that is one of these.
    OneOf(Vec<String>),
    Integer(RangeInclusive<u32>),
    List {
        item: Box<Shape>,
        length: RangeInclusive<usize>,
    },
    /// An object with all of these fields, in this order.
    Record(Vec<(Cow<'static, str>, Shape)>),
}

impl Shape {
    pub fn record(fields: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        Self::Record(fields.into_iter().map(|(name, shape)| (name.into(), shape)).collect())
    }

    pub fn list(item: Self, length: RangeInclusive<usize>) -> Self {
        Self::List { item: Box::new(item), length }
    }
}

impl Serialize for Shape {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut schema = serializer.serialize_map(None)?;
        match self {
            Self::Text { .. } | Self::OneOf(_) => schema.serialize_entry("type", "string")?,
            Self::Integer(_) => schema.serialize_entry("type", "integer")?,
            Self::List { item, .. } => {
                schema.serialize_entry("type", "array")?;
                schema.serialize_entry("items", item)?;
            }
            Self::Record(fields) => {
                let names: Vec<&str> = fields.iter().map(|(name, _)| &**name).collect();
                schema.serialize_entry("type", "object")?;
                schema.serialize_entry("properties", &Properties(fields))?;
                schema.serialize_entry("required", &names)?;
                schema.serialize_entry("additionalProperties", &false)?;
            }
        }
        schema.end()
    }
}

/// Keeps the fields in order, which is the order in which a model writes them.
struct Properties<'a>(&'a [(Cow<'static, str>, Shape)]);

impl Serialize for Properties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, shape)| (name, shape)))
    }
}
