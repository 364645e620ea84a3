//! Chooses the concepts that are worth a question: those on the theme that were not asked under another name.
//!
//! It only saves questions. No name becomes another's alias, so a wrong guess merges no evidence.

use folkways_core::{Control, DEFAULT_EMBEDDER, Result, Unit, concept_key, english};
use folkways_store::Store;
use ndarray::{Array2, Axis, s};

use crate::matching::topics::{Topics, in_context};
use crate::matching::{Encoders, LocalModels};

/// The embedder puts "haggling" far from "bargaining", so the NLI model reads this many neighbours, from a low cosine.
const NEIGHBOURS: usize = 4;
const NEAR: f32 = 0.2;
/// Two names are one if each entails the other with this probability.
const ENTAILED: f32 = 0.8;
const NAMES_PER_BATCH: usize = 256;

/// The topics that a theme lists.
pub fn parts_of(theme: &str) -> impl Iterator<Item = &str> {
    theme.split([',', ';', '&']).flat_map(|part| part.split(" and ")).map(str::trim).filter(|part| !part.is_empty())
}

pub struct Screen<'a> {
    models: LocalModels<'a>,
    control: &'a Control,
}

impl<'a> Screen<'a> {
    /// What the models compute is read from `store` too, and is kept in `cache`.
    pub fn new(cache: &'a Store, store: &'a Store, control: &'a Control) -> Self {
        Self { models: LocalModels::new(cache, DEFAULT_EMBEDDER, control).borrowing(store), control }
    }

    /// Whether each concept, which may come with a sentence, is near a part of the theme or one of the user's seeds.
    pub fn are_on_theme(
        &mut self,
        concepts: &[(&str, Option<&str>)],
        theme: &str,
        seeds: &[String],
    ) -> Result<Vec<bool>> {
        let topics = Topics::new(
            Vec::from_iter(parts_of(theme).chain([theme])),
            Vec::from_iter(seeds.iter().map(String::as_str)),
            &mut self.models,
        )?;
        Ok(topics.nearest(concepts, &mut self.models)?.iter().map(Option::is_some).collect())
    }

    /// Whether each concept differs in meaning from the `asked`, and from those before it that do. It stops once `most`
    /// do.
    pub fn are_new(&mut self, names: &[(&str, Option<&str>)], asked: &[String], most: usize) -> Result<Vec<bool>> {
        let mut known = Vec::from_iter(asked.iter().map(|name| name.to_lowercase()));
        let (mut vectors, mut found) = (None::<Array2<f32>>, Vec::new());
        let task = (names.len() > NAMES_PER_BATCH)
            .then(|| self.control.begin("Choosing concepts", names.len() as u64, Unit::Items));
        for batch in names.chunks(NAMES_PER_BATCH) {
            self.control.check()?;
            if known.len() - asked.len() >= most {
                break;
            }
            let start = known.len();
            known.extend(batch.iter().map(|(name, _)| name.to_lowercase()));
            let unembedded = &known[vectors.as_ref().map_or(0, Array2::nrows)..];
            let added = self.models.embed(&Vec::from_iter(unembedded.iter().map(String::as_str)))?;
            let all = vectors.get_or_insert_with(|| Array2::zeros((0, added.ncols())));
            all.append(Axis(0), added.view()).expect("one embedder gives one width");
            let in_use = Vec::from_iter(batch.iter().map(|&(name, sentence)| in_context(name, sentence)));
            let in_use = self.models.embed(&Vec::from_iter(in_use.iter().map(String::as_str)))?;
            let cosines = ((&all.slice(s![start.., ..]) + &in_use) / 2.0).dot(&all.t());
            let nearest = |at: usize| {
                let row = cosines.row(at);
                let mut near = Vec::from_iter((0..start + at).filter(|&other| row[other] >= NEAR));
                near.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
                near.into_iter().take(NEIGHBOURS).map(move |other| (start + at, other))
            };
            let same = self.synonyms((0..batch.len()).flat_map(nearest).collect(), &known)?;
            found.extend((start..known.len()).map(|at| !same.contains(&at)));
            let kept = Vec::from_iter((0..known.len()).filter(|at| !same.contains(at)));
            *all = all.select(Axis(0), &kept);
            known = kept.iter().map(|&at| std::mem::take(&mut known[at])).collect();
            task.iter().for_each(|task| task.advance(batch.len() as u64));
        }
        found.resize(names.len(), false);
        Ok(found)
    }

    /// The first of each pair of `names` that mean the same.
    fn synonyms(&mut self, mut pairs: Vec<(usize, usize)>, names: &[String]) -> Result<Vec<usize>> {
        let mut same = Vec::from_iter(
            pairs.extract_if(.., |&mut (a, b)| core_words(&names[a]) == core_words(&names[b])).map(|pair| pair.0),
        );
        let about = |at: usize| format!("This is about {}.", names[at]);
        for is_reversed in [false, true] {
            let texts =
                Vec::from_iter(pairs.iter().map(|&(a, b)| if is_reversed { [a, b] } else { [b, a] }.map(about)));
            let mut readings =
                self.models.nli(&Vec::from_iter(texts.iter().map(|[a, b]| (a.as_str(), b.as_str()))))?.into_iter();
            pairs.retain(|_| readings.next().is_some_and(|[_, entailment, _]| entailment.exp() >= ENTAILED));
        }
        same.extend(pairs.iter().map(|pair| pair.0));
        Ok(same)
    }
}

/// "Gift-giving customs" and "gifts" have the same.
fn core_words(name: &str) -> Vec<String> {
    let key = concept_key(name);
    let is_core = |word: &&str| english::is_content(word) && !english::LEXICON.wrapping.has(word);
    let mut words = Vec::from_iter(key.split(' ').filter(is_core).map(english::stem));
    words.sort_unstable();
    if words.is_empty() { vec![key] } else { words }
}
