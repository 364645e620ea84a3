//! The default embedder, and model names with local paths removed.

/// The embedder that is used unless another is named.
pub const DEFAULT_EMBEDDER: &str = "Xenova/all-MiniLM-L6-v2";

/// A router puts the vendor before a model's name.
pub fn is_same_model(one: &str, other: &str) -> bool {
    let [one, other] =
        [one, other].map(|name| name.rsplit(['/', '\\']).next().unwrap_or(name).trim_start_matches("local:"));
    one.eq_ignore_ascii_case(other)
}

/// Cuts a local path down to its last part. A hub name such as `org/model` is left as it is.
pub fn public_model_name(name: &str) -> String {
    let (prefix, source) = name.split_at(if name.starts_with("local:") { "local:".len() } else { 0 });
    let has_drive = source.get(1..3) == Some(":/");
    // A service can have names such as `accounts/org/models/name`, but the hub cannot.
    let is_nested = !prefix.is_empty() && source.trim_end_matches('/').matches('/').count() > 1;
    let is_file = [".gguf", ".safetensors", ".onnx", ".bin"].iter().any(|ending| source.ends_with(ending));
    if source.starts_with(['/', '.', '~']) || source.contains('\\') || has_drive || is_nested || is_file {
        return format!("{prefix}{}", source.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default());
    }
    name.to_owned()
}
