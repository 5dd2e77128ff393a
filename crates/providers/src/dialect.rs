//! How the two APIs differ, as data.

use hookbook_books::{Format, ObjectKind};
use hookbook_verify::Secret;

type Query = &'static [(&'static str, &'static str)];

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) path: &'static [&'static str],
    /// For listing.
    pub(crate) query: Query,
}

/// Where the provider lists its webhook URLs, and the fields of each.
pub(crate) struct Hooks {
    pub(crate) route: Route,
    pub(crate) url: &'static str,
    pub(crate) types: &'static str,
}

pub(crate) struct Dialect {
    base: &'static str,
    /// The prefix of sandbox keys, and the host for them.
    sandbox: Option<(&'static str, &'static str)>,
    pub(crate) retention_days: i64,
    pub(crate) events: Route,
    pub(crate) route: fn(ObjectKind) -> Option<Route>,
    pub(crate) hooks: Hooks,
    /// Query parameters: the order, the cursor, and the earliest creation.
    pub(crate) newest_first: Query,
    pub(crate) after: &'static str,
    pub(crate) since: Option<&'static str>,
    /// JSON pointers into replies.
    pub(crate) has_more: &'static str,
    pub(crate) object: &'static str,
    /// The names of the id, the type and the time.
    pub(crate) event_fields: [&'static str; 3],
    pub(crate) object_fields: [&'static str; 3],
}

impl Dialect {
    pub(crate) fn of(format: Format) -> Option<&'static Self> {
        match format {
            Format::Stripe => Some(&STRIPE),
            Format::Paddle => Some(&PADDLE),
            Format::Plain | Format::None => None,
        }
    }

    pub(crate) fn default_base(&self, key: &Secret) -> &'static str {
        self.sandbox
            .filter(|(prefix, _)| key.expose().starts_with(prefix))
            .map_or(self.base, |(_, base)| base)
    }
}

const fn route(path: &'static [&'static str], query: Query) -> Route {
    Route { path, query }
}

const LIMIT: (&str, &str) = ("limit", "100");

static STRIPE: Dialect = Dialect {
    base: "https://api.stripe.com",
    sandbox: None,
    retention_days: 30,
    events: route(&["v1", "events"], &[LIMIT]),
    route: |kind| {
        Some(match kind {
            ObjectKind::Customer => route(&["v1", "customers"], &[LIMIT]),
            ObjectKind::Checkout => route(
                &["v1", "checkout", "sessions"],
                &[LIMIT, ("status", "complete")],
            ),
            // Without `all`, canceled subscriptions are left out.
            ObjectKind::Subscription => {
                route(&["v1", "subscriptions"], &[LIMIT, ("status", "all")])
            }
            ObjectKind::Invoice => route(&["v1", "invoices"], &[LIMIT, ("status", "paid")]),
            ObjectKind::InvoicePayment => {
                route(&["v1", "invoice_payments"], &[LIMIT, ("status", "paid")])
            }
            ObjectKind::Charge => route(&["v1", "charges"], &[LIMIT]),
            ObjectKind::Refund => route(&["v1", "refunds"], &[LIMIT]),
            ObjectKind::Dispute => route(&["v1", "disputes"], &[LIMIT]),
        })
    },
    hooks: Hooks {
        route: route(&["v1", "webhook_endpoints"], &[LIMIT]),
        url: "url",
        types: "enabled_events",
    },
    newest_first: &[],
    after: "starting_after",
    since: Some("created[gte]"),
    has_more: "/has_more",
    object: "",
    event_fields: ["id", "type", "created"],
    object_fields: ["id", "object", "created"],
};

const PER_PAGE: (&str, &str) = ("per_page", "200");

static PADDLE: Dialect = Dialect {
    base: "https://api.paddle.com",
    sandbox: Some(("pdl_sdbx_", "https://sandbox-api.paddle.com")),
    retention_days: 90,
    events: route(&["events"], &[PER_PAGE]),
    route: |kind| match kind {
        ObjectKind::Customer => Some(route(
            &["customers"],
            &[PER_PAGE, ("status", "active,archived")],
        )),
        ObjectKind::Subscription => Some(route(&["subscriptions"], &[PER_PAGE])),
        ObjectKind::Invoice => Some(route(
            &["transactions"],
            &[("per_page", "30"), ("status", "paid,completed")],
        )),
        ObjectKind::Refund => Some(route(&["adjustments"], &[("per_page", "50")])),
        _ => None,
    },
    hooks: Hooks {
        route: route(&["notification-settings"], &[PER_PAGE]),
        url: "destination",
        types: "subscribed_events",
    },
    newest_first: &[("order_by", "id[DESC]")],
    after: "after",
    since: None,
    has_more: "/meta/pagination/has_more",
    object: "/data",
    event_fields: ["event_id", "event_type", "occurred_at"],
    object_fields: ["id", "type", "created_at"],
};
