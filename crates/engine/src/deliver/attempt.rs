//! How one attempt at a notice went.

use hookbook_store::Try;
use jiff::Timestamp;
use reqwest::StatusCode;

/// This much of an answer is kept.
const MAX_ANSWER_BYTES: usize = 200;

/// What came back from a destination, or why nothing did.
pub(super) struct Outcome {
    pub(super) verdict: Verdict,
    pub(super) status: Option<StatusCode>,
    /// The start of the answer's body, or why there was no answer.
    pub(super) answer: String,
}

/// What is to become of the notice.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Taken,
    Retry {
        not_before: Option<Timestamp>,
    },
    /// No later attempt could go better.
    Hopeless,
}

impl Outcome {
    /// A bus takes a notice without a word.
    pub(super) const PUBLISHED: Self = Self {
        verdict: Verdict::Taken,
        status: None,
        answer: String::new(),
    };

    /// The destination was not reached, and may be next time.
    pub(super) fn unanswered(why: impl ToString) -> Self {
        Self {
            verdict: Verdict::Retry { not_before: None },
            status: None,
            answer: why.to_string(),
        }
    }

    pub(super) fn hopeless(why: &str) -> Self {
        Self {
            verdict: Verdict::Hopeless,
            ..Self::unanswered(why)
        }
    }

    /// Completes an attempt that lasted from `began` to `ended`.
    pub(super) fn timed(self, began: Timestamp, ended: Timestamp) -> Attempt {
        let start = &self.answer[..self.answer.floor_char_boundary(MAX_ANSWER_BYTES)];
        let answer = start.replace(char::is_control, " ").trim_end().to_owned();
        let reason = match self.status {
            Some(status) => format!("answered {status} {answer}").trim_end().into(),
            None => self.answer,
        };
        Attempt {
            verdict: self.verdict,
            reason,
            tried: Try {
                at: began,
                milliseconds: ended.as_millisecond() - began.as_millisecond(),
                status: self.status.map(|status| status.as_u16()),
                answer,
            },
        }
    }
}

/// An attempt that is over.
pub(super) struct Attempt {
    pub(super) verdict: Verdict,
    /// The whole outcome in words, for when it was a failure.
    pub(super) reason: String,
    pub(super) tried: Try,
}
