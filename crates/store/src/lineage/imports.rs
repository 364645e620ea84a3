//! Copies another store's imported rows, skipping those that are here already.

use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Assertion, Claim, Control, Digest, Id, Result};
use rusqlite::Row;

use crate::{Json, Store, tables};

const ROWS: &str = "SELECT import, concepts.text, cultures.text, assertion, freq, coalesce(attributes, '{}')
                    FROM raw LEFT JOIN raw_attributes ON raw_attributes.raw = raw.id
                    JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                    WHERE import IS NOT NULL ORDER BY raw.id";

/// How often each raw assertion occurs.
pub type MemberFrequencies = HashMap<Id, u64>;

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

fn contains(whole: &MemberFrequencies, part: &MemberFrequencies) -> bool {
    part.iter().all(|(member, freq)| whole.get(member).is_some_and(|held| held >= freq))
}

/// What one import added, and the number of rows in its file.
type Part<'a> = (&'a MemberFrequencies, u64);

fn sum<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> MemberFrequencies {
    let mut sum = MemberFrequencies::new();
    parts.into_iter().flat_map(|part| part.0).for_each(|(&member, freq)| *sum.entry(member).or_default() += freq);
    sum
}

/// The rows of the parts that `whole` contains. Rows appended to a file count only if its first version does.
fn held(parts: &[Part<'_>], whole: &MemberFrequencies) -> MemberFrequencies {
    let is_growth = |(tally, rows): &&Part<'_>| tally.values().sum::<u64>() < *rows;
    sum(parts.iter().filter(|part| contains(whole, part.0)).skip_while(is_growth))
}

/// The rows that two datasets' imports of one file name share: each import's rows, if the other side has all of them.
fn shared(ours: &[Part<'_>], theirs: &[Part<'_>]) -> MemberFrequencies {
    let mut shared = held(ours, &sum(theirs));
    for (member, freq) in held(theirs, &sum(ours)) {
        let most = shared.entry(member).or_default();
        *most = freq.max(*most);
    }
    shared
}

impl tables::Lineage<'_> {
    /// Returns the number of occurrences added.
    ///
    /// A file is identified by its rows. If two files have one name and one holds all the other's rows, they are two
    /// versions of a file.
    pub fn copy_imports(&self, source: &Store, control: &Control) -> Result<u64> {
        let (theirs, ours) = (source.lineage().import_records()?, self.import_records()?);
        let known: HashSet<Digest> = ours.values().map(|import| import.digest).collect();
        let (their_rows, our_rows) = (source.lineage().frequencies_by_import()?, self.frequencies_by_import()?);
        let mut spare = HashMap::new();
        for file in HashSet::<&str>::from_iter(theirs.values().map(|import| import.file.as_str())) {
            let versions = Vec::from_iter(theirs.iter().filter(|(_, import)| import.file == file));
            // One of its versions can be here under another name.
            let is_version = |own: &&Import| versions.iter().any(|(_, import)| import.digest == own.digest);
            let names = Vec::from_iter(ours.values().filter(is_version).map(|own| own.file.as_str()).chain([file]));
            let own = ours.iter().filter(|(_, own)| names.contains(&own.file.as_str()));
            let own = Vec::from_iter(own.filter_map(|(id, own)| Some((our_rows.get(id)?, own.rows))));
            let versions = Vec::from_iter(versions.iter().filter_map(|(id, it)| Some((their_rows.get(id)?, it.rows))));
            spare.insert(file, shared(&own, &versions));
        }

        let mut copied = HashMap::new();
        for (id, Import { digest, file, rows, imported }) in
            theirs.iter().filter(|(_, import)| !known.contains(&import.digest))
        {
            copied.insert(
                id,
                self.insert("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?)", (digest, file, rows, imported))?,
            );
        }
        let mut added = 0;
        source.each(ROWS, [], |row| {
            let (import, assertion, mut freq) = imported_row(row)?;
            let Json(row_attributes) = row.get(5)?;
            let held = theirs.get(&import).and_then(|import| spare.get_mut(import.file.as_str()));
            if let Some(held) = held.and_then(|held| held.get_mut(&Id::of_member(&assertion))) {
                let shared = freq.min(*held);
                (freq, *held) = (freq - shared, *held - shared);
            }
            if let Some(import) = copied.get(&import).filter(|_| freq > 0) {
                let row = (
                    import,
                    self.raw().name_id(&assertion.concept)?,
                    self.raw().name_id(&assertion.culture)?,
                    &assertion.text,
                    freq,
                );
                self.run("INSERT INTO raw (import, concept, culture, assertion, freq) VALUES (?, ?, ?, ?, ?)", row)?;
                self.raw().add_attributes(&row_attributes)?;
                added += freq;
            }
            Ok(control.check()?)
        })?;
        self.copy_rows(source, "imported_exports", "digest")?;
        self.copy_rows(source, "imported_models", "member, model")?;
        Ok(added)
    }

    pub fn has_import(&self, digest: Digest) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM imports WHERE digest = ?)", [digest])
    }

    /// What each import of a file of this name added.
    pub fn imports_named(&self, file: &str) -> Result<Vec<MemberFrequencies>> {
        let named = Vec::from_iter(self.import_records()?.into_iter().filter(|(_, import)| import.file == file));
        let mut frequencies_by_import = if named.is_empty() { HashMap::new() } else { self.frequencies_by_import()? };
        Ok(named.iter().filter_map(|(id, _)| frequencies_by_import.remove(id)).collect())
    }

    fn import_records(&self) -> Result<BTreeMap<i64, Import>> {
        self.all("SELECT id, digest, file, rows, imported FROM imports", [], |row| {
            let (id, digest, file, rows, imported) = row.try_into()?;
            Ok((id, Import { digest, file, rows, imported }))
        })
    }

    /// What each import added.
    fn frequencies_by_import(&self) -> Result<HashMap<i64, MemberFrequencies>> {
        let mut frequencies_by_import = HashMap::<i64, MemberFrequencies>::new();
        self.each(ROWS, [], |row| {
            let (import, assertion, freq) = imported_row(row)?;
            *frequencies_by_import.entry(import).or_default().entry(Id::of_member(&assertion)).or_default() += freq;
            Ok(())
        })?;
        Ok(frequencies_by_import)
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
