//! Redacts what belongs to the user's machine: folders, the paths of URLs, and keys.

pub use folkways_core::public_model_name as model;
use folkways_core::{Claim, to_json};
use folkways_llm::names_secret;
use folkways_store::{ReplyRecord, Source};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use url::Url;

const HIDDEN: &str = "[hidden]";

/// A recipe names its models as "model NAME" and "embedder NAME", between commas.
pub fn recipe(description: &str) -> String {
    let part = |part: &str| match part.split_once(' ') {
        Some((role @ ("model" | "embedder"), name)) => format!("{role} {}", model(name)),
        // The rest of a path that has a comma in it.
        _ => part.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
    };
    Vec::from_iter(description.split(", ").map(part)).join(", ")
}

pub fn claim(claim: &mut Claim) {
    let verifier = claim.scores.iter_mut().map(|scores| &mut scores.verifier);
    claim.models.iter_mut().chain(verifier).for_each(|name| *name = model(name));
    claim.models.sort_unstable();
}

pub fn source(source: &mut Source) {
    if let Source::Reply { model: name, .. } | Source::Conversation { model: name } = source {
        *name = model(name);
    }
}

/// Redacts a reply's body, in which a local server may name the file that it has loaded.
pub fn body(body: &mut String) {
    #[derive(Deserialize)]
    struct Echo {
        model: String,
    }
    if let Ok(Echo { model: name }) = serde_json::from_str(body)
        && model(&name) != name
    {
        let (from, to) = (to_json(&name), to_json(&model(&name)));
        *body = body.replace(&from, &to).replace(&from.replace('/', "\\/"), &to);
    }
}

pub fn reply(reply: &mut ReplyRecord) {
    body(&mut reply.body);
    reply.model = model(&reply.model);
    let (address, notes) = reply.origin.split_at(reply.origin.find("; ").unwrap_or(reply.origin.len()));
    reply.origin = host(address) + notes;
    reply.sampling = sampling(&reply.sampling);
}

/// Sampling settings hold the user's extra body fields, where some services take a key.
pub fn sampling(settings: &RawValue) -> Box<RawValue> {
    let given: Value = serde_json::from_str(settings.get()).unwrap_or_default();
    let mut shown = given.clone();
    hide(&mut shown, false);
    if shown == given { settings.to_owned() } else { to_raw_value(&shown).unwrap_or_default() }
}

fn hide(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) => *text = if is_secret { HIDDEN.into() } else { host(&model(text)) },
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, is_secret)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| hide(field, is_secret || names_secret(name)))
        }
        _ => {}
    }
}

/// A gateway can have a token in its path.
fn host(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) if url.has_host() => {
            format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort])
        }
        _ => address.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_go_and_hub_names_stay() {
        for (name, shown) in [
            ("local:/srv/my models/a.gguf", "local:a.gguf"),
            ("local:../weights/", "local:weights"),
            (r"C:\weights\a", "a"),
            ("local:org/model", "local:org/model"),
            ("local:home/ana/weights", "local:weights"),
            ("models/ana/a.gguf", "a.gguf"),
            ("accounts/org/models/a", "accounts/org/models/a"),
            ("llama3:8b", "llama3:8b"),
        ] {
            assert_eq!(model(name), shown);
        }
        let made = "judge model, model local:/srv/a (prompt 01), embedder ~/b c/d, Folkways 0.1.0";
        assert_eq!(recipe(made), "judge model, model local:a (prompt 01), embedder d, Folkways 0.1.0");
    }
}
