//! Hookbook's own small format, for senders that are not a billing provider.

use crate::Unreadable;
use crate::field::{Field, Result};
use crate::read::Reader;
use hookbook_books::ledger::{Links, Paid, Payment, Refund, Refunds};
use hookbook_books::merge::{Greatest, Least, Stamp};
use hookbook_books::subscription::Claim;
use hookbook_books::{Kind, Reading, Record, Status, Subscription};

type Read = fn(&mut Reading, &Stamp, &Field) -> Result<()>;

pub(crate) fn event(reader: &mut Reader, event: &Field) -> Result<()> {
    let data = event.at("data");
    reader.mentions(Kind::Customer, &data.at("customer"));
    reader.mentions(Kind::Subscription, &data.at("subscription"));
    reader.mentions(Kind::Payment, &data.at("invoice"));
    let (read, shape): (Read, _) =
        match event.at("type").word().trim().to_ascii_lowercase().as_str() {
            "invoice.paid" => (paid, r#"{"invoice":"in_1","amount":900}"#),
            "customer.subscription.deleted" => (deleted, r#"{"subscription":"sub_1"}"#),
            "invoice.refunded" => (refunded, r#"{"refund":"re_1","amount":400}"#),
            _ => return Ok(()),
        };
    let stamp = event.at("created").time().map(|at| reader.stamp(at, false));
    stamp
        .and_then(|stamp| read(&mut reader.reading, &stamp, &data))
        .map_err(|fault| {
            Unreadable(format!(
                r#"{fault}. The least shape is {{"created":1767225600,"data":{shape}}}"#
            ))
        })
}

fn paid(reading: &mut Reading, stamp: &Stamp, data: &Field) -> Result<()> {
    let paid = Paid {
        amount: data.at("amount").amount()?,
        tax: 0,
        currency: currency(data)?,
        at: stamp.at,
    };
    let paid_through = data.at("paidThrough").optional_time()?.map(Greatest);
    let links = crate::read::links_to(&data.at("subscription"), &data.at("customer"))?;
    if let Some(Least(id)) = &links.subscription {
        let active = Subscription::claimed(Claim::stand_in(stamp, Status::Active));
        reading.add(
            id,
            Record::Subscription(Subscription {
                paid_through,
                customer: links.customer.clone(),
                ..active
            }),
        );
    }
    reading.add(
        &data.at("invoice").id()?,
        Record::Payment(Payment::new(stamp, paid, links)),
    );
    Ok(())
}

fn deleted(reading: &mut Reading, stamp: &Stamp, data: &Field) -> Result<()> {
    let canceled = Subscription::claimed(Claim::stand_in(stamp, Status::Canceled));
    let customer = data.at("customer").id().ok().map(Least);
    reading.add(
        &data.at("subscription").id()?,
        Record::Subscription(Subscription {
            customer,
            ..canceled
        }),
    );
    Ok(())
}

fn refunded(reading: &mut Reading, stamp: &Stamp, data: &Field) -> Result<()> {
    let id = data.at("refund").id()?;
    let links = Links {
        payment: data.at("invoice").optional_id()?.map(Least),
        ..Links::default()
    };
    let mut refunds = Refunds::new(stamp, currency(data)?, links);
    refunds.refunds.insert(
        id.clone(),
        Refund::new(stamp, data.at("amount").amount()?, stamp.at, true, false),
    );
    reading.add(&id, Record::Refund(refunds));
    Ok(())
}

fn currency(data: &Field) -> Result<String> {
    Ok(data
        .at("currency")
        .optional(Field::currency)?
        .unwrap_or_else(|| "usd".into()))
}
