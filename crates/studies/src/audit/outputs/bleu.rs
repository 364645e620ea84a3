//! How alike the texts of each two groups are, by sentence BLEU with smoothing and effective order.
//!
//! Matches are counted from an index of the n-grams, so two texts cost only as much as they share.

use rayon::prelude::*;

use super::tokens::Groups;

const ORDERS: usize = 4;

/// A figure for each two different groups, the same both ways round. `None` where there is none.
pub type Square = Vec<Vec<Option<f64>>>;

/// The mean BLEU, from 0 to 100, of each group's texts with the other's as references. It is taken in both directions.
pub fn similarities(groups: &Groups<'_>) -> Square {
    let matches: Vec<Vec<u32>> = (1..=ORDERS).into_par_iter().map(|order| matches(groups, order)).collect();
    let first_texts =
        Vec::from_iter(groups.iter().scan(0, |next, group| Some(std::mem::replace(next, *next + group.len()))));
    let toward = |from: usize, to: usize| {
        let score = |(number, text): (usize, &&[u32])| {
            let lengths = groups[to].iter().map(|reference| reference.len());
            let nearest = lengths.min_by_key(|&length| (length.abs_diff(text.len()), length)).unwrap_or(0);
            let cell = (first_texts[from] + number) * groups.len() + to;
            score(std::array::from_fn(|order| matches[order][cell]), text.len(), nearest)
        };
        groups[from].iter().enumerate().map(score).sum::<f64>() / groups[from].len() as f64
    };
    let row = |a: usize| {
        let has_texts = |b: usize| !groups[a].is_empty() && !groups[b].is_empty();
        Vec::from_iter((0..a).map(|b| has_texts(b).then(|| (toward(a, b) + toward(b, a)) / 2.0)))
    };
    let below: Square = (0..groups.len()).into_par_iter().with_max_len(4).map(row).collect();
    let cell = |a: usize, b: usize| if a == b { None } else { below[a.max(b)][a.min(b)] };
    (0..groups.len()).map(|a| (0..groups.len()).map(|b| cell(a, b)).collect()).collect()
}

/// For each text and then each group, the text's n-grams that the group has. One counts no more often than a single
/// text of the group repeats it.
fn matches(groups: &Groups<'_>, order: usize) -> Vec<u32> {
    let owners = Vec::from_iter(groups.iter().enumerate().flat_map(|(owner, group)| group.iter().map(move |_| owner)));
    let mut grams = Vec::new();
    for (number, text) in groups.iter().flatten().enumerate() {
        let packed = |gram: &[u32]| gram.iter().fold(0, |packed, &token| packed << 32 | u128::from(token));
        grams.extend(text.windows(order).map(|gram| (packed(gram), number)));
    }
    grams.sort_unstable();
    let (mut matches, mut most) = (vec![0; owners.len() * groups.len()], Vec::<(usize, u32)>::new());
    for uses in grams.chunk_by(|a, b| a.0 == b.0) {
        let counts = || uses.chunk_by(|a, b| a.1 == b.1).map(|run| (run[0].1, run.len() as u32));
        most.clear();
        for (text, count) in counts() {
            match most.last_mut() {
                Some((group, highest)) if *group == owners[text] => *highest = count.max(*highest),
                _ => most.push((owners[text], count)),
            }
        }
        for (text, count) in counts() {
            let row = &mut matches[text * groups.len()..][..groups.len()];
            most.iter().for_each(|&(group, highest)| row[group] += count.min(highest));
        }
    }
    matches
}

fn score(matches: [u32; ORDERS], length: usize, reference_length: usize) -> f64 {
    if matches[0] == 0 {
        return 0.0;
    }
    let (orders, mut product, mut smoothed) = (length.min(ORDERS), 1.0, 1.0);
    for (order, &matched) in matches[..orders].iter().enumerate() {
        // Each order with no match counts as half of what the last such order did.
        smoothed /= if matched == 0 { 2.0 } else { 1.0 };
        product *= if matched == 0 { smoothed } else { matched.into() } / (length - order) as f64;
    }
    let brevity = (1.0 - reference_length as f64 / length as f64).min(0.0);
    100.0 * (brevity + product.ln() / orders as f64).exp()
}
