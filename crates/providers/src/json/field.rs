//! The shapes that a field may have, for use with `#[serde(deserialize_with = "field::…")]`.

use hookbook_books::{Currency, Reference};
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Json;

/// Twelve digits leave room to add nine million amounts without overflow.
const MAX_AMOUNT: i64 = 999_999_999_999;
const MAX_ID_BYTES: usize = 255;
const MAX_TEXT_BYTES: usize = 500;
const MAX_URL_BYTES: usize = 2000;
/// A longer word is not quoted in an error, since it may be something else, and personal.
const MAX_QUOTED_BYTES: usize = 40;

const ID: &str = "a string of 1 to 255 bytes";
const REFERENCE: &str = "a string of 1 to 500 bytes";
const TEXT: &str = "a string of at most 500 bytes";
const COUNT: &str = "a whole number from 0 to 999999999999";
const INTEGER: &str = "a whole number";
const CURRENCY: &str = "a currency code such as \"usd\"";
const AMOUNT: &str = "a whole number of minor units, from 0 to 999999999999";
const SIGNED_AMOUNT: &str = "a whole number of minor units, of at most twelve digits";
const AMOUNT_IN_TEXT: &str =
    "a string that holds a whole number of minor units, from 0 to 999999999999";
const TIME: &str = "Unix seconds or an RFC 3339 time with an offset, from 1970 to 9999";

/// Reads an id, or the id of an object that was expanded in its place.
pub(crate) fn id<'de, D: Deserializer<'de>, T: From<String>>(field: D) -> Result<T, D::Error> {
    required(field, ID, id_in).map(T::from)
}

pub(crate) fn optional_id<'de, D: Deserializer<'de>, T: From<String>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Ok(optional(field, ID, id_in)?.map(T::from))
}

/// Reads the app's own user id, which may be a string or a number.
pub(crate) fn reference<'de, D: Deserializer<'de>>(field: D) -> Result<Reference, D::Error> {
    required(field, REFERENCE, reference_in)
}

pub(crate) fn integer<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    required(field, INTEGER, Json::scalar)
}

pub(crate) fn optional_integer<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<i64>, D::Error> {
    optional(field, INTEGER, Json::scalar)
}

/// Reads minor units that are written as a number.
pub(crate) fn amount<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    required(field, AMOUNT, amount_in)
}

pub(crate) fn optional_amount<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<i64>, D::Error> {
    optional(field, AMOUNT, amount_in)
}

/// Reads minor units that are negative when money leaves.
pub(crate) fn signed_amount<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    required(field, SIGNED_AMOUNT, |json| {
        json.scalar()
            .filter(|number| (-MAX_AMOUNT..=MAX_AMOUNT).contains(number))
    })
}

/// Reads minor units that are written as a string.
pub(crate) fn amount_in_text<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    required(field, AMOUNT_IN_TEXT, amount_in_string)
}

/// Does as [`amount_in_text`], for an amount that may be written with a minus sign.
pub(crate) fn magnitude_in_text<'de, D: Deserializer<'de>>(field: D) -> Result<i64, D::Error> {
    required(field, AMOUNT_IN_TEXT, |json| {
        json.word()
            .parse()
            .ok()
            .and_then(i64::checked_abs)
            .filter(is_amount)
    })
}

/// Reads a currency's code, in either letter case.
pub(crate) fn currency<'de, D: Deserializer<'de>>(field: D) -> Result<Currency, D::Error> {
    required(field, CURRENCY, currency_in)
}

pub(crate) fn optional_currency<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Currency>, D::Error> {
    optional(field, CURRENCY, currency_in)
}

/// Reads Unix seconds or an RFC 3339 time.
pub(crate) fn time<'de, D: Deserializer<'de>>(field: D) -> Result<Timestamp, D::Error> {
    required(field, TIME, time_in)
}

pub(crate) fn optional_time<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Timestamp>, D::Error> {
    optional(field, TIME, time_in)
}

/// Reads a string that the books keep for a person to read.
pub(crate) fn optional_text<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<String>, D::Error> {
    optional(field, TEXT, text_in)
}

/// Reads how many there are of something.
pub(crate) fn optional_count<'de, D: Deserializer<'de>>(field: D) -> Result<Option<i64>, D::Error> {
    optional(field, COUNT, amount_in)
}

pub(crate) fn optional_reference<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Reference>, D::Error> {
    optional(field, REFERENCE, reference_in)
}

/// Reads a string to match on. Any other value reads as `""`.
pub(crate) fn word<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    Json::deserialize(field).map(Json::word)
}

/// Reads a string or boolean that may be of any other type too, and then counts as absent.
pub(crate) fn lenient<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    field: D,
) -> Result<Option<T>, D::Error> {
    Json::deserialize(field).map(Json::scalar)
}

/// Reads a flag that is off unless it is `true`.
pub(crate) fn is_true<'de, D: Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    Ok(lenient(field)? == Some(true))
}

/// Reads only whether the field holds anything.
pub(crate) fn is_present<'de, D: Deserializer<'de>>(field: D) -> Result<bool, D::Error> {
    Ok(!Json::deserialize(field)?.is_null())
}

/// Reads a word from a closed list. `what` names the list in an error, and `meaning` looks it up.
pub(crate) fn known_word<'de, D: Deserializer<'de>, T>(
    field: D,
    what: &str,
    meaning: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    let json = Json::deserialize(field)?;
    let word: Option<String> = json.scalar();
    if let Some(known) = word.as_deref().and_then(meaning) {
        return Ok(known);
    }
    Err(Error::custom(match word {
        Some(word) if word.len() <= MAX_QUOTED_BYTES => format!("is {word:?}, not a known {what}"),
        _ if json.is_null() => missing(&format!("a known {what}")),
        _ => invalid(&format!("a known {what}")),
    }))
}

pub(crate) fn optional_known_word<'de, D: Deserializer<'de>, T>(
    field: D,
    what: &str,
    meaning: fn(&str) -> Option<T>,
) -> Result<Option<T>, D::Error> {
    let json = Json::deserialize(field)?;
    if json.is_null() {
        return Ok(None);
    }
    known_word(json, what, meaning)
        .map(Some)
        .map_err(Error::custom)
}

pub(crate) fn id_in(json: Json) -> Option<String> {
    let id = if json.is_object() {
        json.member("id")
    } else {
        json
    };
    let id: String = id.scalar()?;
    (1..=MAX_ID_BYTES).contains(&id.len()).then_some(id)
}

/// Reads a string or a number as a reference. Metadata is free-form, so whatever cannot be a user's
/// id is no reference.
pub(crate) fn reference_in(json: Json) -> Option<Reference> {
    let text: String = match json.scalar::<serde_json::Number>() {
        Some(number) => number.to_string(),
        None => json.scalar()?,
    };
    Some(Reference::from(text)).filter(Reference::is_valid)
}

/// Reads the URL of a web page. An app will link to it, so no other scheme is let through.
pub(crate) fn page_url_in(json: Json) -> Option<String> {
    let url = json.word();
    let is_page = url.starts_with("https://") || url.starts_with("http://");
    (is_page && url.len() <= MAX_URL_BYTES).then_some(url)
}

pub(crate) fn text_in(json: Json) -> Option<String> {
    json.scalar()
        .filter(|text: &String| text.len() <= MAX_TEXT_BYTES)
}

/// Reads a number that may have decimals, and may be written as a string.
pub(crate) fn decimal_in(json: Json) -> Option<Decimal> {
    let digits = json.text.get().trim_matches('"');
    Decimal::from_str_exact(digits).ok()
}

fn amount_in(json: Json) -> Option<i64> {
    json.scalar().filter(is_amount)
}

fn amount_in_string(json: Json) -> Option<i64> {
    json.word().parse().ok().filter(is_amount)
}

fn is_amount(number: &i64) -> bool {
    (0..=MAX_AMOUNT).contains(number)
}

pub(crate) fn currency_in(json: Json) -> Option<Currency> {
    Currency::from_code(&json.word())
}

pub(crate) fn time_in(json: Json) -> Option<Timestamp> {
    let time = match json.scalar() {
        Some(seconds) => Timestamp::from_second(seconds).ok()?,
        None => json.word().parse().ok()?,
    };
    (time >= Timestamp::UNIX_EPOCH).then_some(time)
}

fn required<'de, D: Deserializer<'de>, T>(
    field: D,
    expected: &str,
    read: fn(Json<'de>) -> Option<T>,
) -> Result<T, D::Error> {
    optional(field, expected, read)?.ok_or_else(|| Error::custom(missing(expected)))
}

fn optional<'de, D: Deserializer<'de>, T>(
    field: D,
    expected: &str,
    read: fn(Json<'de>) -> Option<T>,
) -> Result<Option<T>, D::Error> {
    let json = Json::deserialize(field)?;
    if json.is_null() {
        return Ok(None);
    }
    match read(json) {
        Some(value) => Ok(Some(value)),
        None => Err(Error::custom(invalid(expected))),
    }
}

fn missing(expected: &str) -> String {
    format!("is missing: expected {expected}")
}

pub(super) fn invalid(expected: &str) -> String {
    format!("is invalid: expected {expected}")
}
