//! What checks against documents found for each claim.

use folkways_core::{Citation, Claim, Id, Result, Scores, Stance};
use serde::{Deserialize, Serialize};

use crate::changes::VERIFICATIONS;
use crate::{Json, tables};

/// Stands as the verifier of a claim that no chat model has scored.
const VERIFIER: &str = "documents";
/// Of each stance.
const MOST_CITED: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attestation {
    /// A digest of the documents and the method of the last check.
    pub version: Option<Id>,
    /// One only carries a score, if a document covers the claim's culture.
    pub findings: Vec<PassageFinding>,
}

/// Digests of the path that the user named, and of the file's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin(pub Id, pub Id);

/// One passage, as it was judged for one claim.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PassageFinding {
    /// A finding from an imported file has none.
    pub origin: Option<Origin>,
    /// Both are empty in a finding that only carries a score.
    pub document: String,
    pub passage: String,
    pub support: f64,
    pub contradiction: f64,
    /// `None` unless it is cited.
    pub stance: Option<Stance>,
    pub judged: Judged,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Judged {
    Surely,
    /// A chat model should decide.
    Doubtfully,
    /// A digest of the chat model and its prompt.
    ByModel(Id),
}

impl PassageFinding {
    pub fn score_only(origin: Option<Origin>, support: f64) -> Self {
        let (document, passage) = Default::default();
        Self { origin, document, passage, support, contradiction: 0.0, stance: None, judged: Judged::Surely }
    }
}

impl Attestation {
    /// That of a claim in an imported file.
    pub fn imported(attestation: Option<f64>, sources: Vec<Citation>) -> Self {
        let finding = |Citation { document, passage, stance, score }| {
            let (support, contradiction) = if stance == Stance::Supports { (score, 0.0) } else { (0.0, score) };
            let (stance, judged) = (Some(stance), Judged::Surely);
            PassageFinding { origin: None, document, passage, support, contradiction, stance, judged }
        };
        let score = attestation.map(|score| PassageFinding::score_only(None, score));
        Self { version: None, findings: sources.into_iter().map(finding).chain(score).collect() }
    }

    pub(crate) fn apply(mut self, claim: &mut Claim) {
        if self.findings.iter().all(|finding| finding.stance.is_none() && !finding.passage.is_empty()) {
            return;
        }
        let Some(best) = self.findings.iter().map(|finding| finding.support).reduce(f64::max) else { return };
        let blank = || Scores { verifier: VERIFIER.into(), ..Scores::default() };
        claim.scores.get_or_insert_with(blank).attestation = Some(best);
        let score =
            |it: &PassageFinding| if it.stance == Some(Stance::Supports) { it.support } else { it.contradiction };
        self.findings.sort_by(|a, b| score(b).total_cmp(&score(a)));
        for finding in self.findings {
            let Some(stance) = finding.stance else { continue };
            let cited =
                Citation { score: score(&finding), document: finding.document, passage: finding.passage, stance };
            let alike = Vec::from_iter(claim.sources.iter().filter(|other| other.stance == stance));
            // An imported reference may lack its quotation.
            let repeats = |other: &&Citation| {
                other.document == cited.document
                    && (other.passage == cited.passage || cited.passage.is_empty() && !other.passage.is_empty())
            };
            if alike.len() < MOST_CITED && !alike.iter().any(repeats) {
                claim.sources.push(cited);
            }
        }
    }
}

impl tables::Verifications<'_> {
    /// `wording` is [`Id::of_member`] of the claim's assertion.
    pub fn attestation(&self, wording: Id) -> Result<Option<Attestation>> {
        let found = self.maybe::<Json<_>>("SELECT attestation FROM attestations WHERE wording = ?", [wording])?;
        Ok(found.map(|json| json.0))
    }

    pub fn put_attestation(&self, wording: Id, attestation: &Attestation) -> Result<()> {
        self.run("INSERT OR REPLACE INTO attestations VALUES (?, ?)", (wording, Json(attestation)))?;
        self.count_change(VERIFICATIONS)
    }
}
