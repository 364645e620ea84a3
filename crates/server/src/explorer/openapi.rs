//! The API's OpenAPI 3.1 description, made from the types that its routes read and write.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::problem::Problem;

pub struct Description {
    requests: SchemaGenerator,
    answers: SchemaGenerator,
    paths: BTreeMap<String, BTreeMap<&'static str, Value>>,
}

fn json_content(schema: impl serde::Serialize) -> Value {
    json!({"application/json": {"schema": schema}})
}

impl Description {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|of| of.definitions_path = "/components/schemas".into());
        let requests = settings.clone().for_deserialize().with(|of| of.inline_subschemas = true).into_generator();
        Self { requests, answers: settings.for_serialize().into_generator(), paths: BTreeMap::new() }
    }

    pub fn get<Parameters: JsonSchema, Answer: JsonSchema>(&mut self, path: &str, name: &str, summary: &str) {
        let all = self.requests.subschema_for::<Parameters>().to_value();
        let parameter = |(name, schema): (&String, &Value)| {
            let required = all["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            let description = schema["description"].as_str().unwrap_or_default();
            json!({"name": name, "in": "query", "required": required, "description": description, "schema": schema})
        };
        let mut operation = self.operation::<Answer>(name, summary, "200");
        operation["parameters"] = all["properties"].as_object().into_iter().flatten().map(parameter).collect();
        self.paths.entry(path.into()).or_default().insert("get", operation);
    }

    pub fn post<Body: JsonSchema, Answer: JsonSchema>(&mut self, path: &str, name: &str, summary: &str) {
        let mut operation = self.operation::<Answer>(name, summary, "201");
        operation["requestBody"] =
            json!({"required": true, "content": json_content(self.requests.subschema_for::<Body>())});
        self.paths.entry(path.into()).or_default().insert("post", operation);
    }

    fn operation<Answer: JsonSchema>(&mut self, name: &str, summary: &str, status: &str) -> Value {
        let (answer, problem) = (self.answers.subschema_for::<Answer>(), self.answers.subschema_for::<Problem>());
        json!({
            "operationId": name,
            "summary": summary,
            "responses": {
                status: {"description": summary, "content": json_content(answer)},
                "default": {"description": "Why the request was not met", "content": json_content(problem)},
            },
        })
    }

    pub fn finish(mut self, needs_token: bool) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Folkways explorer",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "Browses and reviews one dataset. Its claims were written by language models, and may be wrong.",
            },
            "paths": self.paths,
            "components": {
                "schemas": self.answers.take_definitions(true),
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
            "security": if needs_token { json!([{"token": []}]) } else { json!([]) },
        })
    }
}
