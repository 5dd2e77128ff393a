//! What the door and the read API share of HTTP.

use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Request, Response, StatusCode};
use lambda_http::RequestExt;
use serde::Serialize;
use utoipa::ToSchema;

/// An error has two audiences: the caller gets `message`, and only the log gets `detail`.
#[derive(Debug, thiserror::Error)]
#[error("{}", if detail.is_empty() { message } else { detail })]
pub struct Problem {
    pub status: StatusCode,
    pub kind: &'static str,
    pub message: String,
    pub detail: String,
}

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    #[schema(inline)]
    error: ErrorFields,
}

#[derive(Serialize, ToSchema)]
struct ErrorFields {
    r#type: &'static str,
    message: String,
}

impl Problem {
    pub fn new(status: StatusCode, kind: &'static str, message: impl ToString) -> Self {
        Self {
            status,
            kind,
            message: message.to_string(),
            detail: String::new(),
        }
    }

    pub fn because(self, detail: impl ToString) -> Self {
        Self {
            detail: detail.to_string(),
            ..self
        }
    }

    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn wrong_method(allowed: &str) -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            format!("Use {allowed}."),
        )
    }

    pub fn unavailable(cause: impl ToString) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "Try again later.",
        )
        .because(cause)
    }

    pub fn is_not_found(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
    }

    pub fn is_unavailable(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    /// `allowed` is the method that the route takes.
    pub fn response(&self, allowed: &'static str) -> Response<String> {
        let mut response = json(
            self.status,
            &ErrorBody {
                error: ErrorFields {
                    r#type: self.kind,
                    message: self.message.clone(),
                },
            },
        );
        let header = match self.kind {
            "unavailable" => Some((RETRY_AFTER, "30")),
            "method_not_allowed" => Some((ALLOW, allowed)),
            "unauthorized" => Some((WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<hookbook_store::StoreError> for Problem {
    fn from(error: hookbook_store::StoreError) -> Self {
        Self::unavailable(error)
    }
}

pub fn json(status: StatusCode, body: &impl Serialize) -> Response<String> {
    let mut response =
        Response::new(serde_json::to_string(body).expect("plain data with string keys"));
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// The path as it was sent. lambda_http's own URI has been through a parser that resolves `..`.
pub fn path_of<B>(request: &Request<B>) -> &str {
    Some(request.raw_http_path())
        .filter(|path| !path.is_empty())
        .unwrap_or(request.uri().path())
}
