//! Counting the claims by culture and field.

use folkways_core::{Claim, ClaimCounts, NameResolver, Result};

use crate::tables;

impl tables::Claims<'_> {
    /// Counts the claims that `admits` accepts, with their assessments applied.
    pub fn claim_counts<'a>(
        &self,
        names: &'a NameResolver,
        admits: impl Fn(&Claim) -> bool,
    ) -> Result<ClaimCounts<'a>> {
        let (mut claim_counts, assessments) =
            (ClaimCounts::new(names).with_categories(self.categories()?), self.assessments()?);
        self.review().each_claim_without_members(|mut claim| {
            assessments.apply(&mut claim)?;
            match admits(&claim) {
                true => claim_counts.add_claim(&claim),
                false => claim_counts.add_left_out(&claim.assertion, claim.freq),
            }
            Ok(())
        })?;
        Ok(claim_counts)
    }
}
