//! Keeps the KV caches of recent prompt prefixes, so that each is computed once.

use std::collections::VecDeque;
use std::sync::Arc;

use folkways_core::Control;

use super::attention::KvCache;
use super::network::{BatchInput, Network};
use super::serve::PASS_TOKENS;
use crate::ModelError;

const MAX_PREFIXES: usize = 16;
const MAX_BYTES: usize = 768 << 20;

/// Prefixes with their KV caches, the most recently used last.
#[derive(Default)]
pub struct PrefixCache(VecDeque<(Vec<u32>, Arc<KvCache>)>);

impl PrefixCache {
    pub fn get(&mut self, tokens: &[u32], network: &Network, control: &Control) -> Result<Arc<KvCache>, ModelError> {
        let known = self.0.iter().position(|(known, _)| known == tokens).and_then(|place| self.0.remove(place));
        let kv_cache = match known {
            Some((_, kv_cache)) => kv_cache,
            None => Arc::new(compute(tokens, network, control)?),
        };
        self.0.push_back((tokens.to_vec(), kv_cache.clone()));
        let max_tokens = MAX_BYTES / KvCache::bytes_per_token(&network.architecture);
        while self.0.len() > MAX_PREFIXES || (self.0.len() > 1 && self.tokens() > max_tokens) {
            self.0.pop_front();
        }
        Ok(kv_cache)
    }

    fn tokens(&self) -> usize {
        self.0.iter().map(|(tokens, _)| tokens.len()).sum()
    }
}

fn compute(tokens: &[u32], network: &Network, control: &Control) -> Result<KvCache, ModelError> {
    let mut kv_cache = KvCache::new(&network.architecture, None);
    for tokens in tokens.chunks(PASS_TOKENS) {
        network.forward(&mut [BatchInput { kv_cache: &mut kv_cache, tokens, wants_logits: false }], control)?;
    }
    Ok(kv_cache)
}
