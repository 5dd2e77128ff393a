//! The table's shape, for emulators. template.yaml declares the same, and a test holds the two together.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, GlobalSecondaryIndex, KeySchemaElement, KeyType,
    PointInTimeRecoveryStatus, Projection, ProjectionType, ScalarAttributeType,
    TimeToLiveSpecification,
};

use super::Table;
use crate::Result;

pub(super) const LISTS: &str = "lists";
pub(super) const TIMELINE: &str = "timeline";
pub(super) const EXPIRES: &str = "expires";

impl Table {
    /// A restored table starts without it.
    pub async fn has_point_in_time_recovery(&self) -> Result<bool> {
        let backups = self
            .client
            .describe_continuous_backups()
            .table_name(&self.name)
            .send()
            .await?;
        let recovery = backups
            .continuous_backups_description
            .and_then(|backups| backups.point_in_time_recovery_description);
        Ok(
            recovery.and_then(|recovery| recovery.point_in_time_recovery_status)
                == Some(PointInTimeRecoveryStatus::Enabled),
        )
    }

    pub async fn create_if_absent(&self) -> Result<()> {
        if self
            .client
            .list_tables()
            .send()
            .await?
            .table_names()
            .contains(&self.name)
        {
            return Ok(());
        }
        let mut create = self
            .client
            .create_table()
            .table_name(&self.name)
            .billing_mode(BillingMode::PayPerRequest);
        for (name, kind) in [
            ("pk", "S"),
            ("sk", "S"),
            ("l", "S"),
            ("w", "N"),
            ("sj", "S"),
            ("r", "N"),
        ] {
            let definition = AttributeDefinition::builder().attribute_name(name);
            create = create.attribute_definitions(
                definition
                    .attribute_type(ScalarAttributeType::from(kind))
                    .build()?,
            );
        }
        (create.set_key_schema(Some(keys("pk", "sk")?)))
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

/// What is projected never changes, so it costs no write beyond the one that adds the item to the index.
fn index(
    name: &str,
    keys: Vec<KeySchemaElement>,
    projected: &[&str],
) -> Result<GlobalSecondaryIndex> {
    let projection = Projection::builder().projection_type(ProjectionType::Include);
    let projection = projection
        .set_non_key_attributes(Some(projected.iter().map(|&name| name.into()).collect()))
        .build();
    Ok(GlobalSecondaryIndex::builder()
        .index_name(name)
        .set_key_schema(Some(keys))
        .projection(projection)
        .build()?)
}
