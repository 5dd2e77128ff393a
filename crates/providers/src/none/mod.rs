//! The format `none`: events are recorded and passed on, and never read.

use hookbook_books::{Cancellation, Rules};

use crate::document::Reader;
use crate::json::{Object, Result};
use crate::{Api, Provider};

pub(crate) struct RecordOnly;

impl Provider for RecordOnly {
    fn read_event(&self, _: &mut Reader, _: Object) -> Result<()> {
        Ok(())
    }

    fn cancellation(&self) -> Cancellation {
        Cancellation::Reversible
    }

    fn needed_event_types(&self, _: &Rules) -> Vec<&'static str> {
        Vec::new()
    }

    fn api(&self) -> Option<&'static dyn Api> {
        None
    }

    fn keeps_books(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use hookbook_books::Reading;

    use super::*;
    use crate::{Document, Provenance};

    #[test]
    fn a_body_need_not_be_json() {
        let document = Document {
            id: &"evt_1".into(),
            json: "a=b",
            provenance: Provenance::Event,
        };
        let provider: &dyn Provider = &RecordOnly;
        let reading = provider.read(&Rules::new("none".into()), &document);
        assert_eq!(reading, Ok(Reading::default()));
    }
}
