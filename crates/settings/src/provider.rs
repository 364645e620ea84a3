//! The services that are known by name, and what `config/providers.toml` says of each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};
use url::Url;

use super::credentials::Body;

/// A known service.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Azure,
    Anthropic,
    Gemini,
    DeepSeek,
    Groq,
    OpenRouter,
    Vllm,
    Ollama,
}

/// One row of the table, whose header explains the fields. The default stands for a service that is not known.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderRow {
    url: Option<String>,
    pub url_variable: Option<String>,
    hosts: Vec<String>,
    pub key_variable: Option<String>,
    pub counts_sum: bool,
    pub daily_requests: bool,
    pub max_completion_tokens: bool,
    pub logprobs: bool,
    pub format: ReplyFormat,
    pub batch: bool,
    pub self_hosted: bool,
    least_effort: Option<Effort>,
    pub no_reasoning: Option<Body>,
}

/// How a service is told what form a reply must have, from the strictest way down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyFormat {
    Schema,
    JsonMode,
    PromptAlone,
}

/// The reasoning efforts that can be a model's least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
}

#[derive(Deserialize)]
struct Table {
    providers: BTreeMap<Provider, ProviderRow>,
    least_effort: BTreeMap<String, Effort>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../../config/providers.toml")).expect("the table is tested"));

impl Provider {
    /// The provider that is at `base_url`, if one is known to be.
    pub fn at(base_url: &str) -> Option<Self> {
        let url = Url::parse(base_url.trim()).ok()?;
        // Only a server on this machine is known without TLS, since a known host is sent its key.
        let host = match url.port() {
            Some(port) => format!("{}:{port}", url.host_str()?),
            None => url.host_str().filter(|_| url.scheme() == "https")?.to_owned(),
        };
        let is_here = |known: &String| *known == host || known.starts_with('.') && host.ends_with(known);
        Self::VARIANTS.iter().copied().find(|provider| provider.row().hosts.iter().any(is_here))
    }

    pub fn row(self) -> &'static ProviderRow {
        &TABLE.providers[&self]
    }

    /// The API's root. Azure has none unless the environment names the user's resource.
    pub fn url(self) -> Option<String> {
        let own = || std::env::var(self.row().url_variable.as_ref()?).ok().filter(|url| !url.trim().is_empty());
        let root =
            |url: String| format!("{}/openai/v1", url.trim().trim_end_matches('/').trim_end_matches("/openai/v1"));
        self.row().url.clone().or_else(|| own().map(root))
    }
}

impl ProviderRow {
    pub fn of(provider: Option<Provider>) -> &'static Self {
        static UNKNOWN: LazyLock<ProviderRow> = LazyLock::new(ProviderRow::default);
        provider.map_or(&UNKNOWN, Provider::row)
    }

    /// `None` for a model that is not known to reason.
    pub fn least_effort(&self, model: &str) -> Option<Effort> {
        let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
        // In this order, the last prefix that matches is the longest.
        let listed = TABLE.least_effort.iter().rfind(|(prefix, _)| name.starts_with(*prefix));
        listed.map(|(_, effort)| *effort).or(self.least_effort)
    }
}

impl Default for ProviderRow {
    fn default() -> Self {
        Self {
            url: None,
            url_variable: None,
            hosts: Vec::new(),
            key_variable: None,
            counts_sum: false,
            daily_requests: false,
            max_completion_tokens: false,
            logprobs: true,
            format: ReplyFormat::Schema,
            batch: false,
            self_hosted: false,
            least_effort: None,
            no_reasoning: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_own_url_picks_its_row_and_a_lookalike_picks_none() {
        for &provider in Provider::VARIANTS.iter().filter(|it| ![Provider::Azure, Provider::Vllm].contains(it)) {
            assert_eq!(Provider::at(&provider.url().unwrap()), Some(provider));
        }
        assert_eq!(Provider::at("https://mine.openai.azure.com/openai/v1"), Some(Provider::Azure));
        for other in [
            "http://api.groq.com/openai/v1",
            "https://api.groq.com.example/v1",
            "https://notapi.openai.com/v1",
            "https://api.deepseek.com@example.org",
            &Provider::Vllm.url().unwrap(),
        ] {
            assert_eq!(Provider::at(other), None, "{other}");
        }
    }

    #[test]
    fn the_longest_prefix_gives_a_models_least_effort() {
        let models = ["gpt-5-nano", "openai/GPT-5.6-luna", "gpt-6-astra", "gpt-4o"];
        let efforts = models.map(|model| ProviderRow::of(None).least_effort(model));
        assert_eq!(efforts, [Some(Effort::Minimal), Some(Effort::None), Some(Effort::Low), None]);
    }
}
