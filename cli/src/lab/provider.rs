//! The lab's provider and its forger. The provider keeps the truth as it goes.

use anyhow::{Context, Result};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Belief;
use crate::operations::secrets::entropy;

pub(super) const SUBSCRIPTION: &str = "sub_lab";

/// The letter stands for the move in the console's URLs.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(crate) enum Move {
    Pay = b'p',
    PayPretty = b'i',
    Redeliver = b'd',
    Cancel = b'c',
    CancelOvertaking = b'o',
    Forge = b'f',
    Replay = b'r',
}

impl Move {
    pub(crate) const PROVIDER: [Self; 5] = [
        Self::Pay,
        Self::PayPretty,
        Self::Redeliver,
        Self::Cancel,
        Self::CancelOvertaking,
    ];
    pub(crate) const FORGER: [Self; 2] = [Self::Forge, Self::Replay];

    pub(crate) fn letter(self) -> char {
        char::from(self as u8)
    }

    pub(crate) fn of_letter(letter: char) -> Option<Self> {
        Self::PROVIDER
            .into_iter()
            .chain(Self::FORGER)
            .find(|step| step.letter() == letter)
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Pay => "Take a payment of 900",
            Self::PayPretty => "Take a payment, pretty-printed",
            Self::Redeliver => "Deliver the last event again",
            Self::Cancel => "Cancel",
            Self::CancelOvertaking => "Pay and cancel, delivered backwards",
            Self::Forge => "Forge a payment of 100000",
            Self::Replay => "Replay a request from ten minutes ago",
        }
    }
}

pub(super) struct Provider {
    pub(super) scheme: Scheme,
    pub(super) secret: Secret,
    pub(super) requests: Vec<Signed>,
    pub(super) truth: Belief,
    events: i64,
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
            events: 0,
            last_body: None,
        })
    }

    pub(super) fn play(&mut self, step: Move) -> Result<()> {
        let bodies = match step {
            Move::Pay => vec![self.pay().to_string()],
            Move::PayPretty => vec![format!("{:#}", self.pay())],
            Move::Redeliver => Vec::from_iter(self.last_body.clone()),
            Move::Cancel => vec![self.cancel().to_string()],
            Move::CancelOvertaking => [self.pay(), self.cancel()]
                .iter()
                .rev()
                .map(Value::to_string)
                .collect(),
            Move::Forge => {
                let (guess, forgery) = (Secret::new("a guess")?, self.payment(100_000));
                return self.send(guess, &forgery.to_string(), 0);
            }
            Move::Replay => {
                return self
                    .last_body
                    .clone()
                    .map_or(Ok(()), |body| self.send(self.secret.clone(), &body, 600));
            }
        };
        for body in bodies {
            self.send(self.secret.clone(), &body, 0)?;
            self.last_body = Some(body);
        }
        Ok(())
    }

    fn pay(&mut self) -> Value {
        self.truth = Belief {
            status: Some("active".into()),
            revenue: self.truth.revenue + 900,
        };
        self.payment(900)
    }

    fn cancel(&mut self) -> Value {
        self.truth.status = Some("canceled".into());
        self.event(
            "customer.subscription.deleted",
            json!({"subscription": SUBSCRIPTION}),
        )
    }

    fn payment(&mut self, amount: i64) -> Value {
        self.event(
            "invoice.paid",
            json!({"subscription": SUBSCRIPTION, "invoice": format!("in_{}", self.events), "amount": amount}),
        )
    }

    fn event(&mut self, kind: &str, data: Value) -> Value {
        self.events += 1;
        json!({"id": format!("evt_{}", self.events), "type": kind, "created": 1_767_225_600 + 60 * self.events, "data": data})
    }

    fn send(&mut self, secret: Secret, body: &str, age: i64) -> Result<()> {
        let at = Timestamp::now() - SignedDuration::from_secs(age);
        self.requests.push(self.scheme.sign(
            &[secret],
            "/webhooks/payments",
            "",
            body.as_bytes(),
            at,
        )?);
        Ok(())
    }
}
