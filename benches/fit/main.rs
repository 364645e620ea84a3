//! Fits `config/judges.toml` on the labelled files in this folder: `cargo bench --bench fit`.
//!
//! Each threshold is chosen, and each figure measured, on cultures that its weights were not fitted on.
//! `cargo bench --bench fit -- MODEL` measures another NLI model, and writes nothing.

mod data;
mod logistic;
mod models;

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use data::{Labelled, Score, Share};
use folkways::Control;
use folkways_core::Gazetteer;
use folkways_inference::DEFAULT_NLI_MODEL;
use folkways_pipeline::matching::pairs::PairScorer;
use folkways_pipeline::matching::weights::{Thresholds, Weights};
use folkways_pipeline::matching::{Clustering, Judge, Matcher, Pool, faithful};
use logistic::{Example, fit};
use models::Models;

type Outcome<T> = Result<T, Box<dyn Error>>;

const FOLDS: usize = 4;
/// The share of opposites that a threshold may merge for free, and what each point beyond costs in points of F1.
const OPPOSITES_ALLOWED: f64 = 0.04;
const EXCESS_COST: f64 = 3.0;
/// Precision below this costs the same, since a wrong merge hides a claim and a missed one only repeats it.
const MIN_PRECISION: f64 = 0.8;

fn main() -> Outcome<()> {
    let other = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let nli = other.as_deref().unwrap_or(DEFAULT_NLI_MODEL);
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fit-{}.json", nli.replace('/', "-")));
    let mut models = Models::load(cache, nli)?;
    let weights = fit_judge(&mut models)?;
    report_near_copies(&weights, &mut models)?;
    report_wordy(&weights, &mut models)?;
    report_summaries(&mut models)?;
    models.save()?;
    if other.is_none() {
        std::fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/judges.toml"), render(&weights)?)?;
    }
    Ok(())
}

fn cluster(judge: Judge<'_>, pools: &[Pool<'_>], models: &mut Models) -> Outcome<Vec<Clustering>> {
    let mut clusterings =
        Vec::from_iter(pools.iter().map(|pool| Clustering::default().completed(pool.statements.len())));
    Matcher::new(judge, models, &Gazetteer::builtin(), &Control::default()).cluster(pools, &mut clusterings)?;
    Ok(clusterings)
}

/// The features of the pairs that vectors propose, without and with the NLI model's readings.
fn examples(truth: &Labelled, models: &mut Models) -> Outcome<[Vec<Example>; 2]> {
    let (gazetteer, control) = (Gazetteer::builtin(), Control::default());
    let pairs = Matcher::new(Judge::Local(&Weights::default()), models, &gazetteer, &control).proposals(&truth.pool)?;
    let culture = gazetteer.resolve(truth.pool.culture).key;
    let statements = Vec::from_iter(truth.pool.statements.iter().map(|&statement| (statement, &culture)));
    let scorer = PairScorer::new(&statements, &gazetteer, models)?;
    let read = pairs.iter().zip(scorer.read(&pairs, models)?);
    Ok([
        pairs.iter().map(|&pair| (scorer.features_without_nli(pair), truth.relation(pair))).collect(),
        read.map(|(&pair, both)| (scorer.features_with_nli(pair, both), truth.relation(pair))).collect(),
    ])
}

fn fit_judge(models: &mut Models) -> Outcome<Weights> {
    let all = data::cultures();
    // Without the near copies, the weights would learn that shared words mean a different claim.
    let near_copies = data::near_copies().into_iter().filter(|(kind, _)| matches!(*kind, "same" | "order" | "amount"));
    let near_copies = Vec::from_iter(near_copies.map(|(_, truth)| truth));
    let examples = all.iter().chain(&near_copies).map(|truth| examples(truth, models)).collect::<Outcome<Vec<_>>>()?;
    models.save()?;
    let train = |left_out: Option<usize>| {
        let kept = || examples.iter().zip(0..).filter(|(_, at)| Some(at % FOLDS) != left_out);
        let [unread, read] =
            [0, 1].map(|kind| fit(&Vec::from_iter(kept().flat_map(|(it, _)| it[kind].iter().cloned()))));
        Weights { unread, read, ..Weights::default() }
    };
    let folds = Vec::from_iter((0..FOLDS).map(|fold| train(Some(fold))));
    let mut held_out = |thresholds| {
        let mut score = Score::default();
        for (fold, weights) in folds.iter().enumerate() {
            let tested = Vec::from_iter(all.iter().skip(fold).step_by(FOLDS));
            let pools = Vec::from_iter(tested.iter().map(|truth| truth.pool.clone()));
            let clusterings = cluster(Judge::Local(&Weights { thresholds, ..weights.clone() }), &pools, models)?;
            tested.into_iter().zip(&clusterings).for_each(|(truth, clustering)| score.add(truth, clustering));
        }
        Ok(score)
    };
    let same = choose(
        "same",
        |same| held_out(Thresholds { same, conflict: 0.5 }),
        |score| {
            let excess = [score.opposites_merged.value() - OPPOSITES_ALLOWED, MIN_PRECISION - score.precision.value()];
            score.precision.f1(score.recall) - EXCESS_COST * excess.map(|it| it.max(0.0)).iter().sum::<f64>()
        },
    )?;
    let conflict = choose(
        "conflict",
        |conflict| held_out(Thresholds { same, conflict }),
        |score| score.conflicts_right.f1(score.conflicts_found),
    )?;
    Ok(Weights { thresholds: Thresholds { same, conflict }, ..train(None) })
}

/// The threshold with the best `merit`.
fn choose(label: &str, mut score: impl FnMut(f32) -> Outcome<Score>, merit: impl Fn(&Score) -> f64) -> Outcome<f32> {
    let mut tried = Vec::new();
    for threshold in (13..=25u8).map(|step| f32::from(step) / 40.0) {
        tried.push((threshold, score(threshold)?));
    }
    // A threshold is judged with its two neighbours, so that a lucky one does not win.
    let smoothed = |window: &[(f32, Score)]| window.iter().map(|(_, score)| merit(score)).sum::<f64>();
    let (threshold, score) =
        tried.windows(3).max_by(|a, b| smoothed(a).total_cmp(&smoothed(b))).ok_or("no threshold")?[1];
    println!("{label} at {threshold}: {score}");
    Ok(threshold)
}

fn report_near_copies(weights: &Weights, models: &mut Models) -> Outcome<()> {
    let (kinds, pools): (Vec<_>, Vec<_>) = data::near_copies().into_iter().map(|(kind, it)| (kind, it.pool)).unzip();
    for (name, judge) in [("local", Judge::Local(weights)), ("none", Judge::Embeddings)] {
        let mut joined = BTreeMap::<_, Share>::new();
        for ((kind, pool), clustering) in kinds.iter().zip(&pools).zip(cluster(judge, &pools, models)?) {
            joined.entry(kind).or_default().count(clustering.groups.len() == 1);
            if *kind != "same" && clustering.groups.len() == 1 {
                println!("  wrongly joined: {} / {}", pool.statements[0].text, pool.statements[1].text);
            }
        }
        let shares = Vec::from_iter(joined.iter().map(|(kind, share)| format!("{kind} {:.2}", share.value())));
        println!("near copies that --judge {name} joins: {}", shares.join(", "));
    }
    Ok(())
}

fn report_wordy(weights: &Weights, models: &mut Models) -> Outcome<()> {
    let (all, mut score) = (data::wordy(), Score::default());
    let pools = Vec::from_iter(all.iter().map(|truth| truth.pool.clone()));
    all.iter().zip(cluster(Judge::Local(weights), &pools, models)?).for_each(|(truth, found)| score.add(truth, &found));
    println!("wordy statements: {score}");
    Ok(())
}

fn report_summaries(models: &mut Models) -> Outcome<()> {
    let ((summaries, labels), mut kept) = (data::summaries(), [Share::default(); 2]);
    let passed = faithful(&summaries, &Gazetteer::builtin(), models)?;
    for ((summary, has_passed), is_faithful) in summaries.iter().zip(passed).zip(labels) {
        if has_passed != is_faithful {
            println!("  wrongly {}: {}", if has_passed { "kept" } else { "replaced" }, summary.text);
        }
        kept[usize::from(is_faithful)].count(has_passed);
    }
    println!("summaries kept: faithful {:.3}, unfaithful {:.3}", kept[1].value(), kept[0].value());
    Ok(())
}

fn render(Weights { thresholds, unread, read }: &Weights) -> Outcome<String> {
    let mut text = String::from(
        "# Written by `cargo bench --bench fit`: see docs/contributing.md.\n\
         # A term is a feature and what it adds to the log-odds of \"same\" and of \"opposed\".\n\n[thresholds]\n",
    );
    writeln!(text, "same = {}\nconflict = {}", thresholds.same, thresholds.conflict)?;
    for (title, model) in [("unread", unread), ("read", read)] {
        writeln!(text, "\n[{title}]\nterms = [")?;
        for (name, same, opposed) in &model.terms {
            writeln!(text, "    [{name:?}, {same:.2}, {opposed:.2}],")?;
        }
        text += "]\n";
    }
    Ok(text)
}
