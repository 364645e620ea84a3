//! What stands in for the queue in a build without it.

use std::path::Path;

use folkways_core::setting::QUEUE;
use folkways_core::{Control, Error, Result};

use crate::{Inputs, LocalInference, Overview, VARIABLE};

pub fn not_in_this_build() -> Error {
    Error::input(format!(
        "this build has no queue, which {QUEUE}, {VARIABLE} and `folkways worker` need. \
         Build Folkways with its feature `queue`, which is on by default"
    ))
}

#[derive(Debug, Clone)]
pub enum Address {}

impl Address {
    pub fn check(given: Option<&str>) -> Result<Option<Self>> {
        if given.is_some_and(|given| !given.trim().is_empty()) { Err(not_in_this_build()) } else { Ok(None) }
    }

    pub fn shown(&self) -> &str {
        match *self {}
    }
}

pub enum RemoteInference {}

impl RemoteInference {
    pub fn new(address: &Address, _: Option<&Path>) -> Self {
        match *address {}
    }

    pub fn compute(&mut self, _: &Inputs<'_>, _: &mut LocalInference, _: &Control) -> Result<Vec<Vec<u8>>> {
        match *self {}
    }
}

impl Overview {
    pub fn read(address: &Address) -> Result<Self> {
        match *address {}
    }
}
