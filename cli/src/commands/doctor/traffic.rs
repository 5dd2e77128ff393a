//! The checks that go through the functions themselves, and so under their own roles.

use anyhow::{Context, Result, bail, ensure};
use hookbook_config::{Endpoint, Slot};
use hookbook_engine::events::{Stuck, wait_until_settled};
use hookbook_engine::health::Probe;
use hookbook_engine::query::Version;
use hookbook_engine::{Engine, Settings, VERSION};
use hookbook_verify::Secret;
use http::StatusCode;
use serde_json::Value;

use super::{Checks, DEPLOY};
use crate::deployment::{Deployment, FIRST_VERSION};
use crate::sender::post;

/// A reference that nobody has, with a character that a path must escape.
const STRANGER: &str = "doctor@hookbook";
const STRANGER_IN_PATH: &str = "doctor%40hookbook";

pub(super) async fn check(checks: &mut Checks, deployment: &Deployment, settings: &Settings) {
    let url = match deployment.url() {
        Ok(url) => url,
        Err(not_running) => return checks.fail("running", not_running, "hookbook dev"),
    };
    let key = settings.secrets.get(&Slot::ReadApiKey).first();
    let api = key.map(|key| ReadApi { url, key });
    let fix = "if the key is new, wait a minute; else read the api function's log";
    checks.add("read API", call_read_api(url, api).await, fix);
    match api {
        Some(api) => check_versions(checks, api, settings).await,
        None => checks.skip(
            "versions, and each probe's last step",
            "there is no key for the read API",
        ),
    }

    let engine = &deployment.engine;
    let fix = "if a secret or setting is new, wait a minute; else see docs/runbook.md#server-errors and #backlog";
    for (name, endpoint) in &settings.config.endpoints {
        // Scripts match on the names of checks, so this one keeps its word for the receiver.
        let check = format!("door to books: {name}");
        match Probe::new(settings, endpoint, url, engine.now()) {
            Ok(probe) => checks.add(&check, follow(probe, engine, url, endpoint, api).await, fix),
            Err(why) => checks.skip(&check, why),
        }
    }
}

#[derive(Clone, Copy)]
struct ReadApi<'a> {
    url: &'a str,
    key: &'a Secret,
}

impl ReadApi<'_> {
    /// Returns `None` for a 404.
    async fn get(self, path: &str) -> Result<Option<Value>> {
        let request = hookbook_providers::http_client()?.get(format!("{}/api/{path}", self.url));
        let reply = request.bearer_auth(self.key.expose()).send().await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(reply.error_for_status()?.json().await?))
    }
}

async fn call_read_api(url: &str, api: Option<ReadApi<'_>>) -> Result<()> {
    let health = hookbook_providers::http_client()?.get(format!("{url}/healthz"));
    health.send().await?.error_for_status()?;
    let Some(api) = api else {
        return Ok(());
    };
    api.get("revenue?from=2000-01-01&to=2000-01-01").await?;
    // Version 0.1 has no such route, which the check of versions points out.
    if let Some(access) = api.get(&format!("access/{STRANGER_IN_PATH}")).await? {
        ensure!(
            access["reference"] == STRANGER,
            "it was asked about {STRANGER} and answered about {}, so give ids in the query",
            access["reference"]
        );
    }
    Ok(())
}

/// The five functions are deployed together, so the read API answers for all of them.
async fn check_versions(checks: &mut Checks, api: ReadApi<'_>, settings: &Settings) {
    let fix = format!("{DEPLOY}, or install the `hookbook` of the functions' version");
    let functions: Version = match api.get("version").await {
        Ok(Some(answer)) => serde_json::from_value(answer).unwrap_or_default(),
        Ok(None) => Version {
            version: FIRST_VERSION.into(),
            ..Version::default()
        },
        Err(trouble) => return checks.skip("versions", format!("{trouble:#}")),
    };
    if functions.version != VERSION {
        let fault = format!(
            "the functions are {}, and this command is {VERSION}",
            functions.version
        );
        checks.fail("versions", fault, &fix);
    } else if functions.settings != settings.fingerprint {
        let fault = "the functions go by other settings than the stored ones";
        checks.fail(
            "versions",
            fault,
            "if those are new, wait a minute; else read the api function's log",
        );
    } else {
        checks.pass("versions");
    }
}

/// Follows a probe through the receiver, the queue, the worker's transaction and the read API.
async fn follow(
    probe: Probe,
    engine: &Engine,
    url: &str,
    endpoint: &Endpoint,
    api: Option<ReadApi<'_>>,
) -> Result<()> {
    let answer = post(&format!("{url}{}", endpoint.path), probe.request).await?;
    ensure!(answer.is_success(), "the door answered {answer}");

    let receipt = wait_until_settled(engine, &endpoint.name, &probe.event).await?;
    if let Some(reason) = receipt.reason {
        bail!(Stuck::NotApplied(reason));
    }
    if let Some(api) = api {
        let seen = api
            .get(&format!("events/{}/{}", endpoint.name, probe.event.id))
            .await;
        seen.context("the read API cannot read it")?
            .context("the read API does not find it")?;
    }
    Ok(())
}
