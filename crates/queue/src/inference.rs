//! Embedding and the local judge's readings, computed here or by workers. Both give the bytes that the store keeps.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use folkways_core::{Control, Result, to_json};
use folkways_inference::{DEFAULT_NLI_MODEL, Embedder, NliModel};
use half::f16;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::run::{Fate, Home, Run};
use super::{Skill, Task};

/// About half a second of work for two cores.
const TEXTS_A_PART: usize = 128;
const PAIRS_A_PART: usize = 24;
/// A part that workers fail at this often is computed here, where its error can be seen.
const MOST_FAILURES: u32 = 3;
const TICK: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inputs<'a> {
    Texts(Vec<Cow<'a, str>>),
    Pairs(Vec<[Cow<'a, str>; 2]>),
}

/// A value for each input in hexadecimal, or why there is none.
pub(super) type Computed = Result<Vec<String>, String>;

impl<'a> Inputs<'a> {
    pub fn texts(texts: &[&'a str]) -> Self {
        Self::Texts(texts.iter().map(|&text| text.into()).collect())
    }

    pub fn pairs(pairs: &[(&'a str, &'a str)]) -> Self {
        Self::Pairs(pairs.iter().map(|&(premise, hypothesis)| [premise.into(), hypothesis.into()]).collect())
    }

    fn task(&self) -> Task {
        match self {
            Self::Texts(_) => Task::Embed,
            Self::Pairs(_) => Task::Judge,
        }
    }

    fn parts(&self) -> Vec<(usize, Self)> {
        match self {
            Self::Texts(all) => all.chunks(TEXTS_A_PART).map(|part| (part.len(), Self::Texts(part.to_vec()))).collect(),
            Self::Pairs(all) => all.chunks(PAIRS_A_PART).map(|part| (part.len(), Self::Pairs(part.to_vec()))).collect(),
        }
    }
}

/// The two models in this process. Each is loaded when it is first needed.
pub struct Computer {
    embedder_name: String,
    embedder: Option<Embedder>,
    stance: Option<NliModel>,
}

impl Computer {
    pub fn new(embedder_name: &str) -> Self {
        Self { embedder_name: embedder_name.into(), embedder: None, stance: None }
    }

    pub(super) fn skill(&self, task: Task) -> Skill {
        Skill::new(task, if task == Task::Embed { &self.embedder_name } else { DEFAULT_NLI_MODEL })
    }

    pub(super) fn has_loaded(&self) -> bool {
        self.embedder.is_some() || self.stance.is_some()
    }

    /// Little-endian numbers: a vector at half precision, or a reading's three at single.
    pub fn compute(&mut self, inputs: &Inputs<'_>, control: &Control) -> Result<Vec<Vec<u8>>> {
        match inputs {
            Inputs::Texts(texts) => {
                let embedder = match &mut self.embedder {
                    Some(embedder) => embedder,
                    none => none.insert(Embedder::load_for_bulk(&self.embedder_name, control)?),
                };
                let vectors = embedder.embed(&Vec::from_iter(texts.iter().map(|text| &**text)), control)?;
                let rows = vectors.rows().into_iter();
                Ok(rows.map(|row| row.iter().flat_map(|&x| f16::from_f32(x).to_le_bytes()).collect()).collect())
            }
            Inputs::Pairs(pairs) => {
                let stance = match &mut self.stance {
                    Some(stance) => stance,
                    none => none.insert(NliModel::load(DEFAULT_NLI_MODEL, control)?),
                };
                let readings = stance.read(&Vec::from_iter(pairs.iter().map(|[a, b]| (&**a, &**b))), control)?;
                Ok(readings.iter().map(|reading| reading.iter().flat_map(|x| x.to_le_bytes()).collect()).collect())
            }
        }
    }
}

/// The workers, as a place to compute. It connects when it is first needed.
pub struct RemoteInference {
    address: Address,
    home: Home,
    runs: HashMap<Task, Run>,
    has_told: bool,
}

impl RemoteInference {
    pub fn new(address: &Address, home: Home) -> Self {
        Self { address: address.clone(), home, runs: HashMap::new(), has_told: false }
    }

    /// It waits while there is no worker at all. If there are workers and none has the model, `here` does the work.
    pub fn compute(&mut self, inputs: &Inputs<'_>, here: &mut Computer, control: &Control) -> Result<Vec<Vec<u8>>> {
        let run = match self.runs.entry(inputs.task()) {
            Entry::Occupied(run) => run.into_mut(),
            Entry::Vacant(none) => {
                none.insert(Run::open(&self.address, here.skill(inputs.task()), self.home.clone(), false, control)?)
            }
        };
        let parts = inputs.parts();
        let post = |run: &mut Run, at: usize| run.post(to_json(&parts[at].1), Duration::ZERO);
        let mut open: HashMap<u64, (usize, u32)> = (0..parts.len()).map(|at| (post(run, at), (at, 0))).collect();
        let mut values = vec![None; parts.len()];
        while !open.is_empty() {
            control.check()?;
            for reply in run.exchange(open.len() as u64, TICK)? {
                let Some((at, failures)) = open.remove(&reply.attempt) else { continue };
                let failures = failures + u32::from(!matches!(reply.fate, Fate::Unsent));
                if let Fate::Reported(report) = &reply.fate {
                    values[at] = decode(report).filter(|values| values.len() == parts[at].0);
                }
                if values[at].is_none() && failures < MOST_FAILURES {
                    open.insert(post(run, at), (at, failures));
                }
            }
            run.confirm();
            if run.working == 0 && !run.roster.is_empty() && run.roster.able(&run.skill).next().is_none() {
                if !std::mem::replace(&mut self.has_told, true) {
                    control.notice(format!("no worker runs {}, so this machine does", run.skill.model));
                }
                self.runs.remove(&inputs.task());
                break;
            }
        }
        let mut all = Vec::new();
        for ((_, part), values) in parts.iter().zip(values) {
            all.extend(values.map_or_else(|| here.compute(part, control), Ok)?);
        }
        Ok(all)
    }
}

fn decode(report: &str) -> Option<Vec<Vec<u8>>> {
    serde_json::from_str::<Computed>(report).ok()?.ok()?.iter().map(|value| hex::decode(value).ok()).collect()
}
