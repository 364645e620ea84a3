//! A folder that is ready for the Hugging Face hub: Parquet, Croissant metadata, the recipe, the prompts and a data
//! card.

mod card;
mod coverage;
mod croissant;
mod history;
mod method;
mod tally;
mod title;

use std::path::Path;

use card::Card;
use folkways_core::{ClaimCounts, Coverage, Error, Result};
use folkways_formats::export::folder::Staging;
use folkways_formats::export::{write_error, write_line};
use folkways_store::RawAssertion;
use history::History;
use tally::Tally;
use title::Title;

use super::Tabular;
use super::job::{ExportReport, table};
use super::options::{ExportFormat, ExportOptions};
use super::selection::{Exclusion, Omitted, Selected, Selection};
use crate::recipe::{Audience, Recipe};
use crate::review::ReviewSummary;

const CLAIMS: &str = "data/claims.parquet";
const RAW: &str = "data/raw.parquet";
const PROMPTS: &str = "prompts.jsonl";
const CROISSANT: &str = "croissant.json";
const CARD: &str = "README.md";

pub fn write(
    selection: &Selection<'_>,
    options: &ExportOptions,
    review: Option<ReviewSummary>,
    folder: &Path,
) -> Result<ExportReport> {
    let recipe = Recipe::of(selection.store)?;
    let theme = recipe.theme();
    let title = Title::check(options, theme, &selection.store.claims().supporting_models()?)?;
    let recipe = recipe.files(selection.store, Audience::Public)?;
    let names = [CLAIMS, RAW, PROMPTS, CROISSANT, CARD].into_iter().chain(recipe.keys().map(String::as_str));
    let mut staging = Staging::begin(folder, &Vec::from_iter(names))?;
    let (mut tally, mut left_out) = (Tally::default(), Omitted::default());
    let screened = selection.store.scores().screened_wordings()?;
    let mut claim_counts = ClaimCounts::new(&selection.names).with_categories(selection.store.claims().categories()?);
    let claims = staging.file(CLAIMS, |out| {
        (_, left_out) = table(ExportFormat::Parquet, selection.store, out, |visit| {
            selection.each_claim(&mut |row| {
                tally.add(&row.claim, screened.get(&row.claim.id).copied());
                claim_counts.add_claim(&row.claim);
                visit(row)
            })
        })?;
        Ok(())
    })?;
    if tally.claims == 0 {
        return Err(Error::input(match left_out.total() {
            0 => "the dataset has no claims to publish. Run `folkways consolidate` first".to_owned(),
            _ => format!("no claim is left to publish: {}. Widen the filter", left_out.reasons()),
        }));
    }
    let raw = staging.file(RAW, |out| {
        table(ExportFormat::Parquet, selection.store, out, |visit| selection.each_raw(Some(Exclusion::Filtered), visit))
            .map(drop)
    })?;
    let history = History::load(selection.store)?;
    staging.file(PROMPTS, |out| history.prompts().try_for_each(|prompt| write_line(out, &prompt)))?;
    for (name, text) in &recipe {
        staging.file(name, |out| out.write_all(text.as_bytes()).map_err(write_error))?;
    }
    let coverage = &Coverage::of(&claim_counts);
    let columns = (Selected::columns_in(selection.store)?, RawAssertion::columns_in(selection.store)?);
    let card = Card {
        columns,
        title: &title,
        tally: &tally,
        coverage,
        history: &history,
        selection,
        options,
        left_out,
        review,
    };
    staging.file(CROISSANT, |out| {
        serde_json::to_writer_pretty(&mut *out, &croissant::describe(&card, &claims, &raw)).map_err(write_error)?;
        writeln!(out).map_err(write_error)
    })?;
    staging.file(CARD, |out| writeln!(out, "{}", card.text().trim_end()).map_err(write_error))?;
    selection.control.check()?;
    staging.commit()?;
    Ok(ExportReport {
        unscreened: Some(tally.unscreened),
        ..ExportReport::new(ExportFormat::Hub, tally.claims, left_out)
    })
}
