//! Recognises names that name nothing in particular, and sentences that are not one whole sentence.

use crate::knowledge::{Culture, CultureKind, Gazetteer, Reason};

const MOST_NAME_WORDS: usize = 8;
const MOST_NAME_BYTES: usize = 200;
const MOST_SUBJECT_WORDS: usize = 5;
const MOST_BYTES_A_WORD: usize = 40;

/// One of these makes a culture vague, whatever else it says.
const VAGUE: &str = "all another any anywhere certain different diverse elsewhere etc everyone everywhere few general \
    generic global globally international majority many most multiple non none numerous other others parts rest several \
    some unknown unspecified universal various varied worldwide";
/// A culture made of these alone is vague.
const GENERIC: &str = "a ancient area areas around common communities community contemporary countries country cultural \
    culture cultures developed developing eastern ethnic families folk foreign group groups human humans in individuals \
    local locals mainstream modern n name nation nations null of people peoples places region regions religions \
    religious rural societies society specific string that the their them these they this those traditional urban world";
/// A concept made of these alone is not worth a question.
const EMPTY_CONCEPTS: &str = "a and aspect aspects behavior behaviour belief beliefs concept concepts cultural culture \
    cultures custom customs daily difference differences everyday example general life misc miscellaneous n none norm norms \
    null of other others people practice practices social society string the thing things topic tradition traditional \
    traditions unknown value values various";
const PLACEHOLDERS: &str = "a concept n na none null string unknown";
/// No sentence ends on one of these.
const DANGLING: &str = "a although an and because but or the their whereas which";

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_no_name(name: &str) -> bool {
    name.len() > MOST_NAME_BYTES || name.split(' ').count() > MOST_NAME_WORDS || !name.contains(char::is_alphabetic)
}

pub fn is_vague_culture(name: &str, culture: &Culture, gazetteer: &Gazetteer) -> bool {
    if culture.kind != CultureKind::Unknown {
        return false;
    }
    let words = words(name);
    is_no_name(name)
        || words.iter().any(|word| listed(VAGUE, word))
        || words.iter().all(|word| listed(GENERIC, word))
        || is_list(name, &words, gazetteer)
}

fn is_list(name: &str, words: &[String], gazetteer: &Gazetteer) -> bool {
    let joined = name.contains(['/', ';', '&', '+']) || words.iter().any(|word| listed("and or versus vs", word));
    let commas = name.matches(',').count();
    if !joined && commas == 0 {
        return false;
    }
    match &gazetteer.mentions(name)[..] {
        // "rural Bosnia and Herzegovina" and "Ubud, Indonesia" name one group each.
        [(span, _)] if joined => !name[span.clone()].contains(" and ") && !name[span.clone()].contains('&'),
        [_] => commas > 1,
        [(_, inner), (_, outer)] => joined || !gazetteer.is_within(inner, &outer.key),
        _ => true,
    }
}

pub fn is_bad_concept(name: &str) -> bool {
    is_no_name(name) || words(name).iter().all(|word| listed(PLACEHOLDERS, word))
}

/// Whether a name that passed the filter is also worth asking about.
pub fn is_worth_asking(name: &str) -> bool {
    let words = words(name);
    words.len() <= MOST_SUBJECT_WORDS
        && name.chars().count() > 1
        && !name.contains(['{', '}', '[', ']', '<', '>', ':', '?', '=', '|', '_', '\\'])
        && !words.iter().all(|word| listed(EMPTY_CONCEPTS, word))
}

/// `text` is on one line.
pub fn sentence_fault(text: &str, max_words: usize) -> Option<Reason> {
    let words: Vec<&str> = text.split(' ').filter(|word| word.contains(char::is_alphanumeric)).collect();
    let unquoted = text.trim_end_matches(['"', '\'', '”', '’', ')']);
    let breaks_off = unquoted.ends_with([',', ':', ';', '-', '–', '—', '…', '(']) || unquoted.ends_with("...");
    let dangles = words.last().is_some_and(|word| listed(DANGLING, word.trim_end_matches('.')));
    if words.len() < 2 || breaks_off || dangles || text.ends_with('?') {
        return Some(Reason::Fragment);
    }
    if words.windows(2).any(|pair| ends_sentence(pair[0]) && pair[1].starts_with(char::is_uppercase)) {
        return Some(Reason::SeveralSentences);
    }
    (words.len() > max_words || text.len() / MOST_BYTES_A_WORD > max_words).then_some(Reason::TooLong)
}

/// "St.", "Mrs." and "U.S." do not.
fn ends_sentence(word: &str) -> bool {
    match word.strip_suffix('.') {
        Some(stem) => {
            !(stem.contains('.')
                || stem.starts_with(char::is_uppercase) && stem.chars().count() <= 3
                || listed("etc vs", stem))
        }
        None => word.ends_with(['!', '?']) && !word.starts_with(['"', '\'', '“', '‘']),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vague_cultures_are_told_from_particular_ones() {
        let gazetteer = Gazetteer::builtin();
        let vague = |name| is_vague_culture(name, &gazetteer.resolve(name), &gazetteer);
        for name in [
            "other cultures",
            "Some countries",
            "non-Western",
            "parts of Asia",
            "General",
            "many African cultures",
            "N/A",
            "Japan, China and Korea",
            "France, Italy",
            "Japan/Korea",
            "modern society",
            "around the world",
            "…",
        ] {
            assert!(vague(name), "{name}");
        }
        for name in [
            "Japan",
            "Trinidad and Tobago",
            "rural Bosnia and Herzegovina",
            "Bavaria, Germany",
            "Ubud, Indonesia",
            "rural China",
            "beekeepers",
            "Māori",
            "沖縄",
        ] {
            assert!(!vague(name), "{name}");
        }
    }

    #[test]
    fn a_sentence_is_whole_single_and_short() {
        let fault = |text| sentence_fault(text, 12);
        assert_eq!(fault("Not customary"), None);
        assert_eq!(fault("On St. Patrick's Day, U.S. Catholics wear green."), None);
        assert_eq!(fault("Hosts ask \"Have you eaten?\""), None);
        for text in ["Rude.", "Guests bring flowers and", "Guests bring wine,", "Is it polite?", "Guests bring..."] {
            assert_eq!(fault(text), Some(Reason::Fragment), "{text}");
        }
        assert_eq!(fault("Guests bring wine. Hosts open it."), Some(Reason::SeveralSentences));
        assert_eq!(
            fault("One two three four five six seven eight nine ten eleven twelve thirteen."),
            Some(Reason::TooLong)
        );
    }

    #[test]
    fn empty_names_are_not_worth_asking() {
        assert!(is_worth_asking("wedding traditions") && is_worth_asking("tea"));
        assert!(
            !is_worth_asking("cultural norms")
                && !is_worth_asking("concept_1")
                && !is_worth_asking("how people greet one another at work")
        );
    }
}
