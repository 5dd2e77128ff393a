//! What an upgrade means for books that an earlier release kept.

use std::collections::BTreeMap;

use hookbook_books::{EndpointName, Rules};
use hookbook_config::Endpoint;
use hookbook_store::{Control, List, ReceiptState};

use super::books::REBUILD;
use super::{Checkup, first_entries};
use crate::rebuild::{self, Difference, Differences};
use crate::{Engine, Result, endpoints};

/// A table of more events than this takes too long to read for a mere `status`.
const MAX_PREVIEWED: usize = 2000;

/// What a rebuild may change in books of an earlier edition.
const POSSIBLE_CHANGES: &str = "fill in references, purchases and failed payments, and may change how part payments, holds, \
    failed debits, refunds of a cash balance and partly won disputes count";

impl Checkup<'_> {
    /// Reports what an earlier release's books have that this one would not give them.
    pub(super) async fn check_upgrade(
        &mut self,
        name: &EndpointName,
        rules: &Rules,
        configured: Option<&Endpoint>,
    ) -> Result<()> {
        let review = review(self.engine, &self.control, name).await?;
        let books_began = self.control.pinned.get(name).map(|pinned| pinned.since);
        if let Some(effect) = review.rebuild_would {
            let why = "this release reads its events differently";
            let what = format!(
                "a rebuild of {name} is due, since {why}; it would {effect} (`hookbook rebuild` shows each)"
            );
            self.report(what, books_began, REBUILD);
        }
        let is_unasked = configured.is_some_and(|endpoint| !endpoint.sets_connected_accounts);
        if review.counts_connected && rules.connected_accounts && is_unasked {
            self.report(
                format!("the books of {name} count the sales of connected accounts as your own"),
                books_began,
                "set `connected_accounts` to true or false, then hookbook rebuild --apply",
            );
        }
        Ok(())
    }
}

/// What this release makes of an endpoint's books.
struct Review {
    /// What a rebuild would do, if the books are of an earlier edition and that makes a difference.
    rebuild_would: Option<String>,
    /// Whether they are known to count an event of a connected account.
    counts_connected: bool,
}

async fn review(engine: &Engine, control: &Control, name: &EndpointName) -> Result<Review> {
    let mut review = Review {
        rebuild_would: None,
        counts_connected: control.with_connected.contains(name),
    };
    let is_outdated = control
        .pinned
        .get(name)
        .is_some_and(|pinned| pinned.is_outdated() && endpoints::keeps_books(&pinned.rules));
    if !is_outdated {
        return Ok(review);
    }
    if can_preview(engine, control).await? {
        let found = rebuild::preview(engine, name).await?;
        review.counts_connected |= found.counts_connected;
        review.rebuild_would = (found.count > 0).then(|| format!("change {}", by_kind(&found)));
    } else {
        review.rebuild_would = Some(POSSIBLE_CHANGES.into());
    }
    Ok(review)
}

async fn can_preview(engine: &Engine, control: &Control) -> Result<bool> {
    let mut events = 0;
    for name in control.pinned.keys() {
        // A comparison gives up when another rebuild takes a turn.
        if control.is_half_mended(name) {
            return Ok(false);
        }
        let processed = List::Settled(ReceiptState::Processed, name.clone());
        events += first_entries(engine, processed).await?.len();
    }
    Ok(events <= MAX_PREVIEWED)
}

/// Counts the differences, as in "1 payment, 2 daily totals".
fn by_kind(found: &Differences) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for difference in &found.differences {
        let kind = match difference.kind.as_str() {
            Difference::TOTAL => "daily total",
            Difference::LOOKUP => "lookup",
            record => record,
        };
        *counts.entry(kind).or_default() += 1;
    }
    let unlisted = found.count - found.differences.len();
    let counts = counts.into_iter().chain([("other item", unlisted)]);
    let phrases = counts.filter_map(|(kind, count)| match count {
        0 => None,
        1 => Some(format!("1 {kind}")),
        _ => Some(format!("{count} {kind}s")),
    });
    phrases.collect::<Vec<_>>().join(", ")
}
