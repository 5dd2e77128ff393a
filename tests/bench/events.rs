//! Stripe events of realistic shape and size, with ids and links as random as real ones.

use std::collections::BTreeMap;
use std::iter::repeat_with;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use hookbook_local::{Function, gateway_event};
use hookbook_verify::{Scheme, Secret, Signed};
use http::HeaderMap;
use jiff::Timestamp;

pub(crate) const SECRET: &str = "whsec_YmVuY2htYXJrLW5vdC1mb3ItcmVhbC11c2U=";
pub(crate) const STRIPE_PATH: &str = "/webhooks/stripe";
pub(crate) const DAY: i64 = 86_400;
pub(crate) const MONTH: i64 = 30 * DAY;
/// This is the first second of 2026.
pub(crate) const T0: i64 = 1_767_225_600;

/// The bodies of the events that Stripe sends when a subscription renews.
pub(crate) struct Renewal {
    pub(crate) subscription_updated: String,
    pub(crate) invoice_paid: String,
    payment_succeeded: String,
}

impl Renewal {
    pub(crate) const EVENTS: usize = 3;

    /// Renews a customer's subscription for the month that begins at `start`.
    pub(crate) fn new(customer: u64, start: i64) -> Self {
        let mut values = customer_values(customer);
        values.extend(period_values(start));
        let invoice = include_str!("invoice.template");
        let payment = invoice.replace("invoice.paid", "invoice.payment_succeeded");
        Self {
            subscription_updated: fill(include_str!("subscription.template"), &values),
            invoice_paid: fill(invoice, &values),
            payment_succeeded: fill(&payment, &values),
        }
    }

    pub(crate) fn into_bodies(self) -> [String; Self::EVENTS] {
        [
            self.subscription_updated,
            self.invoice_paid,
            self.payment_succeeded,
        ]
    }
}

/// Holds the text for each `<name>` in a template.
type Values = BTreeMap<&'static str, String>;

/// Returns the values that stay the same in all of a customer's renewals.
fn customer_values(customer: u64) -> Values {
    let random = &mut Rng::with_seed(customer);
    Values::from([
        ("subscription", long_id(random)),
        ("price", long_id(random)),
        ("method", long_id(random)),
        ("account", long_id(random)),
        ("customer", random_text(random, 14)),
        ("item", random_text(random, 14)),
        ("product", random_text(random, 14)),
        ("user", random_text(random, 12)),
        ("name", random_text(random, 10)),
        ("number", random_text(random, 8)),
        ("joined", (T0 - 999).to_string()),
        ("launch", (T0 - 9_999_999).to_string()),
    ])
}

/// Returns the values that are new in each renewal.
fn period_values(start: i64) -> Values {
    let random = &mut Rng::new();
    Values::from([
        ("invoice", long_id(random)),
        ("line", long_id(random)),
        ("last", long_id(random)),
        ("token", random_text(random, 110)),
        ("now", (start + 3600).to_string()),
        ("start", start.to_string()),
        ("end", (start + MONTH).to_string()),
        ("before", (start - MONTH).to_string()),
    ])
}

fn fill(template: &str, values: &Values) -> String {
    let mut event = template.replace("<event>", &long_id(&mut Rng::new()));
    for (name, value) in values {
        event = event.replace(&format!("<{name}>"), value);
    }
    event
}

/// Stripe's long ids share ten characters, which stand for the account.
fn long_id(random: &mut Rng) -> String {
    let before = random_text(random, 5);
    let after = random_text(random, 8);
    format!("1{before}Kq3ZbT8wLm{after}")
}

pub(crate) fn random_text(random: &mut Rng, length: usize) -> String {
    repeat_with(|| random.alphanumeric()).take(length).collect()
}

/// Signs a body as Stripe would now.
pub(crate) fn signed(body: &str) -> Result<Signed> {
    let scheme = Scheme::named("stripe").context("no such scheme")?;
    let secrets = [Secret::new(SECRET)?];
    Ok(scheme.sign(&secrets, STRIPE_PATH, "", body.as_bytes(), Timestamp::now())?)
}

/// An event from the gateway, and the status that it must get.
pub(crate) struct Delivery {
    event: String,
    expected_status: u16,
}

impl Delivery {
    pub(crate) fn genuine(body: &str) -> Result<Self> {
        Ok(Self {
            event: post_event(&signed(body)?.headers, body),
            expected_status: 200,
        })
    }

    pub(crate) fn forged(body: &str) -> Result<Self> {
        Ok(Self {
            event: post_event(&signed("another body")?.headers, body),
            expected_status: 401,
        })
    }

    /// Waits until the function has done all its work, and returns the moment of its reply.
    pub(crate) async fn hand_to(self, function: &mut Function) -> Result<Instant> {
        let reply = function.invoke(self.event).await?;
        let replied = Instant::now();
        ensure!(
            reply["statusCode"] == self.expected_status,
            "the reply was {reply}"
        );
        function.settle().await?;
        Ok(replied)
    }
}

fn post_event(headers: &HeaderMap, body: &str) -> String {
    let as_base64 = false;
    gateway_event("POST", STRIPE_PATH, headers, body.as_bytes(), as_base64)
}
