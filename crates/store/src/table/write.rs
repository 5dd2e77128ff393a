//! Writes, with or without a condition, alone or in a transaction.

use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{
    AttributeValue, CancellationReason, ConditionCheck, Delete, Put,
    ReturnValuesOnConditionCheckFailure, TransactWriteItem,
};

use super::item::{Attributes, Item};
use super::{ItemKey, Table};
use crate::Result;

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
    /// Another transaction held one of the items. The same write may succeed next time.
    Collided,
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

        let codes: Vec<_> = reasons
            .iter()
            .filter_map(CancellationReason::code)
            .collect();
        if codes.contains(&"ConditionalCheckFailed") {
            Some(Self::Refused(None))
        } else if codes.iter().any(|code| CONTENTION.contains(code)) {
            Some(Self::Collided)
        } else {
            None
        }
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

    pub(super) async fn put_if(&self, item: Item, condition: Condition) -> Result<WriteOutcome> {
        let request = self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item.0))
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values)
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let Err(error) = request.send().await else {
            return Ok(WriteOutcome::Written);
        };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failure)) => {
                Ok(WriteOutcome::Refused(failure.item.clone().map(Item)))
            }
            Some(PutItemError::TransactionConflictException(_)) => Ok(WriteOutcome::Collided),
            _ => Err(error.into()),
        }
    }

    /// Puts the item and makes the other writes, or does nothing at all. A transaction costs
    /// double, so it is used only when there are other writes.
    pub(super) async fn put_together(
        &self,
        item: Item,
        condition: Condition,
        others: Vec<TransactWriteItem>,
    ) -> Result<WriteOutcome> {
        if others.is_empty() {
            return self.put_if(item, condition).await;
        }
        let put = Put::builder()
            .table_name(&self.name)
            .set_item(Some(item.0))
            .condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values)
            .build()?;
        let mut writes = vec![TransactWriteItem::builder().put(put).build()];
        writes.extend(others);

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

    /// Describes a put, for a transaction.
    pub(super) fn transact_put(&self, item: Item) -> Result<TransactWriteItem> {
        let put = Put::builder()
            .table_name(&self.name)
            .set_item(Some(item.0))
            .build()?;
        Ok(TransactWriteItem::builder().put(put).build())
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
