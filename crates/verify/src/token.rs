//! Shared tokens. The sender signs nothing, and puts the secret itself into a header.

use crate::mac::Encoding;
use crate::recipe::{Algorithm, Recipe};
use crate::{Delivery, Refusal, Scheme, Secret, signature};

/// What takes a token's place in a text that is kept.
const HIDDEN: &str = "[secret]";

/// How a header holds its token.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TokenForm {
    /// As it is.
    Bare,
    /// As HTTP basic authentication does (RFC 7617). The token is `user:password`.
    Basic,
}

impl TokenForm {
    /// Returns the part of a token that a stranger cannot know, or `None` if the text is no token.
    pub(crate) fn password_in(self, token: &str) -> Option<&str> {
        match self {
            Self::Bare => Some(token),
            Self::Basic => Some(token.split_once(':')?.1).filter(|password| !password.is_empty()),
        }
    }

    pub(crate) fn write(self, token: &str) -> String {
        match self {
            Self::Bare => token.into(),
            Self::Basic => format!("Basic {}", Encoding::Base64.encode(token.as_bytes())),
        }
    }

    fn read(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Bare => Some(text.into()),
            Self::Basic => {
                let (word, encoded) = text.split_once(' ')?;
                let token = Encoding::Base64.decode(encoded.trim_start())?;
                word.eq_ignore_ascii_case("basic").then_some(token)
            }
        }
    }
}

/// Returns the secret that the header holds.
pub(crate) fn verify<'a>(
    recipe: &Recipe,
    form: TokenForm,
    delivery: Delivery,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let header = signature::required_header(recipe, delivery)?;
    let text = match header.strip_prefix(&recipe.prefix) {
        Some(rest) => rest,
        None if recipe.prefix_optional => &header,
        None => return Err(Refusal::Malformed("the token lacks the scheme's prefix")),
    };
    let token = form.read(text).ok_or(Refusal::Malformed(
        "the header is not `Basic` followed by base64",
    ))?;
    let matching = secrets.iter().find(|secret| secret.matches(&token));
    matching.ok_or(Refusal::Bad)
}

impl Scheme {
    /// Tells whether a request holds the secret itself, and no signature.
    pub fn sends_token(&self) -> bool {
        self.recipe.algorithm.is_token()
    }

    /// Takes these secrets out of a handler's answer, which may quote the token that it was sent.
    pub fn hide_tokens(&self, answer: &str, secrets: &[Secret]) -> String {
        let mut answer = answer.to_owned();
        let Algorithm::Token(form) = self.recipe.algorithm else {
            return answer;
        };
        for secret in secrets {
            let as_sent = form.write(secret.expose());
            // A handler may leave out the word that stands first, such as `Bearer`.
            let last_word = as_sent.split_whitespace().last();
            for spelling in form
                .password_in(secret.expose())
                .into_iter()
                .chain(last_word)
            {
                answer = answer.replace(spelling, HIDDEN);
            }
        }
        answer
    }
}
