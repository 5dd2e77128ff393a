//! `hookbook send`

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_config::{Endpoint, Slot};
use hookbook_engine::Settings;
use hookbook_engine::inert::printable;
use hookbook_verify::{Secret, SignError, Signed, well_formed};
use http::{HeaderName, HeaderValue, StatusCode};
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::Value;

use crate::arguments;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::text_file::read_text;

/// Sign a file as the endpoint's provider would, and deliver it
#[derive(Args)]
#[command(after_help = "Examples:
  hookbook send payments examples/events/paid.json --times 3
  hookbook send github push.json --header 'X-GitHub-Event: push'")]
pub(crate) struct Send {
    /// The endpoint's name
    endpoint: EndpointName,
    /// The event: JSON, or a form where the scheme takes one
    file: PathBuf,
    /// Deliver it this many times
    #[arg(long, default_value_t = 1, value_name = "N")]
    times: u32,
    /// Sign it as of this many seconds ago
    #[arg(
        long,
        default_value_t = 0,
        value_name = "SECONDS",
        allow_negative_numbers = true
    )]
    age: i32,
    /// Sign it with a wrong secret
    #[arg(long)]
    forge: bool,
    /// Change the body after signing it
    #[arg(long)]
    tamper: bool,
    /// The event id, where it travels in a header [default: the body's `id`, else the file's name]
    #[arg(long)]
    id: Option<String>,
    /// Add a header
    #[arg(long = "header", value_name = "'NAME: VALUE'", value_parser = arguments::header)]
    headers: Vec<(HeaderName, HeaderValue)>,
}

impl Send {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let body = read_text(&self.file)?;
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let settings = deployment.engine.settings().await?;
        let endpoint = settings.config.endpoint(&self.endpoint)?;
        let url = format!("{}{}", deployment.url()?, endpoint.path);
        ensure!(
            !(self.tamper && endpoint.scheme.sends_token()),
            "this scheme signs nothing, so the receiver would take the changed body for a true one"
        );
        let secret = self.secret(&settings, endpoint)?;
        deployment.confirm(&format!(
            "deliver {} to `{}` as if the provider had",
            self.file.display(),
            self.endpoint
        ))?;

        let id = self.event_id(&body);
        let signed_url = endpoint.public_url.as_ref().unwrap_or(&url);
        let signed_at = deployment.engine.now() - SignedDuration::from_secs(self.age.into());
        let mut signed =
            endpoint
                .scheme
                .sign(&[secret], signed_url, &id, body.as_bytes(), signed_at)?;
        signed.headers.extend(self.headers);
        if self.tamper {
            tamper(&mut signed.body)?;
        }

        let mut answers = Vec::new();
        for _ in 0..self.times {
            answers.push(post(&url, signed.clone()).await?);
        }
        let lines: Vec<_> = answers.iter().map(Answer::to_string).collect();
        options.show(&answers, || lines.join("\n"))?;
        Ok(Finding::problem_if(!answers.iter().all(Answer::is_success)))
    }

    fn secret(&self, settings: &Settings, endpoint: &Endpoint) -> Result<Secret> {
        let scheme = &endpoint.scheme;
        if self.forge {
            return Ok(scheme.generate_secret()?);
        }
        let slot = Slot::Signing(self.endpoint.clone());
        let held = settings.secrets.get(&slot);
        if let Some(secret) = held.iter().find(|secret| scheme.can_sign_with(secret)) {
            return Ok(secret.clone());
        }
        match held.first() {
            None => bail!(
                "no signing secret is stored, and {} is not set",
                slot.variable()
            ),
            Some(key) if scheme.public_key_of(key).is_some() => bail!(
                "a public key cannot sign; to send events of your own, add a private key beside \
                 it with `hookbook secret add {slot} --generate`, and remove it afterwards, since \
                 whoever holds it can sign too"
            ),
            Some(_) => bail!(SignError::Key),
        }
    }

    fn event_id(&self, body: &str) -> String {
        if let Some(id) = &self.id {
            return id.clone();
        }
        let event: Value = serde_json::from_str(&well_formed(body)).unwrap_or_default();
        match event["id"].as_str() {
            Some(id) => id.into(),
            None => self
                .file
                .file_stem()
                .unwrap_or_default()
                .display()
                .to_string(),
        }
    }
}

/// Changes a digit. That is one of the amount if there is any, since Adyen signs only some fields.
fn tamper(body: &mut Vec<u8>) -> Result<()> {
    const AMOUNT: &[u8] = b"amount";
    ensure!(!body.is_empty(), "an empty file cannot be tampered with");
    let start = body
        .windows(AMOUNT.len())
        .position(|window| window == AMOUNT)
        .unwrap_or(0);
    match body[start..].iter_mut().find(|byte| byte.is_ascii_digit()) {
        Some(digit) => *digit = if *digit == b'1' { b'2' } else { b'1' },
        None => body.push(b' '),
    }
    Ok(())
}

/// What the receiver answered.
#[derive(Serialize)]
pub(super) struct Answer {
    status: u16,
    body: String,
}

/// Posts a request to `url`, whichever URL it was signed for. It keeps the query that was signed.
pub(super) async fn post(url: &str, signed: Signed) -> Result<Answer> {
    let url = match signed.url.split_once('?') {
        Some((_, query)) => format!("{url}?{query}"),
        None => url.into(),
    };
    let client = hookbook_providers::http_client()?;
    let response = client
        .post(url)
        .headers(signed.headers)
        .body(signed.body)
        .send()
        .await?;
    Ok(Answer {
        status: response.status().as_u16(),
        body: response.text().await?,
    })
}

impl Answer {
    pub(super) fn is_success(&self) -> bool {
        self.status < 300
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let status = StatusCode::from_u16(self.status).ok();
        let reason = status
            .and_then(|status| status.canonical_reason())
            .unwrap_or_default();
        let line = format!("{} {reason} {}", self.status, printable(&self.body));
        formatter.write_str(line.trim_end())
    }
}
