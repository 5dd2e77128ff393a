//! How long each of the console's pages takes, with a year of renewals in the books.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result};

use super::{Home, SAMPLES, table};
use crate::dev::Process;
use crate::{print_table, time_ms};

const EVENTS: u64 = 100_000;
const PERSON: &str = "search?id=cus_EXAMPLE";
const PAGES: [&str; 25] = [
    "?from=2026-10&to=2026-12",
    "?from=2026-01&to=2026-12",
    "in/America~Los_Angeles/?from=2026-06&to=2026-06",
    "mrr?to=2026-06&currency=usd",
    "movements?from=2026-01&to=2026-12&currency=usd",
    "trials?from=2026-01&to=2026-12&currency=usd",
    "customers",
    PERSON,
    "search?id=examp",
    "search?id=nothing",
    "subscriptions",
    "subscriptions?status=paused",
    "payments",
    "payments?page=600",
    "payments?from=2026-01-01",
    "payments?kind=dispute",
    "events",
    "events?page=1900",
    "events?state=void",
    "events?type=nothing.*",
    "events?endpoint=inbound",
    "events?customer=cus_EXAMPLE",
    "notices?state=delivered",
    "reconciliation",
    "lab?moves=pdo",
];
/// These are reached by the first such link on the person's page.
const LINKED_PAGES: [&str; 3] = ["subscription?", "payment?", "event?"];

pub(crate) async fn measure() -> Result<()> {
    let home = Home::new()?;
    table::store_renewals(&home.table(), 0..EVENTS / 3).await?;
    home.time_first_load()?;

    let mut console = Process(home.command(&["console"]).stdout(Stdio::piped()).spawn()?);
    let mut line = String::new();
    BufReader::new(console.0.stdout.take().context("no output")?).read_line(&mut line)?;
    let root = line.trim().trim_start_matches("Console: ");

    hookbook_providers::http_client()?;
    let client = reqwest::Client::builder().no_proxy().build()?;
    let get = async |page: &str| {
        let response = client.get(format!("{root}{page}")).send().await?;
        anyhow::Ok(response.error_for_status()?.text().await?)
    };
    let person = get(PERSON).await?;
    let mut pages = Vec::from(PAGES.map(String::from));
    for start in LINKED_PAGES {
        let link = person.split('"').find(|text| text.starts_with(start));
        pages.push(link.context("a link is missing")?.replace("&amp;", "&"));
    }

    let mut rows = Vec::new();
    for page in pages {
        let time = time_ms(SAMPLES, async || get(&page).await.map(drop)).await?;
        rows.push(vec![page, format!("{time:.0}")]);
    }
    print_table(&["page of the console", "100,000 events, ms"], rows);
    Ok(())
}
