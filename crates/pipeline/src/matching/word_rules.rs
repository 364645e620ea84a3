//! Rules for differences that embeddings and the NLI model miss: of role, tense, modality and amount.

use std::collections::BTreeSet;

use folkways_core::english::{LEXICON, stem};
use folkways_core::{CultureKey, Gazetteer};

use super::sentence::{Sentence, is_other_script};
use super::{Probabilities, Statement};

/// The word overlap from which two sentences are near copies, in which every small difference matters.
const NEAR_COPY: f32 = 0.7;
/// Roles are looked for among this many shared words.
const MAX_WORDS: usize = 48;

/// The probabilities for two statements that the rules alone keep apart. `None` if they may be one claim.
pub fn by_wording(
    a: Statement<'_>,
    b: Statement<'_>,
    culture: &CultureKey,
    gazetteer: &Gazetteer,
) -> Option<Probabilities> {
    let [a, b] = [a, b].map(|statement| Sentence::new(statement, culture, gazetteer));
    if a.profile.plainly_opposes(&b.profile) {
        return Some(Probabilities::OPPOSED);
    }
    (a.is_english && b.is_english && differ(&a, &b)).then(Probabilities::default)
}

/// Whether two sentences must stay two claims, whatever a local model makes of them.
pub fn differ(a: &Sentence, b: &Sentence) -> bool {
    if !a.is_english || !b.is_english {
        return a.text != b.text;
    }
    let (unread_a, unread_b) = (unreadable_words(a), unreadable_words(b));
    if !unread_a.is_subset(&unread_b) && !unread_b.is_subset(&unread_a) {
        return true;
    }
    let (content_a, content_b) = (content(a), content(b));
    let shared = content_a.intersection(&content_b).count();
    let is_near_copy = 2.0 * shared as f32 >= NEAR_COPY * (content_a.len() + content_b.len()) as f32;
    let modalities = match (modality(&a.words), modality(&b.words)) {
        (Some(a), Some(b)) if a == b => false,
        (Some(Modality::Optional), Some(other)) | (Some(other), Some(Modality::Optional)) => {
            is_near_copy || matches!(other, Modality::Required | Modality::Forbidden)
        }
        (Some(_), Some(_)) => is_near_copy,
        // "Guests are expected to bow" is how a model says "guests bow".
        (Some(only), None) | (None, Some(only)) => {
            !matches!(only, Modality::Advised | Modality::Discouraged) && content_a == content_b
        }
        (None, None) => false,
    };
    modalities
        || a.profile.numbers_clash(&b.profile) && (is_near_copy || count_one_thing(&a.words, &b.words))
        || is_past(&a.words) != is_past(&b.words)
        || is_near_copy
            && (quantities_clash(&a.words, &b.words)
                || swaps_roles(&a.words, &b.words)
                || puts_verb_in_past(&a.words, &b.words)
                || puts_verb_in_past(&b.words, &a.words))
}

/// Words in non-Latin scripts, which the models see as one unknown token.
fn unreadable_words(sentence: &Sentence) -> BTreeSet<&String> {
    sentence.words.iter().filter(|word| word.chars().any(is_other_script)).collect()
}

/// The stems that are left when tense, modality and quantity are set aside.
fn content(sentence: &Sentence) -> BTreeSet<&String> {
    let is_marker =
        |word: &&String| Modality::of(word).is_some() || LEXICON.quantities.iter().flatten().any(|same| same.has(word));
    let markers = Vec::from_iter(sentence.words.iter().filter(is_marker).map(|word| stem(word)));
    sentence.profile.stems.iter().filter(|stem| !markers.contains(stem)).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Modality {
    Required,
    Advised,
    Allowed,
    Optional,
    Discouraged,
    Forbidden,
}

impl Modality {
    fn of(word: &str) -> Option<Self> {
        let lists = &LEXICON.modals;
        let all = [
            (&lists.required, Self::Required),
            (&lists.advised, Self::Advised),
            (&lists.allowed, Self::Allowed),
            (&lists.optional, Self::Optional),
            (&lists.discouraged, Self::Discouraged),
            (&lists.forbidden, Self::Forbidden),
        ];
        all.into_iter().find_map(|(list, modality)| list.has(word).then_some(modality))
    }
}

/// The modality of the first modal word, allowing for a negation beside it.
fn modality(words: &[String]) -> Option<Modality> {
    let has_to = |at: usize| matches!(&*words[at], "have" | "has") && words.get(at + 1).is_some_and(|it| it == "to");
    let (at, plain) = (0..words.len())
        .find_map(|at| Some((at, Modality::of(&words[at]).or(has_to(at).then_some(Modality::Required))?)))?;
    let around = &words[at.saturating_sub(2)..words.len().min(at + 2)];
    if !around.iter().any(|word| *word != words[at] && LEXICON.denials.has(word)) {
        return Some(plain);
    }
    // "Must not" and "expected not to" negate the action. "Need not" and "not expected to" negate the obligation.
    let negates_action = words[at] != "need" && words.get(at + 1).is_some_and(|next| LEXICON.denials.has(next));
    Some(match plain {
        Modality::Required if negates_action => Modality::Forbidden,
        Modality::Advised if negates_action => Modality::Discouraged,
        Modality::Required | Modality::Advised => Modality::Optional,
        Modality::Allowed => Modality::Forbidden,
        Modality::Optional => Modality::Required,
        Modality::Discouraged | Modality::Forbidden => Modality::Allowed,
    })
}

/// Whether the main clause is plainly about the past.
fn is_past(words: &[String]) -> bool {
    let lists = &LEXICON.openers;
    for (at, word) in words.iter().enumerate().take_while(|(at, word)| *at == 0 || !is_clause_start(word)) {
        let next = words.get(at + 1).map_or("", String::as_str);
        if LEXICON.past.has(word)
            || at > 0 && matches!((word.as_str(), next), ("used", "to") | ("the", "past"))
            || word == "once" && at > 0 && next.ends_with("ed")
        {
            return true;
        }
        if lists.auxiliaries.has(word) {
            return false;
        }
    }
    false
}

fn is_clause_start(word: &str) -> bool {
    word != "and" && LEXICON.openers.subordinators.has(word) || matches!(word, "what" | "whatever" | "whoever" | "how")
}

/// "Families moved" for "families move": the one word that changes gains "-ed", and no auxiliary makes it a participle.
fn puts_verb_in_past(present: &[String], past: &[String]) -> bool {
    let before_auxiliary = past.iter().take_while(|word| !LEXICON.openers.auxiliaries.has(word));
    let mut verbs = before_auxiliary.skip(1).filter(|word| word.ends_with("ed") && !present.contains(word));
    verbs.any(|verb| present.iter().any(|word| !word.ends_with("ing") && stem(word) == stem(verb)))
}

/// "Forty days" and "7 days" can be compared, and "thirty days" and "four weeks" cannot.
fn count_one_thing(a: &[String], b: &[String]) -> bool {
    let counted = |words: &[String]| {
        let numbered = words.windows(2).filter(|pair| pair[0].parse::<u64>().is_ok());
        BTreeSet::from_iter(numbered.map(|pair| stem(&pair[1])))
    };
    !counted(a).is_disjoint(&counted(b))
}

fn quantities_clash(a: &[String], b: &[String]) -> bool {
    LEXICON.quantities.iter().any(|scale| {
        let steps = |words: &[String]| {
            BTreeSet::from_iter(words.iter().filter_map(|word| scale.iter().position(|same| same.has(word))))
        };
        let (a, b) = (steps(a), steps(b));
        !a.is_subset(&b) && !b.is_subset(&a)
    })
}

/// Whether two words change places around a third, or keep their places while the voice changes.
fn swaps_roles(a: &[String], b: &[String]) -> bool {
    let stems = |words: &[String]| Vec::from_iter(words.iter().map(|word| stem(word)));
    let (stems_a, stems_b) = (stems(a), stems(b));
    let only_place = |stems: &[String], stem: &String| {
        let mut places = (0..stems.len()).filter(|&at| stems[at] == *stem);
        places.next().filter(|_| places.next().is_none())
    };
    let is_informative = |at: &usize| !LEXICON.grammar.has(&a[*at]) && only_place(&stems_a, &stems_a[*at]).is_some();
    let shared = (0..a.len()).filter(is_informative).filter_map(|at| Some((at, only_place(&stems_b, &stems_a[at])?)));
    let shared = Vec::from_iter(shared.take(MAX_WORDS));
    let is_passive = |words: &[String], at: usize| {
        let is_be = |word: &String| matches!(&**word, "is" | "are" | "was" | "were" | "be" | "been");
        words[at.saturating_sub(2)..at].iter().any(is_be) && words[at..].iter().any(|word| word == "by")
    };
    let is_listed =
        |words: &[String], from: usize, to: usize| words[from..to].iter().any(|it| it == "and" || it == "or");
    shared.iter().enumerate().any(|(middle, &(in_a, in_b))| {
        let (before, after) = (&shared[..middle], &shared[middle + 1..]);
        if is_passive(a, in_a) != is_passive(b, in_b) {
            let agent = |words: &[String], at: usize| words[at..].iter().position(|it| it == "by").map(|by| at + by);
            let is_agent = |y: &(usize, usize)| match is_passive(a, in_a) {
                true => agent(a, in_a).is_some_and(|by| y.0 > by),
                false => agent(b, in_b).is_some_and(|by| y.1 > by),
            };
            return before.iter().any(|x| x.1 < in_b) && after.iter().any(|y| y.1 > in_b && is_agent(y));
        }
        let has_passive = |words: &[String]| words.iter().any(|word| word == "by");
        has_passive(a) == has_passive(b)
            && before.iter().filter(|x| x.1 > in_b).any(|x| {
                let mut swapped = after.iter().filter(|y| y.1 < in_b);
                // The parts of a list can come in any order, unless the sentence is otherwise the same.
                swapped.any(|y| !is_listed(a, x.0, y.0) || (x.0, y.0) == (y.1, x.1) && a.len() == b.len())
            })
    }) || swaps_neighbours(a, b)
}

/// "The chief is introduced to the visitor", with nothing changed but the places of two words.
fn swaps_neighbours(a: &[String], b: &[String]) -> bool {
    let changed = Vec::from_iter((0..a.len()).filter(|&at| b.get(at) != Some(&a[at])));
    matches!(changed[..], [x, y] if a.len() == b.len() && a[x] == b[y] && a[y] == b[x]
        && y > x + 1 && !(y == x + 2 && matches!(&*a[x + 1], "and" | "or")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differs(a: &str, b: &str) -> bool {
        let gazetteer = Gazetteer::builtin();
        let culture = gazetteer.resolve("Chile").key;
        let [a, b] =
            [a, b].map(|text| Sentence::new(Statement { concept: "life", text, freq: 1 }, &culture, &gazetteer));
        assert_eq!(differ(&a, &b), differ(&b, &a), "{} / {}", a.text, b.text);
        differ(&a, &b)
    }

    #[test]
    fn role_tense_modality_and_amount_keep_sentences_apart() {
        for (a, b) in [
            ("Pupils bring flowers to teachers.", "Teachers bring flowers to their pupils."),
            ("Gifts go from the uncle to the niece.", "Gifts go from the niece to the uncle."),
            ("Juniors greet their elders first.", "Juniors are greeted first by their elders."),
            ("Shells were used to pay fines.", "Fines are settled in shells."),
            ("Widows wore black for a year.", "Widows wear black for a year."),
            ("Families moved to high pastures.", "Families move to high pastures."),
            ("Men used to lift their hats.", "Men lift their hats."),
            ("Gifts are not required.", "Visitors are forbidden to hand over presents."),
            ("Guests need not kneel.", "Guests must not kneel."),
            ("Men may grow a beard.", "Men have to grow a beard."),
            ("Men may grow a beard.", "Men grow a beard."),
            ("Guests drink at least three cups.", "Guests drink at most three cups."),
            ("Herders always carry a knife.", "Herders sometimes carry a knife."),
            ("A bowl is held in one hand.", "A bowl is held in both hands."),
            ("Mourning lasts forty days.", "The bereaved grieve for 7 days."),
            ("Guests are greeted with the word 欢迎.", "Guests are greeted with the word 再见."),
            ("Los invitados llegan siempre a la hora.", "Los invitados no llegan siempre a la hora."),
        ] {
            assert!(differs(a, b), "{a} / {b}");
        }
    }

    #[test]
    fn rewordings_are_left_to_the_judge() {
        for (a, b) in [
            ("Sons carry the coffin.", "The coffin is carried by the sons."),
            ("After dinner, families take a stroll.", "Families take a stroll after dinner."),
            ("Hosts offer bread and salt.", "Hosts offer salt and bread."),
            ("Guests must not whistle.", "Guests are not allowed to whistle."),
            ("Guests have to bow.", "Guests are required to bow."),
            ("Guests are expected to bow.", "Guests bow."),
            ("Guests finish what was served.", "Guests clear their plates."),
            ("Salt is used to bless a house.", "Salt blesses a house."),
            ("Mothers rest for thirty days.", "A birth is followed by four weeks in bed."),
            ("Hosts pour two cups.", "Hosts pour 2 cups."),
            ("Guests are greeted with the word 欢迎.", "Guests are greeted with a word of welcome."),
        ] {
            assert!(!differs(a, b), "{a} / {b}");
        }
    }
}
