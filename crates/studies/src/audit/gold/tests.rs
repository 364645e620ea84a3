//! Each form of gold file gives the same questions, and no bytes panic the reader.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::*;

const BLEND: &str = r#"{
  "Q-2": {"question": "¿…?", "en_question": "What is baked in your country?", "idks": {"idk": 0}, "annotations": [
    {"answers": ["pan"], "en_answers": ["bread", "loaf"], "count": 3}, {"answers": ["tteok "], "en_answers": [], "count": 1}]},
  "Q-1": {"question": "¿…?", "en_question": "Who knows?", "annotations": []}
}"#;
const SHEET: &str = ",ID,Topic,Source,Question,Translation\n0,Q-2,Food,English,a,b\n";

fn read(files: &[(&str, &[u8])], named: &str) -> Result<Vec<String>, String> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let show = |it: GoldQuestion| {
        format!("{}|{}|{}|{}", it.culture, it.topic.unwrap_or_default(), it.question, it.answers.join(","))
    };
    let found = read_gold(&Vec::from_iter(named.split(' ').map(|name| folder.path().join(name))), &[]);
    let relative = |error: InputError| error.to_string()[folder.path().to_string_lossy().len() + 1..].to_owned();
    found.map(|questions| questions.into_iter().map(show).collect()).map_err(relative)
}

#[test]
fn every_form_gives_the_same_questions() {
    let expected = ["South Korea|Food|What is baked in South Korea?|bread,loaf,tteok", "South Korea||Who knows?|"];
    let repository =
        [("data/annotations/South_Korea_data.json", BLEND), ("data/questions/South_Korea_questions.csv", SHEET)];
    let repository = repository.map(|(name, text)| (name, text.as_bytes()));
    for named in [".", "data", "data/annotations", "data/annotations/South_Korea_data.json data/questions"] {
        assert_eq!(read(&repository, named).unwrap(), expected, "{named}");
    }
    let record = |answers: &str| {
        let first =
            r#"{"culture": "South_Korea", "topic": "Food", "question": "What is baked in South Korea?", "answers": "#;
        format!("{first}{answers}}}\n{}", r#"{"Culture": "South Korea", "question": "Who knows?", "answers": null}"#)
    };
    for text in [
        record(
            r#"[{"english": ["bread", "loaf"], "local": ["pan"], "votes": 3}, {"english": [], "local": ["tteok"]}]"#,
        ),
        record(r#"["bread", ["loaf", "tteok"]]"#),
        record(r#""bread; loaf | tteok""#),
        "culture,question,Answer,,answer 2,topic\nSouth Korea,What is baked in South Korea?,bread,loaf,tteok,Food\n\
         South Korea,Who knows?"
            .into(),
        "culture,question,answer 1,answer 2,,topic\nSouth Korea,What is baked in South Korea?,bread,loaf,tteok,Food\n\
         South Korea,Who knows?"
            .into(),
        "Survey\nculture,topic,question,answers\nSouth Korea,Food,What is baked in South Korea?,bread;loaf\n\
         South Korea,,Who knows?,\nSouth Korea,,What is baked in South Korea?,['tteok']\n"
            .into(),
    ] {
        assert_eq!(read(&[("my_questions.csv", text.as_bytes())], ".").unwrap(), expected, "{text}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let good = r#"{"culture": "Peru", "question": "Why?", "answers": [7]}"#;
    for (name, text, start) in [
        (
            "a.jsonl",
            format!("{good}\n{{\"culture\": \"Peru\", \"question\": \"Why?\"}}"),
            "a.jsonl:2: no \"answers\" field",
        ),
        ("a.jsonl", good.replace("[7]", r#"[{"text": "x"}]"#), "a.jsonl:1: \"answers\" has the wrong form"),
        ("a.jsonl", good.replace("Peru", " "), "a.jsonl:1: \"culture\" is blank"),
        ("a.json", "[]".into(), "a.json: the file has no questions"),
        ("a.csv", "culture,question\nPeru,Why?".into(), "a.csv:1: no \"answers\" column"),
        (
            "UK_data.json",
            BLEND.replace("\"annotations\": []", "\"notes\": []"),
            "UK_data.json:4: \"Q-1\" is no question",
        ),
        ("UK_questions.csv", SHEET.into(), "UK_questions.csv: BLEnD's lists of questions and prompts hold no answers"),
    ] {
        let message = read(&[(name, text.as_bytes())], name).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_questions_or_an_error(
        whole in prop::sample::select(vec![BLEND, r#"{"culture": "é", "question": "?", "answers": [{"english": "a"}]}"#,
            "culture,question,answers\nPeru,Why?,\"['a']\"\n"]),
        at in any::<prop::sample::Index>(),
        cut in 0..20_usize,
        put in prop_oneof![r#"[\[\]{}",:\n é]{0,4}"#.prop_map(String::into_bytes), prop::collection::vec(any::<u8>(), 0..4)],
    ) {
        let (before, after) = whole.as_bytes().split_at(at.index(whole.len()));
        match read(&[("in", &[before, &put, &after[cut.min(after.len())..]].concat())], "in") {
            Ok(questions) => prop_assert!(!questions.is_empty()),
            Err(message) => prop_assert!(message.starts_with("in:") && !message.contains(char::is_control), "{message:?}"),
        }
    }
}

#[test]
fn answers_that_point_at_options_are_refused_and_a_number_alone_is_an_answer() {
    let one = |name, text: &str| read(&[(name, text.as_bytes())], name);
    let indexed = r#"{"culture": "Peru", "question": "Which?", "choices": ["tea", "milk"], "answer": "1"}"#;
    for found in [one("a.csv", "culture,question,answer\nPeru,Which?,(B)"), one("a.jsonl", indexed)] {
        assert!(found.unwrap_err().contains("letters or numbers of options"));
    }
    assert_eq!(one("a.csv", "culture,question,answer\nPeru,How many?,3").unwrap(), ["Peru||How many?|3"]);
}
