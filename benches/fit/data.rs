//! The labelled statements, and how a clustering of them is scored.

use std::collections::{BTreeMap, BTreeSet};

use folkways_pipeline::matching::{Clustering, Pool, Statement, Summary};

/// How two texts stand to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    Opposed,
    Different,
}

#[derive(Clone)]
pub struct Labelled {
    pub pool: Pool<'static>,
    claim_of: Vec<usize>,
    /// The claims that contradict the claim before them.
    contradicting: BTreeSet<usize>,
}

fn lines(text: &'static str) -> impl Iterator<Item = &'static str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
}

fn statement(concept: &'static str, text: &'static str) -> Statement<'static> {
    Statement { concept, text, freq: 1 }
}

impl Labelled {
    fn empty(culture: &'static str) -> Self {
        Self { pool: Pool { culture, statements: Vec::new() }, claim_of: Vec::new(), contradicting: BTreeSet::new() }
    }
}

/// The training data.
pub fn cultures() -> Vec<Labelled> {
    pools_of(&[include_str!("crawl.txt"), include_str!("statements.txt")])
}

/// Long, loosely related statements, on which no weight is fitted.
pub fn wordy() -> Vec<Labelled> {
    pools_of(&[include_str!("wordy.txt")])
}

/// A pool for each culture of each file.
fn pools_of(files: &[&'static str]) -> Vec<Labelled> {
    let mut all = Vec::new();
    for file in files {
        let (mut pools, mut concept, mut culture) = (BTreeMap::new(), None, "");
        for (claim, line) in lines(file).enumerate() {
            if let Some(header) = line.strip_prefix("# ") {
                (concept, culture) =
                    header.split_once(" | ").map_or((None, header), |(it, culture)| (Some(it), culture));
                continue;
            }
            let open = pools.entry(culture).or_insert_with(|| Labelled::empty(culture));
            open.contradicting.extend(line.starts_with("! ").then_some(claim));
            for wording in line.trim_start_matches("! ").split(" | ") {
                let (concept, text) =
                    concept.map(|it| (it, wording)).or(wording.split_once(": ")).expect("it has a concept");
                open.pool.statements.push(statement(concept, text));
                open.claim_of.push(claim);
            }
        }
        all.extend(pools.into_values());
    }
    all
}

/// Each pair's kind, and its two sentences.
pub fn near_copies() -> Vec<(&'static str, Labelled)> {
    let pair = |line: &'static str| {
        let cells = Vec::from_iter(line.split('\t'));
        let pool =
            Pool { culture: "Chile", statements: cells[2..].iter().map(|text| statement(cells[1], text)).collect() };
        let contradicting = BTreeSet::from_iter(matches!(cells[0], "order" | "amount").then_some(1));
        (cells[0], Labelled { pool, claim_of: vec![0, usize::from(cells[0] != "same")], contradicting })
    };
    lines(include_str!("near-copies.tsv")).map(pair).collect()
}

/// Each summary, and whether it is faithful.
pub fn summaries() -> (Vec<Summary<'static>>, Vec<bool>) {
    let summary = |line: &'static str| {
        let cells = Vec::from_iter(line.split('\t'));
        let members = cells[4..].iter().map(|text| statement(cells[1], text)).collect();
        (Summary { text: cells[3], culture: cells[2], members }, cells[0] == "faithful")
    };
    lines(include_str!("summaries.tsv")).map(summary).unzip()
}

impl Labelled {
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

    /// The F1 of a precision and a recall.
    pub fn f1(self, recall: Self) -> f64 {
        2.0 * self.value() * recall.value() / (self.value() + recall.value()).max(f64::EPSILON)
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
    fn add_pair(&mut self, truth: Relation, together: bool) {
        if together {
            self.precision.count(truth == Relation::Same);
        }
        match truth {
            Relation::Same => self.recall.count(together),
            Relation::Opposed => self.opposites_merged.count(together),
            Relation::Different => {}
        }
    }

    pub fn add(&mut self, truth: &Labelled, clustering: &Clustering) {
        let group_of = clustering.group_of();
        let ordered = |(a, b): (usize, usize)| (group_of[a].min(group_of[b]), group_of[a].max(group_of[b]));
        let conflicts = BTreeSet::from_iter(clustering.conflicts.iter().copied().map(ordered));
        let (mut opposed, mut found, mut right) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (a, b) in truth.pairs() {
            let groups = ordered((a, b));
            self.add_pair(truth.relation((a, b)), groups.0 == groups.1);
            if truth.relation((a, b)) == Relation::Opposed {
                opposed.insert(truth.claim_of[b]);
                if conflicts.contains(&groups) {
                    found.insert(truth.claim_of[b]);
                    right.insert(groups);
                }
            }
        }
        opposed.iter().for_each(|claim| self.conflicts_found.count(found.contains(claim)));
        conflicts.iter().for_each(|link| self.conflicts_right.count(right.contains(link)));
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "F1 {:.3}", self.precision.f1(self.recall))?;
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
