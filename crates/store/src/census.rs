//! Counting the claims by culture and field.

use folkways_core::{Census, Claim, NameBook, Result};

use super::Store;

impl Store {
    /// Counts the claims that `admits` accepts, with their assessments applied.
    pub fn census<'a>(&self, names: &'a NameBook, admits: impl Fn(&Claim) -> bool) -> Result<Census<'a>> {
        let (mut census, assessments) = (Census::new(names), self.assessments()?);
        self.each_bare_claim(|mut claim| {
            assessments.apply(&mut claim);
            let add = if admits(&claim) { Census::add } else { Census::add_left_out };
            add(&mut census, &claim.assertion, claim.freq);
        })?;
        Ok(census)
    }
}
