//! The lab's provider and its forger. The provider keeps the truth as it goes.

use anyhow::{Context, Result};
use hookbook_console::lab::{Belief, Move};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub(super) const SUBSCRIPTION: &str = "sub_lab";
const PATH: &str = "/webhooks/payments";
const PRICE: i64 = 900;
const FORGED_AMOUNT: i64 = 100_000;
const AGE_OF_REPLAY: SignedDuration = SignedDuration::from_mins(10);
/// The events are created a minute apart, from the start of 2026.
const START_SECOND: i64 = 1_767_225_600;

/// What a request really is, which a receiver has to find out for itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Nature {
    /// It tells of something new.
    News,
    /// It tells of something new, but a later event has overtaken it.
    Late,
    /// It repeats an event that has been delivered.
    Copy,
    /// It is a forger's invention.
    Forgery,
    /// It is an old genuine request, which a forger sends again.
    Replay,
}

pub(super) struct Request {
    pub(super) signed: Signed,
    pub(super) nature: Nature,
}

pub(super) struct Provider {
    pub(super) scheme: Scheme,
    pub(super) secret: Secret,
    /// What has been sent so far, by the provider or the forger.
    pub(super) requests: Vec<Request>,
    pub(super) truth: Belief,
    event_count: i64,
    last_body: Option<String>,
}

impl Provider {
    pub(super) fn new() -> Result<Self> {
        let scheme = Scheme::named("timestamped").context("the lab's scheme is gone")?;
        let secret = scheme.generate_secret()?;
        Ok(Self {
            scheme,
            secret,
            requests: Vec::new(),
            truth: Belief::default(),
            event_count: 0,
            last_body: None,
        })
    }

    pub(super) fn play(&mut self, step: Move) -> Result<()> {
        match step {
            Move::Pay => {
                let payment = self.pay();
                self.deliver(payment.to_string(), Nature::News)
            }
            Move::PayPretty => {
                let payment = self.pay();
                self.deliver(format!("{payment:#}"), Nature::News)
            }
            Move::Redeliver => self.send_last_again(Nature::Copy),
            Move::Cancel => {
                let cancellation = self.cancel();
                self.deliver(cancellation.to_string(), Nature::News)
            }
            Move::CancelOvertaking => {
                let payment = self.pay();
                let cancellation = self.cancel();
                self.deliver(cancellation.to_string(), Nature::News)?;
                self.deliver(payment.to_string(), Nature::Late)
            }
            Move::Forge => {
                let forgery = self.payment_event(FORGED_AMOUNT).to_string();
                self.send(&forgery, Nature::Forgery)
            }
            Move::Replay => self.send_last_again(Nature::Replay),
        }
    }

    fn pay(&mut self) -> Value {
        self.truth.status = Some("active".into());
        self.truth.revenue += PRICE;
        self.payment_event(PRICE)
    }

    fn cancel(&mut self) -> Value {
        self.truth.status = Some("canceled".into());
        self.event(
            "customer.subscription.deleted",
            json!({"subscription": SUBSCRIPTION}),
        )
    }

    fn payment_event(&mut self, amount: i64) -> Value {
        let invoice = format!("in_{}", self.event_count);
        self.event(
            "invoice.paid",
            json!({"subscription": SUBSCRIPTION, "invoice": invoice, "amount": amount}),
        )
    }

    fn event(&mut self, kind: &str, data: Value) -> Value {
        self.event_count += 1;
        let id = format!("evt_{}", self.event_count);
        let created = START_SECOND + 60 * self.event_count;
        json!({"id": id, "type": kind, "created": created, "data": data})
    }

    fn deliver(&mut self, body: String, nature: Nature) -> Result<()> {
        self.send(&body, nature)?;
        self.last_body = Some(body);
        Ok(())
    }

    fn send_last_again(&mut self, nature: Nature) -> Result<()> {
        match self.last_body.clone() {
            Some(body) => self.send(&body, nature),
            None => Ok(()),
        }
    }

    fn send(&mut self, body: &str, nature: Nature) -> Result<()> {
        let now = Timestamp::now();
        let (secret, signed_at) = match nature {
            Nature::Forgery => (Secret::new("a guess")?, now),
            Nature::Replay => (self.secret.clone(), now - AGE_OF_REPLAY),
            Nature::News | Nature::Late | Nature::Copy => (self.secret.clone(), now),
        };
        // This scheme's ids travel in the body.
        let id_for_header = "";
        let signed =
            self.scheme
                .sign(&[secret], PATH, id_for_header, body.as_bytes(), signed_at)?;
        self.requests.push(Request { signed, nature });
        Ok(())
    }
}
