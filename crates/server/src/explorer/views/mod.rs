//! The explorer's views. Each loads one value, which the API sends as JSON and its page renders.

mod claim;
mod compare;
mod concept;
mod controls;
mod culture;
mod directory;
mod overview;
mod paging;
mod parts;
mod recipe;
mod regrouping;
mod reply;
mod review;
mod search;
mod search_page;
mod verdicts;

pub use claim::ClaimView;
pub use compare::Comparison;
pub use concept::ConceptView;
pub use culture::CultureView;
pub use directory::{Concepts, Cultures};
pub use overview::Overview;
pub use recipe::RecipeView;
pub use reply::ReplyView;
pub use review::ReviewView;
use schemars::JsonSchema;
pub use search::Search;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use verdicts::Verdicts;

use super::layout::Page;
use super::problem::Problem;
use super::request_context::RequestContext;

pub trait View: Serialize + JsonSchema + Sized + 'static {
    /// The page is at `/NAME`, and the JSON at `/api/NAME`.
    const NAME: &str;
    const SUMMARY: &str;
    /// The query string.
    type Parameters: DeserializeOwned + JsonSchema;

    fn load(context: &RequestContext, parameters: Self::Parameters) -> Result<Self, Problem>;

    fn page(&self, context: &RequestContext) -> Page;

    /// The page's form alone, so that a bad value in it can be put right.
    fn form(_: &RequestContext) -> Option<Page> {
        None
    }
}
