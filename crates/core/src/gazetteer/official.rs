//! Countries' codes and official names, which tables write in any order and often abbreviate.

use std::collections::HashMap;

use super::normalise::{self, Word};
use super::table::{EntryId, Row, Table};
use crate::CultureKind;

const COUNTRIES: &str = include_str!("../../../../config/countries.tsv");
/// A name may cut one of these short.
const FORMS: [&str; 6] = ["republic", "democratic", "federated", "islands", "kingdom", "peoples"];
const INITIALS: [(&str, &str); 4] = [
    ("sts", "states"),
    ("pdr", "peoples democratic republic"),
    ("rb", "bolivarian republic"),
    ("sar", "special administrative region"),
];

#[derive(Debug, Clone, Default)]
pub(super) struct Official {
    /// ISO 3166-1 alpha-3.
    codes: Vec<(&'static str, EntryId)>,
    /// By sorted words. `None` where two countries have the same.
    by_words: HashMap<String, Option<EntryId>>,
}

fn sorted_words(words: &[Word]) -> String {
    let mut whole = Vec::new();
    for word in words.iter().map(|word| word.text.as_str()).filter(|word| !matches!(*word, "the" | "of" | "and")) {
        let form = FORMS.into_iter().find(|form| word.len() >= 3 && form.starts_with(word));
        whole.extend(INITIALS.iter().find(|it| it.0 == word).map_or(form.unwrap_or(word), |it| it.1).split(' '));
    }
    whole.sort_unstable();
    whole.join(" ")
}

fn is_country(kind: CultureKind) -> bool {
    matches!(kind, CultureKind::Country | CultureKind::Territory)
}

impl Official {
    pub fn of(table: &Table, rows: &[Row]) -> Self {
        let mut official = Self::default();
        for row in rows.iter().filter(|row| is_country(row.kind)) {
            let Some(id) = table.spelled(&normalise::split(row.name)) else { continue };
            row.other_names.iter().chain([&row.name]).for_each(|name| official.add(name, id));
        }
        for line in COUNTRIES.lines().filter(|line| !line.starts_with('#')) {
            let Some((code, names)) = line.split_once('\t') else { continue };
            // The table tells Georgia from its namesake in this way.
            let spellings = names.split('\t').flat_map(|name| [name.into(), format!("{name} (country)")]);
            let Some(id) = { spellings }.find_map(|name| official.named(&normalise::split(&name))) else { continue };
            official.codes.push((code, id));
            names.split('\t').for_each(|name| official.add(name, id));
        }
        official
    }

    fn add(&mut self, name: &str, id: EntryId) {
        let known = self.by_words.entry(sorted_words(&normalise::split(name))).or_insert(Some(id));
        *known = known.filter(|&other| other == id);
    }

    pub fn named(&self, words: &[Word]) -> Option<EntryId> {
        *self.by_words.get(&sorted_words(words))?
    }

    /// Only in capitals, since many codes are words too.
    pub fn coded(&self, name: &str) -> Option<EntryId> {
        self.codes.iter().find(|it| it.0 == name.trim()).map(|it| it.1)
    }

    pub fn code(&self, id: EntryId) -> Option<&'static str> {
        self.codes.iter().find(|it| it.1 == id).map(|it| it.0)
    }
}
