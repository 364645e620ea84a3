//! Chooses each claim's sentence: an LLM summary that passes the faithfulness check, or else the medoid.

use std::cmp::Reverse;
use std::collections::HashMap;

use folkways_core::english::{LEXICON, stem, tokens};
use folkways_core::{Result, Unit, one_line};
use folkways_llm::Outcome;

use crate::matching::prompt::{ClaimsPrompt, MAX_STATEMENTS, claims, has_claims};
use crate::matching::restate::is_fragment;
use crate::matching::{Clustering, Group, Matcher, Pool, State, Statement, Summary, Wording, faithful};

/// Multiplies a fragment's centrality, so that a full sentence wins a near tie.
const FRAGMENT_DISCOUNT: f64 = 0.85;
const CHECKED_PER_BATCH: usize = 256;

/// The groups of two or more statements, each with its pool.
fn multi_statement_groups<'a, 'p>(
    pools: &'a [Pool<'p>],
    clusterings: &'a mut [Clustering],
) -> impl Iterator<Item = (&'a Pool<'p>, &'a mut Group)> {
    let groups =
        pools.iter().zip(clusterings).flat_map(|(pool, it)| it.groups.iter_mut().map(move |group| (pool, group)));
    groups.filter(|(_, group)| group.statements.len() > 1)
}

/// Asks the LLM to summarise each claim that the judge did not.
pub fn summarize(
    pools: &[Pool<'_>],
    clusterings: &mut [Clustering],
    prompt: &ClaimsPrompt,
    matcher: &mut Matcher<'_, '_>,
) -> Result<()> {
    let Some(client) = &mut matcher.client else { return Ok(()) };
    let due =
        Vec::from_iter(multi_statement_groups(pools, clusterings).filter(|(_, group)| group.wording == Wording::Due));
    let requests = due.iter().map(|(pool, group)| {
        let mut listed = group.statements.clone();
        listed.sort_by_key(|&at| (Reverse(pool.statements[at].freq), at));
        listed.truncate(MAX_STATEMENTS);
        listed.sort_by_key(|&at| (pool.statements[at].concept, at));
        prompt.request(&[(pool, listed)])
    });
    let outcomes = client.ask_while_parsable("Wording claims", requests, &has_claims)?;
    for ((_, group), outcome) in due.into_iter().zip(outcomes) {
        match outcome {
            Some(Outcome::Answered { text, .. }) => {
                // If the reply splits the group, it has no summary of the whole.
                if let [only] = &claims(&text, MAX_STATEMENTS)[..] {
                    group.wording = Wording::Offered(only.assertion.clone());
                }
            }
            Some(Outcome::Refused) => {}
            Some(Outcome::SetAside) | None => group.state = State::Unanswered,
        }
    }
    Ok(())
}

/// Keeps the summaries that their members entail. Returns how many were checked and how many failed.
pub fn check_summaries(
    pools: &[Pool<'_>],
    clusterings: &mut [Clustering],
    matcher: &mut Matcher<'_, '_>,
) -> Result<(usize, usize)> {
    let offered = multi_statement_groups(pools, clusterings).filter_map(|(pool, group)| match &group.wording {
        Wording::Offered(text) if !text.trim().is_empty() => Some((pool, one_line(text), group)),
        _ => None,
    });
    let (mut offered, mut replaced) = (Vec::from_iter(offered), 0);
    let task =
        (!offered.is_empty()).then(|| matcher.control.begin("Checking summaries", offered.len() as u64, Unit::Items));
    for part in offered.chunks_mut(CHECKED_PER_BATCH * matcher.encoders.batch_scale()) {
        matcher.control.check()?;
        let summaries = part.iter().map(|(pool, text, group)| Summary {
            text,
            culture: pool.culture,
            members: group.members(pool),
        });
        let passed = faithful(&Vec::from_iter(summaries), matcher.gazetteer, matcher.encoders)?;
        for ((_, text, group), has_passed) in part.iter_mut().zip(passed) {
            group.wording = Wording::Chosen(has_passed.then(|| std::mem::take(text)));
            replaced += usize::from(!has_passed);
        }
        task.iter().for_each(|task| task.advance(part.len() as u64));
    }
    Ok((offered.len(), replaced))
}

/// The pool index of the group's most central statement. The order within the group does not matter.
pub fn medoid_of(group: &Group, pool: &Pool<'_>) -> usize {
    let mut sorted = group.statements.clone();
    sorted.sort_unstable();
    sorted[medoid(&Vec::from_iter(sorted.iter().map(|&at| pool.statements[at])))]
}

/// The index of the statement with the most words in common with the others, weighted by frequency. Ties go to the
/// earlier one, and an empty list gives 0.
fn medoid(statements: &[Statement]) -> usize {
    let stems_of = |statement: &Statement| {
        let words = tokens(statement.text).into_iter().filter(|word| !LEXICON.grammar.has(word));
        let mut stems: Vec<_> = words.map(|word| stem(&word)).collect();
        stems.sort_unstable();
        stems.dedup();
        stems
    };
    if statements.len() < 2 {
        return 0;
    }
    let stems: Vec<_> = statements.iter().map(stems_of).collect();
    let scale = |stems: &[String]| (stems.len().max(1) as f64).sqrt().recip();
    // The sum of all bag-of-words vectors. One dot product with it sums a statement's cosines with all statements.
    let mut sum = HashMap::<&str, f64>::new();
    for (statement, stems) in statements.iter().zip(&stems) {
        stems.iter().for_each(|stem| *sum.entry(stem).or_default() += statement.freq as f64 * scale(stems));
    }
    let mut best = (0, f64::MIN);
    for (place, (statement, stems)) in statements.iter().zip(&stems).enumerate() {
        let centrality = scale(stems) * stems.iter().map(|stem| sum[stem.as_str()]).sum::<f64>();
        let score = centrality * if is_fragment(statement.text) { FRAGMENT_DISCOUNT } else { 1.0 };
        if score > best.1 + 1e-9 {
            best = (place, score);
        }
    }
    best.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_medoid_is_central_frequent_and_whole() {
        let pick = |list: &[(&str, u64)]| {
            medoid(&list.iter().map(|&(text, freq)| Statement { concept: "soup", text, freq }).collect::<Vec<_>>())
        };
        assert_eq!(pick(&[("Soup is hot.", 1), ("Hot soup comes first.", 1), ("Broth comes first.", 1)]), 1);
        assert_eq!(pick(&[("Soup is hot.", 1), ("Hot soup comes first.", 1), ("Broth comes first.", 9)]), 2);
        assert_eq!(pick(&[("Served hot.", 1), ("Soup is served hot.", 1)]), 1);
    }
}
