//! DeBERTa's disentangled attention (He et al., arXiv 2006.03654), for one head and one sequence.
//!
//! A score adds three terms: query with key, query with the key's relative position, and key with the
//! query's. Projected positions do not depend on the text, so they are worked out when the model loads.

use std::ops::Range;

use super::config::Config;
use crate::encoder::activation::softmax;
use crate::encoder::input::MAX_TOKENS;
use crate::encoder::matmul::{PANEL, Packed, Rows};

/// A head's projected positions. Column `MAX_TOKENS + key - query` of each table serves those two tokens.
pub struct Head {
    pub columns: Range<usize>,
    position_queries: Packed,
    position_keys: Packed,
}

/// Buffers that are used again for each head and sequence.
#[derive(Default)]
pub struct Scratch {
    packed: Packed,
    scores: Vec<f32>,
    by_position: Vec<f32>,
    mixed: Vec<f32>,
}

/// The position embeddings, in the order of a [`Head`]'s columns.
pub fn positions_by_offset(embeddings: Rows<'_>, config: &Config) -> Vec<f32> {
    let reach = MAX_TOKENS as isize;
    (-reach..reach).flat_map(|offset| embeddings.row(config.position_row(-offset))).copied().collect()
}

impl Head {
    pub fn new(columns: Range<usize>, position_queries: Rows<'_>, position_keys: Rows<'_>) -> Self {
        let table = |rows: Rows<'_>| Packed::transposed(rows.part(0..rows.count(), columns.clone()));
        Self { position_queries: table(position_queries), position_keys: table(position_keys), columns }
    }

    /// Mixes `values` for each of `queries`, which belong to the sequence's first tokens.
    pub fn attend<'a>(&self, [queries, keys, values]: [Rows<'_>; 3], scratch: &'a mut Scratch) -> Rows<'a> {
        let Scratch { packed, scores, by_position, mixed } = scratch;
        let (asked, length, size) = (queries.count(), keys.count(), self.columns.len());
        packed.set_transposed(keys);
        let width = packed.width();
        packed.product(queries, 0..width, scores);

        let offsets = (MAX_TOKENS + 1 - asked) / PANEL * PANEL..(MAX_TOKENS + length).next_multiple_of(PANEL);
        let (span, same_token) = (offsets.len(), MAX_TOKENS - offsets.start);
        self.position_keys.product(queries, offsets.clone(), by_position);
        for (query, row) in scores.chunks_exact_mut(width).enumerate() {
            let terms = &by_position[query * span + same_token - query..][..length];
            row.iter_mut().zip(terms).for_each(|(score, term)| *score += term);
        }
        self.position_queries.product(keys, offsets, by_position);
        for (query, row) in scores.chunks_exact_mut(width).enumerate() {
            for (key, score) in row[..length].iter_mut().enumerate() {
                *score += by_position[key * span + same_token + key - query];
            }
        }

        softmax(scores, width, length, 1.0 / (3.0 * size as f32).sqrt());
        packed.set(values);
        packed.product(Rows::new(scores, width).part(0..asked, 0..length), 0..size, mixed);
        Rows::new(mixed, size)
    }
}
