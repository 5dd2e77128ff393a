//! The release receiver beside a Python and a Node peer, each behind the Runtime API and before the same stand-in.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookbook_local::{Function, gateway_event};

use crate::events::{T0, renewal, signed};
use crate::stand_in::StandIn;
use crate::{median, table};

const COLD_STARTS: usize = 9;
/// Enough for Node's compiler to have done its work.
const WARM_UP: usize = 500;
const SAMPLES: usize = 500;
const ZIP: &str = "target/lambda/receiver/bootstrap.zip";

pub(crate) async fn compare() -> Result<()> {
    let (folder, mut rows) = (tempfile::tempdir()?, Vec::new());
    ensure!(
        Command::new("python3")
            .args(["-m", "zipfile", "-e", ZIP])
            .arg(folder.path())
            .status()?
            .success(),
        "cannot unpack {ZIP}"
    );
    fs::set_permissions(
        folder.path().join("bootstrap"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )?;
    for delay in [0, 5] {
        let aws = StandIn::start(Duration::from_millis(delay)).await?;
        // Each loads the machine's whole list of authorities, as it would on Lambda.
        fs::write(folder.path().join("own.pem"), &aws.authority)?;
        fs::write(
            folder.path().join("all.pem"),
            fs::read_to_string("/etc/ssl/certs/ca-certificates.crt")? + &aws.authority,
        )?;
        rows.push(vec![
            format!("{delay} ms"),
            "one bare put".into(),
            format!("{:.2}", bare_put(&aws).await?),
        ]);
        for name in ["Hookbook", "Node", "Python"] {
            rows.push(
                [
                    vec![format!("{delay} ms"), name.into()],
                    measure(&aws, || command(name, &aws, folder.path())).await?,
                ]
                .concat(),
            );
        }
    }
    table(
        &[
            "delay a call",
            "receiver",
            "warm p50, ms",
            "CPU, ms",
            "cold start, ms",
            "memory, MB",
            "calls if forged",
        ],
        rows,
    );
    println!(
        "\nThe receiver's zip has {:.2} MB. The event has {} bytes.",
        fs::metadata(ZIP)?.len() as f64 / 1e6,
        renewal(0, T0)[1].len()
    );
    Ok(())
}

fn command(name: &str, aws: &StandIn, folder: &Path) -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (program, arguments): (_, &[_]) = match name {
        "Node" => ("node".into(), &["peer.js"]),
        "Python" => (
            root.join("target/tools/peer/bin/python"),
            &["-m", "awslambdaric", "peer.handler"],
        ),
        _ => (folder.join("bootstrap"), &[]),
    };
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(root.join("tests/bench/peers"))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command.envs([
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    command.envs([
        ("AWS_REGION", "us-east-1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_ENDPOINT_URL", &aws.url),
    ]);
    command.envs([
        ("HOOKBOOK_TABLE", "hookbook"),
        ("HOOKBOOK_PARAMETERS", "/bench"),
        ("HOOKBOOK_QUEUE_URL", &format!("{}/0/queue", aws.url)),
    ]);
    command.envs(
        [
            ("SSL_CERT_FILE", "all.pem"),
            ("AWS_CA_BUNDLE", "all.pem"),
            ("NODE_EXTRA_CA_CERTS", "own.pem"),
        ]
        .map(|(name, file)| (name, folder.join(file))),
    );
    command
}

fn event(forged: bool) -> Result<String> {
    let [_, body, _] = renewal(fastrand::u64(..), T0);
    let headers = signed(if forged { "another body" } else { &body })?.headers;
    Ok(gateway_event(
        "POST",
        "/webhooks/stripe",
        &headers,
        body.as_bytes(),
        false,
    ))
}

/// The time from `began` to the reply.
async fn deliver(
    function: &mut Function,
    event: String,
    began: Instant,
    status: u16,
) -> Result<Duration> {
    let reply = function.invoke(event).await?;
    let took = began.elapsed();
    ensure!(reply["statusCode"] == status, "the reply was {reply}");
    function.settle().await.map(|()| took)
}

async fn measure(aws: &StandIn, command: impl Fn() -> Command) -> Result<Vec<String>> {
    let (mut cold, mut warm) = (Vec::new(), Vec::new());
    for _ in 0..COLD_STARTS {
        let (event, began) = (event(false)?, Instant::now());
        cold.push(
            deliver(
                &mut Function::start(&mut command()).await?,
                event,
                began,
                200,
            )
            .await?,
        );
    }

    let (mut function, mut cpu_before) = (Function::start(&mut command()).await?, 0.0);
    for count in 0..WARM_UP + SAMPLES {
        if count == WARM_UP {
            cpu_before = cpu_ms(function.process_id())?;
        }
        warm.push(deliver(&mut function, event(false)?, Instant::now(), 200).await?);
    }
    let cpu = (cpu_ms(function.process_id())? - cpu_before) / SAMPLES as f64;
    let status = fs::read_to_string(format!("/proc/{}/status", function.process_id()))?;
    let peak_kb: f64 = status
        .split_once("VmHWM:")
        .and_then(|(_, rest)| rest.split_whitespace().next())
        .context("no VmHWM")?
        .parse()?;

    let calls = aws.calls.load(SeqCst);
    deliver(&mut function, event(true)?, Instant::now(), 401).await?;
    let figures = [
        format!("{:.2}", median(warm.split_off(WARM_UP))),
        format!("{cpu:.2}"),
        format!("{:.0}", median(cold)),
        format!("{:.1}", peak_kb / 1024.0),
    ];
    Ok(figures
        .into_iter()
        .chain([(aws.calls.load(SeqCst) - calls).to_string()])
        .collect())
}

/// Of all its threads.
fn cpu_ms(process: u32) -> Result<f64> {
    let of_thread = |thread: std::io::Result<fs::DirEntry>| {
        anyhow::Ok(
            fs::read_to_string(thread?.path().join("schedstat"))?
                .split(' ')
                .next()
                .unwrap_or_default()
                .parse::<f64>()?
                / 1e6,
        )
    };
    fs::read_dir(format!("/proc/{process}/task"))?
        .map(of_thread)
        .sum()
}

/// One HTTPS request of a put's size on an open connection, with no SDK and no Runtime API.
async fn bare_put(aws: &StandIn) -> Result<f64> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([reqwest::Certificate::from_pem(aws.authority.as_bytes())?])
        .build()?;
    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        let began = Instant::now();
        client
            .post(&aws.url)
            .body("x".repeat(1500))
            .send()
            .await?
            .bytes()
            .await?;
        samples.push(began.elapsed());
    }
    Ok(median(samples))
}
