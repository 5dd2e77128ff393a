//! Engines whose AWS calls a test can fail, hold back or count.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use aws_smithy_types::timeout::TimeoutConfig;
use hookbook_engine::Engine;
use hookbook_store::{QueueUrls, Queues, SdkConfig, Table};

use super::Rig;
use crate::support::wire::{Call, Fault, Plan, Signal, faulty_sdk};

impl Rig {
    /// Returns an engine whose AWS calls each suffer the fault that `plan` chooses.
    pub(crate) fn faulty(&self, plan: impl Fn(&Call) -> Fault + Send + Sync + 'static) -> Engine {
        let (engine, _hung) = self.faulty_with_signal(plan);
        engine
    }

    /// Works as [`Self::faulty`] does, and also returns a signal for when a call hangs.
    pub(crate) fn faulty_with_signal(
        &self,
        plan: impl Fn(&Call) -> Fault + Send + Sync + 'static,
    ) -> (Engine, Arc<Signal>) {
        self.wired(Arc::new(plan), |sdk| sdk)
    }

    /// Works as [`Self::faulty_with_signal`] does, with no timeout to stop a call that is late.
    pub(crate) fn suspendable(
        &self,
        plan: impl Fn(&Call) -> Fault + Send + Sync + 'static,
    ) -> (Engine, Arc<Signal>) {
        self.wired(Arc::new(plan), |sdk| {
            let patient = sdk.into_builder().timeout_config(TimeoutConfig::disabled());
            patient.build()
        })
    }

    /// Returns an engine that suffers no fault, and a count of its calls that `counts` picks.
    pub(crate) fn counting(&self, counts: fn(&Call) -> bool) -> (Engine, Arc<AtomicUsize>) {
        let count = Arc::<AtomicUsize>::default();
        let counter = count.clone();
        let engine = self.faulty(move |call| {
            if counts(call) {
                counter.fetch_add(1, SeqCst);
            }
            Fault::None
        });
        (engine, count)
    }

    fn wired(&self, plan: Plan, adjust: fn(SdkConfig) -> SdkConfig) -> (Engine, Arc<Signal>) {
        let signal = Arc::<Signal>::default();
        let ports = &self.embedded.ports;
        let sdk = |port| adjust(faulty_sdk(port, plan.clone(), signal.clone()));
        let urls = QueueUrls {
            receipts: Some(ports.receipts_queue.clone()),
            notices: Some(ports.notices_queue.clone()),
        };
        let engine = Engine {
            table: Table::new(&sdk(self.table_port), &self.table_name),
            queues: Queues::new(&sdk(ports.queues), urls),
            ..self.engine.clone()
        };
        (engine, signal)
    }
}
