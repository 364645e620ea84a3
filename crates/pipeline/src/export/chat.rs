//! Exports a claim as a chat conversation for fine-tuning. A contested claim is never given as the whole answer.

use folkways_core::{Assertion, Digest, Gazetteer, Id, Result, ReviewState, one_line};
use folkways_inference::{Message, Role};
use serde::Serialize;

use super::phrasing::{neutral, sentence, within};
use super::selection::{Selected, Selection};
use crate::matching::restate::is_fragment;

/// The text before the concept, and the text after the culture.
const QUESTIONS: [(&str, &str); 10] = [
    ("What should I know about ", "?"),
    ("Tell me something about ", "."),
    ("What is typical of ", "?"),
    ("I'm curious about ", ". What can you tell me?"),
    ("Give me one cultural note on ", "."),
    ("What might an outsider not know about ", "?"),
    ("Can you share a fact about ", "?"),
    ("I'm writing about ", ". What is worth mentioning?"),
    ("Help me understand ", "."),
    ("What is often said about ", "?"),
];
const CLOSINGS: [&str; 6] = [
    "",
    "",
    "",
    " Individuals differ, of course.",
    " That is a general pattern, not a rule.",
    " It will not be true of everyone.",
];
/// The opening, the text before each further view, and the closing.
const DISAGREEMENTS: [[&str; 3]; 3] = [
    ["Accounts differ. One view: ", " Another view: ", " I can't say which is more common."],
    [
        "I have conflicting information. One account says: ",
        " Another says: ",
        " It is best to ask someone who knows first-hand.",
    ],
    ["This isn't settled. On one account: ", " On another: ", " It may depend on the place and the people."],
];
const DOUBT: &str = " Not every account agrees on this.";
const MAX_VIEWS: usize = 4;

#[derive(Serialize)]
pub struct Conversation<'a> {
    messages: [Message; 2],
    concept: &'a str,
    culture: &'a str,
    /// The claim, then those that the answer sets against it.
    claims: Vec<Id>,
}

/// The wording depends on the seed and the claim's id alone, so a filter changes no other conversation.
pub fn conversation<'a>(row: &'a Selected, selection: &Selection<'_>, seed: u64) -> Result<Conversation<'a>> {
    let (claim, gazetteer) = (&row.claim, &selection.names.gazetteer);
    let draw = |what: u64, of: usize| {
        (Digest::of([seed, claim.id.0, what].map(u64::to_le_bytes)).short() % of as u64) as usize
    };
    let Assertion { concept, culture, .. } = &claim.assertion;
    let (before, after) = QUESTIONS[draw(0, QUESTIONS.len())];
    let question = format!("{before}{} {}{after}", one_line(concept), within(&gazetteer.resolve(culture)));

    let mut opponents = selection.opponents(claim)?;
    opponents.sort_by_key(|other| std::cmp::Reverse(other.freq));
    opponents.truncate(MAX_VIEWS - 1);
    let own = statement(&claim.assertion, gazetteer);
    let answer = if !opponents.is_empty() {
        let [opening, further, closing] = DISAGREEMENTS[draw(1, DISAGREEMENTS.len())];
        let others = opponents.iter().map(|other| format!("{further}{}", statement(&other.assertion, gazetteer)));
        format!("{opening}{own}{}{closing}", String::from_iter(others))
    } else if row.is_contested || claim.review_state() == ReviewState::Disputed {
        own + DOUBT
    } else {
        own + CLOSINGS[draw(1, CLOSINGS.len())]
    };
    let messages = [(Role::User, question), (Role::Assistant, answer)].map(|(role, content)| Message { role, content });
    let claims = [claim.id].into_iter().chain(opponents.iter().map(|other| other.id)).collect();
    Ok(Conversation { messages, concept, culture, claims })
}

/// A fragment such as "Rarely eaten raw" gets its subject.
fn statement(said: &Assertion, gazetteer: &Gazetteer) -> String {
    if is_fragment(&said.text) {
        neutral(said, &gazetteer.resolve(&said.culture).key, gazetteer)
    } else {
        sentence(&said.text)
    }
}
