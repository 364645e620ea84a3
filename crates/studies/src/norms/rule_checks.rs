//! Rule-based checks on a proposed norm: its form, leaks of names or quotations, and cultures that the model guessed.

use std::ops::Range;

use folkways_core::english::LEXICON;
use folkways_core::{Culture, CultureKind, Gazetteer, one_line, spelling_key};
use folkways_pipeline::matching::restate::restate;
use folkways_store::norms::NormStatus;

use super::chunk::Chunk;
use super::extractor::{NORM_CHARS, Proposal, SOCIAL_NORMS, Search, is_in_latin};

const MIN_WORDS: usize = 3;
const MAX_CHARS: usize = 600;
/// A run of this many bytes of letters, about 14 words, is a quotation. A whole turn is one at fewer.
const QUOTATION_BYTES: usize = 60;
const QUOTED_TURN_BYTES: usize = 40;
/// A word that follows one of these is a role, such as "the seller", and no name.
const ARTICLES: [&str; 8] = ["a", "an", "the", "each", "every", "their", "your", "one's"];
/// Words in a speaker's label that name nobody.
const ROLES: &str = "agent ai assistant aunt boss bot boy caller child client colleague customer dad daughter doctor dr \
    driver employee father friend girl gpt grandfather grandma grandmother grandpa guest guide host hostess human \
    interviewer madam man manager miss mom mother mr mrs ms mum narrator neighbor neighbour nurse officer patient \
    person prof professor server service shop sir son speaker staff store student support teacher the tour tourist \
    uncle user visitor waiter waitress woman 老师 经理 老板 妈妈 爸爸 奶奶 爷爷 阿姨 医生 服务员";

/// Removes guessed cultures from the proposal, and returns the reason to reject it, if there is one.
pub fn screen(
    proposal: &mut Proposal,
    search: &Search<'_>,
    chunk: Chunk<'_>,
    speakers: &[&str],
    gazetteer: &Gazetteer,
) -> Option<NormStatus> {
    let norm = &proposal.norm;
    let length = norm.chars().count();
    let is_cut_off = length == NORM_CHARS && !norm.ends_with('.');
    let is_sentence = norm.split(' ').count() >= MIN_WORDS && !norm.ends_with('?') && !norm.contains('{');
    let is_echo = search.instructions.to_lowercase().contains(&format!("\"{}.\"", spelling_key(norm)));
    if !is_sentence || is_cut_off || is_echo || length > MAX_CHARS || !is_in_latin(norm) {
        return Some(NormStatus::Malformed);
    }
    let frame = proposal.frame.iter().flat_map(|frame| [&frame.situation, &frame.behaviour, &frame.judgement]);
    let parts = Vec::from_iter(frame.chain([norm, &proposal.concept]).map(String::as_str));
    let whole = parts.join("\n");
    if parts.iter().any(|part| quotes(part, chunk))
        || speakers.iter().any(|name| names(&whole, name, search, gazetteer))
    {
        return Some(NormStatus::Private);
    }
    if let Some(asked) = search.culture.as_deref().map(|name| gazetteer.resolve(name)) {
        let said = attributed(norm, gazetteer);
        let is_akin = |it: &Culture| gazetteer.is_within(it, &asked.key) || gazetteer.is_within(&asked, &it.key);
        if !said.is_empty() && !said.iter().any(is_akin) {
            // Without its culture's name, it would pass for a norm of the one that was asked about.
            return Some(NormStatus::Malformed);
        }
    }
    let stated = stated_cultures(chunk, search, gazetteer);
    let guesses = |text: &str| {
        let guessed = gazetteer.mentions(text).into_iter().filter(|(_, it)| is_guess(it, &stated, gazetteer));
        Vec::from_iter(guessed.map(|mention| mention.0))
    };
    proposal.norm = without_guesses(norm, &proposal.concept, &stated, gazetteer);
    proposal.concept = without_spans(&proposal.concept, &guesses(&proposal.concept));
    proposal.frame.take_if(|it| [&it.situation, &it.behaviour, &it.judgement].iter().any(|it| !guesses(it).is_empty()));
    None
}

/// The cultures that the model was told of, or that a turn mentions. A speaker who is called Sydney does not count.
fn stated_cultures(chunk: Chunk<'_>, search: &Search<'_>, gazetteer: &Gazetteer) -> Vec<Culture> {
    let texts = chunk.turns.iter().map(|turn| &turn.text).chain([&chunk.conversation.background]);
    let is_name = |written: &str| chunk.turns.iter().any(|turn| turn.speaker.as_deref() == Some(written));
    let mentioned = texts.flat_map(|text| {
        gazetteer.mentions(text).into_iter().filter(|(span, _)| !is_name(&text[span.clone()])).map(|mention| mention.1)
    });
    let told = search.culture.iter().flat_map(|_| chunk.cultures(gazetteer).into_keys());
    mentioned.chain(told.map(|name| gazetteer.resolve(&name))).collect()
}

/// "Vegetarians" or "teenagers" says whom a norm concerns, and guesses at nobody's origin.
fn is_origin(culture: &Culture) -> bool {
    !matches!(culture.kind, CultureKind::SocialGroup | CultureKind::Generation | CultureKind::Profession)
}

fn is_guess(culture: &Culture, stated: &[Culture], gazetteer: &Gazetteer) -> bool {
    is_origin(culture) && !stated.iter().any(|stated| gazetteer.is_within(stated, &culture.key))
}

/// "Chinese tea etiquette" and "tea etiquette in China" become "tea etiquette".
fn without_spans(concept: &str, spans: &[Range<usize>]) -> String {
    let mut rest = concept.to_owned();
    for span in spans.iter().rev() {
        let before = [" in the ", " in ", " of "].iter().find_map(|word| concept[..span.start].strip_suffix(word));
        rest.replace_range(before.map_or(span.start, str::len)..span.end, " ");
    }
    Some(one_line(&rest)).filter(|rest| rest.contains(char::is_alphabetic)).unwrap_or_else(|| SOCIAL_NORMS.into())
}

/// Where `word` stands in `text` on its own. In a script without spaces, that is anywhere.
pub fn occurrences<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let joins = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let spans = text.match_indices(word).map(|(at, found)| at..at + found.len());
    spans.filter(move |span| !text[..span.start].ends_with(joins) && !text[span.end..].starts_with(joins))
}

/// The words of a speaker's label that may be a name.
pub fn name_words(speaker: &str) -> impl Iterator<Item = &str> {
    let is_role = |word: &str| ROLES.split(' ').any(|role| role.eq_ignore_ascii_case(word));
    speaker.split(|c: char| !c.is_alphabetic()).filter(move |word| word.chars().count() > 1 && !is_role(word))
}

fn names(text: &str, speaker: &str, search: &Search<'_>, gazetteer: &Gazetteer) -> bool {
    // "Japanese guest" is no reason to drop a norm about Japan.
    let is_culture = |word: &&str| search.culture.as_ref() == Some(&gazetteer.resolve(word).name);
    // A handle such as "jsmith42" runs on in digits.
    let text = text.replace(char::is_numeric, " ");
    let has = |word: &str| occurrences(&text, word).next().is_some();
    let lowered = text.to_lowercase();
    let is_said = |words: &str| occurrences(&lowered, words).next().is_some();
    name_words(speaker).any(|word| {
        // Subtitles write names in capitals, and chats in lower case. "The bill" is not Bill, but "bill's" may be.
        let (first, rest) = (word.chars().take(1), word.chars().skip(1));
        let titled = String::from_iter(first.flat_map(char::to_uppercase).chain(rest.flat_map(char::to_lowercase)));
        let lower = word.to_lowercase();
        let is_noun =
            ARTICLES.iter().any(|article| is_said(&format!("{article} {lower}"))) || is_said(&format!("{lower}s"));
        let owns = ["'s", "’s"].iter().any(|ending| has(&format!("{lower}{ending}")));
        let is_plain_word = is_noun || LEXICON.grammar.has(&lower);
        let as_given = has(word) && (word.starts_with(char::is_uppercase) || !is_plain_word);
        (has(&titled) || as_given || owns && !is_plain_word) && !is_culture(&word)
    })
}

fn quotes(text: &str, chunk: Chunk<'_>) -> bool {
    let letters = |text: &str| String::from_iter(text.chars().filter(|c| c.is_alphanumeric())).to_lowercase();
    let text = letters(text);
    chunk.turns.iter().map(|turn| &turn.text).chain([&chunk.conversation.background]).any(|source| {
        let source = letters(source);
        let mut runs = text.char_indices().filter_map(|(at, _)| text.get(at..at + QUOTATION_BYTES));
        let is_whole = source.len() >= QUOTED_TURN_BYTES || source.len() > QUOTED_TURN_BYTES / 4 && source == text;
        is_whole && text.contains(&source) || runs.any(|run| source.contains(run))
    })
}

/// The cultures that `norm` speaks for, by an "In China," or a "Chinese people".
fn attributed(norm: &str, gazetteer: &Gazetteer) -> Vec<Culture> {
    let attributes = |span: &Range<usize>| {
        let (before, after) = (norm[..span.start].to_lowercase(), &norm[span.end..]);
        let is_place = ["in ", "in the "].iter().any(|word| format!(" {before}").ends_with(&format!(" {word}")));
        before.is_empty() || is_place || [" culture", " people", " society"].iter().any(|word| after.starts_with(word))
    };
    gazetteer
        .mentions(norm)
        .into_iter()
        .filter(|(span, it)| attributes(span) && is_origin(it))
        .map(|mention| mention.1)
        .collect()
}

/// Removes from `norm` the cultures that the model was not shown.
fn without_guesses(norm: &str, concept: &str, stated: &[Culture], gazetteer: &Gazetteer) -> String {
    let guesses = attributed(norm, gazetteer).into_iter().filter(|culture| is_guess(culture, stated, gazetteer));
    guesses.fold(norm.to_owned(), |norm, culture| restate(&norm, concept, &culture.key, gazetteer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_culture_that_nobody_stated_is_taken_out() {
        let gazetteer = Gazetteer::builtin();
        let without = |norm| without_guesses(norm, "gifts", &[gazetteer.resolve("Japan")], &gazetteer);
        assert_eq!(without("In Chinese culture, guests refuse a gift twice."), "Guests refuse a gift twice.");
        for norm in [
            "In Japan, guests bring a gift.",
            "Hosts should speak English to a guest who knows no other.",
            "Vegetarians should tell the host in advance.",
        ] {
            assert_eq!(without(norm), norm);
        }
    }
}
