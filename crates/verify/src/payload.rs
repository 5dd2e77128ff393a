//! Reads a verified body as JSON, whether it came as JSON or as a form.

use std::borrow::Cow;

use serde_json::value::{RawValue, to_raw_value};

use crate::form::Form;
use crate::{MAX_NESTING, Unusable, json};

/// Returns the JSON that a body stands for.
///
/// A form becomes an object of its fields, sorted by name, in which a repeated name has a list.
/// A form whose only field is `payload`, as GitHub and Slack send, becomes the JSON in that field.
pub fn payload(body: &[u8], is_form: bool) -> Result<Cow<'_, RawValue>, Unusable> {
    if is_form {
        parse_form(body).map(Cow::Owned)
    } else {
        parse_json(body).map(Cow::Borrowed)
    }
}

fn parse_form(body: &[u8]) -> Result<Box<RawValue>, Unusable> {
    let form = Form::parse(body).ok_or(Unusable::NotJson)?;
    if let Some(wrapped) = form.sole_value("payload") {
        return parse_json(wrapped.as_bytes()).map(RawValue::to_owned);
    }
    to_raw_value(&form.into_object()).map_err(|_| Unusable::NotJson)
}

fn parse_json(body: &[u8]) -> Result<&RawValue, Unusable> {
    if json::nests_deeper_than(MAX_NESTING, body) {
        return Err(Unusable::TooDeep);
    }
    serde_json::from_slice(body).map_err(|_| Unusable::NotJson)
}

/// Splits a list of events into the exact text of each.
pub(crate) fn batch(list: &RawValue, limit: usize) -> Result<Vec<&RawValue>, Unusable> {
    // Counting comes first, so that millions of tiny elements are never collected.
    let length = json::list_len(list).ok_or(Unusable::NoBatch)?;
    if length > limit {
        return Err(Unusable::BatchTooLarge(limit));
    }
    serde_json::from_str(list.get()).map_err(|_| Unusable::NoBatch)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form_as_json(form: &str) -> String {
        payload(form.as_bytes(), true).unwrap().get().to_owned()
    }

    #[test]
    fn a_form_becomes_an_object_sorted_by_decoded_name() {
        assert_eq!(
            form_as_json("%7A=a+b&&flag&bad=%FF"),
            r#"{"bad":"�","flag":"","z":"a b"}"#
        );
    }

    #[test]
    fn a_repeated_name_becomes_a_list_in_the_order_sent() {
        assert_eq!(
            form_as_json("a=2&b=0&a=1&a=2"),
            r#"{"a":["2","1","2"],"b":"0"}"#
        );
    }

    #[test]
    fn a_payload_field_is_unwrapped_only_when_it_is_alone() {
        assert_eq!(form_as_json("payload=[1]"), "[1]");
        assert_eq!(form_as_json("payload=1&z=2"), r#"{"payload":"1","z":"2"}"#);
        assert_eq!(
            form_as_json("payload=1&payload=2"),
            r#"{"payload":["1","2"]}"#
        );
    }

    #[test]
    fn a_batch_is_a_list_of_at_most_1000() {
        let full = to_raw_value(&vec![0; 1000]).unwrap();
        assert_eq!(batch(&full, 1000).unwrap().len(), 1000);

        let too_large = to_raw_value(&vec![0; 1001]).unwrap();
        assert_eq!(
            batch(&too_large, 1000).err(),
            Some(Unusable::BatchTooLarge(1000))
        );
        assert_eq!(batch(RawValue::NULL, 1000).err(), Some(Unusable::NoBatch));
    }

    #[test]
    fn json_may_nest_100_levels_and_no_more() {
        let deepest = "[".repeat(100) + &"]".repeat(100);
        assert!(payload(deepest.as_bytes(), false).is_ok());

        let too_deep = format!("[{deepest}]");
        assert_eq!(
            payload(too_deep.as_bytes(), false).err(),
            Some(Unusable::TooDeep)
        );
    }
}
