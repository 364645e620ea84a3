//! Puts old claims to the new model directly. Agreeing with a sentence is not saying it, so answers are no evidence.

use std::sync::Arc;

use folkways_core::{Assertion, Control, Error, Id, Result, one_line};
use folkways_inference::Shape;
use folkways_llm::{
    Caps, LlmClient, Model, Outcome, PromptPrefix, Request, RequestSource, Stop, Template, Traffic, Workload,
    estimate_tokens, fill, items,
};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::lineage::{Recheck, RecheckVerdict};
use folkways_store::{Purpose, Store};
use serde::{Deserialize, Serialize};

const VERDICTS: [RecheckVerdict; 3] = [RecheckVerdict::Holds, RecheckVerdict::DoesNotHold, RecheckVerdict::Unsure];
const REASON_CHARS: usize = 200;
const MAX_TOKENS: u32 = 150;
/// For an estimate: a claim with its names, and a reply.
const CLAIM_BYTES: usize = 140;
const REPLY_TOKENS: u64 = 45;

pub struct Rechecker<'a> {
    model: &'a Model,
    prefix: Arc<PromptPrefix>,
    question: String,
    shape: Arc<Shape>,
}

/// What came of putting old claims to the new model.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RecheckReport {
    /// The claims to put to it.
    pub claims: usize,
    /// Replies that held none of the three answers.
    pub unreadable: usize,
    /// What was bought.
    pub traffic: Traffic,
    /// Why not all were put, if they were not.
    pub stopped: Option<Stop>,
}

impl RecheckReport {
    pub fn unless_all_failed(&self) -> Result<()> {
        let Traffic { answered, refused, set_aside, last_failure, .. } = &self.traffic;
        let fault = match (answered, refused + set_aside) {
            (0, failed @ 1..) if failed as usize == self.claims || *set_aside > 0 => {
                let cause = last_failure.as_deref().unwrap_or("a refusal").trim_end_matches('.');
                format!("no recheck succeeded; {failed} failed, the last with: {cause}. `folkways status` lists them")
            }
            _ if self.claims > 0 && self.unreadable == self.claims => {
                "no recheck's reply holds a verdict. Read them with `folkways export --table replies`, then change \
                 the model or recheck.txt"
                    .into()
            }
            _ => return Ok(()),
        };
        Err(Error::service(format!("{fault}. The refreshed claims were written")))
    }
}

impl<'a> Rechecker<'a> {
    pub fn check(model: &'a Model, settings: &Settings) -> Result<Self> {
        let prompts = settings.files.prompts.as_deref();
        let Template { fixed, question } =
            Template::load(DefaultFile::RECHECK_PROMPT, prompts, &[], &["culture", "statement"], &["concept"])?;
        let verdict = Shape::OneOf(VERDICTS.iter().map(ToString::to_string).collect());
        let shape =
            Arc::new(Shape::record([("reason", Shape::Text { max_chars: REASON_CHARS }), ("verdict", verdict)]));
        let prefix = PromptPrefix::new(model, Purpose::Recheck, fixed, 0.0);
        Ok(Self { model, prefix, question, shape })
    }

    pub fn workload(&self, requests: u64) -> Workload {
        let prompt = estimate_tokens(self.prefix.bytes() + self.question.len() + CLAIM_BYTES);
        Workload { requests, input_tokens: requests * prompt, output_tokens: requests * REPLY_TOKENS }
    }

    pub fn run(
        &self,
        claims: &[(Id, &Assertion)],
        store: &Store,
        caps: Caps,
        control: &Control,
    ) -> Result<RecheckReport> {
        let _span = tracing::info_span!("recheck", claims = claims.len()).entered();
        let mut client = LlmClient::open(store, self.model, caps, control)?;
        let mut requests = RecheckRequests { rechecker: self, store, claims: claims.iter(), unreadable: 0 };
        client.ask("Rechecking old claims", claims.len() as u64, &mut requests)?;
        let (traffic, stopped) = client.close();
        Ok(RecheckReport { claims: claims.len(), unreadable: requests.unreadable, traffic, stopped })
    }

    fn request(&self, Assertion { concept, culture, text }: &Assertion) -> Request {
        let [concept, culture, text] = [concept, culture, text].map(|field| one_line(field));
        let question = fill(&self.question, &[("concept", &concept), ("culture", &culture), ("statement", &text)]);
        Request { prefix: self.prefix.clone(), question, sample: 0, shape: self.shape.clone(), max_tokens: MAX_TOKENS }
    }
}

struct RecheckRequests<'a> {
    rechecker: &'a Rechecker<'a>,
    store: &'a Store,
    claims: std::slice::Iter<'a, (Id, &'a Assertion)>,
    unreadable: usize,
}

impl RequestSource for RecheckRequests<'_> {
    type Tag = Id;

    fn next(&mut self) -> Result<Option<(Id, Request)>> {
        Ok(self.claims.next().map(|(id, claim)| (*id, self.rechecker.request(claim))))
    }

    fn take(&mut self, claim: Id, outcome: Outcome) -> Result<()> {
        let Outcome::Answered { text, .. } = outcome else { return Ok(()) };
        let Some((verdict, reason)) = read(&text) else {
            self.unreadable += 1;
            return Ok(());
        };
        self.store.lineage().put_recheck(claim, &Recheck { verdict, reason, model: self.rechecker.model.name.clone() })
    }
}

/// A service is not held to the three answers, so their plain equivalents count too. Nothing else is guessed at.
fn read(reply: &str) -> Option<(RecheckVerdict, String)> {
    #[derive(Deserialize)]
    struct Answer {
        verdict: String,
        reason: Option<String>,
    }
    let answer: Answer = items(reply, "answers", &["verdict"])?.into_iter().rev().find_map(Result::ok)?;
    let letters = String::from_iter(answer.verdict.chars().filter(|c| c.is_alphabetic())).to_lowercase();
    let verdict = match letters.as_str() {
        "holds" | "hold" | "true" | "yes" => RecheckVerdict::Holds,
        "doesnothold" | "doesnthold" | "false" | "no" => RecheckVerdict::DoesNotHold,
        "unsure" | "notsure" | "uncertain" | "unknown" => RecheckVerdict::Unsure,
        _ => return None,
    };
    Some((verdict, one_line(&answer.reason.unwrap_or_default())))
}
