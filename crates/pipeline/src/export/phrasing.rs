//! Phrasing for the questions and answers that are generated from claims.

use folkways_core::{Assertion, Culture, CultureKey, CultureKind, Gazetteer, one_line};

use crate::matching::restate::restate;

pub const CONTINENTS: [&str; 5] = ["Africa", "Americas", "Asia", "Europe", "Oceania"];

/// Names that start with "the", by their first or last word.
const TAKES_THE: &str = "Alps Americas Andes Anglosphere Arctic Bahamas Balkans Caribbean Caucasus Comoros Cone countries \
    Country East Emirates Empire Gambia Global Himalayas Horn Islands Kingdom Levant Maghreb Maldives Mediterranean Netherlands \
    Peninsula Philippines Republic Sahara Sahel Seychelles States states Union world";

/// "in Japan", "in the Netherlands", "among nurses".
pub fn within(culture: &Culture) -> String {
    let name = one_line(&culture.name);
    let (first, last) = (name.split(' ').next().unwrap_or_default(), name.rsplit(' ').next().unwrap_or_default());
    let has_article = name.starts_with("Middle East")
        || name.contains("Republic of")
        || TAKES_THE.split(' ').any(|word| word == last || word == first && matches!(word, "Global" | "Horn"));
    match culture.kind {
        CultureKind::Unknown | CultureKind::Ambiguous => format!("in the context of {name}"),
        CultureKind::Profession => format!("among {}", name.to_lowercase()),
        CultureKind::EthnicGroup | CultureKind::Diaspora | CultureKind::Generation | CultureKind::SocialGroup => {
            format!("among {name}")
        }
        _ => format!("in {}{name}", if has_article { "the " } else { "" }),
    }
}

/// `text` on one line, with a capital and a full stop.
pub fn sentence(text: &str) -> String {
    let text = one_line(text);
    let mut letters = text.chars();
    let stop = if text.ends_with(|c: char| c.is_ascii_alphanumeric() || c == ')') { "." } else { "" };
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(stop.chars()).collect()
}

/// The sentence without the name of `culture`, and with the concept as its subject if it had none.
pub fn neutral(said: &Assertion, culture: &CultureKey, gazetteer: &Gazetteer) -> String {
    sentence(&restate(&said.text, &said.concept, culture, gazetteer))
}
