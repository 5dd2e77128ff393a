//! The lab's provider and its forger. The provider keeps the truth as it goes.

use anyhow::{Context, Result};
use hookbook_console::lab::{Belief, Move};
use hookbook_engine::secrets::entropy;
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

pub(super) struct Provider {
    pub(super) scheme: Scheme,
    pub(super) secret: Secret,
    /// What has been sent so far, by the provider or the forger.
    pub(super) requests: Vec<Signed>,
    pub(super) truth: Belief,
    event_count: i64,
    last_body: Option<String>,
}

impl Provider {
    pub(super) fn new() -> Result<Self> {
        let scheme = Scheme::named("timestamped").context("the lab's scheme is gone")?;
        let secret = scheme.secret_from(&entropy()?);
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
                self.deliver(payment.to_string())
            }
            Move::PayPretty => {
                let payment = self.pay();
                self.deliver(format!("{payment:#}"))
            }
            Move::Redeliver => self.send_last_again(Timestamp::now()),
            Move::Cancel => {
                let cancellation = self.cancel();
                self.deliver(cancellation.to_string())
            }
            Move::CancelOvertaking => {
                let payment = self.pay();
                let cancellation = self.cancel();
                self.deliver(cancellation.to_string())?;
                self.deliver(payment.to_string())
            }
            Move::Forge => {
                let forgery = self.payment_event(FORGED_AMOUNT).to_string();
                self.send(Secret::new("a guess")?, &forgery, Timestamp::now())
            }
            Move::Replay => self.send_last_again(Timestamp::now() - AGE_OF_REPLAY),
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

    fn deliver(&mut self, body: String) -> Result<()> {
        self.send(self.secret.clone(), &body, Timestamp::now())?;
        self.last_body = Some(body);
        Ok(())
    }

    fn send_last_again(&mut self, signed_at: Timestamp) -> Result<()> {
        match self.last_body.clone() {
            Some(body) => self.send(self.secret.clone(), &body, signed_at),
            None => Ok(()),
        }
    }

    fn send(&mut self, secret: Secret, body: &str, signed_at: Timestamp) -> Result<()> {
        // This scheme's ids travel in the body.
        let id_for_header = "";
        let request =
            self.scheme
                .sign(&[secret], PATH, id_for_header, body.as_bytes(), signed_at)?;
        self.requests.push(request);
        Ok(())
    }
}
