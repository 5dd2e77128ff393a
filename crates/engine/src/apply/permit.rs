//! Leave to write to an endpoint's books. It ends when a rebuild or an erasure takes a turn there,
//! since what the writer has read may then be untrue.

use std::time::Duration;

use hookbook_books::EndpointName;
use hookbook_store::Fence;

use super::ApplyError;
use super::control::ControlCache;
use crate::Engine;
use crate::workers::LONGEST_PAUSE;

const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// Who is applying receipts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It is never suspended, so a command can wait for it to notice a turn. It has a queue, in
    /// which it can put off what it cannot do now.
    Worker,
    /// It may be suspended at any point for any time, so the table must check its every write.
    Command,
}

/// One attempt's leave to write.
pub(super) struct Permit<'a> {
    control: &'a ControlCache<'a>,
    fence: Fence,
    role: Role,
}

impl<'a> Permit<'a> {
    /// Fails if the books are paused. A command first waits for a pause of ordinary length.
    pub(super) async fn obtain(
        engine: &Engine,
        control: &'a ControlCache<'a>,
        endpoint: &EndpointName,
        role: Role,
    ) -> Result<Self, ApplyError> {
        loop {
            match control.fence(endpoint).await {
                Err(ApplyError::Paused { until })
                    if role == Role::Command && until <= engine.now() + LONGEST_PAUSE =>
                {
                    tokio::time::sleep(ASK_AGAIN_AFTER).await;
                }
                fence => {
                    return Ok(Self {
                        control,
                        fence: fence?,
                        role,
                    });
                }
            }
        }
    }

    /// Fails if the permit has ended. Otherwise it returns the fence that the next write must carry.
    /// A worker's carries none, which would double its cost and make all workers meet on one item.
    pub(super) async fn check(&self) -> Result<Option<&Fence>, ApplyError> {
        match self.control.fence(&self.fence.endpoint).await {
            Ok(fence) if fence == self.fence => {}
            Ok(_) | Err(ApplyError::Paused { .. }) => return Err(ApplyError::Overtaken),
            Err(error) => return Err(error),
        }
        Ok(self.is_fenced().then_some(&self.fence))
    }

    /// Tells whether its writes carry a fence.
    pub(super) fn is_fenced(&self) -> bool {
        self.role == Role::Command
    }

    /// Fails if it was the fence that refused a write.
    pub(super) async fn check_after_refusal(&self) -> Result<(), ApplyError> {
        if self.is_fenced() {
            self.control.forget().await;
            self.check().await?;
        }
        Ok(())
    }
}
