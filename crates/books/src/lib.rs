//! Turns billing events into facts, and facts into books.
//!
//! A format [`read`]s one event into [`Fact`]s, each a small piece of one [`Record`]. Records merge in a way that is
//! commutative, associative and idempotent, so the books depend only on the set of events. Nothing here knows a
//! clock or a store, and nothing outside `formats` knows a provider.

mod books;
mod currency;
mod folio;
pub mod ledger;
pub mod merge;
mod reading;
pub mod record;
mod rules;
pub mod subscription;

pub use books::Books;
pub use currency::format_amount;
pub use folio::{Folio, Pointer, PointerKind, View};
pub use ledger::{Entry, Figures, MoneyKind, MoneyView, Totals, utc_day};
pub use merge::Merge;
pub use reading::{ObjectKind, Reading, Want};
pub use record::{Checkout, CheckoutState, Fact, Key, Kind, Record};
pub use rules::{Basis, Format, Rules};
pub use subscription::{Item, Status, Subscription, SubscriptionView, Verdict};
