//! Parses a name as one gazetteer entry, or else as a compound of known parts and qualifiers.

use super::normalise::{self, Word};
use super::table::{EntryId, Table};
use crate::{CultureKind, spelling_key};

/// Alone these name a culture; beside another word they mostly do not ("western China", "San Antonio").
const ONLY_ALONE: &[&str] =
    &["aboriginal", "black", "ewe", "indigenous", "karen", "pacific", "san", "west", "western", "white"];
const COMPASS: [&str; 6] = ["north", "south", "east", "west", "central", "pacific"];
/// A name with one of these is not inside the culture that it mentions.
const NEGATIONS: &[&str] = &["anti", "ex", "except", "excluding", "non", "not", "outside"];
const CONJUNCTIONS: &[&str] = &["and", "or", "versus", "vs"];
/// These add nothing after the name of a people: "Thai families" are Thais.
const HOUSEHOLDS: &[&str] = &["families", "family", "household", "households", "homes"];
/// Stems of nouns for which "in Japan" is not "Japanese".
const MIGRANTS: &[&str] = &[
    "diaspora",
    "emigrant",
    "expat",
    "expatriate",
    "foreign",
    "foreigner",
    "guest",
    "immigrant",
    "international",
    "migrant",
    "refugee",
    "tourist",
    "visitor",
];
/// Countries whose people put their heritage first: Latvian Americans are in the United States, not in Latvia.
const HOSTS_NAMED_LAST: &[&str] = &["argentina", "australia", "brazil", "canada", "new zealand", "united states"];

/// A name that is not in the table.
#[derive(Debug)]
pub(super) struct Compound {
    /// Its stemmed words, with each known part as its key in brackets: `rural [china]`.
    pub key: String,
    /// The known parts, in order.
    pub known: Vec<EntryId>,
    /// The entries that it lies within.
    pub parents: Vec<EntryId>,
    /// Whether the name is nothing but known parts and prepositions.
    is_plain: bool,
}

pub(super) enum ParsedName {
    Entry(EntryId),
    Compound(Compound),
}

impl Table {
    /// Parses `name`, without following the user's aliases.
    pub fn read(&self, name: &str) -> ParsedName {
        if !self.by_exact_spelling.is_empty()
            && let Some(&id) = self.by_exact_spelling.get(&spelling_key(&normalise::tidy(name)))
        {
            return ParsedName::Entry(id);
        }
        let words = normalise::split(name);
        let (core, id) = self.core(&words);
        if let Some(id) = id.or_else(|| self.region(core)) {
            return ParsedName::Entry(id);
        }
        if let Some(id) =
            self.official.named(core).or_else(|| self.official.coded(name)).or_else(|| self.located_people(core))
        {
            return ParsedName::Entry(id);
        }
        let mut compound = self.compound(core, self.longest);
        if words.is_empty() {
            compound.key = normalise::tidy(name);
        }
        match self.by_compound.get(&compound.key).copied().or_else(|| self.restated(&compound)) {
            Some(id) => ParsedName::Entry(id),
            None => ParsedName::Compound(compound),
        }
    }

    /// Strips filler such as "the" and "people of" until the words spell an entry or no filler is left.
    pub fn core<'a>(&self, mut words: &'a [Word]) -> (&'a [Word], Option<EntryId>) {
        loop {
            // A name may itself begin with filler: "people of colour communities".
            let without_filler =
                words.split_last().filter(|(last, _)| normalise::is_filler(last)).map(|(_, rest)| rest);
            for candidate in std::iter::once(words).chain(without_filler) {
                if let Some(id) = self.spelled(candidate) {
                    return (candidate, Some(id));
                }
            }
            let Some(inner) = normalise::unwrap_once(words) else { return (words, None) };
            words = inner;
        }
    }

    /// Parses a name with a type word: "Andean countries" are the Andes, but "Catholic countries" are not Catholicism.
    fn region(&self, words: &[Word]) -> Option<EntryId> {
        let (last, rest) = words.split_last()?;
        let fits: fn(CultureKind) -> bool = match last.text.as_str() {
            "countries" | "nations" => |kind| kind == CultureKind::Region,
            // Many countries have a Western Region.
            "region" if rest.len() == 1 && COMPASS.iter().any(|point| rest[0].text.starts_with(point)) => return None,
            "region" => |kind| matches!(kind, CultureKind::Region | CultureKind::Subnational),
            "province" | "state" => |kind| kind == CultureKind::Subnational,
            "faith" | "religion" => |kind| kind == CultureKind::Religion,
            "tribe" | "tribes" | "nation" => |kind| kind == CultureKind::EthnicGroup,
            _ => return None,
        };
        self.spelled(rest).filter(|&id| fits(self.kind(id)))
    }

    /// "Yoruba (Nigeria)" and "the Maasai of Kenya" mean the whole people. "Basques in Spain" means only a part of one.
    fn located_people(&self, words: &[Word]) -> Option<EntryId> {
        let (people, length) =
            self.part_at(words, 0, self.longest).filter(|it| self.kind(it.0) == CultureKind::EthnicGroup)?;
        let is_link =
            |word: &&Word| normalise::is_filler(word) || matches!(word.text.as_str(), "of" | "the" | "and" | "tribe");
        let homelands = Vec::from_iter(self.ancestors(&[people]).into_iter().filter(|&id| self.kind(id).is_place()));
        let is_homeland = |place: EntryId| {
            let mut regions = self.entry(people).parents.iter().filter(|&&id| self.kind(id).is_place());
            homelands.contains(&place) || regions.any(|id| self.ancestors(&[place]).contains(id))
        };
        let mut at = length;
        // Require a separator, or "Kurdish Iraqis" would resolve to Kurds.
        let is_set_off =
            words.get(at).is_some_and(|next| is_link(&next) || next.span.start > words[at - 1].span.end + 1);
        while at < words.len() {
            at += words[at..].iter().take_while(is_link).count();
            let (place, length) = (at < words.len()).then(|| self.part_at(words, at, self.longest)).flatten()?;
            (self.kind(place).is_place() && is_homeland(place)).then_some(())?;
            at += length;
        }
        is_set_off.then_some(people)
    }

    /// The longest spelling of at most `limit` words that starts at `words[at]`, with its length.
    pub fn part_at(&self, words: &[Word], at: usize, limit: usize) -> Option<(EntryId, usize)> {
        // "New Spain" is not in Spain, and nor are most Spanish speakers.
        let is_namesake = |id| self.kind(id).is_place() && words[..at].last().is_some_and(|word| word.text == "new");
        let is_language = |length: usize| words.get(at + length).is_some_and(|word| word.text.starts_with("speak"));
        (1..=limit.min(words.len() - at))
            .rev()
            .filter(|&length| length > 1 || !ONLY_ALONE.contains(&words[at].text.as_str()))
            .find_map(|length| Some((self.spelled(&words[at..at + length])?, length)))
            .filter(|&(id, length)| !is_namesake(id) && !is_language(length))
            .map(|(id, length)| (self.current(id), length))
    }

    /// Reads `words` as known parts of at most `limit` words each, and qualifiers.
    pub fn compound(&self, words: &[Word], limit: usize) -> Compound {
        let mut pieces = Vec::new();
        let mut known: Vec<EntryId> = Vec::new();
        let mut qualifiers = Vec::new();
        let mut at = 0;
        while let Some(word) = words.get(at) {
            let part = self.part_at(words, at, limit);
            at += part.map_or(1, |(_, length)| length);
            match part {
                // "Hopi Indians" have nothing to do with India.
                Some(_) if word.text.starts_with("indian") && self.ends_with_native_american(&known) => {}
                Some((id, _)) => {
                    pieces.push(format!("[{}]", self.entry(id).culture.key));
                    known.push(id);
                }
                None if word.text == "the" && at > 1 => {}
                None if HOUSEHOLDS.contains(&word.text.as_str())
                    && qualifiers.is_empty()
                    && self.ends_with_a_people(&known) => {}
                None if normalise::is_filler(word) && words.get(at).is_some_and(normalise::is_preposition) => {}
                None => {
                    pieces.push(normalise::stem(&word.text));
                    qualifiers.push(word);
                }
            }
        }
        // "Office workers in Japan" are "Japanese office workers". "Americans in China" are not "Chinese Americans".
        if let ([head @ .., link, _], Some((&place, others))) = (&pieces[..], known.split_last())
            && pieces.last() == Some(&format!("[{}]", self.entry(place).culture.key))
            && matches!(link.as_str(), "in" | "of" | "from")
            && !head.is_empty()
            && self.kind(place).is_place()
            && !others.iter().any(|&id| self.kind(id).is_place())
            && !words
                .iter()
                .map(|word| normalise::stem(&word.text))
                .any(|stem| [NEGATIONS, CONJUNCTIONS, MIGRANTS].iter().any(|list| list.contains(&stem.as_str())))
        {
            pieces.rotate_right(1);
            pieces.pop();
        }
        let parents = self.parents_of_compound(&known, &qualifiers);
        Compound {
            key: pieces.join(" "),
            known,
            parents,
            is_plain: qualifiers.into_iter().all(normalise::is_preposition),
        }
    }

    fn ends_with_a_people(&self, known: &[EntryId]) -> bool {
        use CultureKind::{Generation, Profession, SocialGroup};
        known.last().is_some_and(|&id| !matches!(self.kind(id), Generation | Profession | SocialGroup))
    }

    fn ends_with_native_american(&self, known: &[EntryId]) -> bool {
        let last = &known[known.len().saturating_sub(1)..];
        self.ancestors(last).iter().any(|&id| self.entry(id).culture.name == "Indigenous peoples of the Americas")
    }

    fn parents_of_compound(&self, known: &[EntryId], qualifiers: &[&Word]) -> Vec<EntryId> {
        let has = |list: &[&str]| qualifiers.iter().any(|word| list.contains(&word.text.as_str()));
        match known {
            _ if has(NEGATIONS) => Vec::new(),
            [first, rest @ ..] if !rest.is_empty() && has(CONJUNCTIONS) => {
                let mut shared = self.ancestors(&[*first]);
                for &other in rest {
                    let above = self.ancestors(&[other]);
                    shared.retain(|id| above.contains(id));
                }
                shared
            }
            &[heritage, host]
                if matches!(self.kind(heritage), CultureKind::Country | CultureKind::Region)
                    && HOSTS_NAMED_LAST.contains(&self.entry(host).culture.key.as_str()) =>
            {
                vec![host]
            }
            _ => known.to_vec(),
        }
    }

    /// The entry that a compound merely restates: "Bavaria, Germany", "Sunni Muslims".
    fn restated(&self, compound: &Compound) -> Option<EntryId> {
        let (&first, rest) = compound.known.split_first().filter(|_| compound.is_plain)?;
        let above = self.ancestors(&[first]);
        // Basques live in France too, so "Basques in Spain" says more than "Basques".
        let holds_all = |wider: EntryId| {
            let is_nested = |a, b| self.ancestors(&[a]).contains(&b) || self.ancestors(&[b]).contains(&a);
            let mut peers = above.iter().filter(|&&id| self.kind(id) == self.kind(wider));
            wider == first || (above.contains(&wider) && peers.all(|&id| is_nested(id, wider)))
        };
        rest.iter().all(|&wider| holds_all(wider)).then_some(first)
    }
}
