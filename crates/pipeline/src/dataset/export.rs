//! Writes a dataset out. It works beside a job that is writing, and sees the dataset as it was at one moment.

use std::io::{self, Write};
use std::path::Path;

use folkways_core::{Control, Error, NameResolver, Result};
use folkways_formats::export::write_error;
use folkways_settings::{ClaimFilter, Settings};
use folkways_store::Store;
use tracing::info_span;

use super::{Dataset, write_file};
pub use crate::export::job::ExportReport;
use crate::export::job::{Export, table};
pub use crate::export::options::{ExportFormat, ExportOptions, Table};
pub use crate::export::selection::Omitted;
use crate::export::selection::Selection;

impl Dataset {
    /// Writes a file, or the folder of [`ExportFormat::Hub`]. It replaces only an earlier export that nobody has
    /// changed, and only once the new one is whole.
    pub fn export(
        &self,
        settings: &Settings,
        options: &ExportOptions,
        output: impl AsRef<Path>,
        control: &Control,
    ) -> Result<ExportReport, Error> {
        let _span = info_span!("export").entered();
        let output = output.as_ref();
        self.refuse_store(output)?;
        if Store::exists(output) {
            let folder = output.display();
            return Err(Error::input(format!(
                "{folder} holds a dataset's store, which is not for upload. Name another folder"
            )));
        }
        let format = options.check(Some(output))?;
        if format != ExportFormat::Hub {
            self.check_destination(output, settings.yes)?;
        }
        let store = Store::read(&self.folder)?;
        let export = self.exporter(&store, settings, options, format, control)?;
        if format != ExportFormat::Hub {
            return write_file(output, |out| export.to_stream(out));
        }
        export.to_hub(output, (store.claims().revision()?.verdicts > 0).then(|| self.review_summary()).transpose()?)
    }

    /// Writes any format but the hub's to `out`. It gives `None` if the reader stopped listening, which is no error.
    pub fn export_to(
        &self,
        settings: &Settings,
        options: &ExportOptions,
        out: impl Write,
        control: &Control,
    ) -> Result<Option<ExportReport>, Error> {
        let _span = info_span!("export").entered();
        let format = options.check(None)?;
        let store = Store::read(&self.folder)?;
        let mut out = io::BufWriter::new(Listener { out, has_left: false });
        let written = self.exporter(&store, settings, options, format, control)?.to_stream(&mut out);
        let flushed = out.flush().map_err(write_error);
        if out.get_ref().has_left { Ok(None) } else { written.and_then(|report| flushed.map(|()| Some(report))) }
    }

    /// Writes `assertions.jsonl`: the claims that the default filter admits.
    pub(crate) fn publish(&self, store: &Store) -> Result<()> {
        self.publish_counting(store).map(drop)
    }

    pub(crate) fn publish_counting(&self, store: &Store) -> Result<Omitted> {
        let _span = info_span!("write_claims").entered();
        self.check_publishable(store)?;
        let control = Control::default();
        let selection = by_default(store, &control)?;
        let write = |out: &mut dyn Write| table(ExportFormat::Jsonl, store, out, |visit| selection.each_claim(visit));
        Ok(self.write_claims_file(write)?.1)
    }

    fn exporter<'a>(
        &'a self,
        store: &'a Store,
        settings: &'a Settings,
        options: &'a ExportOptions,
        format: ExportFormat,
        control: &'a Control,
    ) -> Result<Export<'a>> {
        // Every table leaves out what is flagged or rejected, and until then that is not known.
        if !options.all || matches!(options.table, Table::Claims | Table::Raw) {
            store.lineage().require_finished()?;
        }
        let mut selection = Selection::new(store, self.name_resolver(settings)?, options.claim_filter(), control)?;
        selection.quotes = options.source_lines;
        let embedder = settings.embedder();
        Ok(Export { selection: selection.within(&options.culture)?, options, format, dataset: &self.folder, embedder })
    }
}

fn by_default<'a>(store: &'a Store, control: &'a Control) -> Result<Selection<'a>> {
    Selection::new(store, NameResolver::default(), ClaimFilter::default(), control)
}

/// Notices when the reader of a pipe has gone.
struct Listener<W> {
    out: W,
    has_left: bool,
}

impl<W: Write> Write for Listener<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect_err(|error| self.has_left |= error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().inspect_err(|error| self.has_left |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}
