//! `hookbook customer`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::Access;
use hookbook_console::text::{Field, access_fields, money, mrr_of, or_dash, plan_of};
use hookbook_engine::query;
use hookbook_reports::{LedgerEntry, Person, Subscription, Zone};
use serde::Serialize;

use super::{InZone, Reports, exit_of};
use crate::cli::{Exit, Options};
use crate::commands::access;
use crate::output::{field_list, print_json, print_line, table, table_or};

/// So many movements of money leave room for the rest on one screen.
const LATEST_ENTRIES: usize = 10;

const EXAMPLES: &str = "\
Examples:
  hookbook customer ada@example.com
  hookbook customer A1B2C3D4-0007";

/// Find a person, and show their access, subscriptions and money
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Customer {
    /// An e-mail address, a name, a reference, an invoice number, or the id of a customer, subscription, invoice, payment, charge or checkout
    query: String,
    /// Show all of their money, and not only the latest
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    zone: InZone,
}

#[derive(Serialize)]
struct Match {
    #[serde(flatten)]
    person: Person,
    /// Without a reference, the app cannot ask for any.
    access: Option<Access>,
}

impl Customer {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let reports = Reports::open(options, self.zone).await?;
        let answer = reports.ask(|file| file.find_persons(&self.query)).await?;
        let mut matches = Vec::new();
        for person in answer.value {
            let access = match person.identity.reference.clone() {
                Some(reference) => Some(query::access(reports.engine(), reference, None).await?),
                None => None,
            };
            matches.push(Match { person, access });
        }

        if options.json {
            print_json(&matches)?;
        } else {
            let shown = if self.all { usize::MAX } else { LATEST_ENTRIES };
            for (place, found) in matches.iter().enumerate() {
                if matches.len() > 1 {
                    print_line(format!("== Match {} of {} ==", place + 1, matches.len()))?;
                }
                print_line(describe(&reports, found, shown).await?)?;
            }
        }
        if matches.is_empty() {
            eprintln!("Nobody has this e-mail address, reference, id or invoice number.");
            return Ok(Exit::Problem);
        }
        Ok(exit_of(&answer.freshness))
    }
}

async fn describe(reports: &Reports, found: &Match, entries_shown: usize) -> Result<String> {
    let person = &found.person;
    let mut fields = identity(person);
    let mut tables = Vec::new();
    match &found.access {
        Some(access) => {
            fields.extend(access_fields(reports.engine(), access, &Zone::UTC).await?);
            tables.push(access::sources(access));
        }
        None => fields.push(Field::new(
            "reference",
            "none, so the app cannot ask for their access",
        )),
    }
    for ((currency, exponent), sum) in person.net_paid() {
        fields.push(Field::new("paid, net", money(sum, exponent, currency)));
    }
    if !person.subscriptions.is_empty() {
        tables.push(subscriptions(reports, &person.subscriptions));
    }
    tables.push(latest_entries(reports, &person.entries, entries_shown));
    Ok(format!(
        "{}\n\n{}\n",
        field_list(fields),
        tables.join("\n\n")
    ))
}

fn identity(person: &Person) -> Vec<Field> {
    let mut fields = vec![
        Field::new("name", or_dash(person.identity.name.as_ref())),
        Field::new("e-mail", or_dash(person.identity.email.as_ref())),
    ];
    for customer in &person.customers {
        let mut text = format!("{} at {}", customer.id, customer.endpoint);
        if let Some(email) = person.other_address_of(customer) {
            text += &format!(", as {email}");
        }
        fields.push(Field::new("customer", text));
    }
    fields
}

fn subscriptions(reports: &Reports, subscriptions: &[Subscription]) -> String {
    let header = [
        "subscription",
        "status",
        "plan",
        "mrr",
        "started",
        "paid through",
        "cancels",
    ];
    let row = |one: &Subscription| {
        [
            one.id.to_string(),
            one.status.to_string(),
            plan_of(one),
            mrr_of(one),
            reports.day(one.started),
            reports.day(one.paid_through),
            reports.day(one.cancel_at),
        ]
    };
    table(header, subscriptions.iter().map(row))
}

fn latest_entries(reports: &Reports, entries: &[LedgerEntry], shown: usize) -> String {
    let header = [
        "day",
        "money",
        "amount",
        "id",
        "invoice",
        "takes back",
        "plan",
    ];
    let row = |entry: &LedgerEntry| {
        [
            reports.day(Some(entry.at)),
            entry.kind.to_string(),
            money(entry.amount, entry.exponent, &entry.currency),
            entry.id.to_string(),
            or_dash(entry.invoice_number.as_ref()),
            or_dash(entry.payment.as_ref()),
            or_dash(entry.plan.as_ref()),
        ]
    };
    let newest_first = entries.iter().rev().take(shown);
    let mut text = table_or(header, newest_first.map(row), "No money has moved.");
    if entries.len() > shown {
        text += &format!(
            "\nThere are {} more; add --all to see them.",
            entries.len() - shown
        );
    }
    text
}
