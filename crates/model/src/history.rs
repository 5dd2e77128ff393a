//! The things that a customer's history is made of, apart from how a provider writes them.
//!
//! Times are Unix seconds, and amounts are in the currency's minor unit. A *serial* is the part of
//! an id after its prefix. One payment has several ids at a provider, all made from one serial.

use crate::Offer;
use crate::stripe::ApiVersion;

pub(crate) struct Customer {
    pub(crate) serial: String,
    pub(crate) name: String,
    pub(crate) email: String,
    pub(crate) currency: &'static str,
    /// The version in which Stripe writes this customer's events.
    pub(crate) api_version: ApiVersion,
    /// A guest buys once, and the provider keeps no customer for them.
    pub(crate) is_guest: bool,
    /// Their subscriptions do not show what they cost, which only the invoices do.
    pub(crate) has_hidden_prices: bool,
}

impl Customer {
    pub(crate) fn id(&self) -> String {
        format!("cus_{}", self.serial)
    }

    pub(crate) fn id_unless_guest(&self) -> Option<String> {
        (!self.is_guest).then(|| self.id())
    }

    /// Returns the app's own id for the user.
    pub(crate) fn user_id(&self) -> String {
        format!("user_{}", self.serial)
    }
}

/// The state of a subscription at one moment.
#[derive(Clone)]
pub(crate) struct Subscription {
    pub(crate) id: String,
    pub(crate) created: i64,
    pub(crate) status: Status,
    pub(crate) price: Price,
    pub(crate) quantity: i64,
    pub(crate) period_end: i64,
    pub(crate) cancel_at: Option<i64>,
    pub(crate) ended_at: Option<i64>,
    pub(crate) is_collection_paused: bool,
    /// The app's own id for the user, if the app put it on the subscription.
    pub(crate) reference: Option<String>,
}

impl Subscription {
    /// Returns when its trial ends, while it is in one.
    pub(crate) fn trial_end(&self) -> Option<i64> {
        (self.status == Status::Trialing).then_some(self.period_end)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Status {
    /// The first payment has not been made. Only Stripe has this status and the next.
    Incomplete,
    IncompleteExpired,
    Trialing,
    Active,
    PastDue,
    Canceled,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Incomplete => "incomplete",
            Self::IncompleteExpired => "incomplete_expired",
            Self::Trialing => "trialing",
            Self::Active => "active",
            Self::PastDue => "past_due",
            Self::Canceled => "canceled",
        }
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Price {
    Basic,
    Pro,
    /// Only the demo sells this.
    Team,
    /// One of a real deployment's plans.
    Offered(Offer),
}

impl Price {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Basic => "basic",
            Self::Pro => "pro",
            Self::Team => "team",
            Self::Offered(offer) => &offer.plan,
        }
    }

    pub(crate) fn id(&self) -> String {
        match self {
            Self::Offered(offer) => offer.sold_as.clone(),
            _ => format!("price_{}", self.name()),
        }
    }

    /// Returns the cost of one seat for one period, before tax.
    pub(crate) fn unit_amount(&self) -> i64 {
        match self {
            Self::Basic => 900,
            Self::Pro => 2900,
            Self::Team => 9900,
            Self::Offered(offer) => offer.amount,
        }
    }
}

#[derive(Default)]
pub(crate) struct Payment {
    pub(crate) serial: String,
    pub(crate) at: i64,
    /// What the customer paid, tax included.
    pub(crate) amount: i64,
    pub(crate) tax: i64,
    /// What was paid for, unless this is a one-off purchase.
    pub(crate) period: Option<PaidPeriod>,
    /// The app's own id for the user, if the app put it on the checkout of a one-off purchase.
    pub(crate) buyer: Option<String>,
    /// What a one-off purchase was for, if that is a plan.
    pub(crate) sale: Option<Sale>,
    /// What was held beyond `amount`, and never captured.
    pub(crate) released: i64,
    pub(crate) refunds: Vec<Refund>,
}

impl Payment {
    pub(crate) fn subscription_id(&self) -> Option<&str> {
        Some(&self.period.as_ref()?.subscription_id)
    }
}

/// A plan that is sold once.
#[derive(Clone)]
pub(crate) struct Sale {
    pub(crate) price: Price,
    pub(crate) quantity: i64,
    pub(crate) clue: Clue,
}

/// What the events of a sale say of it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Clue {
    /// They list its items, as all but Stripe's do.
    Items,
    PaymentLink,
    Metadata,
    Nothing,
}

impl Sale {
    pub(crate) fn has_items_in_events(&self) -> bool {
        self.clue == Clue::Items
    }

    pub(crate) fn names_its_plan(&self) -> bool {
        matches!(self.clue, Clue::PaymentLink | Clue::Metadata)
    }
}

/// A renewal that could not be collected.
pub(crate) struct FailedRenewal {
    /// The serial that its payment will have, if it is ever made.
    pub(crate) serial: String,
    pub(crate) subscription_id: String,
    pub(crate) amount: i64,
    /// Only Stripe says when it will try again.
    pub(crate) next_attempt: Option<i64>,
}

impl FailedRenewal {
    pub(crate) fn pay_url(&self) -> String {
        format!("https://pay.example.com/{}", self.serial)
    }
}

/// An invoice of no subscription, which is paid in parts.
pub(crate) struct Bill {
    pub(crate) serial: String,
    pub(crate) created: i64,
    pub(crate) amount: i64,
}

/// The billing period of a subscription that a payment covers.
pub(crate) struct PaidPeriod {
    pub(crate) subscription_id: String,
    pub(crate) price: Price,
    pub(crate) start: i64,
    pub(crate) end: i64,
    /// After a change of plan, the end of the old period, whose remainder is credited.
    pub(crate) credit_until: Option<i64>,
    pub(crate) is_first: bool,
}

#[derive(Clone)]
pub(crate) struct Refund {
    pub(crate) serial: String,
    pub(crate) at: i64,
    pub(crate) amount: i64,
    pub(crate) failed: bool,
    /// Stripe may give a refund no status.
    pub(crate) has_status: bool,
}

impl Refund {
    pub(crate) fn succeeded(serial: String, at: i64, amount: i64) -> Self {
        Self {
            serial,
            at,
            amount,
            failed: false,
            has_status: true,
        }
    }
}

/// A dispute over the whole of a payment.
pub(crate) struct Dispute {
    pub(crate) withdrawn_at: i64,
    /// When money came back, once the dispute is won.
    pub(crate) reinstated_at: Option<i64>,
    /// How much comes back then.
    pub(crate) reinstated: i64,
}

/// One step in a history. A reference is the app's own id for the user.
#[derive(Clone, Copy)]
pub(crate) enum Happening<'a> {
    Joined {
        reference: Option<&'a str>,
    },
    Subscribed(&'a Subscription),
    /// The subscription was brought over from another system.
    Imported(&'a Subscription),
    CheckedOut {
        subscription_id: &'a str,
        reference: Option<&'a str>,
        in_metadata: Option<&'a str>,
    },
    Changed {
        before: &'a Subscription,
        after: &'a Subscription,
    },
    Paid(&'a Payment),
    FailedToPay(&'a FailedRenewal),
    /// The refund was made, or has failed. The payment already lists it in that state.
    Refunded {
        payment: &'a Payment,
        refund: &'a Refund,
    },
    /// The dispute was opened, or has been won.
    Disputed {
        payment: &'a Payment,
        dispute: &'a Dispute,
    },
    AtStripe(StripeOnly<'a>),
}

/// A step that the other providers have no way to take.
#[derive(Clone, Copy)]
pub(crate) enum StripeOnly<'a> {
    /// A checkout held the payment's money, and whatever of it is to be released.
    Held(&'a Payment),
    /// The payment's amount was captured, which may be 0, and the rest of the hold was released.
    HoldEnded(&'a Payment),
    /// The payment went towards the bill. It may have been made earlier, in a checkout.
    PaidTowards(&'a Payment, &'a Bill),
    /// Nothing more is owed on the bill.
    Settled(&'a Bill),
    /// The bank took back a debit that had succeeded.
    DebitFailed(&'a Payment),
    /// The customer got back what they had wired too much.
    BalanceSentHome(&'a Refund),
}
