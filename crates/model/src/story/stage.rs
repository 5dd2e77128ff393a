//! Plays a script's scenes, and keeps what each leaves for the next.

use super::{OutOfTurn, Scene, Story};
use crate::api::Api;
use crate::history::{
    Clue, Customer, Dispute, FailedRenewal, Happening, PaidPeriod, Payment, Price, Refund, Sale,
    Status, Subscription,
};
use crate::publish::Publisher;
use crate::stripe::ApiVersion;
use crate::{DAY, Event, Provider};

const PERIOD: i64 = 30 * DAY;
const TRIAL: i64 = 14 * DAY;
const RETRY_AFTER: i64 = 3 * DAY;

pub(super) struct Stage<'a> {
    provider: Provider,
    publisher: Publisher,
    api: Api,
    customer: Customer,
    reference: &'a str,
    /// The subscription that has not ended.
    running: Option<Subscription>,
    /// The serial of the invoice that could not be collected.
    open_invoice: Option<String>,
    /// The latest payment of more than nothing, until it is taken back.
    reversible: Option<Payment>,
    /// The time of the present scene, which is 0 before the first.
    now: i64,
    /// The events of the present scene.
    events: Vec<Event>,
}

impl<'a> Stage<'a> {
    pub(super) fn new(provider: Provider, serial: &str, reference: &'a str) -> Self {
        let customer = Customer {
            serial: serial.into(),
            name: "Test Customer".into(),
            email: format!("{serial}@example.com"),
            currency: "usd",
            api_version: ApiVersion::Basil,
            is_guest: false,
            has_hidden_prices: false,
        };
        Self {
            provider,
            publisher: Publisher::new(provider),
            api: Api::new(provider),
            customer,
            reference,
            running: None,
            open_invoice: None,
            reversible: None,
            now: 0,
            events: Vec::new(),
        }
    }

    pub(super) fn play(&mut self, scene: &Scene) -> Result<Vec<Event>, OutOfTurn> {
        let is_first = self.now == 0;
        self.now = scene.at;
        if is_first {
            self.publish(Happening::Joined {
                reference: Some(self.reference),
            });
        }
        let price = scene.offer.clone().map_or(Price::Basic, Price::Offered);
        let status = self
            .running
            .as_ref()
            .map(|subscription| subscription.status);
        match (scene.story, status) {
            (Story::Purchase, _) => self.purchase(price),
            (Story::Refund, _) => self.refund()?,
            (Story::Dispute, _) => self.dispute()?,
            (Story::Subscribe, None) => self.subscribe(price),
            (Story::Trial, None) => self.start(price, Status::Trialing, TRIAL),
            (_, None) => {
                return Err(OutOfTurn(
                    "no subscription of theirs is running; play `subscribe` or `trial` first",
                ));
            }

            (Story::Cancel, _) => self.cancel(),
            (Story::Recover, Some(Status::PastDue)) => self.recover(),
            (Story::Recover, _) => {
                return Err(OutOfTurn(
                    "their subscription is not past due; play `past-due` first",
                ));
            }
            (_, Some(Status::PastDue)) => {
                return Err(OutOfTurn(
                    "their subscription is past due; play `recover` or `cancel` first",
                ));
            }

            (Story::Subscribe, Some(Status::Trialing)) | (Story::Upgrade, _) => self.move_to(price),
            (Story::Subscribe | Story::Trial, _) => {
                return Err(OutOfTurn(
                    "a subscription of theirs is running; play `cancel` first",
                ));
            }
            (Story::Renew, _) => self.renew(),
            (Story::PastDue, _) => self.fail_to_renew(),
        }
        Ok(std::mem::take(&mut self.events))
    }

    /// Only Stripe announces a subscription before it is paid for.
    fn subscribe(&mut self, price: Price) {
        if self.provider == Provider::Stripe {
            self.start(price, Status::Incomplete, PERIOD);
            self.change(|state| state.status = Status::Active);
        } else {
            self.start(price, Status::Active, PERIOD);
        }
    }

    fn start(&mut self, price: Price, status: Status, period: i64) {
        let subscription = Subscription {
            id: format!("sub_{}", self.serial()),
            created: self.now,
            status,
            price,
            quantity: 1,
            period_end: self.now + period,
            cancel_at: None,
            ended_at: None,
            is_collection_paused: false,
            reference: Some(self.reference.into()),
        };
        self.publish(Happening::Subscribed(&subscription));
        self.publish(Happening::CheckedOut {
            subscription_id: &subscription.id,
            reference: Some(self.reference),
            in_metadata: None,
        });
        self.running = Some(subscription);
        self.charge();
    }

    fn renew(&mut self) {
        self.change(|state| {
            state.status = Status::Active;
            state.period_end += PERIOD;
        });
        self.charge();
    }

    /// A new plan starts a new period, which ends no sooner than what was paid for.
    fn move_to(&mut self, price: Price) {
        let period_end = self.now + PERIOD;
        self.change(|state| {
            state.status = Status::Active;
            state.price = price;
            state.period_end = state.period_end.max(period_end);
        });
        self.charge();
    }

    fn fail_to_renew(&mut self) {
        let subscription = self.change(|state| {
            state.status = Status::PastDue;
            state.period_end += PERIOD;
        });
        let failure = FailedRenewal {
            serial: self.serial(),
            subscription_id: subscription.id,
            amount: subscription.price.unit_amount(),
            next_attempt: Some(self.now + RETRY_AFTER),
        };
        self.publish(Happening::FailedToPay(&failure));
        self.open_invoice = Some(failure.serial);
    }

    fn recover(&mut self) {
        self.charge();
        self.change(|state| state.status = Status::Active);
    }

    fn cancel(&mut self) {
        let now = self.now;
        self.change(|state| {
            state.status = Status::Canceled;
            state.ended_at = Some(now);
        });
        self.running = None;
        self.open_invoice = None;
    }

    fn purchase(&mut self, price: Price) {
        let clue = match self.provider {
            Provider::Stripe => Clue::Metadata,
            Provider::Paddle | Provider::Polar => Clue::Items,
        };
        self.pay(Payment {
            serial: self.serial(),
            at: self.now,
            amount: price.unit_amount(),
            buyer: Some(self.reference.into()),
            sale: Some(Sale {
                price,
                quantity: 1,
                clue,
            }),
            ..Payment::default()
        });
    }

    fn refund(&mut self) -> Result<(), OutOfTurn> {
        let mut payment = self.take_reversible()?;
        let refund = Refund::succeeded(self.serial(), self.now, payment.amount);
        payment.refunds.push(refund.clone());
        self.publish(Happening::Refunded {
            payment: &payment,
            refund: &refund,
        });
        Ok(())
    }

    fn dispute(&mut self) -> Result<(), OutOfTurn> {
        if self.provider == Provider::Polar {
            return Err(OutOfTurn("Polar sends no event for a dispute"));
        }
        let payment = self.take_reversible()?;
        let dispute = Dispute {
            withdrawn_at: self.now,
            reinstated_at: None,
            reinstated: 0,
        };
        self.publish(Happening::Disputed {
            payment: &payment,
            dispute: &dispute,
        });
        Ok(())
    }

    fn take_reversible(&mut self) -> Result<Payment, OutOfTurn> {
        self.reversible.take().ok_or(OutOfTurn(
            "they have no payment to take back; play `subscribe`, `renew` or `purchase` first",
        ))
    }

    /// Takes the payment for the running subscription's present period.
    fn charge(&mut self) {
        let subscription = self
            .running
            .clone()
            .expect("`play` has seen that one is running");
        let (amount, length) = match subscription.status {
            Status::Trialing => (0, TRIAL),
            _ => (subscription.price.unit_amount(), PERIOD),
        };
        let period = PaidPeriod {
            subscription_id: subscription.id,
            price: subscription.price,
            start: subscription.period_end - length,
            end: subscription.period_end,
            credit_until: None,
            is_first: subscription.created == self.now,
        };
        let serial = self.open_invoice.take().unwrap_or(self.serial());
        self.pay(Payment {
            serial,
            at: self.now,
            amount,
            period: Some(period),
            ..Payment::default()
        });
    }

    fn pay(&mut self, payment: Payment) {
        self.publish(Happening::Paid(&payment));
        if payment.amount > 0 {
            self.reversible = Some(payment);
        }
    }

    /// Edits the running subscription, and returns it as it is then.
    fn change(&mut self, edit: impl FnOnce(&mut Subscription)) -> Subscription {
        let before = self
            .running
            .take()
            .expect("`play` has seen that one is running");
        let mut after = before.clone();
        edit(&mut after);
        self.publish(Happening::Changed {
            before: &before,
            after: &after,
        });
        self.running.insert(after).clone()
    }

    fn publish(&mut self, happening: Happening) {
        let serial = self.serial();
        let mut count = self.events.len();
        let new_id = || {
            count += 1;
            format!("evt_{serial}_{count}")
        };
        let events =
            self.publisher
                .publish(&mut self.api, &self.customer, self.now, happening, new_id);
        self.events.extend(events);
    }

    /// Returns the serial of whatever the present scene makes.
    fn serial(&self) -> String {
        format!("{}_{}", self.customer.serial, self.now)
    }
}
