//! The door: verify, record, answer, and only then enqueue. The provider waits for one write.

use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_config::{Endpoint, Slot};
use hookbook_store::{ItemKey, Receipt, ReceiptState, Recorded};
use hookbook_verify::{Contents, Delivery, MAX_BODY_BYTES, Refusal, Reply};
use http::{Method, Request, Response, StatusCode};

use crate::answer::{Problem, path_of};
use crate::{Context, LogEvent, Settings};

pub const FOLDERS: &[&str] = &["config", "signing"];

/// For all the events of a batch together, and within the function's timeout.
const RECORD_TIMEOUT: Duration = Duration::from_secs(9);
const ENQUEUE_TIMEOUT: Duration = Duration::from_millis(250);
const ALL_ENQUEUE_TIMEOUT: Duration = Duration::from_secs(2);
const CALLS_AT_ONCE: usize = 32;

/// The work that the provider need not wait for.
#[derive(Default)]
#[must_use]
pub struct Afterwards {
    reports: Vec<LogEvent>,
    nudges: Vec<ItemKey>,
}

pub async fn receive<B: AsRef<[u8]>>(
    context: &Context,
    request: &Request<B>,
) -> (Response<String>, Afterwards) {
    let began = Instant::now();
    let settings = context.settings().await;
    let endpoint = settings
        .as_ref()
        .ok()
        .and_then(|settings| settings.config.endpoint_at(path_of(request)));
    let admitted = match (&settings, endpoint) {
        (Ok(settings), Some(endpoint)) => admit(context, settings, endpoint, request).await,
        (Ok(_), None) => Err(Problem::not_found("No endpoint has this path.")
            .because(format!("path {:.100}", path_of(request)))),
        (Err(error), _) => Err(Problem::unavailable(error)),
    };
    let (endpoint, reply_ms) = (
        endpoint.map(|endpoint| endpoint.name.clone()),
        began.elapsed().as_millis().try_into().unwrap_or(0),
    );

    let mut afterwards = Afterwards::default();
    let response = match admitted {
        Ok((reply, recorded)) => {
            if recorded.is_empty() {
                afterwards
                    .reports
                    .extend(endpoint.map(|endpoint| LogEvent::Handshake { endpoint }));
            }
            recorded
                .into_iter()
                .for_each(|recorded| afterwards.follow_up(recorded, reply_ms));
            response(reply)
        }
        Err(problem) => {
            let (status, error, detail) =
                (problem.status.as_u16(), problem.kind, problem.to_string());
            afterwards.reports.push(LogEvent::Refused {
                endpoint,
                status,
                error,
                detail,
                reply_ms,
            });
            problem.response("POST")
        }
    };
    (response, afterwards)
}

async fn admit<B: AsRef<[u8]>>(
    context: &Context,
    settings: &Settings,
    endpoint: &Endpoint,
    request: &Request<B>,
) -> Result<(Reply, Vec<Recorded>), Problem> {
    let (secrets, body) = (
        settings.secrets.get(&Slot::Signing(endpoint.name.clone())),
        request.body().as_ref(),
    );
    if request.method() != Method::POST {
        return Err(Problem::wrong_method("POST"));
    }
    if secrets.is_empty() {
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            "not_configured",
            "This endpoint has no signing secret yet.",
        ));
    }
    if body.len() > MAX_BODY_BYTES {
        return Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "body_too_large",
            "Body is larger than 4 MiB.",
        ));
    }

    let (url, now) = (signed_url(endpoint, request), context.now());
    let verified = (endpoint.scheme.verify(
        Delivery {
            url: &url,
            headers: request.headers(),
            body,
        },
        secrets,
        now,
    ))
    .map_err(unauthorized)?;
    let Contents { events, reply } = verified
        .open()
        .map_err(|unusable| Problem::new(StatusCode::BAD_REQUEST, unusable.code(), unusable))?;

    let records = stream::iter(events).map(|event| record_delivery(context, endpoint, event, now));
    let recorded = tokio::time::timeout(
        RECORD_TIMEOUT,
        records.buffered(CALLS_AT_ONCE).try_collect(),
    )
    .await;
    Ok((reply, recorded.map_err(Problem::unavailable)??))
}

async fn record_delivery(
    context: &Context,
    endpoint: &Endpoint,
    event: hookbook_verify::Event,
    now: jiff::Timestamp,
) -> hookbook_store::Result<Recorded> {
    let mut receipt = Receipt::delivered(&endpoint.name, &event, now);
    let recorded = context
        .table
        .record_once(receipt.clone(), &event.body)
        .await?;
    if recorded
        .receipt
        .content_hash
        .as_ref()
        .zip(event.content_hash.as_ref())
        .is_none_or(|(known, ours)| known == ours)
    {
        return Ok(recorded);
    }
    receipt.key.variant = event.content_hash;
    receipt.state = ReceiptState::Failed;
    receipt.reason = Some("id reused with a different body".into());
    context.table.record_once(receipt, &event.body).await
}

fn unauthorized(refusal: Refusal) -> Problem {
    let message = match refusal {
        Refusal::Stale { .. } | Refusal::Early { .. } => "The signed time is too far from now.",
        Refusal::Missing | Refusal::Malformed(_) | Refusal::Bad => "The signature does not hold.",
    };
    Problem::new(StatusCode::UNAUTHORIZED, refusal.code(), message).because(refusal)
}

/// The URL that the provider thinks it is calling. The query is always the request's, since Twilio adds to it.
pub fn signed_url<B>(endpoint: &Endpoint, request: &Request<B>) -> String {
    match (&endpoint.public_url, request.uri().query()) {
        (Some(url), Some(query)) => format!("{}?{query}", url.split('?').next().unwrap_or(url)),
        (Some(url), None) => url.clone(),
        (None, _) => request.uri().to_string(),
    }
}

fn response(reply: Reply) -> Response<String> {
    let response = Response::builder().status(reply.status);
    let response = reply
        .headers
        .into_iter()
        .fold(response, |response, (name, value)| {
            response.header(name, value)
        });
    response.body(reply.body).unwrap_or_default()
}

impl Afterwards {
    fn follow_up(&mut self, recorded: Recorded, reply_ms: i64) {
        let Recorded {
            receipt,
            is_duplicate: duplicate,
        } = recorded;
        // A duplicate that still waits is nudged again: the first nudge may be what was lost.
        if receipt.state == ReceiptState::Received {
            self.nudges.push((&receipt.key).into());
        }
        let failed_on_arrival = (!duplicate && receipt.state == ReceiptState::Failed)
            .then(|| LogEvent::outcome(&receipt, false, 0));
        let Receipt { key, kind, .. } = receipt;
        self.reports.push(LogEvent::Delivery {
            endpoint: key.endpoint,
            id: key.id,
            kind,
            duplicate,
            reply_ms,
        });
        self.reports.extend(failed_on_arrival);
    }

    pub async fn run(self, context: &Context) {
        self.reports
            .into_iter()
            .for_each(|report| context.log(report));
        let nudges = stream::iter(&self.nudges).for_each_concurrent(CALLS_AT_ONCE, |key| {
            context.enqueue(key, Duration::ZERO, ENQUEUE_TIMEOUT)
        });
        // What is cut off here, the sweeper takes up.
        let _ = tokio::time::timeout(ALL_ENQUEUE_TIMEOUT, nudges).await;
        context.renew_settings_early().await;
    }
}
