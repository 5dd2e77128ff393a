//! Money that came in. Several events describe one payment, and it counts once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView};
use crate::merge::{Earliest, Latest, merge_fields};
use crate::{Currency, ObjectId, Reference, Stamp};

/// What is known of one payment. Where two events disagree about the money, the earlier holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    paid: Option<Earliest<Paid>>,
    settlement: Option<Latest<Settlement>>,
    pub(crate) links: Links,
    /// The reference of the checkout that it was made in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) buyer: Option<Latest<Reference>>,
}
merge_fields!(Payment: paid, settlement, links, buyer);

/// The cash that a payment brought in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Paid {
    /// Minor units, with tax and before fees.
    pub amount: i64,
    /// The tax within `amount`.
    pub tax: i64,
    /// The currency of both.
    pub currency: Currency,
    /// When the money moved, which dates it in the ledger.
    pub at: Timestamp,
}

/// What the provider adds after the money has moved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Settlement {
    /// The provider's word for how far the payment has come.
    pub status: String,
    /// The provider's fee in minor units, once it is known.
    pub fee: Option<i64>,
}

impl Payment {
    /// Returns the payment as one event shows it.
    pub fn new(stamp: &Stamp, mut paid: Paid, links: Links) -> Self {
        // An invoice paid from the customer's balance shows tax that was not collected with it.
        paid.tax = paid.tax.clamp(0, paid.amount);
        Self {
            paid: Some(Earliest::new(stamp, paid)),
            links,
            ..Self::default()
        }
    }

    /// Returns only the word of a checkout on who made the payment.
    pub fn bought_by(stamp: &Stamp, buyer: Reference) -> Self {
        Self {
            buyer: Some(Latest::new(stamp, buyer)),
            ..Self::default()
        }
    }

    /// Adds how far the payment had settled by the time of the event.
    #[must_use]
    pub fn with_settlement(self, stamp: &Stamp, settlement: Settlement) -> Self {
        Self {
            settlement: Some(Latest::new(stamp, settlement)),
            ..self
        }
    }

    pub(crate) fn view(&self, id: &ObjectId) -> Option<MoneyView> {
        let paid = &self.paid.as_ref()?.value;
        let entry = Entry {
            id: id.clone(),
            at: paid.at,
            amount: paid.amount,
            tax: paid.tax,
        };
        let mut view = MoneyView::new(
            MoneyKind::Payment,
            id,
            &paid.currency,
            &self.links,
            vec![entry],
        );
        if let Some(settlement) = &self.settlement {
            view.provider_status = Some(settlement.value.status.clone());
            view.fee = settlement.value.fee;
        }
        Some(view)
    }
}
