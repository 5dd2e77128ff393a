//! Runs the lab: a provider and a forger make their moves, and three receivers get the deliveries.

mod provider;
mod receivers;

use anyhow::Result;
use async_trait::async_trait;
use hookbook_console::lab::{Audit, Experiment, Lab, Move};

use provider::Provider;
use receivers::Outcome;

/// The name of the real receiver among the three.
pub(crate) const HOOKBOOK: &str = "Hookbook";

/// The lab in this process. Each experiment has emulators of its own.
pub(crate) struct LocalLab;

#[async_trait]
impl Lab for LocalLab {
    async fn play(&self, moves: &[Move]) -> Result<Experiment> {
        let mut provider = Provider::new()?;
        for &step in moves {
            provider.play(step)?;
        }

        let audit = |receiver, outcome: Outcome| Audit {
            receiver,
            right: outcome.belief == provider.truth,
            replies: outcome.replies,
            belief: outcome.belief,
        };
        let receivers = vec![
            audit("trusts the body", receivers::trusting(&provider)),
            audit(
                "verifies re-serialised JSON",
                receivers::reserialising(&provider),
            ),
            audit(HOOKBOOK, receivers::hookbook(&provider).await?),
        ];
        Ok(Experiment {
            truth: provider.truth,
            receivers,
        })
    }
}
