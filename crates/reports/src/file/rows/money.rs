//! The ledger's rows for a payment, a charge's refunds or a dispute.

use hookbook_books::{MoneyKind, MoneyView, PlanName, TaxShare};
use rusqlite::params;

use super::object::{Object, stored_record};
use crate::Result;
use crate::columns::{Queries, text};

impl Object<'_> {
    /// Returns the plan that the money was for.
    pub(super) fn write_money(&self) -> Result<Option<PlanName>> {
        self.file
            .run("DELETE FROM entries WHERE object = ?", [self.number])?;
        let Some(money) = self.record.money() else {
            return Ok(None);
        };
        let exponent = self.provider.exponent(&money.currency);
        let invoice_number = self.latest(|details| details.invoice_number.as_ref());
        let taxes_refunded = self.tax_share_of(&money)?.within(&money.entries);
        for (entry, tax_refunded) in money.entries.iter().zip(taxes_refunded) {
            self.file.run(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    self.number,
                    entry.at.as_second(),
                    entry.id.as_str(),
                    money.currency.as_str(),
                    exponent.0,
                    entry.amount,
                    entry.tax,
                    tax_refunded,
                    text(money.subscription.as_ref()),
                    invoice_number,
                ],
            )?;
        }
        match money.kind {
            MoneyKind::Payment => self.plan_paid_for(&money),
            MoneyKind::Refund | MoneyKind::Dispute => self.plan_taken_back(&money),
        }
    }

    /// Only a refund takes tax back: as much as the provider says, or else as its payment held.
    fn tax_share_of(&self, money: &MoneyView) -> Result<TaxShare> {
        if money.kind != MoneyKind::Refund {
            return Ok(TaxShare::NONE);
        }
        if let Some(stated) = self.latest(|details| details.tax) {
            return Ok(stated);
        }
        let Some(payment) = &money.payment else {
            return Ok(TaxShare::NONE);
        };
        let payment = stored_record(self.file, &self.endpoint, &payment.into())?.money();
        let comparable = payment.filter(|payment| payment.currency == money.currency);
        Ok(comparable.as_ref().map_or(TaxShare::NONE, TaxShare::of))
    }

    /// Goes by the payment's own items, or else by its subscription or its checkout.
    fn plan_paid_for(&self, payment: &MoneyView) -> Result<Option<PlanName>> {
        let of_items = self.latest(|details| self.policy.highest_plan_of(&details.items));
        if let Some(plan) = of_items.or(self.record.plan_bought(self.policy)) {
            return Ok(Some(plan));
        }
        let endpoint = self.endpoint.as_str();
        let Some(subscription) = &payment.subscription else {
            let sql = "SELECT max(plan) AS plan FROM objects
                       WHERE kind = 'checkout' AND payment = ? AND endpoint = ?";
            return self.select_plan(sql, [payment.id.as_str(), endpoint]);
        };
        let paid_at = payment.entries.first().map(|entry| entry.at.as_second());
        let sql = "SELECT changes.plan FROM objects JOIN changes ON object = number
                   WHERE (endpoint, kind, id) = (?, 'subscription', ?) AND (at <= ? OR place = 0)
                   ORDER BY place DESC LIMIT 1";
        self.select_plan(sql, (endpoint, subscription.as_str(), paid_at))
    }

    fn plan_taken_back(&self, reversal: &MoneyView) -> Result<Option<PlanName>> {
        let sql = "SELECT plan FROM objects WHERE (endpoint, kind, id) = (?, 'payment', ?)";
        self.select_plan(
            sql,
            (self.endpoint.as_str(), text(reversal.payment.as_ref())),
        )
    }

    fn select_plan(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Option<PlanName>> {
        let plan = self
            .file
            .find(sql, parameters, |row| row.optional_id("plan"))?;
        Ok(plan.flatten())
    }
}
