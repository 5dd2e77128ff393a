//! The options that a request can give in its query.

use hookbook_books::{EndpointName, Reference};
use http::Uri;
use jiff::civil::Date;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::problem::Problem;

/// A client may well expect these filters. Only the route for access has one of them.
const ABSENT_FILTERS: [&str; 4] = ["customer", "reference", "subscription", "currency"];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Scope {
    /// Looks in this endpoint's books only. A name that is not in the settings is a 400.
    #[param(value_type = Option<String>)]
    pub(super) endpoint: Option<EndpointName>,
    /// The `next` of the page before, where the answer is a list.
    pub(super) after: Option<String>,
}

/// An id that would not survive in a path.
#[derive(Deserialize)]
pub(super) struct IdQuery {
    pub(super) id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AccessQuery {
    /// The app's own id for the user.
    #[param(value_type = String, required = true)]
    #[serde(default)]
    pub(super) reference: Reference,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AccessScope {
    /// Counts only this endpoint's books, and the grants from the command line.
    #[param(value_type = Option<String>)]
    pub(super) endpoint: Option<EndpointName>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct RevenueQuery {
    /// The first UTC day. By default, the first there is.
    #[param(value_type = Option<String>, format = Date)]
    pub(super) from: Option<Date>,
    /// The last UTC day, which is included.
    #[param(value_type = Option<String>, format = Date)]
    pub(super) to: Option<Date>,
    /// By default, all endpoints together.
    #[param(value_type = Option<String>)]
    pub(super) endpoint: Option<EndpointName>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>, format = Date)]
    pub(super) after: Option<Date>,
}

/// Reads a URI's query. An empty value is no value, so that a client can always write `?from=&to=`.
pub(super) fn parse<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let pairs = uri.query().unwrap_or_default().split('&');
    let has_value = |pair: &&str| !matches!(pair.split_once('='), Some((_, "")));
    let with_values: Vec<_> = pairs.filter(has_value).collect();
    serde_urlencoded::from_str(&with_values.join("&")).map_err(|error| {
        Problem::invalid(format!(
            "The query is not valid (dates are YYYY-MM-DD): {error}."
        ))
    })
}

/// Fails if the query holds a filter that would be ignored, since everyone's figures would then
/// pass for one customer's.
pub(super) fn refuse_absent_filters(path: &str, uri: &Uri) -> Result<(), Problem> {
    let pairs: Vec<(String, String)> = parse(uri)?;
    for (name, _) in pairs {
        let is_its_own = name == "reference" && path.trim_end_matches('/') == "/api/access";
        if ABSENT_FILTERS.contains(&name.as_str()) && !is_its_own {
            return Err(Problem::invalid(format!(
                "This route has no filter `{name}`."
            )));
        }
    }
    Ok(())
}
