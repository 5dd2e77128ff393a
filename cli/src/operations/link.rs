//! Gives customers the app's own user ids, from a CSV as a spreadsheet saves it.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};
use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::LookupKey;
use hookbook_functions::Context;
use hookbook_functions::pipeline::Bookkeeper;
use hookbook_providers::{Document, Source};
use hookbook_store::Receipt;
use serde_json::json;

/// References by customer. A title, empty rows and other columns are passed over.
pub(crate) fn parse(text: &str) -> Result<BTreeMap<String, String>> {
    // The separator is whichever makes a header appear.
    for separator in [b',', b';', b'\t', b'|'] {
        let mut builder = ReaderBuilder::new();
        let mut rows = builder
            .has_headers(false)
            .flexible(true)
            .trim(Trim::All)
            .delimiter(separator)
            .from_reader(text.as_bytes())
            .into_records();
        if let Some(header) = rows
            .by_ref()
            .map_while(Result::ok)
            .find_map(|row| Header::of(&row))
        {
            return rows.try_fold(BTreeMap::new(), |links, row| header.add(links, &row?));
        }
    }
    bail!("no row has the column names `customer` and `reference`")
}

struct Header {
    customer: usize,
    reference: usize,
    width: usize,
}

impl Header {
    fn of(row: &StringRecord) -> Option<Self> {
        let column = |name: &str| {
            row.iter().position(|cell| {
                unquoted(cell)
                    .to_lowercase()
                    .trim_end_matches("id")
                    .trim_end_matches([' ', '_'])
                    == name
            })
        };
        Some(Self {
            customer: column("customer")?,
            reference: column("reference")?,
            width: row.len(),
        })
    }

    fn add(
        &self,
        mut links: BTreeMap<String, String>,
        row: &StringRecord,
    ) -> Result<BTreeMap<String, String>> {
        let line = row.position().map_or(0, csv::Position::line);
        if row.iter().all(str::is_empty) || Self::of(row).is_some() {
            return Ok(links);
        }
        let [customer, reference] = [self.customer, self.reference]
            .map(|column| unquoted(row.get(column).unwrap_or_default()));
        ensure!(
            row.iter().skip(self.width).all(str::is_empty),
            "line {line} has more cells than the header"
        );
        ensure!(
            !customer.is_empty() && !reference.is_empty(),
            "line {line} needs both a customer and a reference"
        );
        ensure!(
            !customer.contains(char::is_whitespace),
            "line {line}: {customer:?} is not a customer id"
        );
        let is_rounded = reference.to_uppercase().contains("E+")
            && reference.replace(',', ".").parse::<f64>().is_ok();
        ensure!(
            !is_rounded,
            "line {line}: a spreadsheet has rounded the reference to {reference}; format the column as text"
        );
        if let Some(other) = links
            .insert(customer.into(), reference.into())
            .filter(|other| other != reference)
        {
            bail!(
                "line {line} gives {customer:?} the reference {reference:?}, but an earlier line gives it {other:?}"
            );
        }
        Ok(links)
    }
}

/// Quotes that follow a space are not CSV's, and so are still there.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'))
        .unwrap_or(cell)
        .trim()
}

/// Each link is a receipt, so a rebuild keeps it. None is stored unless all can be.
/// Returns the customers that have no subscription here, since many of those mean a wrong endpoint or column.
pub(crate) async fn link(
    context: &Context,
    endpoint: &hookbook_books::EndpointName,
    links: &BTreeMap<String, String>,
) -> Result<Vec<String>> {
    let keeper = Bookkeeper::open(context).await?;
    keeper.settings.config.endpoint(endpoint)?;
    let rules = keeper
        .rules(endpoint)
        .await?
        .filter(|rules| rules.format != "none")
        .context("this endpoint keeps no books")?;
    let mut receipts = Vec::new();
    for (customer, reference) in links {
        let json = json!({"customer": customer, "reference": reference}).to_string();
        hookbook_providers::provider_of(&rules.format)?
            .read(
                &rules,
                &Document {
                    id: customer,
                    json: &json,
                    source: Source::Link {
                        given: context.now(),
                    },
                },
            )
            .with_context(|| format!("{customer:.40}"))?;
        receipts.push((customer, json));
    }
    let keeper = &keeper;
    let takes = stream::iter(receipts).map(|(customer, json)| async move {
        keeper
            .take(
                Receipt::linked(endpoint, customer, context.now()),
                json.as_bytes(),
            )
            .await?;
        let pointer = LookupKey::Customer(customer.clone());
        anyhow::Ok(
            context
                .table
                .look_up(endpoint, &pointer)
                .await?
                .is_empty()
                .then_some(customer.clone()),
        )
    });
    Ok(takes
        .buffered(8)
        .try_collect::<Vec<_>>()
        .await?
        .into_iter()
        .flatten()
        .collect())
}
