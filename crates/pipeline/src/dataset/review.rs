//! Review by people. It works beside a job that is writing.

use std::path::{Path, PathBuf};

use folkways_core::setting::CULTURE;
use folkways_core::{Error, Gazetteer, Result, Verdict};
use folkways_formats::write_atomically;
use folkways_settings::Settings;
use folkways_store::Store;

use super::Dataset;
use super::destination::unwritable;
pub use crate::review::{NewVerdict, ReviewQueue, ReviewSummary, SheetReport};
use crate::review::{ReviewService, Sheet, Start, import_sheet};

const SHEET_ROWS: usize = 200;
const PUBLISH_TRIES: u32 = 2;

/// Which claims a review sheet holds.
#[derive(Debug, Clone, Default)]
pub struct SheetOptions {
    /// A random sample, from which precision is estimated. Default: conflicts and doubtful claims first.
    pub random: bool,
    /// How many claims. Default: 200.
    pub count: Option<usize>,
    /// Keep to this culture and the groups within it.
    pub culture: Option<String>,
    /// Who will fill it in; claims that they have decided are left out.
    pub reviewer: Option<String>,
}

impl Dataset {
    /// Records reviewers' verdicts in order, and writes the claims again. Those before a bad one stand.
    pub fn review(&self, verdicts: &[NewVerdict]) -> Result<Vec<Verdict>, Error> {
        self.check_publishable(&Store::read(&self.folder)?)?;
        let review_service = ReviewService::new(&self.folder, Gazetteer::builtin());
        let given = verdicts.iter().map(|verdict| review_service.give(verdict)).collect();
        self.publish_claims()?;
        given
    }

    /// Every verdict, oldest first.
    pub fn verdicts(&self) -> Result<Vec<Verdict>, Error> {
        Store::read(&self.folder)?.review().verdicts(0)
    }

    /// Counts, the precision that the random sample gives, and agreement between reviewers.
    pub fn review_summary(&self) -> Result<ReviewSummary, Error> {
        ReviewService::new(&self.folder, Gazetteer::builtin()).summary()
    }

    /// Writes a CSV file for people to fill in, and gives the number of claims. It never replaces a file.
    pub fn write_review_sheet(
        &self,
        settings: &Settings,
        options: &SheetOptions,
        file: impl Into<PathBuf>,
    ) -> Result<usize, Error> {
        let _span = tracing::info_span!("write_review_sheet").entered();
        let file = file.into();
        if file.exists() {
            return Err(Error::input(format!(
                "{} is there already, and may hold verdicts. Name another file",
                file.display()
            )));
        }
        let review_service = ReviewService::new(&self.folder, self.name_resolver(settings)?.gazetteer);
        let queue = if options.random { ReviewQueue::Sample } else { ReviewQueue::Doubtful };
        let (reviewer, culture) = (options.reviewer.as_deref(), options.culture.as_deref());
        let page =
            review_service.queue(queue, reviewer, culture, Start::default(), options.count.unwrap_or(SHEET_ROWS))?;
        if page.claims.is_empty() {
            return Err(Error::input(match culture {
                _ if review_service.summary()?.claims == 0 => {
                    "the dataset has no claims yet. Run `folkways consolidate` first".into()
                }
                Some(culture) => {
                    format!("no claim about {culture} waits for review. Check the name, or leave out {CULTURE}")
                }
                None => "no claim waits for review".to_owned(),
            }));
        }
        let (count, claims) = (page.claims.len(), page.claims.into_iter().map(|queued| queued.claim).collect());
        let sheet = Sheet::of(claims, queue, &Store::read(&self.folder)?)?;
        // A read-only dataset keeps no record. The verdicts then find their evidence by its id and sentence.
        let _ = Store::write_unlocked(&self.folder).and_then(|store| sheet.record(&store));
        write_atomically(&file, |out| {
            sheet.write(out, reviewer.unwrap_or_default(), folkways_formats::is_workbook(&file))
        })
        .map_err(|error| unwritable(&file, error))?;
        Ok(count)
    }

    /// Adds the verdicts of a sheet that was filled in, all or none, and writes the claims again.
    ///
    /// `reviewer` stands in where a row names nobody. The same sheet again adds nothing.
    pub fn read_review_sheet(&self, file: impl AsRef<Path>, reviewer: Option<&str>) -> Result<SheetReport, Error> {
        let _span = tracing::info_span!("read_review_sheet").entered();
        self.check_publishable(&Store::read(&self.folder)?)?;
        let report = import_sheet(&Store::write_unlocked(&self.folder)?, file.as_ref(), reviewer)?;
        self.publish_claims()?;
        Ok(report)
    }

    /// Writes `assertions.jsonl` again without being the dataset's writer.
    pub fn publish_claims(&self) -> Result<()> {
        for tries in 1.. {
            let store = Store::read(&self.folder)?;
            let written = store.claims().revision()?;
            if written.claims > 0 {
                self.publish(&store)?;
            }
            // A job that ended meanwhile must not have its file replaced by an older one. Verdicts that keep coming,
            // and a verification under way, are written out by whoever adds them.
            let now = Store::read(&self.folder)?.claims().revision()?;
            if now == written || now.claims == written.claims && tries >= PUBLISH_TRIES {
                break;
            }
        }
        Ok(())
    }
}
