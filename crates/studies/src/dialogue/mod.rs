//! Writes dialogue that is grounded in retrieved claims, and measures what the claims add to it.
//!
//! `narrate` writes situations, `grounding` retrieves their claims and `speak` writes with or without them. `compare`
//! asks an LLM judge and `people` asks raters; `figures` counts for both. `evaluation` runs these in order.

pub mod citations;
mod compare;
mod evaluation;
mod figures;
mod grounding;
mod jobs;
mod narrate;
pub mod narratives;
mod options;
pub mod people;
pub mod ratings;
mod report;
mod speak;

pub use evaluation::Evaluation;
pub use figures::CriterionResult;
pub use grounding::Grounding;
pub use jobs::{
    check_rating_sheet, dialogue, estimate_dialogue, estimate_dialogue_evaluation, evaluate_dialogue,
    read_rating_sheets, write_rating_sheet,
};
pub use options::{DialogueOptions, DialogueTask, EvaluationOptions};
pub use report::{Dialogue, DialogueEvaluation, DialoguePair, DialogueRatings};
pub use speak::Speaker;
