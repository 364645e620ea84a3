//! Caps and estimates, and the ledger that charges each attempt.

pub mod budget;
pub mod forecast;
pub mod learned;
pub mod ledger;
pub mod stored_price;
pub mod traffic;
