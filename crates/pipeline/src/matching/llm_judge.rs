//! The LLM judge: packs candidate groups into requests, and takes only unambiguous decisions from the replies.

use folkways_core::Result;
use folkways_llm::{LlmClient, Outcome, Request};

use super::candidates::candidate_groups;
use super::linkage::Link;
use super::matcher::{Comparison, Finding};
use super::prompt::{ClaimsPrompt, MAX_STATEMENTS, ReplyClaim, Section, claims, has_claims};
use super::{Probabilities, ordered};

/// The contents of one request: for each candidate group, a comparison's index and indices into its groups.
pub type List = Vec<(usize, Vec<usize>)>;

/// The replies' decisions for one comparison.
#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub findings: Vec<Finding>,
    /// Groups that a reply merged into one claim, with its summary of them.
    pub summaries: Vec<(Vec<usize>, String)>,
    /// For each usable reply, the groups that it saw together.
    pub judged: Vec<Vec<usize>>,
    /// Groups that were listed, and got no usable reply.
    pub unanswered: Vec<usize>,
}

/// Packs candidate groups into requests, by first fit among the last few requests.
pub fn lists(comparisons: &[Comparison<'_>], proposed: &[Vec<Link>]) -> Vec<List> {
    const OPEN_REQUESTS: usize = 4;
    let mut lists = Vec::<List>::new();
    for (at, (Comparison { pool, groups, .. }, links)) in comparisons.iter().zip(proposed).enumerate() {
        for mut part in candidate_groups(links).iter().flat_map(|group| group.parts(MAX_STATEMENTS)) {
            // Sort by concept, so that the prompt names each concept once.
            part.sort_by_key(|&group| pool.statements[groups[group][0]].concept);
            let first = lists.len().saturating_sub(OPEN_REQUESTS);
            match lists[first..].iter_mut().find(|list| size(list) + part.len() <= MAX_STATEMENTS) {
                Some(list) => list.push((at, part)),
                None => lists.push(vec![(at, part)]),
            }
        }
    }
    lists
}

pub fn size(list: &List) -> usize {
    list.iter().map(|(_, groups)| groups.len()).sum()
}

/// A group is shown as its first statement.
pub fn sections<'a>(comparisons: &[Comparison<'a>], list: &List) -> Vec<Section<'a>> {
    let section = |(at, groups): &(usize, Vec<usize>)| {
        let comparison = &comparisons[*at];
        (comparison.pool, groups.iter().map(|&group| comparison.groups[group][0]).collect())
    };
    list.iter().map(section).collect()
}

/// An answer for each comparison.
pub fn ask(
    prompt: &ClaimsPrompt,
    client: &mut LlmClient<'_>,
    label: &str,
    comparisons: &[Comparison<'_>],
    lists: Vec<List>,
) -> Result<Vec<Answer>> {
    let mut answers = vec![Answer::default(); comparisons.len()];
    let mut due = Vec::from_iter(lists.into_iter().map(|list| (list, 0)));
    for is_last_try in [false, true] {
        let request =
            |(list, sample): &(List, u32)| Request { sample: *sample, ..prompt.request(&sections(comparisons, list)) };
        let outcomes = client.ask_while_parsable(label, due.iter().map(request), &has_claims)?;
        for ((mut list, _), outcome) in std::mem::take(&mut due).into_iter().zip(outcomes) {
            let (found, was_answered) = match &outcome {
                Some(Outcome::Answered { text, .. }) => (claims(text, size(&list)), true),
                _ => (Vec::new(), false),
            };
            let may_retry = !is_last_try && (was_answered || matches!(outcome, Some(Outcome::Refused)));
            if !found.is_empty() {
                record(&list, found, &mut answers);
            } else if may_retry && list.len() > 1 {
                // Retry in halves: one statement can get a whole request refused, and a shorter reply is less often cut
                // off.
                due.push((list.split_off(list.len() / 2), 0));
                due.push((list, 0));
            } else if may_retry && was_answered && prompt.may_vary {
                due.push((list, 1));
            } else {
                list.into_iter().for_each(|(at, groups)| answers[at].unanswered.extend(groups));
            }
        }
    }
    Ok(answers)
}

/// Records a reply's findings. A member that is omitted, is in two claims or opposes its own claim is not merged. Links
/// across cultures are ignored.
fn record(list: &List, found: Vec<ReplyClaim>, answers: &mut [Answer]) {
    let listed = Vec::from_iter(list.iter().flat_map(|(at, groups)| groups.iter().map(move |&group| (*at, group))));
    let mut claims_of = vec![0; listed.len()];
    found.iter().flat_map(|claim| &claim.members).for_each(|&member| claims_of[member] += 1);
    for culture in listed.chunk_by(|a, b| a.0 == b.0) {
        let (at, answer) = (culture[0].0, &mut answers[culture[0].0]);
        answer.judged.push(culture.iter().map(|item| item.1).collect());
        let group = |number: &usize| (listed[*number].0 == at && claims_of[*number] <= 1).then_some(listed[*number].1);
        for ReplyClaim { members, assertion, opposes } in &found {
            let joined = Vec::from_iter(members.iter().filter(|member| !opposes.contains(member)).filter_map(group));
            for (place, &a) in joined.iter().enumerate() {
                let same = joined[..place].iter().map(|&b| (b, Probabilities::SAME));
                let related = same.chain(opposes.iter().filter_map(group).map(|b| (b, Probabilities::OPPOSED)));
                answer.findings.extend(related.map(|(b, chances)| Finding { pair: ordered(a, b), chances }));
            }
            if joined.len() == members.len() && joined.len() > 1 {
                answer.summaries.push((joined, assertion.clone()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pairs that a reply on three statements of one culture and two of another joins and opposes in the first.
    fn read(reply: &str) -> ([Vec<(usize, usize)>; 2], Answer) {
        let mut answers = [Answer::default(), Answer::default()];
        record(&vec![(0, vec![0, 1, 2]), (1, vec![7, 8])], claims(reply, 5), &mut answers);
        let [first, _] = answers;
        let with = |chances| first.findings.iter().filter(|it| it.chances == chances).map(|it| it.pair).collect();
        ([with(Probabilities::SAME), with(Probabilities::OPPOSED)], first)
    }

    #[test]
    fn a_sound_reply_is_taken_whole() {
        let (pairs, answer) = read(r#"{"claims": [{"members": [1, 2], "assertion": "Wine.", "opposes": [3]}]}"#);
        assert_eq!(pairs, [vec![(0, 1)], vec![(0, 2), (1, 2)]]);
        assert_eq!((answer.summaries, answer.judged), (vec![(vec![0, 1], "Wine.".into())], vec![vec![0, 1, 2]]));
    }

    #[test]
    fn repeated_invented_and_foreign_members_join_nothing() {
        for reply in [
            r#"[{"members": [1, 2, 9, 0, -1, 1.5]}]"#,
            r#"[{"members": [1, 2, 3]}, {"members": [3]}]"#,
            r#"[{"members": [1, 2, 3], "opposes": [3]}]"#,
            r#"[{"members": [1, 2, 4], "opposes": [5]}]"#,
        ] {
            assert_eq!(read(reply).0[0], [(0, 1)], "{reply}");
        }
        let (pairs, answer) = read(r#"[{"members": [1, 2, 4], "assertion": "Of two cultures.", "opposes": [5]}]"#);
        assert!(pairs[1].is_empty() && answer.summaries.is_empty());
    }
}
