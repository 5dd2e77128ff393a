//! Money that came in. Several events describe one payment, and it counts once.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Debt, Entry, Links, MoneyKind, MoneyView};
use crate::heritage::Inheritance;
use crate::merge::{Earliest, Latest, merge_fields};
use crate::purchase::{Bought, bought};
use crate::{Currency, IntentId, Item, ObjectId, Reference, Stamp};

/// What is known of one payment. Where two events disagree about the money, the earlier holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Payment {
    paid: Option<Earliest<Paid>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parts: BTreeMap<ObjectId, Earliest<Part>>,
    settlement: Option<Latest<Settlement>>,
    pub(crate) links: Links,
    /// The reference of the checkout that it was made in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) buyer: Option<Latest<Reference>>,
    /// What an invoice of no subscription is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) items: Option<Bought>,
    /// What was owed when an attempt to collect last failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Latest<Debt>>,
}
merge_fields!(Payment: paid, parts, settlement, links, buyer, items, failure);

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

/// One payment towards an invoice, which may have several.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part {
    /// The cash. Its tax is 0, since only the invoice knows that.
    pub paid: Paid,
    /// The attempt to collect it, unless that was made for this invoice and so is no checkout's.
    pub intent: Option<IntentId>,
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

    /// Returns a payment whose money has not come yet, or has only been held.
    pub fn awaited(links: Links) -> Self {
        Self {
            links,
            ..Self::default()
        }
    }

    /// Returns an invoice of which only this part is known.
    pub fn in_part(stamp: &Stamp, id: ObjectId, part: Part) -> Self {
        Self {
            parts: [(id, Earliest::new(stamp, part))].into(),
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

    /// Returns only an invoice's word on what it is for.
    pub fn for_items(items: Vec<Item>, links: Links) -> Self {
        Self {
            items: Some(bought(items)),
            ..Self::awaited(links)
        }
    }

    /// Returns an invoice that could not be collected at the time of the stamp.
    pub fn failed(stamp: &Stamp, debt: Debt, links: Links) -> Self {
        Self {
            failure: Some(Latest::new(stamp, debt)),
            ..Self::awaited(links)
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

    /// Returns what the object itself says was paid, whatever else is known of the money.
    pub(crate) fn stated(&self) -> Option<&Paid> {
        self.paid.as_ref().map(|paid| &paid.value)
    }

    /// Returns the latest failure to collect it, unless it has been paid.
    pub(crate) fn failure(&self) -> Option<&Latest<Debt>> {
        self.failure.as_ref().filter(|_| self.paid.is_none())
    }

    /// Returns what was captured of a hold. An invoice says that by itself, but a checkout only
    /// what was held.
    pub(crate) fn captured<'a>(&self, inheritance: &'a Inheritance) -> Option<&'a Paid> {
        let attempt = inheritance.of(&self.links.intent.as_ref()?.into())?;
        attempt
            .captured
            .as_ref()
            .filter(|_| attempt.checkout.is_some())
    }

    /// The page on which an invoice is paid shows its customer's name and address.
    pub(crate) fn scrub(&mut self) {
        self.buyer = None;
        if let Some(failure) = &mut self.failure {
            failure.value.pay_url = None;
        }
    }

    /// Names the attempts to collect that bear on the payment.
    pub(crate) fn intents(&self) -> BTreeSet<&IntentId> {
        let of_parts = self.parts.values().map(|part| &part.value.intent);
        of_parts.chain([&self.links.intent]).flatten().collect()
    }

    pub(crate) fn view(&self, id: &ObjectId, inheritance: &Inheritance) -> Option<MoneyView> {
        let cash = self.cash(id, inheritance);
        let entries = cash.iter().map(|paid| Entry {
            id: id.clone(),
            at: paid.at,
            amount: paid.amount,
            tax: paid.tax,
        });
        let currency = &cash.last().or(self.stated())?.currency;
        let mut view = MoneyView::new(
            MoneyKind::Payment,
            id,
            currency,
            &self.links,
            entries.collect(),
        );
        if let Some(settlement) = &self.settlement {
            view.provider_status = Some(settlement.value.status.clone());
            view.fee = settlement.value.fee;
        }
        Some(view)
    }

    /// Returns the cash that counts under this payment, oldest first.
    fn cash(&self, id: &ObjectId, inheritance: &Inheritance) -> Vec<Paid> {
        let attempt = |intent: &Option<IntentId>| inheritance.of(&intent.as_ref()?.into());
        let is_anothers = |intent| {
            let checkout = attempt(intent).and_then(|attempt| attempt.checkout.as_ref());
            checkout.is_some_and(|checkout| checkout.as_str() != id.as_str())
        };

        let mut cash = Vec::new();
        for part in self.parts.values().map(|part| &part.value) {
            if !is_anothers(&part.intent) {
                cash.push(part.paid.clone());
            }
        }
        if !is_anothers(&self.links.intent) {
            cash.extend(self.captured(inheritance).cloned().or(self.rest()));
        }
        cash.sort_by_key(|paid| paid.at);

        let mut tax = self.stated().map_or(0, |paid| paid.tax);
        for paid in cash.iter_mut().rev() {
            paid.tax = tax.min(paid.amount);
            tax -= paid.tax;
        }
        cash
    }

    /// Returns what was paid beyond the parts that are known. With no parts that may be 0, which
    /// is a payment too.
    fn rest(&self) -> Option<Paid> {
        let whole = self.stated()?;
        let in_parts: i64 = self.parts.values().map(|part| part.value.paid.amount).sum();
        (self.parts.is_empty() || whole.amount > in_parts).then(|| Paid {
            amount: whole.amount - in_parts,
            ..whole.clone()
        })
    }
}
