//! Trouble with our own table or queues.

use std::error::Error;
use std::fmt::Debug;
use std::iter::successors;

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata, SdkError};

use crate::ItemKey;

/// The result of a call to the store.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why the store could not do its part. That is never an event's fault, so it fails no receipt.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// A call failed. After a timeout, it may still have taken effect.
    #[error("AWS call failed: {0}")]
    Call(String),
    /// An item is not what its key says that it is.
    #[error("item {key} cannot be read: {why}")]
    Damaged {
        /// The item's key.
        key: ItemKey,
        /// What is wrong with it. This never quotes the item.
        why: String,
    },
    /// Something else went wrong, and the text says what.
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    pub(crate) fn damaged(key: ItemKey, why: impl ToString) -> Self {
        Self::Damaged {
            key,
            why: why.to_string(),
        }
    }
}

/// Keeps only the code and the message. The SDK's own rendering includes the response, which can
/// hold an item.
impl<E, R> From<SdkError<E, R>> for StoreError
where
    E: Error + ProvideErrorMetadata + 'static,
    R: Debug + 'static,
{
    fn from(error: SdkError<E, R>) -> Self {
        if let Some(code) = error.code() {
            let message = error.message().unwrap_or_default();
            return Self::Call(format!("{code}: {message}"));
        }
        let causes = successors(Some(&error as &dyn Error), |&error| error.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        Self::Call(causes.join(": "))
    }
}

impl From<BuildError> for StoreError {
    fn from(error: BuildError) -> Self {
        Self::Call(error.to_string())
    }
}
