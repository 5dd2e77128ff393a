//! One customer's history, in no provider's words.

use fastrand::Rng;
use serde_json::Value;

use crate::truth::{DISPUTED, GROSS, PAYMENTS, REFUNDED, TAX, TrueSubscription};
use crate::{Event, Plan, Provider, World, paddle, stripe};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Subscription {
    pub(crate) id: String,
    pub(crate) created: i64,
    pub(crate) status: &'static str,
    pub(crate) price: &'static str,
    pub(crate) quantity: i64,
    pub(crate) period_end: i64,
    pub(crate) cancel_at: Option<i64>,
    pub(crate) reference: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Payment {
    /// The provider's several ids for one payment are all made from it.
    pub(crate) serial: String,
    pub(crate) at: i64,
    pub(crate) amount: i64,
    pub(crate) tax: i64,
    /// The subscription, and the end of the period paid for.
    pub(crate) covers: Option<(String, i64)>,
    /// After a change of plan, the end of the old period, which is credited.
    pub(crate) credit_until: Option<i64>,
    pub(crate) refunds: Vec<Refund>,
}

#[derive(Clone)]
pub(crate) struct Refund {
    pub(crate) serial: String,
    pub(crate) at: i64,
    pub(crate) amount: i64,
    pub(crate) failed: bool,
}

pub(crate) enum Happening<'a> {
    Joined {
        reference: Option<&'a str>,
    },
    CheckedOut {
        subscription: &'a str,
        reference: Option<&'a str>,
    },
    Changed {
        before: Option<&'a Subscription>,
        after: &'a Subscription,
    },
    Paid(&'a Payment),
    /// The payment's last refund was made, or has failed.
    Refunded(&'a Payment),
    Disputed {
        payment: &'a Payment,
        withdrawn: i64,
        reinstated: Option<i64>,
    },
}

/// What the renderers need to know of the customer.
pub(crate) struct Customer {
    pub(crate) serial: String,
    pub(crate) currency: &'static str,
    pub(crate) shape: stripe::Shape,
}

/// An event's type and object, and where the API lists that object.
pub(crate) struct Said {
    pub(crate) kind: &'static str,
    pub(crate) collection: &'static str,
    pub(crate) object: Value,
    pub(crate) previous: Option<Value>,
}

struct Life<'a> {
    world: &'a mut World,
    plan: &'a Plan,
    random: Rng,
    customer: Customer,
    now: i64,
    /// Orders Paddle's events within a second.
    microsecond: i32,
}

pub(crate) fn live(world: &mut World, plan: &Plan, number: usize, mut random: Rng) {
    let customer = Customer {
        serial: format!("{number:05}"),
        currency: ["usd", "usd", "usd", "eur", "jpy"][random.usize(..5)],
        shape: [
            stripe::Shape::Of2020,
            stripe::Shape::Of2023,
            stripe::Shape::Basil,
        ][random.usize(..3)],
    };
    let now = random.i64(plan.start..plan.end - plan.period / 2);
    let mut life = Life {
        world,
        plan,
        random,
        customer,
        now,
        microsecond: 0,
    };
    // A story ends early when the plan's time is up.
    let _ = if life.chance(12) {
        life.buy_once()
    } else {
        life.subscribe()
    };
}

impl Life<'_> {
    fn buy_once(&mut self) -> Option<()> {
        self.tell(&Happening::Joined { reference: None });
        let payment = self.pay(4900, None, None);
        self.regret(payment)
    }

    fn subscribe(&mut self) -> Option<()> {
        // The app's user id rides in one of three places, or in none.
        let user = format!("user_{}", self.customer.serial);
        let place = self.random.u8(..if self.plan.provider == Provider::Stripe {
            4
        } else {
            3
        });
        let reference = |wanted| Some(user.as_str()).filter(|_| place == wanted);
        self.tell(&Happening::Joined {
            reference: reference(1),
        });

        let (trial, stripe) = (self.chance(25), self.plan.provider == Provider::Stripe);
        let mut subscription = Subscription {
            id: format!("sub_{}", self.customer.serial),
            created: self.now,
            status: if trial {
                "trialing"
            } else if stripe {
                "incomplete"
            } else {
                "active"
            },
            price: "basic",
            quantity: 1,
            period_end: self.now + self.plan.period,
            cancel_at: None,
            reference: reference(2).map(Into::into),
        };
        let truth = TrueSubscription::new(
            &self.customer,
            &subscription,
            (place > 0).then(|| user.clone()),
        );
        self.world
            .truth
            .subscriptions
            .insert(subscription.id.clone(), truth);
        self.tell(&Happening::Changed {
            before: None,
            after: &subscription,
        });
        self.tell(&Happening::CheckedOut {
            subscription: &subscription.id,
            reference: reference(3),
        });
        if subscription.status == "incomplete" && self.chance(8) {
            self.wait(self.plan.period / 30)?;
            self.change(&mut subscription, |s| s.status = "incomplete_expired");
            return None;
        }
        // All in the second of the checkout.
        let mut payment = self.charge(&subscription, None);
        if subscription.status == "incomplete" {
            self.change(&mut subscription, |s| s.status = "active");
        }
        loop {
            self.use_the_period(&mut subscription, payment)?;
            payment = self.renew(&mut subscription)?;
        }
    }

    fn use_the_period(&mut self, subscription: &mut Subscription, payment: Payment) -> Option<()> {
        self.pause()?;
        match self.random.u8(..100) {
            0..15 => {
                let old_end = subscription.period_end;
                let new_end = self.now + self.plan.period;
                self.change(subscription, |s| {
                    (s.price, s.period_end, s.status) = ("pro", new_end, "active")
                });
                for _ in 0..self.random.u8(..3) {
                    self.change(subscription, |s| s.quantity += 1);
                }
                self.charge(subscription, Some(old_end));
            }
            15..23 => self.change(subscription, |s| s.cancel_at = Some(s.period_end)),
            23..28 => {
                // There and back within a second: no order of Stripe's events can say which came last.
                self.change(subscription, |s| s.cancel_at = Some(s.period_end));
                self.change(subscription, |s| s.cancel_at = None);
                if self.plan.provider == Provider::Stripe {
                    self.truth(subscription).tied_cancel_ats =
                        vec![Some(subscription.period_end), None];
                }
            }
            28..34 => {
                self.change(subscription, |s| s.quantity += 1);
                self.change(subscription, |s| s.status = "canceled");
                self.regret(payment);
                return None;
            }
            34..54 => self.regret(payment)?,
            _ => {}
        }
        self.wait(subscription.period_end - self.now)
    }

    fn renew(&mut self, subscription: &mut Subscription) -> Option<Payment> {
        if subscription.cancel_at.is_some() {
            self.change(subscription, |s| s.status = "canceled");
            return None;
        }
        let end = self.now + self.plan.period;
        self.change(subscription, |s| (s.period_end, s.status) = (end, "active"));
        if !self.chance(15) {
            return Some(self.charge(subscription, None));
        }
        self.change(subscription, |s| s.status = "past_due");
        self.pause()?;
        if self.chance(60) {
            let payment = self.charge(subscription, None);
            self.change(subscription, |s| s.status = "active");
            return Some(payment);
        }
        self.change(subscription, |s| s.status = "canceled");
        // The open invoice is sometimes collected after all, which revives nothing.
        self.pause().filter(|()| self.chance(30))?;
        self.charge(subscription, None);
        None
    }

    /// Refunds, of which the last may fail, or a dispute.
    fn regret(&mut self, mut payment: Payment) -> Option<()> {
        if payment.amount == 0 || self.chance(30) {
            return Some(());
        }
        if self.chance(30) {
            self.pause()?;
            let withdrawn = self.now;
            self.post(DISPUTED, payment.amount);
            self.tell(&Happening::Disputed {
                payment: &payment,
                withdrawn,
                reinstated: None,
            });
            if self.chance(50) {
                self.pause()?;
                self.post(DISPUTED, -payment.amount);
                self.tell(&Happening::Disputed {
                    payment: &payment,
                    withdrawn,
                    reinstated: Some(self.now),
                });
            }
            return Some(());
        }
        for _ in 0..self.random.u8(1..=3) {
            self.pause()?;
            let mut refund = Refund {
                serial: self.serial(),
                at: self.now,
                amount: self.random.i64(1..=payment.amount / 3),
                failed: false,
            };
            self.post(REFUNDED, refund.amount);
            payment.refunds.push(refund.clone());
            self.tell(&Happening::Refunded(&payment));
            if self.customer.shape != stripe::Shape::Of2023 && self.chance(25) {
                self.pause()?;
                self.post(REFUNDED, -refund.amount);
                refund.failed = true;
                *payment.refunds.last_mut()? = refund;
                self.tell(&Happening::Refunded(&payment));
            }
        }
        Some(())
    }

    fn charge(&mut self, subscription: &Subscription, credit_until: Option<i64>) -> Payment {
        let unit = match (subscription.status, subscription.price) {
            ("trialing", _) => 0,
            (_, "basic") => 900,
            _ => 2900,
        };
        let paid_through = &mut self.truth(subscription).paid_through;
        *paid_through = (*paid_through).max(Some(subscription.period_end));
        self.pay(
            unit * subscription.quantity,
            Some((subscription.id.clone(), subscription.period_end)),
            credit_until,
        )
    }

    fn pay(
        &mut self,
        price: i64,
        covers: Option<(String, i64)>,
        credit_until: Option<i64>,
    ) -> Payment {
        let tax = if self.customer.currency == "eur" {
            price / 5
        } else {
            0
        };
        let payment = Payment {
            serial: self.serial(),
            at: self.now,
            amount: price + tax,
            tax,
            covers,
            credit_until,
            refunds: Vec::new(),
        };
        for (column, amount) in [(GROSS, payment.amount), (TAX, tax), (PAYMENTS, 1)] {
            self.post(column, amount);
        }
        self.tell(&Happening::Paid(&payment));
        payment
    }

    fn change(&mut self, subscription: &mut Subscription, edit: impl FnOnce(&mut Subscription)) {
        let before = subscription.clone();
        edit(subscription);
        let truth = self.truth(subscription);
        truth.state = subscription.clone();
        truth.tied_cancel_ats.clear();
        self.tell(&Happening::Changed {
            before: Some(&before),
            after: subscription,
        });
    }

    fn tell(&mut self, happening: &Happening) {
        let stripe = self.plan.provider == Provider::Stripe;
        let render = if stripe {
            stripe::render
        } else {
            paddle::render
        };
        for said in render(&self.customer, self.now, happening) {
            self.world.api.keep(&said, self.now);
            if !said.kind.is_empty() {
                let id = format!("evt_{}", self.serial());
                self.microsecond += 1;
                let body = if stripe {
                    stripe::event(&id, self.now, said)
                } else {
                    paddle::event(&id, self.now, self.microsecond, said)
                };
                self.world.events.push(Event {
                    id,
                    created: self.now,
                    body,
                });
            }
        }
    }

    fn truth(&mut self, subscription: &Subscription) -> &mut TrueSubscription {
        self.world
            .truth
            .subscriptions
            .get_mut(&subscription.id)
            .expect("entered when it was created")
    }

    fn post(&mut self, column: usize, amount: i64) {
        self.world
            .truth
            .post(self.now, self.customer.currency, column, amount);
    }

    /// Short enough that a whole story of refunds fits into one period.
    fn pause(&mut self) -> Option<()> {
        let seconds = self.random.i64(1..=self.plan.period / 10);
        self.wait(seconds)
    }

    fn wait(&mut self, seconds: i64) -> Option<()> {
        self.now += seconds;
        (self.now < self.plan.end).then_some(())
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// Random, as Stripe's are, so that ids say nothing of order.
    fn serial(&mut self) -> String {
        (0..14).map(|_| self.random.alphanumeric()).collect()
    }
}
