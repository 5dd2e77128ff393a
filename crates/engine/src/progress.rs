//! How a long use case says where it is.

use hookbook_books::ObjectKind;

/// Follows a long use case. There is no total, since neither a scan of the table nor a provider's
/// list says how much is left.
pub trait Progress: Sync {
    /// Notes that a stage begins, with nothing done yet.
    fn begin(&self, stage: Stage);

    /// Notes that this many more items of the present stage are done.
    fn advance(&self, items: usize);
}

/// Stands in where nobody is watching.
pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: Stage) {}

    fn advance(&self, _: usize) {}
}

/// A part of a long use case. It displays as words for an operator.
#[derive(Clone, Copy, Debug, strum::Display)]
pub enum Stage {
    /// A reconciliation reads the provider's events.
    #[strum(to_string = "listing the provider's events")]
    ListingEvents,
    /// A backfill reads one kind of object.
    #[strum(to_string = "loading each {0}")]
    Loading(ObjectKind),
    /// A backfill looks for subscriptions that the app cannot find.
    #[strum(to_string = "looking for subscriptions without a reference")]
    FindingUnreferenced,
    /// A rebuild waits until no worker can be writing.
    #[strum(to_string = "pausing the workers")]
    Pausing,
    /// A rebuild has let the workers go on.
    #[strum(to_string = "waking the workers")]
    Resuming,
    /// Events are marked as void.
    #[strum(to_string = "voiding")]
    Voiding,
    /// A rebuild reads the books as they are.
    #[strum(to_string = "reading the books")]
    ReadingBooks,
    /// A rebuild works the books out again.
    #[strum(to_string = "reading receipts")]
    ReadingReceipts,
    /// A rebuild holds its records against the stored ones.
    #[strum(to_string = "comparing the books")]
    ComparingRecords,
    /// A rebuild holds its lookups against the stored ones.
    #[strum(to_string = "comparing lookups")]
    ComparingLookups,
    /// An erasure follows the links from a customer.
    #[strum(to_string = "finding what belongs to the customer")]
    FindingCustomerData,
    /// An erasure removes what it has found.
    #[strum(to_string = "removing bodies")]
    RemovingBodies,
    /// Another command is bringing the report file up to date.
    #[strum(to_string = "waiting for another command to finish with the report file")]
    WaitingForReportFile,
    /// The report file is made from every receipt.
    #[strum(to_string = "making the report file: reading events")]
    MakingReportFile,
    /// The report file takes in the receipts that have changed.
    #[strum(to_string = "reading what has changed")]
    ReadingChanges,
    /// The report file works out the rows of each object.
    #[strum(to_string = "working out the figures")]
    WorkingOutFigures,
    /// A replay sends each record's present state.
    #[strum(to_string = "replaying")]
    Replaying,
    /// Recorded events are handed to the courier.
    #[strum(to_string = "forwarding")]
    Forwarding,
}
