//! The ledger: each movement of money.

use std::io::Write;

use hookbook_books::{
    Currency, CustomerId, EndpointName, Exponent, MoneyKind, ObjectId, PaymentId, PlanName,
    Reference, SubscriptionId,
};
use hookbook_engine::inert::cell;
use hookbook_engine::query::Selection;
use rusqlite::Params;
use serde::Serialize;

use crate::columns::{Queries, Row, json, text};
use crate::{Owned, Page, PersonKey, Result, Snapshot, Window, Zone};

const CSV_COLUMNS: [&str; 18] = [
    "day",
    "time",
    "endpoint",
    "kind",
    "id",
    "object",
    "currency",
    "amount",
    "tax",
    "amount_decimal",
    "payment",
    "subscription",
    "customer",
    "reference",
    "tax_refunded",
    "plan",
    "invoice_number",
    "timestamp",
];

const SELECT: &str = "
    SELECT at, endpoint, kind, id, object, invoice_number, currency, exponent, amount, tax,
           tax_refunded, payment, subscription, plan, person, reference, customer
    FROM ledger";
const IN_ORDER: &str = "ORDER BY at, endpoint, kind, id, object, amount";
const MATCHES: &str = "at >= ? AND at < ? AND endpoint = coalesce(?, endpoint)
    AND kind = coalesce(?, kind) AND currency = coalesce(?, currency)";

/// Which of the ledger's entries are meant. By default that is all of them.
#[derive(Default)]
pub struct LedgerFilter {
    /// Their days and their endpoint.
    pub selection: Selection,
    /// Only payments, only refunds or only disputes.
    pub kind: Option<MoneyKind>,
    /// Only those in this currency.
    pub currency: Option<Currency>,
}

impl LedgerFilter {
    /// Returns the values for [`MATCHES`].
    fn parameters(&self, zone: &Zone) -> Result<impl Params> {
        let span = zone.span_of(&self.selection)?;
        let endpoint = text(self.selection.endpoint.as_ref());
        Ok((
            span.start,
            span.end,
            endpoint,
            text(self.kind),
            text(self.currency.as_ref()),
        ))
    }
}

impl From<Selection> for LedgerFilter {
    fn from(selection: Selection) -> Self {
        Self {
            selection,
            ..Self::default()
        }
    }
}

/// One movement of money. Amounts are minor units.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LedgerEntry {
    /// Unix seconds.
    pub at: i64,
    /// Whose books it is in.
    pub endpoint: EndpointName,
    /// Why the money moved.
    pub kind: MoneyKind,
    /// The invoice, refund or dispute that moved it.
    pub id: ObjectId,
    /// What it is grouped under, which for a refund is its charge.
    pub object: ObjectId,
    /// The number that the customer sees on a payment's invoice.
    pub invoice_number: Option<String>,
    /// The currency of the amounts.
    pub currency: Currency,
    /// How many of their digits are minor units.
    pub exponent: Exponent,
    /// The effect on net revenue, which is negative when money leaves.
    pub amount: i64,
    /// The tax within a payment.
    pub tax: i64,
    /// The tax that a refund took back.
    pub tax_refunded: i64,
    /// The payment that a refund or dispute takes back.
    pub payment: Option<PaymentId>,
    /// The subscription that the money was for.
    pub subscription: Option<SubscriptionId>,
    /// The highest plan that it was for.
    pub plan: Option<PlanName>,
    /// Whom it counts under.
    #[serde(skip)]
    pub person: PersonKey,
    /// The app's own id for the user who paid.
    pub reference: Option<Reference>,
    /// The customer who paid.
    pub customer: Option<CustomerId>,
}

impl Snapshot {
    /// Writes the entries that match as CSV, in order of time.
    pub fn write_ledger(&self, filter: &LedgerFilter, out: impl Write) -> Result<()> {
        let sql = format!("{SELECT} WHERE {MATCHES} {IN_ORDER}");
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(CSV_COLUMNS)?;
        let write = |row: &Row| -> Result<()> {
            Ok(csv.write_record(LedgerEntry::read(row)?.cells(&self.zone))?)
        };
        self.file
            .for_each(&sql, filter.parameters(&self.zone)?, write)?;
        Ok(csv.flush().map_err(csv::Error::from)?)
    }

    /// Lists the entries that match, from the latest.
    pub fn ledger(
        &self,
        filter: &LedgerFilter,
        window: Window,
    ) -> Result<Page<Owned<LedgerEntry>>> {
        let limit = window.clause();
        let sql = format!("{SELECT} WHERE {MATCHES} ORDER BY at DESC, id, object {limit}");
        let parameters = filter.parameters(&self.zone)?;
        let entries = self.file.select(&sql, parameters, LedgerEntry::read)?;
        self.with_owners(window.page(entries), |entry| &entry.person)
    }

    pub(crate) fn entries_of(&self, person: &PersonKey) -> Result<Vec<LedgerEntry>> {
        let sql = format!("{SELECT} WHERE person = ? {IN_ORDER}");
        Ok(self
            .file
            .select(&sql, [person.as_str()], LedgerEntry::read)?)
    }

    pub(crate) fn entries_of_objects(&self, numbers: &[i64]) -> Result<Vec<LedgerEntry>> {
        let sql = format!(
            "{SELECT} WHERE (endpoint, kind, object) IN
                 (SELECT endpoint, kind, id FROM objects WHERE number IN (SELECT value FROM json_each(?)))
             {IN_ORDER}"
        );
        Ok(self
            .file
            .select(&sql, [json(&numbers)], LedgerEntry::read)?)
    }
}

impl LedgerEntry {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            at: row.get("at")?,
            endpoint: row.id("endpoint")?,
            kind: row.word("kind")?,
            id: row.id("id")?,
            object: row.id("object")?,
            invoice_number: row.get("invoice_number")?,
            currency: row.id("currency")?,
            exponent: Exponent(row.get("exponent")?),
            amount: row.get("amount")?,
            tax: row.get("tax")?,
            tax_refunded: row.get("tax_refunded")?,
            payment: row.optional_id("payment")?,
            subscription: row.optional_id("subscription")?,
            plan: row.optional_id("plan")?,
            person: row.id("person")?,
            reference: row.optional_id("reference")?,
            customer: row.optional_id("customer")?,
        })
    }

    fn cells(&self, zone: &Zone) -> [String; CSV_COLUMNS.len()] {
        let time = zone.time(self.at);
        [
            time.date().to_string(),
            time.strftime("%T").to_string(),
            cell(self.endpoint.as_str()),
            self.kind.to_string(),
            cell(self.id.as_str()),
            cell(self.object.as_str()),
            self.currency.to_string(),
            self.amount.to_string(),
            self.tax.to_string(),
            self.exponent.format(self.amount),
            cell_or_empty(self.payment.as_ref()),
            cell_or_empty(self.subscription.as_ref()),
            cell_or_empty(self.customer.as_ref()),
            cell_or_empty(self.reference.as_ref()),
            self.tax_refunded.to_string(),
            cell_or_empty(self.plan.as_ref()),
            cell_or_empty(self.invoice_number.as_ref()),
            // With its offset, this tells apart the hour that comes twice when clocks go back.
            time.strftime("%FT%T%:z").to_string(),
        ]
    }
}

fn cell_or_empty(value: Option<impl ToString>) -> String {
    cell(&text(value).unwrap_or_default())
}
