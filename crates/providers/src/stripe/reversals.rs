//! The Stripe objects that take money back: refunds, a charge's running total, and disputes.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Reader, Seen, intent};
use crate::field::{Field, Result};
use hookbook_books::Record;
use hookbook_books::ledger::{Dispute, Links, Movement, Refund, Refunds};
use hookbook_books::merge::{Greatest, Least, Stamp};

pub(super) fn refund(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let object = &seen.object;
    let mut refunds = Refunds::new(
        &seen.stamp,
        object.at("currency").currency()?,
        links(object, "charge")?,
    );
    refunds
        .refunds
        .insert(object.at("id").id()?, one_refund(&seen.stamp, object)?);
    // A refund of a customer's cash balance has no charge, and stands alone.
    reader.reading.add(
        &object.at("charge").or(object.at("id")).id()?,
        Record::Refund(refunds),
    );
    Ok(())
}

pub(super) fn running_total(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let charge = &seen.object;
    let total = charge.at("amount_refunded");
    // Releasing a hold is shown as a refund, but no money had moved. A total of 0 is news only as a correction.
    let is_news =
        seen.verb == "refunded" || !total.is_absent() && (seen.verb == "updated" || !total.is(0));
    if !is_news || charge.at("captured").is(false) {
        return Ok(());
    }
    let links = Links {
        customer: charge.at("customer").optional_id()?.map(Least),
        ..links(charge, "id")?
    };
    let mut refunds = Refunds::new(&seen.stamp, charge.at("currency").currency()?, links);
    refunds.links.payment = charge.at("invoice").optional_id()?.map(Least);
    refunds
        .totals
        .insert(seen.stamp.at, Greatest(total.amount()?));
    // Before 2022-11-15 a charge held its refunds.
    for refund in charge.at("refunds.data").list()? {
        refunds
            .refunds
            .insert(refund.at("id").id()?, one_refund(&seen.stamp, &refund)?);
    }
    reader
        .reading
        .add(&charge.at("id").id()?, Record::Refund(refunds));
    Ok(())
}

fn one_refund(stamp: &Stamp, refund: &Field) -> Result<Refund> {
    let status = refund.at("status");
    let (sent, dead) = match status.word() {
        "requires_action" => (false, false),
        "pending" | "succeeded" => (true, false),
        "failed" => (true, true),
        // Whether the money had left shows in an earlier event, if there is one.
        "canceled" => (false, true),
        _ => return Err(status.unknown("refund status")),
    };
    Ok(Refund::new(
        stamp,
        refund.at("amount").amount()?,
        refund.at("created").time()?,
        sent,
        dead,
    ))
}

pub(super) fn dispute(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let object = &seen.object;
    let (mut withdrawn, mut reinstated) = (Vec::new(), Vec::new());
    // These are in the settlement currency, so they give only the direction and the day.
    for transaction in object.at("balance_transactions").list()? {
        match transaction.at("amount").integer()? {
            ..0 => withdrawn.push(transaction.at("created").time()?),
            0 => {}
            1.. => reinstated.push(transaction.at("created").time()?),
        }
    }
    match seen.verb {
        "funds_withdrawn" if withdrawn.is_empty() => withdrawn.push(seen.stamp.at),
        "funds_reinstated" if reinstated.is_empty() => reinstated.push(seen.stamp.at),
        _ => {}
    }
    let amount = object.at("amount").amount()?;
    let dispute = Dispute {
        withdrawals: numbered(withdrawn, amount),
        reinstatements: numbered(reinstated, amount),
        ..Dispute::new(
            &seen.stamp,
            object.at("currency").currency()?,
            links(object, "charge")?,
        )
    };
    reader
        .reading
        .add(&object.at("id").id()?, Record::Dispute(dispute));
    Ok(())
}

/// Every event lists all movements so far, so "the second withdrawal" means the same in each.
fn numbered(mut times: Vec<Timestamp>, amount: i64) -> BTreeMap<String, Movement> {
    times.sort_unstable();
    times
        .into_iter()
        .enumerate()
        .map(|(number, at)| (number.to_string(), Least((at, amount))))
        .collect()
}

fn links(object: &Field, charge_field: &str) -> Result<Links> {
    Ok(Links {
        intent: intent(object, charge_field)?.map(Least),
        ..Links::default()
    })
}
