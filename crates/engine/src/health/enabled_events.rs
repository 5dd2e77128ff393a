//! Asks a provider whether it sends the events that the books need.

use hookbook_config::Endpoint;

use crate::{Engine, Result, accounts, endpoints};

/// What the provider says that it sends to an endpoint.
pub enum EnabledEvents {
    /// The books need these types too, which may be none.
    Lacking(Vec<&'static str>),
    /// It cannot be asked, or does not say. The text says why.
    Unknown(String),
}

/// Holds the types that are enabled at the provider against those that the settings need.
pub async fn enabled_events(engine: &Engine, endpoint: &Endpoint) -> Result<EnabledEvents> {
    let settings = engine.settings().await?;
    let rules = endpoints::rules_of(engine, endpoint).await?;
    let account = match accounts::account(&settings, &endpoint.name, &rules) {
        Ok(account) => account,
        Err(lack) => return Ok(EnabledEvents::Unknown(lack.to_string())),
    };
    let Some(sent) = account.event_types_sent().await? else {
        return Ok(EnabledEvents::Unknown(format!(
            "the provider shows no enabled webhook with the path {}, or does not let the key list them",
            endpoint.path
        )));
    };
    let mut needed = endpoints::event_types_to_enable(&settings.config, &rules);
    needed.retain(|event_type| !sent.includes(event_type));
    Ok(EnabledEvents::Lacking(needed))
}
