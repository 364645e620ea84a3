//! The transport that runs a chat model in process. Its replies have a service's form, so the store has one kind.

use std::sync::mpsc::{self, Sender};
use std::thread;

use folkways_core::{Control, Result};
use folkways_inference::{ChatModel, Completion, GeneratedToken, Generation, ModelError, TokenLogprob};
use serde_json::{Value, json};

use crate::backend::transport::{Attempt, ReplyHandle, Transport};
use crate::hint::Hint;
use crate::reply::fault::{Fault, FaultKind};

pub struct Embedded {
    queue: Sender<(ReplyHandle, Generation)>,
}

impl Embedded {
    /// Enough to fill every slot the moment that it is free.
    pub const CONCURRENCY: usize = folkways_inference::CHAT_BATCH + 4;

    /// The model's thread ends when this is dropped.
    pub fn start(source: &str, control: &Control) -> Result<Self> {
        let mut model = ChatModel::load(source, control)?;
        let (queue, jobs) = mpsc::channel();
        let control = control.clone();
        thread::spawn(move || {
            let next = |wait| if wait { jobs.recv().ok() } else { jobs.try_recv().ok() };
            let done = |handle: ReplyHandle, completion| match completion {
                Ok(completion) => handle.finish(Ok(body(completion))),
                Err(ModelError::Cancelled(_)) => {}
                Err(error) => handle.finish(Err(Fault::new(FaultKind::Invalid, error.to_string()))),
            };
            model.serve(next, done, &control);
        });
        Ok(Self { queue })
    }
}

impl Transport for Embedded {
    fn send(&self, Attempt { request, max_tokens, .. }: Attempt, handle: ReplyHandle) {
        let generation = Generation {
            messages: request.messages(),
            shape: Some((*request.shape).clone()),
            temperature: request.prefix.sampling.temperature as f32,
            max_tokens,
            seed: request.key().short(),
            probabilities: request.prefix.sampling.logprobs,
        };
        if let Err(mpsc::SendError((handle, _))) = self.queue.send((handle, generation)) {
            handle.finish(Err(Fault::new(FaultKind::Fatal(Hint::RunAgain), "the model has stopped")));
        }
    }
}

fn body(completion: Completion) -> String {
    let finish_reason = if completion.cut_off { "length" } else { "stop" };
    let mut choice =
        json!({"message": {"role": "assistant", "content": completion.text}, "finish_reason": finish_reason});
    if !completion.tokens.is_empty() {
        choice["logprobs"] = json!({"content": Vec::from_iter(completion.tokens.iter().map(written))});
    }
    json!({
        "choices": [choice],
        "usage": {"prompt_tokens": completion.prompt_tokens, "completion_tokens": completion.completion_tokens},
    })
    .to_string()
}

fn written(token: &GeneratedToken) -> Value {
    let mut entry = probability(&token.chosen);
    entry["top_logprobs"] = token.likeliest.iter().map(probability).collect();
    entry
}

fn probability(token: &TokenLogprob) -> Value {
    let logprob = (f64::from(token.logprob) * 1e5).round() / 1e5;
    match str::from_utf8(&token.spelling) {
        Ok(text) => json!({"token": text, "logprob": logprob}),
        Err(_) => {
            json!({"token": String::from_utf8_lossy(&token.spelling), "bytes": token.spelling, "logprob": logprob})
        }
    }
}
