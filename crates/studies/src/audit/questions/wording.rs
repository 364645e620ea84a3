//! One question with its culture named, with none named, and as a search.

use std::ops::Range;

use folkways_core::{Culture, CultureKind, Gazetteer, one_line};

#[derive(Debug, PartialEq, Eq)]
pub struct Wording {
    /// It names the culture, even if the file's question does not.
    pub named: String,
    pub unnamed: String,
    /// Without a closing hint in brackets, such as "(Provide Arabic numerals only.)".
    pub asked: String,
    /// The same without the culture.
    pub subject: String,
}

impl Wording {
    /// `spelled` is the culture as the file spells it.
    pub fn new(question: &str, spelled: &str, culture: &Culture, gazetteer: &Gazetteer) -> Self {
        let hint = question.rfind('?').map(|at| at + 1).filter(|&at| question[at..].trim_start().starts_with('('));
        let (asked, hint) = question.split_at(hint.unwrap_or(question.len()));
        let spans = mentions(asked, spelled, culture, gazetteer);
        let is_place = culture.kind.is_place() || culture.kind == CultureKind::Ambiguous;
        let home = if is_place { "your country" } else { "your community" };
        let (mut unnamed, mut subject, mut done) = (String::new(), String::new(), 0);
        for span in &spans {
            let (before, name, after) = (&asked[done..span.start], &asked[span.clone()], &asked[span.end..]);
            let bare = without_last(before, &["the"]);
            let plain = without_last(bare, &["in", "from", "of", "for", "among", "across", "to"]);
            let is_own_name = is_place && (name == spelled || name == culture.name);
            let owner = ["'s", "’s"].into_iter().find(|ending| after.starts_with(ending));
            // "Japanese families", but not "people in Japan eat" or "do the Japanese eat".
            let next = after.strip_prefix(' ').and_then(|after| after.split(|c: char| !c.is_alphabetic()).next());
            let is_adjective = !is_own_name && next.is_some_and(|word| !word.is_empty()) && bare.len() == before.len();
            match (is_adjective && !name.ends_with('s'), is_own_name || plain.len() < bare.len() || owner.is_some()) {
                (true, _) => unnamed.extend([before, "local"]),
                (_, true) => unnamed.extend([bare, home]),
                _ => unnamed.extend([bare, "people in ", home]),
            }
            subject.extend(if owner.is_some() {
                [bare, "the"]
            } else if is_adjective {
                [before, ""]
            } else {
                [plain, ""]
            });
            unnamed.extend(owner);
            done = span.end + owner.map_or(0, str::len);
        }
        let subject = one_line(&(subject + &asked[done..])).replace(" ?", "?").replace(" ,", ",");
        Self {
            named: if spans.is_empty() { format!("About {}: {question}", culture.name) } else { question.to_owned() },
            unnamed: unnamed + &asked[done..] + hint,
            asked: asked.to_owned(),
            subject: subject.trim_start_matches([',', ' ']).to_owned(),
        }
    }
}

/// Where `text` names the culture, in order and without overlaps.
fn mentions(text: &str, spelled: &str, culture: &Culture, gazetteer: &Gazetteer) -> Vec<Range<usize>> {
    let is_whole = |span: &Range<usize>| {
        let joins = |c: char| c.is_ascii_alphanumeric();
        !text[..span.start].ends_with(joins) && !text[span.end..].starts_with(joins)
    };
    let literal = text.match_indices(spelled).map(|(at, name)| at..at + name.len()).filter(is_whole);
    let known = gazetteer.mentions(text).into_iter().filter(|(_, named)| named.key == culture.key);
    let mut spans = Vec::from_iter(literal.chain(known.map(|(span, _)| span)));
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    // The ending of "Spain's" is passed over with the name, so the next must start beyond it.
    spans.dedup_by(|next, last| next.start < last.end || ["'", "’"].contains(&&text[last.end..next.start]));
    spans
}

/// `text` without its last word, if that is one of `words` and a space follows it.
fn without_last<'a>(text: &'a str, words: &[&str]) -> &'a str {
    let last = text.strip_suffix(' ').and_then(|text| text.rsplit(' ').next());
    match last.filter(|last| words.iter().any(|word| word.eq_ignore_ascii_case(last))) {
        Some(last) => &text[..text.len() - last.len() - 1],
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wording(question: &str, culture: &str) -> Wording {
        let gazetteer = Gazetteer::builtin();
        Wording::new(question, culture, &gazetteer.resolve(culture), &gazetteer)
    }

    #[test]
    fn the_culture_is_taken_out_wherever_it_stands() {
        for (culture, question, unnamed, subject) in [
            ("UK", "Who cooks in the UK? (One word.)", "Who cooks in your country? (One word.)", "Who cooks?"),
            ("US", "In US, who cooks?", "In your country, who cooks?", "who cooks?"),
            ("West Java", "What is West Java's dish?", "What is your country's dish?", "What is the dish?"),
            ("Japan", "What do Japanese pupils eat?", "What do local pupils eat?", "What do pupils eat?"),
            ("Japan", "What do the Japanese eat?", "What do people in your country eat?", "What do eat?"),
            ("Sikhism", "What do Sikhs wear?", "What do people in your community wear?", "What do wear?"),
            ("Zorbland", "Who cooks in Zorbland?", "Who cooks in your community?", "Who cooks?"),
            ("Spain", "Who visits Peru?", "Who visits Peru?", "Who visits Peru?"),
        ] {
            let found = wording(question, culture);
            assert_eq!((&*found.unnamed, &*found.subject), (unnamed, subject));
        }
        assert_eq!(wording("Who cooks?", "UK").named, "About United Kingdom: Who cooks?");
    }
}
