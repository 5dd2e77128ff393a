//! Measures one receiver. It runs behind the Lambda Runtime API, and calls a stand-in for AWS.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hookbook_local::Function;
use reqwest::Certificate;
use tempfile::TempDir;
use tokio::time::sleep;

use super::stand_in::StandIn;
use crate::binaries::{cpu_ms, offline_command, peak_megabytes};
use crate::events::{Delivery, Renewal, T0};
use crate::{median_ms, time_ms};

pub(super) const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const COLD_STARTS: usize = 9;
/// This is enough for Node's compiler to have done its work.
const WARM_UP: usize = 500;
const SAMPLES: usize = 500;
const BARE_PUT_BYTES: usize = 1500;
/// Two of these outlast a copy of the settings.
const OVER_HALF_A_MINUTE: Duration = Duration::from_secs(32);

pub(super) struct Receiver {
    pub(super) name: &'static str,
    pub(super) program: PathBuf,
    pub(super) arguments: &'static [&'static str],
}

pub(super) struct Figures {
    pub(super) cold_start_ms: f64,
    pub(super) reply_ms: f64,
    pub(super) cpu_ms: f64,
    pub(super) peak_megabytes: f64,
    pub(super) calls_if_forged: f64,
}

/// Whether the template's schedule reaches a copy of the receiver.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refresh {
    Reaches,
    Misses,
}

/// A stand-in for AWS, and the files that make a receiver trust it.
pub(super) struct Rig {
    aws: StandIn,
    own_authority: PathBuf,
    all_authorities: PathBuf,
    _scratch: TempDir,
}

impl Rig {
    pub(super) async fn start(delay: Duration) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let aws = StandIn::start(delay).await?;
        let own_authority = scratch.path().join("own.pem");
        fs::write(&own_authority, &aws.authority)?;
        // Each receiver loads the machine's whole list of authorities, as it would on Lambda.
        let all_authorities = scratch.path().join("all.pem");
        let of_machine = fs::read_to_string("/etc/ssl/certs/ca-certificates.crt")?;
        fs::write(&all_authorities, of_machine + &aws.authority)?;
        Ok(Self {
            aws,
            own_authority,
            all_authorities,
            _scratch: scratch,
        })
    }

    fn command(&self, receiver: &Receiver) -> Command {
        let mut command = offline_command(&receiver.program, &self.aws.url);
        command
            .args(receiver.arguments)
            .current_dir(Path::new(ROOT).join("tests/bench/peers"))
            .stderr(Stdio::null())
            .env("HOOKBOOK_QUEUE_URL", format!("{}/0/queue", self.aws.url))
            .env("SSL_CERT_FILE", &self.all_authorities)
            .env("AWS_CA_BUNDLE", &self.all_authorities)
            .env("NODE_EXTRA_CA_CERTS", &self.own_authority);
        command
    }

    async fn cold_start_ms(&self, receiver: &Receiver) -> Result<f64> {
        let mut samples = Vec::new();
        for _ in 0..COLD_STARTS {
            let delivery = Delivery::genuine(&new_body())?;
            let began = Instant::now();
            let mut function = Function::start(&mut self.command(receiver)).await?;
            let replied = delivery.hand_to(&mut function).await?;
            samples.push(replied - began);
        }
        Ok(median_ms(samples))
    }

    pub(super) async fn figures_of(&self, receiver: &Receiver) -> Result<Figures> {
        let cold_start_ms = self.cold_start_ms(receiver).await?;
        let mut function = Function::start(&mut self.command(receiver)).await?;
        for _ in 0..WARM_UP {
            Delivery::genuine(&new_body())?
                .hand_to(&mut function)
                .await?;
        }

        let cpu_before = cpu_ms(&function)?;
        let mut samples = Vec::new();
        for _ in 0..SAMPLES {
            let delivery = Delivery::genuine(&new_body())?;
            let began = Instant::now();
            let replied = delivery.hand_to(&mut function).await?;
            samples.push(replied - began);
        }
        let cpu_used = cpu_ms(&function)? - cpu_before;
        let peak_megabytes = peak_megabytes(function.process_id())?;

        // The first forgery of a minute is noted after its reply, and the second waits for that.
        for _ in 0..2 {
            Delivery::forged(&new_body())?
                .hand_to(&mut function)
                .await?;
        }
        let began = Instant::now();
        Delivery::forged(&new_body())?
            .hand_to(&mut function)
            .await?;
        Ok(Figures {
            cold_start_ms,
            reply_ms: median_ms(samples),
            cpu_ms: cpu_used / SAMPLES as f64,
            peak_megabytes,
            calls_if_forged: self.aws.calls(began..Instant::now()) as f64,
        })
    }

    /// Counts the calls that a reply waits for, when the last delivery is over a minute ago.
    pub(super) async fn calls_after_a_quiet_minute(
        &self,
        receiver: &Receiver,
        refresh: Refresh,
    ) -> Result<f64> {
        let mut function = Function::start(&mut self.command(receiver)).await?;
        Delivery::genuine(&new_body())?
            .hand_to(&mut function)
            .await?;
        sleep(OVER_HALF_A_MINUTE).await;
        if refresh == Refresh::Reaches {
            function.invoke(refresh_event()?.into()).await?;
        }
        sleep(OVER_HALF_A_MINUTE).await;

        let delivery = Delivery::genuine(&new_body())?;
        let began = Instant::now();
        let replied = delivery.hand_to(&mut function).await?;
        Ok(self.aws.calls(began..replied) as f64)
    }

    /// Times an HTTPS request of a put's size on an open connection, with no SDK or Runtime API.
    pub(super) async fn bare_put_ms(&self) -> Result<f64> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([Certificate::from_pem(self.aws.authority.as_bytes())?])
            .build()?;
        let put = async || {
            let request = client.post(&self.aws.url).body("x".repeat(BARE_PUT_BYTES));
            Ok(request.send().await?.bytes().await?)
        };
        time_ms(SAMPLES, put).await
    }
}

pub(super) fn new_body() -> String {
    Renewal::new(fastrand::u64(..), T0).invoice_paid
}

/// Returns the event that the template's schedule sends to the receiver.
fn refresh_event() -> Result<&'static str> {
    let (_, rest) = include_str!("../../../template.yaml")
        .split_once("Input: '")
        .context("the template has no refresh")?;
    Ok(rest.split('\'').next().unwrap_or_default())
}
