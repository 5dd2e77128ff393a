//! What `config check` says of the destinations.

use hookbook_config::{Config, Destination};
use hookbook_engine::endpoints::hears_nothing;

pub(super) fn notes(config: &Config) -> impl Iterator<Item = String> {
    config.destinations.values().filter_map(|destination| {
        if destination.is_raw {
            return Some(describe_raw(config, destination));
        }
        hears_nothing(config, destination).then(|| {
            format!(
                "The destination {} will hear of no event, since none of its endpoints keeps books. To pass events on, set `raw = true`, or add \"event.received\" to its `types`.",
                destination.name
            )
        })
    })
}

fn describe_raw(config: &Config, destination: &Destination) -> String {
    let events = match &destination.event_types {
        Some(patterns) => format!("only events of the types {}", patterns.join(", ")),
        None => "every event".into(),
    };
    let schemes = config
        .endpoints_of(destination)
        .map(|endpoint| format!("{} as `{}`", endpoint.name, endpoint.scheme.name()));
    format!(
        "The raw destination {} gets {events}, signed anew with its own secret: {}.",
        destination.name,
        Vec::from_iter(schemes).join(", ")
    )
}
