//! Carries another store's imported rows in, without those that are here already.

use std::collections::{BTreeMap, HashMap, HashSet};

use rusqlite::Row;

use crate::control::Control;
use crate::error::Result;
use crate::knowledge::{Assertion, Claim, Digest, Id};
use crate::store::Store;

const ROWS: &str = "SELECT import, concepts.text, cultures.text, assertion, freq FROM raw
                    JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                    WHERE import IS NOT NULL ORDER BY raw.id";

/// How often each raw assertion occurs.
pub type Tally = HashMap<Id, u64>;

struct Import {
    digest: Digest,
    file: String,
    rows: u64,
    imported: u64,
}

fn imported_row(row: &Row<'_>) -> rusqlite::Result<(i64, Assertion, u64)> {
    let (import, concept, culture, text, freq) = row.try_into()?;
    Ok((import, Assertion { concept, culture, text }, freq))
}

fn contains(whole: &Tally, part: &Tally) -> bool {
    part.iter().all(|(member, freq)| whole.get(member).is_some_and(|held| held >= freq))
}

impl Store {
    /// It gives the occurrences that were added.
    ///
    /// A file is known by its rows. Files of one name, one of which holds all the other's rows, are a file that grew.
    pub fn carry_imports(&self, source: &Self, control: &Control) -> Result<u64> {
        let (theirs, ours) = (source.import_records()?, self.import_records()?);
        let known: HashSet<Digest> = ours.values().map(|import| import.digest).collect();
        let (their_files, mut spare) = (source.tallies(&theirs)?, self.tallies(&ours)?);
        spare.retain(|file, own| {
            their_files.get(file).is_some_and(|other| contains(own, other) || contains(other, own))
        });

        let mut carried = HashMap::new();
        for (id, Import { digest, file, rows, imported }) in
            theirs.iter().filter(|(_, import)| !known.contains(&import.digest))
        {
            carried.insert(
                id,
                self.insert("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?)", (digest, file, rows, imported))?,
            );
        }
        let mut added = 0;
        source.each(ROWS, [], |row| {
            let (import, assertion, mut freq) = imported_row(row)?;
            let held = theirs.get(&import).and_then(|import| spare.get_mut(import.file.as_str()));
            if let Some(held) = held.and_then(|held| held.get_mut(&Id::of_member(&assertion))) {
                let shared = freq.min(*held);
                (freq, *held) = (freq - shared, *held - shared);
            }
            if let Some(import) = carried.get(&import).filter(|_| freq > 0) {
                let row = (
                    import,
                    self.name_id(&assertion.concept)?,
                    self.name_id(&assertion.culture)?,
                    &assertion.text,
                    freq,
                );
                self.run("INSERT INTO raw (import, concept, culture, assertion, freq) VALUES (?, ?, ?, ?, ?)", row)?;
                added += freq;
            }
            Ok(control.check()?)
        })?;
        self.copy_rows(source, "imported_flags", "member, flag")?;
        self.copy_rows(source, "imported_models", "member, model")?;
        Ok(added)
    }

    pub fn has_import(&self, digest: Digest) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM imports WHERE digest = ?)", [digest])
    }

    /// What each import of a file of this name added.
    pub fn imports_named(&self, file: &str) -> Result<Vec<Tally>> {
        let named = self.import_records()?.into_iter().filter(|(_, import)| import.file == file);
        let mut tallies = BTreeMap::from_iter(named.map(|(id, _)| (id, Tally::new())));
        if !tallies.is_empty() {
            self.each(ROWS, [], |row| {
                let (import, assertion, freq) = imported_row(row)?;
                tallies.entry(import).and_modify(|tally| *tally.entry(Id::of_member(&assertion)).or_default() += freq);
                Ok(())
            })?;
        }
        Ok(tallies.into_values().collect())
    }

    fn import_records(&self) -> Result<BTreeMap<i64, Import>> {
        self.all("SELECT id, digest, file, rows, imported FROM imports", [], |row| {
            let (id, digest, file, rows, imported) = row.try_into()?;
            Ok((id, Import { digest, file, rows, imported }))
        })
    }

    /// The rows under each file name.
    fn tallies<'a>(&self, imports: &'a BTreeMap<i64, Import>) -> Result<HashMap<&'a str, Tally>> {
        let mut files = HashMap::<&str, Tally>::new();
        self.each(ROWS, [], |row| {
            let (import, assertion, freq) = imported_row(row)?;
            if let Some(Import { file, .. }) = imports.get(&import) {
                *files.entry(file).or_default().entry(Id::of_member(&assertion)).or_default() += freq;
            }
            Ok(())
        })?;
        Ok(files)
    }

    /// Keeps the models that an imported file names for a claim, since no reply will name them at a consolidation.
    pub fn add_imported_models(&self, claim: &Claim) -> Result<()> {
        let mut rows = claim.cluster.iter().flat_map(|member| claim.models.iter().map(|model| (member.id, model)));
        rows.try_for_each(|row| self.run("INSERT OR IGNORE INTO imported_models VALUES (?, ?)", row))
    }

    pub fn each_imported_model(&self, mut visit: impl FnMut(Id, &str)) -> Result<()> {
        self.each("SELECT member, model FROM imported_models", [], |row| {
            visit(row.get(0)?, &row.get::<_, String>(1)?);
            Ok(())
        })
    }
}
