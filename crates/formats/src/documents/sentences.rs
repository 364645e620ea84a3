//! Cuts plain text or Markdown into headings and sentences, as byte ranges, so that any run of them can be quoted.

use std::ops::Range;

use pulldown_cmark::{Event, Parser};
use unicode_segmentation::UnicodeSegmentation;

/// A longer sentence is cut at a space. The NLI model reads about this much.
const MAX_SENTENCE_BYTES: usize = 800;
/// A line of this length that stops in mid-sentence was wrapped by an editor.
const WRAPPED_BYTES: Range<usize> = 55..125;
const HEADING_WORDS: usize = 6;
/// Below every level of Markdown.
const PLAIN_HEADING: u8 = 7;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub range: Range<usize>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// With its level, from 1.
    Heading(u8),
    /// The first sentence of a paragraph or of a list's item.
    Opening,
    Further,
}

pub fn spans(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for (block, follows_gap) in blocks(text) {
        let line = &text[block.clone()];
        let hashes = line.bytes().take_while(|&byte| byte == b'#').count();
        let is_short = !line.ends_with(is_stop) && line.split_whitespace().nth(HEADING_WORDS).is_none();
        let level = if (1..=6).contains(&hashes) && line[hashes..].starts_with(' ') {
            Some(hashes as u8)
        } else {
            (follows_gap && is_short && line.starts_with(char::is_uppercase)).then_some(PLAIN_HEADING)
        };
        match level.filter(|_| line.len() <= MAX_SENTENCE_BYTES) {
            Some(level) => {
                let start = block.end - line[hashes..].trim_start().len();
                spans.push(Span { range: start..block.end, role: Role::Heading(level) });
            }
            None => spans.extend(sentences(line).into_iter().enumerate().map(|(at, range)| Span {
                range: block.start + range.start..block.start + range.end,
                role: if at == 0 { Role::Opening } else { Role::Further },
            })),
        }
    }
    spans.retain(|span| text[span.range.clone()].contains(char::is_alphanumeric));
    spans
}

/// A sentence without Markdown's marks and links' addresses, on one line.
pub fn unmarked(sentence: &str) -> String {
    let pieces = Parser::new(sentence).map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) => text,
        Event::SoftBreak | Event::HardBreak => " ".into(),
        _ => "".into(),
    });
    folkways_core::one_line(&String::from_iter(pieces.map(|piece| piece.into_string())))
}

fn is_stop(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '"' | '”' | '。' | '।' | '؟')
}

/// Each line, with those that it was wrapped onto, and whether a blank line comes before it.
fn blocks(text: &str) -> Vec<(Range<usize>, bool)> {
    let (mut blocks, mut at, mut previous) = (Vec::<(Range<usize>, bool)>::new(), 0, "");
    for whole in text.split_inclusive('\n') {
        let line = whole.trim();
        let start = at + whole.len() - whole.trim_start().len();
        let is_open = !previous.is_empty() && !previous.starts_with('#') && !previous.ends_with(is_stop);
        let goes_on = line.starts_with(char::is_lowercase) && previous.len() >= WRAPPED_BYTES.start / 2
            || line.starts_with(char::is_alphabetic) && WRAPPED_BYTES.contains(&previous.len());
        match blocks.last_mut() {
            Some(block) if is_open && goes_on => block.0.end = start + line.len(),
            _ if line.is_empty() => {}
            _ => blocks.push((start..start + line.len(), previous.is_empty())),
        }
        (at, previous) = (at + whole.len(), line);
    }
    blocks
}

fn sentences(block: &str) -> Vec<Range<usize>> {
    // Unicode's rules end a sentence at every line end.
    let joined = block.replace(['\n', '\r'], " ");
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, piece) in joined.split_sentence_bound_indices() {
        let end = at + piece.trim_end().len();
        if end <= start || at + piece.len() < joined.len() && ends_in_abbreviation(piece.trim_end()) {
            continue;
        }
        while end - start > MAX_SENTENCE_BYTES {
            let most = joined.floor_char_boundary(start + MAX_SENTENCE_BYTES);
            let cut = joined[start..most].rfind(' ').filter(|&space| space > 0).map_or(most, |space| start + space);
            sentences.push(start..cut);
            start = end - joined[cut..end].trim_start().len();
        }
        sentences.push(start..end);
        start = at + piece.len();
    }
    sentences
}

/// "Dr.", "J." and "U.S.", which seldom end a sentence.
fn ends_in_abbreviation(piece: &str) -> bool {
    let word = piece.rsplit(' ').next().and_then(|word| word.strip_suffix('.')).unwrap_or_default();
    let is_initials = word.split('.').all(|part| part.chars().count() == 1);
    word.starts_with(char::is_uppercase)
        && (is_initials
            || !word.contains(['a', 'e', 'i', 'o', 'u', 'y']) && word.len() <= 3 && word.contains(char::is_lowercase))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn wrapped_lines_headings_lists_and_abbreviations_are_told_apart() {
        let text = "# Visits\nGuests who come to the house of Dr. Sato for the first time\nbring fruit. Shoes stay outside.\n\n\
                    Tipping\n\n- Never tip\n- Pay at the [till](http://a.example)\n";
        let found = Vec::from_iter(spans(text).into_iter().map(|span| (unmarked(&text[span.range]), span.role)));
        let expected = [
            ("Visits", Role::Heading(1)),
            ("Guests who come to the house of Dr. Sato for the first time bring fruit.", Role::Opening),
            ("Shoes stay outside.", Role::Further),
            ("Tipping", Role::Heading(PLAIN_HEADING)),
            ("Never tip", Role::Opening),
            ("Pay at the till", Role::Opening),
        ];
        assert_eq!(found, expected.map(|(text, role)| (text.to_owned(), role)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]
        #[test]
        fn spans_are_short_and_in_order_and_hold_every_letter(text in "([#A-Za-zé茶 .?\r\n\u{2028}\u{a0}]{0,40}|(茶|a b){300}){0,6}") {
            let spans = spans(&text);
            prop_assert!(spans.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));
            prop_assert!(spans.iter().all(|span| span.range.len() <= MAX_SENTENCE_BYTES));
            let letters = |text: &str| text.matches(char::is_alphabetic).count();
            prop_assert_eq!(spans.iter().map(|span| letters(&text[span.range.clone()])).sum::<usize>(), letters(&text));
        }
    }
}
