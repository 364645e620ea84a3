//! How many claims each list holds by default, so that a count agrees with the list that it links to.

use std::collections::BTreeMap;
use std::sync::Arc;

use folkways_core::locked;

use super::{Catalogue, CultureAt, Field, Region, Selection};

/// Counts of the claims that are not hidden as flagged or rejected.
#[derive(Default)]
pub struct Listed {
    pub claims: u64,
    pub hidden: u64,
    pub in_conflict: u64,
    /// For each culture, its own claims, and those of the cultures within it.
    pub own: Vec<u64>,
    pub of_parts: Vec<u64>,
    pub by_concept: Vec<u64>,
    pub by_region: BTreeMap<Region, u64>,
    pub by_field: BTreeMap<Field, u64>,
    pub by_category: BTreeMap<Option<String>, u64>,
}

impl Catalogue {
    pub fn listed(&self) -> Arc<Listed> {
        let verdicts = self.row_assessments().verdicts;
        let mut cached = locked(&self.listed);
        cached.take_if(|(counted, _)| *counted != verdicts);
        Arc::clone(&cached.get_or_insert_with(|| (verdicts, Arc::new(self.count_listed()))).1)
    }

    /// What a culture's page lists.
    pub fn listed_for(&self, culture: CultureAt) -> u64 {
        let listed = self.listed();
        if self.names.cultures[culture].claims > 0 { listed.own[culture] } else { listed.of_parts[culture] }
    }

    fn count_listed(&self) -> Listed {
        let (cultures, filter) = (&self.names.cultures, Selection::new(false).filter);
        let mut listed = Listed {
            own: vec![0; cultures.len()],
            of_parts: vec![0; cultures.len()],
            by_concept: vec![0; self.names.concepts.len()],
            ..Listed::default()
        };
        let (assessments, mut stubs) = (self.row_assessments(), self.stubs());
        for (row, assessment) in self.rows.iter().zip(&assessments.of_rows) {
            if !filter.admits(assessment.fill_stub(row, &filter, &mut stubs)) {
                listed.hidden += 1;
                continue;
            }
            listed.claims += 1;
            listed.in_conflict += u64::from(row.in_conflict);
            listed.own[row.culture] += 1;
            self.concepts_of(row).iter().for_each(|&concept| listed.by_concept[concept] += 1);
            *listed.by_field.entry(self.field_of(row)).or_default() += 1;
            *listed.by_category.entry(assessment.details.as_ref().and_then(|it| it.category.clone())).or_default() += 1;
        }
        for (entry, &own) in cultures.iter().zip(&listed.own) {
            entry.ancestors.iter().for_each(|&wider| listed.of_parts[wider] += own);
            *listed.by_region.entry(entry.region).or_default() += own;
        }
        listed
    }
}
