//! What has been decided about one topic, by a judge now or by the last consolidation.

use std::collections::BTreeSet;

use super::topic::{Partition, Statement, Topic};
use super::wording::{medoid, says_only};
use crate::knowledge::{Gazetteer, one_line};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ruling {
    pub groups: Vec<Group>,
    /// Pairs of statements that contradict each other. They stand for their groups, which may yet grow.
    pub conflicts: Vec<(usize, usize)>,
    /// The chat model's word is missing for some of it, so the next consolidation asks again.
    pub provisional: bool,
    /// Even so, what the last consolidation ruled on these statements stands.
    pub settled: BTreeSet<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Group {
    /// Positions in the topic's statements.
    pub statements: Vec<usize>,
    /// A model's sentence that has passed the check. Without one, the medoid stands.
    pub summary: Option<String>,
}

impl Group {
    pub fn of(statements: Vec<usize>) -> Self {
        Self { statements, summary: None }
    }

    pub fn medoid(&self, topic: &Topic<'_>) -> usize {
        match self.statements[..] {
            [only] => only,
            _ => self.statements[medoid(&self.members(topic))],
        }
    }

    pub fn members<'a>(&self, topic: &Topic<'a>) -> Vec<Statement<'a>> {
        self.statements.iter().map(|&at| topic.statements[at]).collect()
    }

    /// Takes a model's sentence, unless it says more than the members do.
    pub fn offer_summary(&mut self, summary: &str, topic: &Topic<'_>, gazetteer: &Gazetteer) {
        let (summary, members) =
            (one_line(summary), Vec::from_iter(self.members(topic).iter().map(|member| member.text)));
        if summary.contains(' ') && says_only(&summary, &members, topic.concept, topic.culture, gazetteer) {
            self.summary = Some(summary);
        }
    }
}

impl Ruling {
    pub fn is_provisional_for(&self, group: &Group) -> bool {
        self.provisional && !group.statements.iter().all(|statement| self.settled.contains(statement))
    }

    /// This earlier ruling, with each of `count` statements that it lacks standing alone.
    pub fn extended(mut self, count: usize) -> Self {
        self.settled = self.groups.iter().flat_map(|group| group.statements.iter().copied()).collect();
        self.groups.extend((0..count).filter(|at| !self.settled.contains(at)).map(|at| Group::of(vec![at])));
        if self.settled.len() == count {
            // Topics have been joined or have lost statements, so what was ruled apart was never compared.
            self.settled.clear();
        }
        self
    }

    /// For each of `count` statements, its group's position.
    pub fn group_of(&self, count: usize) -> Vec<usize> {
        let mut group_of = vec![0; count];
        for (at, group) in self.groups.iter().enumerate() {
            group.statements.iter().for_each(|&statement| group_of[statement] = at);
        }
        group_of
    }
}

impl From<Partition> for Ruling {
    fn from(Partition { groups, conflicts }: Partition) -> Self {
        let conflicts = conflicts.into_iter().map(|(a, b)| (groups[a][0], groups[b][0])).collect();
        Self { groups: groups.into_iter().map(Group::of).collect(), conflicts, ..Self::default() }
    }
}
