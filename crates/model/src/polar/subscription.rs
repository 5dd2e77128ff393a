//! Polar's subscriptions, and the products and prices within them.

use serde_json::{Value, json};

use super::{ORGANIZATION, Polar, announce_all, entity, metadata, with_nulls};
use crate::history::{Price, Status, Subscription};
use crate::time::rfc3339;
use crate::update::Update;

impl Polar<'_> {
    pub(super) fn subscribed(&self, state: &Subscription) -> Vec<Update> {
        let event_types = ["subscription.created", "subscription.updated"];
        announce_all(&event_types, "subscriptions", &self.subscription(state))
    }

    /// Polar announces every change as an update, and some by their own name too.
    pub(super) fn changed(&self, before: &Subscription, after: &Subscription) -> Vec<Update> {
        let mut event_types = vec!["subscription.updated"];
        if before.status != after.status {
            event_types.push(match after.status {
                Status::Canceled => "subscription.revoked",
                Status::PastDue => "subscription.past_due",
                _ => "subscription.active",
            });
        }
        match (before.cancel_at, after.cancel_at) {
            (None, Some(_)) => event_types.push("subscription.canceled"),
            (Some(_), None) => event_types.push("subscription.uncanceled"),
            _ => {}
        }
        announce_all(&event_types, "subscriptions", &self.subscription(after))
    }

    fn subscription(&self, state: &Subscription) -> Value {
        let earlier = self.stored("subscriptions", &state.id);
        let period_end = rfc3339(state.period_end);
        let period_start = if earlier["current_period_end"] == period_end {
            earlier["current_period_start"].clone()
        } else {
            rfc3339(self.now).into()
        };
        let trial_end = match state.status {
            Status::Trialing => period_end.as_str().into(),
            _ => earlier["trial_end"].clone(),
        };
        let fields = json!({
            "status": state.status.name(),
            "amount": state.price.unit_amount() * state.quantity,
            "currency": self.customer.currency,
            "recurring_interval": "month",
            "recurring_interval_count": 1,
            "current_period_start": period_start,
            "current_period_end": period_end,
            "trial_end": trial_end,
            "started_at": rfc3339(state.created),
            "cancel_at_period_end": state.cancel_at.is_some(),
            "ends_at": state.ended_at.or(state.cancel_at).map(rfc3339),
            "ended_at": state.ended_at.map(rfc3339),
            "pause_at_period_end": false,
            "seats": state.quantity,
            "metadata": metadata(state.reference.as_deref()),
            "customer_id": self.customer.id(),
            "customer": self.stored_customer(),
            "product_id": product_id(&state.price),
            "product": product(&state.price),
            "prices": [self.price(&state.price)],
            "meters": [],
        });
        let unset = [
            "current_meter_period_start",
            "current_meter_period_end",
            "trial_start",
            "canceled_at",
            "paused_at",
            "resumes_at",
            "discount_id",
            "discount",
            "checkout_id",
            "units",
            "customer_cancellation_reason",
            "customer_cancellation_comment",
            "pending_update",
        ];
        with_nulls(entity(&state.id, state.created, fields), &unset)
    }

    fn price(&self, price: &Price) -> Value {
        let tier =
            json!({"min_seats": 1, "max_seats": null, "price_per_seat": price.unit_amount()});
        entity(
            &price.id(),
            0,
            json!({
                "source": "catalog",
                "amount_type": "seat_based",
                "seat_tiers": {"tiers": [tier], "minimum_seats": 1, "maximum_seats": null},
                "price_currency": self.customer.currency,
                "tax_behavior": if self.customer.has_hidden_prices { "inclusive" } else { "exclusive" },
                "is_archived": false,
                "product_id": product_id(price),
            }),
        )
    }
}

pub(super) fn product_id(price: &Price) -> String {
    match price {
        // A plan is mostly sold as a product here.
        Price::Offered(offer) => offer.sold_as.clone(),
        _ => format!("product_{}", price.name()),
    }
}

fn product(price: &Price) -> Value {
    let fields = json!({
        "name": price.name(),
        "visibility": "public",
        "is_recurring": true,
        "recurring_interval": "month",
        "recurring_interval_count": 1,
        "is_archived": false,
        "is_deletable": false,
        "organization_id": ORGANIZATION,
        "metadata": {},
        "prices": [],
        "benefits": [],
        "medias": [],
        "attached_custom_fields": [],
    });
    let unset = [
        "description",
        "trial_interval",
        "trial_interval_count",
        "meter_interval",
        "meter_interval_count",
    ];
    with_nulls(entity(&product_id(price), 0, fields), &unset)
}
