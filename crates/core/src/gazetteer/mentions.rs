//! Finds the known cultures that running text names.

use std::ops::Range;

use super::normalise::{self, Word};
use super::table::{EntryId, Table};
use crate::CultureKind;

/// Spellings that are ordinary words unless they have a capital letter. Plurals count too.
const ORDINARY_WORDS: &str = "alpine amazon anchorage arctic bengal brazil chad chile china cologne dine ewe fez guinea \
    han java jersey kiwi madras muscat oceanic ottoman oxford panama phoenix pole polish pueblo reunion rok san tangier \
    tonga turkey wellington zen";
/// Every culture has these groups, so a sentence that uses the bare word is rarely about the group itself.
const EVERYDAY_ROLES: &[&str] =
    &["Children", "Men", "Older adults", "Parents", "Retirees", "Students", "Teenagers", "Women", "Young people"];

impl Table {
    pub fn mentions(&self, text: &str) -> Vec<(Range<usize>, EntryId)> {
        let words = normalise::split(text);
        let mut found = Vec::new();
        for phrase in words.chunk_by(|left, right| are_joined(text, left, right)) {
            let mut at = 0;
            while at < phrase.len() {
                // "Her new Brazilian neighbour" is Brazilian, though "New Spain" is not Spain.
                let is_adjective = at > 0
                    && &text[phrase[at - 1].span.clone()] == "new"
                    && text[phrase[at].span.clone()].starts_with(char::is_uppercase);
                let start = if is_adjective { at } else { 0 };
                let mention = self.part_at(&phrase[start..], at - start, self.longest);
                match mention.filter(|&(id, length)| self.is_meant(text, &phrase[at..at + length], id)) {
                    Some((id, length)) => {
                        // "Non-Muslims" are not Muslims.
                        if at == 0 || phrase[at - 1].text != "non" {
                            found.push((phrase[at].span.start..phrase[at + length - 1].span.end, id));
                        }
                        at += length;
                    }
                    None => at += 1,
                }
            }
        }
        found
    }

    fn is_meant(&self, text: &str, words: &[Word], id: EntryId) -> bool {
        let [word] = words else { return true };
        let written = &text[word.span.clone()];
        if word.text.len() <= 2 && word.text.is_ascii() {
            return written.contains('.') || !written.contains(char::is_lowercase) || word.text == "uk";
        }
        let entry = &self.entry(id).culture;
        match entry.kind {
            CultureKind::Profession => false,
            CultureKind::Generation | CultureKind::SocialGroup => !EVERYDAY_ROLES.contains(&entry.name.as_str()),
            _ => {
                let stem = normalise::stem(&word.text);
                written.starts_with(char::is_uppercase)
                    || !ORDINARY_WORDS.split(' ').any(|ordinary| normalise::stem(ordinary) == stem)
            }
        }
    }
}

/// Whether two words can belong to one name. Those of "Mexican, American" cannot.
fn are_joined(text: &str, left: &Word, right: &Word) -> bool {
    let gap = &text[left.span.end..right.span.start];
    let gap = gap.trim_start_matches("'s").trim_start_matches("’s").trim_matches(' ');
    matches!(gap, "" | "-" | "‐" | "‑" | "–" | "\u{a0}")
        || (gap == "." && matches!(left.text.as_str(), "saint" | "us"))
        || (matches!(gap, "," | "(") && left.text == "georgia")
        || (gap == "," && right.text == "dc")
}
