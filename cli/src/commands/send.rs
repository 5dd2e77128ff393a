//! `hookbook send`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookbook_config::Slot;
use hookbook_verify::Signed;
use http::{HeaderName, HeaderValue};
use jiff::SignedDuration;
use serde::Serialize;
use serde_json::Value;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs, read_text};
use crate::operations::secrets;
use crate::output::printable;

/// Sign a file as the endpoint's provider would, and deliver it
#[derive(Args)]
#[command(after_help = "Examples:
  hookbook send payments examples/events/paid.json --times 3
  hookbook send github push.json --header 'X-GitHub-Event: push'")]
pub(crate) struct Send {
    /// The endpoint's name
    endpoint: String,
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
    #[arg(long = "header", value_name = "'NAME: VALUE'", value_parser = super::header)]
    headers: Vec<(HeaderName, HeaderValue)>,
}

#[derive(Serialize)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: String,
}

impl Send {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let (body, deployment) = (
            read_text(&self.file)?,
            Deployment::open(options, Needs::Secrets).await?,
        );
        let settings = deployment.settings().await?;
        let (endpoint, slot) = (
            settings.config.endpoint(&self.endpoint)?,
            Slot::Signing(self.endpoint.clone()),
        );
        let url = format!("{}{}", deployment.url()?, endpoint.path);
        let secret = match self.forge {
            true => secrets::generate(&settings.config, &slot)?,
            false => settings
                .secrets
                .get(&slot)
                .first()
                .cloned()
                .with_context(|| {
                    format!(
                        "no signing secret is stored, and {} is not set",
                        slot.variable()
                    )
                })?,
        };
        deployment.confirm(&format!(
            "deliver {} to `{}` as if the provider had",
            self.file.display(),
            self.endpoint
        ))?;

        let id_in_body = || {
            serde_json::from_str::<Value>(&body).ok()?["id"]
                .as_str()
                .map(Into::into)
        };
        let id = self.id.or_else(id_in_body).unwrap_or_else(|| {
            self.file
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
        let at = deployment.context.now() - SignedDuration::from_secs(self.age.into());
        let mut signed = endpoint.scheme.sign(
            &[secret],
            endpoint.public_url.as_ref().unwrap_or(&url),
            &id,
            body.as_bytes(),
            at,
        )?;
        signed.headers.extend(self.headers);
        if self.tamper {
            tamper(&mut signed.body)?;
        }

        let mut answers = Vec::new();
        for _ in 0..self.times {
            answers.push(post(&url, signed.clone()).await?);
        }
        options.show(&answers, || {
            answers
                .iter()
                .map(Answer::to_string)
                .collect::<Vec<_>>()
                .join("\n")
        })?;
        Ok(Finding::problem_if(
            answers.iter().any(|answer| answer.status >= 300),
        ))
    }
}

/// Posts to `url`, whichever URL the request was signed for.
pub(super) async fn post(url: &str, signed: Signed) -> Result<Answer> {
    let query = signed.url.find('?').map_or("", |at| &signed.url[at..]);
    let request = hookbook_providers::http_client()?
        .post(format!("{url}{query}"))
        .headers(signed.headers)
        .body(signed.body);
    let response = request.send().await?;
    Ok(Answer {
        status: response.status().as_u16(),
        body: response.text().await?,
    })
}

/// Changes a digit: the amount's if there is one, since Adyen signs only some fields.
fn tamper(body: &mut Vec<u8>) -> Result<()> {
    ensure!(!body.is_empty(), "an empty file cannot be tampered with");
    let amount = body
        .windows(6)
        .position(|window| window == b"amount")
        .unwrap_or(0);
    match body[amount..].iter_mut().find(|byte| byte.is_ascii_digit()) {
        Some(digit) => *digit = if *digit == b'1' { b'2' } else { b'1' },
        None => body.push(b' '),
    }
    Ok(())
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let reason = http::StatusCode::from_u16(self.status)
            .ok()
            .and_then(|status| status.canonical_reason());
        write!(
            f,
            "{}",
            format!(
                "{} {} {}",
                self.status,
                reason.unwrap_or_default(),
                printable(&self.body)
            )
            .trim_end()
        )
    }
}
