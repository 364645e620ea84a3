//! Checks a user's folder of prompts, where a file with a slightly wrong name would be passed over in silence.

use std::fs;
use std::path::Path;

use super::InputError;
use super::table::is_named;

/// `known` holds the names of the files that are read. Notes and backups may lie among them.
pub fn check_prompt_folder(folder: &Path, known: &[&str]) -> Result<(), InputError> {
    let refuse = |path: &Path, problem: &str| Err(InputError::new(path, None, problem));
    let Ok(entries) = fs::read_dir(folder) else {
        return refuse(folder, "no such folder of prompts. `folkways init` writes one");
    };
    let mut names: Vec<String> = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.sort_unstable();
    let (present, absent): (Vec<&str>, Vec<&str>) = known.iter().partition(|name| folder.join(name).exists());
    for name in &names {
        if let Some(meant) = absent.iter().find(|known| is_meant_as(name, known)) {
            return refuse(
                &folder.join(name),
                &format!("a prompt is read only under its exact name. Rename it {meant}"),
            );
        }
    }
    if present.is_empty() && !names.is_empty() {
        let fix = match names.iter().any(|name| name == "prompts") {
            true => "Name the folder \"prompts\" inside it",
            false => "`folkways init` writes them all, with their names",
        };
        return refuse(folder, &format!("no file here has the name of a prompt. {fix}"));
    }
    Ok(())
}

/// Editors add or change an extension, and another system may have ignored the letter case.
fn is_meant_as(name: &str, known: &str) -> bool {
    let mut parts = name.split('.');
    let is_saved_as = |extension: &str| ["txt", "md", "csv", "tsv", "rtf", "docx", "xlsx"].contains(&extension);
    parts.next().zip(known.split('.').next()).is_some_and(|(stem, known)| is_named(stem, known))
        && parts.all(|extension| is_saved_as(&extension.to_lowercase()))
}
