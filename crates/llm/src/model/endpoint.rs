//! A service's address and credentials, checked, and kept out of everything that is shown or stored.

use std::{env, fmt};

use async_openai::config::Config;
use folkways_core::setting::{API_KEY_ENV, BASE_URL, PROVIDER};
use folkways_core::{Error, Result};
use folkways_settings::credentials::credentials_in;
use folkways_settings::{ModelOptions, Provider, ProviderRow, base_url_variable};
use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

pub const OPENAI_URL: &str = "https://api.openai.com/v1";
const OPENAI_HOST: &str = "api.openai.com";
const KEY_VARIABLE: &str = "OPENAI_API_KEY";
/// Local servers take placeholders like "none" as keys, and blanking those would damage replies.
const SHORTEST_SECRET: usize = 8;
const LONGEST_WORD: usize = 16;

#[derive(Clone)]
pub struct Endpoint {
    /// With no query and no closing slash. It may hold a user and a password.
    base: String,
    pub provider: Option<Provider>,
    /// Safe to show.
    address: String,
    query: Vec<(String, String)>,
    headers: HeaderMap,
    key: SecretString,
    /// The variable that the key was looked for in.
    key_variable: Option<String>,
    secrets: Vec<SecretString>,
}

impl Endpoint {
    pub fn check(options: &ModelOptions) -> Result<Self> {
        let given = base_url(options)?;
        let mut url = parse(&given).ok_or_else(|| {
            Error::input("the base URL is not an http or https address. Write it like http://localhost:8000/v1")
        })?;
        let query: Vec<(String, String)> = url.query_pairs().into_owned().collect();
        url.set_query(None);
        url.set_fragment(None);

        let provider = match (options.provider, Provider::at(&given)) {
            (Some(named), Some(found)) if named != found && !found.row().self_hosted => {
                return Err(Error::input(format!(
                    "{PROVIDER} is {named}, but {BASE_URL} is {found}'s. Leave out one of them"
                )));
            }
            (named, found) => named.or(found),
        };
        let usual_variable = usual_key_variable(&url, provider);
        let key = match (&options.api_key_env, usual_variable) {
            (Some(name), _) => variable(name, "api_key_env")?,
            (None, Some(name)) => env::var(name).unwrap_or_default().trim().to_owned(),
            (None, None) => String::new(),
        };
        let mut secrets = vec![key.clone(), url.password().unwrap_or_default().to_owned()];
        secrets.extend(query.iter().filter(|(name, _)| names_secret(name)).map(|(_, value)| value.clone()));
        secrets.extend(options.body.iter().flat_map(credentials_in));
        let mut headers = HeaderMap::new();
        if !key.is_empty() {
            headers.insert(AUTHORIZATION, header_value(&format!("Bearer {key}"), "the API key")?);
        }
        for (name, value) in options.headers.iter().flatten() {
            let header = HeaderName::try_from(name).map_err(|_| {
                Error::input(format!("\"{name}\" in `headers` is not a header's name. Use letters, digits and hyphens"))
            })?;
            let value = expand(value, &mut secrets)?;
            if names_secret(name) {
                secrets.extend(value.split_whitespace().last().map(str::to_owned));
            }
            headers.insert(header, header_value(&value, &format!("the header {name}"))?);
        }
        Ok(Self {
            base: root(url.as_str()),
            provider,
            address: address(&url),
            query,
            headers,
            key: key.into(),
            key_variable: options.api_key_env.clone().or(usual_variable.map(Into::into)),
            secrets: secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET).map(Into::into).collect(),
        })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn is_loopback(&self) -> bool {
        parse(&self.address).is_some_and(|url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        })
    }

    /// One of OpenAI's regional hosts, which charge more than its list.
    pub fn is_regional(&self) -> bool {
        parse(&self.address).is_some_and(|url| is_regional(&url))
    }

    /// What to do when the service does not let us in.
    pub fn key_hint(&self) -> String {
        match &self.key_variable {
            Some(name) if self.key.expose_secret().is_empty() => {
                format!("No key was sent, since {name} is not set. Export it")
            }
            Some(name) => format!("Check the key in {name}, and that it may use this model"),
            None => format!(
                "{KEY_VARIABLE} was not sent: it goes only to OPENAI_BASE_URL or, if that is not set, to OpenAI. \
                 Name the service with {PROVIDER}, or the variable that holds its key with {API_KEY_ENV}"
            ),
        }
    }

    /// Services quote keys in their errors, and a proxy can echo them anywhere.
    ///
    /// A placeholder such as "anything" stays in an answer, where it is the model's own word.
    pub fn redact(&self, text: String, is_answer: bool) -> String {
        let is_word = |secret: &str| secret.len() < LONGEST_WORD && secret.chars().all(|c| c.is_ascii_lowercase());
        let secrets = self.secrets.iter().map(ExposeSecret::expose_secret);
        secrets
            .filter(|secret| !(is_answer && is_word(secret)))
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[hidden]") } else { text })
    }
}

/// The URL that `options` or the environment give, else OpenAI's.
pub fn base_url(options: &ModelOptions) -> Result<String> {
    match (options.url(), options.provider) {
        (Some(url), _) => Ok(url),
        (None, None) => Ok(OPENAI_URL.into()),
        (None, Some(provider)) => Err(Error::input(format!(
            "{provider} needs your own endpoint. Give {BASE_URL}, or set {}",
            provider.row().url_variable.as_deref().unwrap_or_default()
        ))),
    }
}

/// The variable whose key goes to `url` when the user names none.
fn usual_key_variable(url: &Url, provider: Option<Provider>) -> Option<&'static str> {
    let own = ProviderRow::of(provider).key_variable.as_deref();
    let is_set = |name: &&str| env::var(name).is_ok_and(|key| !key.trim().is_empty());
    match base_url_variable() {
        // Where both of OpenAI's variables are set, the key is that service's.
        Some(owner) if service_address(&owner) == Some(address(url)) => own.filter(is_set).or(Some(KEY_VARIABLE)),
        Some(_) => own.filter(|&name| name != KEY_VARIABLE),
        None => own,
    }
}

fn parse(base_url: &str) -> Option<Url> {
    Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn root(url: &str) -> String {
    url.trim_end_matches('/').trim_end_matches("/chat/completions").to_owned()
}

fn address(url: &Url) -> String {
    root(&format!("{}{}", url.origin().ascii_serialization(), url.path()))
}

/// What tells one service from another: its base URL without a password or a query.
pub fn service_address(base_url: &str) -> Option<String> {
    parse(base_url).as_ref().map(address)
}

fn is_regional(url: &Url) -> bool {
    url.host_str().and_then(|host| host.strip_suffix(OPENAI_HOST)).is_some_and(|region| region.ends_with('.'))
}

pub fn names_secret(name: &str) -> bool {
    ["key", "token", "secret", "auth", "sig", "cookie", "passw", "credential"]
        .iter()
        .any(|sign| name.to_lowercase().contains(sign))
}

fn variable(name: &str, setting: &str) -> Result<String> {
    let value = env::var(name).unwrap_or_default().trim().to_owned();
    if !value.is_empty() {
        return Ok(value);
    }
    // Somebody who pasted the key itself here must not see it printed.
    let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let shown = if is_name { name } else { "that" };
    Err(Error::input(format!("`{setting}` names an environment variable, but {shown} is not set. Export it first")))
}

fn expand(value: &str, secrets: &mut Vec<String>) -> Result<String> {
    let Some((before, (name, after))) =
        value.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return Ok(value.to_owned());
    };
    let secret = variable(name, "headers")?;
    let expanded = format!("{before}{secret}{}", expand(after, secrets)?);
    secrets.push(secret);
    Ok(expanded)
}

fn header_value(text: &str, what: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(text)
        .map_err(|_| Error::input(format!("{what} holds a line break or another control character. Remove it")))?;
    value.set_sensitive(true);
    Ok(value)
}

impl Config for Endpoint {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        self.query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    fn api_base(&self) -> &str {
        &self.base
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.address)
    }
}
