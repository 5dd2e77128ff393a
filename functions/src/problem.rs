//! The HTTP answer to a request that cannot be served.

use hookbook_engine::query::QueryError;
use hookbook_engine::receive::Rejection;
use hookbook_verify::Refusal;
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Response, StatusCode};
use serde::Serialize;
use utoipa::ToSchema;

/// An error has two audiences. The caller gets `message`, and only the log gets `detail`.
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) kind: &'static str,
    message: String,
    detail: Option<String>,
    /// The header that tells the caller what to do instead.
    advice: Option<(HeaderName, &'static str)>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    #[schema(inline)]
    error: ErrorFields,
}

#[derive(Serialize, ToSchema)]
struct ErrorFields {
    r#type: &'static str,
    message: String,
}

impl Problem {
    fn new(status: StatusCode, kind: &'static str, message: impl ToString) -> Self {
        Self {
            status,
            kind,
            message: message.to_string(),
            detail: None,
            advice: None,
        }
    }

    /// Adds what the caller is not told.
    pub(crate) fn because(self, detail: impl ToString) -> Self {
        Self {
            detail: Some(detail.to_string()),
            ..self
        }
    }

    fn advising(self, name: HeaderName, value: &'static str) -> Self {
        Self {
            advice: Some((name, value)),
            ..self
        }
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(crate) fn unauthorized() -> Self {
        let message = "Send an API key as `Authorization: Bearer <key>`.";
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
            .advising(WWW_AUTHENTICATE, "Bearer")
    }

    pub(crate) fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub(crate) fn wrong_method(allowed: &'static str) -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            format!("Use {allowed}."),
        )
        .advising(ALLOW, allowed)
    }

    /// Answers that our own store or settings have failed.
    pub(crate) fn unavailable(cause: impl ToString) -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "Try again later.",
        )
        .advising(RETRY_AFTER, "30")
        .because(cause)
    }

    /// Returns the fullest account that there is.
    pub(crate) fn for_log(&self) -> &str {
        self.detail.as_ref().unwrap_or(&self.message)
    }

    pub(crate) fn response(self) -> Response<String> {
        let body = ErrorBody {
            error: ErrorFields {
                r#type: self.kind,
                message: self.message,
            },
        };
        let mut response =
            Response::new(serde_json::to_string(&body).expect("an error is two strings"));
        *response.status_mut() = self.status;

        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some((name, value)) = self.advice {
            headers.insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

impl From<Rejection> for Problem {
    fn from(rejection: Rejection) -> Self {
        let code = rejection.code();
        match rejection {
            Rejection::NotConfigured => Self::new(StatusCode::NOT_FOUND, code, rejection),
            Rejection::TooLarge => Self::new(StatusCode::PAYLOAD_TOO_LARGE, code, rejection),
            Rejection::Unusable(_) => Self::new(StatusCode::BAD_REQUEST, code, rejection),
            // The sender may be a forger, and so learns as little as it can do with.
            Rejection::Signature(refusal) => {
                let message = match refusal {
                    Refusal::Stale { .. } | Refusal::Early { .. } => {
                        "The signed time is too far from now."
                    }
                    Refusal::Missing | Refusal::Malformed(_) | Refusal::Bad => {
                        "The signature does not hold."
                    }
                };
                Self::new(StatusCode::UNAUTHORIZED, code, message).because(refusal)
            }
        }
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Store(_) | QueryError::Settings(_) => Self::unavailable(error),
            QueryError::NoSuchSubscription | QueryError::NoSuchEvent => Self::not_found(error),
            QueryError::Ambiguous { .. } => {
                Self::new(StatusCode::CONFLICT, "ambiguous_endpoint", error)
            }
            QueryError::BackwardRange | QueryError::BadCursor | QueryError::BadReference => {
                Self::invalid(error)
            }
        }
    }
}
