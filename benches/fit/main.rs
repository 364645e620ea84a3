//! Fits `config/judges.toml` on the labelled files in this folder: `cargo bench --bench fit`.
//!
//! Each threshold is chosen, and each figure measured, on topics or names that its weights were not fitted on.

mod data;
mod logistic;
mod models;

use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use data::{LabelledTopic, Relation, Score};
use folkways::Control;
use folkways::unstable::Gazetteer;
use folkways::unstable::concept_names::{Comparison, Names};
use folkways::unstable::concepts::group_with;
use folkways::unstable::pairs::{Prepared, prepare};
use folkways::unstable::topic::Meaning;
use folkways::unstable::weights::{Model, Thresholds, Weights};
use folkways::unstable::{local_judge, vector_judge};
use logistic::fit;
use models::Models;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256Plus;

type Outcome<T> = Result<T, Box<dyn Error>>;

const FOLDS: usize = 4;
/// Up to this size, the readings allowed reach a quarter of the pairs of a topic.
const SMALL_TOPIC: usize = 24;
/// The share of opposites that a threshold may merge for free, and what each point beyond costs in points of F-score.
const OPPOSITES_ALLOWED: f64 = 0.04;
const EXCESS_COST: f64 = 3.0;

fn main() -> Outcome<()> {
    let mut models = Models::load(Path::new(env!("CARGO_TARGET_TMPDIR")).join("fit-cache.json"))?;
    let mut weights = fit_judges(&mut models)?;
    (weights.names, weights.thresholds.same_concept) = fit_names(&mut models)?;
    models.save()?;
    Ok(std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/judges.toml"), render(&weights)?)?)
}

/// The threshold with the best `merit`.
fn choose(label: &str, mut score: impl FnMut(f64) -> Outcome<Score>, merit: impl Fn(&Score) -> f64) -> Outcome<f64> {
    let mut tried = Vec::new();
    for threshold in (8..=32).map(|step| f64::from(step) / 40.0) {
        tried.push((threshold, score(threshold)?));
    }
    // A threshold is judged with its two neighbours, so that a lucky one does not win.
    let smoothed = |window: &[(f64, Score)]| window.iter().map(|(_, score)| merit(score)).sum::<f64>();
    let (threshold, score) =
        tried.windows(3).max_by(|a, b| smoothed(a).total_cmp(&smoothed(b))).ok_or("no threshold")?[1];
    println!("{label} at {threshold}: {score}");
    Ok(threshold)
}

fn fit_names(models: &mut Models) -> Outcome<(Model, f64)> {
    let control = Control::default();
    let all = data::names();
    // Near neighbours stand together in the file, and a fold keeps them together.
    let fold_of = |concept: usize| concept / 12 % FOLDS;
    let relation = |a: usize, b: usize| if a == b { Relation::Same } else { Relation::Different };
    let mut train = |left_out: Option<usize>| -> Outcome<Model> {
        let kept = all.iter().copied().filter(|&(_, concept)| Some(fold_of(concept)) != left_out);
        let (spellings, concepts): (Vec<_>, Vec<_>) = kept.unzip();
        let names = Names::new(&spellings, models, &control)?;
        let example = |(a, b)| match names.compare(a, b) {
            Comparison::Open(features) => Some((features, relation(concepts[a], concepts[b]))),
            Comparison::Exclusive | Comparison::Unlike => None,
        };
        Ok(fit(&names.near_pairs(&control)?.into_iter().filter_map(example).collect::<Vec<_>>()))
    };
    let folds = (0..FOLDS).map(|fold| train(Some(fold))).collect::<Outcome<Vec<_>>>()?;
    let model = train(None)?;
    let counted: Vec<_> = all.iter().map(|&(name, _)| (name, 1)).collect();
    let score = |same_concept| {
        let mut score = Score::default();
        for (fold, names) in folds.iter().cloned().enumerate() {
            let thresholds = Thresholds { same_concept, ..Thresholds::default() };
            let groups =
                group_with(&Weights { names, thresholds, ..Weights::default() }, &counted, &[], models, &control)?
                    .likely;
            for a in (0..all.len()).filter(|&a| fold_of(all[a].1) == fold) {
                (0..a).for_each(|b| score.add_pair(relation(all[a].1, all[b].1), groups[a] == groups[b]));
            }
        }
        Ok(score)
    };
    // A wrong merge puts claims under the wrong name, which is worse than a claim that is listed twice.
    Ok((model, choose("concepts", score, |score| score.precision.f_score(score.recall, 0.8))?))
}

/// Labelled topics, ready for the judges.
struct Set {
    truths: Vec<LabelledTopic>,
    prepared: Vec<Prepared>,
}

impl Set {
    fn new(truths: Vec<LabelledTopic>, models: &mut Models) -> Outcome<Self> {
        let topics: Vec<_> = truths.iter().map(|truth| truth.topic.clone()).collect();
        Ok(Self { prepared: prepare(&topics, &Gazetteer::builtin(), models)?, truths })
    }
}

fn fit_judges(models: &mut Models) -> Outcome<Weights> {
    let all = data::topics();
    let mut folds = Vec::new();
    for fold in 0..FOLDS {
        let part = |held: bool| all.iter().zip(0..).filter(move |(_, place)| (place % FOLDS == fold) == held);
        let [tested, trained] = [true, false].map(|held| part(held).map(|(truth, _)| truth.clone()).collect());
        folds.push((train_judges(trained, models)?, Set::new(tested, models)?));
    }
    let mut weights = train_judges(all, models)?;
    models.save()?;

    let mut local = |thresholds| {
        let mut score = Score::default();
        for (weights, set) in &folds {
            let weights = Weights { thresholds, ..weights.clone() };
            let hearings = local_judge::hear(&weights, &set.prepared, models)?;
            set.truths.iter().zip(hearings).for_each(|(truth, hearing)| score.add_topic(truth, &hearing.verdict()));
        }
        Ok(score)
    };
    let by_vectors = |thresholds| {
        let mut score = Score::default();
        for (weights, set) in &folds {
            let weights = Weights { thresholds, ..weights.clone() };
            let partitions = set.prepared.iter().map(|topic| vector_judge::judge(&weights, topic));
            set.truths.iter().zip(partitions).for_each(|(truth, partition)| score.add_topic(truth, &partition));
        }
        Ok(score)
    };
    let careful = |beta: f64| {
        move |score: &Score| {
            let excess = (score.opposites_merged.value() - OPPOSITES_ALLOWED).max(0.0);
            score.precision.f_score(score.recall, beta) - EXCESS_COST * excess
        }
    };
    let base = Thresholds { conflict: 0.5, small_topic: SMALL_TOPIC, ..Thresholds::default() };
    let same_claim = choose("local judge", |same_claim| local(Thresholds { same_claim, ..base }), careful(1.0))?;
    let conflict = choose(
        "local judge, conflicts",
        |conflict| local(Thresholds { same_claim, conflict, ..base }),
        |score| score.conflicts_found.value().min(score.conflicts_right.value()),
    )?;
    let as_large = |same_in_rounds| local(Thresholds { same_in_rounds, conflict, small_topic: 0, ..base });
    let same_in_rounds = choose("local judge, every topic taken as large", as_large, careful(1.0))?;
    let same_by_vectors =
        choose("vector judge", |same_by_vectors| by_vectors(Thresholds { same_by_vectors, ..base }), careful(0.5))?;
    weights.thresholds = Thresholds { same_claim, same_in_rounds, conflict, same_by_vectors, ..base };
    Ok(weights)
}

fn train_judges(mut truths: Vec<LabelledTopic>, models: &mut Models) -> Outcome<Weights> {
    let whole = Set::new(truths.clone(), models)?;
    let (mut unread, mut read) = (Vec::new(), Vec::new());
    for (truth, topic) in whole.truths.iter().zip(&whole.prepared) {
        let text = |place: usize| topic.texts[place].as_str();
        let asked: Vec<_> = truth.pairs().flat_map(|(a, b)| [(text(a), text(b)), (text(b), text(a))]).collect();
        for (pair, &both) in truth.pairs().zip(models.readings(&asked)?.as_chunks::<2>().0) {
            unread.push((topic.unread_features(pair), truth.relation(pair)));
            read.push((topic.read_features(pair, both), truth.relation(pair)));
        }
    }
    let thresholds = Thresholds { small_topic: SMALL_TOPIC, ..Thresholds::default() };
    let weights = Weights { thresholds, unread: fit(&unread), read: fit(&read), ..Weights::default() };

    let mut rng = Xoshiro256Plus::seed_from_u64(0);
    truths.extend(whole.truths.iter().flat_map(|truth| [truth.sample(&mut rng), truth.sample(&mut rng)]));
    let set = Set::new(truths, models)?;
    let mut in_context = Vec::new();
    for (truth, hearing) in set.truths.iter().zip(local_judge::hear(&weights, &set.prepared, models)?) {
        in_context
            .extend(hearing.context_features().into_iter().map(|(pair, features)| (features, truth.relation(pair))));
    }
    Ok(Weights { context: fit(&in_context), ..weights })
}

fn render(weights: &Weights) -> Outcome<String> {
    let mut text = String::from(
        "# Written by `cargo bench --bench fit`: see docs/judges.md.\n\
         # A term is a feature and what it adds to the log-odds of \"same\" and of \"opposed\".\n\n[thresholds]\n",
    );
    text += &toml::to_string(&weights.thresholds)?;
    let Weights { names, unread, read, context, .. } = weights;
    for (title, model) in [("names", names), ("unread", unread), ("read", read), ("context", context)] {
        writeln!(text, "\n[{title}]\nterms = [")?;
        for (name, same, opposed) in &model.terms {
            writeln!(text, "    [{name:?}, {same:.2}, {opposed:.2}],")?;
        }
        text += "]\n";
    }
    Ok(text)
}
