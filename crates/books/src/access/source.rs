//! One reason why a user may have a plan.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{EndpointName, ObjectId, ObjectKey, PlanName, RecordKind};

/// A subscription, a purchase or a grant, and whether it gives access now.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// What it is.
    pub kind: SourceKind,
    /// The endpoint whose books hold it.
    #[schema(value_type = String)]
    pub endpoint: EndpointName,
    /// The id of the subscription, the checkout or the grant.
    #[schema(value_type = String)]
    pub id: ObjectId,
    /// Null for a subscription whose prices are in no plan.
    #[schema(value_type = Option<String>)]
    pub plan: Option<PlanName>,
    /// How many of the plan it is for.
    pub quantity: i64,
    /// Whether it gives access now.
    pub in_force: bool,
    /// When it runs out, or ran out, with no event.
    pub until: Option<i64>,
    /// The reason, in words for a person. They may change in any release.
    pub why: String,
}

/// What can give access.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SourceKind {
    /// It is paid for again and again.
    Subscription,
    /// It was paid for once.
    Purchase,
    /// It was given.
    Grant,
}

impl Source {
    /// Names the record that it was worked out from.
    pub fn record(&self) -> ObjectKey {
        let kind = match self.kind {
            SourceKind::Subscription => RecordKind::Subscription,
            SourceKind::Purchase => RecordKind::Checkout,
            SourceKind::Grant => RecordKind::Grant,
        };
        ObjectKey::new(kind, self.id.as_str())
    }
}

/// How long a source gives access. Each variant holds the words that say why.
#[derive(Clone)]
pub(super) enum Term {
    /// Only an event can end it.
    Open(String),
    /// It runs out at this Unix second.
    Until(i64, String),
    /// It gives none.
    Over(String),
}
