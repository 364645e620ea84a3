//! Compiles a [`Shape`] with llguidance, which says which tokens may come next.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Map, Value, json};

use super::vocabulary::Vocabulary;
use crate::{ModelError, Shape};

pub struct Constraints(ParserFactory);

impl Constraints {
    pub fn new(vocabulary: &Arc<Vocabulary>) -> Result<Self, ModelError> {
        let mut factory = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv)).map_err(ModelError::inference)?;
        factory.quiet();
        Ok(Self(factory))
    }

    /// It allows one layout, `{"name": [1, 2]}`, so that the structure is forced rather than sampled.
    pub fn matcher(&self, shape: &Shape) -> Result<Matcher, ModelError> {
        let mut schema = bounded_schema(shape);
        schema["x-guidance"] = json!({"whitespace_flexible": false, "item_separator": ", ", "key_separator": ": "});
        match self.0.create_parser(TopLevelGrammar::from_json_schema(schema)) {
            Ok(parser) => Ok(Matcher::new(Ok(parser))),
            Err(error) => Err(ModelError::inference(format!("the reply's shape is unusable: {error}"))),
        }
    }
}

fn bounded_schema(shape: &Shape) -> Value {
    match shape {
        Shape::Text { max_chars } => json!({"type": "string", "maxLength": max_chars}),
        Shape::OneOf(options) => json!({"enum": options}),
        Shape::Integer(range) => json!({"type": "integer", "minimum": range.start(), "maximum": range.end()}),
        Shape::List { item, length } => {
            json!({"type": "array", "items": bounded_schema(item), "minItems": length.start(), "maxItems": length.end()})
        }
        Shape::Record(fields) => {
            let properties =
                Map::from_iter(fields.iter().map(|(name, shape)| ((&**name).into(), bounded_schema(shape))));
            let names = Vec::from_iter(fields.iter().map(|field| &*field.0));
            json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
        }
    }
}
