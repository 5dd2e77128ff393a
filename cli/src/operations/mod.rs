//! What an operator can do, apart from how it is asked for and shown. Several of these scan the table, which is why
//! they are here and not in a function.

pub mod backfill;
pub mod erase;
pub mod events;
pub(crate) mod explain;
pub(crate) mod export;
pub(crate) mod link;
pub(crate) mod notices;
mod pause;
pub mod rebuild;
mod scratch;
pub(crate) mod secrets;
pub(crate) mod status;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail};
use hookbook_books::Rules;
use hookbook_functions::Context;
use hookbook_store::ItemKey;

/// The endpoints that have settings or books, with the rules that the books are kept by. `only` picks one.
pub(crate) async fn endpoints(
    context: &Context,
    only: Option<&hookbook_books::EndpointName>,
) -> Result<BTreeMap<String, Rules>> {
    let (settings, control) = (context.settings().await?, context.table.control().await?);
    let configured = settings
        .config
        .endpoints
        .iter()
        .map(|(name, endpoint)| (name.clone(), endpoint.rules.clone()));
    let mut all: BTreeMap<_, _> = configured
        .chain(
            control
                .pinned
                .into_iter()
                .map(|(name, pinned)| (name, pinned.rules)),
        )
        .collect();
    if let Some(only) = only {
        if !all.contains_key(only) {
            bail!(
                "there is no endpoint {only:?}; there are {}",
                all.into_keys().collect::<Vec<_>>().join(", ")
            );
        }
        all.retain(|name, _| name == only);
    }
    Ok(all)
}

/// More patient than a function's, since an operator can be far from AWS.
pub(crate) async fn enqueue(context: &Context, key: impl Into<ItemKey>) {
    context
        .enqueue(&key.into(), Duration::ZERO, Duration::from_secs(5))
        .await;
}
