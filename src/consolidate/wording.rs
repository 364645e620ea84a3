//! Chooses and checks the sentence that words a claim, without a model.

use std::collections::{HashMap, HashSet};

use super::restate::is_fragment;
use super::topic::Statement;
use crate::knowledge::words::{LEXICON, clauses, is_content, is_negative, stem, tokens};
use crate::knowledge::{CultureKey, Gazetteer};

/// What a fragment's centrality is multiplied by, so that a full sentence wins a near tie.
const FRAGMENT_DISCOUNT: f64 = 0.85;

/// Whether `summary` adds nothing to `members`: no content word, culture, number or absolute of its own, and no
/// negation that they lack or have. In doubt it says no, since the medoid can always stand in.
pub fn says_only(summary: &str, members: &[&str], concept: &str, culture: &str, gazetteer: &Gazetteer) -> bool {
    let (summary, named) = without_cultures(summary, gazetteer);
    let mut cultures = HashSet::from([gazetteer.resolve(culture).key]);
    let topic: HashSet<_> = [concept, culture].into_iter().flat_map(tokens).map(|word| stem(&word)).collect();
    let (mut said, mut sources) = (HashSet::new(), Vec::new());
    for member in members {
        said.extend(tokens(member));
        let (member, named) = without_cultures(member, gazetteer);
        cultures.extend(named);
        sources.extend(phrases(&member));
    }
    cultures
        .extend([concept, culture].into_iter().flat_map(|text| gazetteer.mentions(text)).map(|(_, named)| named.key));
    let stems: HashSet<_> = said.iter().map(|word| stem(word)).chain(topic.iter().cloned()).collect();
    let is_backed = |word: &String| match LEXICON.absolutes.iter().find(|equals| equals.has(word)) {
        Some(equals) => said.iter().any(|known| equals.has(known)),
        None => !is_content(word) || is_connective(word) || stems.contains(&stem(word)),
    };
    let phrases = phrases(&summary);
    !phrases.is_empty()
        && named.iter().all(|key| cultures.contains(key))
        && tokens(&summary).iter().all(is_backed)
        && phrases.iter().all(|phrase| phrase.keeps_sense(&sources, &topic))
}

fn is_connective(word: &str) -> bool {
    LEXICON.exclusions.has(word) || LEXICON.alternatives.has(word) || LEXICON.connectives.has(word)
}

fn without_cultures(text: &str, gazetteer: &Gazetteer) -> (String, Vec<CultureKey>) {
    let (mut rest, mut named) = (text.to_owned(), Vec::new());
    for (span, culture) in gazetteer.mentions(text).into_iter().rev() {
        rest.replace_range(span, "");
        named.push(culture.key);
    }
    (rest, named)
}

/// A stretch of a sentence that is affirmed or denied as a whole.
struct Phrase {
    stems: HashSet<String>,
    negative: bool,
}

fn phrases(text: &str) -> Vec<Phrase> {
    let mut phrases = Vec::new();
    let is_telling = |word: &&String| !LEXICON.grammar.has(word);
    for clause in clauses(text) {
        let (mut start, mut excluded) = (0, false);
        for place in 0..=clause.len() {
            let word = clause.get(place).map(String::as_str);
            let sets_aside = word.is_some_and(|word| {
                let next = clause.get(place + 1).map(String::as_str);
                LEXICON.exclusions.has(word) || LEXICON.alternatives.has(word) && matches!(next, Some("of" | "than"))
            });
            // "Salt and pepper" is one thing; two longer halves are two.
            let halves = [&clause[start.min(place)..place], &clause[place..]];
            let parts = word == Some("and") && halves.iter().all(|half| half.iter().filter(is_telling).count() > 1);
            if word.is_some() && !sets_aside && !parts {
                continue;
            }
            let words = &clause[start.min(place)..place];
            let telling = words.iter().filter(is_telling).filter(|word| !LEXICON.denials.has(word));
            let stems: HashSet<_> = telling.map(|word| stem(word)).collect();
            if words.iter().any(|word| LEXICON.denials.has(word)) || !stems.is_empty() {
                phrases.push(Phrase { stems, negative: is_negative(words) != excluded });
            }
            (start, excluded) = (place + 1, sets_aside);
        }
    }
    phrases
}

impl Phrase {
    /// Whether the sources that it is closest to lean the same way, and it affirms nothing that they only deny.
    fn keeps_sense(&self, sources: &[Self], topic: &HashSet<String>) -> bool {
        let closeness = |source: &Self| {
            let shared = self.stems.intersection(&source.stems).count();
            shared as f32 / (self.stems.len() + source.stems.len()).max(1) as f32
        };
        let closest = |negative: bool| {
            sources.iter().filter(|source| source.negative == negative).map(closeness).reduce(f32::max).unwrap_or(-1.0)
        };
        let only_denied = |stem: &String| {
            let mut uses = sources.iter().filter(|source| source.stems.contains(stem)).peekable();
            uses.peek().is_some() && uses.all(|source| source.negative)
        };
        // "In this culture," leans neither way.
        let is_aside = !self.negative && closest(true) == 0.0 && self.is_only_framing();
        is_aside
            || closest(self.negative) >= closest(!self.negative)
                && (self.negative || !self.stems.difference(topic).any(only_denied))
    }

    fn is_only_framing(&self) -> bool {
        self.stems.iter().all(|stem| ["cultur", "societi", "tradit", "general", "typic"].contains(&stem.as_str()))
    }
}

/// The position of the statement whose words the others share most, each counted as often as it was said.
/// Ties go to the earlier one, and an empty list gives 0.
pub fn medoid(statements: &[Statement]) -> usize {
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
    // The sum of all statements as vectors of words. One product with it sums a statement's cosines with them all.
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

    const MEMBERS: [&str; 4] = [
        "Swimsuits are not worn in the sauna.",
        "Wearing a swimsuit is considered unhygienic.",
        "Finns bathe twice a week, without shoes.",
        "Bathers drink water, but not beer.",
    ];

    fn passes(summary: &str) -> bool {
        says_only(summary, &MEMBERS, "sauna", "Finland", &Gazetteer::builtin())
    }

    #[test]
    fn connective_rewording_passes() {
        for summary in MEMBERS.into_iter().chain([
            "In Finland, swimsuits aren't usually worn in saunas because they are seen as unhygienic.",
            "In Finnish culture, people typically bathe twice a week.",
            "Bathers drink water rather than beer.",
        ]) {
            assert!(passes(summary), "{summary}");
        }
    }

    #[test]
    fn anything_added_or_turned_round_fails() {
        for summary in [
            "Swimsuits are not worn in the hotel sauna.",
            "Swimsuits are not worn in the sauna in Sweden.",
            "Finns bathe three times a week.",
            "Finns always bathe twice a week.",
            "Swimsuits are never worn in the sauna.",
            "Swimsuits are worn in the sauna.",
            "Wearing a swimsuit is not considered unhygienic.",
            "Finns bathe twice a week with shoes.",
            "Bathers drink water and beer.",
            "Bathers drink beer rather than water.",
            "",
        ] {
            assert!(!passes(summary), "{summary}");
        }
    }

    #[test]
    fn a_denial_cannot_hide_among_framing_words() {
        let passes = |summary, member| says_only(summary, &[member], "hugging", "Peru", &Gazetteer::builtin());
        assert!(!passes("Hugging is common.", "Hugging is not customary."));
        assert!(!passes("It is common.", "Hugging is rare."));
        assert!(!passes("It is not common.", "Friends hug."));
        assert!(passes("In Peruvian society, hugging is not common.", "Hugging is not customary."));
    }

    #[test]
    fn the_medoid_is_central_frequent_and_whole() {
        let pick = |list: &[(&str, u64)]| {
            medoid(&list.iter().map(|&(text, freq)| Statement { text, freq }).collect::<Vec<_>>())
        };
        assert_eq!(pick(&[("Soup is hot.", 1), ("Hot soup comes first.", 1), ("Broth comes first.", 1)]), 1);
        assert_eq!(pick(&[("Soup is hot.", 1), ("Hot soup comes first.", 1), ("Broth comes first.", 9)]), 2);
        assert_eq!(pick(&[("Served hot.", 1), ("Soup is served hot.", 1)]), 1);
    }
}
