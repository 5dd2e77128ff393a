//! Holds template.yaml against the code, and checks what no emulator enforces.

mod alarms;
mod deployer;
mod queues;
mod release;
mod roles;
mod table;

pub(crate) use roles::api_attributes;
use serde_json::{Value, json};

use crate::support::read_text;

/// Returns the template as JSON, in which `!Ref X` is `{"!Ref": "X"}`.
pub(crate) fn template() -> Value {
    read_yaml("template.yaml")
}

fn read_yaml(path: &str) -> Value {
    let yaml: serde_norway::Value = serde_norway::from_str(&read_text(path)).unwrap();
    json!(yaml)
}

fn properties(name: &str) -> Value {
    template()["Resources"][name]["Properties"].take()
}

/// Returns the properties of each resource of this type.
fn of_type(kind: &str) -> Vec<Value> {
    template()["Resources"]
        .as_object()
        .unwrap()
        .values()
        .filter(|resource| resource["Type"] == kind)
        .map(|resource| resource["Properties"].clone())
        .collect()
}

/// Returns the strings of a list, without their `!Sub`. Anything but a list has none.
fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(|item| item.get("!Sub").unwrap_or(item).as_str().unwrap())
        .collect()
}
