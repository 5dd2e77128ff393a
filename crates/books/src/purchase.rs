//! What a checkout sold, where it started no subscription.

use serde::{Deserialize, Serialize};

use crate::merge::{Earliest, Greatest, merge_fields};
use crate::{IntentId, Item, ObjectId, Paid, PaymentId, PlanName, Policy, Stamp};

/// No provider's checkout holds more items than this.
const MAX_ITEMS: usize = 100;

/// A one-off purchase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purchase {
    pub(crate) paid: Option<Earliest<Paid>>,
    /// This is `None` until the provider has listed them.
    pub(crate) items: Option<Bought>,
    /// The payment link that the buyer followed.
    pub link: Option<ObjectId>,
    /// The plan that the seller named. Nothing that a buyer's browser can set may go here.
    pub plan: Option<PlanName>,
    /// The invoice that was drawn up for it.
    pub invoice: Option<PaymentId>,
    /// The attempt to collect its money.
    pub intent: Option<IntentId>,
}
merge_fields!(Purchase: paid, items, link, plan, invoice, intent);

/// The items of a purchase. They never change, so any fixed choice between two lists will do.
pub(crate) type Bought = Greatest<Vec<Item>>;

/// Keeps as many items as a checkout can hold. A longer list is no checkout's, and gives no access.
pub(crate) fn bought(mut items: Vec<Item>) -> Bought {
    items.truncate(MAX_ITEMS);
    Greatest(items)
}

impl Purchase {
    /// Adds that it has been paid for.
    pub fn set_paid(&mut self, stamp: &Stamp, paid: Paid) {
        self.paid = Some(Earliest::new(stamp, paid));
    }

    /// Adds what was bought.
    pub fn set_items(&mut self, items: Vec<Item>) {
        self.items = Some(bought(items));
    }

    /// Tells whether it has been paid for, and nothing but its items could say what for.
    pub fn is_paid_for_nothing_known(&self, policy: &Policy) -> bool {
        let named_plan = self.plan.as_ref().and_then(|name| policy.plan(name));
        let has_clue = named_plan.is_some() || self.link.is_some() || self.invoice.is_some();
        self.paid.is_some() && !has_clue
    }
}
