//! The list of providers.

use hookbook_books::FormatName;
use hookbook_verify::Secret;

use crate::Provider;

/// The names are kept apart from the providers, so that the receiver can check its settings
/// without linking any provider's code.
macro_rules! register {
    ($($format:literal => $provider:expr,)+) => {
        /// The values that `format` may have in the settings.
        pub const FORMATS: &[&str] = &[$($format),+];
        static PROVIDERS: &[&dyn Provider] = &[$(&$provider),+];
    };
}

register! {
    "plain" => crate::plain::Plain,
    "stripe" => crate::stripe::Stripe,
    "paddle" => crate::paddle::Paddle,
    "polar" => crate::polar::Polar,
    "none" => crate::none::RecordOnly,
}

/// Returns the format whose events are only recorded.
pub fn record_only_format() -> FormatName {
    "none".into()
}

/// Books are kept in a format that only a later release can read.
#[derive(Debug, thiserror::Error)]
#[error("this release does not know the format `{0}`")]
pub struct UnknownFormat(FormatName);

/// Returns the provider that reads this format.
pub fn provider_of(format: &FormatName) -> Result<&'static dyn Provider, UnknownFormat> {
    match FORMATS.iter().position(|name| *name == format.as_str()) {
        Some(index) => Ok(PROVIDERS[index]),
        None => Err(UnknownFormat(format.clone())),
    }
}

/// Why a text cannot be a provider's API key.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// It is one of a provider's other keys, such as a signing secret.
    #[error("that is not a secret API key; expected {expected}")]
    OtherKind {
        /// What each provider's API keys look like.
        expected: String,
    },
    /// It could not be sent in a header.
    #[error("an API key has no spaces or accents")]
    NotPrintable,
}

/// Catches the keys that are most often pasted in place of an API key.
pub fn check_api_key(key: &Secret) -> Result<(), KeyError> {
    let text = key.expose();
    let apis = PROVIDERS.iter().filter_map(|provider| provider.api());
    let forms: Vec<_> = apis.map(|api| api.key_form()).collect();

    let mut wrong_prefixes = forms.iter().flat_map(|form| form.prefixes_of_other_keys);
    if wrong_prefixes.any(|prefix| text.starts_with(prefix)) {
        let descriptions: Vec<_> = forms.iter().map(|form| form.description).collect();
        return Err(KeyError::OtherKind {
            expected: descriptions.join(", or "),
        });
    }
    if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(KeyError::NotPrintable);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signing_secret_is_not_taken_for_an_api_key() {
        let check = |text| check_api_key(&Secret::new(text).unwrap());
        assert!(check("rk_live_1").is_ok());
        assert_eq!(
            check("pdl_ntfset_1").unwrap_err().to_string(),
            "that is not a secret API key; expected Stripe's `rk_…` or `sk_…`, or Paddle's `pdl_…_apikey_…`, or Polar's `polar_oat_…`"
        );
    }
}
