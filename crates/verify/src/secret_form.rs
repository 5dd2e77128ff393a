//! The form that a scheme's secrets have: checks one, describes it, and makes a new one.

use crate::mac::{Encoding, KeyForm};
use crate::public_key::PrivateKey;
use crate::recipe::Algorithm;
use crate::secret::{extra_prefix, unpadded};
use crate::signing_key::SigningKey;
use crate::token::TokenForm;
use crate::{NoEntropy, Scheme, Secret, SecretError, entropy};

/// An extra prefix that is longer may be another secret, which an error must not show.
const MAX_SHOWN_PREFIX_BYTES: usize = 8;
const MIN_TOKEN_CHARACTERS: usize = 16;

impl Scheme {
    /// Catches a secret that cannot be the provider's, before it costs a delivery.
    pub fn check_secret(&self, secret: &Secret) -> Result<(), SecretError> {
        if self.recipe.public_key(secret).is_some() {
            return Ok(());
        }
        self.check_key(secret)?;
        if !secret.expose().starts_with(&self.recipe.secret_prefix) {
            return Err(self.wrong_form());
        }
        if let Algorithm::Token(form) = self.recipe.algorithm
            && let Some(password) = form.password_in(secret.expose())
            && password.trim_start_matches("Bearer ").chars().count() < MIN_TOKEN_CHARACTERS
        {
            return Err(SecretError::TooShort(MIN_TOKEN_CHARACTERS));
        }
        Ok(())
    }

    /// Catches a secret with which nobody would sign in this scheme. It need not be the provider's.
    pub fn check_key(&self, secret: &Secret) -> Result<(), SecretError> {
        let text = secret.expose();
        if unpadded(text) != text {
            return Err(SecretError::Padded);
        }
        if let Some(extra) = self.pasted_before(text) {
            return Err(SecretError::ExtraPrefix {
                extra,
                expected: self.describe_secrets(),
            });
        }
        if self.can_sign_with(secret) {
            Ok(())
        } else if self.recipe.public_key(secret).is_some() {
            Err(SecretError::PublicKey)
        } else {
            Err(self.wrong_form())
        }
    }

    /// Returns what stands before the secret itself, as far as that may be shown.
    fn pasted_before(&self, text: &str) -> Option<String> {
        if !self.sends_token() {
            let extra = extra_prefix(text)?;
            let is_short = extra.len() <= MAX_SHOWN_PREFIX_BYTES;
            return Some(if is_short { extra } else { "…" }.into());
        }
        // A token is whatever the provider was told to send, so it may well begin with `Bearer `.
        let mut labels = Vec::from_iter(self.recipe.header.iter().map(|name| format!("{name}:")));
        labels.extend([
            "https://".into(),
            "http://".into(),
            self.recipe.prefix.to_lowercase(),
        ]);
        let text = text.to_lowercase();
        labels
            .into_iter()
            .find(|label| !label.is_empty() && text.starts_with(label))
    }

    /// Tells whether the secret can sign, which a public key cannot.
    pub fn can_sign_with(&self, secret: &Secret) -> bool {
        !SigningKey::all_of(&self.recipe, secret).is_empty()
    }

    /// Tells whether one secret can serve a handler of both schemes.
    pub fn shares_secrets_with(&self, other: &Self) -> bool {
        let ours = &self.recipe;
        let theirs = &other.recipe;
        match ours.algorithm {
            Algorithm::PublicKey(_) => ours.algorithm == theirs.algorithm && ours.key == theirs.key,
            Algorithm::Hmac | Algorithm::Token(_) => ours.algorithm == theirs.algorithm,
        }
    }

    /// Returns the public key of a secret as the provider would show it, if the scheme has any.
    pub fn public_key_of(&self, secret: &Secret) -> Option<String> {
        let key = self.recipe.public_key(secret)?;
        let text = key.write(self.recipe.key.encoding()?);
        Some(format!("{}{text}", self.recipe.secret_prefix))
    }

    /// Makes a random secret that can both sign and verify.
    pub fn generate_secret(&self) -> Result<Secret, NoEntropy> {
        let bytes = entropy()?;
        let prefix = &self.recipe.secret_prefix;
        let text = match (self.recipe.algorithm, self.recipe.key) {
            (Algorithm::PublicKey(curve), _) => PrivateKey::generate(curve)?,
            (Algorithm::Token(TokenForm::Basic), _) => {
                format!("{prefix}hookbook:{}", hex::encode(bytes))
            }
            (Algorithm::Hmac, KeyForm::Base64 | KeyForm::Base64OrText) => {
                format!("whsec_{}", Encoding::Base64.encode(&bytes))
            }
            _ => format!("{prefix}{}", hex::encode(bytes)),
        };
        Ok(Secret::new(&text).expect("it is not blank"))
    }

    fn wrong_form(&self) -> SecretError {
        SecretError::Form {
            expected: self.describe_secrets(),
        }
    }

    fn describe_secrets(&self) -> String {
        let prefix = &self.recipe.secret_prefix;
        match (self.recipe.algorithm, self.recipe.key) {
            (Algorithm::PublicKey(curve), KeyForm::Hex) => {
                format!("an {} public key in hexadecimal digits", curve.name())
            }
            (Algorithm::PublicKey(curve), _) => {
                format!("an {} public key in base64", curve.name())
            }
            (Algorithm::Token(TokenForm::Basic), _) => "`USER:PASSWORD`".into(),
            (Algorithm::Hmac, KeyForm::Hex) => "hexadecimal digits".into(),
            (Algorithm::Hmac, KeyForm::Base64) => "`whsec_` followed by base64".into(),
            _ if prefix.is_empty() => "the secret alone, as the provider shows it".into(),
            _ => format!("text that starts with `{prefix}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(scheme: &str, text: &str) -> String {
        let scheme = Scheme::named(scheme).unwrap();
        let secret = Secret::new(text).unwrap();
        scheme.check_secret(&secret).unwrap_err().to_string()
    }

    #[test]
    fn a_secret_of_the_wrong_form_is_caught() {
        assert_eq!(
            fault("stripe", "v1,whsec_abc"),
            "the secret has the extra prefix `v1,`; expected text that starts with `whsec_`"
        );
        assert_eq!(
            fault("adyen", "xyz"),
            "the secret has the wrong form; expected hexadecimal digits"
        );
        assert_eq!(
            fault("standard-webhooks", "whsec_"),
            "the secret has the wrong form; expected `whsec_` followed by base64"
        );
    }

    #[test]
    fn an_extra_prefix_that_could_be_another_secret_is_not_shown() {
        assert_eq!(
            fault("stripe", "whsec_oldwhsec_new"),
            "the secret has the extra prefix `…`; expected text that starts with `whsec_`"
        );
    }
}
