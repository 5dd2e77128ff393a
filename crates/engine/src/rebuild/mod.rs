//! Works the books out again from the receipts, and compares or mends what is stored.
//!
//! A rebuild goes in *rounds*. Each reads the whole table into a survey while the workers run, and
//! holds the books against that. One that mends anything is followed by another, so the last round
//! proves the result. Every write is fenced: if anyone has taken a turn at the endpoint since its
//! survey began, the write is refused, and the next round starts afresh.

mod compare;
mod differences;
mod mender;
mod scratch;
mod survey;
mod void;

use std::collections::BTreeMap;

use hookbook_books::EndpointName;
use hookbook_store::Control;
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use compare::{Comparison, EarlierRounds, Round};
pub use differences::{Difference, Differences};
use survey::Survey;
pub use void::{MAX_REASON_BYTES, Voiding, finish_voids, void};

use crate::endpoints::{self, Endpoints};
use crate::{Engine, Error, LeftUndone, Progress, Result, Silent, Workers};

const MAX_ROUNDS: usize = 8;

/// What a rebuild does about a difference.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It only reports it. Nothing is written, and nobody is paused.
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
    let rebuild = Rebuild {
        engine,
        mode,
        rules: RulesFrom::Settings,
        workers,
        progress,
    };
    let endpoints = endpoints::select(engine, only).await?;
    rebuild.run(endpoints.into_keys().collect()).await
}

/// Finds what a rebuild would change in one endpoint's books if it kept their rules. It waits for
/// nobody.
pub(crate) async fn preview(engine: &Engine, name: &EndpointName) -> Result<Differences> {
    let engine = engine.clone();
    let names = vec![name.clone()];
    // A rebuild cannot move between threads, as a console page's future must be able to.
    let thread = spawn_blocking(move || {
        let rebuild = Rebuild {
            engine: &engine,
            mode: Mode::Compare,
            rules: RulesFrom::Books,
            workers: Workers::Stopped,
            progress: &Silent,
        };
        Handle::current().block_on(rebuild.run(names))
    });
    thread.await.expect("a rebuild does not panic")
}

/// What stays the same through the rounds of one rebuild.
struct Rebuild<'a> {
    engine: &'a Engine,
    mode: Mode,
    rules: RulesFrom,
    workers: Workers,
    progress: &'a dyn Progress,
}

/// Which rules a rebuild goes by.
#[derive(Clone, Copy, PartialEq)]
enum RulesFrom {
    /// Those of the settings, for an endpoint that is in them.
    Settings,
    /// Those that the books are kept by.
    Books,
}

impl Rebuild<'_> {
    /// Goes through rounds until each of these endpoints has had one that leaves nothing to do.
    async fn run(&self, names: Vec<EndpointName>) -> Result<Differences> {
        let mut found = Differences::default();
        let mut unproven = BTreeMap::new();
        for name in names {
            unproven.insert(name, EarlierRounds::default());
        }
        for _ in 0..MAX_ROUNDS {
            // Boxed, since a round's future is too large to lie within every caller's.
            Box::pin(self.round(&mut unproven, &mut found)).await?;
            if unproven.is_empty() {
                found.sort();
                return Ok(found);
            }
        }
        Err(Error::TurnLost)
    }

    /// Takes out of `unproven` the endpoints that need no further round.
    async fn round(
        &self,
        unproven: &mut BTreeMap<EndpointName, EarlierRounds>,
        found: &mut Differences,
    ) -> Result<()> {
        let names: Vec<_> = unproven.keys().cloned().collect();
        if self.mode == Mode::Mend {
            mender::wait_for_pauses(self.engine, &names).await?;
        }
        // The turns come before the rules, so that a change of rules in between is fenced.
        let control = self.engine.table.control().await?;
        let endpoints = self.rules_of(&names).await?;
        let surveys = Survey::take_all(self, endpoints, &mut found.left).await?;

        let mut earlier_rounds = std::mem::take(unproven);
        for survey in surveys {
            let name = survey.endpoint.clone();
            note_bodies_never_read(&control, &survey, &mut found.left);
            let mut earlier = earlier_rounds.remove(&name).unwrap_or_default();
            match Comparison::run(self, &control, survey, &mut earlier, found).await {
                Ok(Round::Proven) => {}
                Ok(Round::Unproven) | Err(Error::TurnLost) => {
                    unproven.insert(name, earlier);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn rules_of(&self, names: &[EndpointName]) -> Result<Endpoints> {
        let mut endpoints = endpoints::select(self.engine, None).await?;
        if self.rules == RulesFrom::Settings {
            for (name, endpoint) in &self.engine.settings().await?.config.endpoints {
                if let Some(rules) = endpoints.get_mut(name) {
                    *rules = endpoint.rules_after(rules);
                }
            }
        }
        endpoints.retain(|name, _| names.contains(name));
        Ok(endpoints)
    }
}

/// Says what the books will lack, if they take on a format after bodies have been removed unread.
fn note_bodies_never_read(control: &Control, survey: &Survey, left: &mut LeftUndone) {
    let name = &survey.endpoint;
    let pinned = control.pinned.get(name);
    let was_only_recorded = pinned.is_some_and(|pinned| !endpoints::keeps_books(&pinned.rules));
    let count = survey.removed_unread.len();
    if was_only_recorded && endpoints::keeps_books(&survey.rules) && count > 0 {
        left.add(format!(
            "the bodies of {count} of the events at {name} were removed before any format read \
             them, so the books lack those; `hookbook backfill {name}` loads what they were about"
        ));
    }
}
