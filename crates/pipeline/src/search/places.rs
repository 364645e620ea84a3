//! Finds the towns, provinces and airports of `config/places.tsv` in a text, each as the culture that it lies in.
//!
//! Almost any word is a town somewhere, so a small town, or one that is also a word or a name, needs a cue: "in Split".

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::LazyLock;

use folkways_core::english::is_content;
use folkways_core::{Culture, CultureKind, Gazetteer, text};

use super::cultures::{Mention, Reading};
use super::vocabulary::VOCABULARY;

const LONGEST_IN_WORDS: usize = 5;
/// Sizes in thousands of people. A town this large needs no cue, and one that is larger still needs no capital either.
const TOWN: u32 = 15;
const CITY: u32 = 100;
/// Of namesakes, one that is this many times as large is taken to be meant.
const FAR_LARGER: u32 = 4;
const MOST_NAMESAKES: usize = 4;

pub static PLACES: LazyLock<Places> = LazyLock::new(|| {
    Places::parse(include_str!("../../../../config/places.tsv")).expect("config/places.tsv is well formed")
});

pub struct Places {
    /// Each country's code, and a province's name.
    areas: Vec<(&'static str, &'static str)>,
    /// By the hash of the name, and then the largest first.
    places: Vec<Place>,
}

struct Place {
    name: u64,
    kind: Kind,
    thousands: u32,
    area: u16,
}

/// What else the name can be.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    OnlyPlace,
    AlsoPerson,
    AlsoWord,
    AirportCode,
}

/// How surely the words around a name show that it is a place.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Cue {
    None,
    /// "To Lucas" may be to a person.
    Weak,
    Strong,
}

fn hash<'a>(words: impl Iterator<Item = &'a str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    words.map(text::fold).for_each(|word| if word == "st" { "saint" } else { &word }.hash(&mut hasher));
    hasher.finish()
}

impl Places {
    fn parse(table: &'static str) -> Option<Self> {
        let (mut areas, mut places) = (Vec::new(), Vec::new());
        for line in table.lines().filter(|line| !line.starts_with('#')) {
            let (area, mut cells) = (u16::try_from(areas.len()).ok()?, line.split('\t'));
            areas.push((cells.next()?, cells.next()?));
            for cell in cells {
                let (name, thousands) = cell.get(1..)?.rsplit_once(' ')?;
                let kind = match cell.as_bytes()[0] {
                    b'=' => Kind::OnlyPlace,
                    b'@' => Kind::AlsoPerson,
                    b'?' => Kind::AlsoWord,
                    b'#' => Kind::AirportCode,
                    _ => return None,
                };
                places.push(Place { name: hash(text::words(name)), kind, thousands: thousands.parse().ok()?, area });
            }
        }
        places.sort_unstable_by_key(|place| (place.name, std::cmp::Reverse(place.thousands), place.area));
        Some(Self { areas, places })
    }

    fn named(&self, name: &str) -> &[Place] {
        let name = hash(text::words(name));
        let rest = &self.places[self.places.partition_point(|place| place.name < name)..];
        &rest[..rest.partition_point(|place| place.name == name)]
    }

    /// The culture of the largest town of this name, if the name can be nothing else.
    pub fn resolve(&self, name: &str, gazetteer: &Gazetteer) -> Option<Culture> {
        let town = self.named(name).first().filter(|it| it.kind == Kind::OnlyPlace && it.thousands >= TOWN)?;
        Some(self.culture(town, gazetteer))
    }

    /// The place's province if the gazetteer has it, and otherwise its country.
    fn culture(&self, place: &Place, gazetteer: &Gazetteer) -> Culture {
        let (code, province) = self.areas[usize::from(place.area)];
        let country = gazetteer.resolve(code);
        let spellings = [province.to_owned(), format!("{province} ({})", country.name)];
        let is_part = |it: &Culture| it.kind.is_place() && gazetteer.is_within(it, &country.key);
        spellings.iter().map(|name| gazetteer.resolve(name)).find(is_part).unwrap_or(country)
    }
}

pub struct Finder<'a> {
    pub text: &'a str,
    pub gazetteer: &'a Gazetteer,
    /// What the gazetteer finds in the text.
    pub known: &'a [Mention],
    /// Whether the dataset's claims use these words.
    pub is_in_claims: &'a dyn Fn(&str) -> bool,
}

impl Finder<'_> {
    /// The longest name that begins at the first of `words`, once for each culture that it may be in. `before` is the
    /// word that leads up to it.
    pub fn mentions(&self, before: Option<&Range<usize>>, words: &[Range<usize>]) -> Vec<Mention> {
        let gap = |left: &Range<usize>, right: &Range<usize>| self.text[left.end..right.start].trim_matches(' ');
        let is_joined = |pair: &&[Range<usize>]| match gap(&pair[0], &pair[1]) {
            "." => pair[0].len() <= 2,
            gap => matches!(gap, "" | "-" | "'" | "’"),
        };
        let joined = 1 + words.windows(2).take(LONGEST_IN_WORDS - 1).take_while(is_joined).count();
        let lead = before.filter(|before| gap(before, &words[0]).is_empty());
        let written = lead.map_or("", |lead| &self.text[lead.clone()]);
        let lead = text::fold(written);
        // "Maxwell Food Centre".
        if written.starts_with(char::is_uppercase) && is_content(&lead) && cue(&lead, ("", "")) == Cue::None {
            return Vec::new();
        }
        let longest = (0..joined).rev().find_map(|last| {
            let span = words[0].start..words[last].end;
            let namesakes = Some(PLACES.named(&self.text[span.clone()])).filter(|found| !found.is_empty())?;
            let next = words.get(last + 1).map(|next| (gap(&words[last], next), &self.text[next.clone()]));
            self.read(span, namesakes, &lead, next.unwrap_or_default())
        });
        longest.unwrap_or_default()
    }

    fn read(&self, span: Range<usize>, namesakes: &[Place], lead: &str, next: (&str, &str)) -> Option<Vec<Mention>> {
        let lying_in = |wider: &Mention, least: u32| {
            let fitting = namesakes.iter().filter(|place| place.thousands >= least);
            let mut cultures = fitting.map(|place| PLACES.culture(place, self.gazetteer));
            cultures.find(|culture| self.gazetteer.is_within(culture, &wider.culture.key))
        };
        let mention = |culture, is_certain| Mention { span: span.clone(), culture, is_certain, reading: Reading::Town };
        let (name, largest) = (&self.text[span.clone()], &namesakes[0]);
        // "Paris, Texas".
        let qualifier = self.known.iter().find(|it| self.text.get(span.end..it.span.start) == Some(", "));
        let own = self.known.iter().find(|it| it.span == span);
        if let Some(qualifier) = qualifier
            && own.is_none_or(|own| !self.gazetteer.is_within(&own.culture, &qualifier.culture.key))
            && own.is_none_or(|own| own.culture.kind == CultureKind::City)
            && (largest.kind == Kind::OnlyPlace || name.starts_with(char::is_uppercase))
            && (largest.kind == Kind::OnlyPlace || cue(lead, next) > Cue::None)
            && let Some(culture) = lying_in(qualifier, 0)
        {
            return Some(vec![mention(culture, true)]);
        }
        if own.is_some() || !self.is_meant(name, largest, cue(lead, next), next) {
            return None;
        }
        let least = largest.thousands / FAR_LARGER;
        let mut cultures = Vec::from_iter(self.known.iter().find_map(|wider| lying_in(wider, least)));
        if cultures.is_empty() {
            let likely = namesakes.iter().take(MOST_NAMESAKES).filter(|place| place.thousands >= least);
            for culture in likely.map(|place| PLACES.culture(place, self.gazetteer)) {
                cultures.extend((!cultures.contains(&culture)).then_some(culture));
            }
        }
        let is_certain = cue(lead, next) > Cue::None || largest.thousands >= CITY;
        Some(cultures.into_iter().map(|culture| mention(culture, is_certain)).collect())
    }

    fn is_meant(&self, name: &str, place: &Place, cue: Cue, (gap, next): (&str, &str)) -> bool {
        let is_capitalised = name.starts_with(char::is_uppercase);
        let is_owner = matches!(gap, "'" | "’") && next == "s";
        // "In Central Park", "from Lucas Oliveira".
        let name_goes_on = gap.is_empty() && next.starts_with(char::is_uppercase) && next.contains(char::is_lowercase);
        let is_alone = !is_owner && (!name_goes_on || VOCABULARY.after_places.has(&text::fold(next)));
        // A festival or a dish that the claims speak of is not the small town of its name.
        if (place.thousands < CITY || !is_capitalised) && cue < Cue::Strong && (self.is_in_claims)(name) {
            return false;
        }
        match place.kind {
            Kind::OnlyPlace if is_capitalised => (cue > Cue::None && is_alone) || place.thousands >= TOWN,
            Kind::OnlyPlace => cue == Cue::Strong || place.thousands >= if cue == Cue::Weak { TOWN } else { CITY },
            Kind::AlsoPerson => is_alone && (cue == Cue::Strong || (cue == Cue::Weak && place.thousands >= CITY)),
            // "Huế" is not "hue".
            Kind::AlsoWord if !name.is_ascii() => is_capitalised,
            // "In little rock", from someone who types no capitals.
            Kind::AlsoWord if !self.text.contains(char::is_uppercase) => {
                name.contains(' ') && cue == Cue::Strong && place.thousands >= CITY
            }
            Kind::AlsoWord => {
                let is_title = text::words(name).last().is_some_and(|last| last.starts_with(char::is_uppercase));
                is_capitalised && is_title && is_alone && cue > if name.contains(' ') { Cue::None } else { Cue::Weak }
            }
            Kind::AirportCode => cue > Cue::None && !name.contains(char::is_lowercase),
        }
    }
}

fn cue(lead: &str, (gap, next): (&str, &str)) -> Cue {
    let is_described = gap.is_empty() && VOCABULARY.after_places.has(&text::fold(next));
    if is_described || VOCABULARY.before_towns.has(lead) {
        Cue::Strong
    } else if VOCABULARY.before_towns_or_people.has(lead) {
        Cue::Weak
    } else {
        Cue::None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_country_of_the_table_is_known_to_the_gazetteer() {
        let gazetteer = Gazetteer::builtin();
        let is_unknown =
            |code: &&str| !matches!(gazetteer.resolve(code).kind, CultureKind::Country | CultureKind::Territory);
        let mut unknown = Vec::from_iter(PLACES.areas.iter().map(|area| area.0).filter(is_unknown));
        unknown.dedup();
        assert_eq!(unknown, [""; 0]);
    }
}
