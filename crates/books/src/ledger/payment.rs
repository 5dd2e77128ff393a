//! Money that came in. Several events describe one payment, and it counts once.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Entry, Links, MoneyKind, MoneyView};
use crate::merge::{Earliest, Latest, Stamp, merge_fields};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    pub paid: Option<Earliest<Paid>>,
    pub settlement: Option<Latest<Settlement>>,
    pub links: Links,
}
merge_fields!(Payment: paid, settlement, links);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Paid {
    pub amount: i64,
    pub tax: i64,
    pub currency: String,
    pub at: Timestamp,
}

/// What the provider adds after the money has moved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Settlement {
    pub status: String,
    pub fee: Option<i64>,
}

impl Payment {
    pub fn new(stamp: &Stamp, paid: Paid, links: Links) -> Self {
        // An invoice paid from the customer's balance shows tax that was not collected with it.
        let paid = Paid {
            tax: paid.tax.clamp(0, paid.amount),
            ..paid
        };
        Self {
            paid: Some(Earliest(stamp.clone(), paid)),
            settlement: None,
            links,
        }
    }

    pub fn view(&self, id: &str) -> Option<MoneyView> {
        let Earliest(_, paid) = self.paid.as_ref()?;
        let entry = Entry {
            tax: paid.tax,
            ..Entry::new(id, paid.at, paid.amount)
        };
        let settlement = self
            .settlement
            .as_ref()
            .map(|Latest(_, settlement)| settlement);
        Some(MoneyView {
            provider_status: settlement.map(|settlement| settlement.status.clone()),
            fee: settlement.and_then(|settlement| settlement.fee),
            ..MoneyView::new(
                MoneyKind::Payment,
                id,
                &paid.currency,
                &self.links,
                vec![entry],
            )
        })
    }
}
