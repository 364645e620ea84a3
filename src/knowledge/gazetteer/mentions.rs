//! Finds the known cultures that running text names.

use std::ops::Range;

use super::table::{EntryId, Table};
use super::words::{self, Word};
use crate::knowledge::CultureKind;

/// Spellings that are ordinary words unless they have a capital letter. Plurals count too.
const ORDINARY_WORDS: &str = "afghan amazon anglo bohemia bohemian bolognese brazil chad chile china cologne creole \
    cuban dane danish fang fez finn fon ga georgian guinea hamburger han ivy jersey jordan kiwi lao luo mandarin maya \
    mon morocco pagan panama parsi pole polish pueblo queer reunion roma roman sami san scot scotch shan sherpa \
    swede tonga turkey welsh yankee yi zen";

impl Table {
    pub fn mentions(&self, text: &str) -> Vec<(Range<usize>, EntryId)> {
        let words = words::split(text);
        let mut found = Vec::new();
        for phrase in words.chunk_by(|left, right| are_joined(text, left, right)) {
            let mut at = 0;
            while at < phrase.len() {
                let mention = self.part_at(phrase, at, self.longest);
                match mention.filter(|&(id, length)| self.is_meant(text, &phrase[at..at + length], id)) {
                    Some((id, length)) => {
                        found.push((phrase[at].span.start..phrase[at + length - 1].span.end, id));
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
        match self.kind(id) {
            // "A teacher" is one person.
            CultureKind::Generation | CultureKind::Profession | CultureKind::SocialGroup => {
                self.by_spelling.contains_key(&word.text)
            }
            _ => {
                let stem = words::stem(&word.text);
                written.starts_with(char::is_uppercase) || !ORDINARY_WORDS.split(' ').any(|ordinary| ordinary == stem)
            }
        }
    }
}

/// Whether two words can belong to one name: "Mexican, American" is two.
fn are_joined(text: &str, left: &Word, right: &Word) -> bool {
    let gap = &text[left.span.end..right.span.start];
    let gap = gap.trim_start_matches("'s").trim_start_matches("’s").trim_matches(' ');
    matches!(gap, "" | "-" | "‐" | "‑" | "–" | "\u{a0}")
        || (gap == "." && matches!(left.text.as_str(), "saint" | "us"))
        || (matches!(gap, "," | "(") && left.text == "georgia")
        || (gap == "," && right.text == "dc")
}
