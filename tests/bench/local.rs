//! `hookbook dev` under load, and how cost and latency grow with the table, the body and the range.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use aws_sdk_dynamodb::types::AttributeValue;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::{Embedded, Ports};
use hookbook_functions::pipeline::{Bookkeeper, Try};
use hookbook_functions::{api, receiver};
use hookbook_store::sdk_for_loopback;
use serde_json::Value;
use tokio::sync::watch;

use crate::cost::{Used, metered, renew};
use crate::events::{MONTH, SECRET, T0, renewal, settings, signed};
use crate::{median, table};

struct Dev(Child);

impl Drop for Dev {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) async fn dev_under_load() -> Result<()> {
    let home = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookbook"));
    command
        .args(["dev", "--listen", "127.0.0.1:0"])
        .current_dir(&home)
        .env("HOOKBOOK_SECRET_STRIPE", SECRET)
        .stdout(Stdio::piped());
    let mut dev = Dev(command.spawn()?);
    let mut lines = BufReader::new(dev.0.stdout.take().context("no output")?)
        .lines()
        .map_while(Result::ok);
    lines
        .find(|line| line.starts_with("Console: "))
        .context("dev did not start")?;
    // Asking the table what still waits would take its time from the work that is measured.
    let (count, mut processed) = watch::channel(0);
    std::thread::spawn(move || {
        lines
            .filter(|line| line.contains(" processed "))
            .for_each(|_| count.send_modify(|count| *count += 1));
    });
    let instance: Value =
        serde_json::from_slice(&std::fs::read(home.path().join(".hookbook/instance.json"))?)?;
    let (url, ports) = (
        format!(
            "{}/webhooks/stripe",
            instance["url"].as_str().context("no URL")?
        ),
        serde_json::from_value::<Ports>(instance["ports"].clone())?,
    );
    let client = hookbook_providers::http_client()?;
    let post = async |signed: hookbook_verify::Signed| {
        anyhow::Ok(
            client
                .post(&url)
                .headers(signed.headers)
                .body(signed.body)
                .send()
                .await?
                .error_for_status()
                .map(drop)?,
        )
    };

    let dynamodb = aws_sdk_dynamodb::Client::new(&sdk_for_loopback(ports.table));
    let (mut replies, mut puts) = (Vec::new(), Vec::new());
    for round in 0..15 {
        let events = (0..20)
            .map(|n| signed(&renewal(round * 20 + n, T0)[1]))
            .collect::<Result<Vec<_>>>()?;
        let began = Instant::now();
        try_join_all(events.iter().cycle().take(100).cloned().map(post)).await?;
        replies.push(began.elapsed());
        processed
            .wait_for(|&count| count >= (round + 1) * 20)
            .await?;
        // The messages of the copies are still being drained.
        tokio::time::sleep(Duration::from_millis(500)).await;

        let put = async |n: u64| {
            let item = [
                ("pk", format!("bare#{round}#{}", n % 20)),
                ("sk", "-".into()),
                ("b", "x".repeat(900)),
            ]
            .map(|(name, text)| (name.into(), AttributeValue::S(text)));
            let sent = dynamodb
                .put_item()
                .table_name("hookbook")
                .set_item(Some(item.into()))
                .condition_expression("attribute_not_exists(pk)")
                .send()
                .await;
            anyhow::Ok(sent.is_ok())
        };
        let began = Instant::now();
        try_join_all((0..100).map(put)).await?;
        puts.push(began.elapsed());
    }

    // The backlog is kept small, so this is the rate of the whole pipeline and not of the door.
    let (began, before) = (Instant::now(), *processed.borrow());
    let bodies = (1000..)
        .flat_map(|customer| renewal(customer, T0))
        .zip(before..);
    stream::iter(bodies.take_while(|_| began.elapsed() < Duration::from_secs(60)))
        .map(Ok)
        .try_for_each_concurrent(8, async |(body, sent)| {
            processed
                .clone()
                .wait_for(|&count| count + 300 > sent)
                .await?;
            post(signed(&body)?).await
        })
        .await?;
    let rate = (*processed.borrow() - before) as f64 / began.elapsed().as_secs_f64();
    let rows = [
        (
            "slowest of 100 replies (20 events, 5 times at once), ms",
            median(replies),
        ),
        ("slowest of the same 100 bare puts, ms", median(puts)),
        ("events a second, recorded and applied, for a minute", rate),
    ];
    table(
        &["hookbook dev", ""],
        rows.map(|(name, figure)| vec![name.into(), format!("{figure:.1}")]),
    );
    Ok(())
}

/// The median, in milliseconds.
async fn time(samples: usize, work: impl AsyncFn() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..samples {
        let began = Instant::now();
        work().await?;
        times.push(began.elapsed());
    }
    Ok(median(times))
}

/// Through the door and the worker's step, with no queue between.
async fn store(keeper: &Bookkeeper<'_>, body: &str) -> Result<()> {
    let (reply, _unsent) = receiver::receive(keeper.context, &signed(body)?.request()?).await;
    ensure!(reply.status() == 200, "{}", reply.body());
    let id = body.split('"').nth(3).context("the id comes first")?;
    Ok(keeper
        .apply(
            &hookbook_store::ReceiptKey::new("stripe".into(), id.into()),
            Try::Normal,
        )
        .await
        .map(drop)?)
}

pub(crate) async fn growth() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let embedded = Embedded::start(Some(&folder.path().join("table.db"))).await?;
    let context = embedded.ports.context(settings(""), Arc::new(|_| ()));
    let (keeper, (counted, used, _proxy)) = (
        Bookkeeper::open(&context).await?,
        metered(&embedded.ports, "").await?,
    );
    let get = async |path: &str| {
        let request = http::Request::get(path)
            .header("authorization", format!("Bearer {SECRET}"))
            .body(())?;
        time(201, async || {
            Some(api::respond(&context, &request).await)
                .filter(|reply| reply.status() == 200)
                .map(drop)
                .context("not 200")
        })
        .await
    };
    let subscription =
        serde_json::from_str::<Value>(&renewal(0, T0)[0])?["data"]["object"]["id"].take();
    let paths = [
        &format!(
            "/api/subscriptions/{}",
            subscription.as_str().unwrap_or_default()
        ),
        "/api/revenue?from=2026-01-01&to=2026-01-31",
        "/api/revenue?from=2026-01-01&to=2028-12-31",
    ];

    // 1,100 customers renew on a day of their own, so that money moves on each day of three years.
    let (mut rows, mut stored) = (Vec::new(), 0);
    for (events, probes) in [(10_000, 5000..5020), (100_000, 6000..6020)] {
        let renewals = stream::iter(stored / 3..events / 3).map(|n: u64| {
            Ok(renewal(
                n % 1100,
                T0 + (n % 1100).cast_signed() * 86_400 + n.cast_signed(),
            ))
        });
        renewals
            .try_for_each_concurrent(16, async |events| {
                stream::iter(&events)
                    .map(Ok)
                    .try_for_each(|body| store(&keeper, body))
                    .await
            })
            .await?;
        stored = events;
        for start in [T0, T0 + MONTH] {
            *used.lock().expect("no holder panics") = Used::default();
            renew(&embedded, &counted, &used, probes.clone(), start, 10).await?;
        }
        let Used {
            write_units,
            read_units,
            ..
        } = used.lock().expect("no holder panics").clone();
        let figures = [
            write_units / 60.0,
            read_units / 60.0,
            get(paths[0]).await?,
            get(paths[1]).await?,
            get(paths[2]).await?,
        ];
        rows.push(
            [events.to_string()]
                .into_iter()
                .chain(figures.map(|figure| format!("{figure:.2}")))
                .collect(),
        );
    }
    table(
        &[
            "stored events",
            "write units",
            "read units",
            "subscription, ms",
            "a month's revenue, ms",
            "three years', ms",
        ],
        rows,
    );

    let (mut rows, counting) = (Vec::new(), Bookkeeper::open(&counted).await?);
    for kibibytes in [64, 256, 1024, 4096] {
        let text: String = (0..kibibytes * 1024 - 64)
            .map(|_| fastrand::alphanumeric())
            .collect();
        let body = || format!(r#"{{"id":"evt_{}","text":"{text}"}}"#, fastrand::u64(..));
        *used.lock().expect("no holder panics") = Used::default();
        store(&counting, &body()).await?;
        let units = used.lock().expect("no holder panics").write_units;
        let took = time(3, async || store(&keeper, &body()).await).await?;
        rows.push(vec![
            kibibytes.to_string(),
            format!("{units:.0}"),
            format!("{took:.0}"),
        ]);
    }
    table(
        &[
            "body of random text, KiB",
            "write units",
            "recorded and applied, ms",
        ],
        rows,
    );
    Ok(())
}
