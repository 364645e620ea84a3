//! Prompt files: a fixed part, a line of three hyphens, and the question.

use folkways_core::Result;
use folkways_formats::InputError;
use folkways_settings::{DefaultFile, PromptSource};

#[derive(Debug, Clone)]
pub struct Template {
    pub fixed: String,
    pub question: String,
}

impl Template {
    /// The fixed part may hold `fixed`. The question must hold each of `needed`, and may hold `optional`.
    pub fn load<'a>(
        file: DefaultFile,
        prompts: impl Into<PromptSource<'a>>,
        fixed: &[&str],
        needed: &[&str],
        optional: &[&str],
    ) -> Result<Self> {
        let (path, text) = file.read(prompts)?;
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let fault = |index: Option<usize>, problem: String| {
            InputError::new(&path, index.map(|index| index as u64 + 1), problem)
        };
        let Some(divider) = lines.iter().rposition(|line| line.trim() == "---") else {
            return Err(fault(
                None,
                "no line \"---\". Put one between the prompt's fixed part and its question".into(),
            )
            .into());
        };
        let in_question = [needed, optional].concat();
        for (index, line) in lines.iter().enumerate() {
            let (allowed, part) = if index < divider { (fixed, "above") } else { (&in_question[..], "below") };
            if let Some((_, name)) = placeholders(line).find(|(_, name)| !allowed.contains(name)) {
                let allowed: Vec<String> = allowed.iter().map(|name| format!("{{{name}}}")).collect();
                let hint = if allowed.is_empty() { "Remove it".into() } else { format!("Use {}", allowed.join(", ")) };
                return Err(
                    fault(Some(index), format!("{{{name}}} means nothing {part} the line \"---\". {hint}")).into()
                );
            }
        }
        let part = |lines: &[&str]| lines.join("\n").trim().to_owned();
        let template = Self { fixed: part(&lines[..divider]), question: part(&lines[divider + 1..]) };
        match needed.iter().find(|&&needed| placeholders(&template.question).all(|(_, name)| name != needed)) {
            Some(name) => {
                Err(fault(Some(divider), format!("the question below this line lacks {{{name}}}. Add it")).into())
            }
            None => Ok(template),
        }
    }

    /// A file that holds only a sentence to add to a question.
    pub fn addition(file: DefaultFile, prompts: PromptSource<'_>, needed: &str) -> Result<String> {
        let (path, text) = file.read(prompts)?;
        if !placeholders(&text).map(|(_, name)| name == needed).reduce(|all, this| all && this).unwrap_or(false) {
            return Err(
                InputError::new(&path, None, format!("it must hold {{{needed}}} and no other placeholder")).into()
            );
        }
        Ok(text.trim().to_owned())
    }
}

/// The position and name of each `{name}`. The braces of JSON do not match.
fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic() && c != '_')?);
        (!name.is_empty() && after.starts_with('}')).then_some((at, name))
    })
}

/// Fills the placeholders in one pass, so that a value which looks like one stays text.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut filled = String::with_capacity(template.len() + 64);
    let mut copied = 0;
    for (at, name) in placeholders(template) {
        if let Some((_, value)) = values.iter().find(|value| value.0 == name) {
            filled.push_str(&template[copied..at]);
            filled.push_str(value);
            copied = at + name.len() + 2;
        }
    }
    filled + &template[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_looks_like_a_placeholder_stays_text() {
        let filled = fill(r#"{"a": 1} {concept} in {culture}"#, &[("concept", "{culture}"), ("culture", "Peru")]);
        assert_eq!(filled, r#"{"a": 1} {culture} in Peru"#);
    }
}
