//! One claim with its evidence, scores and verdicts.

use folkways_core::{Basis, Claim, Details, Id, Member, Scores, active_verdicts, spelling_key};
use folkways_html::{isolated, number};
use folkways_pipeline::dataset::Evidence;
use folkways_store::{RawAssertion, Source};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::controls::Controls;
use super::parts::{Known, badges, claim_address, concept_link, counted, culture_link, entries, said};
use super::regrouping::{same_as, take_out};
use super::verdicts::verdict_entry;
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::{RequestContext, address};

const MEMBERS_SHOWN: usize = 100;
const SOURCES_SHOWN: usize = 10;
const VERDICTS_SHOWN: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {
    /// The claim's id. A retired one leads to its successor.
    id: Id,
}

/// A claim with its evidence. `occurrences` holds those of its first 100 members.
#[derive(Serialize, JsonSchema)]
pub struct ClaimView(Evidence);

impl View for ClaimView {
    const NAME: &str = "claim";
    const SUMMARY: &str = "A claim's members, conflicts, scores, sources and verdicts";
    type Parameters = Parameters;

    fn load(context: &RequestContext, Parameters { id }: Parameters) -> Result<Self, Problem> {
        let evidence = Evidence::of(id, &context.store, MEMBERS_SHOWN)?;
        evidence
            .map(|evidence| Self(evidence.without_paths()))
            .ok_or_else(|| Problem::missing(format!("the dataset has no claim {id}")))
    }

    fn page(&self, context: &RequestContext) -> Page {
        let Evidence { claim, conflicting, verdicts, .. } = &self.0;
        let reviewer = context.reviewer.as_deref().map(spelling_key);
        let own = active_verdicts(verdicts).rfind(|verdict| Some(spelling_key(&verdict.reviewer)) == reviewer);
        let stands = std::collections::HashSet::<Id>::from_iter(active_verdicts(verdicts).map(|verdict| verdict.id));
        let controls = Controls { claim, queue: None, back: claim_address(claim.id), context };
        let content = html! {
            @if context.given("id").parse() != Ok(claim.id) {
                p.callout { "The claim " code { (context.given("id")) } " was merged into this one." }
            }
            @if context.store.review().has_pending_regroupings().unwrap_or_default() {
                p.callout { "A job is writing to the dataset. Claims are joined or split once it ends." }
            }
            article.card.featured {
                (headline(claim))
                div.meta { span { (said(claim.freq)) } (badges(claim)) }
                @if let Some(replaced) = claim.review.as_ref().and_then(|review| review.replaced.as_ref()) {
                    p.small.muted { "Before its rewording: " (isolated(replaced)) }
                }
                (controls.markup(html! {}))
            }
            @if let Some(own) = own { (Controls::undo(own, &controls.back, context)) }
            div.sided {
                div {
                    @if !conflicting.is_empty() { h2 { "Claims that say the opposite" } (entries(conflicting, Known::Neither)) }
                    @if !claim.sources.is_empty() { h2 { "Sources" } (citations(claim)) }
                    h2 { "Evidence" }
                    (self.members(context))
                    (same_as(claim, context))
                    @if !verdicts.is_empty() {
                        h2 { "Verdicts" }
                        ol #verdicts .entries {
                            @for verdict in verdicts.iter().rev().take(VERDICTS_SHOWN) {
                                li { (verdict_entry(verdict, stands.contains(&verdict.id), Some(&claim.assertion.text))) }
                            }
                        }
                        @if verdicts.len() > VERDICTS_SHOWN { (rest_note(verdicts.len() - VERDICTS_SHOWN, "verdict", claim)) }
                    }
                }
                aside { (details(claim)) (scores(claim.scores.as_ref())) (self.making()) }
            }
        };
        Page { title: claim.assertion.text.clone(), content }
    }
}

pub fn headline(Claim { assertion, concepts, .. }: &Claim) -> Markup {
    html! {
        p.about { (culture_link(&assertion.culture)) @for name in concepts { span.muted { " · " } (concept_link(name)) } }
        h1.statement dir="auto" { (assertion.text) }
    }
}

pub fn member_entry(Member { assertion, freq, .. }: &Member) -> Markup {
    html! {
        p dir="auto" { (assertion.text) }
        div.meta { (isolated(&assertion.culture)) (isolated(&assertion.concept)) span { (said(*freq)) } }
    }
}

pub fn details(Claim { details, freq, .. }: &Claim) -> Markup {
    html! { @if *details != Details::default() {
        div #details .card {
            h3 { "About it" }
            dl.pair.small {
                @if let Some(name) = &details.category {
                    dt { "Category" } dd { a href=(address("/search", [("category", name.as_str())])) { (isolated(name)) } }
                }
                @if let Some(samples) = details.samples { dt { "Samples" } dd { "Said " (number(*freq)) " in " (number(samples)) } }
                @for (name, value) in details.attributes_in_words() { dt { (isolated(name)) } dd { (isolated(&value)) } }
            }
        }
    } }
}

pub fn citations(claim: &Claim) -> Markup {
    html! {
        ul #citations .entries {
            @for source in &claim.sources {
                li {
                    @if !source.passage.is_empty() { blockquote dir="auto" { (source.passage) } }
                    div.meta { span { (source.stance) (format!(" {:.2}", source.score)) } (isolated(&source.document)) }
                }
            }
        }
    }
}

pub fn scores(scores: Option<&Scores>) -> Markup {
    let Some(scores) = scores else {
        return html! { div.card { h3 { "Scores" } p.small.muted { "No model has checked it. " code { "folkways verify" } " does that." } } };
    };
    let lines = [
        ("Confidence", scores.confidence, "0"),
        ("Attestation", scores.attestation, "0"),
        ("Accuracy", scores.accuracy, "0"),
        ("Correctness", scores.correctness, "0"),
        ("Agreement", scores.agreement, "0"),
        ("Specificity", scores.specificity, "-1"),
        ("Against no culture", scores.specificity_vs_unnamed, "-1"),
    ];
    html! {
        div.card {
            h3 { "Scores" }
            dl.scores {
                @for (name, score, least) in lines { @if let Some(score) = score {
                    dt { (name) }
                    dd { meter min=(least) max="1" value=(score) aria-label=(name) {} (format!("{score:.2}")) }
                } }
            }
            @if let Some(explanation) = &scores.explanation { blockquote.small dir="auto" { (explanation) } }
            p.small.muted {
                "The judgement of " (isolated(&scores.verifier))
                @match scores.basis {
                    Some(Basis::TokenProbabilities) => ", from token probabilities",
                    Some(Basis::Votes) => ", from repeated samples",
                    None => "",
                }
                ". It is not the truth."
            }
        }
    }
}

fn rest_note(count: usize, noun: &str, claim: &Claim) -> Markup {
    html! { p.small.muted { code { "folkways show " (claim.id) } " lists " (counted(count, &format!("more {noun}"))) "." } }
}

fn source(raw: &RawAssertion, claim: Id) -> Markup {
    html! {
        @match &raw.source {
            Source::Reply { reply, model, question, sample, round } => {
                "“" (isolated(question.lines().last().unwrap_or_default())) "”, asked of " (isolated(model))
                " in round " (round) ", sample " (sample + 1) ". "
                a href={ "/reply?id=" (reply) "&claim=" (claim) } { "Read the prompt and reply" }
            }
            Source::Conversation { model } => { "A norm that " (isolated(model)) " found in a conversation" }
            Source::Import { file } => { "Imported from " (isolated(file)) }
        }
        @if let Some(original) = &raw.original {
            br; (isolated(raw.language.as_deref().unwrap_or("Original"))) ": " (isolated(original))
        }
    }
}

impl ClaimView {
    fn members(&self, context: &RequestContext) -> Markup {
        let Evidence { claim, occurrences, .. } = &self.0;
        html! {
            ul #members .entries {
                @for member in claim.cluster.iter().take(MEMBERS_SHOWN) {
                    @let sources = Vec::from_iter(occurrences.iter().filter(|raw| raw.id == member.id));
                    li {
                        (member_entry(member))
                        ul.sources {
                            @for raw in sources.iter().take(SOURCES_SHOWN) { li { (source(raw, claim.id)) } }
                            @if sources.len() > SOURCES_SHOWN { li { "and " (number((sources.len() - SOURCES_SHOWN) as u64)) " more" } }
                        }
                        (take_out(member, claim, context))
                    }
                }
            }
            @if claim.cluster.len() > MEMBERS_SHOWN { (rest_note(claim.cluster.len() - MEMBERS_SHOWN, "wording", claim)) }
        }
    }

    fn making(&self) -> Markup {
        let Evidence { claim, summarized, recipe, .. } = &self.0;
        let is_reworded = claim.review.as_ref().is_some_and(|review| review.replaced.is_some());
        html! {
            div.card {
                h3 { "How it was made" }
                dl.pair.small {
                    @if !claim.models.is_empty() { dt { "Said by" } dd { (isolated(&claim.models.join(", "))) } }
                    dt { "Sentence" }
                    dd { @if is_reworded { "A reviewer's" } @else if *summarized { "A summary" } @else { "A member's own" } }
                    dt { "Grouped by" } dd { (isolated(recipe)) }
                    dt { "Dataset" } dd { a href="/recipe" { "Its recipe" } }
                    dt { "Id" } dd { code { (claim.id) } }
                }
            }
        }
    }
}
