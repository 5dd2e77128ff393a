//! What an event says that only the reports use. No record holds any of it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::purchase::bought;
use crate::{Currency, CustomerId, Fact, Item, Pricing, Rate, TaxShare};

/// All that one event says about one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Statement {
    /// What goes into the object's record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<Fact>,
    /// What only the reports use.
    pub details: Details,
    /// Who the object's owner is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contact: Option<Contact>,
}

/// What the reports need of an object, beyond its record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The number that the customer sees on an invoice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invoice_number: Option<String>,
    /// The other ids that lead to it, such as its charge's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub aliases: BTreeSet<String>,
    /// Whose it is, in case it has no record to say so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer: Option<CustomerId>,
    /// What a payment was for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// The provider's word on the tax within a refund.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tax: Option<TaxShare>,
    /// The currency that a subscription is billed in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    /// What a subscription costs, if its own object can say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pricing: Option<Pricing>,
    /// What a paid invoice of a subscription charged for whole periods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billed: Option<Rate>,
    /// When a subscription came into the state that a fetched object shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
}

impl Details {
    /// Returns the details of a payment that was for these items.
    pub fn of_items(items: Vec<Item>) -> Self {
        Self {
            items: bought(items).0,
            ..Self::default()
        }
    }

    /// Adds what another part of the same event says.
    pub(crate) fn add(&mut self, more: Self) {
        let known = std::mem::take(self);
        *self = Self {
            invoice_number: more.invoice_number.or(known.invoice_number),
            aliases: &known.aliases | &more.aliases,
            customer: more.customer.or(known.customer),
            items: [known.items, more.items].concat(),
            tax: more.tax.or(known.tax),
            currency: more.currency.or(known.currency),
            pricing: more.pricing.or(known.pricing),
            billed: more.billed.or(known.billed),
            since: more.since.or(known.since),
        };
    }
}

/// How to address a person. Of two, the later is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Contact {
    /// When this was so.
    pub at: Timestamp,
    /// Their e-mail address.
    pub email: Option<String>,
    /// Their name.
    pub name: Option<String>,
}
