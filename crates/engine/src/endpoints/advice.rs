//! What an operator should know about some settings: what to enable, and what the books would miss.

use hookbook_books::{Basis, EndpointName, Policy, RevokeOn, Rules};
use hookbook_config::{Config, Destination, GRANTS_ENDPOINT, NoticeType};
use hookbook_providers::provider_of;

use super::{keeps_books, needed_event_types};
use crate::{Engine, Result};

/// Lists the event types that the user must enable at the provider. Those of failed payments are
/// among them only if the settings have a use for them.
pub fn event_types_to_enable(config: &Config, rules: &Rules) -> Vec<&'static str> {
    let hears_of_failures = |destination: &Destination| {
        destination.lists(NoticeType::PaymentFailed) || destination.lists(NoticeType::AccessChanged)
    };
    let has_use = config.access.has_plans() || config.destinations.values().any(hears_of_failures);

    let mut types = needed_event_types(rules);
    if has_use && let Ok(provider) = provider_of(&rules.format) {
        types.extend(provider.failure_event_types());
    }
    types
}

/// Tells whether a destination asks only for what the books say, of endpoints that keep none.
pub fn hears_nothing(config: &Config, destination: &Destination) -> bool {
    let mut endpoints = config.endpoints_of(destination);
    !destination.lists(NoticeType::EventReceived)
        && !endpoints.any(|endpoint| keeps_books(&endpoint.rules))
}

/// Tells whether `revoke_on` names refunds or disputes, which these books cannot tie to their
/// subscription.
pub fn may_miss_revocations(policy: &Policy, rules: &Rules) -> bool {
    let goes_by_money = policy.revoke_on.contains(&RevokeOn::Refund)
        || policy.revoke_on.contains(&RevokeOn::Dispute);
    goes_by_money && rules.revenue == Basis::Charges
}

/// Tells whether the events of the provider's simulator would count beside its real ones.
pub fn is_open_to_simulator(rules: &Rules) -> bool {
    let provider = provider_of(&rules.format);
    rules.livemode.is_none() && provider.is_ok_and(|provider| provider.has_simulator())
}

/// Says what an endpoint's revenue leaves out, if its provider does not tell of disputes.
pub fn note_on_disputes(name: &EndpointName, rules: &Rules) -> Option<String> {
    let provider = provider_of(&rules.format).ok()?;
    provider.is_silent_on_disputes().then(|| {
        format!(
            "Disputes at {name} are not counted and end no access, since no event tells of them."
        )
    })
}

/// What other settings would mean for the books that there are.
#[derive(Default)]
pub struct Consequences {
    /// These have books, and would have no endpoint.
    pub orphaned: Vec<EndpointName>,
    /// These would keep their earlier rules until a rebuild.
    pub to_rebuild: Vec<EndpointName>,
}

/// Holds settings that are not stored yet against the books.
pub async fn consequences_of(engine: &Engine, config: &Config) -> Result<Consequences> {
    let mut consequences = Consequences::default();
    for (name, pinned) in engine.table.control().await?.pinned {
        match config.endpoints.get(&name) {
            None if name == GRANTS_ENDPOINT => {}
            None => consequences.orphaned.push(name),
            Some(endpoint) if endpoint.rules_after(&pinned.rules) != pinned.rules => {
                consequences.to_rebuild.push(name)
            }
            Some(_) => {}
        }
    }
    Ok(consequences)
}
