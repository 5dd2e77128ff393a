//! Which page or action answers which address.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{Method, Uri};

use crate::actions::{self, access, event, findings, notices};
use crate::pages::{self, overview};
use crate::params::Params;
use crate::trouble::{Result, Trouble};
use crate::view::{self, Page};
use crate::visit::{Shared, Visit};

/// What a visit gets.
pub(crate) enum Reply {
    Page(Page),
    Redirect(String),
    /// A file of CSV to save under this name.
    Csv(&'static str, Vec<u8>),
    /// Bytes to show as plain text.
    Text(Vec<u8>),
}

impl From<Page> for Reply {
    fn from(page: Page) -> Self {
        Self::Page(page)
    }
}

pub(crate) async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    form: Bytes,
) -> Response {
    let is_form = method == Method::POST;
    let query = uri.query().unwrap_or_default().as_bytes();
    let params = Params::decode(if is_form { &form } else { query });
    // This is read first, so that a page never calls an action done and yet shows what was before it.
    let job = shared.jobs.state(&params);
    let mut visit = Visit::new(shared, &uri, params.without(actions::JOB));
    if let Some(asset) = asset(&visit.page) {
        return asset;
    }

    let reply = reply_to(&mut visit, is_form).await;
    match reply.unwrap_or_else(|trouble| trouble.into_page(&visit.root()).into()) {
        Reply::Page(page) => (page.status, view::framed(page, &visit, job)).into_response(),
        Reply::Redirect(href) => Redirect::to(&href).into_response(),
        Reply::Text(bytes) => {
            ([(CONTENT_TYPE, "text/plain; charset=utf-8")], bytes).into_response()
        }
        Reply::Csv(name, bytes) => {
            let saved_as = [(CONTENT_DISPOSITION, format!("attachment; filename={name}"))];
            ([(CONTENT_TYPE, "text/csv; charset=utf-8")], saved_as, bytes).into_response()
        }
    }
}

async fn reply_to(visit: &mut Visit, is_form: bool) -> Result<Reply> {
    visit.find_zone().await?;
    visit.params.ensure_short()?;
    if is_form {
        act(visit).await.map(Reply::Redirect)
    } else {
        show(visit).await
    }
}

fn asset(name: &str) -> Option<Response> {
    let (content_type, text) = match name {
        "style.css" => ("text/css", include_str!("../assets/style.css")),
        "live.js" => ("text/javascript", include_str!("../assets/live.js")),
        _ => return None,
    };
    Some(([(CONTENT_TYPE, content_type)], text).into_response())
}

async fn show(visit: &Visit) -> Result<Reply> {
    Ok(match visit.page.as_str() {
        "" => overview::page(visit).await?,
        "metrics.csv" => overview::metrics_csv(visit).await?,
        "mrr" => pages::mrr::page(visit).await?.into(),
        "mrr.csv" => pages::mrr::csv(visit).await?,
        "movements" => pages::movements::page(visit).await?.into(),
        "movements.csv" => pages::movements::csv(visit).await?,
        "trials" => pages::trials::page(visit).await?.into(),
        "trials.csv" => pages::trials::csv(visit).await?,
        "payments" => pages::payments::page(visit).await?.into(),
        "payments.csv" => pages::payments::csv(visit).await?,
        "payment" => pages::payment::page(visit).await?.into(),
        "search" => pages::search::page(visit).await?,
        "customers" => pages::customers::page(visit).await?.into(),
        "customer" => pages::customer::page(visit).await?.into(),
        "subscriptions" => pages::subscriptions::page(visit).await?.into(),
        "subscriptions.csv" => pages::subscriptions::csv(visit).await?,
        "subscription" => pages::subscription::page(visit).await?.into(),
        "events" => pages::events::page(visit).await?.into(),
        "event" => pages::event::page(visit).await?.into(),
        "raw" => pages::event::raw(visit).await?,
        "notices" => pages::notices::page(visit).await?.into(),
        "notice" => pages::notice::page(visit).await?.into(),
        "reconciliation" => pages::reconciliation::page(visit).await?.into(),
        "lab" => pages::lab::page(visit).await?.into(),
        _ => confirm(visit).await?.into(),
    })
}

/// Asks before an action. Its form is sent to the same address.
async fn confirm(visit: &Visit) -> Result {
    match visit.page.as_str() {
        "grant" => access::confirm_grant(visit).await,
        "revoke" => access::confirm_revoke(visit),
        "retry-event" => event::confirm_retry(visit).await,
        "void-event" => event::confirm_void(visit).await,
        "forward-event" => event::confirm_forward(visit).await,
        "retry-notices" => notices::confirm_retry(visit).await,
        "drop-notices" => notices::confirm_drop(visit).await,
        "dismiss-findings" => findings::confirm_dismiss(visit),
        _ => Err(no_such_page()),
    }
}

/// Starts an action, and returns the address of the page that tells how it goes.
async fn act(visit: &Visit) -> Result<String> {
    match visit.page.as_str() {
        "grant" => access::grant(visit).await,
        "revoke" => access::revoke(visit).await,
        "retry-event" => event::retry(visit).await,
        "void-event" => event::void(visit).await,
        "forward-event" => event::forward(visit).await,
        "retry-notices" => notices::retry(visit).await,
        "drop-notices" => notices::drop_chosen(visit).await,
        "dismiss-findings" => findings::dismiss(visit).await,
        _ => Err(no_such_page()),
    }
}

fn no_such_page() -> Trouble {
    let why = "The console has no page at this address. Pick a section or search above.";
    Trouble::not_found("No such page", why)
}
