//! The questions of support, finance and the founder, and the file that answers them.

mod customer;
mod file;
pub(crate) mod metrics;
mod month_end;
mod sql;

use serde_json::{Value, json};

use crate::support::{Dev, MONTH, T0, stripe};

const PLANS: &str = r#"
[plans.basic]
sold_as = ["basic_monthly"]

[plans.pro]
sold_as = ["price_pro", "plink_pro"]
"#;

/// Builds an event that gives `cus_{name}` this address, and the reference `{name}`.
fn joined(name: &str, email: &str, at: i64) -> Value {
    let customer = json!({
        "id": format!("cus_{name}"),
        "object": "customer",
        "email": email,
        "name": format!("Dr {name}"),
        "metadata": {"user_id": name},
    });
    stripe(
        &format!("evt_{name}_{at}"),
        "customer.updated",
        at,
        customer,
    )
}

/// Builds an event in which `sub_{name}` of `cus_{name}` is on the basic plan, for 900 a month.
fn subscribed(name: &str, status: &str, at: i64) -> Value {
    let price = json!({
        "id": "price_basic",
        "lookup_key": "basic_monthly",
        "currency": "usd",
        "unit_amount": 900,
        "recurring": {"interval": "month"},
    });
    let subscription = json!({
        "id": format!("sub_{name}"),
        "object": "subscription",
        "customer": format!("cus_{name}"),
        "status": status,
        "items": {"data": [{"price": price, "quantity": 1}]},
    });
    let id = format!("evt_sub_{name}_{at}");
    stripe(&id, "customer.subscription.updated", at, subscription)
}

/// Builds an event in which `cus_{name}` pays `in_{name}{n}`: 900, and 180 in tax.
fn invoiced(name: &str, n: i64, at: i64) -> Value {
    let line =
        json!({"type": "subscription", "amount": 900, "period": {"start": at, "end": at + MONTH}});
    let invoice = json!({
        "id": format!("in_{name}{n}"),
        "object": "invoice",
        "number": format!("{}-{n:04}", name.to_uppercase()),
        "customer": format!("cus_{name}"),
        "subscription": format!("sub_{name}"),
        "charge": format!("ch_{name}{n}"),
        "payment_intent": format!("pi_{name}{n}"),
        "amount_paid": 1080,
        "tax": 180,
        "currency": "usd",
        "lines": {"data": [line]},
    });
    stripe(&format!("evt_in_{name}{n}"), "invoice.paid", at, invoice)
}

/// Builds an event that refunds some of `in_{name}{n}`.
fn refunded(name: &str, n: i64, amount: i64, at: i64) -> Value {
    let id = format!("re_{name}{n}_{at}");
    let refund = json!({
        "id": id,
        "object": "refund",
        "charge": format!("ch_{name}{n}"),
        "payment_intent": format!("pi_{name}{n}"),
        "amount": amount,
        "currency": "usd",
        "created": at,
    });
    stripe(&format!("evt_{id}"), "refund.created", at, refund)
}

/// Builds an event in which a guest buys the pro plan.
fn guest_bought(at: i64, amount: i64, currency: &str) -> Value {
    let session = json!({
        "id": format!("cs_{currency}"),
        "object": "checkout.session",
        "mode": "payment",
        "payment_status": "paid",
        "payment_link": "plink_pro",
        "payment_intent": format!("pi_{currency}"),
        "amount_total": amount,
        "currency": currency,
        "customer_details": {"email": "guest@example.com"},
    });
    stripe(
        &format!("evt_cs_{currency}"),
        "checkout.session.completed",
        at,
        session,
    )
}

/// Returns the story of a subscriber who pays once, and gets a third of it back.
fn story_of(name: &str) -> Vec<Value> {
    vec![
        joined(name, &format!("{name}@example.com"), T0),
        subscribed(name, "active", T0),
        invoiced(name, 1, T0 + 1),
        refunded(name, 1, 360, T0 + 2),
    ]
}

/// Starts `dev` with these further settings, and has it apply these Stripe events.
async fn dev_with(more_config: &str, events: &[Value]) -> Dev {
    let mut dev = Dev::idle();
    dev.write(
        "hookbook.toml",
        format!("{}{more_config}", hookbook_config::DEFAULT_CONFIG),
    );
    dev.start(&[]).await;
    for event in events {
        assert_eq!(dev.stripe(event).await, 200);
    }
    for event in events {
        dev.settled("stripe", event["id"].as_str().unwrap()).await;
    }
    dev
}
