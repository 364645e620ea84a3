//! Making a dataset from older ones: asking their questions again or merging them, and passing their ids on.

mod folders;
mod forecast;
mod inheritance;
mod merge;
mod recheck;
mod survival;
mod verdicts;

pub use folders::{Aliases, open_source};
pub use forecast::{Pricing, forecast};
pub use inheritance::Inheritance;
pub use merge::{MergedSource, carry, hand_on};
pub use recheck::{RecheckReport, Rechecker};
pub use survival::Survival;
