//! Polar's orders. One is an invoice and a payment at once, and tells that its checkout succeeded.

use hookbook_books::{
    Checkout, CheckoutId, CheckoutState, Currency, CustomerId, Details, Fact, Item, Links, Paid,
    Payment, PaymentId, Purchase, Renewal, Settlement, Stamp, Status, SubscriptionId,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::{Occasion, customer, pricing};
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Order {
    #[serde(deserialize_with = "field::id")]
    id: PaymentId,
    #[serde(deserialize_with = "field::time")]
    created_at: Timestamp,
    /// This is negative if the order credits the rest of a dearer plan.
    #[serde(deserialize_with = "field::signed_amount")]
    total_amount: i64,
    #[serde(deserialize_with = "field::signed_amount")]
    tax_amount: i64,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
    #[serde(deserialize_with = "field::word")]
    billing_reason: String,
    #[serde(deserialize_with = "field::id")]
    customer_id: CustomerId,
    #[serde(deserialize_with = "field::optional_id")]
    subscription_id: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    checkout_id: Option<CheckoutId>,
}

fn is_paid<'de, D: Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    field::known_word(field, "order status", |word| match word {
        "draft" | "pending" | "void" => Some(false),
        "paid" | "partially_refunded" | "refunded" => Some(true),
        _ => None,
    })
}

pub(super) fn read(
    reader: &mut Reader,
    stamp: &Stamp,
    occasion: Occasion,
    object: Object,
) -> Result<()> {
    note_names(reader, object)?;
    if !object.field("status", is_paid)? {
        return Ok(());
    }
    let order: Order = object.parse()?;
    customer::read(reader, stamp, &order.customer_id, object.at("customer"));

    // An order does not say when it was paid, so only `order.paid` knows. Of two events the earlier
    // holds, and an `order.updated` comes just before, so this one is stamped before all others.
    let (paid_at, money_stamp) = match occasion {
        Occasion::Payment => (stamp.at, reader.stamp(order.created_at.min(stamp.at))),
        _ => (order.created_at, stamp.clone()),
    };
    let paid = Paid {
        amount: order.cash(object)?,
        tax: order.tax_amount,
        currency: order.currency.clone(),
        at: paid_at,
    };
    let payment = Payment::new(&money_stamp, paid.clone(), order.links());
    let payment = payment.with_settlement(stamp, order.settlement(object));
    reader.reading.add(Fact::payment(&order.id, payment));

    let item = item_of(object)?;
    let details = Details::of_items(vec![item.clone()]);
    reader.reading.add_details((&order.id).into(), details);
    let mut purchase = None;
    match &order.subscription_id {
        // A change to an old order must not make its subscription look paid for just now.
        Some(_) if occasion == Occasion::Change => {}
        Some(subscription) => order.read_renewal(reader, stamp, subscription, &paid, object)?,
        None => purchase = Some(order.purchase(&money_stamp, paid, item)),
    }
    order.read_checkout(reader, stamp, purchase, object);
    Ok(())
}

/// Notes what support may be handed for an order, paid or not.
fn note_names(reader: &mut Reader, order: Object) -> Result<()> {
    let id: PaymentId = order.id()?;
    let text = |name| field::id_in(order.at(name));
    let details = Details {
        invoice_number: text("invoice_number"),
        customer: text("customer_id").map(Into::into),
        ..Details::default()
    };
    reader.reading.add_details((&id).into(), details);
    Ok(())
}

fn item_of(order: Object) -> Result<Item> {
    let mut lines = charges(order)?.into_iter();
    let price = lines.find_map(|line| line.field("product_price_id", field::id).ok());
    pricing::item(order, price)
}

/// Returns an order's lines, without those that give credit.
fn charges(order: Object) -> Result<Vec<Object>> {
    let mut lines = order.list("items")?;
    lines.retain(|line| {
        line.at("amount")
            .scalar()
            .is_none_or(|amount: i64| amount >= 0)
    });
    Ok(lines)
}

impl Order {
    /// Returns the total, less the customer's credit or with what they still owed.
    fn cash(&self, object: Object) -> Result<i64> {
        const BALANCE: &str = "applied_balance_amount";
        let mut due = self.total_amount;
        if !object.at(BALANCE).is_null() {
            due += object.field(BALANCE, field::signed_amount)?;
        }
        Ok(due.max(0))
    }

    fn links(&self) -> Links {
        Links {
            subscription: self.subscription_id.clone(),
            customer: Some(self.customer_id.clone()),
            ..Links::default()
        }
    }

    /// The fee has no currency until Polar has worked it out, and then may have another.
    fn settlement(&self, object: Object) -> Settlement {
        let fee_currency = field::currency_in(object.at("platform_fee_currency"));
        let fee = object.field("platform_fee_amount", field::amount).ok();
        Settlement {
            status: object.at("status").word(),
            fee: fee.filter(|_| fee_currency.as_ref() == Some(&self.currency)),
        }
    }

    fn purchase(&self, stamp: &Stamp, paid: Paid, item: Item) -> Purchase {
        let mut purchase = Purchase::default();
        purchase.invoice = Some(self.id.clone());
        purchase.set_paid(stamp, paid);
        purchase.set_items(vec![item]);
        purchase
    }

    /// Adds the period that the order pays for, if it pays for more than past use.
    fn read_renewal(
        &self,
        reader: &mut Reader,
        stamp: &Stamp,
        subscription: &SubscriptionId,
        paid: &Paid,
        object: Object,
    ) -> Result<()> {
        if self.billing_reason == "subscription_meter_cycle" {
            return Ok(());
        }
        let mut ends = Vec::new();
        for line in charges(object)? {
            ends.extend(line.field("end_timestamp", field::optional_time)?);
        }

        let is_free = object.at("subtotal_amount").scalar() == Some(0);
        let status = if is_free && self.billing_reason == "subscription_create" {
            Status::Trialing
        } else {
            Status::Active
        };
        let customer = Some(self.customer_id.clone());
        let paid_through = ends
            .into_iter()
            .max()
            .or(self.end_of_present_period(object));
        reader.reading.add(Fact::subscription_paid(
            subscription,
            stamp,
            status,
            customer,
            paid_through,
        ));
        let renewal = Renewal {
            at: paid.at,
            id: self.id.clone(),
            amount: paid.amount,
        };
        reader
            .reading
            .add(Fact::subscription_renewed(subscription, renewal));

        let details = Details {
            billed: pricing::billed(object, self.created_at).filter(|_| status == Status::Active),
            since: stamp.fetched.then_some(paid.at),
            ..Details::default()
        };
        reader.describe_subscription(subscription, details);
        Ok(())
    }

    /// Older orders give their lines no period. They hold their subscription as it is now, which
    /// tells the period of an order that was made within it.
    fn end_of_present_period(&self, object: Object) -> Option<Timestamp> {
        let start = field::time_in(object.at("subscription.current_period_start"))?;
        let end = field::time_in(object.at("subscription.current_period_end"))?;
        (start <= self.created_at).then_some(end)
    }

    /// Adds the checkout, whose metadata the order has. A purchase that the seller charged for
    /// without one is its own checkout.
    fn read_checkout(
        &self,
        reader: &mut Reader,
        stamp: &Stamp,
        purchase: Option<Purchase>,
        object: Object,
    ) {
        let id = match (&self.checkout_id, &purchase) {
            (Some(id), _) => id.clone(),
            (None, Some(_)) => self.id.as_str().into(),
            (None, None) => return,
        };
        let reference = reader.reference_in(object.at("metadata"));
        if let Some(buyer) = reference.clone() {
            let payment = Payment::bought_by(stamp, buyer);
            reader.reading.add(Fact::payment(&self.id, payment));
        }
        let checkout = Checkout {
            state: CheckoutState::Complete,
            subscription: self.subscription_id.clone(),
            customer: Some(self.customer_id.clone()),
            reference,
            purchase,
        };
        reader.add_checkout(&id, stamp, checkout);
    }
}
