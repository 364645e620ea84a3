//! Continuous batching: when a reply ends, the next job takes its place in the same pass as the rest.

use folkways_core::Control;

use super::attention::KvCache;
use super::network::BatchInput;
use super::reply::Reply;
use super::{ChatModel, Completion, Generation};
use crate::ModelError;

/// The most tokens of long prompts in one pass. More is no faster, and delays cancelling.
pub const PASS_TOKENS: usize = 96;
/// No job joins while the running ones, without their shared prefixes, hold this much.
const MAX_RUNNING_BYTES: usize = 1 << 30;
/// A prompt with more bytes than this for each token of context is refused without being read.
const MAX_BYTES_PER_TOKEN: usize = 32;

struct Sequence {
    kv_cache: KvCache,
    /// Tokens of the prompt or the reply that the network has yet to read.
    unread: Vec<u32>,
    reply: Reply,
    prefix_tokens: usize,
    prompt_tokens: u32,
    failure: Option<ModelError>,
}

impl ChatModel {
    /// Answers jobs until there are no more or `control` is cancelled.
    ///
    /// `next(wait)` is called whenever there is room for a job. `wait` is true only when nothing is running,
    /// and `None` then ends the service. Each job taken goes to `done` exactly once, with
    /// [`ModelError::Cancelled`] if it was interrupted.
    pub fn serve<T>(
        &mut self,
        mut next: impl FnMut(bool) -> Option<(T, Generation)>,
        mut done: impl FnMut(T, Result<Completion, ModelError>),
        control: &Control,
    ) {
        let mut running: Vec<(T, Sequence)> = Vec::new();
        loop {
            while control.check().is_ok() && self.has_room(&running) {
                let Some((job, generation)) = next(running.is_empty()) else { break };
                match self.begin(&generation, control) {
                    Ok(sequence) if sequence.has_ended() => done(job, sequence.finish()),
                    Ok(sequence) => running.push((job, sequence)),
                    Err(error) => done(job, Err(error)),
                }
            }
            if running.is_empty() {
                return;
            }
            if let Err(error) = self.pass(&mut running, control) {
                running.drain(..).for_each(|(job, _)| done(job, Err(shared(&error))));
            }
            for (job, sequence) in running.extract_if(.., |(_, sequence)| sequence.has_ended()) {
                done(job, sequence.finish());
            }
        }
    }

    fn has_room<T>(&self, running: &[(T, Sequence)]) -> bool {
        let held: usize = running.iter().map(|(_, it)| it.kv_cache.tokens() + it.unread.len() - it.prefix_tokens).sum();
        running.len() < crate::CHAT_BATCH
            && held * KvCache::bytes_per_token(&self.network.architecture) < MAX_RUNNING_BYTES
    }

    fn begin(&mut self, generation: &Generation, control: &Control) -> Result<Sequence, ModelError> {
        let context = self.network.architecture.context;
        let too_long = |length: String| {
            ModelError::inference(format!(
                "the prompt has {length}, and it must fit in {context} tokens with its reply. Shorten the prompt"
            ))
        };
        let bytes: usize = generation.messages.iter().map(|message| message.content.len()).sum();
        if bytes > context * MAX_BYTES_PER_TOKEN {
            return Err(too_long(format!("{bytes} bytes")));
        }
        let prompt = self.vocabulary.prompt(&generation.messages)?;
        let tokens = prompt.fixed.len() + prompt.question.len();
        if tokens >= context {
            return Err(too_long(format!("{tokens} tokens")));
        }
        let (mut reply, mut unread) = (Reply::new(generation, &self.constraints, context - tokens)?, prompt.question);
        reply.write_forced(&self.vocabulary, &mut unread)?;
        let prefix = self.prefix_cache.get(&prompt.fixed, &self.network, control)?;
        let kv_cache = KvCache::new(&self.network.architecture, Some(prefix));
        Ok(Sequence {
            kv_cache,
            unread,
            reply,
            prefix_tokens: prompt.fixed.len(),
            prompt_tokens: tokens as u32,
            failure: None,
        })
    }

    /// Every sequence reads at least a token, and those that have read all of theirs write more.
    fn pass<T>(&self, running: &mut [(T, Sequence)], control: &Control) -> Result<(), ModelError> {
        let mut spare = PASS_TOKENS;
        let mut batch = Vec::new();
        for (_, Sequence { kv_cache, unread, .. }) in running.iter_mut() {
            let more = (unread.len() - 1).min(spare);
            spare -= more;
            batch.push(BatchInput { kv_cache, tokens: &unread[..=more], wants_logits: more + 1 == unread.len() });
        }
        let logits = self.network.forward(&mut batch, control)?;
        let read: Vec<usize> = batch.iter().map(|feed| feed.tokens.len()).collect();
        let mut rows = logits.chunks_exact(self.network.architecture.vocabulary);
        for ((_, sequence), read) in running.iter_mut().zip(read) {
            sequence.unread.drain(..read);
            if sequence.unread.is_empty()
                && let Some(logits) = rows.next()
            {
                sequence.failure = sequence.reply.write(logits, &self.vocabulary, &mut sequence.unread).err();
            }
        }
        Ok(())
    }
}

impl Sequence {
    fn has_ended(&self) -> bool {
        self.failure.is_some() || self.reply.has_ended()
    }

    fn finish(self) -> Result<Completion, ModelError> {
        self.failure.map_or_else(|| Ok(self.reply.finish(self.prompt_tokens)), Err)
    }
}

/// A failed pass's error, for one of the jobs that were in it.
fn shared(error: &ModelError) -> ModelError {
    match error {
        ModelError::Cancelled(cancelled) => ModelError::Cancelled(*cancelled),
        ModelError::Inference(cause) => ModelError::inference(cause.to_string()),
        other => ModelError::inference(other.to_string()),
    }
}
