//! The options that choose events, which several commands share.

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookbook_books::EndpointName;
use hookbook_engine::events::Filter;
use hookbook_store::ReceiptState;
use jiff::Timestamp;

use crate::arguments;

#[derive(Args)]
pub(super) struct Filters {
    /// Only in this state
    #[arg(long, value_parser = state_parser())]
    state: Option<ReceiptState>,
    /// Only of this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
    /// Only of this type; a closing * stands for any ending
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only what arrived since then: 24h, 7d, a day or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = arguments::moment)]
    since: Option<Timestamp>,
    /// Only what arrived until then
    #[arg(long, value_name = "WHEN", value_parser = arguments::moment)]
    until: Option<Timestamp>,
    /// Only processed events that are dated over an hour after they arrived
    #[arg(long)]
    dated_ahead: bool,
}

fn state_parser() -> impl TypedValueParser<Value = ReceiptState> {
    PossibleValuesParser::new(["received", "processed", "failed", "void"])
        .try_map(|state| state.parse())
}

impl From<Filters> for Filter {
    fn from(filters: Filters) -> Self {
        Self {
            state: filters.state,
            endpoint: filters.endpoint,
            kind: filters.kind,
            since: filters.since,
            until: filters.until,
            dated_ahead: filters.dated_ahead,
        }
    }
}
