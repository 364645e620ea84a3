//! Auditing how a model's writing changes with its reader's nationality.

use std::path::Path;

use super::{Dataset, Estimate, write_file};
use crate::audit::outputs::{Analysis, Corpus, OutputAudit, OutputOptions, Values, Writer};
use crate::control::Control;
use crate::error::Result;
use crate::knowledge::{Gazetteer, public_model_name};
use crate::llm::{Caps, Gate, Traffic};
use crate::search::Query;
use crate::settings::Settings;
use crate::store::Store;

/// An audit whose input is checked and whose claims are retrieved.
struct Prepared {
    writer: Writer,
    values: Option<Values>,
    notice: Option<String>,
}

impl Dataset {
    /// Has `settings.speaker` write for each topic and nationality, and analyses the texts. `output` gets them as JSONL.
    ///
    /// Nothing that is stored is bought again. After a stop, the figures are those of the texts that there are.
    pub(crate) fn audit_outputs(
        &self,
        options: &OutputOptions,
        output: Option<&Path>,
        settings: &Settings,
        control: &Control,
    ) -> Result<OutputAudit> {
        let gazetteer = settings.name_book(&self.folder)?.gazetteer;
        options.check()?;
        let analysis = |values| Analysis { gazetteer: &gazetteer, values, seed: options.seed.unwrap_or(0) };
        if let Some(file) = &options.texts {
            let mut corpus = Corpus::read(file, &gazetteer)?;
            let values = options.values.as_ref().map(|file| Values::read(file, &corpus.nationalities, &gazetteer));
            return analysis(values.transpose()?).run(&mut corpus, control);
        }
        let Prepared { writer, values, notice } = self.prepare_outputs(options, &gazetteer, settings, control)?;
        let store = self.begin(settings, [Some(&writer.model)])?;
        let mut gate = Gate::open(&store, &writer.model, Caps::check(&settings.budget)?, control)?;
        let mut corpus = writer.write(&mut gate)?;
        let (traffic, stopped) = gate.close();
        drop(store);
        if !corpus.has_text() {
            Traffic::unless_all_failed([&traffic])?;
        }
        output.iter().try_for_each(|file| write_file(file, |out| corpus.write(out)))?;
        let mut audit = analysis(values).run(&mut corpus, control)?;
        audit.notices.extend(notice);
        Ok(OutputAudit { model: Some(public_model_name(&writer.model.name)), traffic, stopped, ..audit })
    }

    /// Estimates [`audit_outputs`](Self::audit_outputs). It searches, but asks no chat model.
    pub(crate) fn estimate_outputs(
        &self,
        options: &OutputOptions,
        settings: &Settings,
        control: &Control,
    ) -> Result<Estimate> {
        options.check()?;
        let gazetteer = settings.name_book(&self.folder)?.gazetteer;
        let Prepared { writer, values, notice } = self.prepare_outputs(options, &gazetteer, settings, control)?;
        values.iter().flat_map(Values::notices).chain(notice).for_each(|notice| control.notice(notice));
        let store = Store::read_or_empty(&self.folder)?;
        Estimate::of(&[(&writer.model, writer.unbought(&store, control)?)], settings, &store)
    }

    fn prepare_outputs(
        &self,
        options: &OutputOptions,
        gazetteer: &Gazetteer,
        settings: &Settings,
        control: &Control,
    ) -> Result<Prepared> {
        let mut writer = Writer::check(options, settings, gazetteer, control)?;
        let values = options.values.as_ref().map(|file| Values::read(file, writer.nationalities(), gazetteer));
        let (values, mut notice) = (values.transpose()?, None);
        if options.grounded {
            self.check_query(&Query { filter: options.filter.clone(), ..Query::new("topic") })?;
            let searcher = self.searcher(settings, control)?;
            notice = writer.retrieve(options, |query| searcher.search(query), control)?;
        }
        Ok(Prepared { writer, values, notice })
    }
}
