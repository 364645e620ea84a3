//! A compact index of the claims by concept and by culture. Sentences stay in the store until they are needed.

use std::collections::{BTreeMap, HashMap};

use folkways_core::english::{is_content, stem, tokens};
use folkways_core::{Assertion, Claim, Error, Gazetteer, Id, Result, ReviewState};
use folkways_settings::ClaimFilter;

use super::culture_overlap::Group;
use crate::export::phrasing::neutral;
use crate::export::selection::{Omitted, Selection};

/// A claim outweighs one that contradicts it when this many times as many samples said it.
const OUTWEIGHS: u64 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Eligibility {
    /// It may be a correct answer.
    Answer,
    /// It could be a correct answer, but a claim contradicts it or a reviewer rejected it.
    Contested,
    /// It is outside the chosen cultures, and may only be a distractor.
    Elsewhere,
    /// It is never shown, but it still rules out distractors that agree with it.
    Hidden,
}

pub struct Entry {
    pub id: Id,
    pub concept: usize,
    pub group: usize,
    pub eligibility: Eligibility,
    pub words: Words,
}

/// A sentence's content words, each hashed to one bit.
#[derive(Clone, Copy)]
pub struct Words(u128);

impl Words {
    fn of(text: &str) -> Self {
        let bit = |word: &String| 1u128 << (crc32fast::hash(stem(word).as_bytes()) % u128::BITS);
        Self(tokens(text).iter().filter(|word| is_content(word)).map(bit).fold(0, |all, bit| all | bit))
    }

    /// Roughly the share of words that both have.
    pub fn overlap(self, other: Self) -> f32 {
        2.0 * (self.0 & other.0).count_ones() as f32 / (self.0.count_ones() + other.0.count_ones()).max(1) as f32
    }
}

/// A claim worded as an option.
pub struct Choice<'a> {
    pub entry: &'a Entry,
    pub about: Assertion,
    pub text: String,
}

pub struct Catalogue<'a> {
    selection: &'a Selection<'a>,
    pub entries: Vec<Entry>,
    pub groups: Vec<Group>,
    /// Indices into `entries`.
    by_concept: Vec<Vec<usize>>,
    by_group: Vec<Vec<usize>>,
}

impl<'a> Catalogue<'a> {
    pub fn load(selection: &'a Selection<'a>) -> Result<(Self, Omitted)> {
        let mut all =
            Self { selection, entries: Vec::new(), groups: Vec::new(), by_concept: Vec::new(), by_group: Vec::new() };
        let (mut concepts, mut cultures, mut left_out) = (HashMap::new(), HashMap::new(), Omitted::default());
        selection.each_judged(|claim, exclusion| {
            let gazetteer = &selection.names.gazetteer;
            let concept = *concepts.entry(selection.names.concept_key(&claim.assertion.concept)).or_insert_with(|| {
                all.by_concept.push(Vec::new());
                all.by_concept.len() - 1
            });
            let culture = gazetteer.resolve(&claim.assertion.culture);
            let group = *cultures.entry(culture.key.clone()).or_insert_with(|| {
                all.groups.push(Group::new(culture, gazetteer));
                all.by_group.push(Vec::new());
                all.groups.len() - 1
            });
            exclusion.into_iter().for_each(|why| left_out.count(why));
            let eligibility = match exclusion {
                None if is_contested(&claim, selection)? => Eligibility::Contested,
                None => Eligibility::Answer,
                Some(_) if selection.filter.admits(&claim) => Eligibility::Elsewhere,
                Some(_) => Eligibility::Hidden,
            };
            all.by_concept[concept].push(all.entries.len());
            all.by_group[group].push(all.entries.len());
            all.entries.push(Entry {
                id: claim.id,
                concept,
                group,
                eligibility,
                words: Words::of(&claim.assertion.text),
            });
            Ok(())
        })?;
        Ok((all, left_out))
    }

    pub fn gazetteer(&self) -> &Gazetteer {
        &self.selection.names.gazetteer
    }

    /// The possible answers, for each concept in each culture.
    pub fn topics(&self) -> Vec<Vec<&Entry>> {
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        for entry in self.entries.iter().filter(|entry| entry.eligibility == Eligibility::Answer) {
            topics.entry((entry.concept, entry.group)).or_default().push(entry);
        }
        topics.into_values().collect()
    }

    pub fn group(&self, entry: &Entry) -> &Group {
        &self.groups[entry.group]
    }

    pub fn on_concept_of(&self, entry: &Entry) -> impl Iterator<Item = &Entry> + use<'_, 'a> {
        self.by_concept[entry.concept].iter().map(|&at| &self.entries[at])
    }

    pub fn in_culture_of(&self, entry: &Entry) -> impl Iterator<Item = &Entry> + use<'_, 'a> {
        self.by_group[entry.group].iter().map(|&at| &self.entries[at])
    }

    pub fn claim(&self, entry: &Entry) -> Result<Claim> {
        self.selection.claim(entry.id)?.ok_or_else(|| Error::storage(format!("the store has lost claim {}", entry.id)))
    }

    /// `said` without the name of its claim's culture.
    pub fn neutral(&self, said: &Assertion, entry: &Entry) -> String {
        neutral(said, &self.group(entry).culture.key, self.gazetteer())
    }

    /// `None` if the sentence would still reveal its culture.
    pub fn choice<'e>(&self, entry: &'e Entry) -> Result<Option<Choice<'e>>> {
        let about = self.claim(entry)?.assertion;
        let text = self.neutral(&about, entry);
        let in_concept = self.gazetteer().mentions(&about.concept);
        let is_in_concept = |key| in_concept.iter().any(|(_, named)| named.key == key);
        let names_known = self.gazetteer().mentions(&text).into_iter().any(|(_, named)| !is_in_concept(named.key));
        let names_own = [&about.culture, &self.group(entry).culture.name].iter().any(|name| names(&text, name));
        Ok((!names_known && !names_own).then_some(Choice { entry, about, text }))
    }
}

/// Finds a name that the gazetteer lacks, or one in a script without spaces.
fn names(text: &str, name: &str) -> bool {
    if !name.is_ascii() {
        return text.to_lowercase().contains(&name.to_lowercase());
    }
    let stems = |text: &str| Vec::from_iter(tokens(text).iter().map(|word| stem(word)));
    let (text, mut name) = (stems(text), stems(name));
    name.retain(|word| !["the", "cultur", "peopl", "communiti", "societi"].contains(&word.as_str()));
    // "US" is also a pronoun, and the gazetteer knows which is meant.
    name.iter().any(|word| word.len() > 2) && name.iter().all(|word| text.contains(word))
}

fn is_contested(claim: &Claim, selection: &Selection<'_>) -> Result<bool> {
    let is_rival = |other: &Claim| ClaimFilter::default().admits(other) && other.freq * OUTWEIGHS > claim.freq;
    let is_doubted = matches!(claim.review_state(), ReviewState::Disputed | ReviewState::Rejected);
    Ok(is_doubted || selection.opponents(claim)?.iter().any(is_rival))
}
