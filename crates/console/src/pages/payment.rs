//! One payment, refund or dispute, with all else that moved the same payment's money.

use hookbook_books::{MoneyKind, RecordKind};
use hookbook_reports::Payment;
use maud::html;

use super::payments;
use crate::links;
use crate::trouble::{Result, Trouble};
use crate::view::story::Teller;
use crate::view::{Detail, Page, Section, badge, details, pager, uncounted};
use crate::visit::Visit;

pub(crate) async fn page(visit: &Visit) -> Result {
    let kind: Option<MoneyKind> = visit.params.parsed("kind", "payment, refund or dispute")?;
    let kind = kind.map_or(RecordKind::Payment, RecordKind::from);
    let key = visit.params.record_key(kind)?;
    let window = visit.params.window("page")?;
    let asked = key.clone();
    let Some(payment) = visit.ask(move |file| file.payment(&asked, window)).await? else {
        let why = format!(
            "The books of {} have no {kind} with the id {}.",
            key.endpoint, key.object.id
        );
        return Err(Trouble::not_found("No such payment", why));
    };
    let Payment {
        record,
        owner,
        plan,
        entries,
        story,
    } = payment;

    let own_entry = entries.iter().find(|entry| entry.object == key.object.id);
    let invoice_number = own_entry.and_then(|entry| entry.invoice_number.as_deref());
    let subscription = record
        .subscription_id()
        .map(|id| links::to_subscription(&key.endpoint, &id));
    let facts = [
        Some(Detail::new("customer", links::to_person(&owner))),
        Some(Detail::new("id", html! { span .id { (key.object.id) } })),
        Some(Detail::new("endpoint", key.endpoint.as_str())),
        Detail::if_any("subscription", subscription),
        Detail::if_any("plan", plan.map(String::from)),
    ];
    let settings = visit.settings().await?;
    let teller = Teller::new(&settings.config, &visit.zone);
    let content = html! {
        (details(facts.into_iter().flatten()))
        h2 { "Money" }
        (payments::table_of(&entries, &visit.zone))
        h2 { "Timeline" }
        (teller.timeline(&story))
        (pager(visit, "page", window, story.has_more))
        (uncounted(visit))
    };
    let is_unpaid = own_entry.is_none() && record.failed_payment().is_some();
    let state = if is_unpaid {
        badge("unpaid")
    } else {
        badge(kind)
    };
    let title = match own_entry {
        // Refunds are kept together, under their charge.
        Some(entry) if entry.id != entry.object && kind == RecordKind::Refund => {
            format!("Refunds of {}", entry.object)
        }
        _ => invoice_number.unwrap_or(key.object.id.as_str()).into(),
    };
    Ok(Page::new(Section::Payments, title, content).beside_title(state))
}
