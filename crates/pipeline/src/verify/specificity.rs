//! The baselines for specificity: a claim's sentence without its culture, and unrelated cultures to put it to.

use std::collections::HashMap;

use folkways_core::{Assertion, Culture, CultureKind, Digest, Gazetteer};
use folkways_settings::DefaultFile;

use super::neutral::neutral;

/// Only the first, most familiar seed cultures are used. A model doubts whatever is said of a culture that it hardly
/// knows.
const FAMILIAR: usize = 64;
const MAX_DRAWS: u64 = 500;
/// Names with a common word prefix of this length may be one people, like "Korean" and "South Korea".
const STEM: usize = 5;

pub struct Contrasts {
    gazetteer: Gazetteer,
    /// The pool does not depend on the dataset, so a claim's questions stay the same as the dataset grows.
    pool: HashMap<CultureKind, Vec<Culture>>,
    count: usize,
    seed: u64,
}

pub struct Contrast {
    pub sentence: String,
    pub others: Vec<String>,
}

impl Contrasts {
    pub fn new(gazetteer: &Gazetteer, count: u32, seed: u64) -> Self {
        let mut pool = HashMap::<_, Vec<_>>::new();
        for culture in DefaultFile::CULTURES.text.lines().map(|name| gazetteer.resolve(name)) {
            let alike = pool.entry(culture.kind).or_default();
            alike.extend((alike.len() < FAMILIAR).then_some(culture));
        }
        Self { gazetteer: gazetteer.clone(), pool, count: count as usize, seed }
    }

    pub fn of(&self, assertion: &Assertion) -> Contrast {
        use CultureKind::{Country, EthnicGroup, Generation, Profession, Religion, SocialGroup};
        let gazetteer = &self.gazetteer;
        let own = gazetteer.resolve(&assertion.culture);
        let sentence = neutral(assertion, &assertion.concept, gazetteer, |named| self.are_related(named, &own));
        let named = [&assertion.culture, &assertion.text].into_iter().flat_map(|text| gazetteer.mentions(text));
        let mut taken: Vec<Culture> = named.map(|(_, culture)| culture).chain([own.clone()]).collect();

        // Branches of one religion overlap, as Sufism and Sunni Islam do.
        taken.extend(gazetteer.ancestors(&own).into_iter().filter(|wider| wider.kind == Religion));

        let like_with_like = matches!(own.kind, EthnicGroup | Generation | Profession | Religion | SocialGroup);
        let kinds = like_with_like.then_some(own.kind).into_iter().chain([Country]);
        let drawn = kinds.filter_map(|kind| self.pool.get(&kind)).flat_map(|pool| {
            let (seed, key, sentence) = (self.seed.to_le_bytes(), own.key.as_str().as_bytes(), sentence.as_bytes());
            let draw = move |number: u64| Digest::of([&seed[..], key, sentence, &number.to_le_bytes()]).short();
            (0..MAX_DRAWS).map(move |number| &pool[(draw(number) % pool.len() as u64) as usize])
        });
        let is_new = |other: &&Culture| {
            let is_new =
                !share_a_stem(&other.name, &own.name) && !taken.iter().any(|taken| self.are_related(other, taken));
            taken.extend(is_new.then(|| (*other).clone()));
            is_new
        };
        let others = drawn.filter(is_new).take(self.count).map(|other| other.name.clone()).collect();
        Contrast { sentence, others }
    }

    fn are_related(&self, one: &Culture, other: &Culture) -> bool {
        self.gazetteer.is_within(one, &other.key) || self.gazetteer.is_within(other, &one.key)
    }
}

fn share_a_stem(one: &str, other: &str) -> bool {
    other.split(' ').filter_map(|word| word.get(..STEM)).any(|stem| one.contains(stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn others(culture: &str, text: &str, seed: u64) -> Vec<Culture> {
        let gazetteer = Gazetteer::builtin();
        let assertion = Assertion { concept: "tea".into(), culture: culture.into(), text: text.into() };
        Contrasts::new(&gazetteer, 20, seed).of(&assertion).others.iter().map(|name| gazetteer.resolve(name)).collect()
    }

    #[test]
    fn no_parent_child_alias_or_named_culture_is_chosen() {
        let gazetteer = Gazetteer::builtin();
        for seed in 0..10 {
            for (culture, text, barred) in [
                ("Asia", "Tea is green.", "Asia"),
                ("Bavaria", "Tea is rare.", "Germany"),
                ("the Japanese", "Tea is green.", "Japan"),
                ("rural China", "Tea is green.", "China"),
                ("Mexican Americans", "Tea is iced.", "Mexico"),
                ("Korean", "Tea is barley.", "South Korea"),
                ("Sunni Islam", "Tea is sweet.", "Islam"),
                ("Peru", "Tea is weaker than in Europe.", "Europe"),
            ] {
                let (others, barred) = (others(culture, text, seed), gazetteer.resolve(barred).key);
                assert_eq!(others.len(), 20, "{culture}");
                assert!(!others.iter().any(|other| gazetteer.is_within(other, &barred)), "{culture}: {others:?}");
            }
        }
    }

    #[test]
    fn the_choice_follows_the_seed_and_the_kind() {
        assert_eq!(others("Peru", "Tea is hot.", 1), others("Peruvians", "Tea is hot.", 1));
        assert_ne!(others("Peru", "Tea is hot.", 1), others("Peru", "Tea is hot.", 2));
        assert_eq!(others("Buddhism", "Tea is hot.", 1)[0].kind, CultureKind::Religion);
    }
}
