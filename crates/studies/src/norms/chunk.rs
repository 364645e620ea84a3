//! Splits a conversation into chunks of a few turns, and formats them for a prompt.

use std::collections::{BTreeMap, BTreeSet};

use folkways_core::{Digest, Gazetteer};

use crate::norms::transcripts::{Conversation, Turn, speakers};

/// With a background and a norm, this fits the embedded LLM's context in any script.
const MAX_BYTES: usize = 6000;

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub conversation: &'a Conversation,
    pub turns: &'a [Turn],
}

/// How many of `turns` fit into one chunk.
fn fitting<'a>(turns: impl Iterator<Item = &'a Turn>, most: usize) -> usize {
    let mut bytes = 0;
    let fits = |turn: &&Turn| {
        bytes += turn.text.len() + turn.speaker.as_ref().map_or(0, String::len);
        bytes <= MAX_BYTES
    };
    turns.take(most).take_while(fits).count().max(1)
}

impl<'a> Chunk<'a> {
    /// Splits the conversation into chunks with a bounded number of turns. Appending turns changes only the last.
    pub fn all(conversation: &'a Conversation, most: usize) -> impl Iterator<Item = Self> {
        let mut rest = &conversation.turns[..];
        std::iter::from_fn(move || {
            let turns;
            (turns, rest) = rest.split_at_checked(fitting(rest.iter(), most))?;
            Some(Self { conversation, turns })
        })
    }

    /// The chunk that ends with the conversation's last turn.
    pub fn latest(conversation: &'a Conversation, most: usize) -> Self {
        let turns = &conversation.turns;
        Self { conversation, turns: &turns[turns.len().saturating_sub(fitting(turns.iter().rev(), most))..] }
    }

    /// Depends on who says what, and on nothing else.
    pub fn digest(&self) -> Digest {
        beginnings(self.turns).last().unwrap_or(Digest([0; 16]))
    }

    /// Each culture that is stated for those who speak, by its usual name, with its speakers.
    pub fn cultures(&self, gazetteer: &Gazetteer) -> BTreeMap<String, BTreeSet<&'a str>> {
        let mut cultures = BTreeMap::<String, BTreeSet<&str>>::new();
        let named = speakers(self.turns);
        let unnamed = named.is_empty().then_some(None);
        for speaker in named.into_iter().map(Some).chain(unnamed) {
            if let Some(culture) = self.conversation.culture_of(speaker) {
                cultures.entry(gazetteer.resolve(culture).name).or_default().extend(speaker);
            }
        }
        cultures
    }

    /// The background and the numbered turns.
    pub fn text(&self) -> String {
        match self.conversation.background.as_str() {
            "" => numbered(self.turns),
            background => format!("Background: {background}\n{}", numbered(self.turns)),
        }
    }

    /// The same, below the speakers' cultures.
    pub fn text_with_cultures(&self, gazetteer: &Gazetteer) -> String {
        let cultures = self.cultures(gazetteer).into_iter().map(|(culture, speakers)| match speakers.len() {
            0 => format!("Culture: {culture}\n"),
            _ => format!("Culture of {}: {culture}\n", Vec::from_iter(speakers).join(", ")),
        });
        String::from_iter(cultures) + &self.text()
    }
}

/// Numbers restart at 1 in each chunk, so the same lines give the same cache key wherever they occur.
pub fn numbered(turns: &[Turn]) -> String {
    let line = |(turn, number): (&Turn, usize)| match &turn.speaker {
        Some(speaker) => format!("[{number}] {speaker}: {}", turn.text),
        None => format!("[{number}] {}", turn.text),
    };
    Vec::from_iter(turns.iter().zip(1..).map(line)).join("\n")
}

/// A digest of each prefix of the turns, by which a conversation that has grown is recognised.
pub fn beginnings(turns: &[Turn]) -> impl Iterator<Item = Digest> {
    turns.iter().scan(Digest([0; 16]), |digest, turn| {
        *digest =
            Digest::of([&digest.0[..], turn.speaker.as_deref().unwrap_or_default().as_bytes(), turn.text.as_bytes()]);
        Some(*digest)
    })
}
