//! The bodies that cost the most memory to read. Each is exactly as large as the receiver allows.

use fastrand::Rng;
use hookbook_verify::MAX_BODY_BYTES;
use serde_json::{Value, json};

use crate::events::{T0, random_text};

/// Marks the place in an event where the bulk of the body goes.
const BULK: &str = "<bulk>";
/// The most elements that a list may have, if the reader needs it.
const MAX_LIST_ELEMENTS: usize = 5000;
/// With the event around it, this stays just within the receiver's limit of 100 levels.
const DEPTH: usize = 90;

/// Writes the bulk of a body, in at most this many bytes.
type Bulk = fn(room: usize) -> String;

pub(super) struct Endpoint {
    pub(super) name: &'static str,
    pub(super) scheme: &'static str,
    pub(super) format: &'static str,
}

const STRIPE: Endpoint = Endpoint {
    name: "stripe",
    scheme: "stripe",
    format: "stripe",
};
const PADDLE: Endpoint = Endpoint {
    name: "paddle",
    scheme: "paddle",
    format: "paddle",
};
const PLAIN: Endpoint = Endpoint {
    name: "plain",
    scheme: "timestamped",
    format: "plain",
};
/// Twilio's is the dearest scheme that takes forms, since it sorts the fields before it signs them.
const FORM: Endpoint = Endpoint {
    name: "form",
    scheme: "twilio",
    format: "plain",
};

pub(super) struct Shape {
    pub(super) endpoint: &'static Endpoint,
    pub(super) name: &'static str,
    event: Value,
    bulk: Bulk,
}

impl Shape {
    pub(super) fn body(&self) -> String {
        let event = self.event.to_string();
        let bulk = (self.bulk)(MAX_BODY_BYTES - event.len());
        let body = event.replace(&format!("\"{BULK}\""), &bulk);
        let padding = " ".repeat(MAX_BODY_BYTES - body.len());
        body + &padding
    }
}

impl Endpoint {
    fn shape(&'static self, name: &'static str, event: Value, bulk: Bulk) -> Shape {
        Shape {
            endpoint: self,
            name,
            event,
            bulk,
        }
    }

    /// Returns the shapes whose bulk lies in a field that no reader needs.
    fn unread_shapes(&'static self, event: &Value) -> Vec<Shape> {
        let shape = |name, bulk: Bulk| self.shape(name, event.clone(), bulk);
        vec![
            shape("array of tiny values", |room| list("0", room)),
            shape("array of tiny objects", tiny_objects),
            shape("object of tiny keys", |room| object(r#""<n>":0"#, room)),
            shape("objects nested 90 deep", |room| {
                list(&nested(json!(0)).to_string(), room)
            }),
            shape("arrays nested 2 million deep", |room| {
                "[".repeat(room / 2) + &"]".repeat(room / 2)
            }),
            shape("one string", random_string),
        ]
    }

    /// Returns the shapes whose bulk is a subscription's metadata, of which every key is read.
    fn metadata_shapes(&'static self, event: &Value) -> Vec<Shape> {
        let shape = |name, bulk: Bulk| self.shape(name, event.clone(), bulk);
        vec![
            shape("metadata of tiny keys", |room| object(r#""<n>":0"#, room)),
            // A key with an escape cannot be borrowed from the body.
            shape("metadata of escaped keys", |room| {
                object(r#""\n<n>":0"#, room)
            }),
            // A longer value is dropped without being parsed.
            shape("metadata values of 128 KiB", |room| {
                object(&format!(r#""<n>":{}"#, tiny_objects(128 << 10)), room)
            }),
        ]
    }
}

pub(super) fn all() -> Vec<Shape> {
    [stripe(), paddle(), plain(), forms()]
        .into_iter()
        .flatten()
        .collect()
}

fn stripe() -> Vec<Shape> {
    let subscription = |name: &str, value: Value| {
        let mut object = json!({"id": "sub_1", "customer": "cus_1", "status": "active"});
        object[name] = value;
        let mut event = stripe_event("customer.subscription.updated", object);
        // With old values, the subscription is read twice.
        event["data"]["previous_attributes"] = json!({"status": "past_due"});
        event
    };
    let mut deep_update = subscription("x", nested(json!({"padding": BULK})));
    deep_update["data"]["previous_attributes"]["x"] = nested(json!({"y": 1}));
    let items = subscription("items", json!({"data": BULK}));
    let invoice = json!({
        "id": "in_1",
        "subscription": "sub_1",
        "amount_paid": 900,
        "currency": "usd",
        "lines": {"data": BULK},
    });
    let invoice = stripe_event("invoice.paid", invoice);
    let charge = json!({
        "id": "ch_1",
        "amount_refunded": 5000,
        "currency": "usd",
        "refunds": {"data": BULK},
    });
    let charge = stripe_event("charge.refunded", charge);

    const ITEM: &str = r#"{"price":{"id":"<id>","product":"<id>","lookup_key":"<id>"}}"#;
    const LINE: &str = r#"{"id":"<id>","type":"subscription","period":{"end":1767225600}}"#;
    const REFUND: &str = r#"{"id":"<n>","status":"succeeded","amount":1,"created":1767225600}"#;

    let mut shapes = STRIPE.unread_shapes(&subscription("unread", json!(BULK)));
    shapes.extend(STRIPE.metadata_shapes(&subscription("metadata", json!(BULK))));
    shapes.extend([
        STRIPE.shape("old values nested 90 deep", deep_update, tiny_objects),
        STRIPE.shape("5,000 items", items.clone(), |_| longest_list(ITEM)),
        STRIPE.shape("too many items", items, |room| list("{}", room)),
        STRIPE.shape("5,000 lines", invoice.clone(), |_| longest_list(LINE)),
        STRIPE.shape("too many lines", invoice, |room| list("{}", room)),
        STRIPE.shape("5,000 refunds", charge.clone(), |_| longest_list(REFUND)),
        STRIPE.shape("5,000 refunds with long ids", charge.clone(), |_| {
            longest_list(&REFUND.replace("<n>", "<id>"))
        }),
        STRIPE.shape("too many refunds", charge, |room| list(REFUND, room)),
    ]);
    shapes
}

fn stripe_event(event_type: &str, object: Value) -> Value {
    json!({"id": "evt_1", "type": event_type, "created": T0, "data": {"object": object}})
}

fn paddle() -> Vec<Shape> {
    let subscription = |bulk_field: &str| {
        let object = json!({"id": "sub_1", "status": "active", bulk_field: BULK});
        paddle_event("subscription.updated", object)
    };
    let items = subscription("items");
    let transaction = json!({
        "id": "txn_1",
        "status": "completed",
        "currency_code": "USD",
        "details": {"totals": {"grand_total": "900"}},
        "payments": BULK,
    });
    let transaction = paddle_event("transaction.completed", transaction);

    const ITEM: &str = r#"{"price":{"id":"<id>","product_id":"<id>"}}"#;
    const PAYMENT: &str = r#"{"id":"<id>","captured_at":"2026-01-01T00:00:00Z"}"#;

    let mut shapes = PADDLE.unread_shapes(&subscription("unread"));
    shapes.extend(PADDLE.metadata_shapes(&subscription("custom_data")));
    shapes.extend([
        PADDLE.shape("5,000 items", items.clone(), |_| longest_list(ITEM)),
        PADDLE.shape("too many items", items, |room| list("{}", room)),
        PADDLE.shape("5,000 payments", transaction.clone(), |_| {
            longest_list(PAYMENT)
        }),
        PADDLE.shape("too many payments", transaction, |room| list("{}", room)),
    ]);
    shapes
}

fn paddle_event(event_type: &str, object: Value) -> Value {
    json!({
        "event_id": "evt_1",
        "event_type": event_type,
        "occurred_at": "2026-01-01T00:00:00Z",
        "data": object,
    })
}

fn plain() -> Vec<Shape> {
    let payment = |bulk_field: &str| {
        let mut data = json!({"invoice": "in_1", "subscription": "sub_1", "amount": 900});
        data[bulk_field] = json!(BULK);
        json!({"id": "evt_1", "type": "invoice.paid", "created": T0, "data": data})
    };
    let mut shapes = PLAIN.unread_shapes(&payment("unread"));
    shapes.push(PLAIN.shape("one string for an id", payment("invoice"), random_string));
    shapes
}

fn forms() -> Vec<Shape> {
    let shape = |name, bulk: Bulk| FORM.shape(name, json!(BULK), bulk);
    vec![
        shape("tiny pairs", |room| repeated("<n>=0", '&', room)),
        shape("one tiny name, repeated", |room| repeated("a", '&', room)),
        // JSON takes six bytes for each control character.
        shape("control characters for a type", |room| {
            format!("type={}", "\u{1}".repeat(room - "type=".len()))
        }),
        shape("control characters for a name", |room| "\u{1}".repeat(room)),
    ]
}

/// As a tree of values, this is the shape that takes the most memory for its size.
fn tiny_objects(room: usize) -> String {
    list(r#"{"":0}"#, room)
}

/// Random text barely compresses, so it is the largest when stored.
fn random_string(room: usize) -> String {
    let text = random_text(&mut Rng::new(), room - 2);
    format!("\"{text}\"")
}

fn nested(leaf: Value) -> Value {
    (0..DEPTH).fold(leaf, |inner, _| json!({"x": inner}))
}

fn list(element: &str, room: usize) -> String {
    format!("[{}]", repeated(element, ',', room - 2))
}

fn object(member: &str, room: usize) -> String {
    format!("{{{}}}", repeated(member, ',', room - 2))
}

fn longest_list(element: &str) -> String {
    let elements: Vec<_> = (0..MAX_LIST_ELEMENTS)
        .map(|index| numbered(element, index))
        .collect();
    format!("[{}]", elements.join(","))
}

/// Joins as many numbered copies of `template` as fit in `room`.
fn repeated(template: &str, separator: char, room: usize) -> String {
    let mut text = numbered(template, 0);
    for index in 1.. {
        let next = numbered(template, index);
        if text.len() + 1 + next.len() > room {
            break;
        }
        text.push(separator);
        text.push_str(&next);
    }
    text
}

/// Makes a copy unique: `<n>` becomes a short word, and `<id>` an id of the greatest length.
fn numbered(template: &str, index: usize) -> String {
    if template.contains("<id>") {
        template.replace("<id>", &format!("{index:0255}"))
    } else if template.contains("<n>") {
        template.replace("<n>", &short_word(index))
    } else {
        template.into()
    }
}

/// Writes a number in base 62, so that as many different keys as possible fit in a body.
fn short_word(mut number: usize) -> String {
    const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let mut word = String::new();
    loop {
        word.insert(0, DIGITS[number % DIGITS.len()].into());
        number /= DIGITS.len();
        if number == 0 {
            return word;
        }
    }
}
