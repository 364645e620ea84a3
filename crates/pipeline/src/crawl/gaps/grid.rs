//! Picks gaps greedily: the least covered region or proxy, its least covered culture, and that culture's least covered
//! field.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use folkways_core::{
    ByField, ClaimCounts, CultureCounts, CultureKey, CultureKind, Digest, Field, NameResolver, Proxy, Region,
};
use strum::EnumCount;

use super::Gap;
use crate::crawl::subject::Seeds;

/// Within a region, a country should have this many times the claims of a city, a province or a people.
const COUNTRY_WEIGHT: u64 = 4;

/// Places and peoples are balanced by region, and other groups by proxy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Region(Region),
    Proxy(Proxy),
}

impl Row {
    fn of(group: &CultureCounts) -> Self {
        match group.proxies.first().copied().unwrap_or(Proxy::Other) {
            Proxy::Region | Proxy::Ethnicity | Proxy::Race if group.region.is_on_the_map() => {
                Self::Region(group.region)
            }
            proxy => Self::Proxy(proxy),
        }
    }

    fn holds(self, group: &CultureCounts) -> bool {
        match self {
            Self::Region(region) => group.region == region,
            Self::Proxy(proxy) => group.proxies.contains(&proxy),
        }
    }
}

#[derive(Default)]
struct Load {
    by_field: ByField,
    /// Its weight: the number of a region's countries, or of a proxy's cultures.
    due: u64,
}

struct Candidate {
    row: Row,
    is_country: bool,
    /// With the claims of the groups within it.
    by_field: ByField,
    /// For each field, how many of its concepts have been skipped as closed.
    passed: [usize; Field::COUNT],
}

pub struct Grid<'a> {
    seeds: &'a Seeds,
    candidates: Vec<Candidate>,
    rows: BTreeMap<Row, Load>,
    fields: Vec<Field>,
    /// The indices of each field's concepts.
    concepts: [Vec<usize>; Field::COUNT],
    cultures_by_key: HashMap<CultureKey, usize>,
    concepts_by_key: HashMap<String, usize>,
    /// Culture-concept pairs that already have a claim or have been asked about.
    closed: HashSet<(usize, usize)>,
    gain: u64,
    seed: u64,
}

impl<'a> Grid<'a> {
    pub fn new(seeds: &'a Seeds, claim_counts: &ClaimCounts<'_>, is_narrowed: bool, gain: u64, seed: u64) -> Self {
        let names = claim_counts.names;
        let (candidates, rows, concepts, cultures_by_key, closed) = Default::default();
        let fields = seeds.concepts.iter().map(|name| Field::of(name)).collect();
        let concepts_by_key = seeds.concepts.iter().map(|name| names.concept_key(name)).zip(0..).collect();
        let mut grid =
            Self { seeds, candidates, rows, fields, concepts, cultures_by_key, concepts_by_key, closed, gain, seed };
        for (at, &field) in grid.fields.iter().enumerate() {
            grid.concepts[field as usize].push(at);
        }
        for (at, name) in seeds.cultures.iter().enumerate() {
            let group = CultureCounts::new(names.gazetteer.resolve(name), names);
            let (row, is_country) = (Row::of(&group), group.culture.kind == CultureKind::Country);
            grid.rows.entry(row).or_default().due += u64::from(is_country || matches!(row, Row::Proxy(_)));
            grid.candidates.push(Candidate {
                row,
                is_country,
                by_field: ByField::default(),
                passed: Default::default(),
            });
            grid.cultures_by_key.insert(group.culture.key, at);
        }
        claim_counts.cultures.iter().for_each(|group| grid.count(group, is_narrowed));
        let held = claim_counts.pairs.keys().filter_map(|&(group, concept)| {
            let culture = grid.cultures_by_key.get(&claim_counts.cultures[group].culture.key)?;
            Some((*culture, *grid.concepts_by_key.get(&claim_counts.concepts[concept].key)?))
        });
        grid.closed = held.collect();
        grid
    }

    fn count(&mut self, group: &CultureCounts, is_narrowed: bool) {
        let add = |sums: &mut ByField| sums.iter_mut().zip(group.by_field).for_each(|(sum, count)| *sum += count);
        let above = Vec::from_iter(group.keys_with_ancestors().filter_map(|key| self.cultures_by_key.get(key)));
        above.iter().for_each(|&&at| add(&mut self.candidates[at].by_field));
        if !is_narrowed || !above.is_empty() {
            self.rows.iter_mut().filter(|(row, _)| row.holds(group)).for_each(|(_, load)| add(&mut load.by_field));
        }
    }

    fn cell(&self, gap: &Gap, names: &NameResolver) -> Option<(usize, usize)> {
        let culture = self.cultures_by_key.get(&names.gazetteer.resolve(&gap.culture).key)?;
        Some((*culture, *self.concepts_by_key.get(&names.concept_key(&gap.concept))?))
    }

    /// Marks a pair as asked, whatever the result.
    pub fn close(&mut self, gap: &Gap, names: &NameResolver) {
        self.closed.extend(self.cell(gap, names));
    }

    /// Adds the expected claims of a planned pair, unless it is already closed.
    pub fn expect(&mut self, gap: &Gap, names: &NameResolver) {
        self.cell(gap, names).into_iter().for_each(|(culture, concept)| self.fill(culture, concept));
    }

    fn fill(&mut self, culture: usize, concept: usize) {
        if self.closed.insert((culture, concept)) {
            let (candidate, field) = (&mut self.candidates[culture], self.fields[concept] as usize);
            candidate.by_field[field] += self.gain;
            self.rows.entry(candidate.row).or_default().by_field[field] += self.gain;
        }
    }

    /// Every open pair, in greedy order. Each pick assumes that the earlier ones have been filled.
    pub fn emptiest(&mut self) -> impl Iterator<Item = Gap> {
        let mut waiting = BTreeMap::<Row, BinaryHeap<_>>::new();
        for (at, candidate) in self.candidates.iter().enumerate() {
            waiting.entry(candidate.row).or_default().push(self.rank(at));
        }
        std::iter::from_fn(move || {
            loop {
                let open = waiting.iter_mut().filter(|(_, cultures)| !cultures.is_empty());
                let (_, cultures) = open.min_by(|a, b| self.fullness(*a.0).total_cmp(&self.fullness(*b.0)))?;
                let Reverse((.., culture)) = cultures.pop()?;
                if let Some(concept) = self.concept_for(culture) {
                    self.fill(culture, concept);
                    cultures.push(self.rank(culture));
                    let Seeds { concepts, cultures, .. } = self.seeds;
                    return Some(Gap { concept: concepts[concept].clone(), culture: cultures[culture].clone() });
                }
            }
        })
    }

    /// Adding half of the next gain apportions picks fairly between large and small rows (Sainte-Laguë).
    fn fullness(&self, row: Row) -> f64 {
        let Load { by_field, due } = &self.rows[&row];
        (by_field.iter().sum::<u64>() as f64 + self.gain as f64 / 2.0) / (*due).max(1) as f64
    }

    /// Ties are broken by a hash, since alphabetical order would favour the same cultures in every plan.
    fn rank(&self, culture: usize) -> Reverse<(u64, u64, usize)> {
        let Candidate { is_country, by_field, .. } = &self.candidates[culture];
        let load = (by_field.iter().sum::<u64>() + self.gain) * if *is_country { 1 } else { COUNTRY_WEIGHT };
        let tie_break = Digest::of([&self.seed.to_le_bytes(), self.seeds.cultures[culture].as_bytes()]).short();
        Reverse((load, tie_break, culture))
    }

    /// The first open concept of the field with the fewest claims: in the culture, then in its row, then in all rows.
    fn concept_for(&mut self, culture: usize) -> Option<usize> {
        let candidate = &mut self.candidates[culture];
        for (passed, concepts) in candidate.passed.iter_mut().zip(&self.concepts) {
            *passed += concepts[*passed..].iter().take_while(|&&at| self.closed.contains(&(culture, at))).count();
        }
        let offer = |field: usize| {
            let everywhere: u64 = self.rows.values().map(|load| load.by_field[field]).sum();
            let concept = *self.concepts[field].get(candidate.passed[field])?;
            Some((candidate.by_field[field], self.rows[&candidate.row].by_field[field], everywhere, concept))
        };
        (0..Field::COUNT).filter_map(offer).min().map(|(.., concept)| concept)
    }
}
