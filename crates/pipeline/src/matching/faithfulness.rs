//! Checks with the NLI model that a summary is entailed by its members.

use std::collections::HashSet;

use folkways_core::{Gazetteer, Result, spelling_key};
use rayon::prelude::*;

use super::sentence::Sentence;
use super::word_rules::differ;
use super::{Encoders, Statement};

/// How many members are joined into the NLI premise.
const MEMBERS_IN_PREMISE: usize = 4;
/// The least probability that they entail the summary.
const ENTAILED: f32 = 0.3;

pub struct Summary<'a> {
    pub text: &'a str,
    pub culture: &'a str,
    /// The most typical first.
    pub members: Vec<Statement<'a>>,
}

/// Whether each summary follows from its members. In doubt it fails, since a member's sentence can always replace it.
pub fn faithful(summaries: &[Summary<'_>], gazetteer: &Gazetteer, encoders: &mut dyn Encoders) -> Result<Vec<bool>> {
    let checks: Vec<Check> = summaries.par_iter().map(|summary| check_words(summary, gazetteer)).collect();
    let pairs = checks.iter().filter_map(|check| match check {
        Check::NeedsNli { premise, hypothesis } => Some((premise.as_str(), hypothesis.as_str())),
        Check::Decided(_) => None,
    });
    let mut nli_results = encoders.nli(&Vec::from_iter(pairs))?.into_iter();
    let is_faithful = |check: &Check| match check {
        Check::Decided(is_faithful) => *is_faithful,
        Check::NeedsNli { .. } => nli_results.next().is_some_and(|[_, entailment, _]| entailment.exp() >= ENTAILED),
    };
    Ok(checks.iter().map(is_faithful).collect())
}

enum Check {
    Decided(bool),
    NeedsNli { premise: String, hypothesis: String },
}

/// Applies word rules for what the NLI model misses: another culture or number, or a change of role, tense or modality.
fn check_words(Summary { text, culture, members }: &Summary<'_>, gazetteer: &Gazetteer) -> Check {
    let spelling = spelling_key(text);
    if members.iter().any(|member| spelling_key(member.text) == spelling) {
        return Check::Decided(true);
    }
    let key = gazetteer.resolve(culture).key;
    let summary = Sentence::new(Statement { text, ..members[0] }, &key, gazetteer);
    let read = Vec::from_iter(members.iter().take(MEMBERS_IN_PREMISE).map(|&it| Sentence::new(it, &key, gazetteer)));
    let named = |text: &str| gazetteer.mentions(text).into_iter().map(|(_, culture)| culture.key);
    let sources = members.iter().flat_map(|member| [member.text, member.concept]).chain([*culture]);
    let known: HashSet<_> = sources.flat_map(named).chain([key.clone()]).collect();
    if summary.words.len() < 2
        || named(text).any(|it| !known.contains(&it))
        || read.iter().any(|it| differ(&summary, it))
    {
        return Check::Decided(false);
    }
    Check::NeedsNli { premise: Vec::from_iter(read.into_iter().map(|it| it.text)).join(" "), hypothesis: summary.text }
}

#[cfg(test)]
mod tests {
    use folkways_core::Control;
    use folkways_inference::DEFAULT_EMBEDDER;
    use folkways_store::Store;

    use super::super::LocalModels;
    use super::*;

    #[test]
    fn a_summary_may_use_its_own_words_and_may_not_change_the_meaning() {
        let members =
            ["The hosts give the guests a loaf on arrival.", "In Latvia, hosts hand arriving guests some bread."];
        let cases = [
            ("Latvian hosts offer bread to visitors when they arrive.", true),
            ("the hosts give the guests a loaf on arrival", true),
            ("The guests give the hosts a loaf on arrival.", false),
            ("The hosts gave the guests a loaf on arrival.", false),
            ("Hosts never offer bread to guests.", false),
            ("Hosts give guests a loaf and a silver spoon.", false),
            ("Hosts in Estonia give arriving guests bread.", false),
            ("", false),
        ];
        let members = Vec::from(members.map(|text| Statement { concept: "visiting", text, freq: 1 }));
        let summaries = cases.map(|(text, _)| Summary { text, culture: "Latvia", members: members.clone() });
        let (store, control) = (Store::empty().unwrap(), Control::default());
        let mut models = LocalModels::new(&store, DEFAULT_EMBEDDER, &control);
        assert_eq!(faithful(&summaries, &Gazetteer::builtin(), &mut models).unwrap(), cases.map(|case| case.1));
    }
}
