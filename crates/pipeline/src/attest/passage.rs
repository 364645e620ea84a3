//! Cuts documents into the passages that the index holds.

use std::ops::Range;

use folkways_core::english::{is_content, stem, tokens};
use folkways_core::{Culture, CultureKey, Gazetteer, one_line};
use folkways_formats::documents::Document;
use folkways_formats::documents::sentences::{Role, Span, spans};
use serde::{Deserialize, Serialize};

use super::scope::wholes;
use super::subjects::Subjects;

const PASSAGE_BYTES: usize = 700;
const MAX_LABEL_CHARS: usize = 300;

/// A run of sentences within one section.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Passage {
    pub file: String,
    pub line: Option<u64>,
    pub title: Option<String>,
    pub url: Option<String>,
    /// The cultures of the whole document.
    pub page: Vec<CultureKey>,
    /// It is a whole record that has a culture and starts in lower case, as a table's "take off their shoes" does.
    pub lacks_subject: bool,
    /// Where `text` starts in the document.
    pub start: usize,
    pub text: String,
    pub sentences: Vec<Sentence>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sentence {
    pub range: Range<usize>,
    pub about: Vec<CultureKey>,
    /// The cultures that those speak for.
    pub wholes: Vec<CultureKey>,
    pub is_heading: bool,
}

/// The stems of the content words, in order.
pub fn terms(text: &str) -> Vec<String> {
    tokens(text).iter().filter(|word| is_content(word)).map(|word| stem(word)).collect()
}

pub fn passages(document: &Document, file: &str, gazetteer: &Gazetteer) -> Vec<Passage> {
    let (text, own_file) = (&document.text, document.line.is_none().then_some(file));
    let Subjects { page, sentences } = Subjects::of(document, own_file, spans(text), gazetteer);
    let keys = |cultures: &[Culture]| Vec::from_iter(cultures.iter().map(|culture| culture.key.clone()));
    let label = |text: &str| String::from_iter(one_line(text).chars().take(MAX_LABEL_CHARS));
    let heading = sentences.first().filter(|first| first.0.role == Role::Heading(1));
    let title = document.title.as_deref().or(heading.map(|first| &text[first.0.range.clone()])).map(label);
    let is_heading = |span: &Span| matches!(span.role, Role::Heading(_));
    let (mut passages, mut rest) = (Vec::new(), &sentences[..]);
    while let [(first, _), ..] = rest {
        let start = first.range.start;
        let fits = |pair: &&[(Span, Vec<Culture>)]| {
            pair[1].0.range.end - start <= PASSAGE_BYTES && (!is_heading(&pair[1].0) || is_heading(&pair[0].0))
        };
        let own;
        (own, rest) = rest.split_at(1 + rest.windows(2).take_while(fits).count());
        let sentence = |(span, about): &(Span, Vec<Culture>)| Sentence {
            range: span.range.start - start..span.range.end - start,
            about: keys(about),
            wholes: about.iter().flat_map(|culture| wholes(culture, gazetteer)).collect(),
            is_heading: is_heading(span) && sentences.len() > 1,
        };
        passages.push(Passage {
            file: file.into(),
            line: document.line,
            title: title.clone(),
            url: document.url.as_deref().map(label),
            page: keys(&page),
            lacks_subject: document.culture.is_some()
                && sentences.len() == 1
                && text[start..].starts_with(char::is_lowercase),
            start,
            text: text[start..own[own.len() - 1].0.range.end].into(),
            sentences: own.iter().map(sentence).collect(),
        });
    }
    passages
}

impl Passage {
    /// How a citation names its document.
    pub fn document(&self) -> String {
        let in_file = || self.line.map_or(self.file.clone(), |line| format!("{}:{line}", self.file));
        let place = self.url.clone().unwrap_or_else(in_file);
        self.title.as_ref().map_or(place.clone(), |title| format!("{title} ({place})"))
    }

    /// The words by which a page on no known culture may name an unknown one.
    pub fn title_terms(&self) -> Vec<String> {
        let file = self.file.rsplit('/').next().and_then(|name| name.split('.').next()).filter(|_| self.line.is_none());
        self.title.as_deref().into_iter().chain(file).flat_map(terms).collect()
    }
}
