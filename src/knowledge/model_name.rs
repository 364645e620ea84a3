//! How a model is named outside the user's machine.

/// A model's name, with a path cut down to its last part. A hub name such as `org/model` is whole.
pub fn public_model_name(name: &str) -> String {
    let (prefix, source) = name.split_at(if name.starts_with("local:") { "local:".len() } else { 0 });
    let has_drive = source.get(1..3) == Some(":/");
    if source.starts_with(['/', '.', '~']) || source.contains('\\') || has_drive {
        return format!("{prefix}{}", source.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or_default());
    }
    name.to_owned()
}
