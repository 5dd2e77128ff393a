//! Answers a provider's delivery.

use std::time::Instant;

use hookbook_config::Endpoint;
use hookbook_engine::health::SignedRefusal;
use hookbook_engine::{Engine, LogEvent, Settings, receive};
use hookbook_store::Recorded;
use hookbook_verify::{Contents, Delivery, Reply};
use http::{Method, Request, Response};
use lambda_http::RequestExt;
use lambda_http::request::RequestContext;

use crate::problem::Problem;
use crate::request::path_of;

/// The parameters that the receiver's role may read.
pub const FOLDERS: &[&str] = &["config", "signing"];

/// What comes of a request.
pub struct Answer {
    /// The sender waits for this.
    pub response: Response<String>,
    /// This is to be run once the response is on its way.
    pub afterwards: Afterwards,
}

/// The work that the sender need not wait for.
#[must_use]
pub struct Afterwards {
    outcome: Outcome,
    reply_ms: i64,
}

enum Outcome {
    Recorded(Vec<Recorded>),
    /// Nothing was recorded, and this says why.
    Unrecorded(LogEvent, Option<SignedRefusal>),
}

/// Why a request is not taken.
struct NotTaken {
    problem: Problem,
    signed: Option<SignedRefusal>,
}

impl From<Problem> for NotTaken {
    fn from(problem: Problem) -> Self {
        Self {
            problem,
            signed: None,
        }
    }
}

/// A delivery whose events are all stored.
struct Taken {
    recorded: Vec<Recorded>,
    reply: Reply,
}

/// Tells whether the schedule in `template.yaml` made this call, to have the settings renewed. No
/// route of the gateway has that key.
pub fn is_refresh<B>(request: &Request<B>) -> bool {
    matches!(
        request.request_context_ref(),
        Some(RequestContext::ApiGatewayV2(context)) if context.route_key.as_deref() == Some("refresh")
    )
}

/// Verifies a request, records its events, and prepares the reply.
pub async fn receive<B: AsRef<[u8]>>(engine: &Engine, request: &Request<B>) -> Answer {
    let began = Instant::now();
    let settings = match engine.settings().await {
        Ok(settings) => settings,
        Err(error) => return Answer::refusing(Problem::unavailable(error).into(), None, began),
    };
    let path = path_of(request);
    let Some(endpoint) = settings.config.endpoint_at(path) else {
        let problem =
            Problem::not_found("No endpoint has this path.").because(format!("path {path:.100}"));
        return Answer::refusing(problem.into(), None, began);
    };

    match take(engine, &settings, endpoint, request).await {
        Ok(taken) => Answer::accepting(taken, endpoint, began),
        Err(why) => Answer::refusing(why, Some(endpoint), began),
    }
}

async fn take<B: AsRef<[u8]>>(
    engine: &Engine,
    settings: &Settings,
    endpoint: &Endpoint,
    request: &Request<B>,
) -> Result<Taken, NotTaken> {
    if request.method() != Method::POST {
        return Err(Problem::wrong_method("POST").into());
    }
    let now = engine.now();
    let delivery = Delivery {
        url: &signed_url(endpoint, request),
        headers: request.headers(),
        body: request.body().as_ref(),
    };
    let admitted = receive::admit(settings, endpoint, delivery, now);
    let Contents { events, reply } = admitted.map_err(|rejection| NotTaken {
        signed: SignedRefusal::of(settings, endpoint, delivery, &rejection, now),
        problem: rejection.into(),
    })?;
    let recorded = receive::record(engine, &endpoint.name, events, now)
        .await
        .map_err(Problem::unavailable)?;
    Ok(Taken { recorded, reply })
}

/// Returns the URL that the sender thinks it is calling. The query is always the request's, since a
/// sender may add to it.
pub fn signed_url<B>(endpoint: &Endpoint, request: &Request<B>) -> String {
    let Some(public_url) = &endpoint.public_url else {
        return request.uri().to_string();
    };
    let Some(query) = request.uri().query() else {
        return public_url.clone();
    };
    let without_query = public_url
        .split_once('?')
        .map_or(public_url.as_str(), |(start, _)| start);
    format!("{without_query}?{query}")
}

impl Answer {
    fn accepting(taken: Taken, endpoint: &Endpoint, began: Instant) -> Self {
        let outcome = if taken.recorded.is_empty() {
            let endpoint = endpoint.name.clone();
            Outcome::Unrecorded(LogEvent::Handshake { endpoint }, None)
        } else {
            Outcome::Recorded(taken.recorded)
        };
        let mut response = Response::builder().status(taken.reply.status);
        for (name, value) in taken.reply.headers {
            response = response.header(name, value);
        }
        Self {
            response: response.body(taken.reply.body).unwrap_or_default(),
            afterwards: Afterwards {
                outcome,
                reply_ms: milliseconds_since(began),
            },
        }
    }

    fn refusing(why: NotTaken, endpoint: Option<&Endpoint>, began: Instant) -> Self {
        let NotTaken { problem, signed } = why;
        let reply_ms = milliseconds_since(began);
        let logged = LogEvent::Refused {
            endpoint: endpoint.map(|endpoint| endpoint.name.clone()),
            status: problem.status.as_u16(),
            error: problem.kind,
            detail: problem.for_log().to_owned(),
            reply_ms,
        };
        let outcome = Outcome::Unrecorded(logged, signed);
        Self {
            response: problem.response(),
            afterwards: Afterwards { outcome, reply_ms },
        }
    }
}

fn milliseconds_since(began: Instant) -> i64 {
    began.elapsed().as_millis().try_into().unwrap_or(i64::MAX)
}

impl Afterwards {
    /// Logs the request, enqueues what it brought or notes its refusal, and renews the settings if they are about to
    /// expire.
    pub async fn run(self, engine: &Engine) {
        match self.outcome {
            Outcome::Recorded(recorded) => {
                receive::follow_up(engine, &recorded, self.reply_ms).await
            }
            Outcome::Unrecorded(why, signed) => {
                engine.log(why);
                if let Some(refusal) = signed {
                    refusal.note(engine).await;
                }
            }
        }
        engine.renew_settings_early().await;
    }
}
