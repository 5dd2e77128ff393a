//! What a checkout sold, where it started no subscription.

use serde::{Deserialize, Serialize};

use crate::merge::{Earliest, Greatest, merge_fields};
use crate::{IntentId, Item, ObjectId, Paid, PaymentId, Plan, PlanName, Policy, Stamp};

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

/// Keeps as many items as a checkout can hold. Only an invoice that no checkout drew up has more.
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
        let has_clue = self.named_plans(policy).next().is_some() || self.invoice.is_some();
        self.paid.is_some() && !has_clue
    }

    /// Returns the plans that its payment link is sold as, and that the seller named.
    pub(crate) fn named_plans<'a>(&self, policy: &'a Policy) -> impl Iterator<Item = &'a Plan> {
        let of_link = self
            .link
            .as_ref()
            .and_then(|link| policy.plan_sold_as(link.as_str()));
        let of_seller = self.plan.as_ref().and_then(|name| policy.plan(name));
        of_link.into_iter().chain(of_seller)
    }
}
