//! The price that a dataset pays for a model at a service, and charging the replies that came before it was known.

use folkways_core::{Result, Usd};
use folkways_store::{ReplyId, Store};

use crate::model::Model;
use crate::model::price::Price;

/// The user's price, else the last that they gave for this service, else the built-in one.
pub fn price(model: &Model, store: &Store) -> Result<Option<Price>> {
    if model.price.is_some() {
        return Ok(model.price);
    }
    let mut remembered = store.note(&note(&model.name, model.address(), model.premium_tier()))?;
    if remembered.is_none() && model.premium_tier().is_none() {
        let mut earlier = from_format_1(&model.name, store)?.into_iter();
        remembered = earlier.find(|(service, _)| service == model.address()).map(|(_, price)| price);
    }
    Ok(remembered.or_else(|| model.list_price()))
}

/// Remembers the user's price and charges what waited for one. With no price, the coming replies wait too.
pub fn settle(model: &Model, store: &Store) -> Result<Option<Price>> {
    let (name, service) = (&model.name, model.address());
    for (service, price) in from_format_1(name, store)? {
        store.set_note(&note(name, &service, None), &price)?;
    }
    store.remove_note(&format_1_note(name))?;
    if let Some(price) = model.price {
        store.set_note(&note(name, service, model.premium_tier()), &price)?;
    }
    let price = price(model, store)?;
    match price {
        Some(price) => store.accounts().charge_deferred(name, service, &deferred_charges(model, price, store)?)?,
        None => store.accounts().defer_charges(name, service)?,
    }
    Ok(price)
}

/// What the next job with `model` will add to the dataset's spend before it buys anything.
pub fn uncounted_spend(model: &Model, store: &Store) -> Result<Usd> {
    let Some(price) = price(model, store)? else { return Ok(Usd::ZERO) };
    Ok(deferred_charges(model, price, store)?.into_iter().map(|(_, cost)| cost).sum())
}

fn deferred_charges(model: &Model, price: Price, store: &Store) -> Result<Vec<(ReplyId, Usd)>> {
    if price == Price::FREE {
        return Ok(Vec::new());
    }
    let replies = store.accounts().unpriced_replies(&model.name, model.address(), model.queue().is_some())?;
    Ok(replies.into_iter().map(|reply| (reply.id, price.halved_if(reply.batched).of(reply.usage))).collect())
}

fn note(model: &str, service: &str, tier: Option<&str>) -> String {
    format!("price of {model} at {service}{}", tier.map(|tier| format!(", {tier}")).unwrap_or_default())
}

fn format_1_note(model: &str) -> String {
    format!("price of {model}")
}

/// Format 1 kept a price by the model's name alone. It goes to the services that were paid, and a price of 0 only
/// to the first that was not.
fn from_format_1(model: &str, store: &Store) -> Result<Vec<(String, Price)>> {
    let Some(price) = store.note::<Price>(&format_1_note(model))? else { return Ok(Vec::new()) };
    let is_free = price == Price::FREE;
    let services = store.accounts().services_of(model)?.into_iter().filter(|(_, was_paid)| *was_paid != is_free);
    Ok(services.take(if is_free { 1 } else { usize::MAX }).map(|(service, _)| (service, price)).collect())
}
