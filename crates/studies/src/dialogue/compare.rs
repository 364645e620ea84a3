//! Asks a judge which of two texts is better. It sees no notes and no citations.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use folkways_core::{Result, one_line};
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::Purpose;
use serde_json::Value;

use super::figures::Preference;
use super::report::PairJudgement;
use super::speak::transcript;
use crate::dialogue::narratives::{Narrative, Turn};
use crate::dialogue::ratings::{Criterion, Pick};

const REASON: &str = "reason";
const MAX_TOKENS: u32 = 200;
const MAX_TOKENS_IN_PROCESS: u32 = 80;

pub struct Comparer {
    pub model: Model,
    prefix: Arc<PromptPrefix>,
    question: String,
    shape: Arc<Shape>,
}

impl Comparer {
    pub fn check(settings: &Settings) -> Result<Self> {
        let model = Model::check(&settings.judge, settings)?;
        let (prompts, needed) = (settings.files.prompts.as_deref(), ["narrative", "turns", "a", "b"]);
        let template = Template::load(DefaultFile::COMPARE_PROMPT, prompts, &["criteria"], &needed, &[])?;
        let fixed = fill(&template.fixed, &[("criteria", &Criterion::rubric())]);
        // In process, a reason would take longer than the rest of the comparison.
        let reason = (!model.in_process()).then_some((REASON, Shape::Text { max_chars: 300 }));
        let pick = Shape::OneOf(["A", "B", "tie"].map(String::from).into());
        let fields = reason.into_iter().chain(Criterion::ALL.map(|criterion| (criterion.into(), pick.clone())));
        let shape = Shape::record([("comparison", Shape::record(fields))]).into();
        let prefix = PromptPrefix::new(&model, Purpose::Compare, fixed, 0.0);
        Ok(Self { model, prefix, question: template.question, shape })
    }

    pub fn request(&self, narrative: &Narrative, a: &[Turn], b: &[Turn]) -> Request {
        let [turns, a, b] = [&narrative.turns[..], a, b].map(transcript);
        let question = fill(&self.question, &[("narrative", &narrative.text), ("turns", &turns), ("a", &a), ("b", &b)]);
        let max_tokens = if self.model.in_process() { MAX_TOKENS_IN_PROCESS } else { MAX_TOKENS };
        Request { prefix: self.prefix.clone(), question, sample: 0, shape: self.shape.clone(), max_tokens }
    }
}

/// `None` unless the reply rules on every criterion. A missing answer is not a tie.
pub fn read(reply: &str, grounded_first: bool) -> Option<PairJudgement> {
    let found = items::<HashMap<String, Value>>(reply, "comparison", &[Criterion::Naturalness.into()])?;
    let fields = found.into_iter().rev().find_map(Result::ok)?;
    let field = |name: &str| fields.iter().find(|(key, _)| key.replace([' ', '-'], "_") == name)?.1.as_str();
    let preference =
        |criterion: Criterion| Some((criterion, Preference::of(Pick::read(field(criterion.into())?)?, grounded_first)));
    let preferences: BTreeMap<_, _> = Criterion::ALL.into_iter().map(preference).collect::<Option<_>>()?;
    Some(PairJudgement { grounded_first, reason: field(REASON).map(one_line), preferences })
}
