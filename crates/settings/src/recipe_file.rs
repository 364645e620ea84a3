//! What a settings file named `recipe.toml` may hold. It may come from anyone, so it only shapes the data: it cannot
//! say where a request goes, which key goes with it or what it may cost, nor put another file into a prompt.

use std::fs;
use std::path::Path;

use folkways_formats::InputError;
use serde_json::Value;

use super::Settings;
use super::credentials::is_credential;

pub const RECIPE_FILE: &str = "recipe.toml";
/// Beside the file, with the lists and prompts that it names.
pub const RECIPE_FOLDER: &str = "recipe";
pub(super) const FIX: &str = "Give it as a flag or, if this file is your own, rename the file";

const KEYS: [&str; 29] = [
    "model",
    "temperature",
    "reasoning_effort",
    "max_output_tokens",
    "body",
    "concepts",
    "cultures",
    "column",
    "only_cultures",
    "exclude",
    "aliases",
    "prompts",
    "rounds",
    "samples",
    "strategy",
    "seed",
    "max_subjects",
    "max_followed",
    "theme",
    "attribute",
    "pairs",
    "fill_gaps",
    "own_language",
    "assertions_per_request",
    "max_words",
    "method",
    "judge",
    "summarizer",
    "embedder",
];
/// Fields of a request's body that only steer sampling. A gateway can take any other for an address or a host.
const SAMPLING_FIELDS: [&str; 19] = [
    "chat_template_kwargs",
    "enable_thinking",
    "frequency_penalty",
    "length_penalty",
    "logit_bias",
    "min_p",
    "min_tokens",
    "presence_penalty",
    "reasoning",
    "repeat_penalty",
    "repetition_penalty",
    "seed",
    "stop",
    "thinking",
    "top_a",
    "top_k",
    "top_p",
    "typical_p",
    "verbosity",
];

pub(super) fn is_recipe(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(RECIPE_FILE))
}

pub(super) fn admits(key: &str) -> bool {
    KEYS.contains(&key)
}

/// Whether a recipe may hold this field of a request's body.
pub fn is_portable(field: &str, value: &Value) -> bool {
    fn is_plain(value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::Array(items) => items.iter().all(is_plain),
            Value::Object(fields) => fields.iter().all(|(field, value)| !is_credential(field) && is_plain(value)),
            _ => true,
        }
    }
    SAMPLING_FIELDS.contains(&field) && is_plain(value)
}

/// Checks the values that were read from the recipe at `path`.
pub(super) fn check(path: &Path, settings: &Settings) -> Result<(), InputError> {
    let refuse = |problem: String| Err(InputError::new(path, None, format!("{problem}. {FIX}")));
    let roles = [&settings.model, &settings.crawler, &settings.judge, &settings.verifier, &settings.speaker];
    let mut fields = roles.into_iter().flat_map(|role| role.body.iter().flatten());
    if let Some((field, _)) = fields.find(|(field, value)| !is_portable(field, value)) {
        let problem = format!(
            "a recipe cannot put \"{field}\" in `body`. Remove it or, if this file is your own, rename the file"
        );
        return Err(InputError::new(path, None, problem));
    }

    let real = |path: &Path| std::path::absolute(path).ok()?.canonicalize().ok();
    let home = std::path::absolute(path).ok().and_then(|path| real(path.parent()?)).unwrap_or_default();
    // The hub's cache keeps a download as links into one folder of blobs.
    let blobs = real(path).and_then(|file| Some(file.parent()?.to_owned())).filter(|folder| *folder != home);
    let is_outside = |file: &Path| {
        real(file).is_some_and(|file| !file.starts_with(home.join(RECIPE_FOLDER)) && file.parent() != blobs.as_deref())
    };
    let (crawl, files) = (&settings.crawl, &settings.files);
    let named =
        [&crawl.concepts, &crawl.cultures, &crawl.only_cultures, &crawl.exclude, &files.aliases, &files.prompts];
    let prompts = files.prompts.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    match named.into_iter().flatten().cloned().chain(prompts).find(|file| is_outside(file)) {
        Some(file) => refuse(format!(
            "a recipe's files are in the folder \"{RECIPE_FOLDER}\" beside it, and {} leads elsewhere",
            file.display()
        )),
        None => Ok(()),
    }
}
