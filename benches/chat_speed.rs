//! The embedded chat model beside PyTorch, on the same requests: its token probabilities, and its tokens a second.
//!
//! `cargo bench --bench chat_speed -- PYTHON [MODEL [REQUESTS]]`, where that interpreter has `torch` and `transformers`.

mod pytorch;

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;

use folkways::Control;
use folkways_inference::{ChatModel, Completion, DEFAULT_CHAT_MODEL, Generation, Message, ModelError, Role, Shape};
use serde::{Deserialize, Serialize};

const PROMPT: &str = include_str!("../config/prompts/culture.txt");
const INSTRUCTION: &str = include_str!("../config/prompts/sample.txt");
const EXAMPLES: &str = include_str!("../config/prompts/examples.tsv");
const CULTURES: &str = include_str!("../seeds/sample.txt");
const PROBES: usize = 8;
const MAX_TOKENS: u32 = 300;

#[derive(Serialize)]
struct Work<'a> {
    /// A conversation, and the start of its reply.
    probes: Vec<(&'a [Message], String)>,
    requests: Vec<&'a [Message]>,
    max_tokens: u32,
}

#[derive(Deserialize)]
struct Baseline {
    /// The length of each probe's prompt, and the log-probabilities of its likeliest next tokens.
    probes: Vec<(u32, HashMap<String, f32>)>,
    tokens: u32,
    seconds: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| !argument.starts_with("--"));
    let python = arguments.next().ok_or("name a Python interpreter that has torch and transformers")?;
    let name = arguments.next().unwrap_or(DEFAULT_CHAT_MODEL.into());
    let count = arguments.next().map_or(Ok(32), |count| count.parse())?;
    let (fixed, _) = PROMPT.split_once("\n---\n").ok_or("the prompt has no question")?;
    let fixed = fixed.replace("{examples}", &examples());
    let probes = Vec::from_iter(CULTURES.lines().take(PROBES).map(probe));
    let requests = Vec::from_iter(CULTURES.lines().take(count).map(|culture| request(&fixed, culture)));

    let mut model = ChatModel::load(&name, &Control::default())?;
    let probed = answer(&mut model, &probes)?;
    let started = Instant::now();
    let tokens: u32 = answer(&mut model, &requests)?.iter().map(|reply| reply.completion_tokens).sum();
    let seconds = started.elapsed().as_secs_f64();
    drop(model);

    let forced = |reply: &Completion| reply.tokens.iter().take_while(|token| token.likeliest.is_empty()).count();
    let start = |reply: &Completion| {
        String::from_iter(reply.tokens[..forced(reply)].iter().map(|it| String::from_utf8_lossy(&it.chosen.spelling)))
    };
    let work = Work {
        probes: probes.iter().map(|job| &job.messages[..]).zip(probed.iter().map(start)).collect(),
        requests: requests.iter().map(|job| &job.messages[..]).collect(),
        max_tokens: MAX_TOKENS,
    };
    let theirs: Baseline = pytorch::run(&python, "chat_speed.py", &name, &serde_json::to_vec(&work)?)?;

    let (mut same_prompts, mut same_best, mut gaps) = (0, 0, Vec::new());
    for (reply, (prompt_tokens, logprobs)) in probed.iter().zip(&theirs.probes) {
        let likeliest = &reply.tokens.get(forced(reply)).ok_or("the model chose nothing")?.likeliest;
        let lookup = |spelling: &[u8]| logprobs.get(&*String::from_utf8_lossy(spelling)).copied();
        same_prompts += usize::from(reply.prompt_tokens == *prompt_tokens);
        same_best += usize::from(lookup(&likeliest[0].spelling) == logprobs.values().copied().reduce(f32::max));
        let gap = |token: &folkways_inference::TokenLogprob| {
            lookup(&token.spelling).map_or(f32::INFINITY, |theirs| (theirs - token.logprob).abs())
        };
        gaps.extend(likeliest.iter().map(gap));
    }
    gaps.sort_by(f32::total_cmp);
    println!("{name}: of {PROBES} probes, {same_prompts} have the same length and {same_best} the same best token");
    println!("median difference in the 20 best log-probabilities: {:.2}", gaps[gaps.len() / 2]);
    if count > 0 {
        for (engine, tokens, seconds) in [("Folkways", tokens, seconds), ("PyTorch", theirs.tokens, theirs.seconds)] {
            println!(
                "{engine:9}{tokens} tokens written in {seconds:.0} s: {:.1} a second",
                f64::from(tokens) / seconds
            );
        }
    }
    Ok(())
}

fn examples() -> String {
    let assertion = |row: &str| {
        let fields = ["concept", "culture", "assertion"].iter().zip(row.split('\t'));
        format!("{{{}}}", fields.map(|(name, text)| format!("{name:?}:{text:?}")).collect::<Vec<_>>().join(","))
    };
    let rows: Vec<String> = EXAMPLES.lines().skip(1).take(10).map(assertion).collect();
    rows.chunks(2).map(|pair| format!("{{\"assertions\":[{}]}}\n", pair.join(","))).collect()
}

fn request(fixed: &str, culture: &str) -> Generation {
    let text = |max_chars| Shape::Text { max_chars };
    let item = vec![("concept", text(80)), ("culture", Shape::OneOf(vec![culture.into()])), ("assertion", text(225))];
    let shape = Shape::record([("assertions", Shape::list(Shape::record(item), 4..=4))]);
    job(fixed, format!("{}Culture: {culture}", INSTRUCTION.replace("{count}", "4")), shape)
}

fn probe(culture: &str) -> Generation {
    let shape = Shape::record([("answer", Shape::OneOf(vec!["rice".into(), "bread".into(), "maize".into()]))]);
    let system = r#"Reply with one word, as {"answer": "…"}."#;
    Generation { probabilities: true, ..job(system, format!("{culture}: what is the staple food?"), shape) }
}

fn job(system: &str, user: String, shape: Shape) -> Generation {
    let messages = [(Role::System, system.into()), (Role::User, user)].map(|(role, content)| Message { role, content });
    let (messages, shape) = (messages.to_vec(), Some(shape));
    Generation { messages, shape, temperature: 0.0, max_tokens: MAX_TOKENS, seed: 0, probabilities: false }
}

fn answer(model: &mut ChatModel, jobs: &[Generation]) -> Result<Vec<Completion>, ModelError> {
    let (mut jobs, mut replies) = (jobs.iter().cloned().enumerate(), Vec::new());
    model.serve(|_| jobs.next(), |at, reply| replies.push((at, reply)), &Control::default());
    replies.sort_by_key(|(at, _)| *at);
    replies.into_iter().map(|(_, reply)| reply).collect()
}
