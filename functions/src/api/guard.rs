//! What every request must pass before it is routed.

use hookbook_config::Slot;
use hookbook_engine::{Engine, Settings};
use http::header::AUTHORIZATION;
use http::{HeaderMap, Method, Request};

use super::HEALTH_PATH;
use super::query_string::{self, Scope};
use crate::problem::Problem;
use crate::request::path_of;

pub(super) async fn check<B>(engine: &Engine, request: &Request<B>) -> Result<(), Problem> {
    if request.method() != Method::GET {
        return Err(Problem::wrong_method("GET"));
    }
    if path_of(request) == HEALTH_PATH {
        return Ok(());
    }

    let settings = engine.settings().await.map_err(Problem::unavailable)?;
    if !has_api_key(&settings, request.headers()) {
        return Err(Problem::unauthorized());
    }
    query_string::refuse_absent_filters(path_of(request), request.uri())?;
    // A misspelt name would otherwise say of everyone that they are not entitled.
    let scope: Scope = query_string::parse(request.uri())?;
    if let Some(name) = &scope.endpoint {
        settings.config.endpoint(name).map_err(Problem::invalid)?;
    }
    Ok(())
}

fn has_api_key(settings: &Settings, headers: &HeaderMap) -> bool {
    let Some(token) = bearer_token(headers) else {
        return false;
    };
    let keys = settings.secrets.get(&Slot::ReadApiKey);
    keys.iter().any(|key| key.matches(token))
}

fn bearer_token(headers: &HeaderMap) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"Bearer ";
    let header = headers.get(AUTHORIZATION)?.as_bytes();
    let (scheme, token) = header.split_at_checked(SCHEME.len())?;
    scheme
        .eq_ignore_ascii_case(SCHEME)
        .then(|| token.trim_ascii())
}
