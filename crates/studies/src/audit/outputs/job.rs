//! Auditing how a model's writing changes with its reader's nationality.

use std::path::Path;

use folkways_core::{Control, Gazetteer, Result, public_model_name};
use folkways_llm::{Caps, LlmClient, Traffic};
use folkways_pipeline::dataset::{Dataset, Estimate, write_file};
use folkways_pipeline::search::Query;
use folkways_settings::Settings;
use folkways_store::Store;

use crate::audit::outputs::{Analysis, Corpus, OutputAudit, OutputOptions, Values, Writer};

/// An audit whose input is checked and whose claims are retrieved.
struct Prepared {
    writer: Writer,
    caps: Caps,
    values: Option<Values>,
    notice: Option<String>,
}

/// Has `settings.speaker` write for each topic and nationality, and analyses the texts. `output` gets them as JSONL.
///
/// Nothing that is stored is bought again. After a stop, the figures are those of the texts that there are.
pub fn audit_outputs(
    dataset: &Dataset,
    options: &OutputOptions,
    output: Option<&Path>,
    settings: &Settings,
    control: &Control,
) -> Result<OutputAudit> {
    let _span = tracing::info_span!("audit_outputs").entered();
    let gazetteer = dataset.name_resolver(settings)?.gazetteer;
    options.check()?;
    let analysis = |values| Analysis { gazetteer: &gazetteer, values, seed: options.seed.unwrap_or(0) };
    if let Some(file) = &options.texts {
        let mut corpus = Corpus::read(file, &gazetteer)?;
        let values = options.values.as_ref().map(|file| Values::read(file, &corpus.nationalities, &gazetteer));
        return analysis(values.transpose()?).run(&mut corpus, control);
    }
    let Prepared { writer, caps, values, notice } = prepare_outputs(dataset, options, &gazetteer, settings, control)?;
    let store = dataset.begin(caps, [Some(&writer.model)])?;
    let mut client = LlmClient::open(&store, &writer.model, caps, control)?;
    let mut corpus = writer.write(&mut client)?;
    let (traffic, stopped) = client.close();
    drop(store);
    if !corpus.has_text() {
        Traffic::unless_all_failed([&traffic])?;
    }
    output.iter().try_for_each(|file| write_file(file, |out| corpus.write(out)))?;
    let mut audit = analysis(values).run(&mut corpus, control)?;
    audit.notices.extend(notice);
    Ok(OutputAudit { model: Some(public_model_name(&writer.model.name)), traffic, stopped, ..audit })
}

/// Estimates [`audit_outputs`]. It searches, but asks no chat model.
pub fn estimate_outputs(
    dataset: &Dataset,
    options: &OutputOptions,
    settings: &Settings,
    control: &Control,
) -> Result<Estimate> {
    options.check()?;
    let gazetteer = dataset.name_resolver(settings)?.gazetteer;
    let Prepared { writer, caps, values, notice } = prepare_outputs(dataset, options, &gazetteer, settings, control)?;
    values.iter().flat_map(Values::notices).chain(notice).for_each(|notice| control.notice(notice));
    let store = Store::read_or_empty(dataset.folder())?;
    Estimate::of(&[(&writer.model, writer.uncached(&store, control)?)], caps, &store)
}

fn prepare_outputs(
    dataset: &Dataset,
    options: &OutputOptions,
    gazetteer: &Gazetteer,
    settings: &Settings,
    control: &Control,
) -> Result<Prepared> {
    let caps = Caps::check(&settings.budget)?;
    let mut writer = Writer::check(options, settings, gazetteer, control)?;
    let values = options.values.as_ref().map(|file| Values::read(file, writer.nationalities(), gazetteer));
    let (values, mut notice) = (values.transpose()?, None);
    if options.grounded {
        dataset.check_query(&Query { filter: options.filter.clone(), ..Query::new("topic") })?;
        let searcher = dataset.searcher_with(gazetteer.clone(), settings, control)?;
        notice = writer.retrieve(options, |query| searcher.search(query), control)?;
    }
    Ok(Prepared { writer, caps, values, notice })
}
