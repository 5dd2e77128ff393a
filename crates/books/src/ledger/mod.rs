//! Money: one record for each payment, refunded charge and dispute, and the dated entries that each gives.

mod dispute;
mod payment;
mod refunds;
mod totals;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use dispute::{Dispute, Movement};
pub use payment::{Paid, Payment, Settlement};
pub use refunds::{Refund, Refunds};
pub use totals::{Figures, Totals, utc_day};

use crate::merge::{Id, id_of, merge_fields};

/// What a money object belongs to. These fill in whenever they arrive, and no total depends on them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    pub payment: Id,
    pub subscription: Id,
    pub customer: Id,
    /// Leads to the payment, where the provider does not name that.
    pub intent: Id,
}
merge_fields!(Links: payment, subscription, customer, intent);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MoneyKind {
    Payment,
    Refund,
    Dispute,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoneyView {
    pub kind: MoneyKind,
    /// The provider's id. Stripe's refunds are grouped under their charge.
    pub id: String,
    pub currency: String,
    pub entries: Vec<Entry>,
    /// The payment that a refund or dispute takes back.
    pub payment: Option<String>,
    pub subscription: Option<String>,
    pub customer: Option<String>,
    /// Paddle only: the transaction's newest status.
    pub provider_status: Option<String>,
    /// Paddle only: its fee, which no total includes.
    pub fee: Option<i64>,
}

/// One movement of money.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// The invoice, refund or dispute that moved it.
    pub id: String,
    /// Unix seconds.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    #[schema(value_type = i64)]
    pub at: Timestamp,
    /// The effect on net revenue, in minor units: negative when money leaves.
    pub amount: i64,
    /// The tax within a payment.
    pub tax: i64,
}

impl Entry {
    fn new(id: &str, at: Timestamp, amount: i64) -> Self {
        Self {
            id: id.into(),
            at,
            amount,
            tax: 0,
        }
    }
}

impl MoneyView {
    fn new(
        kind: MoneyKind,
        id: &str,
        currency: &str,
        links: &Links,
        mut entries: Vec<Entry>,
    ) -> Self {
        entries.sort_by_key(|entry| entry.at);
        Self {
            kind,
            id: id.into(),
            currency: currency.into(),
            entries,
            payment: id_of(&links.payment),
            subscription: id_of(&links.subscription),
            customer: id_of(&links.customer),
            provider_status: None,
            fee: None,
        }
    }

    pub fn totals(&self) -> Totals {
        let figures = |entry: &Entry| match self.kind {
            MoneyKind::Payment => Figures {
                gross: entry.amount,
                tax: entry.tax,
                payments: 1,
                ..Figures::default()
            },
            MoneyKind::Refund => Figures {
                refunded: -entry.amount,
                ..Figures::default()
            },
            MoneyKind::Dispute => Figures {
                disputed: -entry.amount,
                ..Figures::default()
            },
        };
        self.entries
            .iter()
            .map(|entry| ((utc_day(entry.at), self.currency.clone()), figures(entry)))
            .collect()
    }
}
