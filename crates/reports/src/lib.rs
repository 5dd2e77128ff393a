//! The report file, and the questions of support, finance and the founder that it answers.
//!
//! The file is SQLite on the operator's machine. It is folded from the receipts by the same rules as
//! the books, and can be thrown away at any time. [`ReportFile::ask`] brings it up to date, and hands
//! a [`Snapshot`] of it to one of the questions here.
//!
//! This crate never writes to the table, never prints, and never keeps an event's body.

mod behind_metrics;
mod calendar;
mod columns;
mod customer;
mod error;
mod events;
mod file;
mod freshness;
mod identity;
mod ledger;
mod metrics;
mod object;
mod page;
mod revenue;
mod search;
mod spreadsheet;
mod sql;
mod story;
mod subscriptions;

pub use behind_metrics::{EndedTrial, MonthlyMove};
pub use calendar::Zone;
pub use customer::{Customer, Person};
pub use error::{Error, Result};
pub use events::{EventFilter, ListedEvent, Someone};
pub use file::{Answer, ReportFile, Snapshot};
pub use freshness::Freshness;
pub use identity::{Identity, Owned, PersonKey};
pub use ledger::{LedgerEntry, LedgerFilter};
pub use metrics::{MonthRange, MonthlyMetrics};
pub use object::Payment;
pub use page::{Page, Window};
pub use revenue::{Converted, Group, Grouping, Revenue, RevenueRow};
pub use search::{Found, NamedObject};
pub use spreadsheet::{or_empty, to_csv};
pub use sql::Rows;
pub use story::{Story, Transition};
pub use subscriptions::{Subscription, SubscriptionFilter};
