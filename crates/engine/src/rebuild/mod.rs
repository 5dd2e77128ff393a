//! Works the books out again from the receipts, and compares or replaces what is stored.
//!
//! Each mend is an ordinary change with its totals and notices, so a rebuild that is killed leaves
//! books that only need another run.

mod compare;
mod differences;
mod pause;
mod scratch;

use hookbook_books::EndpointName;
use hookbook_store::{ReceiptKey, ReceiptState};

use compare::Comparison;
pub use differences::{Difference, Differences};

use crate::apply::Workers;
use crate::{Engine, Error, Progress, Result, endpoints};

/// What a rebuild does about a difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It only reports it.
    Compare,
    /// It reports it, and writes what should be there.
    Mend,
}

/// Rebuilds every endpoint's books, or those that `only` names. It goes by the rules in the
/// settings, which mending adopts.
pub async fn rebuild(
    engine: &Engine,
    only: Option<&EndpointName>,
    mode: Mode,
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Differences> {
    let settings = engine.settings().await?;
    let mut endpoints = endpoints::select(engine, only).await?;
    for (name, rules) in &mut endpoints {
        if let Some(endpoint) = settings.config.endpoints.get(name) {
            *rules = endpoint.rules.clone();
        }
    }

    let work = Comparison::run(engine, &endpoints, mode, progress);
    pause::holding(engine, &endpoints, workers, progress, work).await
}

/// An operator's decision to take an event out of the books.
pub struct Voiding<'a> {
    /// Names the event.
    pub key: &'a ReceiptKey,
    /// Who decided.
    pub operator: &'a str,
    /// Why.
    pub reason: &'a str,
}

/// Takes an event out of the books, and returns what that changed. A merge cannot be undone, so the
/// endpoint's books are worked out again without it. If this is cut off, running it again finishes
/// it.
pub async fn void(
    engine: &Engine,
    voiding: Voiding<'_>,
    workers: Workers,
    progress: &dyn Progress,
) -> Result<Differences> {
    let endpoints = endpoints::select(engine, Some(&voiding.key.endpoint)).await?;
    let work = async {
        mark_void(engine, voiding).await?;
        Comparison::run(engine, &endpoints, Mode::Mend, progress).await
    };
    pause::holding(engine, &endpoints, workers, progress, work).await
}

async fn mark_void(engine: &Engine, voiding: Voiding<'_>) -> Result<()> {
    let Voiding {
        key,
        operator,
        reason,
    } = voiding;
    let receipt = engine.table.receipt(key).await?;
    let Some(mut receipt) = receipt.filter(|receipt| receipt.state != ReceiptState::Void) else {
        return Ok(());
    };
    receipt.state = ReceiptState::Void;
    receipt.reason = Some(format!(
        "voided by {operator} at {:.0}: {reason}",
        engine.now()
    ));
    if !engine.table.update_receipt(&mut receipt, &[]).await? {
        return Err(Error::ReceiptChanged);
    }
    Ok(())
}
