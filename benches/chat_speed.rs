//! Times the embedded chat model: reading, writing alone and in a batch, and crawl requests beside a baseline.
//!
//! `cargo bench --bench chat_speed -- [MODEL]`

use std::error::Error;
use std::time::Instant;

use folkways::Control;
use folkways_inference::{ChatModel, Completion, DEFAULT_CHAT_MODEL, Generation, Message, ModelError, Role, Shape};

const PROMPT: &str = include_str!("../config/prompts/concept.txt");
const EXAMPLES: &str = include_str!("../config/prompts/examples.tsv");
const CONCEPTS: [&str; 8] = ["tea", "funerals", "harvest", "gifts", "shoes", "weddings", "rice", "lullabies"];
const DECODED_TOKENS: u32 = 32;

struct Run {
    replies: Vec<Completion>,
    wall_seconds: f64,
    cpu_seconds: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let name = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let name = name.as_deref().unwrap_or(DEFAULT_CHAT_MODEL);
    let model = &mut ChatModel::load(name, &Control::default())?;
    let (fixed, question) = PROMPT.split_once("\n---\n").ok_or("the prompt has no question")?;
    let fixed = fixed.replace("{examples}", &examples());
    let question =
        |number: usize| question.replace("{count}", "2").replace("{concept}", CONCEPTS[number % CONCEPTS.len()]);
    // candle lays out its weights on first use.
    run(model, [job("", "Hello", None, 2, 0)])?;

    println!("{name}, {} cores\n", std::thread::available_parallelism()?);
    println!("| work | tokens | seconds | tokens a second | CPU over wall |\n| --- | --- | --- | --- | --- |");
    let prefill = run(model, [job("", &fixed, None, 1, 0)])?;
    prefill.print("prefill", prefill.replies[0].prompt_tokens);

    // Decoding is timed as the difference between a long and a short reply, which leaves out reading the prompt.
    let story = |seed| job(&fixed, "Tell a long story.", None, DECODED_TOKENS, seed);
    run(model, [Generation { max_tokens: 1, ..story(0) }])?;
    for batch in [1, folkways_inference::CHAT_BATCH] {
        let jobs = || (0..batch).map(story);
        let reading = run(model, jobs().map(|job| Generation { max_tokens: 1, ..job }))?;
        let both = run(model, jobs())?;
        let tokens = both.written() - reading.written();
        let (wall_seconds, cpu_seconds) =
            (both.wall_seconds - reading.wall_seconds, both.cpu_seconds - reading.cpu_seconds);
        Run { wall_seconds, cpu_seconds, ..both }.print(&format!("decode, batch of {batch}"), tokens);
    }

    // A prompt of one message has no fixed part, so all of it is read for each request.
    let baseline = run(model, [job("", &format!("{fixed}\n{}", question(0)), Some(assertions()), 200, 0)])?;
    baseline.print("crawl baseline: one at a time, no shared prefix", baseline.written());
    // The space makes this a fixed part that has yet to be computed.
    let request = |number| job(&format!("{fixed} "), &question(number), Some(assertions()), 200, number);
    let crawl = run(model, (0..2 * folkways_inference::CHAT_BATCH).map(request))?;
    crawl.print(&format!("crawl: {} requests, batched, shared prefix", crawl.replies.len()), crawl.written());
    Ok(())
}

fn examples() -> String {
    let assertion = |row: &str| {
        let fields = ["concept", "culture", "assertion"].iter().zip(row.split('\t'));
        format!("{{{}}}", fields.map(|(name, text)| format!("{name:?}: {text:?}")).collect::<Vec<_>>().join(", "))
    };
    let rows: Vec<String> = EXAMPLES.lines().skip(1).take(10).map(assertion).collect();
    rows.chunks(2).map(|pair| format!("{{\"assertions\": [{}]}}\n", pair.join(", "))).collect()
}

fn assertions() -> Shape {
    let fields = [("concept", 40), ("culture", 40), ("assertion", 220)];
    let item = Shape::Record(fields.map(|(name, max_chars)| (name, Shape::Text { max_chars })).to_vec());
    Shape::Record(vec![("assertions", Shape::list(item, 2..=2))])
}

fn job(system: &str, user: &str, shape: Option<Shape>, max_tokens: u32, seed: usize) -> Generation {
    let turns = [(Role::System, system), (Role::User, user)].into_iter().filter(|(_, text)| !text.is_empty());
    let messages = turns.map(|(role, text)| Message { role, content: text.to_owned() }).collect();
    Generation { messages, shape, temperature: 0.7, max_tokens, seed: seed as u64, probabilities: false }
}

fn run(model: &mut ChatModel, jobs: impl IntoIterator<Item = Generation>) -> Result<Run, ModelError> {
    let (mut jobs, mut replies) = (jobs.into_iter(), Vec::new());
    let (start, cpu_at_start) = (Instant::now(), cpu_seconds());
    model.serve(|_| Some(((), jobs.next()?)), |(), reply| replies.push(reply), &Control::default());
    let (wall_seconds, cpu_seconds) = (start.elapsed().as_secs_f64(), cpu_seconds() - cpu_at_start);
    Ok(Run { replies: replies.into_iter().collect::<Result<_, _>>()?, wall_seconds, cpu_seconds })
}

fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

impl Run {
    fn written(&self) -> u32 {
        self.replies.iter().map(|reply| reply.completion_tokens).sum()
    }

    fn print(&self, work: &str, tokens: u32) {
        let (seconds, cores) = (self.wall_seconds, self.cpu_seconds / self.wall_seconds);
        println!("| {work} | {tokens} | {seconds:.1} | {:.1} | {cores:.2} |", f64::from(tokens) / seconds);
    }
}
