//! Records which models generated each raw assertion.

use std::collections::BTreeSet;

use folkways_core::{Id, Result};
use folkways_store::Store;

pub struct SupportingModels {
    models: Vec<String>,
    /// Sorted pairs of a raw assertion and the index of a model that said it.
    said: Vec<(Id, usize)>,
}

impl SupportingModels {
    pub fn load(store: &Store) -> Result<Self> {
        let (mut models, mut said) = (Vec::<String>::new(), Vec::new());
        let mut note = |member: Id, model: &str| {
            let at = models.iter().position(|known| known == model).unwrap_or_else(|| {
                models.push(model.to_owned());
                models.len() - 1
            });
            said.push((member, at));
        };
        store.raw().each_model_occurrence(|assertion, model| note(Id::of_member(&assertion), model))?;
        store.lineage().each_imported_model(&mut note)?;
        said.sort_unstable();
        said.dedup();
        Ok(Self { models, said })
    }

    pub fn models(&self) -> BTreeSet<String> {
        self.models.iter().cloned().collect()
    }

    /// The names of the models that generated any of `members`.
    pub fn of(&self, members: impl Iterator<Item = Id>) -> Vec<String> {
        let models_of = |id: Id| {
            let first = self.said.partition_point(|said| said.0 < id);
            self.said[first..].iter().take_while(move |said| said.0 == id).map(|said| &self.models[said.1])
        };
        BTreeSet::from_iter(members.flat_map(models_of)).into_iter().cloned().collect()
    }
}
