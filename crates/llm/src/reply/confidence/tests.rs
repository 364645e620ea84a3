use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

const YES_NO: &[&str] = &["yes", "no"];
const GROUNDING: &[&str] = &["entailment", "contradiction", "irrelevant"];

/// The written token first, then its alternatives.
type Location<'a> = &'a [(&'a str, f64)];

const WARM_UP: Location<'_> = &[("{\"answer\": \"", 1.0)];
const CLOSING: Location<'_> = &[("\"}", 1.0)];

fn reply(content: &str, places: &[Location<'_>]) -> String {
    let entry = |&(token, probability): &(&str, f64)| json!({"token": token, "logprob": probability.ln()});
    let place = |place: &Location<'_>| {
        let mut written = entry(&place[0]);
        written["top_logprobs"] = place.iter().map(entry).collect();
        written
    };
    with_logprobs(content, json!({"content": Vec::from_iter(places.iter().map(place))}))
}

fn with_logprobs(content: &str, logprobs: Value) -> String {
    json!({"choices": [{"message": {"content": content}, "logprobs": logprobs}]}).to_string()
}

/// Checks the label that the tokens spell, and the confidence in it.
#[track_caller]
fn assert_reads(places: &[Location<'_>], labels: &[&str], label: &str, expected: f64) {
    let content: String = places.iter().map(|place| place[0].0).collect();
    let parsed = read_label(&reply(&content, places), "answer", labels).unwrap();
    let confidence = parsed.confidence.unwrap();
    assert_eq!((labels[parsed.label], confidence.basis), (label, Basis::TokenProbabilities));
    assert!((confidence.of(parsed.label) - expected).abs() < 1e-9, "{confidence:?} is not {expected}");
}

#[test]
fn a_label_is_weighed_against_its_rival_and_nothing_else() {
    assert_reads(&[WARM_UP, &[("yes", 0.6), ("no", 0.2), ("maybe", 0.1), ("not", 0.1)], CLOSING], YES_NO, "yes", 0.75);
}

#[test]
fn a_model_that_is_stuck_in_a_loop_is_read_no_further_than_a_label_reaches() {
    let repeated = "\"answer\": yes ".repeat(100_000);
    assert_eq!(read_label(&reply(&repeated, &[]), "answer", YES_NO), None);

    let spaces: Vec<Location<'_>> = vec![&[(" ", 1.0)]; 1_000];
    let places = [&[WARM_UP][..], &spaces, &[&[("yes", 0.9), ("no", 0.1)], CLOSING]].concat();
    let parsed = read_label(&reply(r#"{"answer": "yes"}"#, &places), "answer", YES_NO);
    assert_eq!(parsed, Some(LabelAnswer { label: 0, confidence: None }));
}

#[test]
fn variants_in_case_and_spacing_add_up() {
    let decision: Location<'_> = &[("No", 0.3), ("no", 0.2), (" NO", 0.1), ("Yes", 0.25), ("\u{120}yes", 0.15)];
    assert_reads(&[WARM_UP, decision, CLOSING], YES_NO, "no", 0.6);
}

#[test]
fn a_label_may_be_glued_to_its_quotes() {
    let glued: Location<'_> = &[("\":\"yes", 0.7), ("\":\"no\"", 0.1), ("\":", 0.2)];
    assert_reads(&[&[("{\"answer", 1.0)], glued, CLOSING], YES_NO, "yes", 0.875);
    // The rival parts from the written way at the quote: 0.8 × 0.5 against 0.2 + 0.8 × 0.25.
    let quote: Location<'_> = &[(" \"", 0.8), (" \"no", 0.2)];
    assert_reads(
        &[&[("{\"answer\":", 1.0)], quote, &[("yes\"", 0.5), ("no", 0.25)], &[("}", 1.0)]],
        YES_NO,
        "yes",
        0.5,
    );
}

#[test]
fn a_label_split_over_tokens_is_weighed_where_it_parts_from_its_rivals() {
    let first: Location<'_> = &[("ent", 0.6), ("contr", 0.2), ("ir", 0.15)];
    let places = [WARM_UP, first, &[("ail", 0.9), ("ails", 0.1)], &[("ment", 1.0)], CLOSING];
    assert_reads(&places, GROUNDING, "entailment", 0.75);
}

#[test]
fn labels_that_begin_alike_are_told_apart_at_a_later_token() {
    // 0.8 × 0.75 against the likeliest other label, 0.8 × 0.25.
    let places = [WARM_UP, &[("un", 0.7), ("Un", 0.1), ("true", 0.1)], &[("true", 0.75), ("clear", 0.25)], CLOSING];
    assert_reads(&places, &["true", "untrue", "unclear"], "untrue", 0.75);
    let places = [WARM_UP, &[("no", 0.9), ("none", 0.1)], &[("\"}", 1.0 / 3.0), ("ne", 1.0 / 9.0)]];
    assert_reads(&places, &["no", "none"], "no", 0.6);
}

#[test]
fn a_rival_that_is_not_listed_gets_the_most_that_it_could_have() {
    assert_reads(&[WARM_UP, &[("yes", 0.45), ("true", 0.2), ("often", 0.05)], CLOSING], YES_NO, "yes", 0.9);
    assert_reads(&[WARM_UP, &[("yes", 0.79), ("Yes", 0.2)], CLOSING], YES_NO, "yes", 0.99);
}

#[test]
fn drafts_in_reasoning_are_not_the_answer() {
    let draft: [Location<'_>; 4] = [&[("<think>Perhaps ", 1.0)], WARM_UP, &[("no", 0.9), ("yes", 0.1)], CLOSING];
    let answer: [Location<'_>; 4] = [&[("</think>\n", 1.0)], WARM_UP, &[("yes", 0.8), ("no", 0.2)], CLOSING];
    let places = [draft, answer].concat();
    assert_reads(&places, YES_NO, "yes", 0.8);
    // A server may take the reasoning out of the text, and leave it in the tokens.
    for content in [r#"{"answer": "yes"}"#, r#"{"answer":"yes"}"#] {
        let confidence = read_label(&reply(content, &places), "answer", YES_NO).unwrap().confidence.unwrap();
        assert!((confidence.of(0) - 0.8).abs() < 1e-9);
    }
}

#[test]
fn a_label_in_another_field_is_not_the_answer() {
    let reason: [Location<'_>; 2] = [&[("{\"why\": \"é ", 1.0)], &[("no", 0.5), ("yes", 0.5)]];
    let answer: [Location<'_>; 3] = [&[("\", \"Answer\": \"", 1.0)], &[("yes", 0.9), ("no", 0.1)], CLOSING];
    assert_reads(&[&reason[..], &answer].concat(), YES_NO, "yes", 0.9);
}

#[test]
fn a_bare_label_is_read() {
    assert_reads(&[&[("**", 1.0)], &[("No", 0.7), ("Yes", 0.3)], &[("**, it is rare.", 1.0)]], YES_NO, "no", 0.7);
}

#[test]
fn probabilities_that_are_missing_or_unusable_give_the_label_alone() {
    let content = r#"{"answer": "no"}"#;
    for body in [
        json!({"choices": [{"message": {"content": content}}]}).to_string(),
        with_logprobs(content, Value::Null),
        with_logprobs(content, json!({"content": []})),
        with_logprobs(content, json!({"tokens": ["no"], "token_logprobs": [-0.1]})),
        reply(content, &[WARM_UP, &[("no", 1.0)], CLOSING]),
        reply(content, &[WARM_UP, &[("no", 1.0), ("yes", 1.0), ("!", 1.0)], CLOSING]),
        reply(content, &[WARM_UP, &[("no", 1.0), ("!", 0.0)], CLOSING]).replace("null", "-9999.0"),
        reply(content, &[WARM_UP, &[("no", 1.0), ("yes", 0.0)], CLOSING]).replace("null", "-Infinity"),
        reply(content, &[WARM_UP, &[("no", 2.0), ("yes", 1.5)], CLOSING]),
        reply(content, &[WARM_UP, &[("yes", 0.9), ("no", 0.1)], CLOSING]),
    ] {
        assert_eq!(read_label(&body, "answer", YES_NO), Some(LabelAnswer { label: 1, confidence: None }), "{body}");
    }
}

#[test]
fn what_is_no_label_is_not_read_as_one() {
    for content in [
        r#"{"answer": "no idea"}"#,
        r#"{"answer": "yes, no"}"#,
        r#"{"answer": "yes or no"}"#,
        r#"{"answer": "", "why": "yes"}"#,
        r#"{"verdict": "yes"}"#,
        "No one knows.",
        r#"<think>{"answer": "yes"}"#,
        "",
    ] {
        assert_eq!(read_label(&with_logprobs(content, Value::Null), "answer", YES_NO), None, "{content}");
    }
}

#[test]
fn minus_infinity_for_another_token_costs_no_confidence() {
    let places = [WARM_UP, &[("yes", 0.75), ("no", 0.25), ("!", 0.0)], CLOSING];
    let body = reply(r#"{"answer": "yes"}"#, &places).replace("null", "-Infinity");
    assert!((read_label(&body, "answer", YES_NO).unwrap().confidence.unwrap().of(0) - 0.75).abs() < 1e-9);
}

#[test]
fn votes_are_shares() {
    let confidence = Confidence::from_votes([0, 2, 0, 1, 0], 3).unwrap();
    assert_eq!(confidence.basis, Basis::Votes);
    assert!((confidence.of(0) - 0.75).abs() < 1e-9 && (confidence.of(2) - 0.25).abs() < 1e-9);
    assert_eq!(Confidence::from_votes([], 2), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_tokens_give_a_probability_or_none(
        places in prop::collection::vec(prop::collection::vec(
            (r#"(\{"answer"|:| |"|yes|n|o|İ|é|</think>){1,4}"#, 0.0..1.0_f64), 1..4), 1..6),
    ) {
        let places: Vec<Vec<_>> =
            places.iter().map(|place| place.iter().map(|(text, probability)| (text.as_str(), *probability)).collect()).collect();
        let content: String = places.iter().map(|place| place[0].0).collect();
        let body = reply(&content, &Vec::from_iter(places.iter().map(Vec::as_slice)));
        if let Some(LabelAnswer { confidence: Some(confidence), .. }) = read_label(&body, "answer", YES_NO) {
            prop_assert!((0.0..=1.0).contains(&confidence.of(0)));
        }
    }
}
