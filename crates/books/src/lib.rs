//! The rules of the books: what a set of billing events says about subscriptions and money.
//!
//! A provider reads an event into [`Fact`]s, each about one object. The facts about an object merge
//! into its [`Record`]. The merge is commutative, associative and idempotent, so the books depend
//! only on the set of events. Totals and lookups are [`Derived`] from records, and
//! a user's [`Access`] is worked out from theirs. An event's [`Details`] go into no record, and serve
//! the reports, such as each month's [`Metrics`].
//!
//! This crate never reads a clock, never does I/O, and names no provider.

mod access;
mod books;
mod cause;
mod checkout;
mod currency;
mod customer;
mod derived;
mod details;
mod fact;
mod grant;
mod heritage;
mod ids;
mod key;
mod ledger;
mod lookup;
mod merge;
mod mrr;
mod purchase;
mod reading;
mod record;
mod rules;
mod stamp;
mod state;
mod subscription;

pub use access::{Access, Allowance, Feature, PastDue, Plan, Policy, RevokeOn, Source, SourceKind};
pub use books::Books;
pub use cause::{Cause, Context, ThinEvent};
pub use checkout::{Checkout, CheckoutState};
pub use currency::{Currency, Exponent, FinestUnits};
pub use derived::{Change, Derived};
pub use details::{Contact, Details, Statement};
pub use fact::Fact;
pub use grant::{GrantTerms, GrantView};
pub use ids::{
    CheckoutId, CustomerId, DestinationName, DisputeId, EndpointName, EventId, FormatName, GrantId,
    IntentId, NoticeId, ObjectId, PaymentId, PlanName, PriceId, ProductId, Reference,
    SubscriptionId,
};
pub use key::{ObjectKey, RecordKind};
pub use ledger::{
    DayTotal, Debt, Dispute, Entry, FailedPayment, Figures, Links, MoneyKind, MoneyView, Movement,
    Paid, Part, Payment, RefundStatus, RefundTerms, Refunds, Settlement, TaxShare, Totals, utc_day,
};
pub use lookup::{Lookup, LookupKey};
pub use merge::Merge;
pub use mrr::{
    Certainty, Discount, Interval, Metrics, Month, Mrr, MrrChange, MrrMove, MrrMovement, NotAMonth,
    Pricing, Rate, Reduction, Tally, Timeline, TrialOutcome, mrr_changes,
};
pub use purchase::Purchase;
pub use reading::{MissingObject, ObjectKind, Reading};
pub use record::{Record, View};
pub use rules::{Basis, EDITION, Rules};
pub use stamp::Stamp;
pub use subscription::{
    Cancellation, Item, Renewal, Snapshot, Status, Step, SubscriptionView, Verdict,
};
