//! Embeddings and NLI scores computed by workers, in parts.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::time::Duration;

use folkways_core::{Control, Result, to_json};

use super::Capability;
use super::address::Address;
use super::run::{AttemptStatus, DatasetId, Run};
use crate::{Inputs, LocalInference, Reader, Task};

/// About half a second of work for two cores.
const TEXTS_PER_PART: usize = 128;
const PAIRS_PER_PART: usize = 24;
/// A part that workers fail at this often is computed here, where its error can be seen.
const MAX_FAILURES: u32 = 3;
const PASSAGES_PER_PART: usize = 16;
const TICK: Duration = Duration::from_millis(100);

/// A value for each input in hexadecimal, or why there is none.
pub(super) type Computed = Result<Vec<String>, String>;

impl Inputs<'_> {
    fn task(&self) -> Task {
        match self {
            Self::Texts(_) => Task::Embed,
            Self::Pairs(Reader::Judge, _) => Task::Judge,
            Self::Pairs(Reader::Sources, _) => Task::Attest,
        }
    }

    fn parts(&self) -> Vec<(usize, Self)> {
        match self {
            Self::Texts(all) => {
                all.chunks(TEXTS_PER_PART).map(|part| (part.len(), Self::Texts(part.to_vec()))).collect()
            }
            Self::Pairs(reader, all) => {
                let size = if *reader == Reader::Judge { PAIRS_PER_PART } else { PASSAGES_PER_PART };
                all.chunks(size).map(|part| (part.len(), Self::Pairs(*reader, part.to_vec()))).collect()
            }
        }
    }
}

impl LocalInference {
    pub(super) fn capability(&self, task: Task) -> Capability {
        let reader = if task == Task::Attest { Reader::Sources } else { Reader::Judge };
        Capability::new(task, if task == Task::Embed { &self.embedder_name } else { reader.model() })
    }

    pub(super) fn has_loaded(&self) -> bool {
        self.embedder.is_some() || !self.nli.is_empty()
    }
}

/// The workers, as a place to compute. It connects when it is first needed.
pub struct RemoteInference {
    address: Address,
    dataset: DatasetId,
    runs: HashMap<Task, Run>,
    has_notified: bool,
}

impl RemoteInference {
    /// `folder` is the dataset's.
    pub fn new(address: &Address, folder: Option<&Path>) -> Self {
        Self { address: address.clone(), dataset: DatasetId::of(folder), runs: HashMap::new(), has_notified: false }
    }

    /// It waits while there is no worker at all. If there are workers and none has the model, `local` does the work.
    pub fn compute(
        &mut self,
        inputs: &Inputs<'_>,
        local: &mut LocalInference,
        control: &Control,
    ) -> Result<Vec<Vec<u8>>> {
        let run = match self.runs.entry(inputs.task()) {
            Entry::Occupied(run) => run.into_mut(),
            Entry::Vacant(none) => none.insert(Run::open(
                &self.address,
                local.capability(inputs.task()),
                self.dataset.clone(),
                false,
                control,
            )?),
        };
        let parts = inputs.parts();
        let post = |run: &mut Run, at: usize| run.post(to_json(&parts[at].1), Duration::ZERO);
        let mut open: HashMap<u64, (usize, u32)> = (0..parts.len()).map(|at| (post(run, at), (at, 0))).collect();
        let mut values = vec![None; parts.len()];
        while !open.is_empty() {
            control.check()?;
            for reply in run.exchange(open.len() as u64, TICK)? {
                let Some((at, failures)) = open.remove(&reply.attempt) else { continue };
                let failures = failures + u32::from(!matches!(reply.status, AttemptStatus::Unsent));
                if let AttemptStatus::Reported(report) = &reply.status {
                    values[at] = decode(report).filter(|values| values.len() == parts[at].0);
                }
                if values[at].is_none() && failures < MAX_FAILURES {
                    open.insert(post(run, at), (at, failures));
                }
            }
            run.confirm();
            if run.working == 0 && !run.workers.is_empty() && run.workers.available(&run.capability).next().is_none() {
                if !std::mem::replace(&mut self.has_notified, true) {
                    control.notice(format!("no worker runs {}, so this machine does", run.capability.model));
                }
                self.runs.remove(&inputs.task());
                break;
            }
        }
        let mut all = Vec::new();
        for ((_, part), values) in parts.iter().zip(values) {
            all.extend(values.map_or_else(|| local.compute(part, control), Ok)?);
        }
        Ok(all)
    }
}

fn decode(report: &str) -> Option<Vec<Vec<u8>>> {
    serde_json::from_str::<Computed>(report).ok()?.ok()?.iter().map(|value| hex::decode(value).ok()).collect()
}
