//! The user's connection settings for a dataset's service. They are kept in the user's state folder, without secrets.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::{fs, io};

use folkways_core::{Digest, to_json};
use folkways_formats::write_atomically;
use folkways_llm::names_secret;
use folkways_settings::credentials::{Body, credentials_in};
use folkways_settings::{ModelOptions, Provider, is_portable};
use serde::{Deserialize, Serialize};
use url::Url;

use super::ModelRecipe;

#[derive(Default, Serialize, Deserialize)]
pub struct ConnectionSettings {
    /// It was OpenAI or `OPENAI_BASE_URL`, and no flag or file named it.
    pub is_default: bool,
    /// The settings held a key or a password, so nothing else is kept.
    pub needs_secret: bool,
    pub base_url: Option<String>,
    pub provider: Option<Provider>,
    pub queue: Option<String>,
    pub api_key_env: Option<String>,
    pub headers: Option<BTreeMap<String, String>>,
    /// The extra body fields that may not go into a recipe.
    pub body: Body,
    pub limits: Limits,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Limits {
    rpm: Option<NonZeroU64>,
    tpm: Option<NonZeroU64>,
    concurrency: Option<NonZeroUsize>,
    timeout: Option<f64>,
    batch: Option<bool>,
}

impl ConnectionSettings {
    pub fn new(options: &ModelOptions, is_default: bool) -> Self {
        if holds_secret(options) {
            return Self { is_default, needs_secret: true, ..Self::default() };
        }
        let ModelOptions { rpm, tpm, concurrency, timeout, batch, .. } = *options;
        Self {
            is_default,
            needs_secret: false,
            base_url: options.base_url.clone(),
            provider: options.provider,
            queue: options.queue.clone().filter(|url| !url.trim().is_empty()),
            api_key_env: options.api_key_env.clone(),
            headers: options.headers.clone(),
            body: options
                .body
                .clone()
                .into_iter()
                .flatten()
                .filter(|(field, value)| !is_portable(field, value))
                .collect(),
            limits: Limits { rpm, tpm, concurrency, timeout, batch },
        }
    }

    /// A record that is damaged counts as missing, so the user is asked for the service again.
    pub fn load(dataset: &str, model: &ModelRecipe) -> Option<Self> {
        serde_json::from_slice(&fs::read(file(dataset, model)?).ok()?).ok()
    }

    pub fn save(&self, dataset: &str, model: &ModelRecipe) -> io::Result<()> {
        let file = file(dataset, model).ok_or_else(|| io::Error::other("there is no home folder"))?;
        let mut folder = fs::DirBuilder::new();
        // A gateway can have a token in its path.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        file.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
        write_atomically(&file, |out| writeln!(out, "{}", to_json(self)))
    }
}

impl Limits {
    pub fn options(self) -> ModelOptions {
        let Self { rpm, tpm, concurrency, timeout, batch } = self;
        ModelOptions { rpm, tpm, concurrency, timeout, batch, ..ModelOptions::default() }
    }
}

/// The file name includes the dataset's id, so that another dataset cannot use a service just by naming it.
fn file(dataset: &str, model: &ModelRecipe) -> Option<PathBuf> {
    let name = Digest::of([dataset, &model.name, model.service.as_deref()?]);
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join(format!("folkways/services/{name}.json")))
}

fn holds_secret(options: &ModelOptions) -> bool {
    let urls = [&options.base_url, &options.queue].into_iter().flatten().filter_map(|url| Url::parse(url.trim()).ok());
    let in_url = |url: Url| {
        let has_token_as_user = url.scheme().starts_with("http") && !url.username().is_empty();
        let is_secret = |name: &str| name == "code" || name != "sslkey" && names_secret(name);
        url.password().is_some() || has_token_as_user || url.query_pairs().any(|(name, _)| is_secret(&name))
    };
    urls.into_iter().any(in_url)
        || options.headers.iter().flatten().any(|(name, value)| names_secret(name) && !value.ends_with('}'))
        || options.body.iter().any(|body| !credentials_in(body).is_empty())
}
