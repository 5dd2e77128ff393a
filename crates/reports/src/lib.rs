//! The report file, and the questions of support, finance and the founder that it answers.
//!
//! The file is SQLite on the operator's machine. It is folded from the receipts by the same rules as
//! the books, and can be thrown away at any time. [`ReportFile::ask`] brings it up to date, and hands
//! a [`Snapshot`] of it to one of the questions here.
//!
//! This crate never writes to the table, never prints, and never keeps an event's body.

mod calendar;
mod columns;
mod customer;
mod error;
mod file;
mod freshness;
mod ledger;
mod metrics;
mod revenue;
mod sql;
mod subscriptions;

pub use calendar::Zone;
pub use customer::{Customer, Person};
pub use error::{Error, Result};
pub use file::{Answer, ReportFile, Snapshot};
pub use freshness::Freshness;
pub use ledger::LedgerEntry;
pub use metrics::{MonthRange, MonthlyMetrics};
pub use revenue::{Converted, Group, Grouping, Revenue, RevenueRow};
pub use sql::Rows;
pub use subscriptions::{Subscription, SubscriptionFilter};
