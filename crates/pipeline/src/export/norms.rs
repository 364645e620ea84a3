//! The table of norms. What comes from a transcript is left out unless it is asked for.

use std::collections::HashMap;

use folkways_core::{Result, to_json};
use folkways_formats::export::columns::Read::{Integer, Real, Text, Texts};
use folkways_formats::export::columns::{Column, column};
use folkways_store::norms::Norm;

use super::redact;
use super::selection::{Exclusion, Omitted, Selection};
use super::tables::{list, shown, text};
use crate::export::Tabular;

/// A norm goes with its claims, so what is flagged or rejected there is left out here too.
pub fn each(
    selection: &Selection<'_>,
    source_lines: bool,
    visit: &mut dyn FnMut(&Norm) -> Result<()>,
) -> Result<Omitted> {
    let (mut excluded, mut left_out) = (HashMap::new(), Omitted::default());
    selection.each_judged(|claim, exclusion| {
        let why = exclusion.filter(|_| claim.from_conversations > 0);
        excluded.extend(claim.cluster.iter().filter_map(|member| Some((member.id, why?))));
        Ok(())
    })?;
    for mut norm in selection.store.conversations().accepted_norms()? {
        let is_in_scope = selection.is_in_scope(norm.culture.as_deref().unwrap_or_default());
        let why = norm.members().find_map(|member| excluded.get(&member).copied());
        if let Some(why) = why.or((!is_in_scope).then_some(Exclusion::Filtered)) {
            left_out.count(why);
            continue;
        }
        norm.sources.retain(|_| source_lines);
        norm.models = norm.models.iter().map(|name| redact::model(name)).collect();
        let sourced = norm.sources.iter_mut().flat_map(|source| [&mut source.model, &mut source.occurrence.verifier]);
        let rater = norm.ratings.iter_mut().map(|ratings| &mut ratings.rated_by_model);
        sourced.chain(rater).chain([&mut norm.verifier]).for_each(|name| *name = redact::model(name));
        visit(&norm)?;
    }
    Ok(left_out)
}

fn rating(norm: &Norm, dimension: usize) -> Option<u64> {
    Some(norm.ratings.as_ref()?.values()[dimension].into())
}

impl Tabular for Norm {
    #[rustfmt::skip]
    fn columns() -> Vec<Column<Self>> {
        let columns: [Column<Self>; _] = [
            column("id", "Stays the same while the evidence grows.", Text(|row| shown(row.id))),
            column("norm", "The sentence.", Text(|row| text(&row.norm))),
            column("concept", "What it is about.", Text(|row| text(&row.concept))),
            column("culture", "Whom it is about, if that was stated.", Text(|row| text(row.culture.as_deref()?))),
            column("forms", "plain, framed or cultural.", Texts(|row| list(&Vec::from_iter(&row.forms)))),
            column("situation", "When it applies.", Text(|row| text(&row.frame.as_ref()?.situation))),
            column("behaviour", "What is done.", Text(|row| text(&row.frame.as_ref()?.behaviour))),
            column("judgement", "What people think of that.", Text(|row| text(&row.frame.as_ref()?.judgement))),
            column("freq", "The passages in which it was found.", Integer(|row| Some(row.freq))),
            column("conflicts", "Ids of norms that say the opposite.", Texts(|row| list(&row.conflicts))),
            column("models", "The models that found it.", Texts(|row| row.models.iter().cloned().collect())),
            column("verifier", "The model that checked it.", Text(|row| text(&row.verifier))),
            column("correctness", "Its confidence that the norm holds, from 0 to 1.", Real(|row| row.correctness)),
            column("basis", "Where that came from: token_probabilities or votes.", Text(|row| shown(row.basis?))),
            column("explanation", "The verifier's reason.", Text(|row| text(row.explanation.as_deref()?))),
            column("grounding", "Its confidence that the passage keeps or breaks it.", Real(|row| row.grounding)),
            column("rated_by_model", "The model that rated it.", Text(|row| text(&row.ratings.as_ref()?.rated_by_model))),
            column("rated_relevance", "From 1 to 5.", Integer(|row| rating(row, 0))),
            column("rated_well_formedness", "From 1 to 5.", Integer(|row| rating(row, 1))),
            column("rated_correctness", "From 1 to 5.", Integer(|row| rating(row, 2))),
            column("rated_insightfulness", "From 1 to 5.", Integer(|row| rating(row, 3))),
            column("rated_relatableness", "From 1 to 5.", Integer(|row| rating(row, 4))),
            column("sources", "With `source_lines`: where it was found, as JSON.",
                Text(|row| shown(to_json(Some(&row.sources).filter(|sources| !sources.is_empty())?)))),
        ];
        columns.into()
    }
}
