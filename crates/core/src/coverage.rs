//! Coverage statistics: which cultures and semantic fields a set of claims is about, and which it leaves out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::{ClaimCounts, CultureCounts, Field, Proxy, Region, Unseen};

/// A country has little coverage below this many claims, or below this share of the mean if that is more.
const LOW_COVERAGE: u64 = 10;
const LOW_SHARE_OF_MEAN: f64 = 0.1;

/// Whom and what the claims are about.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Coverage {
    pub claims: u64,
    pub concepts: u64,
    pub cultures: u64,
    /// Of the claims on the map, the share that would have to move to another region for every region to have as
    /// many claims a country. 0 is even. Absent if no claim is on the map.
    pub skew: Option<f64>,
    /// Those on the map first, and then the most covered first.
    pub regions: Vec<RegionCoverage>,
    /// A group that has several proxies counts under each.
    pub proxies: Vec<ProxyCoverage>,
    /// The most covered first, and "Other" last.
    pub fields: Vec<FieldCoverage>,
    /// The user's own, the most covered first, and then the claims in none. Absent if the user has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<CategoryCoverage>,
    pub countries: Countries,
    pub unseen: Prospects,
}

/// The claims about some cultures.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Reach {
    pub cultures: u64,
    pub claims: u64,
    pub by_field: BTreeMap<Field, u64>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RegionCoverage {
    pub region: Region,
    /// The countries in it, with claims or not.
    pub countries: u64,
    /// Its share of the claims on the map. Absent off the map.
    pub share: Option<f64>,
    /// Its share of the countries on the map.
    pub even_share: Option<f64>,
    #[serde(flatten)]
    pub reach: Reach,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ProxyCoverage {
    pub proxy: Proxy,
    #[serde(flatten)]
    pub reach: Reach,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FieldCoverage {
    pub name: Field,
    pub concepts: u64,
    pub claims: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CategoryCoverage {
    /// Null for the claims that are in no category.
    pub name: Option<String>,
    pub claims: u64,
    pub by_region: BTreeMap<Region, u64>,
}

impl CategoryCoverage {
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("(none)")
    }
}

/// Every country, in one of three lists. Each list has the most covered first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Countries {
    pub nothing: Vec<CountryCoverage>,
    pub little: Vec<CountryCoverage>,
    pub covered: Vec<CountryCoverage>,
    /// A country with fewer claims than this has little.
    pub little_below: u64,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CountryCoverage {
    pub name: String,
    pub region: Region,
    /// With those of the places and groups within it.
    pub claims: u64,
}

/// What more crawling should find, of each kind of thing.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Prospects {
    pub claims: Unseen,
    /// A concept and a culture together.
    pub pairs: Unseen,
    pub concepts: Unseen,
    pub cultures: Unseen,
}

impl Coverage {
    pub fn of(claim_counts: &ClaimCounts<'_>) -> Self {
        let countries = Countries::of(claim_counts);
        let regions = regions(claim_counts, &countries);
        let gap = |row: &RegionCoverage| Some((row.share? - row.even_share?).abs() / 2.0);
        let proxy =
            |&proxy: &Proxy| ProxyCoverage { proxy, reach: Reach::of(claim_counts, |it| it.proxies.contains(&proxy)) };
        let field = |name: Field| {
            let concepts = claim_counts.concepts.iter().filter(|concept| concept.field == name && concept.claims > 0);
            FieldCoverage {
                name,
                concepts: concepts.clone().count() as u64,
                claims: concepts.map(|it| it.claims).sum(),
            }
        };
        let mut fields = Vec::from_iter(Field::all().map(field));
        fields.sort_by_key(|row| (row.name == Field::Other, Reverse(row.claims)));
        let category = |(name, by_region): (&Option<String>, &BTreeMap<Region, u64>)| CategoryCoverage {
            name: name.clone(),
            claims: by_region.values().sum(),
            by_region: by_region.clone(),
        };
        let has_categories = claim_counts.categories.keys().any(Option::is_some);
        let mut categories = Vec::from_iter(claim_counts.categories.iter().filter(|_| has_categories).map(category));
        categories.sort_by_key(|row| (row.name.is_none(), Reverse(row.claims)));
        Self {
            categories,
            claims: fields.iter().map(|row| row.claims).sum(),
            concepts: fields.iter().map(|row| row.concepts).sum(),
            cultures: regions.iter().map(|row| row.reach.cultures).sum(),
            skew: regions.iter().filter_map(gap).reduce(|sum, gap| sum + gap),
            proxies: Proxy::VARIANTS.iter().map(proxy).collect(),
            unseen: Prospects::of(claim_counts),
            regions,
            fields,
            countries,
        }
    }

    /// Every geographic region, even one with no claims, and the other categories that have any.
    pub fn shown_regions(&self) -> impl Iterator<Item = &RegionCoverage> {
        self.regions.iter().filter(|row| row.region.is_on_the_map() || row.reach.claims > 0)
    }
}

fn regions(claim_counts: &ClaimCounts<'_>, countries: &Countries) -> Vec<RegionCoverage> {
    let claims: u64 =
        claim_counts.cultures.iter().filter(|group| group.region.is_on_the_map()).map(CultureCounts::claims).sum();
    let mapped = countries.all().filter(|country| country.region.is_on_the_map()).count();
    let row = |&region: &Region| {
        let reach = Reach::of(claim_counts, |group| group.region == region);
        let countries = countries.all().filter(|country| country.region == region).count() as u64;
        let share = (region.is_on_the_map() && claims > 0).then(|| reach.claims as f64 / claims as f64);
        let even_share = region.is_on_the_map().then(|| countries as f64 / mapped.max(1) as f64);
        RegionCoverage { region, countries, share, even_share, reach }
    };
    let mut regions = Vec::from_iter(Region::VARIANTS.iter().map(row));
    regions.sort_by_key(|row| (!row.region.is_on_the_map(), Reverse(row.reach.claims)));
    regions
}

impl Reach {
    fn of(claim_counts: &ClaimCounts<'_>, counts: impl Fn(&CultureCounts) -> bool) -> Self {
        let groups = Vec::from_iter(claim_counts.cultures.iter().filter(|group| counts(group) && group.claims() > 0));
        let in_field = |field: Field| (field, groups.iter().map(|group| group.by_field[field as usize]).sum());
        let by_field: BTreeMap<Field, u64> = Field::all().map(in_field).collect();
        Self { cultures: groups.len() as u64, claims: by_field.values().sum(), by_field }
    }
}

impl Countries {
    fn of(claim_counts: &ClaimCounts<'_>) -> Self {
        let mut within = HashMap::<_, u64>::new();
        for group in &claim_counts.cultures {
            group.keys_with_ancestors().for_each(|key| *within.entry(key).or_default() += group.claims());
        }
        let gazetteer = &claim_counts.names.gazetteer;
        let mut all = Vec::from_iter(gazetteer.countries().iter().map(|country| CountryCoverage {
            name: country.name.clone(),
            region: Region::of(country, &gazetteer.ancestors(country)),
            claims: within.get(&country.key).copied().unwrap_or(0),
        }));
        all.sort_by(|a, b| b.claims.cmp(&a.claims).then_with(|| a.name.cmp(&b.name)));
        let mean = all.iter().map(|country| country.claims).sum::<u64>() as f64 / all.len().max(1) as f64;
        let little_below = LOW_COVERAGE.max((LOW_SHARE_OF_MEAN * mean).ceil() as u64);
        let nothing = all.split_off(all.partition_point(|country| country.claims > 0));
        let little = all.split_off(all.partition_point(|country| country.claims >= little_below));
        Self { nothing, little, covered: all, little_below }
    }

    /// The most covered first.
    pub fn all(&self) -> impl Iterator<Item = &CountryCoverage> {
        self.covered.iter().chain(&self.little).chain(&self.nothing)
    }
}

impl Prospects {
    fn of(claim_counts: &ClaimCounts<'_>) -> Self {
        let (mut cultures, mut concepts) = (vec![0; claim_counts.cultures.len()], vec![0; claim_counts.concepts.len()]);
        for (&(group, concept), said) in &claim_counts.pairs {
            cultures[group] += said;
            concepts[concept] += said;
        }
        Self {
            claims: Unseen::of(claim_counts.frequencies.iter().copied()),
            pairs: Unseen::of(claim_counts.pairs.values().copied()),
            concepts: Unseen::of(concepts),
            cultures: Unseen::of(cultures),
        }
    }

    pub fn labelled(&self) -> [(&'static str, Unseen); 4] {
        [
            ("Claims", self.claims),
            ("Concept-culture pairs", self.pairs),
            ("Concepts", self.concepts),
            ("Cultures", self.cultures),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Assertion, NameResolver};

    fn coverage<'a>(cultures: impl IntoIterator<Item = &'a str>) -> Coverage {
        let names = NameResolver::default();
        let mut claim_counts = ClaimCounts::new(&names);
        for culture in cultures {
            claim_counts.add(&Assertion { concept: "tea".into(), culture: culture.into(), text: String::new() }, 1);
        }
        Coverage::of(&claim_counts)
    }

    #[test]
    fn every_country_is_on_the_map_and_one_claim_for_each_has_no_skew() {
        let countries = NameResolver::default().gazetteer.countries();
        let even = coverage(countries.iter().map(|country| country.name.as_str()).chain(["nurses"]));
        let astray = Vec::from_iter(even.countries.all().filter(|country| !country.region.is_on_the_map()));
        assert!(astray.is_empty(), "{astray:?}");
        assert!(even.skew.unwrap() < 1e-12 && even.countries.nothing.is_empty());
    }

    #[test]
    fn skew_is_the_share_that_would_have_to_move() {
        let lopsided = coverage(["Japan", "Tokyo", "Japanese", "France", "nurses"]);
        let even_share = |at: usize| lopsided.regions[at].even_share.unwrap();
        assert_eq!((lopsided.regions[0].region, lopsided.regions[1].region), (Region::EastAsia, Region::Europe));
        let surplus = 0.75 - even_share(0) + (0.25 - even_share(1)).max(0.0);
        assert!((lopsided.skew.unwrap() - surplus).abs() < 1e-12);
        assert_eq!((lopsided.countries.little[0].claims, lopsided.cultures), (3, 4));
        assert_eq!(coverage(["nurses"]).skew, None);
    }
}
