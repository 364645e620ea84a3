//! Counts supported, contradicted, unmentioned and uncovered claims by culture and region.

use std::collections::{BTreeMap, HashMap};

use folkways_core::{Attested, Claim, Gazetteer, Region};
use serde::Serialize;

/// How many claims the documents leave in each state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct AttestedCounts {
    /// A passage supports them, and none contradicts them.
    pub supported: u64,
    /// A passage contradicts them.
    pub contradicted: u64,
    /// The documents cover their culture, and say neither.
    pub unmentioned: u64,
    /// The documents hold nothing on their culture.
    pub uncovered: u64,
}

/// The counts of one culture or region.
#[derive(Debug, Clone, Serialize)]
pub struct AttestedRow {
    /// The culture or the region.
    pub name: String,
    /// Its claims.
    #[serde(flatten)]
    pub counts: AttestedCounts,
}

/// The counts of a set of claims.
#[derive(Debug, Clone, Default, Serialize)]
pub struct AttestationTable {
    /// All of them.
    #[serde(flatten)]
    pub total: AttestedCounts,
    /// By region.
    pub regions: Vec<AttestedRow>,
    /// By culture, the one with the most claims first.
    pub cultures: Vec<AttestedRow>,
}

impl AttestedCounts {
    pub fn in_order(self) -> [u64; 4] {
        [self.supported, self.contradicted, self.unmentioned, self.uncovered]
    }

    pub fn claims(self) -> u64 {
        self.in_order().iter().sum()
    }

    fn add(&mut self, state: Attested, count: u64) {
        *match state {
            Attested::Supported => &mut self.supported,
            Attested::Contradicted => &mut self.contradicted,
            Attested::Unmentioned => &mut self.unmentioned,
            Attested::Uncovered => &mut self.uncovered,
        } += count;
    }
}

/// By each spelling of a culture.
#[derive(Default)]
pub struct AttestedTally(BTreeMap<(String, Attested), u64>);

impl AttestedTally {
    pub fn add(&mut self, claim: &Claim) {
        *self.0.entry((claim.assertion.culture.clone(), claim.attested())).or_default() += 1;
    }

    pub fn table(&self, gazetteer: &Gazetteer) -> AttestationTable {
        let (mut total, mut regions, mut cultures) = (AttestedCounts::default(), BTreeMap::new(), HashMap::new());
        let row = |name: &str| AttestedRow { name: name.into(), counts: AttestedCounts::default() };
        for ((name, state), &count) in &self.0 {
            let culture = gazetteer.resolve(name);
            let region = Region::of(&culture, &gazetteer.ancestors(&culture));
            total.add(*state, count);
            regions.entry(region).or_insert_with(|| row(region.label())).counts.add(*state, count);
            cultures.entry(culture.key).or_insert_with(|| row(&culture.name)).counts.add(*state, count);
        }
        let mut cultures = Vec::from_iter(cultures.into_values());
        cultures.sort_by(|a, b| b.counts.claims().cmp(&a.counts.claims()).then(a.name.cmp(&b.name)));
        AttestationTable { total, regions: regions.into_values().collect(), cultures }
    }
}
