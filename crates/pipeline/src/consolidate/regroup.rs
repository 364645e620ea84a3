//! Holds claims to what reviewers have joined and split: in each consolidation, and at once in the stored claims.

mod stored;

use std::collections::HashMap;

use folkways_core::{FastSet, Id, Result};
use folkways_store::Store;
use folkways_store::regroupings::{RecordedRegrouping, Regrouping};
pub use stored::{apply, apply_unless_busy};

use super::evidence::{Evidence, RowsOf};
use crate::matching::{Clustering, Group, State};

/// Members that must share a claim, or two sets of members that must not.
struct Rule {
    joins: bool,
    sides: Regrouping,
}

impl Rule {
    fn members(&self) -> impl Iterator<Item = Id> {
        self.sides.staying.iter().chain(&self.sides.moving).copied()
    }

    /// Whether it has members of both sides of `other`.
    fn spans(&self, other: &Self) -> bool {
        [&other.sides.staying, &other.sides.moving].iter().all(|side| self.members().any(|id| side.contains(&id)))
    }
}

/// The regroupings that stand, in order. Where two disagree about some members, the later one holds for those.
fn standing_rules(recorded: &[RecordedRegrouping]) -> Vec<Rule> {
    let (mut rules, mut undone_joins) = (Vec::<Rule>::new(), Vec::<&Regrouping>::new());
    for RecordedRegrouping { regrouping, joins, is_undone, .. } in recorded {
        if *is_undone {
            undone_joins.extend(joins.then_some(regrouping));
            continue;
        }
        let mut later = Rule { joins: *joins, sides: Regrouping { before: Vec::new(), ..regrouping.clone() } };
        // A side may have had members only through a join that has since been undone.
        for side in [&mut later.sides.staying, &mut later.sides.moving].into_iter().filter(|_| *joins) {
            for undone in &undone_joins {
                let was_joined = undone.staying.iter().any(|id| side.contains(id));
                side.retain(|id| !was_joined || !undone.moving.contains(id));
            }
        }
        for earlier in rules.iter_mut().filter(|earlier| earlier.joins != later.joins) {
            if later.joins && later.spans(earlier) {
                earlier.sides.staying.retain(|&id| later.members().all(|joined| joined != id));
            } else if earlier.joins && earlier.spans(&later) {
                for side in [&mut earlier.sides.staying, &mut earlier.sides.moving] {
                    side.retain(|id| !later.sides.moving.contains(id));
                }
            }
        }
        rules.push(later);
    }
    rules
}

/// Overrules a judge's `clusterings`.
pub(super) fn overrule(
    store: &Store,
    evidence: &Evidence,
    rows_of: &[RowsOf],
    clusterings: &mut [Clustering],
) -> Result<()> {
    let rules = standing_rules(&store.review().regroupings()?);
    let ruled = FastSet::from_iter(rules.iter().flat_map(Rule::members));
    for (rows_of, clustering) in rows_of.iter().zip(clusterings).filter(|_| !ruled.is_empty()) {
        let placed =
            rows_of.iter().enumerate().flat_map(|(at, rows)| rows.iter().map(move |&row| (evidence.rows[row].id, at)));
        let statement_of = HashMap::<Id, usize>::from_iter(placed.filter(|(id, _)| ruled.contains(id)));
        let statements = |side: &[Id]| Vec::from_iter(side.iter().filter_map(|id| statement_of.get(id).copied()));
        for Rule { joins, sides } in &rules {
            let (staying, moving) = (statements(&sides.staying), statements(&sides.moving));
            match joins {
                true => join(&mut clustering.groups, &[staying, moving].concat()),
                false => split(&mut clustering.groups, &staying, &moving),
            }
        }
    }
    Ok(())
}

fn join(groups: &mut Vec<Group>, statements: &[usize]) {
    let Some(first) = statements.first() else { return };
    let joins = |group: &mut Group| {
        !group.statements.contains(first) && group.statements.iter().any(|at| statements.contains(at))
    };
    let joining = Vec::from_iter(groups.extract_if(.., joins));
    let Some(kept) = groups.iter_mut().find(|group| group.statements.contains(first)) else { return };
    for group in joining {
        kept.statements.extend(group.statements);
        kept.state = kept.state.max(group.state);
    }
}

fn split(groups: &mut Vec<Group>, staying: &[usize], moving: &[usize]) {
    let stays = |at: &usize| staying.contains(at) && !moving.contains(at);
    let mixed = groups.iter_mut().filter(|group| !moving.is_empty() && group.statements.iter().any(stays));
    let moved = Vec::from_iter(mixed.flat_map(|group| group.statements.extract_if(.., |at| moving.contains(at))));
    groups.extend((!moved.is_empty()).then(|| Group::new(moved, State::Settled)));
}
