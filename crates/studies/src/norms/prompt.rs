//! A prompt file, checked and bound to a model.

use std::sync::Arc;

use folkways_core::Result;
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::Purpose;

pub struct Prompt {
    pub template: Template,
    prefix: Arc<PromptPrefix>,
    /// For further samples, where the model gives no token probabilities.
    pub voting: Arc<PromptPrefix>,
}

impl Prompt {
    /// The prefix takes no placeholders, since data cards publish it and it must hold nothing from a transcript.
    pub fn load(file: DefaultFile, needed: &[&str], model: &Model, settings: &Settings) -> Result<Self> {
        let template = Template::load(file, settings.files.prompts.as_deref(), &[], needed, &["count"])?;
        let prefix = |temperature| PromptPrefix::new(model, Purpose::Norms, template.fixed.clone(), temperature);
        Ok(Self { prefix: prefix(0.0), voting: prefix(1.0), template })
    }

    pub fn with_probabilities(self, model: &Model) -> Self {
        Self {
            prefix: PromptPrefix::with_probabilities(model, Purpose::Norms, self.template.fixed.clone(), 0.0),
            ..self
        }
    }

    pub fn request(&self, values: &[(&str, &str)], fields: Vec<(&'static str, Shape)>, max_tokens: u32) -> Request {
        let (question, shape) = (fill(&self.template.question, values), Arc::new(Shape::record(fields)));
        Request { prefix: self.prefix.clone(), question, sample: 0, shape, max_tokens }
    }
}

/// What stands for `{norm}`.
pub fn stated(norm: &str, culture: Option<&str>) -> String {
    culture.map_or_else(|| format!("Norm: {norm}"), |culture| format!("Norm ({culture}): {norm}"))
}
