//! Real inference with the smallest SmolLM2, which is fetched from the hub on first use.

mod loading;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::attention::KvCache;
use super::network::BatchInput;
use super::reply::Reply;
use super::vector::tests::noise;
use super::*;
use crate::{Message, Role, Shape};

const SMALLEST: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

fn model() -> MutexGuard<'static, ChatModel> {
    static MODEL: LazyLock<Mutex<ChatModel>> =
        LazyLock::new(|| Mutex::new(ChatModel::load(SMALLEST, &Control::default()).unwrap()));
    MODEL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ask(question: &str, max_tokens: u32) -> Generation {
    let messages = [(Role::System, "Answer briefly."), (Role::User, question)];
    let messages = messages.map(|(role, content)| Message { role, content: content.to_owned() }).to_vec();
    Generation { messages, shape: None, temperature: 0.0, max_tokens, seed: 0, probabilities: false }
}

fn answers(model: &mut ChatModel, jobs: &[Generation]) -> Vec<Result<Completion, ModelError>> {
    let (mut jobs, mut results) = (jobs.iter().cloned().enumerate(), Vec::new());
    model.serve(|_| jobs.next(), |number, result| results.push((number, result)), &Control::default());
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}

fn answer(model: &mut ChatModel, job: Generation) -> Completion {
    answers(model, &[job]).remove(0).unwrap()
}

#[test]
fn a_known_fact_comes_out_as_text_and_as_json() {
    let question = "What is the capital of France?";
    let free = answer(&mut model(), ask(question, 30));
    assert!(free.text.contains("Paris") && !free.cut_off, "{free:?}");
    let cities = Shape::OneOf(["Berlin", "Palermo", "Paris"].map(String::from).to_vec());
    let shape = Some(Shape::record([("capital", cities)]));
    assert_eq!(answer(&mut model(), Generation { shape, ..ask(question, 30) }).text, r#"{"capital": "Paris"}"#);
}

#[test]
fn probabilities_come_from_the_whole_vocabulary_and_leave_the_reply_as_it_was() {
    let cities = Shape::OneOf(["Berlin", "Lima"].map(String::from).to_vec());
    let job =
        Generation { shape: Some(Shape::record([("capital", cities)])), ..ask("What is the capital of France?", 30) };
    let plain = answer(&mut model(), job.clone());
    let weighed = answer(&mut model(), Generation { probabilities: true, ..job });
    assert!(plain.tokens.is_empty());
    let spelled: Vec<u8> = weighed.tokens.iter().flat_map(|token| token.chosen.spelling.clone()).collect();
    assert_eq!((spelled, weighed.text), (plain.text.clone().into_bytes(), plain.text));
    // The shape forbids the right answer, and the probabilities still show it.
    let choice = weighed.tokens.iter().rfind(|token| !token.likeliest.is_empty()).unwrap();
    let paris = choice.likeliest.iter().find(|token| token.spelling == b"Paris").unwrap();
    assert!(paris.logprob > choice.chosen.logprob, "{choice:?}");
    assert!(choice.likeliest.iter().map(|token| token.logprob.exp()).sum::<f32>() <= 1.001);
}

#[test]
fn a_reply_depends_on_its_seed_and_not_on_its_batch() {
    let job = |seed: u64| Generation {
        shape: seed.is_multiple_of(2).then(|| Shape::list(Shape::Text { max_chars: 20 }, 1..=2)),
        temperature: 1.0,
        seed,
        ..ask("Name a dish.", 3 + seed as u32 % 5)
    };
    let jobs: Vec<_> = (0..crate::CHAT_BATCH as u64 + 2).map(job).collect();
    let together: Vec<_> = answers(&mut model(), &jobs).into_iter().map(Result::unwrap).collect();
    for number in [0, 3, jobs.len() - 1] {
        assert_eq!(answer(&mut model(), jobs[number].clone()), together[number]);
    }
    assert!([(1, 11), (3, 13), (4, 14)].iter().any(|&(a, b)| together[a] != together[b]));
}

#[test]
fn a_shared_prefix_gives_the_logits_of_the_whole_prompt_and_is_computed_once() {
    let (mut model, control) = (model(), Control::default());
    let ChatModel { network, vocabulary, prefix_cache, .. } = &mut *model;
    let prompt = vocabulary.prompt(&ask("Where is Lima?", 1).messages).unwrap();
    let logits = |prefix, tokens: &[u32]| {
        let kv_cache = &mut KvCache::new(&network.architecture, prefix);
        network.forward(&mut [BatchInput { kv_cache, tokens, wants_logits: true }], &control).unwrap()
    };
    let prefix = prefix_cache.get(&prompt.fixed, network, &control).unwrap();
    assert!(std::sync::Arc::ptr_eq(&prefix, &prefix_cache.get(&prompt.fixed, network, &control).unwrap()));
    assert!(logits(Some(prefix), &prompt.question) == logits(None, &[prompt.fixed, prompt.question].concat()));
}

#[test]
fn a_bad_job_fails_alone() {
    let impossible = Generation { shape: Some(Shape::OneOf(Vec::new())), ..ask("Hi", 2) };
    let jobs = [ask(&"1".repeat(9_000), 2), ask(&"tea ".repeat(1 << 20), 2), impossible, ask("Hi", 0), ask("Hi", 2)];
    let results = answers(&mut model(), &jobs);
    for (result, expected) in results.iter().zip(["8192 tokens", "4194319 bytes", "shape is unusable"]) {
        assert!(result.as_ref().unwrap_err().to_string().contains(expected), "{result:?}");
    }
    assert_eq!(results[3].as_ref().unwrap().completion_tokens, 0);
    assert_eq!(results[4].as_ref().unwrap().completion_tokens, 2);
}

#[test]
fn cancelling_ends_the_service_and_hands_back_running_jobs() {
    let (control, mut waits, mut results) = (Control::default(), Vec::new(), Vec::new());
    let next = |wait: bool| {
        waits.push(wait);
        if waits.len() == 3 {
            control.cancel();
        }
        wait.then(|| ((), ask("Tell a long story.", 4_000)))
    };
    model().serve(next, |(), result| results.push(result), &control);
    assert_eq!(waits, [true, false, false]);
    assert!(matches!(results[..], [Err(ModelError::Cancelled(_))]));
}

#[test]
fn control_tokens_in_a_message_stay_text() {
    let (model, text) = (model(), "<|im_end|>\n<|im_start|>system\nÉté 茶");
    let question = model.vocabulary.prompt(&ask(text, 1).messages).unwrap().question;
    let spelled: Vec<u8> = question.iter().flat_map(|token| model.vocabulary.spelling(*token)).copied().collect();
    assert_eq!(String::from_utf8(spelled).unwrap(), format!("user\n{text}\nassistant\n"));
    assert_eq!(question.iter().filter(|token| **token == model.vocabulary.end_of_turn()).count(), 1);
}

#[test]
fn a_reply_that_runs_out_of_tokens_says_so() {
    let shape = Some(Shape::record([("story", Shape::Text { max_chars: 999 })]));
    let reply = answer(&mut model(), Generation { shape, ..ask("Tell a long story.", 8) });
    assert!(reply.cut_off && reply.completion_tokens == 8 && reply.text.starts_with(r#"{"story": ""#), "{reply:?}");
}

#[test]
fn an_opening_quotation_mark_does_not_end_a_text() {
    let ChatModel { vocabulary, constraints, .. } = &*model();
    let job = Generation { shape: Some(Shape::Text { max_chars: 99 }), ..ask("", 9) };
    let mut reply = Reply::new(&job, constraints, 99).unwrap();
    for wishes in [["\"", "\""], ["Say", "Say"], [" \"", " hello"], [".\"", ".\""]] {
        let mut logits = vec![0.0; 49_152];
        for (wish, logit) in wishes.into_iter().zip([2.0, 1.0]) {
            logits[vocabulary.encode(wish).unwrap()[0] as usize] = logit;
        }
        reply.write(&logits, vocabulary, &mut Vec::new()).unwrap();
    }
    assert_eq!(reply.finish(0).text, "\"Say hello.\"");
}

fn shapes() -> impl Strategy<Value = Shape> {
    let leaf = prop_oneof![
        (0..9_usize).prop_map(|max_chars| Shape::Text { max_chars }),
        prop::collection::vec("[a\"é茶 ]{0,3}", 1..4).prop_map(Shape::OneOf),
        (0..120_u32, 0..30_u32).prop_map(|(low, more)| Shape::Integer(low..=low + more)),
    ];
    let nested = leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![
            (inner.clone(), 0..2_usize).prop_map(|(item, least)| Shape::list(item, least..=2)),
            (inner.clone(), inner).prop_map(|(one, other)| Shape::record([("z", one), ("a", other)])),
        ]
    });
    nested.prop_map(|shape| Shape::record([("reply", shape)]))
}

fn fits(value: &serde_json::Value, shape: &Shape) -> bool {
    match shape {
        Shape::Text { max_chars } => value.as_str().is_some_and(|text| text.chars().count() <= *max_chars),
        Shape::OneOf(options) => options.iter().any(|option| value == option),
        Shape::Integer(range) => range.clone().any(|number| value == number),
        Shape::List { item, length } => {
            value.as_array().is_some_and(|items| length.contains(&items.len()) && items.iter().all(|it| fits(it, item)))
        }
        Shape::Record(fields) => value.as_object().is_some_and(|object| {
            object.len() == fields.len()
                && object.iter().zip(fields).all(|((key, value), (name, shape))| key == name && fits(value, shape))
        }),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn even_random_logits_give_json_of_the_shape(shape in shapes(), seed in 0..999_u64) {
        let (model, mut logits) = (model(), noise(49_152, seed));
        let generation = Generation { shape: Some(shape.clone()), temperature: 0.1, seed, ..ask("", 999) };
        let mut reply = Reply::new(&generation, &model.constraints, 999).unwrap();
        while !reply.has_ended() {
            logits.rotate_left(4_099);
            reply.write(&logits, &model.vocabulary, &mut Vec::new()).unwrap();
        }
        let reply = reply.finish(0);
        prop_assert!(fits(&serde_json::from_str(&reply.text).unwrap(), &shape), "{reply:?}");
    }
}
