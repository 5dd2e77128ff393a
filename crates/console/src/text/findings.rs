//! Puts a reconciliation's report into words.

use hookbook_books::{EventId, Exponent};
use hookbook_engine::reconcile::{CountsByType, Mode, Reconciliation};
use hookbook_store::ReceiptKey;

use super::{Field, money};

/// One thing that a reconciliation found.
pub struct Discrepancy {
    /// Its kind, in a word or two.
    pub finding: &'static str,
    /// The id of the event, payment or refund.
    pub id: String,
    /// What was done about it, or what to do.
    pub detail: String,
    /// Where to learn more of it.
    pub subject: Subject,
}

/// What the books have of the thing that a finding is about.
pub enum Subject {
    /// An event.
    Event(ReceiptKey),
    /// A payment or a refund.
    Money,
    /// Perhaps nothing.
    Unknown,
}

/// Lists what a reconciliation in this mode found.
pub fn discrepancies(report: &Reconciliation, mode: Mode) -> Vec<Discrepancy> {
    let recorded = match mode {
        Mode::Record => "now recorded",
        Mode::DryRun => "not recorded, since this is a dry run",
    };
    let unknown = "delivered, but unknown to the provider; if it is forged, void it";

    let mut all = Vec::new();
    let mut add = |finding, id: &str, detail: &str, subject| {
        all.push(Discrepancy {
            finding,
            id: id.into(),
            detail: detail.into(),
            subject,
        })
    };
    let event = |id: &EventId| Subject::Event(ReceiptKey::new(report.endpoint.clone(), id.clone()));
    for id in &report.missing {
        add("missing", id.as_str(), recorded, event(id));
    }
    for id in &report.in_flight {
        add("in flight", id.as_str(), recorded, event(id));
    }
    for id in &report.surplus {
        add("surplus", id.as_str(), unknown, event(id));
    }
    for drift in &report.drift {
        let exponent = drift.exponent.unwrap_or(Exponent::iso(&drift.currency));
        let amount = |minor_units| money(minor_units, exponent, &drift.currency);
        let detail = format!(
            "{}: the provider has {}, the books {}",
            drift.kind,
            amount(drift.provider),
            drift.books.map_or("nothing".into(), amount)
        );
        let subject = drift.books.map_or(Subject::Unknown, |_| Subject::Money);
        add("differs", drift.id.as_str(), &detail, subject);
    }
    for skipped in &report.skipped {
        add(
            "skipped",
            skipped.id.as_str(),
            &skipped.why,
            Subject::Unknown,
        );
    }
    all
}

/// Counts and names the events that a reconciliation had no way to check.
pub fn unchecked(report: &Reconciliation) -> Vec<Field> {
    let sorts = [
        ("not sent to this endpoint", &report.not_sent),
        ("never listed by the provider", &report.not_listed),
        ("dated before the period", &report.dated_earlier),
    ];
    let mut fields = Vec::new();
    for (sort, CountsByType(counts)) in sorts {
        let counts: Vec<_> = counts
            .iter()
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        if !counts.is_empty() {
            fields.push(Field::new(sort, counts.join(", ")));
        }
    }
    fields
}
