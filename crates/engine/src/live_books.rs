//! Keeps made-up events out of books that can hold real money.

use hookbook_books::Rules;
use hookbook_config::Endpoint;

use crate::{Engine, Error, Result, Settings, accounts, endpoints};

/// Fails if the endpoint's settings or its provider key say that it is live.
pub async fn ensure_not_set_to_live(engine: &Engine, endpoint: &Endpoint) -> Result<()> {
    let rules = endpoints::rules_of(engine, endpoint).await?;
    check_not_set_to_live(&*engine.settings().await?, endpoint, &rules)
}

fn check_not_set_to_live(settings: &Settings, endpoint: &Endpoint, rules: &Rules) -> Result<()> {
    let account = accounts::account(settings, &endpoint.name, rules);
    let key_is_live = account.ok().and_then(|account| account.is_live());
    let why = if [rules.livemode, endpoint.rules.livemode].contains(&Some(true)) {
        "are live, by the setting `livemode`"
    } else if key_is_live == Some(true) {
        "are live, by their provider key"
    } else {
        return Ok(());
    };
    Err(Error::LiveBooks {
        endpoint: endpoint.name.clone(),
        why,
    })
}

/// Fails unless no endpoint can hold real money. A user's access spans all of them, so a made-up
/// subscription at one would count beside the real ones at another.
pub async fn ensure_nothing_is_live(engine: &Engine) -> Result<()> {
    let settings = engine.settings().await?;
    for (name, endpoint) in &settings.config.endpoints {
        let rules = endpoints::rules_of(engine, endpoint).await?;
        check_not_set_to_live(&settings, endpoint, &rules)?;
        if endpoint.rules.livemode == Some(false) || !endpoints::keeps_books(&rules) {
            continue;
        }
        let recent = accounts::recent_deliveries(engine, name, &rules).await?;
        if recent.iter().any(|reading| reading.livemode != Some(false)) {
            return Err(Error::LiveBooks {
                endpoint: name.clone(),
                why: "hold events that are not marked as tests; if they are only for tests, set `livemode = false`",
            });
        }
    }
    Ok(())
}
