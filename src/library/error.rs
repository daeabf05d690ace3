//! The one error of the library.

/// Why something was refused or failed. It displays as the cause and the next step.
///
/// A role that fails is not an error. It is a `skipped` [`Event`](crate::Event), and the run goes on.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<dyn std::error::Error + Send + Sync>);

impl Error {
    pub(super) fn of(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}
