//! Reconstructs a crawl's prompt templates from its stored requests, for a dataset that has not kept them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use folkways_core::{Assertion, Result};
use folkways_formats::parse_assertions;
use folkways_llm::fill;
use folkways_settings::{DefaultFile, KeptPrompts};
use serde::Deserialize;

use super::filter::Rules;
use super::prompts::in_order_shown;

/// How many questions a template is tested on. One is not enough, since "tea" can be part of another word.
const TRIED: usize = 20;

/// One stored request.
pub struct PastRequest<'a> {
    pub concept: Option<&'a str>,
    pub culture: Option<&'a str>,
    /// The language that it asked for, if not English.
    pub language: Option<&'a str>,
    pub fixed: &'a str,
    pub question: &'a str,
}

/// `asked` are requests made under `rules`, the latest first. `translations` are the prefix and the question of each
/// translation request. A prompt that was never used is left out.
pub fn recover_prompts(
    asked: &[PastRequest<'_>],
    translations: &[(String, String)],
    rules: &Rules,
) -> Result<KeptPrompts> {
    let mut prompts = KeptPrompts::new();
    let mut keep = |file: DefaultFile, text: String| _ = prompts.insert(file.name.into(), text + "\n");
    let kinds = [
        (DefaultFile::CONCEPT_PROMPT, true, false),
        (DefaultFile::CULTURE_PROMPT, false, true),
        (DefaultFile::PAIR_PROMPT, true, true),
    ];
    for (file, has_concept, has_culture) in kinds {
        let of_kind =
            asked.iter().filter(|it| (it.concept.is_some(), it.culture.is_some()) == (has_concept, has_culture));
        let Some(latest) = of_kind.clone().next() else { continue };
        let mut fixed = latest.fixed.to_owned();
        if let Some((span, _)) = examples_in(latest.fixed, rules) {
            fixed.replace_range(span, "{examples}");
        }
        let mut parts = Vec::new();
        // Questions in English come first, since the others have their instruction translated.
        let by_language = |is_own: bool| of_kind.clone().filter(move |it| it.language.is_some() == is_own).take(TRIED);
        for words in by_language(false).chain(by_language(true).take(1)) {
            let mut lines = Vec::from_iter(words.question.lines());
            let own_language = |line: &str| Some(with(line, span_of(line, words.language?)?, "{language}"));
            let scope = |line: &str| Some(with(line, scope_in(line, &rules.only_cultures)?, "{cultures}"));
            if let Some(line) = take_line(&mut lines, words, own_language) {
                keep(DefaultFile::OWN_LANGUAGE_PROMPT, line);
            }
            if !has_culture && let Some(line) = take_line(&mut lines, words, scope) {
                keep(DefaultFile::ONLY_CULTURES_PROMPT, line);
            }
            parts.push((words, lines.join("\n")));
        }
        let Some(mut question) = template(&parts) else { continue };
        if let Some(language) = parts[0].0.language {
            // A translation request has the English instruction. The pair prompt's is the one with "this concept".
            let mut english = translations.iter().filter_map(|(_, question)| instruction_in(question, language));
            let Some(english) = english.find(|text| has_concept == text.contains("this concept")) else { continue };
            let subject = question[..question.find("{c").unwrap_or(0)].rfind('\n').map_or(0, |at| at + 1);
            question.replace_range(..subject, &format!("{english}\n"));
        }
        keep(file, format!("{fixed}\n---\n{}", with_count(question, rules.manner.count)));
    }
    if let Some((fixed, question)) = translations.first()
        && let Some(language) =
            asked.iter().filter_map(|it| it.language).find(|it| instruction_in(question, it).is_some())
        && let Some(english) = instruction_in(question, language)
    {
        let question = question.replacen(english, "{text}", 1).replace(language, "{language}");
        keep(DefaultFile::TRANSLATE_PROMPT, format!("{fixed}\n---\n{question}"));
    }
    if let Some(table) = examples_table(asked, rules)? {
        keep(DefaultFile::EXAMPLES, table);
    }
    Ok(prompts)
}

/// The template that reproduces the most of these questions.
fn template(asked: &[(&PastRequest<'_>, String)]) -> Option<String> {
    let names = |words: &'_ PastRequest<'_>| {
        let names = [("culture", words.culture), ("concept", words.concept)];
        Vec::from_iter(names.into_iter().filter_map(|(kind, name)| Some((kind, name?.to_owned()))))
    };
    let candidate = |(words, question): &(&PastRequest<'_>, String), everywhere: bool| {
        names(words).into_iter().fold(question.clone(), |mut question, (kind, name)| {
            let placeholder = format!("{{{kind}}}");
            match span_of(&question, &name) {
                Some(last) if !everywhere => question.replace_range(last, &placeholder),
                _ => question = question.replace(&name, &placeholder),
            }
            question
        })
    };
    let fit = |template: &String| {
        let gives_back = |(words, question): &&(&PastRequest<'_>, String)| {
            let names =
                [("concept", words.concept.unwrap_or_default()), ("culture", words.culture.unwrap_or_default())];
            fill(template, &names) == *question
        };
        asked.iter().filter(gives_back).count()
    };
    // Among equals the last is taken, which is the latest question with its name replaced once.
    asked.iter().rev().flat_map(|one| [candidate(one, true), candidate(one, false)]).max_by_key(fit)
}

/// Where `part` last occurs.
fn span_of(text: &str, part: &str) -> Option<Range<usize>> {
    text.rfind(part).map(|at| at..at + part.len())
}

fn with(text: &str, span: Range<usize>, placeholder: &str) -> String {
    format!("{}{placeholder}{}", &text[..span.start], &text[span.end..])
}

/// Removes the last line before the subject's that `read` can turn into a template, and returns the template.
fn take_line(lines: &mut Vec<&str>, words: &PastRequest<'_>, read: impl Fn(&str) -> Option<String>) -> Option<String> {
    let name = words.concept.or(words.culture)?;
    let subject = lines.iter().rposition(|line| line.contains(name))?;
    let (at, template) = (0..subject).rev().find_map(|at| Some((at, read(lines[at])?)))?;
    lines.remove(at);
    Some(template)
}

/// Where a line lists some of `cultures`.
fn scope_in(line: &str, cultures: &[String]) -> Option<Range<usize>> {
    let spans = || cultures.iter().filter_map(|name| span_of(line, name));
    Some(spans().map(|span| span.start).min()?..spans().map(|span| span.end).max()?)
}

/// The English in a request to translate it into `language`: the longest line, without its label.
fn instruction_in<'a>(question: &'a str, language: &str) -> Option<&'a str> {
    let line = question.lines().max_by_key(|line| line.len()).filter(|_| question.contains(language))?;
    Some(line.split_once(": ").map_or(line, |(_, text)| text))
}

fn with_count(mut question: String, count: u32) -> String {
    if let Some(at) = question.find(&format!(" {count} ")) {
        question.replace_range(at + 1..at + 1 + count.to_string().len(), "{count}");
    }
    question
}

/// The span of the few-shot examples in a prompt prefix, and their rows.
fn examples_in(fixed: &str, rules: &Rules) -> Option<(Range<usize>, Vec<Vec<Assertion>>)> {
    #[derive(Deserialize)]
    struct Example {
        assertions: Vec<Assertion>,
    }
    let read = |(at, _): (usize, &str)| {
        let mut values = serde_json::Deserializer::from_str(&fixed[at..]).into_iter::<Example>();
        let rows = values.next()?.ok()?.assertions;
        rules.examples.contains(&rows.first()?.text).then(|| (at..at + values.byte_offset(), rows))
    };
    let (spans, examples): (Vec<_>, _) = fixed.match_indices("{\"assertions\":").filter_map(read).unzip();
    Some((spans.first()?.start..spans.last()?.end, examples))
}

/// The examples that were shown, unless the built-in table gives the same.
fn examples_table(asked: &[PastRequest<'_>], rules: &Rules) -> Result<Option<String>> {
    let fixed = BTreeSet::from_iter(asked.iter().map(|words| words.fixed));
    let shown =
        BTreeSet::from_iter(fixed.into_iter().filter_map(|fixed| examples_in(fixed, rules)).flat_map(|it| it.1));
    let rows = Vec::from_iter(shown.into_iter().flatten());
    let file = DefaultFile::EXAMPLES;
    let built_in =
        Vec::from_iter(parse_assertions(Path::new(file.name), file.text)?.into_iter().map(|row| row.assertion));
    if in_order_shown(&built_in, rules.manner.seed).starts_with(&in_order_shown(&rows, rules.manner.seed)) {
        return Ok(None);
    }
    let cell = |text: &str| if text.contains('"') { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.into() };
    let line = |row: &Assertion| format!("\n{}\t{}\t{}", cell(&row.concept), cell(&row.culture), cell(&row.text));
    Ok(Some(format!("concept\tculture\tassertion{}", String::from_iter(rows.iter().map(line)))))
}
