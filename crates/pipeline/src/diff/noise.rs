//! How much the same model would change if it were asked again, from the old run's own samples.
//!
//! The verdict rests on split halves, which need no extrapolation. One half of the old replies to a question stands
//! for the old run. The other half stands for the same model asked again, and is set beside as many new replies.
//! Every way of choosing them is averaged exactly, so nothing is drawn at random.

use std::collections::BTreeMap;

use folkways_core::setting::SAMPLES;
use folkways_html::percent;
use serde::Serialize;

use super::questions::{Question, Reply};

/// With fewer of either, no verdict is given.
const MIN_QUESTIONS: usize = 3;
const MIN_CLAIMS: usize = 10;
/// A smaller excess than this may come from the judge, which matches claims across datasets and not within one.
const MAX_TOKENS: f64 = 0.02;

type Replies = BTreeMap<Question, Vec<Reply>>;

/// The observed change beside what sampling alone gives.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Noise {
    /// Whether the change is more than sampling gives.
    pub verdict: NoiseVerdict,
    /// The verdict and its grounds in a sentence or two, or why there is none.
    pub explanation: String,
    /// What a whole second run of the old model would lose. It needs questions that were asked twice or more.
    pub rerun: Option<Rerun>,
    /// How many questions the verdict rests on: those with two old replies or more, and a new one.
    pub questions: u64,
    /// The claims in half of the old replies that other replies do not repeat.
    pub lost: Option<Churn>,
    /// The claims in those other replies that the half did not have.
    pub gained: Option<Churn>,
}

/// Whether a change is more than sampling noise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoiseVerdict {
    /// The new run loses or gains more than the old model would.
    Beyond,
    /// The old model, asked again, could differ as much.
    Within,
    /// The samples cannot tell.
    Unknown,
}

/// The share of the old claims that the same model would not say again in a run of the same size.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Rerun {
    /// The estimate, from 0 to 1. As many claims again would be added.
    pub share: f64,
    /// Good and Turing's upper bound: the share that only one reply said.
    pub at_most: f64,
    /// The claims that these are shares of: those from questions that were asked twice or more.
    pub claims: u64,
}

/// A share of claims, for the old model against itself and for the new run, at equal numbers of replies.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Churn {
    /// For the old run's other half.
    pub same_model: f64,
    /// For the new run.
    pub observed: f64,
    /// By how much `observed` may exceed `same_model` and still be noise.
    pub margin: f64,
}

impl Churn {
    /// Whether the new run's share is more than sampling explains.
    pub fn is_beyond(&self) -> bool {
        self.observed > self.same_model + self.margin
    }

    /// Questions are the independent units: the claims of one reply come together.
    fn of(questions: &[[Tally; 2]]) -> Self {
        let [same_model, observed] = [0, 1].map(|run| {
            let (part, whole) =
                questions.iter().fold((0.0, 0.0), |sum, one| (sum.0 + one[run].part, sum.1 + one[run].whole));
            Tally { part, whole }
        });
        let influence = |own: Tally, all: Tally| (own.part - all.share() * own.whole) / all.whole.max(f64::EPSILON);
        let squares = questions.iter().map(|one| (influence(one[1], observed) - influence(one[0], same_model)).powi(2));
        let freedom = questions.len() as f64 - 1.0;
        let error = (squares.sum::<f64>() * (freedom + 1.0) / freedom).sqrt();
        Self {
            same_model: same_model.share(),
            observed: observed.share(),
            margin: student(freedom) * error + MAX_TOKENS,
        }
    }
}

/// An expected number of claims, out of an expected number.
#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    part: f64,
    whole: f64,
}

impl Tally {
    /// Counts a claim that is `among` the whole with some chance, and `in_part` with a smaller one.
    fn add(&mut self, in_part: f64, among: f64) {
        self.part += in_part;
        self.whole += among;
    }

    fn share(self) -> f64 {
        self.part / self.whole.max(f64::EPSILON)
    }
}

/// The 97.5% quantile of Student's t, by Cornish and Fisher's series.
fn student(freedom: f64) -> f64 {
    [1.96, 2.372, 2.823, 2.556, 1.59].iter().rev().fold(0.0, |sum, term| sum / freedom + term)
}

/// The chance that `drawn` of `replies` leave out all the `said` that hold a claim.
fn missed(replies: usize, said: usize, drawn: usize) -> f64 {
    (0..drawn).map(|at| replies.saturating_sub(said + at) as f64 / (replies - at) as f64).product()
}

/// How many replies say each claim, when a reply that says `claim` says all of `meaning(claim)`.
fn times_said(replies: &[Reply], meaning: impl Fn(usize) -> Vec<usize>) -> BTreeMap<usize, usize> {
    let mut times = BTreeMap::new();
    for reply in replies {
        let mut said = Vec::from_iter(reply.iter().flat_map(|&claim| meaning(claim)));
        said.sort_unstable();
        said.dedup();
        said.into_iter().for_each(|claim| *times.entry(claim).or_default() += 1);
    }
    times
}

/// For a claim of the old dataset and for one of the new, the claims of the other that it is kept as.
pub struct Partners<'a> {
    pub of_old: &'a dyn Fn(usize) -> Vec<usize>,
    pub of_new: &'a dyn Fn(usize) -> Vec<usize>,
}

/// What one question loses and what it gains, each for the old model and then for the new run.
fn halves(old: &[Reply], new: &[Reply], partners: &Partners<'_>) -> [[Tally; 2]; 2] {
    let again = (old.len() / 2).min(new.len());
    let first = old.len() - again;
    let (mut lost, mut gained) = ([Tally::default(); 2], [Tally::default(); 2]);
    let count = |times: &BTreeMap<usize, usize>, claim| times.get(&claim).copied().unwrap_or(0);

    let repeated = times_said(new, partners.of_new);
    for (claim, said) in times_said(old, |claim| vec![claim]) {
        // The halves hold every reply between them, so a claim that one lacks is in the other.
        let [not_in_first, not_again] = [first, again].map(|drawn| missed(old.len(), said, drawn));
        let in_first = 1.0 - not_in_first;
        lost[0].add(not_again, in_first);
        lost[1].add(in_first * missed(new.len(), count(&repeated, claim), again), in_first);
        gained[0].add(not_in_first, 1.0 - not_again);
    }
    let known = times_said(old, partners.of_old);
    for (claim, said) in times_said(new, |claim| vec![claim]) {
        let in_new = 1.0 - missed(new.len(), said, again);
        gained[1].add(in_new * missed(old.len(), count(&known, claim), first), in_new);
    }
    [lost, gained]
}

/// A second run would miss as many claims as it would find anew, and the claims said once and twice tell how many
/// that is: they give what the last two replies added, and further replies add less by the same power law.
fn rerun(old: &Replies) -> Option<Rerun> {
    #[derive(Default)]
    struct Seen {
        times: usize,
        /// How often its main question said it, and how many replies that question had.
        main: (usize, usize),
    }
    let mut claims = BTreeMap::<usize, Seen>::new();
    for replies in old.values().filter(|replies| replies.len() > 1) {
        for (claim, times) in times_said(replies, |claim| vec![claim]) {
            let seen = claims.entry(claim).or_default();
            seen.times += times;
            seen.main = if times > seen.main.0 { (times, replies.len()) } else { seen.main };
        }
    }
    let mut rare_by_replies = BTreeMap::<usize, [f64; 2]>::new();
    for seen in claims.values().filter(|seen| seen.times <= 2) {
        rare_by_replies.entry(seen.main.1).or_default()[seen.times - 1] += 1.0;
    }
    let (mut expected, mut singles) = (0.0, 0.0);
    for (replies, [once, twice]) in rare_by_replies {
        let n = replies as f64;
        let (last, before) = (once / n, once / n + 2.0 * twice / (n * (n - 1.0)));
        let power = (last / before).ln() / (n / (n - 1.0)).ln();
        expected += (1..=replies).map(|more| last * ((n + more as f64) / n).powf(power)).sum::<f64>();
        singles += once;
    }
    let all = claims.len() as f64;
    (claims.len() >= MIN_CLAIMS).then(|| Rerun {
        share: expected / all,
        at_most: singles / all,
        claims: claims.len() as u64,
    })
}

impl Noise {
    pub(super) fn estimate(old: &Replies, new: &Replies, partners: &Partners<'_>) -> Self {
        let shared = old.iter().filter_map(|(question, old)| Some((old, new.get(question)?)));
        let usable =
            Vec::from_iter(shared.filter(|(old, _)| old.len() > 1 && old.iter().any(|reply| !reply.is_empty())));
        let claims: usize = usable.iter().map(|(old, _)| times_said(old, |claim| vec![claim]).len()).sum();
        let mut noise = Self {
            verdict: NoiseVerdict::Unknown,
            explanation: String::new(),
            rerun: rerun(old),
            questions: usable.len() as u64,
            lost: None,
            gained: None,
        };
        noise.explanation = if old.is_empty() {
            "The old dataset was imported, so it has no samples to estimate noise from.".into()
        } else if old.values().all(|replies| replies.len() < 2) {
            format!(
                "Too few samples to estimate noise: the old run asked each question once. It needs {SAMPLES} 2 or more."
            )
        } else if new.is_empty() {
            "The new dataset was imported, so it has no samples to set beside the old run's.".into()
        } else if usable.len() < MIN_QUESTIONS || claims < MIN_CLAIMS {
            format!(
                "Too few samples to tell change from noise. That needs {MIN_QUESTIONS} questions and {MIN_CLAIMS} \
                 claims with two old replies and a new one, and there are {} and {claims}.",
                usable.len()
            )
        } else {
            let tallies = Vec::from_iter(usable.iter().map(|(old, new)| halves(old, new, partners)));
            let [lost, gained] = [0, 1].map(|kind| Churn::of(&Vec::from_iter(tallies.iter().map(|tally| tally[kind]))));
            let is_beyond = lost.is_beyond() || gained.is_beyond();
            noise.verdict = if is_beyond { NoiseVerdict::Beyond } else { NoiseVerdict::Within };
            (noise.lost, noise.gained) = (Some(lost), Some(gained));
            explain(is_beyond, lost, gained)
        };
        noise
    }
}

fn explain(is_beyond: bool, lost: Churn, gained: Churn) -> String {
    let (churn, what) = match gained.is_beyond() && !lost.is_beyond() {
        true => (gained, "of the new run's claims are new"),
        false => (lost, "of the old claims are not repeated"),
    };
    format!(
        "The change is {} sampling noise. At equal numbers of replies, {} {what}; the old model against itself gives {}, \
         and up to {} would be noise.",
        if is_beyond { "beyond" } else { "within" },
        percent(churn.observed),
        percent(churn.same_model),
        percent((churn.same_model + churn.margin).min(1.0)),
    )
}

#[cfg(test)]
mod tests;
