//! Runs the lab: a provider and a forger make their moves, and three receivers get the deliveries.

mod auditor;
mod provider;
mod receivers;

use anyhow::Result;
use async_trait::async_trait;
use hookbook_console::lab::{Experiment, Lab, Move};

use auditor::audit;
use provider::Provider;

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

        let receivers = vec![
            audit(
                "trusts the body",
                "It parses each request and applies it.",
                &receivers::trusting(&provider),
                &provider,
            ),
            audit(
                "verifies re-serialised JSON",
                "It checks signatures and ids, but only after middleware has parsed the body. It applies events as they arrive.",
                &receivers::reserialising(&provider),
                &provider,
            ),
            audit(
                HOOKBOOK,
                "It verifies the raw bytes, records each id once, and goes by when an event was created.",
                &receivers::hookbook(&provider).await?,
                &provider,
            ),
        ];
        Ok(Experiment {
            truth: provider.truth,
            receivers,
        })
    }
}
