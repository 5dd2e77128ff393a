//! The AWS services that the engine uses: the table, the queues, Parameter Store, the event bus and
//! metrics.
//!
//! This crate never decides what becomes of an event or a notice, and never names a provider. It
//! has no second, fake implementation: tests and `hookbook dev` point it at emulators.

mod bus;
mod error;
mod metrics;
mod parameters;
mod queues;
mod sdk;
mod table;

pub use aws_types::SdkConfig;
pub use bus::{Bus, BusEvent};
pub use error::{Result, StoreError};
pub use metrics::{Measurement, Metric, embed_metrics};
pub use parameters::{ParameterStore, Parameters};
pub use queues::{QUEUE_GRACE, QueueUrls, Queues};
pub use sdk::{CALL_TIMEOUT, https_client, sdk_for_loopback, sdk_from_env};
pub use table::*;
