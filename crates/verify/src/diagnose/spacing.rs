//! Spaces JSON as common serialisers do.
//!
//! Only whitespace is moved and nothing is parsed, so this is safe for an unverified body.

use crate::MAX_BODY_BYTES;
use crate::json::{Token, tokens};

/// Indentation can make a body over 60 times larger, so a guess is given up at this size.
const MAX_RESPACED_BYTES: usize = 4 * MAX_BODY_BYTES;
const MAX_INDENTED_LEVELS: usize = 16;

/// The whitespace that one serialiser writes.
pub(super) struct Spacing {
    comma: &'static str,
    colon: &'static str,
    /// The spaces for each level, or `None` if everything is on one line.
    indent: Option<usize>,
}

impl Spacing {
    /// Compact JSON, Python's default, and pretty-printing with two and with four spaces.
    pub(super) const USUAL: &[Self] = &[
        Self {
            comma: ",",
            colon: ":",
            indent: None,
        },
        Self {
            comma: ", ",
            colon: ": ",
            indent: None,
        },
        Self {
            comma: ",",
            colon: ": ",
            indent: Some(2),
        },
        Self {
            comma: ",",
            colon: ": ",
            indent: Some(4),
        },
    ];

    /// Returns the same JSON with this spacing, or `None` if that would be too large.
    pub(super) fn apply(&self, json: &[u8]) -> Option<Vec<u8>> {
        let mut output = Vec::with_capacity(json.len());
        let mut depth = 0_usize;
        let mut just_opened = false;
        for (byte, token) in tokens(json) {
            if token == Token::Whitespace {
                continue;
            }
            let closes = token == Token::Close;
            if closes {
                depth = depth.saturating_sub(1);
            }
            let closes_empty_brackets = just_opened && closes;
            if (just_opened || closes) && !closes_empty_brackets {
                self.new_line(&mut output, depth);
            }
            just_opened = token == Token::Open;
            if just_opened {
                depth += 1;
            }
            match token {
                Token::Comma => {
                    output.extend(self.comma.bytes());
                    self.new_line(&mut output, depth);
                }
                Token::Colon => output.extend(self.colon.bytes()),
                _ => output.push(byte),
            }
            if output.len() > MAX_RESPACED_BYTES {
                return None;
            }
        }
        Some(output)
    }

    fn new_line(&self, output: &mut Vec<u8>, depth: usize) {
        if let Some(width) = self.indent {
            let spaces = width * depth.min(MAX_INDENTED_LEVELS);
            output.push(b'\n');
            output.extend(std::iter::repeat_n(b' ', spaces));
        }
    }
}
