//! Money: prices, the reserve-before-send ledger, and sharing out a tight budget.
//!
//! This is the only module that does arithmetic on money, and it does so in exact decimals.

mod allot;
mod feed;
mod ledger;
mod price;
mod table;
mod usd;

pub(crate) use allot::{Claim, Priority, allot};
pub(crate) use ledger::{Account, CallId, Ledger, RequestId, Reservation};
pub(crate) use price::{Price, Usage, count_bound, token_bound};
pub(crate) use table::{PriceTable, names_model};
pub(crate) use usd::Usd;
