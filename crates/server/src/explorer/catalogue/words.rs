//! Search by the words in a claim. It needs no model, so it serves until search by meaning is ready.

use folkways_core::Assertion;
use folkways_core::words::{is_content, stem};

/// Each word costs one pass over all the text.
const MAX_WORDS: usize = 8;

pub struct Words {
    /// One line for each claim, in lower case.
    text: String,
    ends: Vec<usize>,
}

/// The start that a word shares with its other forms: "tip" for "tipping", and "famil" for "family".
fn root(word: &str) -> String {
    let shared: String = stem(word).chars().zip(word.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c).collect();
    if shared.len() < 3 { word.to_owned() } else { shared }
}

impl Words {
    pub fn line(Assertion { concept, culture, text }: &Assertion) -> String {
        format!("{concept} {culture} {text}\n").to_lowercase()
    }

    pub fn new<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut text = String::new();
        let add = |line| {
            text.push_str(line);
            text.len()
        };
        Self { ends: lines.map(add).collect(), text }
    }

    /// The lines that hold any word of `query`. Rare words count for more, and ties keep their order.
    pub fn rank(&self, query: &str) -> Vec<usize> {
        let query = query.to_lowercase();
        let words: Vec<&str> = query.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation()).collect();
        let has_content = words.iter().any(|word| word.len() > 1 && is_content(word));
        let telling =
            words.into_iter().filter(|word| !word.is_empty() && (!has_content || word.len() > 1 && is_content(word)));
        let mut scores = vec![0.0_f32; self.ends.len()];
        for word in telling.take(MAX_WORDS) {
            let lines = self.lines_with(&root(word));
            let weight = (1.0 + self.ends.len() as f32 / lines.len() as f32).ln();
            lines.into_iter().for_each(|line| scores[line] += weight);
        }
        let mut found: Vec<usize> = (0..scores.len()).filter(|&line| scores[line] > 0.0).collect();
        found.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        found
    }

    /// A Latin word must begin with `root`. Other scripts join words or prefixes on, so there it may lie anywhere.
    fn lines_with(&self, root: &str) -> Vec<usize> {
        let holds = |line: &str| {
            let is_start = |(at, _): (usize, &str)| !line[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
            // `contains` is vectorised and `match_indices` is not.
            line.contains(root) && line.match_indices(root).any(is_start)
        };
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let lines = starts.zip(&self.ends).map(|(start, &end)| &self.text[start..end]);
        lines.enumerate().filter(|(_, line)| holds(line)).map(|(at, _)| at).collect()
    }
}
