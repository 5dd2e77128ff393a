//! Writes, with or without a condition, alone or in a transaction.

use std::time::Duration;

use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::operation::update_item::UpdateItemError;
use aws_sdk_dynamodb::types::{
    AttributeValue, CancellationReason, ConditionCheck, Delete, Put,
    ReturnValuesOnConditionCheckFailure, TransactWriteItem, Update,
};
use tokio::time::sleep;

use super::item::{Attributes, Item, number};
use super::{ItemKey, Table};
use crate::{Result, StoreError};

const MAX_COLLISIONS: u64 = 16;

/// Returns how long to wait after losing this many races in a row. It is random, so that two writers
/// do not meet again.
pub fn wait_after_losing(races: u64) -> Duration {
    Duration::from_millis(fastrand::u64(..=4 * races * races))
}

/// What must hold of an item for a write to happen.
pub(super) struct Condition {
    expression: &'static str,
    /// DynamoDB refuses an empty map here.
    values: Option<Attributes>,
}

impl Condition {
    pub(super) fn new(expression: &'static str) -> Self {
        Self {
            expression,
            values: None,
        }
    }

    /// Holds if no item has the key.
    pub(super) fn is_absent() -> Self {
        Self::new("attribute_not_exists(pk)")
    }

    /// Holds if nobody has written the item since it was read with this `rev`, or with none.
    pub(super) fn has_revision(revision: Option<u64>) -> Self {
        match revision {
            Some(revision) => Self::new("rev = :read").with(":read", number(revision)),
            None => Self::new("attribute_not_exists(rev)"),
        }
    }

    /// Gives a placeholder in the expression its value.
    pub(super) fn with(mut self, placeholder: &str, value: AttributeValue) -> Self {
        self.values
            .get_or_insert_default()
            .insert(placeholder.into(), value);
        self
    }
}

/// How a conditional write came out.
pub(super) enum WriteOutcome {
    Written,
    /// The condition failed. A put outside a transaction also learns what is there.
    Refused(Option<Item>),
    /// Other transactions held the items of the writes at these places. The same writes may succeed
    /// next time.
    Collided(Vec<usize>),
}

impl WriteOutcome {
    pub(super) fn is_written(&self) -> bool {
        matches!(self, Self::Written)
    }

    /// Returns `None` if a transaction was canceled for a reason that is neither of ours.
    fn of_cancellation(reasons: &[CancellationReason]) -> Option<Self> {
        const CONTENTION: [&str; 3] = [
            "TransactionConflict",
            "ThrottlingError",
            "ProvisionedThroughputExceeded",
        ];

        let mut held = Vec::new();
        for (place, reason) in reasons.iter().enumerate() {
            match reason.code() {
                Some("ConditionalCheckFailed") => return Some(Self::Refused(None)),
                Some(code) if CONTENTION.contains(&code) => held.push(place),
                _ => {}
            }
        }
        (!held.is_empty()).then_some(Self::Collided(held))
    }
}

impl Table {
    pub(super) async fn put(&self, item: Item) -> Result<()> {
        let request = self.client.put_item().table_name(&self.name);
        request.set_item(Some(item.0)).send().await?;
        Ok(())
    }

    pub(super) async fn delete(&self, key: &ItemKey) -> Result<()> {
        let request = self.client.delete_item().table_name(&self.name);
        request.set_key(Some(key.to_attributes())).send().await?;
        Ok(())
    }

    /// Returns false if the condition fails, or if a transaction holds the item.
    pub(super) async fn delete_if(&self, key: &ItemKey, condition: Condition) -> Result<bool> {
        let request = self
            .client
            .delete_item()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values);
        let Err(error) = request.send().await else {
            return Ok(true);
        };
        match error.as_service_error() {
            Some(
                DeleteItemError::ConditionalCheckFailedException(_)
                | DeleteItemError::TransactionConflictException(_),
            ) => Ok(false),
            _ => Err(error.into()),
        }
    }

    /// Returns false if the condition fails, or if a transaction holds the item. The condition also
    /// holds the update's values.
    pub(super) async fn update_if(
        &self,
        key: &ItemKey,
        expression: &str,
        condition: Condition,
    ) -> Result<bool> {
        let request = self
            .client
            .update_item()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .update_expression(expression)
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values);
        let Err(error) = request.send().await else {
            return Ok(true);
        };
        match error.as_service_error() {
            Some(
                UpdateItemError::ConditionalCheckFailedException(_)
                | UpdateItemError::TransactionConflictException(_),
            ) => Ok(false),
            _ => Err(error.into()),
        }
    }

    pub(super) async fn put_if(&self, item: Item, condition: Condition) -> Result<WriteOutcome> {
        self.put_alone(self.conditional_put(item, condition)?).await
    }

    /// Makes all the writes, or none. A transaction costs double, so a lone put goes without one.
    pub(super) async fn write_together(
        &self,
        mut writes: Vec<TransactWriteItem>,
    ) -> Result<WriteOutcome> {
        if let [only] = writes.as_mut_slice()
            && let Some(put) = only.put.take()
        {
            return self.put_alone(put).await;
        }
        self.transact(writes).await
    }

    /// Sends a transaction, and again for as long as it only collides. Returns false if one of its
    /// conditions fails.
    pub(super) async fn transact_patiently(&self, writes: Vec<TransactWriteItem>) -> Result<bool> {
        for collisions in 1..=MAX_COLLISIONS {
            match self.transact(writes.clone()).await? {
                WriteOutcome::Written => return Ok(true),
                WriteOutcome::Refused(_) => return Ok(false),
                WriteOutcome::Collided(_) => sleep(wait_after_losing(collisions)).await,
            }
        }
        Err(StoreError::Call(
            "other transactions kept holding an item".into(),
        ))
    }

    async fn put_alone(&self, put: Put) -> Result<WriteOutcome> {
        let request = self
            .client
            .put_item()
            .table_name(put.table_name)
            .set_item(Some(put.item))
            .set_condition_expression(put.condition_expression)
            .set_expression_attribute_values(put.expression_attribute_values)
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let Err(error) = request.send().await else {
            return Ok(WriteOutcome::Written);
        };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failure)) => {
                Ok(WriteOutcome::Refused(failure.item.clone().map(Item)))
            }
            Some(PutItemError::TransactionConflictException(_)) => {
                Ok(WriteOutcome::Collided(vec![0]))
            }
            _ => Err(error.into()),
        }
    }

    /// The SDK gives each transaction a token, so its retry after a lost reply is not done twice.
    async fn transact(&self, writes: Vec<TransactWriteItem>) -> Result<WriteOutcome> {
        let request = self.client.transact_write_items();
        let Err(error) = request.set_transact_items(Some(writes)).send().await else {
            return Ok(WriteOutcome::Written);
        };
        if let Some(TransactWriteItemsError::TransactionCanceledException(canceled)) =
            error.as_service_error()
            && let Some(outcome) = WriteOutcome::of_cancellation(canceled.cancellation_reasons())
        {
            return Ok(outcome);
        }
        Err(error.into())
    }

    fn conditional_put(&self, item: Item, condition: Condition) -> Result<Put> {
        let put = Put::builder()
            .table_name(&self.name)
            .set_item(Some(item.0))
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values);
        Ok(put.build()?)
    }

    /// Describes a conditional put, for a transaction.
    pub(super) fn transact_put_if(
        &self,
        item: Item,
        condition: Condition,
    ) -> Result<TransactWriteItem> {
        let put = self.conditional_put(item, condition)?;
        Ok(TransactWriteItem::builder().put(put).build())
    }

    /// Describes a put, for a transaction.
    pub(super) fn transact_put(&self, item: Item) -> Result<TransactWriteItem> {
        let put = Put::builder()
            .table_name(&self.name)
            .set_item(Some(item.0))
            .build()?;
        Ok(TransactWriteItem::builder().put(put).build())
    }

    /// Describes an update, for a transaction. The condition also holds the update's values.
    pub(super) fn transact_update(
        &self,
        key: &ItemKey,
        expression: &str,
        condition: Condition,
    ) -> Result<TransactWriteItem> {
        let update = Update::builder()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .update_expression(expression)
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values)
            .build()?;
        Ok(TransactWriteItem::builder().update(update).build())
    }

    /// Describes a delete, for a transaction.
    pub(super) fn transact_delete(&self, key: &ItemKey) -> Result<TransactWriteItem> {
        let delete = Delete::builder()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .build()?;
        Ok(TransactWriteItem::builder().delete(delete).build())
    }

    /// Describes a condition on an item that a transaction does not write.
    pub(super) fn transact_check(
        &self,
        key: &ItemKey,
        condition: Condition,
    ) -> Result<TransactWriteItem> {
        let check = ConditionCheck::builder()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values)
            .build()?;
        Ok(TransactWriteItem::builder().condition_check(check).build())
    }
}
