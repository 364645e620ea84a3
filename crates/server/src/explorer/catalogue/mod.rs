//! An in-memory index of every claim, for lists and filters. A page reads from the store only the claims that it shows.

mod listed;
mod names;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard};

use folkways_core::{
    Assertion, Claim, ClaimCounts, Coverage, Details, Flag, Id, NameResolver, Result, Review, ReviewState, Scores,
    public_model_name,
};
pub use folkways_core::{Field, Region};
use folkways_pipeline::search::{WordIndex, WordIndexBuilder};
use folkways_settings::{ClaimFilter, Flagged};
use folkways_store::{Revision, Store};
pub use listed::Listed;
use names::Names;
pub use names::{ConceptAt, CultureAt};

pub struct Catalogue {
    pub names: Names,
    pub models: Vec<String>,
    /// Of all claims, the flagged and the rejected too.
    pub coverage: Arc<Coverage>,
    /// The store revision that it was built from. Later verdicts are applied in place.
    revision: Revision,
    /// The most often said first.
    rows: Vec<Row>,
    positions: HashMap<Id, usize>,
    /// Each distinct list of supporting models.
    supporters: Vec<Vec<String>>,
    row_assessments: RwLock<RowAssessments>,
    /// Keyword search, which serves until semantic search is ready.
    words: WordIndex,
    /// Each claim's concepts, with its main one first.
    concepts: Vec<ConceptAt>,
    /// As of some number of verdicts.
    listed: Mutex<Option<(u64, Arc<Listed>)>>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub id: Id,
    pub culture: CultureAt,
    /// Where its concepts begin and end in the catalogue's list.
    concepts: (u32, u32),
    freq: u64,
    supporters: u32,
    in_conflict: bool,
}

struct RowAssessments {
    verdicts: u64,
    of_rows: Vec<Assessment>,
}

/// A claim's flags, review state and scores.
struct Assessment {
    flag: Option<Flag>,
    flagged_by_reviewer: bool,
    state: ReviewState,
    /// `None` if it has neither a category nor attributes.
    details: Option<Box<Details>>,
    /// Confidence, correctness, agreement, specificity and attestation.
    scores: Option<Box<[Option<f64>; 5]>>,
}

/// Which cultures' claims are meant.
#[derive(Clone, Copy, Default)]
pub enum Scope {
    #[default]
    All,
    Own(CultureAt),
    /// Its own, and those of the cultures within it.
    Within(CultureAt),
    /// Only the latter.
    Parts(CultureAt),
}

/// Conditions on a claim, all of which must hold.
#[derive(Clone, Default)]
pub struct Selection {
    pub filter: ClaimFilter,
    pub scope: Scope,
    pub concept: Option<ConceptAt>,
    pub region: Option<Region>,
    pub field: Option<Field>,
    pub in_conflict: bool,
}

pub struct Selected {
    pub rows: Vec<Row>,
    /// Claims that were left out only because flagged and rejected ones are by default.
    pub hidden: usize,
}

impl Selection {
    /// With `all`, flagged and rejected claims too.
    pub fn new(all: bool) -> Self {
        Self { filter: if all { ClaimFilter::everything() } else { ClaimFilter::default() }, ..Self::default() }
    }

    fn fits(&self, row: &Row, catalogue: &Catalogue) -> bool {
        let names = &catalogue.names;
        let in_scope = match self.scope {
            Scope::All => true,
            Scope::Own(culture) => row.culture == culture,
            Scope::Within(culture) => names.is_within(row.culture, culture),
            Scope::Parts(culture) => row.culture != culture && names.is_within(row.culture, culture),
        };
        in_scope
            && (row.in_conflict || !self.in_conflict)
            && self.concept.is_none_or(|concept| catalogue.concepts_of(row).contains(&concept))
            && self.region.is_none_or(|region| names.cultures[row.culture].region == region)
            && self.field.is_none_or(|field| catalogue.field_of(row) == field)
    }
}

impl Assessment {
    fn of(claim: &Claim) -> Self {
        let scores = claim
            .scores
            .as_ref()
            .map(|of| Box::new([of.confidence, of.correctness, of.agreement, of.specificity, of.attestation]));
        let flagged_by_reviewer = claim.review.as_ref().is_some_and(|review| review.flagged);
        let is_detailed = claim.details.category.is_some() || !claim.details.attributes.is_empty();
        let details = is_detailed.then(|| Box::new(claim.details.clone()));
        Self { details, flag: claim.flags.first().copied(), flagged_by_reviewer, state: claim.review_state(), scores }
    }

    /// Copies the row into a stub claim, so that `ClaimFilter` can test it exactly as it would the real one.
    fn fill_stub<'a>(&self, row: &Row, filter: &ClaimFilter, stubs: &'a mut [Claim]) -> &'a Claim {
        let claim = &mut stubs[row.supporters as usize];
        claim.freq = row.freq;
        if !filter.category.is_empty() || !filter.attribute.is_empty() {
            claim.details = self.details.as_deref().cloned().unwrap_or_default();
        }
        claim.flags.clear();
        claim.flags.extend(self.flag);
        claim.review = Some(Review {
            state: self.state,
            reviewers: 0,
            replaced: None,
            flagged: self.flagged_by_reviewer,
            outdated: false,
        });
        claim.scores = self.scores.as_deref().map(|&[confidence, correctness, agreement, specificity, attestation]| {
            Scores { attestation, confidence, correctness, agreement, specificity, ..Scores::default() }
        });
        claim
    }
}

impl Catalogue {
    pub fn load(store: &Store, resolver: NameResolver) -> Result<Self> {
        let (revision, assessments) = (store.claims().revision()?, store.claims().assessments()?);
        let (mut names, mut supporters, mut read) =
            (Names::new(resolver.clone()), Vec::<Vec<String>>::new(), Vec::new());
        let mut concepts = Vec::new();
        let mut claim_counts = ClaimCounts::new(&resolver).with_categories(store.claims().categories()?);
        store.review().each_claim_without_members(|mut claim| {
            assessments.apply(&mut claim)?;
            claim_counts.add_claim(&claim);
            let known = supporters.iter().position(|models| *models == claim.models).unwrap_or_else(|| {
                supporters.push(claim.models.clone());
                supporters.len() - 1
            });
            let first = concepts.len();
            for (place, name) in claim.concepts.iter().enumerate() {
                let concept = names.add_concept(name);
                if !concepts[first..].contains(&concept) {
                    names.count_concept(concept, place == 0);
                    concepts.push(concept);
                }
            }
            let row = Row {
                id: claim.id,
                culture: names.count_culture(&claim.assertion.culture),
                concepts: (first as u32, concepts.len() as u32),
                freq: claim.freq,
                supporters: known as u32,
                in_conflict: !claim.conflicts.is_empty(),
            };
            read.push((row, Assessment::of(&claim), claim.assertion));
            Ok(())
        })?;
        read.sort_by_key(|(row, ..)| Reverse(row.freq));
        let mut words = WordIndexBuilder::default();
        for (.., Assertion { concept, culture, text }) in &read {
            words.add(concept, [culture.as_str(), text].into_iter());
        }
        let (rows, of_rows): (Vec<Row>, _) = read.into_iter().map(|(row, assessment, _)| (row, assessment)).unzip();
        Ok(Self {
            positions: rows.iter().enumerate().map(|(at, row)| (row.id, at)).collect(),
            row_assessments: RwLock::new(RowAssessments { verdicts: revision.verdicts, of_rows }),
            models: store.claims().supporting_models()?.iter().map(|name| public_model_name(name)).collect(),
            coverage: Arc::new(Coverage::of(&claim_counts)),
            names,
            revision,
            rows,
            supporters,
            words: words.finish(),
            concepts,
            listed: Mutex::default(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn concepts_of(&self, row: &Row) -> &[ConceptAt] {
        &self.concepts[row.concepts.0 as usize..row.concepts.1 as usize]
    }

    fn field_of(&self, row: &Row) -> Field {
        self.names.concepts[self.concepts[row.concepts.0 as usize]].field
    }

    /// Whether only verdicts have changed since it was made.
    pub fn is_current(&self, revision: Revision) -> bool {
        Revision { verdicts: self.revision.verdicts, ..revision } == self.revision
    }

    /// Applies the verdicts that were added to `store` since the last call.
    pub fn follow_verdicts(&self, store: &Store) -> Result<()> {
        let seen = self.row_assessments().verdicts;
        let verdicts = store.claims().revision()?.verdicts;
        if verdicts <= seen {
            return Ok(());
        }
        let mut changed = Vec::new();
        for id in store.review().claims_reviewed_since(seen)? {
            let claim = store.claims().assessed_claim(id)?.map(|stored| stored.claim);
            changed.extend(claim.and_then(|claim| Some((*self.positions.get(&claim.id)?, Assessment::of(&claim)))));
        }
        let mut row_assessments = self.row_assessments.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have seen a later state meanwhile.
        if verdicts > row_assessments.verdicts {
            changed.into_iter().for_each(|(at, assessment)| row_assessments.of_rows[at] = assessment);
            row_assessments.verdicts = verdicts;
        }
        Ok(())
    }

    /// The most often said first.
    pub fn select(&self, selection: &Selection) -> Selected {
        self.select_among(0..self.rows.len(), selection)
    }

    /// Those that hold any word of `text`, the best match first.
    pub fn select_by_words(&self, text: &str, selection: &Selection) -> Selected {
        self.select_among(self.words.rank(text), selection)
    }

    /// A predicate for whether a claim is in the selection.
    pub fn predicate<'a>(&'a self, selection: &'a Selection) -> impl Fn(Id) -> bool {
        let stubs = RefCell::new(self.stubs());
        move |id| {
            let at = self.positions.get(&id).filter(|&&at| selection.fits(&self.rows[at], self));
            at.is_some_and(|&at| {
                selection.filter.admits(self.row_assessments().of_rows[at].fill_stub(
                    &self.rows[at],
                    &selection.filter,
                    &mut stubs.borrow_mut(),
                ))
            })
        }
    }

    fn select_among(&self, candidates: impl IntoIterator<Item = usize>, selection: &Selection) -> Selected {
        let mut widened = selection.filter.clone();
        widened.flagged.get_or_insert(Flagged::Include);
        if widened.review.is_empty() {
            widened.review = ClaimFilter::everything().review;
        }
        let (row_assessments, mut stubs) = (self.row_assessments(), self.stubs());
        let mut selected = Selected { rows: Vec::new(), hidden: 0 };
        for at in candidates.into_iter().filter(|&at| selection.fits(&self.rows[at], self)) {
            let claim = row_assessments.of_rows[at].fill_stub(&self.rows[at], &selection.filter, &mut stubs);
            if selection.filter.admits(claim) {
                selected.rows.push(self.rows[at]);
            } else {
                selected.hidden += usize::from(widened.admits(claim));
            }
        }
        selected
    }

    /// A stub claim for each list of supporting models.
    fn stubs(&self) -> Vec<Claim> {
        let blank = Assertion { concept: String::new(), culture: String::new(), text: String::new() };
        let stub = |models: &Vec<String>| Claim::new(Id(0), blank.clone(), Vec::new(), Vec::new(), models.clone());
        self.supporters.iter().map(stub).collect()
    }

    fn row_assessments(&self) -> RwLockReadGuard<'_, RowAssessments> {
        self.row_assessments.read().unwrap_or_else(PoisonError::into_inner)
    }
}
