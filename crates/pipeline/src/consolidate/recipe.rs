//! The settings that a claim was made with, which decide how much of it a later consolidation can reuse.

use std::fmt;

use folkways_core::{Digest, english};

use crate::matching::weights;

/// Raise this when a code change requires every claim to be judged again. That costs users money.
const RULES: u32 = 2;
/// The prefix of the recipe of a claim that still awaits the LLM's reply.
pub const PROVISIONAL: &str = "provisional, for want of a reply: ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Grouping {
    #[strum(serialize = "judge model")]
    Chat,
    #[strum(serialize = "judge local")]
    Local,
    #[strum(serialize = "judge none")]
    Embeddings,
    #[strum(serialize = "method mango")]
    Ward,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Recipe {
    pub grouping: Grouping,
    pub has_summaries: bool,
    /// The LLM, and a digest of its prompt.
    pub chat: Option<(String, String)>,
    pub embedder: String,
    rules: u32,
    /// A digest of the local judges' weights and word lists.
    tables: String,
}

/// How much of an earlier claim's grouping can be reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    Nothing,
    /// Its statements stay together, and it is compared with its neighbours again.
    Members,
    All,
}

impl Recipe {
    pub fn new(grouping: Grouping, has_summaries: bool, chat: Option<(&str, Digest)>, embedder: &str) -> Self {
        let short = |digest: Digest| format!("{:08x}", digest.short() >> 32);
        let chat = chat.map(|(model, prompt)| (model.to_owned(), short(prompt)));
        let tables = short(Digest::of([weights::SOURCE, english::SOURCE]));
        Self { grouping, has_summaries, chat, embedder: embedder.into(), rules: RULES, tables }
    }

    /// Parses the `Display` form. `None` for the recipe of imported claims.
    pub fn parse(text: &str) -> Option<Self> {
        let (grouping, rest) = text.trim_start_matches(PROVISIONAL).split_once(", summarizer ")?;
        let (rest, rules) = rest.rsplit_once(", rules ")?;
        let (rest, embedder) = rest.rsplit_once(", embedder ")?;
        let (rules, tables) = rules.strip_suffix(')')?.split_once(" (")?;
        let chat = rest.split_once(", model ").and_then(|(_, chat)| chat.strip_suffix(')')?.rsplit_once(" (prompt "));
        Some(Self {
            grouping: grouping.parse().ok()?,
            has_summaries: rest.starts_with("model"),
            chat: chat.map(|(model, prompt)| (model.into(), prompt.into())),
            embedder: embedder.into(),
            rules: rules.parse().ok()?,
            tables: tables.into(),
        })
    }

    /// An earlier version of Folkways made it.
    pub fn is_outdated(&self) -> bool {
        self.rules < RULES
    }

    pub fn reuse_of(&self, old: &Self) -> Reuse {
        let has_same_candidates = (&self.embedder, self.rules) == (&old.embedder, old.rules);
        match self.grouping {
            grouping if grouping != old.grouping => Reuse::Nothing,
            Grouping::Chat if !self.has_same_llm(old) => Reuse::Nothing,
            Grouping::Chat if has_same_candidates => Reuse::All,
            Grouping::Chat => Reuse::Members,
            Grouping::Local | Grouping::Embeddings if has_same_candidates && self.tables == old.tables => Reuse::All,
            // Ward linkage is not incremental.
            Grouping::Local | Grouping::Embeddings | Grouping::Ward => Reuse::Nothing,
        }
    }

    /// Whether summaries that were written under `old` can be reused.
    pub fn can_reuse_summaries(&self, old: &Self) -> bool {
        self.has_summaries == old.has_summaries && self.has_same_llm(old)
    }

    /// A prompt from an earlier version counts as unchanged, since the user did not change it.
    fn has_same_llm(&self, old: &Self) -> bool {
        match (&self.chat, &old.chat) {
            (Some(now), Some(then)) => now.0 == then.0 && (now.1 == then.1 || old.is_outdated()),
            (now, then) => now == then,
        }
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, summarizer {}", self.grouping, if self.has_summaries { "model" } else { "medoid" })?;
        if let Some((model, prompt)) = &self.chat {
            write!(f, ", model {model} (prompt {prompt})")?;
        }
        write!(f, ", embedder {}, rules {} ({})", self.embedder, self.rules, self.tables)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by(model: &str, prompt: &str) -> Recipe {
        Recipe::new(Grouping::Chat, true, Some((model, Digest::of([prompt]))), "folder, with a comma")
    }

    #[test]
    fn a_description_reads_back() {
        for recipe in [by("a, model (b)", ""), Recipe::new(Grouping::Embeddings, false, None, "small")] {
            assert_eq!(Recipe::parse(&format!("{PROVISIONAL}{recipe}")), Some(recipe));
        }
        assert_eq!(Recipe::parse("the clusters of claims.jsonl"), None);
    }

    #[test]
    fn paid_judging_is_kept_unless_the_user_changes_the_judge() {
        let now = by("a", "sort");
        for (old, expected) in [
            (Recipe { has_summaries: false, tables: "other".into(), ..now.clone() }, Reuse::All),
            (Recipe { embedder: "other".into(), ..now.clone() }, Reuse::Members),
            (Recipe { rules: 1, ..by("a", "the prompt of its day") }, Reuse::Members),
            (by("a", "edited"), Reuse::Nothing),
            (by("b", "sort"), Reuse::Nothing),
        ] {
            assert_eq!(now.reuse_of(&old), expected, "{old}");
        }
    }
}
