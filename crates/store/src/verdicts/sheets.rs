//! What each row of a review sheet showed when it was exported, and the decision that was imported from it.

use folkways_core::{Id, Result, Shown};

use crate::{Json, tables};

impl tables::Verdicts<'_> {
    pub fn sheet_row(&self, row: Id) -> Result<Option<Shown>> {
        Ok(self.maybe::<Json<_>>("SELECT shown FROM sheet_claims WHERE row = ?", [row])?.map(|json| json.0))
    }

    /// Two sheets can have the same row, and a verdict in either is then about the members of both.
    pub fn add_sheet_row(&self, row: Id, mut shown: Shown) -> Result<()> {
        shown.members.extend(self.sheet_row(row)?.into_iter().flat_map(|earlier| earlier.members));
        shown.members.sort_unstable();
        shown.members.dedup();
        self.run("INSERT OR REPLACE INTO sheet_claims VALUES (?, ?)", (row, Json(shown)))
    }

    /// Records a row's decision, and returns its previous one.
    pub fn replace_sheet_decision(&self, row: Id, decision: Id) -> Result<Option<Id>> {
        let before = self.maybe("SELECT decision FROM sheet_decisions WHERE row = ?", [row])?;
        self.run("INSERT OR REPLACE INTO sheet_decisions VALUES (?, ?)", (row, decision))?;
        Ok(before)
    }
}
