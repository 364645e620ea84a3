//! How the dataset was made.

use std::collections::BTreeMap;

use folkways_pipeline::recipe::{Audience, Recipe};
use folkways_settings::RECIPE_FILE;
use maud::html;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::View;
use super::parts::{blank, counted};
use crate::explorer::layout::Page;
use crate::explorer::problem::Problem;
use crate::explorer::request_context::RequestContext;

const LINES_SHOWN: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub struct Parameters {}

/// The dataset's recipe.
#[derive(Serialize, JsonSchema)]
pub struct RecipeView {
    /// The text of `recipe.toml` and of the files that it names, by path. Empty if all claims were imported.
    files: BTreeMap<String, String>,
}

impl View for RecipeView {
    const NAME: &str = "recipe";
    const SUMMARY: &str = "The models, seeds, prompts and settings that made the dataset";
    type Parameters = Parameters;

    fn load(context: &RequestContext, _: Parameters) -> Result<Self, Problem> {
        Ok(Self { files: Recipe::of(&context.store)?.files(&context.store, Audience::Public)? })
    }

    fn page(&self, _: &RequestContext) -> Page {
        let content = html! {
            h1 { "Recipe" }
            @if let Some(text) = self.files.get(RECIPE_FILE) {
                div.card { h3 { (RECIPE_FILE) } pre { (text) } }
                @for (path, text) in self.files.iter().filter(|(path, _)| *path != RECIPE_FILE) {
                    details {
                        summary { (path) }
                        pre { @for line in text.lines().take(LINES_SHOWN) { (line) "\n" } }
                        @if let more @ 1.. = text.lines().skip(LINES_SHOWN).count() {
                            p.small.muted { "and " (counted(more, "more line")) }
                        }
                    }
                }
            } @else {
                (blank("No recipe", html! { "Nothing here was crawled or consolidated by Folkways." }))
            }
        };
        Page { title: "Recipe".into(), content }
    }
}
