//! Checks every scheme against the requests in `tests/signatures.json`.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;
use serde::Deserialize;

use crate::scheme;

#[derive(Deserialize)]
struct File {
    vectors: Vec<Vector>,
}

/// A request and what must come of it. The file's `note` explains the fields.
#[derive(Deserialize)]
pub(crate) struct Vector {
    pub(crate) name: String,
    pub(crate) scheme: String,
    secrets: Vec<String>,
    pub(crate) now: i64,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    body_base64: String,
    pub(crate) expect: String,
    reason: Option<String>,
    event_ids: Option<Vec<String>>,
}

impl Vector {
    pub(crate) fn request(&self) -> Signed {
        let headers = self
            .headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        Signed {
            url: self.url.clone().unwrap_or_default(),
            headers,
            body: BASE64_STANDARD.decode(&self.body_base64).unwrap(),
        }
    }

    pub(crate) fn secrets(&self) -> Vec<Secret> {
        self.secrets
            .iter()
            .map(|text| Secret::new(text).unwrap())
            .collect()
    }
}

pub(crate) fn vectors() -> Vec<Vector> {
    let text = include_str!("../../../../tests/signatures.json");
    let file: File = serde_json::from_str(text).unwrap();
    file.vectors
}

#[test]
fn every_vector_is_accepted_or_refused_for_its_reason() {
    for vector in vectors() {
        let name = &vector.name;
        let scheme = scheme(&vector.scheme);
        let request = vector.request();
        let secrets = vector.secrets();
        let now = Timestamp::from_second(vector.now).unwrap();

        match scheme.verify(request.delivery(), &secrets, now) {
            Err(refusal) => assert_eq!(Some(refusal.code()), vector.reason.as_deref(), "{name}"),
            Ok(verified) => {
                assert_eq!(vector.expect, "accept", "{name}");
                let contents = verified
                    .open()
                    .unwrap_or_else(|error| panic!("{name}: {error}"));
                assert!(!contents.events.is_empty(), "{name}");
                let sent_ids: Vec<_> = contents
                    .events
                    .into_iter()
                    .filter(|event| event.id_was_sent)
                    .map(|event| event.id)
                    .collect();
                assert_eq!(Some(sent_ids), vector.event_ids, "{name}");
            }
        }
    }
}

#[test]
fn each_scheme_has_vectors() {
    let covered: BTreeSet<_> = vectors().into_iter().map(|vector| vector.scheme).collect();
    let built_in: BTreeSet<_> = Scheme::all()
        .map(|scheme| scheme.name().to_owned())
        .collect();
    assert_eq!(covered, built_in);
}
