//! Compares today's answers with earlier ones.

use serde_json::Value;

use super::array;

/// Asserts that an answer says all that an earlier one did. It may have gained fields.
pub(crate) fn assert_holds(place: &str, answer: &Value, earlier: &Value) {
    match earlier {
        Value::Object(fields) => {
            for (name, earlier) in fields {
                let place = format!("{place}.{name}");
                assert_holds(&place, answer.get(name).expect(&place), earlier);
            }
        }
        Value::Array(items) => {
            assert_eq!(array(answer).len(), items.len(), "{place} is {answer}");
            for (item, earlier) in array(answer).iter().zip(items) {
                assert_holds(place, item, earlier);
            }
        }
        _ => assert_eq!(answer, earlier, "{place}"),
    }
}

/// Masks whatever differs from run to run.
pub(crate) fn mask(value: &mut Value) {
    const VARYING: [&str; 7] = [
        "asOf",
        "version",
        "receivedAt",
        "lastDelivery",
        "lastMatched",
        "timestamp",
        "deliveredAt",
    ];
    match value {
        Value::Object(fields) => {
            let is_notice = fields.contains_key("destination");
            for (name, field) in fields {
                let varies = VARYING.contains(&name.as_str()) || (is_notice && name == "created");
                if varies && !field.is_null() {
                    *field = "…".into();
                } else {
                    mask(field);
                }
            }
        }
        Value::Array(list) => list.iter_mut().for_each(mask),
        Value::String(text) if text.starts_with("msg_") => *text = "msg_…".into(),
        _ => {}
    }
}
