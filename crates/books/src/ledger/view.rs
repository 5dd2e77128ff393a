//! What the app sees of a payment, refund or dispute.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DayTotal, Figures, Links, Totals, utc_day};
use crate::{Currency, CustomerId, ObjectId, PaymentId, Reference, SubscriptionId};

/// Why money moved.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MoneyKind {
    /// A customer paid.
    Payment,
    /// Money was given back.
    Refund,
    /// A bank took money back, or returned it.
    Dispute,
}

impl MoneyKind {
    /// Returns what an entry of this kind adds to its day.
    pub fn figures(self, amount: i64, tax: i64) -> Figures {
        let zero = Figures::default();
        match self {
            Self::Payment => Figures {
                gross: amount,
                tax,
                payments: 1,
                ..zero
            },
            Self::Refund => Figures {
                refunded: -amount,
                ..zero
            },
            Self::Dispute => Figures {
                disputed: -amount,
                ..zero
            },
        }
    }
}

/// A payment, refund or dispute, with each movement of money that it made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoneyView {
    /// Why the money moved.
    pub kind: MoneyKind,
    /// The provider's id. Where refunds name a charge, they are grouped under its id.
    #[schema(value_type = String)]
    pub id: ObjectId,
    /// The currency of every entry, in lower case.
    #[schema(value_type = String)]
    pub currency: Currency,
    /// The movements, oldest first.
    pub entries: Vec<Entry>,
    /// The payment that a refund or dispute takes back.
    #[schema(value_type = Option<String>)]
    pub payment: Option<PaymentId>,
    /// The subscription that the money was for.
    #[schema(value_type = Option<String>)]
    pub subscription: Option<SubscriptionId>,
    /// The customer who paid.
    #[schema(value_type = Option<String>)]
    pub customer: Option<CustomerId>,
    /// The app's own id for the user who paid.
    #[schema(value_type = Option<String>)]
    pub reference: Option<Reference>,
    /// A payment's newest status, where the provider's events follow it until it settles.
    pub provider_status: Option<String>,
    /// The provider's fee, where its events give it. No total includes it.
    pub fee: Option<i64>,
}

/// One movement of money.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    /// The invoice, refund or dispute that moved it.
    #[schema(value_type = String)]
    pub id: ObjectId,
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
    pub(super) fn untaxed(id: &ObjectId, at: Timestamp, amount: i64) -> Self {
        Self {
            id: id.clone(),
            at,
            amount,
            tax: 0,
        }
    }
}

impl MoneyView {
    pub(super) fn new(
        kind: MoneyKind,
        id: &ObjectId,
        currency: &Currency,
        links: &Links,
        mut entries: Vec<Entry>,
    ) -> Self {
        entries.sort_by_key(|entry| entry.at);
        Self {
            kind,
            id: id.clone(),
            currency: currency.clone(),
            entries,
            payment: links.payment.clone(),
            subscription: links.subscription.clone(),
            customer: links.customer.clone(),
            reference: None,
            provider_status: None,
            fee: None,
        }
    }

    /// Returns the effect of all the entries on net revenue.
    pub fn net(&self) -> i64 {
        self.entries
            .iter()
            .map(|entry| entry.amount)
            .fold(0, i64::saturating_add)
    }

    /// Returns what the entries add to each day.
    pub(crate) fn totals(&self) -> Totals {
        let days = self.entries.iter().map(|entry| DayTotal {
            day: utc_day(entry.at),
            currency: self.currency.clone(),
            figures: self.kind.figures(entry.amount, entry.tax),
        });
        days.collect()
    }
}
