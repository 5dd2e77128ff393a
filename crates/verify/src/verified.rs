//! A delivery whose signature holds, and how it is opened into events and a reply.

use http::header::CONTENT_TYPE;
use serde_json::value::RawValue;

use crate::event::EventReader;
use crate::handshake::Answer;
use crate::payload::batch;
use crate::recipe::Recipe;
use crate::{Delivery, Event, Secret, Unusable, Wrapping, form, json, payload};

/// A delivery whose signature holds. Only [`Scheme::verify`](crate::Scheme::verify) makes one.
pub struct Verified<'a> {
    recipe: &'a Recipe,
    delivery: Delivery<'a>,
    secret: &'a Secret,
}

/// What a verified delivery holds.
pub struct Contents {
    /// The events to record. A handshake has none.
    pub events: Vec<Event>,
    /// What to answer once they are recorded.
    pub reply: Reply,
}

/// The HTTP response that tells a provider that its delivery arrived.
#[derive(Debug, PartialEq)]
pub struct Reply {
    /// The status code, from 200 to 299.
    pub status: u16,
    /// The name, in lower case, and the value of each header.
    pub headers: Vec<(&'static str, String)>,
    /// The body, which is empty unless the provider needs one.
    pub body: String,
}

impl Contents {
    /// Discord wants a content type even where there is no content.
    fn of_handshake(status: u16, json: String) -> Self {
        Self {
            events: Vec::new(),
            reply: Reply {
                status,
                headers: vec![("content-type", "application/json".into())],
                body: json,
            },
        }
    }
}

impl<'a> Verified<'a> {
    pub(crate) fn new(recipe: &'a Recipe, delivery: Delivery<'a>, secret: &'a Secret) -> Self {
        Self {
            recipe,
            delivery,
            secret,
        }
    }

    /// Parses the body into its events, and works out the reply.
    ///
    /// A batch is all or nothing: one unusable event makes the whole delivery unusable.
    pub fn open(self) -> Result<Contents, Unusable> {
        let root = payload(self.delivery.body, self.is_form())?;
        let mut reply = self.usual_reply();
        match self.answer_handshake(&root) {
            Some(Answer::Body(body)) => {
                // Escaping can make a form's JSON and the reply each six times the body's size.
                drop(root);
                return Ok(Contents::of_handshake(200, body.to_string()));
            }
            Some(Answer::Nothing) => return Ok(Contents::of_handshake(204, String::new())),
            Some(Answer::Header { name, value }) => reply.headers.push((name, value)),
            None => {}
        }
        let events = self.events(&root)?;
        Ok(Contents { events, reply })
    }

    fn is_form(&self) -> bool {
        let Some(content_type) = self.delivery.header(&CONTENT_TYPE) else {
            return false;
        };
        self.recipe.forms
            && content_type
                .to_ascii_lowercase()
                .starts_with(form::CONTENT_TYPE)
    }

    fn usual_reply(&self) -> Reply {
        let mut headers = Vec::new();
        if !self.recipe.reply_body.is_empty() {
            headers.push(("content-type", self.recipe.reply_type.clone()));
        }
        Reply {
            status: self.recipe.reply_status,
            headers,
            body: self.recipe.reply_body.clone(),
        }
    }

    fn answer_handshake(&self, root: &RawValue) -> Option<Answer> {
        self.recipe
            .handshake?
            .answer(self.delivery, root, self.secret)
    }

    fn events(&self, root: &RawValue) -> Result<Vec<Event>, Unusable> {
        let Some(pointer) = &self.recipe.batch else {
            let reader = EventReader {
                body: self.delivery.body,
                is_form: self.is_form(),
                ..self.reader(root)
            };
            return Ok(vec![reader.read()?]);
        };
        let list = json::at(root, pointer).ok_or(Unusable::NoBatch)?;
        let elements = batch(list, self.recipe.max_batch)?;
        // A form is parsed into new text, so only JSON has its elements within the body.
        let text = if self.is_form() {
            root.get().as_bytes()
        } else {
            self.delivery.body
        };
        let wrapping = Wrapping::of(text, &elements).filter(Wrapping::is_short);
        let read = |element| {
            let reader = EventReader {
                wrapping: wrapping.as_ref(),
                ..self.reader(element)
            };
            reader.read()
        };
        elements.into_iter().map(read).collect()
    }

    /// Returns a reader for an event whose bytes are exactly this JSON.
    fn reader<'b>(&'b self, json: &'b RawValue) -> EventReader<'b> {
        EventReader {
            recipe: self.recipe,
            delivery: self.delivery,
            secret: self.secret,
            json,
            body: json.get().as_bytes(),
            is_form: false,
            wrapping: None,
        }
    }
}
