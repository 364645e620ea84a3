//! Remembers the fixed parts of recent prompts, so that each is computed once.

use std::collections::VecDeque;
use std::sync::Arc;

use folkways_core::Control;

use super::attention::Memory;
use super::network::{Feed, Network};
use super::serve::PASS_TOKENS;
use crate::ModelError;

const MAX_PREFIXES: usize = 16;
const MAX_BYTES: usize = 768 << 20;

/// Fixed parts with their memories, the most recently used last.
#[derive(Default)]
pub struct Prefixes(VecDeque<(Vec<u32>, Arc<Memory>)>);

impl Prefixes {
    pub fn get(&mut self, tokens: &[u32], network: &Network, control: &Control) -> Result<Arc<Memory>, ModelError> {
        let known = self.0.iter().position(|(known, _)| known == tokens).and_then(|place| self.0.remove(place));
        let memory = match known {
            Some((_, memory)) => memory,
            None => Arc::new(compute(tokens, network, control)?),
        };
        self.0.push_back((tokens.to_vec(), memory.clone()));
        let max_tokens = MAX_BYTES / Memory::bytes_a_token(&network.architecture);
        while self.0.len() > MAX_PREFIXES || (self.0.len() > 1 && self.tokens() > max_tokens) {
            self.0.pop_front();
        }
        Ok(memory)
    }

    fn tokens(&self) -> usize {
        self.0.iter().map(|(tokens, _)| tokens.len()).sum()
    }
}

fn compute(tokens: &[u32], network: &Network, control: &Control) -> Result<Memory, ModelError> {
    let mut memory = Memory::new(&network.architecture, None);
    for tokens in tokens.chunks(PASS_TOKENS) {
        network.forward(&mut [Feed { memory: &mut memory, tokens, wants_logits: false }], control)?;
    }
    Ok(memory)
}
