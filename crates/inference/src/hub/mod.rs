//! Finds a model's files: in a folder, in the Hugging Face cache, or on the hub.

mod cache;
mod checksums;
mod download;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cache::RepositoryCache;
pub(super) use cache::lock;
pub(super) use checksums::ChecksumCache;
use folkways_core::Control;
use secrecy::SecretString;

use super::ModelError;

const PUBLIC_HUB: &str = "https://huggingface.co";
/// The default models' commits, so that a change on the hub does not change a dataset.
const PINNED: [(&str, &str); 4] = [
    (crate::DEFAULT_CHAT_MODEL, "fcdab600285a1a9288ed2b08a38e2499bb9cca79"),
    (crate::DEFAULT_EMBEDDER, "751bff37182d3f1213fa05d7196b954e230abad9"),
    (crate::SEARCH_EMBEDDER, "e8c3b32edf5434bc2275fc9bab85f82640a19130"),
    (crate::DEFAULT_NLI_MODEL, "a150876415327c80daeff35ca6f68f5ed8cf5c24"),
];
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Where files that Folkways derives or unpacks are kept.
pub fn cache_dir() -> PathBuf {
    std::env::var_os("FOLKWAYS_CACHE")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("folkways"))
}

/// The path of `file` in `model`, which is a folder or a hub repository such as `owner/name`.
///
/// A file that the model lacks gives [`ModelError::NotOnHub`] or [`ModelError::NotInFolder`].
pub fn model_file(model: &str, file: &str, control: &Control) -> Result<PathBuf, ModelError> {
    Hub::from_variables(|name| std::env::var(name).ok()).file(model, file, control)
}

/// Like [`model_file`], for a file that a model may do without. Offline, one that is not cached counts as absent.
pub fn optional_model_file(model: &str, file: &str, control: &Control) -> Result<Option<PathBuf>, ModelError> {
    match model_file(model, file, control) {
        Err(ModelError::NotOnHub { .. } | ModelError::NotInFolder { .. } | ModelError::Offline { .. }) => Ok(None),
        found => found.map(Some),
    }
}

/// Which hub to ask, how patiently, and where its files are kept.
struct Hub {
    endpoint: String,
    cache: PathBuf,
    checksums: ChecksumCache,
    token: Option<SecretString>,
    offline: bool,
    stall_timeout: Duration,
    /// The wait before the first retry. It doubles with each further one.
    first_backoff: Duration,
}

impl Hub {
    /// Reads the same variables as the hub's Python client.
    fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name| lookup(name).filter(|value| !value.trim().is_empty());
        let user_home = || dirs::home_dir().unwrap_or_else(std::env::temp_dir);
        let path = |name| {
            variable(name)
                .map(|path| path.strip_prefix("~/").map_or(PathBuf::from(&path), |rest| user_home().join(rest)))
        };
        let home = path("HF_HOME").unwrap_or_else(|| {
            path("XDG_CACHE_HOME").unwrap_or_else(|| user_home().join(".cache")).join("huggingface")
        });
        let is_on = |name| variable(name).is_some_and(|it| ["1", "on", "yes", "true"].contains(&&*it.to_lowercase()));
        let login = || std::fs::read_to_string(path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"))).ok();
        let token = variable("HF_TOKEN").or_else(login).filter(|token| !token.trim().is_empty());
        Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| PUBLIC_HUB.to_owned()),
            cache: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            checksums: ChecksumCache::in_cache(&cache_dir()),
            token: token.map(|token| token.trim().into()).filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_on("HF_HUB_OFFLINE"),
            stall_timeout: variable("HF_HUB_DOWNLOAD_TIMEOUT")
                .and_then(|seconds| seconds.parse::<u32>().ok().filter(|&seconds| seconds > 0))
                .map_or(STALL_TIMEOUT, |seconds| Duration::from_secs(seconds.into())),
            first_backoff: Duration::from_millis(500),
        }
    }

    fn file(&self, model: &str, file: &str, control: &Control) -> Result<PathBuf, ModelError> {
        control.check()?;
        let unsupported = |why: String| ModelError::Unsupported { model: model.to_owned(), why };
        if Path::new(model).is_dir() {
            let path = Path::new(model).join(file);
            let missing = || ModelError::NotInFolder { folder: model.into(), file: file.to_owned() };
            return path.is_file().then_some(path).ok_or_else(missing);
        }
        if !is_plain_path(model) || model.split('/').count() > 2 {
            return Err(unsupported("it is neither a folder nor a hub name such as owner/name".to_owned()));
        }
        if !is_plain_path(file) {
            return Err(unsupported(format!("{file:?} is not the name of a file inside it")));
        }
        let pinned = PINNED.iter().find(|pinned| pinned.0 == model).map(|pinned| pinned.1);
        let cache = RepositoryCache::new(&self.cache, model, pinned);
        if let Some(path) = cache.find(file) {
            if self.is_intact(&path, control)? {
                return Ok(path);
            }
            let damaged = format!("{} is damaged", path.display());
            if self.offline {
                return Err(unsupported(format!("{damaged}. Unset HF_HUB_OFFLINE to fetch it again")));
            }
            control.notice(format!("{damaged}; fetching it again"));
        }
        let (repository, file_name) = (model.to_owned(), file.to_owned());
        if cache.is_known_absent(file) {
            return Err(ModelError::NotOnHub { repository, file: file_name });
        }
        if self.offline {
            return Err(ModelError::Offline { repository, file: file_name });
        }
        download::fetch(self, &cache, model, file, control)
    }

    /// Whether a snapshot's file is there, and still what the hub sent.
    fn is_intact(&self, path: &Path, control: &Control) -> Result<bool, ModelError> {
        self.checksums.is_intact(path, cache::etag_of(path).as_deref(), control)
    }
}

/// Whether `path` means the same in a URL and on disk, and stays inside the folder that it is joined to.
fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| {
        !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    })
}
