//! What each target calls, and what must hold of the result. Each has a folder of first inputs in `seeds`.

use std::path::Path;
use std::{env, fs, process};

use folkways_core::{Gazetteer, Id, NameRule, concept_key, one_line};
use folkways_formats::{self as formats, InputError, SeedKind};
use folkways_llm::{answer_text, items, read_label};
use folkways_pipeline::crawl::junk;
use folkways_pipeline::matching::restate;
use folkways_studies::audit::{gold, topics, value_table};
use folkways_studies::dialogue::{citations, narratives, ratings};
use folkways_studies::norms::transcripts;
use serde_json::Value;

const LABELS: [&str; 4] = ["yes", "no", "not sure", "nope"];
/// The reader of aliases refuses longer names.
const MOST_ALIAS_BYTES: usize = 1_000;

pub fn named(name: &str) -> fn(&[u8]) {
    match name {
        "reply" => |bytes| reply(&String::from_utf8_lossy(bytes)),
        "completion" => |bytes| completion(&String::from_utf8_lossy(bytes)),
        "names" => |bytes| names(&String::from_utf8_lossy(bytes)),
        "decode" => |bytes| in_file(bytes, decode),
        "seeds" => |bytes| in_file(bytes, seeds),
        "imports" => |bytes| in_file(bytes, imports),
        "tables" => |bytes| in_file(bytes, tables),
        "narratives" => |bytes| in_file(bytes, narratives),
        "transcripts" => |bytes| in_file(bytes, transcripts),
        "gold" => |bytes| in_file(bytes, gold),
        "audit-inputs" => |bytes| in_file(bytes, audit_inputs),
        _ => panic!("TARGET must name a folder in fuzz/seeds"),
    }
}

fn reply(text: &str) {
    let items = items::<Value>(text, "assertions", &["concept", "assertion"]).unwrap_or_default();
    assert!(items.len() <= text.len());
    let listed = items.into_iter().find_map(Result::ok).map(|mut item| item["concept"].take());
    citations::check(text, &listed.unwrap_or_default(), &[Id(1), Id(2)]);
}

fn completion(body: &str) {
    answer_text(body);
    if let Some(reading) = read_label(body, "answer", &LABELS)
        && let Some(confidence) = reading.confidence
    {
        assert!((0..LABELS.len()).all(|label| (0.0..=1.0).contains(&confidence.of(label))), "{confidence:?}");
    }
}

fn names(text: &str) {
    let builtin = Gazetteer::builtin();
    let (name, sentence) = text.split_once('\n').unwrap_or((text, text));
    let gazetteer = match name.split_once('=').filter(|_| name.len() <= MOST_ALIAS_BYTES) {
        Some((name, of)) => builtin.clone().with_rules(&[NameRule::Alias { name: name.into(), of: of.into() }]),
        None => Ok(builtin.clone()),
    };
    let gazetteer = gazetteer.unwrap_or(builtin);
    let culture = gazetteer.resolve(name);
    gazetteer.ancestors(&culture);
    gazetteer.language(&culture);
    concept_key(name);
    junk::groups_named(name, culture.clone(), &gazetteer);
    junk::sentence_fault(&one_line(sentence), 25);
    assert!(gazetteer.mentions(sentence).into_iter().all(|(span, _)| sentence.get(span).is_some()));
    restate::restate(sentence, "tea", &culture.key, &gazetteer);
}

/// Some readers go by the extension too.
fn in_file(bytes: &[u8], read: fn(&Path)) {
    let path = env::temp_dir().join(format!("folkways-fuzz-{}.{}", process::id(), ["txt", "csv"][bytes.len() % 2]));
    fs::write(&path, bytes).unwrap();
    read(&path);
    fs::remove_file(path).unwrap();
}

/// A refusal must be short and safe to print.
fn checked<T>(result: Result<T, InputError>) -> Option<T> {
    let check = |error: &InputError| {
        let message = error.to_string();
        assert!(message.len() < 8_000 && !message.contains(char::is_control), "{message:?}");
    };
    result.inspect_err(check).ok()
}

fn decode(path: &Path) {
    let Some(text) = checked(formats::read_text(path)) else { return };
    assert!(!text.contains(['\0', '\r']));
}

fn seeds(path: &Path) {
    for (kind, column) in [(SeedKind::Any, None), (SeedKind::Culture, Some("2")), (SeedKind::Concept, Some("name"))] {
        let names = checked(formats::read_seeds(path, kind, column)).unwrap_or_default();
        assert!(names.names.iter().all(|name| !name.is_empty() && name.trim() == name));
    }
}

fn imports(path: &Path) {
    for record in checked(formats::read_assertions(path, &[])).into_iter().flatten().filter_map(checked) {
        assert!(!record.rows.is_empty() && record.rows.iter().all(|row| row.freq > 0));
    }
}

fn tables(path: &Path) {
    checked(formats::read_name_rules(path));
    checked(formats::read_prices(path));
    checked(ratings::read_ratings(path));
    checked(formats::review_sheet::read_review_sheet(path));
}

fn narratives(path: &Path) {
    checked(narratives::read_narratives(path));
    let _ = narratives::Narrative::from_file(path);
}

fn transcripts(path: &Path) {
    let conversations = checked(transcripts::read_transcript(path, &[])).unwrap_or_default();
    assert!(conversations.iter().flat_map(|conversation| &conversation.turns).all(|turn| !turn.text.is_empty()));
    checked(transcripts::read_norms(path));
    checked(transcripts::read_profiles(path));
}

fn gold(path: &Path) {
    checked(gold::read_gold(&[path.to_owned()], &[]));
}

fn audit_inputs(path: &Path) {
    checked(topics::read_list(path, topics::Listed::Nationalities));
    let table = checked(value_table::read_value_table(path, &|name| name.contains(['J', 'P'])));
    assert!(
        table.iter().flat_map(|table| &table.rows).flat_map(|row| row.values.iter().flatten()).all(|it| it.is_finite())
    );
}
