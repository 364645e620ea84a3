//! The fields of what commands print and export, and the explorer's routes with theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::stores::opened;
use crate::explorer::server::Server;
use crate::support::crawling::ONCE;
use crate::support::*;

/// Objects whose keys are data.
const MAPS: [&str; 2] = ["rejected_by_reason", "by_field"];

fn gather(path: String, value: &Value, lines: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| gather(format!("{path}[]"), item, lines)),
        Value::Object(fields) if !MAPS.iter().any(|map| path.ends_with(map)) => {
            fields.iter().for_each(|(name, field)| gather(format!("{path}.{name}"), field, lines))
        }
        Value::Null => {}
        Value::Object(_) => _ = lines.insert(format!("{path}: map")),
        Value::Bool(_) => _ = lines.insert(format!("{path}: boolean")),
        Value::Number(_) => _ = lines.insert(format!("{path}: number")),
        Value::String(_) => _ = lines.insert(format!("{path}: string")),
    }
}

#[test]
fn every_output_field_is_kept() {
    let (scratch, service) = (opened(1), Service::obliging());
    scratch.copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples"), "");
    // Another name than the fixture's model, whose open batch cannot be collected.
    let model = format!("--model gpt-6-luna --base-url {}", service.url);
    let claim = json_lines(&scratch.run("export").exits(0).stdout)[0]["id"].as_str().unwrap().to_owned();
    let mut lines = BTreeSet::new();
    for (name, rest) in [
        ("status", String::new()),
        ("show", claim),
        ("export --all", String::new()),
        ("export --table raw", String::new()),
        ("export --table rejected", String::new()),
        ("export --table replies", String::new()),
        ("export --table norms", String::new()),
        ("export --format chat", String::new()),
        ("export -o FILE", String::new()),
        ("export --format hub", "-o hub".into()),
        ("search", "tipping in Japan".into()),
        ("review log", String::new()),
        ("review status", String::new()),
        ("review export", "out.csv".into()),
        ("review import", "out.csv".into()),
        ("verify flagged", String::new()),
        ("audit coverage", String::new()),
        ("audit recall", "--gold questions.csv".into()),
        ("audit answers", format!("--gold questions.csv {model}")),
        ("audit outputs", format!("--culture Japan --culture Peru {model}")),
        ("norms check", format!("talk.txt --culture Japan {model}")),
        ("norms check --follow", format!("--norm Bow. {model}")),
        ("norms discover", format!("talk.txt --profile Aiko=Japan {model}")),
        ("norms rate", model.clone()),
        ("dialogue", format!("--file one.txt {model}")),
        ("dialogue eval", format!("--narratives stories.txt {model}")),
        ("verify", format!("--top 1 --votes 1 {model}")),
        ("refresh", format!("--from outputs/default -d new --recheck {model}")),
        ("diff", "outputs/default new --no-cache".into()),
        ("merge", format!("outputs/default new -d both {model}")),
        ("import", "raw.csv".into()),
        ("run --dry-run", format!("--concepts concepts.txt {ONCE} {model}")),
        ("run", format!("--concepts concepts.txt {ONCE} {model} --yes")),
        ("init", "settings".into()),
    ] {
        scratch.write("one.txt", "Tom asks Aiko about tipping in Japan.");
        let mut command = scratch.command(&format!("{name} {rest} --json"));
        command.stdin(File::open(scratch.path("talk.txt")).unwrap());
        let printed = Ran::from(command.output().unwrap()).exits(0).stdout;
        assert!(!printed.is_empty(), "{name}");
        json_lines(&printed).iter().for_each(|value| gather(format!("{name} "), value, &mut lines));
    }
    let header = scratch.run("export --format csv").exits(0).stdout.lines().next().unwrap().to_owned();
    lines
        .extend(header.trim_start_matches('\u{feff}').split(',').map(|column| format!("export --format csv {column}")));

    let description = Server::start(&scratch, "").json("/api/openapi.json");
    for (route, methods) in description["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let names = parameters.map(|parameter| format!("?{}", parameter["name"].as_str().unwrap()));
            lines.extend(names.chain([String::new()]).map(|name| format!("serve {method} {route}{name}")));
        }
    }
    for (name, schema) in description["components"]["schemas"].as_object().unwrap() {
        let fields = schema["properties"].as_object().into_iter().flatten();
        lines.extend(fields.map(|(field, _)| format!("serve {name}.{field}")));
    }
    // One line for each object keeps the snapshot short.
    let mut objects = BTreeMap::<&str, Vec<&str>>::new();
    for line in &lines {
        let (object, field) = line.rsplit_once(['.', '?']).or(line.rsplit_once(' ')).unwrap();
        objects.entry(object.trim()).or_default().push(field.split(':').next().unwrap());
    }
    insta::assert_snapshot!(String::from_iter(
        objects.iter().map(|(object, fields)| format!("{object}: {}\n", fields.join(" ")))
    ));
}
