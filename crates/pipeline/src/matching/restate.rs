//! Normalises statements before they are compared.
//!
//! A culture's name makes any two statements that hold it look alike, so it is removed. A fragment such as "Rarely
//! eaten raw" matches nothing, so it gets the concept as its subject.

use std::ops::Range;

use folkways_core::english::{LEXICON, tokens};
use folkways_core::{CultureKey, Gazetteer};

/// `text` without the name of `culture`, and with `concept` as its subject if it had none.
pub fn restate(text: &str, concept: &str, culture: &CultureKey, gazetteer: &Gazetteer) -> String {
    let mut neutral = text.trim().to_owned();
    let mentions = gazetteer.mentions(&neutral);
    let mut untouched = neutral.len();
    for (span, _) in mentions.into_iter().rev().filter(|(_, named)| named.key == *culture) {
        if span.end <= untouched {
            let (span, stand_in) = without_name(&neutral, span, gazetteer);
            untouched = span.start;
            neutral.replace_range(span, stand_in);
        }
    }
    let neutral = neutral.split_whitespace().collect::<Vec<_>>().join(" ").replace(" .", ".").replace(" ,", ",");
    let neutral = neutral.trim_start_matches([',', ' ']);
    if !neutral.contains(char::is_alphanumeric) {
        return text.to_owned();
    }
    let verb = match opening(neutral) {
        Opening::Subject => return with_first(neutral, char::to_uppercase),
        Opening::Verb => "",
        Opening::Complement if concept.ends_with('s') && !concept.ends_with("ss") => "are ",
        Opening::Complement => "is ",
    };
    let subject = with_first(&concept.to_lowercase(), char::to_uppercase);
    format!("{subject} {verb}{}", with_first(neutral, char::to_lowercase))
}

/// The span to replace, and its replacement, to remove the name at `span`.
fn without_name(text: &str, span: Range<usize>, gazetteer: &Gazetteer) -> (Range<usize>, &'static str) {
    let before = |end: usize, word: &str| {
        let start = end.checked_sub(word.len() + 1)?;
        let found = text.get(start..end)?.strip_suffix(' ')?.eq_ignore_ascii_case(word);
        (found && !text[..start].ends_with(char::is_alphanumeric)).then_some(start)
    };
    let after = |word: &str| {
        let rest = text[span.end..].strip_prefix(word)?;
        (!rest.starts_with(char::is_alphanumeric)).then_some(span.end + word.len())
    };
    if let Some(end) = after("'s").or_else(|| after("’s")) {
        return (before(span.start, "the").unwrap_or(span.start)..end, "the");
    }
    let whole = [" culture", " society", " tradition"].into_iter().find_map(after);
    let end = whole.unwrap_or(span.end);
    let article = before(span.start, "the");
    let start = article.unwrap_or(span.start);
    let next = tokens(text[end..].split_inclusive([',', '.', ';']).next().unwrap_or_default()).into_iter().next();
    let modifies = whole.is_none() && next.as_ref().is_some_and(|word| !LEXICON.grammar.has(word));
    let plural = text[span.clone()].ends_with('s') && !text[span.clone()].ends_with("ss");
    let place = ["in", "across", "throughout", "among", "from"].into_iter().find_map(|word| before(start, word));
    match place {
        // "in Kenya", but not the "in" of "in Kenyan homes".
        Some(place) if !modifies || plural || !gazetteer.is_adjective(&text[span.clone()]) => (place..end, ""),
        _ if modifies && !plural && (article.is_none() || place.is_some()) => (span, ""),
        _ if next.as_deref() == Some("people") => (start..end, ""),
        _ => (start..end, "people"),
    }
}

fn with_first<I: Iterator<Item = char>>(text: &str, change: impl Fn(char) -> I) -> String {
    let mut rest = text.chars();
    rest.next().into_iter().flat_map(change).chain(rest).collect()
}

enum Opening {
    Subject,
    /// "Involves a priest."
    Verb,
    /// "Rarely eaten raw."
    Complement,
}

/// Whether `text` seems to lack a subject.
pub fn is_fragment(text: &str) -> bool {
    !matches!(opening(text), Opening::Subject)
}

fn opening(text: &str) -> Opening {
    let lists = &LEXICON.openers;
    let is_adverb =
        |word: &str| lists.adverbs.has(word) || word.ends_with("ly") && !matches!(word, "family" | "elderly");
    let words = tokens(text.split([',', ';']).next().unwrap_or_default());
    let adverbs = words.iter().take_while(|word| is_adverb(word)).count();
    let [first, rest @ ..] = &words[adverbs..] else { return Opening::Subject };
    let next_binds = rest.first().is_none_or(|next| lists.prepositions.has(next) || is_adverb(next));
    let is_pronoun = |word: &str| matches!(word, "it" | "they" | "there");
    // A verb of its own comes before any "that" or "because".
    // "And" may join the parts of a subject, unless the verb comes straight after it.
    let ends_clause = |at: usize| match rest[at].as_str() {
        "and" if matches!(first.as_str(), "a" | "an") => {
            rest.get(at + 1).is_none_or(|next| lists.auxiliaries.has(next) || is_adverb(next) || is_pronoun(next))
        }
        word => lists.subordinators.has(word),
    };
    let has_verb = (0..rest.len()).take_while(|&at| !ends_clause(at)).any(|at| lists.auxiliaries.has(&rest[at]));
    let is_article = |word: &str| matches!(word, "a" | "an" | "the");
    let ends_in_s = |word: &str| word.ends_with('s') && !word.ends_with("ss");

    if matches!(first.as_str(), "do" | "did") {
        Opening::Subject
    } else if lists.auxiliaries.has(first) {
        Opening::Verb
    } else if has_verb {
        Opening::Subject
    } else if lists.verbs.has(first) || ends_in_s(first) && rest.first().is_some_and(|next| is_article(next)) {
        Opening::Verb
    } else if lists.complements.has(first)
        || first.ends_with("ed") && first.len() > 4 && (next_binds || adverbs > 0)
        || matches!(first.as_str(), "a" | "an") && !rest.iter().take(3).any(|word| ends_in_s(word))
    {
        Opening::Complement
    } else {
        Opening::Subject
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_culture_goes_and_fragments_get_a_subject() {
        let gazetteer = Gazetteer::builtin();
        let japan = gazetteer.resolve("Japan").key;
        for (text, expected) in [
            ("In Japan, baths are hot.", "Baths are hot."),
            ("Baths in Japan stay hot.", "Baths stay hot."),
            ("In Japanese culture, baths are hot.", "Baths are hot."),
            ("The Japanese bathe at night.", "People bathe at night."),
            ("Tubs are deep in Japanese homes.", "Tubs are deep in homes."),
            ("Japanese people soak, unlike Germans.", "People soak, unlike Germans."),
            ("Japan's tubs are deep.", "The tubs are deep."),
            ("Rarely skipped in Japan.", "Bathing is rarely skipped."),
            ("Involves a rinse.", "Bathing involves a rinse."),
            ("A nightly ritual.", "Bathing is a nightly ritual."),
            ("A towel is small.", "A towel is small."),
            ("A tub of wood and stone is standard.", "A tub of wood and stone is standard."),
            ("A nightly ritual and is shared.", "Bathing is a nightly ritual and is shared."),
            ("Heated floors are common.", "Heated floors are common."),
            ("In Japan.", "In Japan."),
            ("", ""),
        ] {
            assert_eq!(restate(text, "Bathing", &japan, &gazetteer), expected);
        }
        for (name, text, expected) in [
            ("Haiti", "In Haiti guests bring food.", "Guests bring food."),
            ("Greenland", "In Greenlandic homes guests bring food.", "In homes guests bring food."),
            ("Yoruba", "In Yoruba homes guests bring food.", "In homes guests bring food."),
        ] {
            assert_eq!(restate(text, "visits", &gazetteer.resolve(name).key, &gazetteer), expected);
        }
    }
}
