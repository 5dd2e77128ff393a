//! Trouble with our own store or queues. It is never an event's fault, so it never fails a receipt.

use std::error::Error;

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// After a timeout, the call may still have taken effect.
    #[error("AWS call failed: {0}")]
    Call(String),
    #[error("item {key} cannot be read: {why}")]
    Damaged { key: String, why: String },
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    pub(crate) fn damaged(key: impl ToString, why: impl ToString) -> Self {
        Self::Damaged {
            key: key.to_string(),
            why: why.to_string(),
        }
    }
}

/// Keeps the code and message only: the SDK's own rendering includes the response, which can hold an item.
impl<E: Error + ProvideErrorMetadata + 'static, R: std::fmt::Debug + 'static> From<SdkError<E, R>>
    for StoreError
{
    fn from(error: SdkError<E, R>) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::Call(match error.code() {
            Some(code) => format!("{code}: {}", error.message().unwrap_or_default()),
            None => causes
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(": "),
        })
    }
}

impl From<aws_sdk_dynamodb::error::BuildError> for StoreError {
    fn from(error: aws_sdk_dynamodb::error::BuildError) -> Self {
        Self::Call(error.to_string())
    }
}
