//! Runs the operator's commands.

use hookbook_engine::erase::{Erased, Subjects, erase};
use hookbook_engine::notices::{ReplayFilter, replay};
use hookbook_engine::rebuild::{Differences, Mode, Voiding, rebuild, void};
use hookbook_engine::{Silent, Workers, health, schedule};
use hookbook_store::ReceiptKey;

use super::Rig;

impl Rig {
    /// Rebuilds without waiting for work in flight, so no worker may be running.
    pub(crate) async fn rebuild(&self, mode: Mode) -> Differences {
        rebuild(&self.engine, None, mode, Workers::Stopped, &Silent)
            .await
            .unwrap()
    }

    /// Voids events without waiting for work in flight.
    pub(crate) async fn void(&self, endpoint: &str, ids: &[&str]) -> Differences {
        let key = |&id: &&str| ReceiptKey::new(endpoint.into(), id.into());
        let voiding = Voiding {
            keys: &Vec::from_iter(ids.iter().map(key)),
            operator: "operator",
            reason: "a test",
        };
        let voided = void(&self.engine, voiding, Workers::Stopped, &Silent).await;
        voided.unwrap()
    }

    /// Erases a customer without waiting for work in flight.
    pub(crate) async fn erase(&self, customer: &str) -> Erased {
        let customers = [customer.into()];
        let erased = erase(
            &self.engine,
            None,
            Subjects::customers(&customers),
            Workers::Stopped,
            &Silent,
        )
        .await;
        erased.unwrap()
    }

    /// Replays everything to the destination `app`, and returns how many notices that made.
    pub(crate) async fn replay(&self) -> usize {
        self.replay_matching(ReplayFilter::default()).await
    }

    pub(crate) async fn replay_matching(&self, filter: ReplayFilter) -> usize {
        let done = replay(&self.engine, &"app".into(), &filter, &Silent).await;
        done.unwrap().replayed
    }

    /// Returns what `status` says is wrong, given that the scheduler runs.
    pub(crate) async fn problems(&self) -> Vec<String> {
        schedule::beat(&self.engine).await.unwrap();
        let problems = health::status(&self.engine, health::Effort::Quick)
            .await
            .unwrap()
            .problems;
        problems.into_iter().map(|problem| problem.what).collect()
    }
}
