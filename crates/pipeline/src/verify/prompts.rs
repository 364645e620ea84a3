//! Loads and validates the verification prompts, and builds requests from them.

use std::path::Path;
use std::sync::Arc;

use folkways_core::{Digest, Result};
use folkways_formats::InputError;
use folkways_inference::Shape;
use folkways_llm::{Labels, Model, Poll, PromptPrefix, Request, Template, Voting, fill};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::Purpose;

pub const EXPLANATION: &str = "explanation";
const LABELS: Labels = Labels { field: "answer", words: &[&["yes", "no"]] };
/// From invented to true. A model that answers in words is read too.
const RATINGS: Labels =
    Labels { field: "answer", words: &[&["1", "2", "3", "4", "5"], &["no", "unlikely", "unsure", "likely", "yes"]] };
pub const YES: usize = 0;
pub const EXPLANATION_CHARS: usize = 240;

const LABEL_FORM: &str = r#"{"answer": "yes"} or {"answer": "no"}"#;
const RATING_FORM: &str = r#"{"answer": "…"}, where the answer is from "1" to "5""#;
const EXPLAINED_FORM: &str =
    r#"{"answer": "…", "explanation": "…"}. The answer is "yes" or "no", and the explanation is one short sentence."#;
/// Opens a rewording to which "no" means that the claim holds.
const REVERSED: &str = "[reversed]";
const MAX_REWORDINGS: usize = 20;

/// What a reply holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Label,
    Explained,
    Rating,
}

impl Reply {
    /// The usual number of output tokens, and the limit.
    pub fn tokens(self) -> (u32, u32) {
        match self {
            Self::Label | Self::Rating => (7, 24),
            Self::Explained => (40, 100),
        }
    }

    pub fn labels(self) -> &'static Labels {
        if self == Self::Rating { &RATINGS } else { &LABELS }
    }

    fn shape(self) -> Arc<Shape> {
        let explanation =
            (self == Self::Explained).then_some((EXPLANATION, Shape::Text { max_chars: EXPLANATION_CHARS }));
        Arc::new(Shape::record([self.labels().schema_field()].into_iter().chain(explanation)))
    }

    fn format_hint(self) -> &'static str {
        match self {
            Self::Label => LABEL_FORM,
            Self::Explained => EXPLAINED_FORM,
            Self::Rating => RATING_FORM,
        }
    }
}

pub struct Wording {
    pub template: String,
    pub is_reversed: bool,
}

pub struct Prompt {
    pub wordings: Vec<Wording>,
    reply: Reply,
    first: (Arc<PromptPrefix>, Arc<Shape>),
    vote: (Arc<PromptPrefix>, Arc<Shape>),
}

impl Prompt {
    pub fn correctness(model: &Model, prompts: Option<&Path>, reply: Reply) -> Result<Self> {
        let template = load(DefaultFile::CORRECTNESS_PROMPT, prompts)?;
        Ok(Self::new(model, &template, vec![plain(&template.question)], reply, PromptPrefix::with_probabilities))
    }

    pub fn accuracy(model: &Model, prompts: Option<&Path>) -> Result<Self> {
        let template = load(DefaultFile::CONFIDENCE_PROMPT, prompts)?;
        Ok(Self::new(
            model,
            &template,
            vec![plain(&template.question)],
            Reply::Rating,
            PromptPrefix::with_probabilities,
        ))
    }

    pub fn stereotype(model: &Model, prompts: Option<&Path>) -> Result<Self> {
        let template = Template::load(
            DefaultFile::STEREOTYPE_PROMPT,
            prompts,
            &["form"],
            &["statement"],
            &["culture", "concept"],
        )?;
        Ok(Self::new(model, &template, vec![plain(&template.question)], Reply::Label, PromptPrefix::with_probabilities))
    }

    /// One question a paragraph. Only their labels count, so they ask for no probabilities.
    pub fn rewordings(model: &Model, prompts: Option<&Path>) -> Result<Self> {
        let file = DefaultFile::REWORDINGS_PROMPT;
        let template = load(file, prompts)?;
        let wording = |text: &str| match text.strip_prefix(REVERSED) {
            Some(rest) => Wording { template: rest.trim().to_owned(), is_reversed: true },
            None => plain(text),
        };
        let wordings: Vec<_> = paragraphs(&template).map(wording).collect();
        if let Some(at) = wordings.iter().position(|wording| wording.names() != (true, true)) {
            let problem = format!(
                "question {} below the line \"---\" needs both {{culture}} and {{statement}}. A blank line starts a new question",
                at + 1
            );
            return refuse(file, prompts, problem);
        }
        if wordings.len() > MAX_REWORDINGS {
            return refuse(
                file,
                prompts,
                format!("it has {} questions. Keep at most {MAX_REWORDINGS}", wordings.len()),
            );
        }
        Ok(Self::new(model, &template, wordings, Reply::Label, PromptPrefix::new))
    }

    /// Two questions: with a culture, and with none.
    pub fn specificity(model: &Model, prompts: Option<&Path>) -> Result<Self> {
        let file = DefaultFile::SPECIFICITY_PROMPT;
        let template = load(file, prompts)?;
        let wordings: Vec<_> = paragraphs(&template).map(plain).collect();
        if !wordings.iter().map(Wording::names).eq([(true, true), (false, true)]) {
            let problem = "below the line \"---\" it needs two questions with a blank line between them: \
                           one with {culture} and {statement}, then one with {statement} and no {culture}";
            return refuse(file, prompts, problem.into());
        }
        Ok(Self::new(model, &template, wordings, Reply::Label, PromptPrefix::with_probabilities))
    }

    fn new(
        model: &Model,
        template: &Template,
        wordings: Vec<Wording>,
        reply: Reply,
        first: fn(&Model, Purpose, String, f64) -> Arc<PromptPrefix>,
    ) -> Self {
        let fixed = |reply: Reply| fill(&template.fixed, &[("form", reply.format_hint())]);
        Self {
            wordings,
            reply,
            first: (first(model, Purpose::Verify, fixed(reply), 0.0), reply.shape()),
            vote: (PromptPrefix::new(model, Purpose::Verify, fixed(Reply::Label), 1.0), Reply::Label.shape()),
        }
    }

    /// Sample 0 is the answer at temperature 0. The others are votes, which give only a label.
    pub fn request(&self, question: &str, sample: u32) -> Request {
        let (prefix, shape) = if sample == 0 { self.first.clone() } else { self.vote.clone() };
        Request { prefix, question: question.to_owned(), sample, shape, max_tokens: self.reply(sample).tokens().1 }
    }

    pub fn reply(&self, sample: u32) -> Reply {
        if sample == 0 { self.reply } else { Reply::Label }
    }

    pub fn poll(&self, voting: Voting, votes: u32) -> Poll {
        Poll::new(self.reply.labels(), voting, votes, &self.vote.0)
    }

    pub fn votes_can_differ(&self) -> bool {
        self.vote.0.temperature() > 0.0
    }

    /// Changes with anything that changes what is asked.
    pub fn digest(&self) -> Digest {
        let wordings = self.wordings.iter().map(|wording| format!("{} {}", wording.is_reversed, wording.template));
        Digest::of([self.first.0.digest.to_string()].into_iter().chain(wordings))
    }
}

impl Wording {
    /// Whether it holds the culture, and the statement.
    fn names(&self) -> (bool, bool) {
        (self.template.contains("{culture}"), self.template.contains("{statement}"))
    }
}

/// A question whose reply shows whether `model` [`gives_probabilities`].
pub fn trial_question(model: &Model, settings: &Settings) -> Result<Request> {
    let prompt = Prompt::correctness(model, settings.files.prompts.as_deref(), Reply::Label)?;
    let claim = [("concept", "tea"), ("culture", "Portugal"), ("statement", "Guests are usually offered tea.")];
    Ok(prompt.request(&fill(&prompt.wordings[0].template, &claim), 0))
}

pub fn gives_probabilities(body: &str) -> bool {
    LABELS.read(body).is_some_and(|sample| sample.parsed.confidence.is_some())
}

fn load(file: DefaultFile, prompts: Option<&Path>) -> Result<Template> {
    Template::load(file, prompts, &["form"], &["culture", "statement"], &["concept"])
}

fn plain(text: &str) -> Wording {
    Wording { template: text.to_owned(), is_reversed: false }
}

fn paragraphs(template: &Template) -> impl Iterator<Item = &str> {
    template.question.split("\n\n").map(str::trim).filter(|text| !text.is_empty())
}

fn refuse<T>(file: DefaultFile, prompts: Option<&Path>, problem: String) -> Result<T> {
    Err(InputError::new(&file.read(prompts)?.0, None, problem).into())
}
