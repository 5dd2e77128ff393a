//! The release receiver beside a Node peer and a Python peer.
//!
//! Each runs behind the Lambda Runtime API, and calls the same stand-in for AWS.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookbook_local::{Function, gateway_event};
use http::HeaderMap;
use reqwest::Certificate;

use crate::binaries::{cpu_ms, offline_command, peak_megabytes, unpack, zip_of};
use crate::events::{Renewal, STRIPE_PATH, T0, signed};
use crate::stand_in::StandIn;
use crate::{median_ms, print_table, time_ms};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const COLD_STARTS: usize = 9;
/// This is enough for Node's compiler to have done its work.
const WARM_UP: usize = 500;
const SAMPLES: usize = 500;
const BARE_PUT_BYTES: usize = 1500;

struct Receiver {
    name: &'static str,
    program: PathBuf,
    arguments: &'static [&'static str],
}

pub(crate) async fn measure() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let receivers = [
        Receiver {
            name: "Hookbook",
            program: unpack("receiver", scratch.path())?,
            arguments: &[],
        },
        Receiver {
            name: "Node",
            program: "node".into(),
            arguments: &["peer.js"],
        },
        Receiver {
            name: "Python",
            program: Path::new(ROOT).join("target/tools/peer/bin/python"),
            arguments: &["-m", "awslambdaric", "peer.handler"],
        },
    ];

    let mut rows = Vec::new();
    for delay_ms in [0, 5] {
        let bench = Bench::start(Duration::from_millis(delay_ms), scratch.path()).await?;
        let delay = format!("{delay_ms} ms");
        let bare_put = format!("{:.2}", bench.bare_put_ms().await?);
        rows.push(vec![delay.clone(), "one bare put".into(), bare_put]);
        for receiver in &receivers {
            let cold_start_ms = bench.cold_start_ms(receiver).await?;
            let warm = bench.warm_figures(receiver).await?;
            rows.push(vec![
                delay.clone(),
                receiver.name.into(),
                format!("{:.2}", warm.reply_ms),
                format!("{:.2}", warm.cpu_ms),
                format!("{cold_start_ms:.0}"),
                format!("{:.1}", warm.peak_megabytes),
                warm.calls_if_forged.to_string(),
            ]);
        }
    }
    let header = [
        "delay a call",
        "receiver",
        "warm p50, ms",
        "CPU, ms",
        "cold start, ms",
        "memory, MB",
        "calls if forged",
    ];
    print_table(&header, rows);

    let zip_megabytes = fs::metadata(zip_of("receiver"))?.len() as f64 / 1e6;
    let event_bytes = new_body().len();
    println!("\nThe receiver's zip has {zip_megabytes:.2} MB. The event has {event_bytes} bytes.");
    Ok(())
}

struct WarmFigures {
    reply_ms: f64,
    cpu_ms: f64,
    peak_megabytes: f64,
    calls_if_forged: usize,
}

/// A stand-in for AWS, and the files that make a receiver trust it.
struct Bench {
    aws: StandIn,
    own_authority: PathBuf,
    all_authorities: PathBuf,
}

impl Bench {
    async fn start(delay: Duration, scratch: &Path) -> Result<Self> {
        let aws = StandIn::start(delay).await?;
        let own_authority = scratch.join("own.pem");
        fs::write(&own_authority, &aws.authority)?;
        // Each receiver loads the machine's whole list of authorities, as it would on Lambda.
        let all_authorities = scratch.join("all.pem");
        let of_machine = fs::read_to_string("/etc/ssl/certs/ca-certificates.crt")?;
        fs::write(&all_authorities, of_machine + &aws.authority)?;
        Ok(Self {
            aws,
            own_authority,
            all_authorities,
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
            let delivery = Delivery::genuine()?;
            let began = Instant::now();
            let mut function = Function::start(&mut self.command(receiver)).await?;
            let replied = delivery.hand_to(&mut function).await?;
            samples.push(replied - began);
        }
        Ok(median_ms(samples))
    }

    async fn warm_figures(&self, receiver: &Receiver) -> Result<WarmFigures> {
        let mut function = Function::start(&mut self.command(receiver)).await?;
        for _ in 0..WARM_UP {
            Delivery::genuine()?.hand_to(&mut function).await?;
        }

        let cpu_before = cpu_ms(&function)?;
        let mut samples = Vec::new();
        for _ in 0..SAMPLES {
            let delivery = Delivery::genuine()?;
            let began = Instant::now();
            let replied = delivery.hand_to(&mut function).await?;
            samples.push(replied - began);
        }
        let cpu_used = cpu_ms(&function)? - cpu_before;
        let peak_megabytes = peak_megabytes(function.process_id())?;

        // The first forgery of a minute is noted after its reply, and the second waits for that.
        for _ in 0..2 {
            Delivery::forged()?.hand_to(&mut function).await?;
        }
        let calls_before = self.aws.calls();
        Delivery::forged()?.hand_to(&mut function).await?;
        Ok(WarmFigures {
            reply_ms: median_ms(samples),
            cpu_ms: cpu_used / SAMPLES as f64,
            peak_megabytes,
            calls_if_forged: self.aws.calls() - calls_before,
        })
    }

    /// Times an HTTPS request of a put's size on an open connection, with no SDK or Runtime API.
    async fn bare_put_ms(&self) -> Result<f64> {
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([Certificate::from_pem(self.aws.authority.as_bytes())?])
            .build()?;
        let put = async || {
            let request = client.post(&self.aws.url).body("x".repeat(BARE_PUT_BYTES));
            request.send().await?.bytes().await?;
            Ok(())
        };
        time_ms(SAMPLES, put).await
    }
}

/// An event from the gateway, and the status that it must get.
struct Delivery {
    event: String,
    expected_status: u16,
}

impl Delivery {
    fn genuine() -> Result<Self> {
        let body = new_body();
        Ok(Self {
            event: post_event(&signed(&body)?.headers, &body),
            expected_status: 200,
        })
    }

    fn forged() -> Result<Self> {
        Ok(Self {
            event: post_event(&signed("another body")?.headers, &new_body()),
            expected_status: 401,
        })
    }

    /// Waits until the function has done all its work, and returns the moment of its reply.
    async fn hand_to(self, function: &mut Function) -> Result<Instant> {
        let reply = function.invoke(self.event).await?;
        let replied = Instant::now();
        ensure!(
            reply["statusCode"] == self.expected_status,
            "the reply was {reply}"
        );
        function.settle().await?;
        Ok(replied)
    }
}

fn new_body() -> String {
    Renewal::new(fastrand::u64(..), T0).invoice_paid
}

fn post_event(headers: &HeaderMap, body: &str) -> String {
    let as_base64 = false;
    gateway_event("POST", STRIPE_PATH, headers, body.as_bytes(), as_base64)
}
