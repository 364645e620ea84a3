//! The labelled statements and names, and how a grouping of them is scored.

use std::collections::BTreeSet;

use folkways::unstable::topic::{Partition, Statement, Topic};
use rand::Rng;

/// How two texts stand to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    Opposed,
    Different,
}

#[derive(Clone)]
pub struct LabelledTopic {
    pub topic: Topic<'static>,
    claim_of: Vec<usize>,
    /// The claims that contradict the claim before them.
    contradicting: BTreeSet<usize>,
}

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}

/// Each name with the number of its concept, sorted.
pub fn names() -> Vec<(&'static str, usize)> {
    let concepts = lines(include_str!("concepts.txt")).enumerate();
    let mut names: Vec<_> =
        concepts.flat_map(|(concept, line)| line.split(" | ").map(move |name| (name, concept))).collect();
    names.sort_unstable();
    names
}

pub fn topics() -> Vec<LabelledTopic> {
    let mut topics = Vec::new();
    for (claim, line) in lines(include_str!("statements.txt")).enumerate() {
        if let Some((concept, culture)) = line.strip_prefix("# ").and_then(|header| header.split_once(" | ")) {
            let topic = Topic { concept, culture, statements: Vec::new() };
            topics.push(LabelledTopic { topic, claim_of: Vec::new(), contradicting: BTreeSet::new() });
            continue;
        }
        let open = topics.last_mut().expect("statements.txt begins with a topic");
        if line.starts_with("! ") {
            open.contradicting.insert(claim);
        }
        for text in line.trim_start_matches("! ").split(" | ") {
            open.topic.statements.push(Statement { text, freq: 1 });
            open.claim_of.push(claim);
        }
    }
    topics
}

impl LabelledTopic {
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        (0..self.claim_of.len()).flat_map(|b| (0..b).map(move |a| (a, b)))
    }

    pub fn relation(&self, (a, b): (usize, usize)) -> Relation {
        let (a, b) = (self.claim_of[a], self.claim_of[b]);
        match a.abs_diff(b) {
            0 => Relation::Same,
            1 if self.contradicting.contains(&a.max(b)) => Relation::Opposed,
            _ => Relation::Different,
        }
    }

    /// About half of the topic. Most topics of a crawl are that small.
    pub fn sample(&self, rng: &mut impl Rng) -> Self {
        let kept =
            self.topic.statements.iter().copied().zip(self.claim_of.iter().copied()).filter(|_| rng.gen_bool(0.45));
        let (statements, claim_of) = kept.unzip();
        Self { topic: Topic { statements, ..self.topic }, claim_of, contradicting: self.contradicting.clone() }
    }
}

/// So many of so many.
#[derive(Debug, Clone, Copy, Default)]
pub struct Share(u32, u32);

impl Share {
    pub fn count(&mut self, hit: bool) {
        *self = Self(self.0 + u32::from(hit), self.1 + 1);
    }

    pub fn value(self) -> f64 {
        f64::from(self.0) / f64::from(self.1.max(1))
    }

    /// The F-score of a precision and a recall. A `beta` below 1 favours precision.
    pub fn f_score(self, recall: Self, beta: f64) -> f64 {
        let (precision, recall, weight) = (self.value(), recall.value(), beta * beta);
        (1.0 + weight) * precision * recall / (weight * precision + recall).max(f64::EPSILON)
    }
}

/// The first three count pairs of texts, the last two pairs of claims.
#[derive(Debug, Clone, Copy, Default)]
pub struct Score {
    pub precision: Share,
    pub recall: Share,
    pub opposites_merged: Share,
    pub conflicts_found: Share,
    pub conflicts_right: Share,
}

impl Score {
    pub fn add_pair(&mut self, truth: Relation, together: bool) {
        if together {
            self.precision.count(truth == Relation::Same);
        }
        match truth {
            Relation::Same => self.recall.count(together),
            Relation::Opposed => self.opposites_merged.count(together),
            Relation::Different => {}
        }
    }

    pub fn add_topic(&mut self, truth: &LabelledTopic, partition: &Partition) {
        let group_of =
            |statement| partition.groups.iter().position(|group| group.contains(&statement)).expect("none is lost");
        let (mut opposed, mut found, mut right) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (a, b) in truth.pairs() {
            let groups = (group_of(a).min(group_of(b)), group_of(a).max(group_of(b)));
            self.add_pair(truth.relation((a, b)), groups.0 == groups.1);
            if truth.relation((a, b)) == Relation::Opposed {
                opposed.insert(truth.claim_of[b]);
                if partition.conflicts.contains(&groups) {
                    found.insert(truth.claim_of[b]);
                    right.insert(groups);
                }
            }
        }
        opposed.iter().for_each(|claim| self.conflicts_found.count(found.contains(claim)));
        partition.conflicts.iter().for_each(|link| self.conflicts_right.count(right.contains(link)));
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "F1 {:.3}", self.precision.f_score(self.recall, 1.0))?;
        let shares = [
            ("precision", self.precision),
            ("recall", self.recall),
            ("opposites merged", self.opposites_merged),
            ("conflicts found", self.conflicts_found),
            ("conflicts right", self.conflicts_right),
        ];
        let mut counted = shares.into_iter().filter(|(_, share)| share.1 > 0);
        counted.try_for_each(|(name, share)| write!(f, ", {name} {:.3}", share.value()))
    }
}
