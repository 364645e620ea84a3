//! One prompt, and what the model answered.

use folkways_core::Id;
use folkways_html::{isolated, number};
use folkways_llm::answer_text;
use folkways_pipeline::export::redact;
use folkways_store::explorer::Exchange;
use maud::html;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::parts::{claim_address, time_element};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// The `reply` of an occurrence's source.
    id: u64,
    /// The claim that the page leads back to.
    claim: Option<Id>,
}

/// A prompt and its reply.
#[derive(Serialize, JsonSchema)]
pub struct ReplyView {
    #[serde(flatten)]
    exchange: Exchange,
    /// What the model said.
    answer: String,
    #[serde(skip)]
    claim: Option<Id>,
}

impl View for ReplyView {
    const NAME: &str = "reply";
    const SUMMARY: &str = "A whole prompt, and the model's reply";
    type Parameters = Parameters;

    fn load(context: &RequestContext, Parameters { id, claim }: Parameters) -> Result<Self, Problem> {
        let mut exchange = context
            .store
            .views()
            .prompt_and_reply(id)?
            .ok_or_else(|| Problem::missing(format!("the dataset has no reply {id}")))?;
        exchange.model = redact::model(&exchange.model);
        redact::body(&mut exchange.body);
        Ok(Self { answer: answer_text(&exchange.body), exchange, claim })
    }

    fn page(&self, _: &RequestContext) -> Page {
        let reply = &self.exchange;
        let title = format!("Prompt and reply {}", reply.id);
        let content = html! {
            @if let Some(claim) = self.claim { p { a href=(claim_address(claim)) { "← Back to the claim" } } }
            p.eyebrow { (reply.purpose) }
            h1 { (title) }
            div.meta {
                (isolated(&reply.model))
                span { "sample " (reply.sample + 1) }
                span { (number(reply.input_tokens)) " tokens in, " (number(reply.output_tokens)) " out" }
                span { (reply.cost_usd) }
                (time_element(reply.received))
            }
            div.grid {
                div.card {
                    h3 { "Prompt" }
                    @for message in &reply.messages { p.eyebrow { (message.role) } pre { (message.content) } }
                }
                div.card {
                    h3 { "Answer" }
                    pre { (self.answer) }
                    details { summary { "As the service sent it" } pre { (reply.body) } }
                }
            }
        };
        Page { title, content }
    }
}
