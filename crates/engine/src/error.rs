//! Why an operator's use case could not be done.

use hookbook_books::{CustomerId, DestinationName, EndpointName, EventId};
use hookbook_config::{NoticeType, UnknownName};
use hookbook_providers::{ProviderError, UnknownFormat, Unreadable};
use hookbook_store::{ReceiptKey, StoreError};
use hookbook_verify::Unusable;
use jiff::Timestamp;

use crate::accounts::NoAccount;
use crate::apply::ApplyError;
use crate::query::QueryError;
use crate::{ReadError, SettingsError};

/// The result of a use case.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a use case could not be done. Each message is whole, and is written for an operator.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Our own table or queues failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Made-up events were about to go among real ones.
    #[error("no event is made up here, since the books of {endpoint} {why}")]
    LiveBooks {
        /// Whose books are in the way.
        endpoint: EndpointName,
        /// What shows that they are, or may be, live.
        why: &'static str,
    },
    /// The settings could not be loaded.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// The books could not be changed.
    #[error(transparent)]
    Apply(#[from] ApplyError),
    /// A receipt could not be read into facts.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// A stored body is neither JSON nor a form.
    #[error(transparent)]
    Body(#[from] Unusable),
    /// A question to the books has no answer.
    #[error(transparent)]
    Query(#[from] QueryError),
    /// The settings have no endpoint, destination or plan of this name.
    #[error(transparent)]
    NotConfigured(#[from] UnknownName),
    /// No endpoint of this name has settings, books or events.
    #[error("there is no endpoint {name:?}; there are {known}")]
    UnknownEndpoint {
        /// The name that was asked for.
        name: EndpointName,
        /// The names that there are.
        known: String,
    },
    /// The books are kept in a format that this release cannot read.
    #[error(transparent)]
    UnknownFormat(#[from] UnknownFormat),
    /// The provider cannot be asked.
    #[error(transparent)]
    NoAccount(#[from] NoAccount),
    /// Listing with this key would pour test money into live books, or the other way round.
    #[error("the provider key is for the other mode, live or test, than this endpoint's events")]
    KeyOfOtherMode,
    /// The provider failed or refused.
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// A reconciliation did not reach its end.
    #[error("it stopped early, having found {missing} missing events: {cause}")]
    ReconciliationStopped {
        /// How many missing events it had found by then.
        missing: usize,
        /// What stopped it.
        cause: Box<Error>,
    },
    /// A backfill did not reach its end. Its place is saved.
    #[error("the backfill has stopped; run it again to go on from here: {0}")]
    BackfillStopped(ProviderError),
    /// The endpoint only records events.
    #[error("this endpoint keeps no books")]
    KeepsNoBooks,
    /// A customer's id or reference cannot be kept.
    #[error("{customer:.40}: {fault}")]
    BadLink {
        /// Whose link it is.
        customer: CustomerId,
        /// What is wrong with it.
        fault: Unreadable,
    },
    /// A grant's terms cannot be kept.
    #[error("the grant cannot be stored: {0}")]
    BadGrant(Unreadable),
    /// A grant would end before it began.
    #[error("the grant would end at {0:.0}, which has passed")]
    GrantIsOver(Timestamp),
    /// An operator's act has a receipt, which is not processed.
    #[error("it is recorded, but not in force yet; see `hookbook events show {0}`")]
    NotApplied(ReceiptKey),
    /// The endpoint has no receipt with this id.
    #[error("no event {id:?} has arrived at {endpoint}")]
    NoSuchEvent {
        /// Where it was looked for.
        endpoint: EndpointName,
        /// The id that was asked for.
        id: EventId,
    },
    /// Several receipts have this id, and none of them is plainly meant.
    #[error("name one of its receipts with --variant; `hookbook events list` shows them")]
    VariantNeeded,
    /// Someone else wrote the receipt between our read and our write.
    #[error("the receipt changed meanwhile; look at it again")]
    ReceiptChanged,
    /// The notice has been delivered, or never was.
    #[error(
        "no such notice waits or has failed; for one that was delivered, see `hookbook events forward` and `notices replay`"
    )]
    NoSuchNotice,
    /// A replay was asked for events.
    #[error("events are not replayed; run `hookbook events forward --to {0}`")]
    EventsAreForwarded(DestinationName),
    /// A replay was asked for `payment.failed`.
    #[error("`payment.failed` is not replayed, since each would pass for a new failure")]
    FailuresAreNotReplayed,
    /// The destination does not expect notices of this type.
    #[error("destination `{0}` does not have \"{1}\" among its `types`")]
    TypeNotListed(DestinationName, NoticeType),
    /// Someone else holds the pause.
    #[error("another rebuild is running")]
    RebuildRunning,
    /// Someone else has taken a turn, so whatever was worked out before may be untrue.
    #[error("other rebuilds or erasures kept coming in between; run it again")]
    TurnLost,
    /// A pause would not have time for all that waits.
    #[error(
        "too many events wait at {0} to compare its totals; run it again once they are applied"
    )]
    Backlog(EndpointName),
    /// The command has used up the time for which it may pause an endpoint.
    #[error(
        "the books of {0} could not be proven within 30 s of pauses; check this machine's clock and network, and run it again"
    )]
    PausedTooLong(EndpointName),
    /// A body cannot give way to its reading.
    #[error("what it says is too large to be kept in its place")]
    ReadingTooLarge,
    /// The temporary file of a rebuild or an export failed.
    #[cfg(feature = "sqlite")]
    #[error(transparent)]
    Scratch(#[from] rusqlite::Error),
    /// An export could not be written to where it goes.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}
