//! `hookbook doctor`

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hookbook_config::{Address, Endpoint, Slot};
use hookbook_functions::Settings;
use hookbook_store::{Receipt, ReceiptKey, ReceiptState};
use hookbook_verify::Signed;
use serde::Serialize;
use serde_json::json;

use super::send::post;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs, Place, Stack};
use crate::operations::{secrets, status};
use crate::output::table;

const PROBE_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Check {
    check: String,
    ok: bool,
    fault: Option<String>,
    fix: Option<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, check: &str, result: Result<()>, fix: &str) {
        let fault = result.err().map(|error| format!("{error:#}"));
        self.0.push(Check {
            check: check.into(),
            ok: fault.is_none(),
            fix: fault.as_ref().map(|_| fix.into()),
            fault,
        });
    }
}

pub(crate) async fn run(options: &Options) -> Result<Finding> {
    let (deployment, mut checks) = (
        Deployment::open(options, Needs::Secrets).await?,
        Checks::default(),
    );
    match deployment.settings().await {
        Ok(settings) => {
            check_secrets(&mut checks, &settings);
            check_traffic(&mut checks, &deployment, &settings).await;
            check_books(&mut checks, &deployment).await;
            if let Place::Stack(stack) = &deployment.place {
                check_stack(&mut checks, &deployment, stack, &settings).await;
            }
        }
        Err(error) => checks.add(
            "settings",
            Err(error),
            "hookbook config check, then hookbook config push",
        ),
    }
    let row = |c: &Check| {
        [
            if c.ok { "ok" } else { "FAULT" }.into(),
            c.check.clone(),
            c.fault.clone().unwrap_or_default(),
            c.fix.clone().unwrap_or_default(),
        ]
    };
    options.show(&checks.0, || {
        table(["", "check", "fault", "fix"], checks.0.iter().map(row), "")
    })?;
    Ok(Finding::problem_if(checks.0.iter().any(|check| !check.ok)))
}

fn require(holds: bool, fault: &str) -> Result<()> {
    ensure!(holds, "{fault}");
    Ok(())
}

fn check_secrets(checks: &mut Checks, settings: &Settings) {
    for slot in settings.config.slots() {
        let held = settings.secrets.get(&slot);
        let (check, mut fix) = (
            format!("secret: {slot}"),
            format!("hookbook secret add {slot}"),
        );
        match slot {
            Slot::Provider(_) if held.is_empty() => continue,
            Slot::Signing(_) => fix += ", or take the endpoint out of hookbook.toml",
            _ => {}
        }
        let well_formed = held.iter().try_for_each(|secret| {
            secrets::check(&settings.config, &slot, secret).context(secret.fingerprint())
        });
        checks.add(
            &check,
            held.first().context("there is none").and(well_formed),
            &fix,
        );
    }
}

async fn check_traffic(checks: &mut Checks, deployment: &Deployment, settings: &Settings) {
    let Ok(url) = deployment.url() else {
        return checks.add("running", deployment.url().map(drop), "hookbook dev");
    };
    let key = settings.secrets.get(&Slot::Api).first();
    let read = async {
        let client = hookbook_providers::http_client()?;
        client
            .get(format!("{url}/healthz"))
            .send()
            .await?
            .error_for_status()?;
        if let Some(key) = key {
            client
                .get(format!("{url}/api/customers/-"))
                .bearer_auth(key.expose())
                .send()
                .await?
                .error_for_status()?;
        }
        Ok(())
    };
    checks.add(
        "read API",
        read.await,
        "if the key is new, wait a minute; else read the api function's log",
    );

    for endpoint in settings.config.endpoints.values() {
        let Some((id, signed)) = probe(settings, endpoint, url) else {
            continue;
        };
        let fix = "if a secret or setting is new, wait a minute; else see docs/runbook.md#server-errors and #backlog";
        checks.add(
            &format!("door to books: {}", endpoint.name),
            follow(deployment, endpoint, &id, signed).await,
            fix,
        );
    }
}

/// An event that has no effect, where the scheme's events can take this shape.
fn probe(settings: &Settings, endpoint: &Endpoint, url: &str) -> Option<(String, Signed)> {
    let (now, secrets) = (
        jiff::Timestamp::now(),
        settings.secrets.get(&Slot::Signing(endpoint.name.clone())),
    );
    let (id, kind) = (format!("doctor_{}", now.as_millisecond()), Receipt::PROBE);
    let body = json!({"id": id, "event_id": id, "type": kind, "event_type": kind, "event": kind})
        .to_string();
    let url = endpoint
        .public_url
        .clone()
        .unwrap_or_else(|| format!("{url}{}", endpoint.path));
    let signed = endpoint
        .scheme
        .sign(secrets.get(..1)?, &url, &id, body.as_bytes(), now)
        .ok()?;
    let event = endpoint
        .scheme
        .verify(signed.delivery(), secrets, now)
        .ok()?
        .open()
        .ok()?
        .events
        .pop()?;
    (event.kind.as_deref() == Some(kind)).then_some((event.id, signed))
}

async fn follow(
    deployment: &Deployment,
    endpoint: &Endpoint,
    id: &str,
    signed: Signed,
) -> Result<()> {
    let answer = post(&format!("{}{}", deployment.url()?, endpoint.path), signed).await?;
    ensure!(answer.status < 300, "the door answered {answer}");
    let began = tokio::time::Instant::now();
    while began.elapsed() < PROBE_PATIENCE {
        let receipt = deployment
            .context
            .table
            .receipt_summary(&ReceiptKey::new(endpoint.name.clone(), id.to_owned()))
            .await?;
        match receipt.context("the door answered, but the receipt is not in this table")? {
            Receipt {
                state: ReceiptState::Processed,
                ..
            } => return Ok(()),
            Receipt {
                reason: Some(reason),
                ..
            } => bail!("the worker could not apply it: {reason}"),
            _ => tokio::time::sleep(Duration::from_millis(200)).await,
        }
    }
    bail!("it was recorded, but no worker took it within {PROBE_PATIENCE:?}")
}

async fn check_books(checks: &mut Checks, deployment: &Deployment) {
    match status::status(&deployment.context).await {
        Ok(status) if !status.problems.is_empty() => {
            status.problems.into_iter().for_each(|problem| {
                checks.add("books", Err(anyhow::Error::msg(problem.what)), &problem.fix)
            });
        }
        status => checks.add(
            "books",
            status.map(drop),
            "give yourself the policy in infra/iam/operator.json",
        ),
    }
}

async fn check_stack(
    checks: &mut Checks,
    deployment: &Deployment,
    stack: &Stack,
    settings: &Settings,
) {
    let recovery = async {
        require(
            deployment
                .context
                .table
                .has_point_in_time_recovery()
                .await?,
            "it is off",
        )
    };
    checks.add(
        "point-in-time recovery",
        recovery.await,
        "see docs/deploy.md#restore-the-table",
    );
    let heard = async {
        require(
            stack.has_alarm_listener().await?,
            "nobody has a confirmed subscription to the alarm topic",
        )
    };
    checks.add(
        "alarms are heard",
        heard.await,
        "deploy with the parameter AlarmEmail, and follow the link in the e-mail from AWS",
    );

    match stack.alarms().await {
        Ok(alarms) if alarms.iter().any(|alarm| alarm.firing || alarm.muted) => {
            for alarm in alarms.iter().filter(|alarm| alarm.firing) {
                checks.add(
                    &alarm.name,
                    Err(anyhow::anyhow!("it is firing")),
                    &alarm.description,
                );
            }
            for alarm in alarms.iter().filter(|alarm| alarm.muted) {
                checks.add(
                    &alarm.name,
                    Err(anyhow::anyhow!("it is muted")),
                    &format!(
                        "aws cloudwatch enable-alarm-actions --alarm-names {}",
                        alarm.name
                    ),
                );
            }
        }
        alarms => checks.add(
            "alarms",
            alarms.and_then(|alarms| alarms.first().map(drop).context("there are none")),
            "sam deploy",
        ),
    }

    for destination in settings.config.destinations.values() {
        if let Address::EventBus(bus) = &destination.address {
            let fix = format!("create the bus, and deploy with the parameter EventBusName={bus}");
            checks.add(
                &format!("event bus: {}", destination.name),
                stack.check_bus(bus).await,
                &fix,
            );
        }
    }
}
