//! The types of Stripe event that have an effect.

use hookbook_books::{Basis, ObjectKind};

/// Whether a user must enable a type of event.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Always,
    /// Only where charges are the basis of revenue.
    ForCharges,
    /// It is read if it comes, and counts nothing twice.
    Optional,
}

use Need::{Always, ForCharges, Optional};
use ObjectKind::{
    Charge, Checkout, Customer, Dispute, Invoice, InvoicePayment, Refund, Subscription,
};

/// Each type's name, the object that it holds, and whether the books need it.
const EVENT_TYPES: &[(&str, ObjectKind, Need)] = &[
    ("customer.subscription.created", Subscription, Always),
    ("customer.subscription.updated", Subscription, Always),
    ("customer.subscription.deleted", Subscription, Always),
    ("customer.subscription.paused", Subscription, Optional),
    ("customer.subscription.resumed", Subscription, Optional),
    (
        "customer.subscription.trial_will_end",
        Subscription,
        Optional,
    ),
    (
        "customer.subscription.pending_update_applied",
        Subscription,
        Optional,
    ),
    (
        "customer.subscription.pending_update_expired",
        Subscription,
        Optional,
    ),
    ("invoice.paid", Invoice, Always),
    ("invoice.payment_succeeded", Invoice, Optional),
    ("invoice.payment_failed", Invoice, Optional),
    ("invoice_payment.paid", InvoicePayment, Always),
    ("checkout.session.completed", Checkout, Always),
    ("checkout.session.async_payment_succeeded", Checkout, Always),
    ("checkout.session.async_payment_failed", Checkout, Always),
    ("checkout.session.expired", Checkout, Always),
    ("customer.created", Customer, Always),
    ("customer.updated", Customer, Always),
    ("charge.refunded", Charge, Always),
    ("charge.refund.updated", Refund, Always),
    ("refund.created", Refund, Always),
    ("refund.updated", Refund, Always),
    ("refund.failed", Refund, Always),
    ("charge.dispute.created", Dispute, Optional),
    ("charge.dispute.updated", Dispute, Optional),
    ("charge.dispute.closed", Dispute, Optional),
    ("charge.dispute.funds_withdrawn", Dispute, Always),
    ("charge.dispute.funds_reinstated", Dispute, Always),
    ("charge.succeeded", Charge, ForCharges),
    ("charge.captured", Charge, Always),
    ("charge.failed", Charge, Always),
    ("charge.updated", Charge, Optional),
];

/// A thin event's type is its snapshot twin's with a prefix.
pub(super) fn snapshot_type(event_type: &str) -> &str {
    event_type.strip_prefix("v1.").unwrap_or(event_type)
}

/// Returns the kind of object that a type of event is about, if that type has an effect.
pub(super) fn object_kind(event_type: &str) -> Option<ObjectKind> {
    let wanted = snapshot_type(event_type);
    let (_, kind, _) = EVENT_TYPES.iter().find(|(name, ..)| *name == wanted)?;
    Some(*kind)
}

pub(super) fn needed(basis: Basis) -> Vec<&'static str> {
    let is_needed = |need: Need| need == Always || (need == ForCharges && basis == Basis::Charges);
    let needed = EVENT_TYPES.iter().filter(|(.., need)| is_needed(*need));
    needed.map(|(name, ..)| *name).collect()
}
