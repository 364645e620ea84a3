//! Asks a chat model about the passages that the NLI model is unsure of.

use std::path::Path;
use std::sync::Arc;

use folkways_core::{Assertion, Digest, Id, Result, Stance, one_line};
use folkways_inference::Shape;
use folkways_llm::{
    Labels, LlmClient, Model, Outcome, PromptPrefix, Request, Template, Workload, estimate_tokens, fill,
};
use folkways_settings::DefaultFile;
use folkways_store::attestations::{Judged, PassageFinding};
use folkways_store::{Purpose, Store};

use super::corpus::Corpus;
use super::reading::CITED;

const LABELS: Labels = Labels { field: "answer", words: &[&["supports", "contradicts", "neither"]] };
const STANCES: [Option<Stance>; 3] = [Some(Stance::Supports), Some(Stance::Contradicts), None];
const FORM: &str = r#"{"answer": "supports"}, {"answer": "contradicts"} or {"answer": "neither"}"#;
/// The usual number of output tokens, and the limit.
const TOKENS: (u64, u32) = (8, 24);
/// The score of an answer that comes without probabilities.
const UNWEIGHED: f64 = 0.9;
/// The usual size of a question.
const QUESTION_BYTES: usize = 350;

pub struct SecondOpinion {
    pub model: Model,
    prefix: Arc<PromptPrefix>,
    question: String,
    shape: Arc<Shape>,
    mark: Id,
}

impl SecondOpinion {
    pub fn check(model: Model, prompts: Option<&Path>) -> Result<Self> {
        let needed = ["passage", "statement"];
        let Template { fixed, question } =
            Template::load(DefaultFile::SOURCE_PROMPT, prompts, &["form"], &needed, &["culture", "concept"])?;
        let prefix = PromptPrefix::with_probabilities(&model, Purpose::Attest, fill(&fixed, &[("form", FORM)]), 0.0);
        let mark = Id(Digest::of([&prefix.digest.to_string(), &question]).short());
        Ok(Self { model, prefix, question, shape: Arc::new(Shape::record([LABELS.schema_field()])), mark })
    }

    fn is_due(&self, finding: &PassageFinding) -> bool {
        finding.judged != Judged::Surely && finding.judged != Judged::ByModel(self.mark)
    }

    fn request(&self, question: String) -> Request {
        Request { prefix: self.prefix.clone(), question, sample: 0, shape: self.shape.clone(), max_tokens: TOKENS.1 }
    }

    /// For each finding that awaits this model: its claim's wording, its index, and the question. Documents that this run
    /// does not name may be private, and are not sent.
    fn due(&self, store: &Store, corpus: &Corpus, claims: &[Assertion]) -> Result<Vec<(Id, usize, Request)>> {
        let mut due = Vec::new();
        for claim in claims {
            let wording = Id::of_member(claim);
            let findings = store.scores().attestation(wording)?.unwrap_or_default().findings;
            for (at, finding) in findings.iter().enumerate().filter(|it| self.is_due(it.1) && corpus.gave(it.1)) {
                let [concept, culture, statement, passage] =
                    [&claim.concept, &claim.culture, &claim.text, &finding.passage].map(|text| one_line(text));
                let values =
                    [("concept", &*concept), ("culture", &culture), ("statement", &statement), ("passage", &passage)];
                due.push((wording, at, self.request(fill(&self.question, &values))));
            }
        }
        Ok(due)
    }

    /// The questions on `checked` claims, and one for each of the `unchecked`.
    pub fn workload(&self, store: &Store, corpus: &Corpus, checked: &[Assertion], unchecked: u64) -> Result<Workload> {
        let usual = estimate_tokens(self.request("x".repeat(QUESTION_BYTES)).bytes());
        let (mut requests, mut input_tokens) = (unchecked, unchecked * usual);
        for (.., request) in self.due(store, corpus, checked)? {
            if store.replies().reply(request.key())?.is_none() {
                (requests, input_tokens) = (requests + 1, input_tokens + estimate_tokens(request.bytes()));
            }
        }
        Ok(Workload { requests, input_tokens, output_tokens: requests * TOKENS.0 })
    }

    /// Returns how many passages it decided, and how many keep the NLI model's word for want of an answer.
    pub fn decide(
        &self,
        store: &Store,
        corpus: &Corpus,
        claims: &[Assertion],
        client: &mut LlmClient<'_>,
    ) -> Result<(u64, u64)> {
        let due = self.due(store, corpus, claims)?;
        let requests = due.iter().map(|it| it.2.clone());
        let outcomes = client.ask_while_parsable("Deciding doubtful sources", requests, &|text| LABELS.are_in(text))?;
        let mut decided = 0;
        store.transaction(|| {
            for (&(wording, at, _), outcome) in due.iter().zip(outcomes) {
                let Some(Outcome::Answered { reply, .. }) = outcome else { continue };
                let Some(answer) = LABELS.read(&store.replies().reply_body(reply)?).map(|it| it.parsed) else {
                    continue;
                };
                let Some(mut attestation) = store.scores().attestation(wording)? else { continue };
                let sure = answer.confidence.map_or(UNWEIGHED, |it| it.of(answer.label).max(CITED));
                let finding = &mut attestation.findings[at];
                // A passage on a part or a whole has no contradiction, and can get none.
                let stance = STANCES[answer.label].filter(|&it| it == Stance::Supports || finding.contradiction > 0.0);
                let against = finding.support.min(1.0 - sure).min(CITED - 0.01);
                finding.support = if stance == Some(Stance::Supports) { sure } else { against };
                finding.contradiction = if stance == Some(Stance::Contradicts) { sure } else { finding.contradiction };
                (finding.stance, finding.judged) = (stance, Judged::ByModel(self.mark));
                store.scores().put_attestation(wording, &attestation)?;
                decided += 1;
            }
            Ok(())
        })?;
        Ok((decided, due.len() as u64 - decided))
    }
}
