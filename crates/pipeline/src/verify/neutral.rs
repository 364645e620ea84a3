//! Removes the names of cultures from a claim's sentence.

use folkways_core::{Assertion, Culture, Gazetteer, one_line};

use crate::matching::restate::restate;

/// Placeholders that the gazetteer knows, to stand in for a name that it does not.
const PLACE: &str = "Tuvalu";
const ADJECTIVE: &str = "Tuvaluan";
const PLURAL: &str = "Tuvaluans";

/// Removes the name of its own culture, and those that the predicate picks. A fragment gets `subject`.
pub fn neutral(
    assertion: &Assertion,
    subject: &str,
    gazetteer: &Gazetteer,
    is_removed: impl Fn(&Culture) -> bool,
) -> String {
    let own = gazetteer.resolve(&assertion.culture);
    let mut text = one_line(&assertion.text);
    let mut keys = vec![own.key.clone()];
    let is_found = gazetteer.mentions(&text).iter().any(|(_, named)| named.key == own.key);
    if !is_found && let Some(replaced) = with_stand_in(&text, assertion.culture.trim()) {
        text = replaced;
        keys.push(gazetteer.resolve(PLACE).key);
    }
    keys.extend(
        gazetteer.mentions(&text).into_iter().filter(|(_, named)| is_removed(named)).map(|(_, named)| named.key),
    );
    keys.dedup();
    // The names go first, since a sentence that opens with one is no fragment.
    keys.rotate_left(1);
    let text = keys.iter().fold(text, |text, key| restate(&text, subject, key, gazetteer));
    text.replace("eople of people", "eople")
}

fn with_stand_in(text: &str, name: &str) -> Option<String> {
    let (lowered, name) = (text.to_ascii_lowercase(), name.to_ascii_lowercase());
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in lowered.match_indices(&name).filter(|_| !name.is_empty()) {
        let end = start + name.len() + usize::from(lowered[start + name.len()..].starts_with('s'));
        if start < copied
            || text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric)
        {
            continue;
        }
        let ends = |endings: &[&str]| endings.iter().any(|ending| lowered[..end].ends_with(ending));
        let stand_in = if ends(&["s", "people", "men", "children"]) {
            PLURAL
        } else if ends(&["an", "ese", "sh", "i", "ic"]) {
            ADJECTIVE
        } else {
            PLACE
        };
        replaced.extend([&text[copied..start], stand_in]);
        copied = end;
    }
    (copied > 0).then(|| replaced + &text[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_go_whether_or_not_the_gazetteer_knows_them() {
        let gazetteer = Gazetteer::builtin();
        for (culture, text, expected) in [
            ("Japan", "People from Japan bow, unlike Germans.", "People bow, unlike Germans."),
            ("Tokyo", "In Japan, trains are quiet.", "Trains are quiet."),
            ("Zorbia", "In Zorbia, tea is green.", "Tea is green."),
            ("Zorbian", "Zorbians drink tea in Zorbian homes.", "People drink tea in homes."),
            ("rural China", "Tea is green in rural China.", "Tea is green."),
            ("students", "Students drink tea.", "People drink tea."),
            ("Orb", "Sorbet is eaten.", "Sorbet is eaten."),
            ("Kenya", "Rarely skipped.", "Tea is rarely skipped."),
        ] {
            let assertion = Assertion { concept: "tea".into(), culture: culture.into(), text: text.into() };
            assert_eq!(neutral(&assertion, "tea", &gazetteer, |named| named.name == "Japan"), expected);
        }
    }
}
