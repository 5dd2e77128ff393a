//! The table's shape, for emulators. template.yaml declares the same, and a test holds the two
//! together.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType,
    PointInTimeRecoveryStatus, Projection, ProjectionType, ScalarAttributeType,
    TimeToLiveSpecification,
};

use super::Table;
use crate::Result;

pub(super) const LISTS: &str = "lists";
pub(super) const TIMELINE: &str = "timeline";
/// The attribute that says when DynamoDB may delete an item.
pub(super) const EXPIRES: &str = "expires";

impl Table {
    /// Tells whether the table can be restored to an earlier moment. A table that was itself
    /// restored starts without that.
    pub async fn has_point_in_time_recovery(&self) -> Result<bool> {
        let request = self.client.describe_continuous_backups();
        let output = request.table_name(&self.name).send().await?;
        let status = output
            .continuous_backups_description
            .and_then(|backups| backups.point_in_time_recovery_description)
            .and_then(|recovery| recovery.point_in_time_recovery_status);
        Ok(status == Some(PointInTimeRecoveryStatus::Enabled))
    }

    /// Tells whether the table must be unprotected before it can be deleted.
    pub async fn is_protected(&self) -> Result<bool> {
        let described = self
            .client
            .describe_table()
            .table_name(&self.name)
            .send()
            .await?;
        let is_protected = described
            .table()
            .and_then(|table| table.deletion_protection_enabled());
        Ok(is_protected == Some(true))
    }

    /// Names the account's other tables whose names begin so.
    pub async fn others_named(&self, prefix: &str) -> Result<Vec<String>> {
        let names = self.client.list_tables().into_paginator().items();
        let mut names = names.send().try_collect().await?;
        names.retain(|name| name.starts_with(prefix) && *name != self.name);
        Ok(names)
    }

    /// Creates the table with its indexes, unless it is there.
    pub async fn create_if_absent(&self) -> Result<()> {
        let tables = self.client.list_tables().send().await?;
        if tables.table_names().contains(&self.name) {
            return Ok(());
        }

        self.client
            .create_table()
            .table_name(&self.name)
            .billing_mode(BillingMode::PayPerRequest)
            .attribute_definitions(attribute("pk", ScalarAttributeType::S)?)
            .attribute_definitions(attribute("sk", ScalarAttributeType::S)?)
            .attribute_definitions(attribute("l", ScalarAttributeType::S)?)
            .attribute_definitions(attribute("w", ScalarAttributeType::N)?)
            .attribute_definitions(attribute("sj", ScalarAttributeType::S)?)
            .attribute_definitions(attribute("r", ScalarAttributeType::N)?)
            .set_key_schema(Some(keys("pk", "sk")?))
            .global_secondary_indexes(index(LISTS, keys("l", "w")?, &["t", "c", "r", "o"])?)
            .global_secondary_indexes(index(TIMELINE, keys("sj", "r")?, &["c"])?)
            .send()
            .await?;

        let expiry = TimeToLiveSpecification::builder()
            .attribute_name(EXPIRES)
            .enabled(true)
            .build()?;
        self.client
            .update_time_to_live()
            .table_name(&self.name)
            .time_to_live_specification(expiry)
            .send()
            .await?;
        Ok(())
    }
}

fn attribute(name: &str, kind: ScalarAttributeType) -> Result<AttributeDefinition> {
    let definition = AttributeDefinition::builder().attribute_name(name);
    Ok(definition.attribute_type(kind).build()?)
}

fn keys(partition: &str, sort: &str) -> Result<Vec<KeySchemaElement>> {
    let key = |name, role| {
        KeySchemaElement::builder()
            .attribute_name(name)
            .key_type(role)
            .build()
    };
    Ok(vec![
        key(partition, KeyType::Hash)?,
        key(sort, KeyType::Range)?,
    ])
}

/// Describes an index. What is projected never changes, so it costs no write beyond the one that
/// adds the entry.
fn index(
    name: &str,
    keys: Vec<KeySchemaElement>,
    projected: &[&str],
) -> Result<GlobalSecondaryIndex> {
    let mut projection = Projection::builder().projection_type(ProjectionType::Include);
    for &attribute in projected {
        projection = projection.non_key_attributes(attribute);
    }
    let index = GlobalSecondaryIndex::builder()
        .index_name(name)
        .set_key_schema(Some(keys))
        .projection(projection.build());
    Ok(index.build()?)
}
