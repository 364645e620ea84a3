//! Has the chat model partition a topic's statements, name conflicts and word each claim.
//!
//! A topic that fits one prompt needs no vectors. A larger one is cut by vectors, and the parts' claims are judged
//! again, each through its medoid, until they fit one prompt or stop merging.

use std::collections::HashMap;

use super::claims_prompt::{ClaimsPrompt, Finding, MOST_STATEMENTS};
use super::cut::cut;
use super::local_models::LocalModels;
use super::ruling::Ruling;
use super::topic::{Meaning, Topic};
use crate::error::Result;
use crate::knowledge::Gazetteer;
use crate::llm::Gate;

const MOST_PASSES: usize = 8;
/// Another pass is worth its cost while one in this many of the claims judged still merges.
const WORTHWHILE: usize = 40;

struct Case<'a> {
    topic: &'a Topic<'a>,
    ruling: Ruling,
    /// What stands if the model goes unheard, where an earlier consolidation judged some of the statements.
    fallback: Option<Ruling>,
    /// The ruling's conflicts, by statement.
    rivals: HashMap<usize, Vec<usize>>,
    is_open: bool,
    is_heard: bool,
}

/// `earlier` is what the last consolidation ruled on some of each topic's statements.
/// A topic gets no ruling if it has no earlier one, and no reply about it could be used.
pub fn rule<'a>(
    topics: impl Iterator<Item = (&'a Topic<'a>, Ruling)>,
    prompt: &ClaimsPrompt,
    gazetteer: &Gazetteer,
    gate: &mut Gate<'_>,
    models: &mut LocalModels<'_>,
) -> Result<Vec<Option<Ruling>>> {
    let mut cases: Vec<Case<'_>> = topics.map(|(topic, earlier)| Case::new(topic, earlier)).collect();
    for pass in 0..MOST_PASSES {
        let mut parts = Vec::new();
        for (at, case) in cases.iter_mut().enumerate().filter(|(_, case)| case.is_open) {
            parts.extend(case.parts(pass, models)?.into_iter().map(|part| (at, part)));
        }
        let listed = Vec::from_iter(
            parts.iter().map(|(at, part)| (cases[*at].topic, Vec::from_iter(part.iter().map(|unit| unit.1)))),
        );
        let label =
            if pass == 0 { "Judging statements".into() } else { format!("Judging large topics, pass {}", pass + 1) };
        let replies = prompt.findings(gate, &label, &listed)?;

        let mut judged = vec![0; cases.len()];
        for ((at, part), found) in parts.iter().zip(replies) {
            judged[*at] += part.len();
            cases[*at].apply(part, found, gazetteer);
        }
        for (case, judged) in cases.iter_mut().zip(judged) {
            let before = case.ruling.groups.len();
            case.ruling.groups.retain(|group| !group.statements.is_empty());
            let merged = before - case.ruling.groups.len();
            let fits_one_prompt = case.ruling.groups.len() <= MOST_STATEMENTS;
            case.is_open &=
                case.is_heard && judged > 0 && (pass == 0 || fits_one_prompt || merged * WORTHWHILE >= judged);
        }
    }
    let rule =
        |case: Case<'_>| if case.is_heard || !case.ruling.provisional { Some(case.ruling) } else { case.fallback };
    Ok(cases.into_iter().map(rule).collect())
}

impl<'a> Case<'a> {
    fn new(topic: &'a Topic<'a>, earlier: Ruling) -> Self {
        let count = topic.statements.len();
        let fallback =
            (!earlier.groups.is_empty()).then(|| Ruling { provisional: true, ..earlier.clone().extended(count) });
        // One prompt costs the same either way, and a fresh look can mend an earlier mistake.
        let mut ruling = if count > MOST_STATEMENTS { earlier } else { Ruling::default() }.extended(count);
        let conflicts = std::mem::take(&mut ruling.conflicts);
        let mut case = Self { topic, ruling, fallback, rivals: HashMap::new(), is_open: true, is_heard: false };
        conflicts.into_iter().for_each(|pair| case.oppose(pair));
        case
    }

    /// Lists of groups to judge together, each group with the statement that speaks for it.
    fn parts(&mut self, pass: usize, models: &mut LocalModels<'_>) -> Result<Vec<Vec<(usize, usize)>>> {
        let groups = &self.ruling.groups;
        let speakers: Vec<usize> = groups.iter().map(|group| group.medoid(self.topic)).collect();
        let mut parts = if groups.len() <= MOST_STATEMENTS {
            self.is_open = false;
            vec![Vec::from_iter(0..groups.len())]
        } else {
            let texts: Vec<&str> = speakers.iter().map(|&speaker| self.topic.statements[speaker].text).collect();
            cut(models.vectors(&texts)?.view(), MOST_STATEMENTS, pass)
        };
        let is_new = |group: &usize| groups[*group].statements.iter().any(|at| !self.ruling.settled.contains(at));
        parts.retain(|part| part.len() > 1 && part.iter().any(is_new));
        Ok(parts.into_iter().map(|part| part.into_iter().map(|group| (group, speakers[group])).collect()).collect())
    }

    /// Merges only what the reply says plainly. A member that it leaves out, puts in two claims or has opposing its
    /// own claim stays as it was. Merged groups are left empty, so that positions hold until the pass ends.
    fn apply(&mut self, part: &[(usize, usize)], mut found: Vec<Finding>, gazetteer: &Gazetteer) {
        self.is_heard |= !found.is_empty();
        self.ruling.provisional |= found.is_empty();
        let mut claims_of = vec![0; part.len()];
        found.iter().flat_map(|finding| &finding.members).for_each(|&member| claims_of[member] += 1);
        for finding in &mut found {
            let named = finding.members.len();
            finding.members.retain(|member| claims_of[*member] == 1 && !finding.opposes.contains(member));
            if finding.members.len() < named {
                finding.assertion.clear();
            }
        }
        for Finding { members, assertion, opposes } in found {
            let Some(&first) = members.first() else { continue };
            let (kept, speaker) = part[first];
            for &other in opposes.iter().filter(|&&other| claims_of[other] <= 1) {
                self.oppose((speaker, part[other].1));
            }
            let size = self.ruling.groups[kept].statements.len();
            for &member in &members[1..] {
                self.merge(kept, part[member].0);
            }
            let group = &mut self.ruling.groups[kept];
            if group.statements.len() > size {
                group.statements.sort_unstable();
                group.summary = None;
                group.offer_summary(&assertion, self.topic, gazetteer);
            }
        }
    }

    fn oppose(&mut self, (one, other): (usize, usize)) {
        self.ruling.conflicts.push((one, other));
        self.rivals.entry(one).or_default().push(other);
        self.rivals.entry(other).or_default().push(one);
    }

    /// Groups that any reply has opposed stay apart.
    fn merge(&mut self, kept: usize, other: usize) {
        let groups = &mut self.ruling.groups;
        let mut rivals = groups[other].statements.iter().filter_map(|at| self.rivals.get(at)).flatten();
        if rivals.any(|rival| groups[kept].statements.contains(rival)) {
            return;
        }
        let mut moved = std::mem::take(&mut groups[other].statements);
        groups[kept].statements.append(&mut moved);
    }
}

#[cfg(test)]
mod tests {
    use super::super::claims_prompt::findings;
    use super::super::ruling::Group;
    use super::super::topic::Statement;
    use super::*;

    const TEXTS: [&str; 4] =
        ["Guests bring wine.", "Guests often bring wine.", "Guests never bring wine.", "Hosts cook."];

    fn ruled(reply: &str) -> Ruling {
        let statements = TEXTS.map(|text| Statement { text, freq: 1 }).to_vec();
        let topic = Topic { concept: "visiting", culture: "France", statements };
        let mut case = Case::new(&topic, Ruling::default());
        case.apply(&[(0, 0), (1, 1), (2, 2), (3, 3)], findings(reply, 4), &Gazetteer::builtin());
        case.ruling.groups.retain(|group| !group.statements.is_empty());
        case.ruling
    }

    fn groups(reply: &str) -> Vec<Vec<usize>> {
        ruled(reply).groups.into_iter().map(|group| group.statements).collect()
    }

    #[test]
    fn a_sound_reply_is_taken_whole() {
        let ruling = ruled(r#"{"claims": [{"members": [1, 2], "assertion": "Guests bring wine.", "opposes": [3]}]}"#);
        assert_eq!(ruling.groups[0], Group { statements: vec![0, 1], summary: Some("Guests bring wine.".into()) });
        assert_eq!((ruling.groups.len(), ruling.conflicts, ruling.provisional), (3, vec![(0, 2)], false));
    }

    #[test]
    fn dropped_repeated_and_invented_members_stand_alone() {
        assert_eq!(groups(r#"[{"members": [1, 2, 9, 0, -1, 1.5]}]"#), [vec![0, 1], vec![2], vec![3]]);
        assert_eq!(groups(r#"[{"members": [1, 2, 3]}, {"members": [3, 4]}]"#), [vec![0, 1], vec![2], vec![3]]);
        assert_eq!(groups(r#"[{"members": [1, 2, 3], "opposes": [3]}]"#), [vec![0, 1], vec![2], vec![3]]);
    }

    #[test]
    fn a_summary_that_adds_something_is_not_used() {
        let ruling = ruled(r#"[{"members": [1, 2], "assertion": "Guests always bring three bottles of champagne."}]"#);
        assert_eq!(ruling.groups[0], Group::of(vec![0, 1]));
    }
}
