//! A stand-in service with a usable answer to every prompt, for tests that go through the whole product.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::support::{Call, Service, assertions, says};

const CULTURES: [&str; 3] = ["Japan", "Mexico", "Kenya"];

impl Service {
    pub fn obliging() -> Self {
        Self::new(|call| {
            says(match call.schema() {
                Some("assertions") => crawled(call),
                Some("claims") => judged(call),
                Some("answer") if call.question().contains("stereotype") => json!({"answer": "no"}),
                Some("reason") if call.body.to_string().contains("unsure") => {
                    json!({"reason": "So.", "verdict": "holds"})
                }
                _ => instance("", &call.body["response_format"]["json_schema"]["schema"]),
            })
        })
    }
}

/// Two wordings of a claim and its opposite, so that there are clusters and conflicts.
fn crawled(call: &Call) -> Value {
    let named = |label| call.question().lines().rev().find_map(|line| line.strip_prefix(label));
    let concept = named("Concept: ").unwrap_or("tipping");
    let cultures = named("Culture: ").map_or(CULTURES.to_vec(), |culture| vec![culture]);
    let sentences = ["is customary at dinner", "is customary at family dinners", "is not customary at dinner"];
    let rows = cultures.iter().flat_map(|culture| {
        sentences.map(|end| [concept.to_owned(), (*culture).to_owned(), format!("Here {concept} {end}.")])
    });
    assertions(&Vec::from_iter(rows))
}

fn judged(call: &Call) -> Value {
    let statements = call.statements();
    // A statement is about what stands before its "is".
    let key = |at: usize| (statements[at - 1].split(" is ").next(), statements[at - 1].contains(" not "));
    let with = |wanted| Vec::from_iter((1..=statements.len()).filter(|&at| key(at) == wanted));
    let claim = |(about, denies)| {
        let members = with((about, denies));
        json!({"members": members, "assertion": statements[members[0] - 1], "opposes": with((about, !denies))})
    };
    json!({"claims": Vec::from_iter(BTreeSet::from_iter((1..=statements.len()).map(key)).into_iter().map(claim))})
}

/// A value that fits `schema`, for the field called `name`.
fn instance(name: &str, schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let fields = schema["properties"].as_object().unwrap().iter();
            Map::from_iter(fields.map(|(name, field)| (name.clone(), instance(name, field)))).into()
        }
        Some("array") => json!([instance(name, &schema["items"])]),
        Some("integer") => json!(1),
        _ => json!(match name {
            "visitor_name" => "Tom",
            "host_name" | "speaker" => "Aiko",
            "answer" => "yes",
            "verdict" => "kept",
            "culture" => "Japan",
            "concept" => "tipping",
            "situation" => "They talk about tipping over a meal.",
            _ => "It is polite to thank the host after dinner.",
        }),
    }
}
