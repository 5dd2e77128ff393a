//! Conditional writes, alone or in a transaction.

use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{
    AttributeValue, ConditionCheck, Delete, Put, ReturnValuesOnConditionCheckFailure,
    TransactWriteItem,
};

use super::{Item, ItemKey, Table};
use crate::Result;

#[derive(Default)]
pub(super) struct Condition {
    expression: Option<String>,
    values: Option<Item>,
}

impl Condition {
    pub(super) fn new<const N: usize>(
        expression: &str,
        values: [(&str, AttributeValue); N],
    ) -> Self {
        let values = Item::from(values.map(|(name, value)| (name.into(), value)));
        Self {
            expression: Some(expression.into()),
            values: Some(values).filter(|values| !values.is_empty()),
        }
    }
}

pub(super) enum Written {
    Yes,
    /// The condition failed. A single put also learns what is there.
    Refused(Option<Item>),
    /// Another transaction held one of the items. Nothing was written, and the same write may succeed next time.
    Collided,
}

impl Written {
    pub(super) fn happened(&self) -> bool {
        matches!(self, Self::Yes)
    }
}

impl Table {
    pub(super) async fn put(&self, item: Item) -> Result<()> {
        self.client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item))
            .send()
            .await?;
        Ok(())
    }

    pub(super) async fn put_if(&self, item: Item, condition: Condition) -> Result<Written> {
        let put = (self
            .client
            .put_item()
            .table_name(&self.name)
            .set_item(Some(item)))
        .set_condition_expression(condition.expression)
        .set_expression_attribute_values(condition.values)
        .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let Err(error) = put.send().await else {
            return Ok(Written::Yes);
        };
        match error.as_service_error() {
            Some(PutItemError::ConditionalCheckFailedException(failed)) => {
                Ok(Written::Refused(failed.item.clone()))
            }
            Some(PutItemError::TransactionConflictException(_)) => Ok(Written::Collided),
            _ => Err(error.into()),
        }
    }

    /// Puts the item, and with it makes the other writes or none. A transaction costs double, so it is used only
    /// when there are others.
    pub(super) async fn put_with(
        &self,
        item: Item,
        condition: Condition,
        others: Vec<TransactWriteItem>,
    ) -> Result<Written> {
        if others.is_empty() {
            return self.put_if(item, condition).await;
        }
        let writes = std::iter::once(self.putting(item, condition)?)
            .chain(others)
            .collect();
        let Err(error) = self
            .client
            .transact_write_items()
            .set_transact_items(Some(writes))
            .send()
            .await
        else {
            return Ok(Written::Yes);
        };
        let Some(TransactWriteItemsError::TransactionCanceledException(canceled)) =
            error.as_service_error()
        else {
            return Err(error.into());
        };
        let any = |code| {
            canceled
                .cancellation_reasons()
                .iter()
                .any(|reason| reason.code() == Some(code))
        };
        if any("ConditionalCheckFailed") {
            Ok(Written::Refused(None))
        } else if any("TransactionConflict")
            || any("ThrottlingError")
            || any("ProvisionedThroughputExceeded")
        {
            Ok(Written::Collided)
        } else {
            Err(error.into())
        }
    }

    pub(super) fn putting(&self, item: Item, condition: Condition) -> Result<TransactWriteItem> {
        let put = Put::builder().table_name(&self.name).set_item(Some(item));
        let put = put
            .set_condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values);
        Ok(TransactWriteItem::builder().put(put.build()?).build())
    }

    pub(super) fn deleting(&self, key: &ItemKey) -> Result<TransactWriteItem> {
        let delete = Delete::builder()
            .table_name(&self.name)
            .set_key(Some(key.item()));
        Ok(TransactWriteItem::builder().delete(delete.build()?).build())
    }

    pub(super) fn checking(
        &self,
        key: &ItemKey,
        condition: Condition,
    ) -> Result<TransactWriteItem> {
        let check = ConditionCheck::builder()
            .table_name(&self.name)
            .set_key(Some(key.item()));
        let check = check
            .set_condition_expression(condition.expression)
            .set_expression_attribute_values(condition.values);
        Ok(TransactWriteItem::builder()
            .condition_check(check.build()?)
            .build())
    }
}
