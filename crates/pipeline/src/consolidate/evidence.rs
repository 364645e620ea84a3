//! Loads the raw assertions, and groups them into distinct statements for each culture.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use folkways_core::{Assertion, Control, Error, FastMap, Id, Member, Result, spelling_key};
use folkways_store::Store;
use rayon::prelude::*;

use super::labels::Labels;
use crate::matching::{Pool, Statement, stands_alone};

/// A distinct raw assertion.
pub struct Row {
    pub id: Id,
    /// Indices into [`Evidence::names`].
    pub concept: usize,
    pub culture: usize,
    pub text: String,
    pub freq: u64,
}

pub struct Evidence {
    /// Every spelling of a concept or a culture, sorted.
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

/// For each statement of a pool, the evidence rows that spell it.
pub type RowsOf = Vec<Vec<usize>>;

impl Evidence {
    /// The raw assertions of all `stores`.
    pub fn load(stores: &[&Store], control: &Control) -> Result<Self> {
        let spelled = stores.iter().map(|store| store.raw().names()).collect::<Result<Vec<_>>>()?;
        let mut names = Vec::from_iter(spelled.iter().flat_map(|names| names.values().cloned()));
        names.sort_unstable();
        names.dedup();
        let (mut rows, mut places) = (Vec::<Row>::new(), FastMap::<Id, usize>::default());
        for (store, spelled) in stores.iter().zip(spelled) {
            let place = |(id, name): (_, String)| (id, names.partition_point(|other| *other < name));
            let place_of = FastMap::from_iter(spelled.into_iter().map(place));
            store.raw().each_raw_row(|concept, culture, text, freq| {
                let (Some(&concept), Some(&culture)) = (place_of.get(&concept), place_of.get(&culture)) else {
                    return Err(Error::storage("the store lacks a name of a raw assertion. Restore it from a copy"));
                };
                match places.entry(Id::of_wording(&names[concept], &names[culture], &text)) {
                    Entry::Occupied(place) => rows[*place.get()].freq += freq,
                    Entry::Vacant(place) => {
                        rows.push(Row { id: *place.key(), concept, culture, text, freq });
                        place.insert(rows.len() - 1);
                    }
                }
                Ok(rows.len().is_multiple_of(1024).then(|| control.check()).transpose().map(drop)?)
            })?;
        }
        Ok(Self { names, rows })
    }

    /// The indices of the names that `field` refers to, each with its frequency.
    pub fn spellings(&self, field: impl Fn(&Row) -> usize) -> Vec<(usize, u64)> {
        let mut freqs = vec![None; self.names.len()];
        self.rows.iter().for_each(|row| *freqs[field(row)].get_or_insert(0) += row.freq);
        freqs.into_iter().enumerate().filter_map(|(name, freq)| Some((name, freq?))).collect()
    }

    pub fn member(&self, row: usize) -> Member {
        let Row { id, concept, culture, ref text, freq } = self.rows[row];
        let (concept, culture) = (self.names[concept].clone(), self.names[culture].clone());
        Member { id, assertion: Assertion { concept, culture, text: text.clone() }, freq }
    }

    /// The most frequent first, and then by wording, so that the order of arrival changes nothing.
    pub fn sort(&self, rows: &mut [usize]) {
        rows.sort_unstable_by_key(|&at| {
            let row = &self.rows[at];
            (Reverse(row.freq), row.concept, row.culture, &row.text)
        });
    }

    /// A pool for each culture or, `by_concept`, for each concept in each culture.
    pub fn pools<'a>(
        &'a self,
        concepts: &'a Labels,
        cultures: &'a Labels,
        by_concept: bool,
    ) -> (Vec<Pool<'a>>, Vec<RowsOf>) {
        let mut rows_of = BTreeMap::<_, Vec<usize>>::new();
        for (at, row) in self.rows.iter().enumerate() {
            rows_of
                .entry((cultures.of(row.culture), by_concept.then(|| concepts.of(row.concept))))
                .or_default()
                .push(at);
        }
        let pool = |((culture, _), rows): ((usize, _), Vec<usize>)| {
            let rows = self.statements(&rows, concepts);
            let statement = |rows: &Vec<usize>| {
                let (first, freq) = (&self.rows[rows[0]], rows.iter().map(|&at| self.rows[at].freq).sum());
                Statement { concept: &self.names[first.concept], text: &first.text, freq }
            };
            (Pool { culture: &cultures.all[culture].name, statements: rows.iter().map(statement).collect() }, rows)
        };
        rows_of.into_par_iter().map(pool).unzip()
    }

    /// Sorted by spelling. One sentence under two concepts is one statement, unless its meaning depends on the concept.
    fn statements(&self, rows: &[usize], concepts: &Labels) -> RowsOf {
        let key = |&at: &usize| (spelling_key(&self.rows[at].text), concepts.of(self.rows[at].concept), at);
        let mut keyed: Vec<_> = rows.par_iter().map(key).collect();
        keyed.par_sort_unstable();
        let mut statements = Vec::new();
        for copies in keyed.chunk_by(|a, b| a.0 == b.0) {
            let is_one = copies[0].1 == copies[copies.len() - 1].1 || stands_alone(&copies[0].0);
            for same in copies.chunk_by(|a, b| is_one || a.1 == b.1) {
                let mut rows = Vec::from_iter(same.iter().map(|copy| copy.2));
                self.sort(&mut rows);
                statements.push(rows);
            }
        }
        statements
    }
}
