//! The real NLI model against values from transformers, and folders that hold something else.

use std::fs;
use std::sync::LazyLock;

use super::*;

static CHECKER: LazyLock<NliModel> = LazyLock::new(|| NliModel::load(DEFAULT_NLI_MODEL, &Control::default()).unwrap());

const PAIRS: [(&str, &str); 3] = [
    ("Tipping is rude in Japan.", "Tipping is expected in Japan."),
    ("Guests take off their shoes at the door.", "Visitors remove their footwear."),
    ("Crème brûlée is a dessert.", "茶 is served at noon."),
];

fn read(pairs: &[(&str, &str)]) -> Vec<[f32; 3]> {
    CHECKER.read(pairs, &Control::default()).unwrap()
}

fn assert_close(readings: &[[f32; 3]], expected: &[[f32; 3]]) {
    assert_eq!(readings.len(), expected.len());
    assert!(
        readings.iter().flatten().zip(expected.iter().flatten()).all(|(a, b)| (a - b).abs() < 5e-4),
        "{readings:?}"
    );
}

#[test]
fn readings_match_transformers_whatever_the_batch() {
    let together = read(&PAIRS);
    assert_close(&together, &[[-0.0726, -4.0776, -2.9360], [-7.6777, -0.0047, -5.4568], [-1.3632, -4.9042, -0.3055]]);
    assert_eq!(together, PAIRS.map(|pair| read(&[pair])[0]));
    assert!(read(&[]).is_empty());
}

#[test]
fn a_huge_premise_is_truncated_and_distant_tokens_match_transformers() {
    let premise = "Tea is poured for the eldest guest first. ".repeat(100_000);
    assert_close(&read(&[(&premise, "Elders are served last.")]), &[[-0.4953, -1.9579, -1.3886]]);
}

#[test]
fn other_models_and_damaged_files_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let error = || NliModel::load(folder.path().to_str().unwrap(), &Control::default()).err().unwrap().to_string();
    let config = fs::read_to_string(model_file(DEFAULT_NLI_MODEL, "config.json", &Control::default()).unwrap());
    let config = config.unwrap();
    write("tokenizer.json", "{");
    write("model.safetensors", "cut short");
    for (text, named) in [
        ("{".to_owned(), "config.json"),
        (config.replace("\"deberta-v2\"", "\"roberta\""), "roberta"),
        (config.replace("\"num_attention_heads\": 6", "\"num_attention_heads\": 0"), "hidden_size"),
        (config.replace("neutral", "other"), "labels"),
        (config, "tokenizer.json"),
    ] {
        write("config.json", &text);
        assert!(error().contains(named), "{}", error());
    }
}

#[test]
fn labels_are_found_by_name() {
    let config = r#"{"id2label": {"0": "ENTAILMENT", "1": "NEUTRAL", "2": "CONTRADICTION"}}"#;
    assert_eq!(serde_json::from_str::<Config>(config).unwrap().label_order(), Ok([2, 0, 1]));
}
