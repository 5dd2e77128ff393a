//! The table that runs locally is the one that the template deploys.

use std::collections::BTreeSet;

use aws_sdk_dynamodb::types::KeySchemaElement;
use serde_json::{Value, json};

use super::{properties, template};
use crate::support::{Rig, array};

/// Writes a key schema as the template does.
fn key_schema(keys: &[KeySchemaElement]) -> Value {
    keys.iter()
        .map(|key| json!({"AttributeName": key.attribute_name, "KeyType": key.key_type.as_str()}))
        .collect()
}

#[tokio::test]
async fn the_local_table_is_the_templates() {
    let rig = Rig::new("").await;
    let table = rig
        .dynamodb()
        .describe_table()
        .table_name(&rig.table_name)
        .send()
        .await
        .unwrap()
        .table
        .unwrap();
    let declared = properties("Table");
    assert_eq!(key_schema(table.key_schema()), declared["KeySchema"]);

    let mut attributes = BTreeSet::new();
    for attribute in table.attribute_definitions() {
        let name = attribute.attribute_name();
        let kind = attribute.attribute_type().as_str();
        attributes.insert(json!({"AttributeName": name, "AttributeType": kind}).to_string());
    }
    let declared_attributes = array(&declared["AttributeDefinitions"])
        .iter()
        .map(Value::to_string)
        .collect();
    assert_eq!(attributes, declared_attributes);

    let indexes = table.global_secondary_indexes();
    let declared_indexes = array(&declared["GlobalSecondaryIndexes"]);
    assert_eq!(indexes.len(), declared_indexes.len());
    for wanted in declared_indexes {
        let name = wanted["IndexName"].as_str();
        let index = indexes
            .iter()
            .find(|index| index.index_name() == name)
            .unwrap();
        assert_eq!(key_schema(index.key_schema()), wanted["KeySchema"]);
        let projected = json!(index.projection().unwrap().non_key_attributes);
        assert_eq!(projected, wanted["Projection"]["NonKeyAttributes"]);
    }

    assert_eq!(template()["Resources"]["Table"]["DeletionPolicy"], "Retain");
    assert_eq!(
        declared["PointInTimeRecoverySpecification"],
        json!({"PointInTimeRecoveryEnabled": true})
    );
}
