//! The caps on spend and requests. An attempt's worst case is reserved before it is sent, and settled after.

use std::fmt;

use folkways_core::setting::{MAX_COST, MAX_REQUESTS, PRICE_IN, PRICE_OUT};
use folkways_core::{Error, Result, Usd, within};
use folkways_settings::BudgetOptions;
use folkways_store::{ReservedSpend, Store};
use serde::Serialize;

use super::learned::Learned;
use super::stored_price;
use crate::model::Model;
use crate::model::price::Price;

const DEFAULT_MAX_COST: f64 = 5.0;
/// However costly consolidation looks, the crawl may use the rest.
const MAX_HELD_BACK: f64 = 0.4;

/// Why a job stopped early. It resumes once the cause is lifted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The next request could take spend past the cap.
    #[non_exhaustive]
    MaxCost {
        /// The cap.
        max_cost_usd: Usd,
    },
    /// The limit on requests is reached.
    #[non_exhaustive]
    MaxRequests {
        /// The limit.
        max_requests: u64,
    },
    /// The service says that the account has no credit or quota left.
    #[non_exhaustive]
    EmptyAccount {
        /// Its words.
        message: String,
    },
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MaxCost { max_cost_usd } => {
                write!(
                    f,
                    "stopped at the cap of {max_cost_usd} for this dataset. To go on, run the same command with a higher {MAX_COST}"
                )
            }
            Self::MaxRequests { max_requests } => write!(
                f,
                "stopped at the limit of {max_requests} requests for this dataset. To go on, run the same command with a higher {MAX_REQUESTS}"
            ),
            Self::EmptyAccount { message } => {
                write!(
                    f,
                    "stopped because the account is out of credit or quota ({message}). Run again once it is topped up or renewed"
                )
            }
        }
    }
}

/// The budget settings, checked once for a whole job.
#[derive(Debug, Clone, Copy)]
pub struct Caps {
    max_cost: Option<Usd>,
    max_requests: Option<i64>,
    retry_refused: bool,
    abandon_batches: bool,
}

impl Caps {
    pub fn check(options: &BudgetOptions) -> Result<Self> {
        let max_cost = options.max_cost.map(|cap| within(MAX_COST, cap, 0.0, 1e9)).transpose()?;
        Ok(Self {
            max_cost: max_cost.map(Usd::from_dollars),
            max_requests: options.max_requests.map(Into::into),
            retry_refused: options.retry_refused == Some(true),
            abandon_batches: options.abandon_batches == Some(true),
        })
    }

    pub fn default_max_cost() -> Usd {
        Usd::from_dollars(DEFAULT_MAX_COST)
    }

    /// The cap on spend and the limit on requests that apply to a model. It fails where a cap cannot be kept.
    pub fn in_force(self, model: &Model, store: &Store) -> Result<(Option<Usd>, Option<u64>)> {
        Budget::open(self, model, store).map(|budget| (budget.max_cost, budget.max_requests.map(i64::cast_unsigned)))
    }

    /// Fails if nothing may be bought from `model`: the user has not named its service, or nothing bounds it.
    pub fn require_purchasable(self, model: &Model, store: &Store) -> Result<()> {
        model.require_service()?;
        Budget::open(self, model, store)?.require_bound()
    }

    /// The same before a job starts. A model that the dataset has asked before may have nothing left to buy, so the
    /// client refuses that at its first purchase.
    pub fn admit(self, model: &Model, store: &Store) -> Result<()> {
        self.in_force(model, store)?;
        match self.require_purchasable(model, store) {
            Err(error) if !store.replies().has_answer_from(&model.name)? => Err(error),
            _ => Ok(()),
        }
    }

    /// Forgets refusals and open batches if that is asked for. Keeps the cap and each model's price for later jobs, or
    /// its limit on requests if it has no price.
    pub fn apply<'a>(self, models: impl IntoIterator<Item = &'a Model>, store: &Store) -> Result<()> {
        let models = Vec::from_iter(models);
        for model in &models {
            if self.retry_refused {
                store.replies().forget_refusals(&model.name)?;
                Learned::forget(model, store)?;
            }
            if self.abandon_batches {
                store.batches().abandon_batches(&model.name)?;
            }
        }
        for model in models.into_iter().filter(|model| !model.in_process()) {
            if let (None, Some(limit)) = (stored_price::settle(model, store)?, self.max_requests) {
                store.set_note(&limit_note(model), &limit)?;
            }
        }
        self.max_cost.map_or(Ok(()), |cap| store.views().set_max_cost(cap))
    }
}

fn limit_note(model: &Model) -> String {
    format!("most requests for {} at {}", model.name, model.address())
}

pub struct Budget {
    pub price: Option<Price>,
    pub max_cost: Option<Usd>,
    /// The cap that would hold if the model had a price.
    cap: Usd,
    pub max_requests: Option<i64>,
    /// Spent and reserved.
    pub committed: ReservedSpend,
    held_back: ReservedSpend,
    /// Why nothing may be bought.
    unbounded: Option<Error>,
}

impl Budget {
    pub fn open(caps: Caps, model: &Model, store: &Store) -> Result<Self> {
        let price = stored_price::price(model, store)?;
        let (mut max_cost, mut max_requests, mut unbounded) = (None, caps.max_requests, None);
        let unknown = format!("the price of {} at {} is not known", model.name, model.address());
        let hint = format!("Give {PRICE_IN} and {PRICE_OUT} (0 if it is free)");
        let given = caps.max_cost.or(store.views().max_cost()?);
        let cap = given.unwrap_or_else(Caps::default_max_cost);
        match (price, given) {
            (Some(Price::FREE), _) => {}
            (Some(_), _) => max_cost = Some(cap),
            (None, Some(cap)) => {
                let problem = format!("a cap of {cap} cannot be kept, because {unknown}. {hint}");
                if caps.max_cost.is_some() {
                    return Err(Error::input(format!("{problem}, or use {MAX_REQUESTS} instead of {MAX_COST}")));
                }
                unbounded = Some(Error::input(problem));
            }
            (None, None) => {
                max_requests = max_requests.or(store.note(&limit_note(model))?);
                unbounded = max_requests.is_none().then(|| {
                    Error::input(format!("{unknown}, so nothing would bound the spend. {hint}, or {MAX_REQUESTS}"))
                });
            }
        }
        let committed = store.accounts().committed_spend()?;
        Ok(Self { price, max_cost, cap, max_requests, committed, held_back: ReservedSpend::default(), unbounded })
    }

    /// The service charges, whatever price the model was given.
    pub fn enforce_cap(&mut self) {
        self.max_cost = Some(self.cap);
    }

    pub fn require_bound(&self) -> Result<()> {
        self.unbounded.clone().map_or(Ok(()), Err)
    }

    pub fn hold_back(&mut self, wanted: ReservedSpend) {
        let most_cost = Usd::from_dollars(self.max_cost.unwrap_or_default().dollars() * MAX_HELD_BACK);
        let most_requests = (self.max_requests.unwrap_or_default() as f64 * MAX_HELD_BACK) as i64;
        self.held_back =
            ReservedSpend { cost: wanted.cost.min(most_cost), requests: wanted.requests.min(most_requests) };
    }

    /// Reserves one attempt, or names the cap that is in the way.
    pub fn reserve(&mut self, worst_case: Usd) -> Result<(), Stop> {
        let after = self.committed + self.held_back + ReservedSpend::one(worst_case);
        if let Some(cap) = self.max_cost.filter(|&cap| after.cost > cap) {
            return Err(Stop::MaxCost { max_cost_usd: cap });
        }
        if let Some(limit) = self.max_requests.filter(|&limit| after.requests > limit) {
            return Err(Stop::MaxRequests { max_requests: limit.cast_unsigned() });
        }
        self.committed += ReservedSpend::one(worst_case);
        Ok(())
    }
}
