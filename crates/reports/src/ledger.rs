//! The ledger: each movement of money.

use std::io::Write;

use hookbook_books::{
    Currency, CustomerId, EndpointName, Exponent, MoneyKind, ObjectId, PaymentId, PlanName,
    Reference, SubscriptionId,
};
use hookbook_engine::inert::cell;
use hookbook_engine::query::Selection;
use serde::Serialize;

use crate::columns::{Queries, Row, text};
use crate::{Result, Snapshot, Zone};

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
           tax_refunded, payment, subscription, plan, reference, customer
    FROM ledger";
const IN_ORDER: &str = "ORDER BY at, endpoint, kind, id, object, amount";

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
    /// The app's own id for the user who paid.
    pub reference: Option<Reference>,
    /// The customer who paid.
    pub customer: Option<CustomerId>,
}

impl Snapshot {
    /// Writes the entries of the selected days as CSV, in order of time.
    pub fn write_ledger(&self, selection: &Selection, out: impl Write) -> Result<()> {
        let span = self.zone.span_of(selection)?;
        let sql = format!(
            "{SELECT} WHERE at >= ? AND at < ? AND endpoint = coalesce(?, endpoint) {IN_ORDER}"
        );
        let endpoint = text(selection.endpoint.as_ref());

        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(CSV_COLUMNS)?;
        let write = |row: &Row| -> Result<()> {
            Ok(csv.write_record(LedgerEntry::read(row)?.cells(&self.zone))?)
        };
        self.file
            .for_each(&sql, (span.start, span.end, endpoint), write)?;
        Ok(csv.flush().map_err(csv::Error::from)?)
    }

    pub(crate) fn entries_of(&self, person: &str) -> Result<Vec<LedgerEntry>> {
        let sql = format!("{SELECT} WHERE person = ? {IN_ORDER}");
        Ok(self.file.select(&sql, [person], LedgerEntry::read)?)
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
