//! The things that a customer's history is made of, apart from how a provider writes them.
//!
//! Times are Unix seconds, and amounts are in the currency's minor unit. A *serial* is the part of
//! an id after its prefix. One payment has several ids at a provider, all made from one serial.

use crate::stripe::ApiVersion;

pub(crate) struct Customer {
    pub(crate) serial: String,
    pub(crate) currency: &'static str,
    /// The version in which Stripe writes this customer's events.
    pub(crate) api_version: ApiVersion,
}

impl Customer {
    pub(crate) fn id(&self) -> String {
        format!("cus_{}", self.serial)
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
    /// The app's own id for the user, if the app put it on the subscription.
    pub(crate) reference: Option<String>,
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

#[derive(Clone, Copy)]
pub(crate) enum Price {
    Basic,
    Pro,
}

impl Price {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Basic => "basic",
            Self::Pro => "pro",
        }
    }

    pub(crate) fn id(self) -> String {
        format!("price_{}", self.name())
    }

    /// Returns the cost of one seat for one period, before tax.
    pub(crate) fn unit_amount(self) -> i64 {
        match self {
            Self::Basic => 900,
            Self::Pro => 2900,
        }
    }
}

pub(crate) struct Payment {
    pub(crate) serial: String,
    pub(crate) at: i64,
    /// What the customer paid, tax included.
    pub(crate) amount: i64,
    pub(crate) tax: i64,
    /// What was paid for, unless this is a one-off purchase.
    pub(crate) period: Option<PaidPeriod>,
    pub(crate) refunds: Vec<Refund>,
}

/// The billing period of a subscription that a payment covers.
pub(crate) struct PaidPeriod {
    pub(crate) subscription_id: String,
    pub(crate) end: i64,
    /// After a change of plan, the end of the old period, whose remainder is credited.
    pub(crate) credit_until: Option<i64>,
}

#[derive(Clone)]
pub(crate) struct Refund {
    pub(crate) serial: String,
    pub(crate) at: i64,
    pub(crate) amount: i64,
    pub(crate) failed: bool,
}

/// A dispute over the whole of a payment.
pub(crate) struct Dispute {
    pub(crate) withdrawn_at: i64,
    /// When the money came back, once the dispute is won.
    pub(crate) reinstated_at: Option<i64>,
}

/// One step in a history. A reference is the app's own id for the user.
#[derive(Clone, Copy)]
pub(crate) enum Happening<'a> {
    Joined {
        reference: Option<&'a str>,
    },
    Subscribed(&'a Subscription),
    CheckedOut {
        subscription_id: &'a str,
        reference: Option<&'a str>,
    },
    Changed {
        before: &'a Subscription,
        after: &'a Subscription,
    },
    Paid(&'a Payment),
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
}
