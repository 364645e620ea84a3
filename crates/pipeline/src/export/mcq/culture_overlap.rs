//! Decides which cultures are distinct enough for one's claim to be a distractor for the other.

use folkways_core::{Culture, CultureKind, Gazetteer};

use crate::export::phrasing::CONTINENTS;

pub struct Group {
    pub culture: Culture,
    /// Itself, and all that it lies within.
    with_ancestors: Vec<Culture>,
}

impl Group {
    pub fn new(culture: Culture, gazetteer: &Gazetteer) -> Self {
        Self { with_ancestors: [culture.clone()].into_iter().chain(gazetteer.ancestors(&culture)).collect(), culture }
    }

    /// Whether one lies within the other, so that what is said of one may hold of both.
    pub fn is_nested(&self, other: &Self) -> bool {
        self.lies_in(&other.culture) || other.lies_in(&self.culture)
    }

    /// Whether few people belong to both. "Islam" and "Egypt" overlap though neither lies within the other.
    pub fn is_apart(&self, other: &Self) -> bool {
        let shares_a_home = self.shared(other).any(|wider| !matches!(wider.kind, CultureKind::Region));
        let are_regions = self.culture.kind == CultureKind::Region && other.culture.kind == CultureKind::Region;
        let may_overlap = are_regions && self.continent().zip(other.continent()).is_none_or(|(a, b)| a == b);
        self.axis() == other.axis() && !self.is_nested(other) && !shares_a_home && !may_overlap
    }

    pub fn shared_regions(&self, other: &Self) -> usize {
        self.shared(other).count()
    }

    fn lies_in(&self, culture: &Culture) -> bool {
        self.with_ancestors.iter().any(|own| own.key == culture.key)
    }

    fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Culture> {
        self.with_ancestors.iter().filter(|wider| other.lies_in(wider))
    }

    fn continent(&self) -> Option<&str> {
        self.with_ancestors.iter().map(|wider| wider.name.as_str()).find(|name| CONTINENTS.contains(name))
    }

    /// The dimension along which it divides people. Every place counts as a country.
    fn axis(&self) -> CultureKind {
        let mut kinds = self.with_ancestors.iter().map(|wider| wider.kind);
        if kinds.clone().any(CultureKind::is_place) {
            return CultureKind::Country;
        }
        kinds.find(|&kind| kind != CultureKind::Unknown).unwrap_or(CultureKind::Unknown)
    }
}
