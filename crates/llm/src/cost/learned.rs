//! What a dataset has learned of a model at a service, so that no later command pays to learn it again.

use std::collections::BTreeSet;

use folkways_core::{Digest, Result, to_json};
use folkways_settings::credentials::take_credentials;
use folkways_store::Store;
use serde::{Deserialize, Serialize};

use crate::model::Model;
use crate::request::output_limit::OutputTokenLimit;
use crate::request::params::ApiParams;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    pub params: ApiParams,
    pub output_limit: OutputTokenLimit,
    /// The kinds of request that have been sent directly, which a batch then need not try first.
    pub tried_directly: BTreeSet<u64>,
    pub answers: u64,
    /// Of all replies, those that were cut and asked again included.
    pub reasoning_tokens: u64,
    pub cut_replies: u64,
}

impl Learned {
    pub fn load(model: &Model, store: &Store) -> Result<Self> {
        Ok(store.note(&note(model))?.unwrap_or_else(|| Self { params: ApiParams::of(model), ..Self::default() }))
    }

    pub fn save(&self, model: &Model, store: &Store) -> Result<()> {
        store.set_note(&note(model), self)
    }

    pub fn forget(model: &Model, store: &Store) -> Result<()> {
        store.remove_note(&note(model))
    }

    /// What `count` has been for each answer so far, times `requests`.
    pub fn projected(&self, count: u64, requests: u64) -> u64 {
        (count as f64 / self.answers.max(1) as f64 * requests as f64).round() as u64
    }
}

/// What a service accepts depends on the effort and the extra fields too.
fn note(model: &Model) -> String {
    let mut body = model.body.clone();
    take_credentials(&mut body);
    let settings = Digest::of([to_json(&(model.provider, model.sampling(0.0).reasoning_effort, body))]).short();
    format!("learned of {} at {} with {settings:x}", model.name, model.address())
}
