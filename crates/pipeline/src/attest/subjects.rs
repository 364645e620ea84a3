//! Works out which cultures each sentence of a document is about.
//!
//! A page has a culture by its field, its title, its file's name or its opening. A heading or a sentence can name a
//! narrower one, and one that turns to another culture does not count for the page's.

use std::ops::Range;

use folkways_core::text::words;
use folkways_core::{Culture, CultureKind, Gazetteer};
use folkways_formats::documents::Document;
use folkways_formats::documents::sentences::{Role, Span};

/// A name within this many words of a sentence's start is its subject: "In Peru," or "Most Peruvians".
const OPENING_WORDS: usize = 3;
/// After one of these, a culture is only a comparison or an origin.
const CONTRASTS: [&str; 9] = ["unlike", "than", "like", "compared", "contrast", "outside", "except", "from", "versus"];
/// "Japanese bow, while Peruvians kiss" is two sentences.
const JOINTS: [&str; 6] = ["; ", ", while ", ", whereas ", ", but ", " while ", " whereas "];

pub struct Subjects {
    /// Empty for a page on no one culture.
    pub page: Vec<Culture>,
    pub sentences: Vec<(Span, Vec<Culture>)>,
}

struct Mention {
    culture: Culture,
    is_subject: bool,
}

impl Subjects {
    /// `file` is the name of a file that holds only this document.
    pub fn of(document: &Document, file: Option<&str>, spans: Vec<Span>, gazetteer: &Gazetteer) -> Self {
        let text = &document.text;
        let spans = Vec::from_iter(spans.into_iter().flat_map(|span| clauses(text, span, gazetteer)));
        let reader = Reader { page: page(document, file, &spans, gazetteer), gazetteer };
        let (mut headings, mut carried) = (Vec::<(u8, Vec<Culture>)>::new(), None::<Vec<Culture>>);
        let mut sentences = Vec::with_capacity(spans.len());
        for (span, named) in spans {
            if span.role != Role::Further {
                carried = None;
            }
            if let Role::Heading(level) = span.role {
                headings.retain(|above| above.0 < level);
            }
            let section = headings.last().map_or(&reader.page, |heading| &heading.1);
            let about = reader.about(&named, carried.as_ref().unwrap_or(section));
            if let Role::Heading(level) = span.role {
                headings.extend((!named.is_empty()).then(|| (level, about.clone())));
            } else if named.iter().any(|it| it.is_subject) || !named.is_empty() && section.is_empty() {
                carried = Some(about.clone());
            }
            sentences.push((span, about));
        }
        Self { page: reader.page, sentences }
    }
}

struct Reader<'a> {
    page: Vec<Culture>,
    gazetteer: &'a Gazetteer,
}

impl Reader<'_> {
    /// The cultures of a sentence that has these mentions, where the text so far is about `context`.
    fn about(&self, named: &[Mention], context: &[Culture]) -> Vec<Culture> {
        let within = |a: &Culture, b: &Culture| self.gazetteer.is_within(a, &b.key);
        let stays = |own: &&Culture| {
            named.iter().any(|it| it.culture.key == own.key)
                || named.iter().all(|it| within(own, &it.culture) || !it.is_subject && !are_peers(own, &it.culture))
        };
        // A page on Japan never speaks for Peru, though it may for Kyoto or for Buddhists.
        let is_foreign = |other: &Culture| {
            !self.page.is_empty() && self.page.iter().all(|own| are_peers(own, other) && !within(other, own))
        };
        let is_wider = |other: &Culture| context.iter().any(|own| within(own, other));
        let new = named.iter().map(|it| &it.culture).filter(|it| !is_foreign(it) && !is_wider(it));
        let mut about = Vec::from_iter(context.iter().filter(stays).chain(new).cloned());
        // "In Japan" under the heading "Kyoto".
        about.extend(self.page.iter().filter(|own| named.iter().any(|it| it.culture.key == own.key)).cloned());
        about.sort_unstable();
        about.dedup();
        about
    }
}

/// Whether to be of one is, as a rule, not to be of the other.
fn are_peers(a: &Culture, b: &Culture) -> bool {
    a.kind.is_place() && b.kind.is_place() || a.kind == b.kind
}

fn mentions(sentence: &str, gazetteer: &Gazetteer) -> Vec<Mention> {
    let mention = |(span, culture): (Range<usize>, Culture)| {
        let before = Vec::from_iter(words(&sentence[..span.start]));
        let clause = sentence[..span.start].rsplit([',', ')']).next().unwrap_or_default();
        let near = &before[before.len() - words(clause).count().min(OPENING_WORDS)..];
        let opens = before.len() < OPENING_WORDS;
        let contrasts = |word: &&str| {
            // "People from Peru" is a subject.
            CONTRASTS.iter().any(|it| word.eq_ignore_ascii_case(it)) && !(opens && *word == "from")
        };
        (!near.iter().any(contrasts)).then_some(Mention { culture, is_subject: opens })
    };
    gazetteer.mentions(sentence).into_iter().filter_map(mention).collect()
}

/// The sentence with its mentions, or its two halves if they set one culture against another.
fn clauses(text: &str, span: Span, gazetteer: &Gazetteer) -> Vec<(Span, Vec<Mention>)> {
    let Range { start, end } = span.range;
    let named = mentions(&text[start..end], gazetteer);
    let halves = |joint: &&str| {
        let at = start + text[start..end].find(joint)?;
        let halves = [(start..at, span.role), (at + joint.len()..end, Role::Further)]
            .map(|(range, role)| (Span { range: range.clone(), role }, mentions(&text[range], gazetteer)));
        let is_new = |it: &Mention| it.is_subject && halves[0].1.iter().all(|first| first.culture != it.culture);
        halves[1].1.iter().any(is_new).then_some(halves)
    };
    match JOINTS.iter().filter(|_| !named.is_empty()).find_map(halves) {
        Some([first, (second, _)]) => [first].into_iter().chain(clauses(text, second, gazetteer)).collect(),
        None => vec![(span, named)],
    }
}

fn page(
    document: &Document,
    file: Option<&str>,
    spans: &[(Span, Vec<Mention>)],
    gazetteer: &Gazetteer,
) -> Vec<Culture> {
    if let Some(field) = &document.culture {
        return field.split([';', '|']).map(|name| gazetteer.resolve(name)).collect();
    }
    let heading = spans.first().filter(|first| matches!(first.0.role, Role::Heading(_)) && document.title.is_none());
    let title = document.title.as_deref().or(heading.map(|first| &document.text[first.0.range.clone()]));
    let names = file.into_iter().flat_map(|file| file.rsplit('/')).map(|part| {
        // "SOUTH_KOREA.md.gz"
        part.split('.').next().unwrap_or(part).replace(['_', '-'], " ")
    });
    for name in title.map(str::to_owned).into_iter().chain(names) {
        let whole = gazetteer.resolve(&name);
        let named = match whole.kind {
            CultureKind::Unknown => Vec::from_iter(gazetteer.mentions(&name).into_iter().map(|it| it.1)),
            _ => vec![whole],
        };
        if !named.is_empty() {
            return Vec::from_iter(narrowest(&named, gazetteer));
        }
    }
    // "Sushi is a Japanese dish", unless the text goes on to others.
    let opening = spans.iter().find(|span| !matches!(span.0.role, Role::Heading(_)));
    let opening = Vec::from_iter(opening.iter().flat_map(|span| &span.1).map(|it| it.culture.clone()));
    let holds = |own: &Culture| {
        let is_kin = |it: &Mention| gazetteer.is_within(&it.culture, &own.key) || !are_peers(own, &it.culture);
        let all = || spans.iter().flat_map(|span| &span.1);
        all().all(|it| is_kin(it) || !it.is_subject) && 3 * all().filter(|it| is_kin(it)).count() > 2 * all().count()
    };
    Vec::from_iter(narrowest(&opening, gazetteer).filter(holds))
}

/// The one that lies within all the others, as in "Kyoto, Japan".
fn narrowest(named: &[Culture], gazetteer: &Gazetteer) -> Option<Culture> {
    named.iter().find(|own| named.iter().all(|other| gazetteer.is_within(own, &other.key))).cloned()
}

#[cfg(test)]
mod tests {
    use folkways_formats::documents::sentences::spans;

    use super::*;

    /// The cultures of each sentence, parted by " | ".
    fn about(title: Option<&str>, file: Option<&str>, text: &str) -> String {
        let document = Document { title: title.map(Into::into), text: text.into(), ..Document::default() };
        let found = Subjects::of(&document, file, spans(text), &Gazetteer::builtin()).sentences;
        let names = |about: &[Culture]| Vec::from_iter(about.iter().map(|it| it.name.as_str())).join("+");
        Vec::from_iter(found.iter().map(|sentence| names(&sentence.1))).join(" | ")
    }

    #[test]
    fn a_page_speaks_for_its_culture_and_its_parts_and_for_no_other_place() {
        let text =
            "Guests bow. In Peru, guests kiss. They come late.\n\nUnlike Peruvians, hosts are early. Kyoto is formal.";
        assert_eq!(about(Some("Etiquette in Japan"), None, text), "Japan |  |  | Japan | Kyoto");
        assert_eq!(about(None, Some("notes/south_korea.md"), "Guests bow."), "South Korea");
        assert_eq!(about(None, Some("turkey/tea.txt"), "Tea is black."), about(Some("Turkey"), None, "Tea is black."));
        assert_eq!(about(Some("India"), None, "Sikhs keep their hair long."), "Sikhism");
    }

    #[test]
    fn a_page_on_a_topic_goes_by_its_headings_and_its_own_words() {
        let text = "# Tipping\nTips vary.\n## Japan\nNobody tips.\n### Hotels\nNor here.\n## History\nIt is old.";
        assert_eq!(about(None, None, text), " |  | Japan | Japan | Japan | Japan |  | ");
        let text = "People greet.\nThe Japanese bow, while Peruvians kiss. They hug too.\n\nSome wave.";
        assert_eq!(about(Some("Greeting"), None, text), " | Japan | Peru | Peru | ");
        assert_eq!(about(Some("Sushi"), None, "Sushi is a Japanese dish.\n\nIt is eaten by hand."), "Japan | Japan");
        assert_eq!(about(Some("Japan–Peru relations"), None, "Envoys bow."), "");
    }
}
