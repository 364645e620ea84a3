//! One topic before the local judge: which pairs to read next, and what the readings add up to.
//!
//! A small topic has its likeliest pairs read at once, and each pair is then weighed in the light of the others.
//! A large one grows its groups in rounds, reading only the central members of groups that lie close together.

use std::collections::BTreeMap;

use ndarray::{Array2, Axis};

use super::linkage::{Average, FORBIDDEN, Link, agglomerate, labels, tidy};
use super::neighbours::Search;
use super::pairs::{Pair, Prepared, ordered};
use super::topic::Partition;
use super::weights::{Chances, Feature, Weights};

/// A pair is not worth reading if its vectors and words give it less chance than this of agreeing or conflicting.
const WORTH_READING: f32 = 0.05;
/// How many of its likeliest pairs each statement of a small topic has read before any other.
const OWN_CASES: usize = 3;
/// How many pairs of members speak for two groups of a large topic.
const WITNESSES: usize = 3;
/// How far negation moves a group from its near copies, which would otherwise use up the readings that join it.
const LEAN: f32 = 0.3;
const MOST_ROUNDS: usize = 12;
/// A chance of contradiction that keeps two statements apart, whatever the rest of their groups say.
const VETO: f32 = 0.9;

/// What is known of a pair by itself.
#[derive(Debug, Clone, Copy, Default)]
struct Evidence {
    chances: Chances,
    /// The NLI model's own chance of a contradiction, if it read the pair.
    contradiction: Option<f32>,
}

pub struct Hearing<'a> {
    weights: &'a Weights,
    topic: &'a Prepared,
    read: BTreeMap<Pair, Evidence>,
    /// The groups of a large topic so far.
    groups: Vec<Vec<usize>>,
    pairs_left: usize,
    round: usize,
}

impl<'a> Hearing<'a> {
    /// A hearing that reads at most `pairs` pairs.
    pub fn new(weights: &'a Weights, topic: &'a Prepared, pairs: usize) -> Self {
        let groups = (0..topic.size()).map(|statement| vec![statement]).collect();
        Self { weights, topic, read: BTreeMap::new(), groups, pairs_left: pairs, round: 0 }
    }

    fn is_small(&self) -> bool {
        self.topic.size() <= self.weights.thresholds.small_topic
    }

    fn all_pairs(&self) -> impl Iterator<Item = Pair> + use<> {
        (0..self.topic.size()).flat_map(|b| (0..b).map(move |a| (a, b)))
    }

    fn unread(&self, pair: Pair) -> Chances {
        self.weights.unread.chances(&self.topic.unread_features(pair))
    }

    /// The pairs to read next. None means that the hearing is over.
    pub fn ask(&mut self) -> Vec<Pair> {
        let mut asked = Vec::new();
        while asked.is_empty() && self.pairs_left > 0 && self.round < if self.is_small() { 1 } else { MOST_ROUNDS } {
            self.round += 1;
            let (cases, allowance, own) = if self.is_small() {
                (self.all_pairs().map(|pair| vec![pair]).collect(), self.pairs_left, OWN_CASES)
            } else {
                // Half is kept back for the groups that this round will form.
                (self.between_near_groups(), (self.pairs_left / 2).max(WITNESSES).min(self.pairs_left), 1)
            };
            for case in self.in_turn(cases, own) {
                if asked.len() + case.len() <= allowance {
                    asked.extend(case);
                }
            }
        }
        self.pairs_left -= asked.len();
        asked
    }

    /// The cases worth reading, likeliest first. A case is the pairs to read between two groups.
    /// Each group's `own` likeliest go before the rest, or one dense claim would use up the readings.
    fn in_turn(&self, cases: Vec<Vec<Pair>>, own: usize) -> impl Iterator<Item = Vec<Pair>> + use<> {
        let promise = |case: &[Pair]| case.iter().map(|&pair| self.unread(pair).related()).fold(0.0, f32::max);
        let mut cases: Vec<_> = cases.into_iter().map(|case| (promise(&case), case)).collect();
        cases.retain(|case| case.0 >= WORTH_READING);
        cases.sort_by(|x, y| y.0.total_cmp(&x.0));
        let group_of = labels(&self.groups);
        let mut turns = vec![0; self.groups.len()];
        let (first, rest): (Vec<_>, Vec<_>) = cases.into_iter().map(|(_, case)| case).partition(|case| {
            let (a, b) = (group_of[case[0].0], group_of[case[0].1]);
            turns[a] += 1;
            turns[b] += 1;
            turns[a].min(turns[b]) <= own
        });
        first.into_iter().chain(rest)
    }

    /// For each two groups that lie close together, the pairs of central members that they still need read.
    fn between_near_groups(&self) -> Vec<Vec<Pair>> {
        let vectors = &self.topic.vectors;
        let mut centres = Array2::<f32>::zeros((self.groups.len(), vectors.ncols() + 1));
        let mut central = Vec::new();
        for (group, row) in self.groups.iter().zip(centres.rows_mut()) {
            let (mut lean, mut centre) = row.split_at(Axis(0), 1);
            let negative = group.iter().filter(|&&member| self.topic.gists[member].negative).count();
            lean.fill(LEAN * (2.0 * negative as f32 / group.len() as f32 - 1.0));
            group.iter().for_each(|&member| centre += &vectors.row(member));
            centre /= centre.dot(&centre).sqrt().max(f32::EPSILON);
            let mut members: Vec<_> = group.iter().map(|&member| (vectors.row(member).dot(&centre), member)).collect();
            members.sort_by(|x, y| y.0.total_cmp(&x.0));
            central.push(members);
        }
        let known = between(&self.groups, self.read_chances());
        let near = Search::new(centres.view(), self.round + 1, f32::MIN).pairs();
        let cases = near.into_iter().map(|(a, b)| {
            let needed = witnesses(&self.groups, (a, b)).saturating_sub(known.get(&(a, b)).map_or(0, Vec::len));
            let ranks = [(0, 0), (1, 1), (2, 2), (0, 1), (1, 0), (0, 2), (2, 0)].into_iter();
            let pairs = ranks.filter_map(|(x, y)| Some(ordered(central[a].get(x)?.1, central[b].get(y)?.1)));
            pairs.filter(|pair| !self.read.contains_key(pair)).take(needed).collect()
        });
        cases.collect()
    }

    fn read_chances(&self) -> impl Iterator<Item = (Pair, Chances)> {
        self.read.iter().map(|(&pair, evidence)| (pair, evidence.chances))
    }

    /// Takes in the readings of the pairs that [`Self::ask`] named.
    pub fn record(&mut self, readings: impl Iterator<Item = (Pair, [[f32; 3]; 2])>) {
        for (pair, both) in readings {
            let chances = self.weights.read.chances(&self.topic.read_features(pair, both));
            let contradiction = Some((both[0][0].exp() + both[1][0].exp()) / 2.0);
            self.read.insert(pair, Evidence { chances, contradiction });
        }
        if self.is_small() {
            return;
        }
        let known = between(&self.groups, self.read_chances());
        let link = |((a, b), chances): (Pair, Vec<Chances>)| {
            let sum: f64 = chances.iter().copied().map(affinity).sum();
            Link { a, b, affinity: sum / chances.len().max(witnesses(&self.groups, (a, b))) as f64 }
        };
        let links: Vec<_> = known.into_iter().map(link).collect();
        let average = Average::Linked { at_least: WITNESSES };
        let joined = agglomerate(self.groups.len(), &links, average, self.weights.thresholds.same_in_rounds);
        let members = |parts: Vec<usize>| parts.into_iter().flat_map(|part| &self.groups[part]).copied().collect();
        self.groups = tidy(joined.into_iter().map(members).collect());
    }

    /// Each pair of a small topic, with what its two statements have in common towards the others.
    pub fn context_features(&self) -> Vec<(Pair, Vec<Feature>)> {
        let size = self.topic.size();
        let mut evidence = Array2::<Evidence>::default((size, size));
        let mut cosines = Array2::<f32>::zeros((size, size));
        for (a, b) in self.all_pairs() {
            let unread = || Evidence { chances: self.unread((a, b)), contradiction: None };
            evidence[[a, b]] = self.read.get(&(a, b)).copied().unwrap_or_else(unread);
            evidence[[b, a]] = evidence[[a, b]];
            cosines[[a, b]] = self.topic.cosine((a, b));
            cosines[[b, a]] = cosines[[a, b]];
        }
        self.all_pairs().map(|pair| (pair, in_context(&evidence, &cosines, pair))).collect()
    }

    /// The claims and their conflicts.
    pub fn verdict(&self) -> Partition {
        let thresholds = self.weights.thresholds;
        let (groups, chances): (_, Vec<_>) = if self.is_small() {
            let weigh = |(pair, features): (Pair, Vec<Feature>)| (pair, self.weights.context.chances(&features));
            let chances: Vec<_> = self.context_features().into_iter().map(weigh).collect();
            let link = |&((a, b), chances): &(Pair, Chances)| {
                // Vectors alone never speak for a merge.
                let most = if self.read.contains_key(&(a, b)) { 1.0 } else { thresholds.same_claim * 0.99 };
                Link { a, b, affinity: affinity(chances).min(most) }
            };
            let links: Vec<_> = chances.iter().map(link).collect();
            (agglomerate(self.topic.size(), &links, Average::AllPairs, thresholds.same_claim), chances)
        } else {
            (self.groups.clone(), self.read_chances().collect())
        };
        let read = between(&groups, self.read_chances());
        let conflicts = between(&groups, chances.into_iter()).into_iter().filter(|(pair, chances)| {
            let opposed: f32 = chances.iter().map(|chances| chances.opposed).sum();
            let mean = f64::from(opposed) / chances.len().max(witnesses(&groups, *pair)) as f64;
            read.contains_key(pair) && mean >= thresholds.conflict
        });
        Partition { conflicts: conflicts.map(|(pair, _)| pair).collect(), groups }
    }
}

fn affinity(chances: Chances) -> f64 {
    if chances.opposed >= VETO { FORBIDDEN } else { chances.same.into() }
}

/// How many pairs must speak for two groups. A mistake about a small group costs little, so it needs few.
fn witnesses(groups: &[Vec<usize>], (a, b): Pair) -> usize {
    WITNESSES.min(groups[a].len()).min(groups[b].len())
}

/// The chances of pairs of statements, gathered by the two groups that they connect.
fn between(groups: &[Vec<usize>], pairs: impl Iterator<Item = (Pair, Chances)>) -> BTreeMap<Pair, Vec<Chances>> {
    let group_of = labels(groups);
    let mut gathered = BTreeMap::<Pair, Vec<Chances>>::new();
    for ((a, b), chances) in pairs.filter(|((a, b), _)| group_of[*a] != group_of[*b]) {
        gathered.entry(ordered(group_of[a], group_of[b])).or_default().push(chances);
    }
    gathered
}

/// Statements of one claim agree with the same others and contradict the same others.
fn in_context(evidence: &Array2<Evidence>, cosines: &Array2<f32>, (a, b): Pair) -> Vec<Feature> {
    let others = || (0..evidence.nrows()).filter(move |&other| other != a && other != b);
    let strongest = |path: fn(Chances, Chances) -> f32| {
        others().map(|other| path(evidence[[a, other]].chances, evidence[[b, other]].chances)).fold(0.0, f32::max)
    };
    // The mean is drawn towards 0 when there are few others to go by.
    let mean = |values: &mut dyn Iterator<Item = f32>| {
        let (sum, count) = values.fold((0.0, 1.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / count
    };
    let mut contradiction_gaps = others().filter_map(|other| {
        Some((evidence[[a, other]].contradiction? - evidence[[b, other]].contradiction?).abs() - 0.3)
    });
    let mut cosine_gaps = others().map(|other| (cosines[[a, other]] - cosines[[b, other]]).abs() - 0.15);
    let mut backdrop = others().map(|other| (cosines[[a, other]] + cosines[[b, other]]) / 2.0 - 0.25);
    let [behind_a, behind_b] =
        [a, b].map(|own| others().map(|other| cosines[[own, other]] - cosines[[a, b]]).fold(0.0, f32::max));
    let Evidence { chances, contradiction } = evidence[[a, b]];
    let odds = |chance: f32| (chance.max(1e-4) / (1.0 - chances.related()).max(1e-4)).ln() / 3.0;
    vec![
        ("bias", 1.0),
        ("odds of same", odds(chances.same)),
        ("odds of opposed", odds(chances.opposed)),
        ("unread", contradiction.is_none().into()),
        ("cosine", cosines[[a, b]]),
        ("few others", 2.0 / evidence.nrows() as f32),
        ("both agree with another", strongest(|x, y| x.same * y.same)),
        ("both oppose another", strongest(|x, y| x.opposed * y.opposed)),
        ("they differ over another", strongest(|x, y| (x.same * y.opposed).max(x.opposed * y.same))),
        ("one is related to another", strongest(|x, y| (x.related() - y.related()).abs())),
        ("gap in contradictions", mean(&mut contradiction_gaps)),
        ("gap in cosines", mean(&mut cosine_gaps)),
        ("cosine with others", mean(&mut backdrop)),
        ("less behind the nearest", behind_a.min(behind_b)),
        ("more behind the nearest", behind_a.max(behind_b)),
    ]
}
