//! Takes events out of the books. A merge cannot be undone, so the books are worked out again
//! without them.

use std::collections::BTreeMap;

use hookbook_books::EndpointName;
use hookbook_providers::provider_of;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState};

use super::mender::{self, Mender};
use super::{Differences, MAX_ROUNDS, Mode, Rebuild, RulesFrom};
use crate::endpoints::{self, Endpoints};
use crate::erase::remove_body_if_erased;
use crate::{Engine, Error, Progress, Result, Stage, Workers};

/// The reason for a void is stored with each receipt, so it is no longer than this.
pub const MAX_REASON_BYTES: usize = 1000;

/// An operator's decision to take events out of the books.
pub struct Voiding<'a> {
    /// Names the events.
    pub keys: &'a [ReceiptKey],
    /// Who decided.
    pub operator: &'a str,
    /// Why.
    pub reason: &'a str,
}

/// Voids the events, and returns what that changed in the books. If this is cut off, `status` says
/// so, and running it again finishes it.
pub async fn void(
    engine: &Engine,
    voiding: Voiding<'_>,
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Differences> {
    let mut keys_by_endpoint = BTreeMap::<EndpointName, Vec<_>>::new();
    for key in voiding.keys {
        let keys = keys_by_endpoint.entry(key.endpoint.clone()).or_default();
        keys.push(key);
    }
    let names: Vec<_> = keys_by_endpoint.keys().cloned().collect();

    // Whatever would refuse the rebuild must do so before anything is written.
    let mut endpoints = Endpoints::new();
    for name in &names {
        let rules = endpoints::rules_by_name(engine, name).await?;
        provider_of(&rules.format)?;
        endpoints.insert(name.clone(), rules);
    }
    mender::wait_for_pauses(engine, &names).await?;

    let rebuild = Rebuild::after_voiding(engine, workers, progress);
    let Voiding {
        operator, reason, ..
    } = voiding;
    let note = format!("voided by {operator} at {:.0}: {reason}", engine.now());
    progress.begin(Stage::Voiding);
    for key in voiding.keys {
        remove_body_if_erased(engine, key, &endpoints[&key.endpoint]).await?;
    }
    for (name, keys) in keys_by_endpoint {
        mark_void(&rebuild, name, &keys, &note).await?;
    }
    // A worker may have taken up one of them just before.
    workers.drain().await;
    rebuild.run(names).await
}

/// Marks one endpoint's receipts. If it is overtaken, it takes another turn and goes on.
async fn mark_void(
    rebuild: &Rebuild<'_>,
    endpoint: EndpointName,
    mut keys: &[&ReceiptKey],
    note: &str,
) -> Result<()> {
    let make_void = |receipt: &mut Receipt| {
        if receipt.state != ReceiptState::Void {
            receipt.state = ReceiptState::Void;
            receipt.reason = Some(note.into());
        }
    };
    for _ in 0..MAX_ROUNDS {
        let control = rebuild.engine.table.control().await?;
        let mut mender = Mender::new(rebuild, control.fence(&endpoint));
        loop {
            let [key, rest @ ..] = keys else {
                return Ok(());
            };
            match mender.rewrite_receipt(key, make_void).await {
                Ok(()) => keys = rest,
                Err(Error::TurnLost) => break,
                Err(error) => return Err(error),
            }
            rebuild.progress.advance(1);
        }
        mender::wait_for_pauses(rebuild.engine, std::slice::from_ref(&endpoint)).await?;
    }
    Err(Error::TurnLost)
}

/// Finishes the voids that were cut off, at every endpoint or at the one that `only` names. Returns
/// `None` if there was none.
pub async fn finish_voids(
    engine: &Engine,
    only: Option<&EndpointName>,
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Option<Differences>> {
    let control = engine.table.control().await?;
    let mut endpoints = endpoints::select(engine, only).await?;
    endpoints.retain(|name, _| control.is_half_mended(name));
    if endpoints.is_empty() {
        return Ok(None);
    }
    let rebuild = Rebuild::after_voiding(engine, workers, progress);
    rebuild.run(endpoints.into_keys().collect()).await.map(Some)
}

impl<'a> Rebuild<'a> {
    /// A void must not adopt changed settings along the way.
    fn after_voiding(engine: &'a Engine, workers: Workers, progress: &'a dyn Progress) -> Self {
        Self {
            engine,
            mode: Mode::Mend,
            rules: RulesFrom::Books,
            workers,
            progress,
        }
    }
}
