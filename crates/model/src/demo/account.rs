//! What one of the demo's customers does, month by month.

use fastrand::Rng;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use crate::history::{
    Customer, Dispute, FailedRenewal, Happening, PaidPeriod, Payment, Price, Refund, Status,
    Subscription,
};
use crate::{DAY, Event, stripe};

const TRIAL: i64 = 14 * DAY;
const NEXT_ATTEMPT: i64 = 3 * DAY;
/// An account that sends only what the books need has these turned off.
const NOT_ENABLED: [&str; 2] = ["charge.succeeded", "invoice.payment_succeeded"];

pub(super) struct Account<'a> {
    customer: &'a Customer,
    random: Rng,
    /// The present and the end of the story, in Unix seconds. Nothing after the end is sent.
    now: i64,
    end: i64,
    invoices: u32,
    events: Vec<Event>,
}

impl<'a> Account<'a> {
    pub(super) fn new(customer: &'a Customer, end: i64, random: Rng) -> Self {
        Self {
            customer,
            random,
            now: end,
            end,
            invoices: 0,
            events: Vec::new(),
        }
    }

    /// Plays an ordinary customer, who may leave and may come back.
    pub(super) fn join_at(mut self, time: i64) -> Vec<Event> {
        self.join(time);
        let price = match self.random.u8(..100) {
            0..50 => Price::Basic,
            50..88 => Price::Pro,
            _ => Price::Team,
        };
        let status = if self.chance(45) {
            Status::Trialing
        } else {
            Status::Active
        };
        let subscription = self.subscribe("", price.clone(), status);
        self.stay(subscription);
        if self.chance(40) {
            self.now += self.random.i64(40 * DAY..90 * DAY);
            let subscription = self.subscribe("B", price, Status::Active);
            self.stay(subscription);
        }
        self.events
    }

    /// Plays a customer whose latest renewal has just failed. Returns the event that says so apart.
    pub(super) fn fall_behind(mut self) -> (Vec<Event>, Event) {
        const MONTHS: i64 = 5;
        self.join(months_after(self.end - DAY / 24, -MONTHS));
        let mut subscription = self.subscribe("", Price::Pro, Status::Active);
        for _ in 0..MONTHS {
            self.pay(&subscription);
            self.renew(&mut subscription);
        }
        self.fail_to_pay(&mut subscription);
        let failure = self
            .events
            .pop()
            .expect("the last renewal comes before the end");
        (self.events, failure)
    }

    fn join(&mut self, time: i64) {
        self.now = time;
        self.publish(Happening::Joined {
            reference: Some(&self.customer.user_id()),
        });
    }

    fn subscribe(&mut self, suffix: &str, price: Price, status: Status) -> Subscription {
        let subscription = Subscription {
            id: format!("sub_{}{suffix}", self.customer.serial),
            created: self.now,
            status,
            price,
            quantity: 1,
            period_end: if status == Status::Trialing {
                self.now + TRIAL
            } else {
                months_after(self.now, 1)
            },
            cancel_at: None,
            ended_at: None,
            is_collection_paused: false,
            reference: None,
        };
        self.publish(Happening::Subscribed(&subscription));
        subscription
    }

    /// Plays a subscription until it ends, or the story does.
    fn stay(&mut self, mut subscription: Subscription) {
        if subscription.status == Status::Trialing {
            if self.chance(30) {
                return self.cancel(subscription);
            }
            self.renew(&mut subscription);
        }
        while self.now < self.end {
            let payment = self.collect(&mut subscription);
            self.now += self.random.i64(DAY..12 * DAY);
            match (self.random.u8(..100), &subscription.price) {
                (0..6, _) => return self.cancel(subscription),
                (6..14, Price::Basic) | (6..9, Price::Team) => {
                    self.change(&mut subscription, |state| state.price = Price::Pro)
                }
                (6..11, Price::Pro) => {
                    self.change(&mut subscription, |state| state.price = Price::Team)
                }
                (11..14, Price::Pro) => {
                    self.change(&mut subscription, |state| state.price = Price::Basic)
                }
                (14..18, _) => self.refund(payment),
                (18, _) => self.dispute(&payment),
                _ => {}
            }
            self.renew(&mut subscription);
        }
    }

    fn renew(&mut self, subscription: &mut Subscription) {
        self.now = subscription.period_end;
        let period_end = months_after(self.now, 1);
        self.change(subscription, |state| {
            state.status = Status::Active;
            state.period_end = period_end;
        });
    }

    /// Cancels at the period's end.
    fn cancel(&mut self, mut subscription: Subscription) {
        self.now += DAY;
        self.change(&mut subscription, |state| {
            state.cancel_at = Some(state.period_end)
        });
        self.now = subscription.period_end;
        self.change(&mut subscription, |state| {
            state.status = Status::Canceled;
            state.ended_at = state.cancel_at;
        });
    }

    /// Takes the period's payment, now and then only at the second attempt.
    fn collect(&mut self, subscription: &mut Subscription) -> Payment {
        let is_renewal = self.now > subscription.created;
        let is_declined = is_renewal && self.chance(4);
        // Only one customer is left owing at the end.
        if !is_declined || self.now + NEXT_ATTEMPT >= self.end {
            return self.pay(subscription);
        }
        self.fail_to_pay(subscription);
        self.now += NEXT_ATTEMPT;
        let payment = self.pay(subscription);
        self.change(subscription, |state| state.status = Status::Active);
        payment
    }

    fn fail_to_pay(&mut self, subscription: &mut Subscription) {
        self.change(subscription, |state| state.status = Status::PastDue);
        let invoice = self.invoice(subscription);
        self.publish(Happening::FailedToPay(&FailedRenewal {
            serial: invoice.serial,
            subscription_id: subscription.id.clone(),
            amount: invoice.amount,
            next_attempt: Some(self.now + NEXT_ATTEMPT),
        }));
    }

    fn pay(&mut self, subscription: &Subscription) -> Payment {
        let payment = self.invoice(subscription);
        self.invoices += 1;
        self.publish(Happening::Paid(&payment));
        payment
    }

    /// Works out what is due next. A price in euros has a fifth in tax on top.
    fn invoice(&self, subscription: &Subscription) -> Payment {
        let price = subscription.price.unit_amount();
        let tax = if self.customer.currency == "eur" {
            price / 5
        } else {
            0
        };
        let period = PaidPeriod {
            subscription_id: subscription.id.clone(),
            price: subscription.price.clone(),
            start: months_after(subscription.period_end, -1),
            end: subscription.period_end,
            credit_until: None,
            is_first: self.now == subscription.created,
        };
        Payment {
            serial: format!("{}{:02}", self.customer.serial, self.invoices + 1),
            at: self.now,
            amount: price + tax,
            tax,
            period: Some(period),
            ..Payment::default()
        }
    }

    fn refund(&mut self, mut payment: Payment) {
        let amount = if self.chance(60) {
            payment.amount
        } else {
            payment.amount / 2
        };
        let refund = Refund::succeeded(payment.serial.clone(), self.now, amount);
        payment.refunds.push(refund.clone());
        self.publish(Happening::Refunded {
            payment: &payment,
            refund: &refund,
        });
    }

    fn dispute(&mut self, payment: &Payment) {
        let dispute = Dispute {
            withdrawn_at: self.now,
            reinstated_at: None,
            reinstated: 0,
        };
        self.publish(Happening::Disputed {
            payment,
            dispute: &dispute,
        });
    }

    fn change(&mut self, subscription: &mut Subscription, edit: impl FnOnce(&mut Subscription)) {
        let before = subscription.clone();
        edit(subscription);
        self.publish(Happening::Changed {
            before: &before,
            after: subscription,
        });
    }

    fn publish(&mut self, happening: Happening) {
        for update in stripe::updates(self.customer, self.now, happening) {
            let is_sent = update
                .event_type
                .is_some_and(|name| !NOT_ENABLED.contains(&name));
            if is_sent && self.now < self.end {
                let id = format!(
                    "evt_{}",
                    String::from_iter((0..14).map(|_| self.random.alphanumeric()))
                );
                let body = stripe::event(&id, self.now, self.customer.api_version, update);
                self.events.push(Event {
                    id,
                    created: self.now,
                    body,
                });
            }
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }
}

fn months_after(time: i64, months: i64) -> i64 {
    let shown = Offset::UTC.to_datetime(Timestamp::from_second(time).unwrap_or_default());
    let later = Offset::UTC.to_timestamp(shown.saturating_add(months.months()));
    later.unwrap_or(Timestamp::MAX).as_second()
}
