//! Edit distance in tokens from one text to many, by the bit-parallel method of Myers (1999).
//!
//! Several texts advance side by side, which compiles to vector instructions. The rapidfuzz crate takes one at a time.

use super::tokens::Token;

const LANES: usize = 8;
const BLOCK: usize = u64::BITS as usize;

/// For each of some texts, the rows of one block where a column of the distance table rises by one, and where it falls.
#[derive(Clone, Copy)]
struct Steps {
    rises: [u64; LANES],
    falls: [u64; LANES],
}

/// The distance from `text` to each of `others`. Every token is below `vocabulary`.
pub fn distances(text: &[Token], others: &[&[Token]], vocabulary: usize) -> Vec<usize> {
    // For each block of the text and each token, the rows that hold it.
    let mut rows = vec![vec![0_u64; vocabulary]; text.len().div_ceil(BLOCK)];
    for (row, &token) in text.iter().enumerate() {
        rows[row / BLOCK][token as usize] |= 1 << (row % BLOCK);
    }
    let mut distances = vec![text.len(); others.len()];
    for (others, distances) in others.chunks(LANES).zip(distances.chunks_mut(LANES)) {
        let mut blocks = vec![Steps { rises: [u64::MAX; LANES], falls: [0; LANES] }; rows.len()];
        for column in 0..others.iter().map(|other| other.len()).max().unwrap_or(0) {
            let mut tokens = [0; LANES];
            for (token, other) in tokens.iter_mut().zip(others) {
                *token = other.get(column).map_or(0, |&token| token as usize);
            }
            let mut above = Steps { rises: [1; LANES], falls: [0; LANES] };
            for (block, rows) in blocks.iter_mut().zip(&rows) {
                block.advance(tokens.map(|token| rows[token]), &mut above);
            }
            for (lane, _) in others.iter().enumerate().filter(|(_, other)| other.len() == column + 1) {
                distances[lane] = bottom(&blocks, lane, text.len(), column + 1);
            }
        }
    }
    distances
}

impl Steps {
    /// Advances by one column. `above` holds the horizontal deltas of the row above this block, and receives those of
    /// its last row.
    fn advance(&mut self, matches: [u64; LANES], above: &mut Self) {
        for (lane, matches) in matches.into_iter().enumerate() {
            let (rises, falls, free) = (self.rises[lane], self.falls[lane], matches | above.falls[lane]);
            let level = ((free & rises).wrapping_add(rises) ^ rises) | free | falls;
            let (grows, shrinks) = (falls | !(level | rises), level & rises);
            let (grew, shrank) = (grows << 1 | above.rises[lane], shrinks << 1 | above.falls[lane]);
            (above.rises[lane], above.falls[lane]) = (grows >> (BLOCK - 1), shrinks >> (BLOCK - 1));
            (self.rises[lane], self.falls[lane]) = (shrank | !(level | grew), level & grew);
        }
    }
}

/// The value at the bottom of a column of `height` rows, from that at its top.
fn bottom(blocks: &[Steps], lane: usize, height: usize, top: usize) -> usize {
    blocks.iter().enumerate().fold(top, |value, (number, block)| {
        let used = u64::MAX >> BLOCK.saturating_sub(height - number * BLOCK);
        value + (block.rises[lane] & used).count_ones() as usize - (block.falls[lane] & used).count_ones() as usize
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_agrees_with_the_rapidfuzz_crate(texts in prop::collection::vec(prop::collection::vec(1..4_u32, 0..200), 1..12)) {
            let others = Vec::from_iter(texts.iter().map(Vec::as_slice));
            let expected = texts.iter().map(|other| rapidfuzz::distance::levenshtein::distance(texts[0].clone(), other.clone()));
            prop_assert_eq!(distances(&texts[0], &others, 4), Vec::from_iter(expected));
        }
    }
}
