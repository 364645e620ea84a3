//! The forms that give verdicts. They work without the script, which adds the keys.

use folkways_core::{Claim, Verdict};
use folkways_html::isolated;
use folkways_pipeline::review::ReviewQueue;
use maud::{Markup, html};

use super::parts::claim_address;
use super::verdicts::past_tense;
use crate::explorer::actions::MAX_NAME_CHARS;
use crate::explorer::request_context::RequestContext;

pub struct Controls<'a> {
    pub claim: &'a Claim,
    pub queue: Option<ReviewQueue>,
    /// The page to redirect to after a verdict.
    pub back: String,
    pub context: &'a RequestContext,
}

pub fn hidden(name: &str, value: impl std::fmt::Display) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

pub fn key(letter: &str) -> Markup {
    html! { " " kbd aria-hidden="true" { (letter.to_uppercase()) } }
}

impl Controls<'_> {
    /// `more` goes at the end of the row of buttons.
    pub fn markup(&self, more: Markup) -> Markup {
        if self.context.app.is_read_only {
            return html! { div.row.trailing { (more) } };
        }
        let Some(reviewer) = &self.context.reviewer else { return self.introduction() };
        let shared = html! {
            (hidden("claim", self.claim.id)) (hidden("reviewer", reviewer)) (hidden("back", &self.back))
            (hidden("seen", &self.claim.assertion.text))
            @if let Some(queue) = self.queue { (hidden("queue", queue)) }
        };
        let decision = |action: &str, label: &str, letter: &str, tone: &str| {
            html! { button.(tone) name="action" value=(action) data-key=(letter) aria-keyshortcuts=(letter) { (label) (key(letter)) } }
        };
        let opener = |target: &str, label: &str, letter: &str| {
            html! { button type="button" popovertarget=(target) data-key=(letter) aria-keyshortcuts=(letter) { (label) (key(letter)) } }
        };
        let editor = |action: &str, label: &str, text: &str, most: u32| {
            html! {
                form #(action) .editor popover method="post" action="/verdicts" data-verdict {
                    (shared) (hidden("action", action))
                    p.muted dir="auto" { (self.claim.assertion.text) }
                    label { (label) textarea name="text" rows="4" dir="auto" maxlength=(most) required autofocus { (text) } }
                    p.callout.tone-bad role="alert" hidden {}
                    div.row {
                        button.primary { "Save " kbd aria-hidden="true" { "Enter" } }
                        button type="button" popovertarget=(action) { "Cancel " kbd aria-hidden="true" { "Esc" } }
                    }
                }
            }
        };
        html! {
            form.controls method="post" action="/verdicts" data-verdict {
                (shared)
                div.row {
                    (decision("accept", "Accept", "a", "tone-good"))
                    (decision("reject", "Reject", "r", "tone-bad"))
                    (decision("flag", "Stereotype", "f", "tone-warn"))
                    (opener("reword", "Reword", "e"))
                    (opener("note", "Note", "n"))
                    (more)
                }
                p.callout.tone-bad role="alert" hidden {}
            }
            (editor("reword", "A wording that holds", &self.claim.assertion.text, 1_000))
            (editor("note", "Your note", "", 5_000))
            form.signature.small.muted method="post" action="/reviewer" {
                (hidden("name", "")) (hidden("back", &self.back))
                "Reviewing as " strong { (isolated(reviewer)) } ". " button.link { "Change" }
            }
        }
    }

    fn introduction(&self) -> Markup {
        html! {
            form.controls.bar method="post" action="/reviewer" {
                (hidden("back", &self.back))
                label for="reviewer" { "To review it, give your name" }
                input #reviewer name="name" dir="auto" maxlength=(MAX_NAME_CHARS) autocomplete="name" required autofocus[self.queue.is_some()];
                button.primary { "Start" }
            }
        }
    }

    /// Says what the reviewer last did, and offers to take it back.
    pub fn undo(last: &Verdict, back: &str, context: &RequestContext) -> Markup {
        html! {
            @if !context.app.is_read_only {
                form #last .last method="post" action="/verdicts" data-verdict {
                    (hidden("claim", last.claim)) (hidden("reviewer", &last.reviewer)) (hidden("back", back))
                    (hidden("action", "undo")) (hidden("undoes", last.id))
                    p { "You " (past_tense(last.action)) " " a href=(claim_address(last.claim)) { (isolated(&last.seen)) } }
                    button data-key="u" aria-keyshortcuts="u" { "Undo" (key("u")) }
                    p.callout.tone-bad role="alert" hidden {}
                }
            }
        }
    }
}
