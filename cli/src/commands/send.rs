//! `hookbook send`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_verify::well_formed;
use http::{HeaderName, HeaderValue};
use jiff::SignedDuration;
use serde_json::Value;

use crate::arguments;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::sender::{Answer, Sender};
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
    /// Return once the event is applied, and exit with 1 if it failed. Live books refuse this
    #[arg(long)]
    wait: bool,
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
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let body = read_text(&self.file)?;
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let settings = deployment.engine.settings().await?;
        let endpoint = settings.config.endpoint(&self.endpoint)?;
        let sender = Sender::new(&deployment, &settings, endpoint)?;
        if self.wait {
            sender.ensure_books_are_for_tests().await?;
        }
        ensure!(
            !(self.tamper && endpoint.scheme.sends_token()),
            "this scheme signs nothing, so the receiver would take the changed body for a true one"
        );
        let secret = if self.forge {
            endpoint.scheme.generate_secret()?
        } else {
            sender.secret()?
        };
        deployment.confirm(&format!(
            "deliver {} to `{}` as if the provider had",
            self.file.display(),
            self.endpoint
        ))?;

        let id = self.event_id(&body);
        let signed_at = deployment.engine.now() - SignedDuration::from_secs(self.age.into());
        let mut signed = sender.sign(secret, &id, &body, signed_at)?;
        signed.headers.extend(self.headers);
        if self.tamper {
            tamper(&mut signed.body)?;
        }

        let mut answers = Vec::new();
        for _ in 0..self.times {
            let request = signed.clone();
            answers.push(if self.wait {
                sender.post_and_wait(request).await?
            } else {
                sender.post(request).await?
            });
        }
        let lines: Vec<_> = answers.iter().map(Answer::to_string).collect();
        options.show(&answers, || lines.join("\n"))?;
        Ok(Exit::problem_if(!answers.iter().all(Answer::is_success)))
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
