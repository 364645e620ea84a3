//! Resolves the names of cultures: which spellings are one group, and which groups lie within which.
//!
//! Nothing is matched fuzzily, because a wrong merge corrupts evidence while a missed one only splits it.

mod compound;
mod mentions;
mod normalise;
mod official;
mod rules;
mod table;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use compound::{Compound, ParsedName};
pub use rules::{NameRule, RuleError};
use table::{EntryId, Table};

use super::{Culture, CultureKey, CultureKind};

const HOMELANDS: &str = include_str!("../../../../config/homelands.tsv");

/// The known cultures and their names. Cloning is cheap.
#[derive(Clone)]
pub struct Gazetteer {
    table: Arc<Table>,
}

impl fmt::Debug for Gazetteer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gazetteer").field("cultures", &self.table.by_key.len()).finish_non_exhaustive()
    }
}

impl Gazetteer {
    /// The text of the built-in table. Results that are kept between runs depend on it.
    pub const SOURCE: &str =
        concat!(include_str!("../../../../config/gazetteer.tsv"), include_str!("../../../../config/countries.tsv"));

    /// The table in `config/gazetteer.tsv`.
    pub fn builtin() -> Self {
        static TABLE: LazyLock<Arc<Table>> =
            LazyLock::new(|| Arc::new(Table::parse(table::BUILTIN).expect("config/gazetteer.tsv is well formed")));
        Self { table: Arc::clone(&TABLE) }
    }

    /// This gazetteer with a user's corrections, which override the table.
    pub fn with_rules(mut self, rules: &[NameRule]) -> Result<Self, RuleError> {
        if !rules.is_empty() {
            Arc::make_mut(&mut self.table).apply(rules)?;
        }
        Ok(self)
    }

    /// The culture that `name` means. An unknown name is a culture of its own.
    pub fn resolve(&self, name: &str) -> Culture {
        self.table.resolve(name)
    }

    /// The known culture that `name` may be a misspelling of. It is only for suggestions.
    pub fn closest(&self, name: &str) -> Option<Culture> {
        let name = normalise::join(self.table.core(&normalise::split(name)).0);
        let similarity = |(spelling, &id): (&String, _)| (strsim::normalized_damerau_levenshtein(&name, spelling), id);
        let alike = self.table.by_spelling.iter().map(similarity).filter(|alike: &(f64, EntryId)| alike.0 >= 0.8);
        let cultures = alike.map(|(similarity, id)| (similarity, &self.table.entry(self.table.current(id)).culture));
        cultures.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1))).map(|best| best.1.clone())
    }

    /// Every culture that `culture` lies within, nearest first: for "rural China", China, East Asia and Asia.
    pub fn ancestors(&self, culture: &Culture) -> Vec<Culture> {
        self.above(culture).cloned().collect()
    }

    /// The places where a people lives that lies within no one country: for the Maasai, Kenya and Tanzania.
    pub fn homelands(&self, culture: &Culture) -> Vec<Culture> {
        static LISTED: LazyLock<HashMap<&str, &str>> =
            LazyLock::new(|| HOMELANDS.lines().filter_map(|line| line.split_once('\t')).collect());
        let lineage = || std::iter::once(culture).chain(self.above(culture));
        // "Kurds in Germany" do not live in Iraq.
        let is_placed = lineage().any(|wider| wider.kind == CultureKind::Country);
        let places = lineage().find_map(|people| LISTED.get(people.name.as_str())).filter(|_| !is_placed);
        places.into_iter().flat_map(|places| places.split("; ")).map(|place| self.resolve(place)).collect()
    }

    /// The known cultures that an unknown name is made of: for "Japanese women", Japan and Women.
    pub fn parts(&self, culture: &Culture) -> Vec<Culture> {
        match self.parse_culture(culture) {
            ParsedName::Entry(_) => Vec::new(),
            ParsedName::Compound(name) => name.parents.iter().map(|&id| self.table.entry(id).culture.clone()).collect(),
        }
    }

    /// Every country in the table's order, except those that a user's alias has merged into another culture.
    pub fn countries(&self) -> Vec<Culture> {
        let unmerged = self.table.entries.iter().filter(|entry| entry.merged_into.is_none());
        unmerged.map(|entry| &entry.culture).filter(|culture| culture.kind == CultureKind::Country).cloned().collect()
    }

    /// The listed names of `culture`, normalised and sorted.
    pub fn spellings(&self, culture: &Culture) -> Vec<&str> {
        let means = |id: EntryId| self.table.entry(self.table.current(id)).culture.key == culture.key;
        let mut names = Vec::from_iter(self.table.by_spelling.iter().filter(|it| means(*it.1)).map(|it| it.0.as_str()));
        names.sort_unstable();
        names
    }

    /// Whether `name` is a demonym or a people's name, such as "Haitian" and not "Haiti".
    pub fn is_adjective(&self, name: &str) -> bool {
        self.table.adjectives.contains(&normalise::join(&normalise::split(name)))
    }

    /// Whether `culture` is `ancestor` or lies within it.
    pub fn is_within(&self, culture: &Culture, ancestor: &CultureKey) -> bool {
        culture.key == *ancestor || self.above(culture).any(|wider| wider.key == *ancestor)
    }

    /// The English name of the main language to ask `culture` in. `None` when that is English or no single one.
    pub fn language(&self, culture: &Culture) -> Option<&str> {
        match self.parse_culture(culture) {
            ParsedName::Entry(id) => self.table.language_of_entry(id),
            ParsedName::Compound(compound) => self.table.language_of_compound(&compound),
        }
    }

    /// The ISO 3166-1 alpha-3 code of `culture`, or of the one country that it lies within.
    pub fn country_code(&self, culture: &Culture) -> Option<&'static str> {
        let code = |culture: &Culture| self.table.official.code(*self.table.by_key.get(&culture.key)?);
        let above = Vec::from_iter(self.above(culture).filter_map(|wider| Some((wider, code(wider)?))));
        // Hong Kong lies within China, so what is in Hong Kong is still in one place.
        let nearest = above.first().filter(|first| above.iter().all(|it| self.is_within(first.0, &it.0.key)));
        code(culture).or(nearest.map(|it| it.1))
    }

    /// The known cultures that `text` names, in order, each with its byte range. The longest name wins.
    pub fn mentions(&self, text: &str) -> Vec<(Range<usize>, Culture)> {
        self.table.mentions(text).into_iter().map(|(span, id)| (span, self.table.entry(id).culture.clone())).collect()
    }

    fn parse_culture(&self, culture: &Culture) -> ParsedName {
        self.table.by_key.get(&culture.key).map_or_else(|| self.table.read(&culture.name), |&id| ParsedName::Entry(id))
    }

    fn above(&self, culture: &Culture) -> impl Iterator<Item = &Culture> {
        let ancestors = match self.parse_culture(culture) {
            ParsedName::Entry(id) => self.table.ancestors(&[id]).split_off(1),
            ParsedName::Compound(compound) => self.table.ancestors(&compound.parents),
        };
        ancestors.into_iter().map(|id| &self.table.entry(id).culture)
    }
}

impl Table {
    fn resolve(&self, name: &str) -> Culture {
        match self.read(name) {
            ParsedName::Entry(id) => self.entry(self.current(id)).culture.clone(),
            ParsedName::Compound(compound) => {
                Culture { key: CultureKey(compound.key), name: normalise::tidy(name), kind: CultureKind::Unknown }
            }
        }
    }

    /// A part of a country speaks its language unless the table says otherwise. A people may not, so it never inherits.
    fn language_of_entry(&self, id: EntryId) -> Option<&'static str> {
        let mut entry = self.entry(self.current(id));
        while entry.language.is_none() && matches!(entry.culture.kind, CultureKind::Subnational | CultureKind::City) {
            entry = self.entry(*entry.parents.first()?);
        }
        entry.language
    }

    /// The language of the one place or people in the name: "Japanese students", but not "Japanese Peruvians".
    fn language_of_compound(&self, compound: &Compound) -> Option<&'static str> {
        use CultureKind::{Generation, Profession, Religion, SocialGroup};
        let is_abroad = ["abroad", "diaspora", "oversea"].iter().any(|word| compound.key.contains(word));
        let speaks = |id: &&EntryId| !matches!(self.kind(**id), Generation | Profession | Religion | SocialGroup);
        match compound.known.iter().filter(speaks).collect::<Vec<_>>()[..] {
            [only] if !is_abroad && compound.parents.contains(only) => self.language_of_entry(*only),
            _ => None,
        }
    }
}
