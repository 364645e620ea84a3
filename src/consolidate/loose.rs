//! The judge, for statements that are not raw assertions and become no claims.

pub use super::ruling::{Group, Ruling};

use super::Consolidation;
use super::judges::Judges;
use super::local_models::LocalModels;
use super::topic::Topic;
use crate::control::Control;
use crate::error::Result;
use crate::knowledge::Digest;
use crate::llm::{Gate, Stop, Traffic};
use crate::store::Store;

impl Consolidation {
    /// Changes with anything that changes a ruling.
    pub(crate) fn recipe_digest(&self) -> Digest {
        Digest::of([self.recipe()])
    }

    /// A ruling on each topic. `earlier` has what is already ruled on each, which a large topic builds on.
    pub(crate) fn rule_on(
        &self,
        topics: &[&Topic<'_>],
        earlier: Vec<Ruling>,
        store: &Store,
        control: &Control,
    ) -> Result<(Vec<Ruling>, Traffic, Option<Stop>)> {
        let is_plural = |topic: &Topic<'_>| topic.statements.len() > 1;
        let (plural, earlier): (Vec<_>, Vec<_>) =
            topics.iter().copied().zip(earlier).filter(|it| is_plural(it.0)).unzip();
        let mut models = LocalModels::new(store, self.embedder(), control).on_workers(self.queue.as_ref());
        let mut judges = Judges { gazetteer: &self.names.gazetteer, models: &mut models, control };
        let (rulings, (traffic, stopped)) = match (self.judge, &self.chat) {
            (Some(judge), _) => (judges.in_process(judge, &plural)?, Default::default()),
            (None, Some((model, prompt))) => {
                let mut gate = Gate::open(store, model, self.caps, control)?;
                (judges.by_model(&plural, earlier, prompt, &mut gate)?, gate.close())
            }
            (None, None) => unreachable!("a chat model judges if no other does"),
        };
        let (mut rulings, alone) =
            (rulings.into_iter(), || Ruling { groups: vec![Group::of(vec![0])], ..Ruling::default() });
        let each = topics.iter().filter_map(|topic| if is_plural(topic) { rulings.next() } else { Some(alone()) });
        Ok((each.collect(), traffic, stopped))
    }
}
