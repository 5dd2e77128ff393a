//! Finds the faults in an operator's recipe.

use http::HeaderName;

use super::{Algorithm, Construction, Part, Recipe, SEPARATORS, Template};
use crate::handshake::Handshake;

/// This many events can be recorded within the receiver's timeout.
const MAX_BATCH: usize = 4000;

impl Recipe {
    /// Refuses settings that contradict each other, or that would leave the body unsigned.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        if self.header.is_empty() && self.construction != Construction::Adyen {
            return Err("`header` must name the header that holds the signature");
        }
        if !self.signed.has(&Part::Body) {
            return Err("`signed` must contain {body}");
        }
        if self.signed.has(&Part::Timestamp) && !self.has_timestamp_outside_body() {
            return Err("`signed` contains {timestamp}, \
                so `timestamp` must be \"header:NAME\" or \"signature:PREFIX\"");
        }
        if self.signed.has(&Part::Id) && !self.has_id_outside_body() {
            return Err("`signed` contains {id}, so `id` must be \"header:NAME\"");
        }
        if self.batch.is_some() && self.has_id_outside_body() {
            return Err(
                "with `batch`, each event needs an id of its own: `id` must be \"body:/POINTER\"",
            );
        }
        let mut pointers = self.volatile.iter().chain(&self.batch);
        if !pointers.all(|pointer| pointer.is_empty() || pointer.starts_with('/')) {
            return Err("`batch` and `volatile` take JSON pointers, such as \"/events\"");
        }
        if !SEPARATORS.contains(&self.separator) {
            return Err("`separator` must be a comma, a semicolon or a space");
        }
        if !(200..300).contains(&self.reply_status) {
            return Err("`reply_status` must be from 200 to 299");
        }
        if !(1..=MAX_BATCH).contains(&self.max_batch) {
            return Err("`max_batch` must be from 1 to 4000");
        }
        match self.algorithm {
            Algorithm::Hmac => Ok(()),
            Algorithm::PublicKey(_) => self.check_public_key(),
            Algorithm::Token(_) => self.check_token(),
        }
    }

    fn check_public_key(&self) -> Result<(), &'static str> {
        if self.key.encoding().is_none() {
            return Err("`key` must say how the public key is written: \"hex\" or \"base64\"");
        }
        self.check_without_hmac()
    }

    fn check_token(&self) -> Result<(), &'static str> {
        if self.signed != Template::body_only() {
            return Err("a token signs nothing, so leave out `signed`");
        }
        if self.reads_own_header() {
            return Err("`header` holds the secret, so no other key may read or keep it");
        }
        self.check_without_hmac()
    }

    fn check_without_hmac(&self) -> Result<(), &'static str> {
        let needs_hmac = self.construction != Construction::Template
            || !self.sha1_header.is_empty()
            || self.handshake.is_some_and(Handshake::answers_with_mac);
        if needs_hmac {
            return Err(
                "its `construction`, `sha1_header` or `handshake` needs algorithm = \"hmac\"",
            );
        }
        Ok(())
    }

    /// Tells whether anything of the signature header would be recorded with an event.
    fn reads_own_header(&self) -> bool {
        let sources = [&self.timestamp, &self.id, &self.kind, &self.created];
        let sources = Vec::from_iter(sources.into_iter().flatten());
        let read = sources.iter().flat_map(|source| source.headers());
        let kept = self.keep_headers.iter().map(String::as_str);
        let mut recorded = read.map(HeaderName::as_str).chain(kept);
        sources.iter().any(|source| source.is_in_signature())
            || recorded.any(|name| self.header.iter().any(|own| own == name))
    }
}
