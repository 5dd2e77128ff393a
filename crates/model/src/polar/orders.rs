//! Polar's orders, and their refunds.

use serde_json::{Value, json};

use super::subscription::product_id;
use super::{ORGANIZATION, Polar, announce_all, entity, metadata, with, with_nulls};
use crate::history::{FailedRenewal, Payment, Refund};
use crate::time::rfc3339;
use crate::update::Update;

impl Polar<'_> {
    /// The order of a renewal is announced before it is paid, and may have been long ago.
    pub(super) fn paid(&self, payment: &Payment) -> Vec<Update> {
        let mut order = self.order(payment);
        let mut updates = Vec::new();
        match self.api.object("orders", &order_id(&payment.serial)) {
            Some(unpaid) => order["created_at"] = unpaid["created_at"].clone(),
            None if order["checkout_id"].is_null() => {
                updates.push(created(as_unpaid(order.clone())))
            }
            None => updates.push(created(order.clone())),
        }
        updates.extend(announce_all(
            &["order.updated", "order.paid"],
            "orders",
            &order,
        ));
        updates
    }

    /// No event says that the attempt to collect this order has failed.
    pub(super) fn left_unpaid(&self, failure: &FailedRenewal) -> Update {
        let order = self.bare_order(&failure.serial, failure.amount, 0);
        let order = with(order, self.for_subscription(&failure.subscription_id));
        created(as_unpaid(order))
    }

    /// A refund states its tax apart from its amount, and its order the totals of both.
    pub(super) fn refunded(&self, payment: &Payment, refund: &Refund) -> Vec<Update> {
        let tax_in = |amount| amount * payment.tax / payment.amount;
        let object = |status| {
            entity(
                &format!("refund_{}", refund.serial),
                refund.at,
                json!({
                    "status": status,
                    "reason": "customer_request",
                    "amount": refund.amount - tax_in(refund.amount),
                    "tax_amount": tax_in(refund.amount),
                    "currency": self.customer.currency,
                    "organization_id": ORGANIZATION,
                    "order_id": order_id(&payment.serial),
                    "subscription_id": payment.subscription_id(),
                    "customer_id": self.customer.id(),
                    "revoke_benefits": false,
                    "dispute": null,
                    "metadata": {},
                }),
            )
        };
        let standing = payment.refunds.iter().filter(|refund| !refund.failed);
        let total: i64 = standing.map(|refund| refund.amount).sum();
        let order = with(
            self.stored("orders", &order_id(&payment.serial)),
            json!({
                "status": match total {
                    0 => "paid",
                    _ if total < payment.amount => "partially_refunded",
                    _ => "refunded",
                },
                "refunded_amount": total - tax_in(total),
                "refunded_tax_amount": tax_in(total),
            }),
        );

        if refund.failed {
            return vec![
                Update::announced("refund.updated", "refunds", object("failed")),
                Update::announced("order.updated", "orders", order),
            ];
        }
        let mut updates = vec![
            Update::announced("refund.created", "refunds", object("pending")),
            Update::announced("refund.updated", "refunds", object("succeeded")),
        ];
        updates.extend(announce_all(
            &["order.updated", "order.refunded"],
            "orders",
            &order,
        ));
        updates
    }

    fn order(&self, payment: &Payment) -> Value {
        let mut order = self.bare_order(&payment.serial, payment.amount, payment.tax);
        let checkout = json!(format!("checkout_{}", payment.serial));
        let Some(period) = &payment.period else {
            order["checkout_id"] = checkout;
            order["metadata"] = metadata(payment.buyer.as_deref());
            if let Some(sale) = &payment.sale {
                order["product_id"] = json!(product_id(&sale.price));
                order["seats"] = json!(sale.quantity);
                order["items"][0]["product_price_id"] = json!(sale.price.id());
            }
            return order;
        };

        order = with(order, self.for_subscription(&period.subscription_id));
        order["items"][0]["product_price_id"] = order["subscription"]["prices"][0]["id"].clone();
        order["items"][0]["start_timestamp"] = json!(rfc3339(period.start));
        order["items"][0]["end_timestamp"] = json!(rfc3339(period.end));
        if period.is_first {
            order["billing_reason"] = json!("subscription_create");
            order["checkout_id"] = checkout;
        } else if period.credit_until.is_some() {
            order["billing_reason"] = json!("subscription_update");
        }
        order
    }

    /// Returns the fields that a renewal's order takes from its subscription.
    fn for_subscription(&self, id: &str) -> Value {
        let subscription = self.stored("subscriptions", id);
        json!({
            "billing_reason": "subscription_cycle",
            "subscription_id": id,
            "product_id": subscription["product_id"],
            "product": subscription["product"],
            "metadata": subscription["metadata"],
            "subscription": subscription,
        })
    }

    /// Returns a paid order that does not yet say what it is for.
    fn bare_order(&self, serial: &str, total: i64, tax: i64) -> Value {
        let net = total - tax;
        let listed = if self.customer.has_hidden_prices {
            total
        } else {
            net
        };
        let line = json!({"label": "One", "amount": listed, "tax_amount": tax, "proration": false});
        let line = entity(&format!("line_{serial}"), self.now, line);
        let fields = json!({
            "status": "paid",
            "paid": true,
            "billing_reason": "purchase",
            "description": "One",
            "items": [with_nulls(line, &["product_price_id", "start_timestamp", "end_timestamp"])],
            "currency": self.customer.currency,
            "subtotal_amount": listed,
            "discount_amount": 0,
            "net_amount": net,
            "tax_amount": tax,
            "total_amount": total,
            "applied_balance_amount": 0,
            "due_amount": total,
            "refunded_amount": 0,
            "refunded_tax_amount": 0,
            "refundable_amount": net,
            "refundable_tax_amount": tax,
            "platform_fee_amount": 0,
            "invoice_number": format!("INV-{serial}"),
            "is_invoice_generated": false,
            "metadata": {},
            "customer_id": self.customer.id(),
            "customer": self.stored_customer(),
        });
        let unset = [
            "billing_name",
            "billing_address",
            "receipt_number",
            "units",
            "product_id",
            "product",
            "discount_id",
            "discount",
            "subscription_id",
            "subscription",
            "checkout_id",
            "platform_fee_currency",
        ];
        with_nulls(entity(&order_id(serial), self.now, fields), &unset)
    }
}

fn order_id(serial: &str) -> String {
    format!("order_{serial}")
}

fn created(order: Value) -> Update {
    Update::announced("order.created", "orders", order)
}

fn as_unpaid(order: Value) -> Value {
    with(order, json!({"status": "pending", "paid": false}))
}
