//! How the SDK is set up. The functions do without `aws-config`, since Lambda hands them all that
//! they need in variables.

use std::env::var;
use std::time::Duration;

use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_sdk_dynamodb::config::{
    BehaviorVersion, IdentityCache, Region, SharedHttpClient, StalledStreamProtectionConfig,
};
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::SdkConfig;
use aws_types::sdk_config::Builder;

/// The longest that one call may take, with its retries. The SDK would otherwise wait minutes for
/// a service that hangs.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(4);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(25);

/// Returns an HTTPS client on the one TLS stack that Hookbook links.
pub fn https_client() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .build_https()
}

/// Sets up the SDK from a function's variables. `service` is as in `AWS_ENDPOINT_URL_<SERVICE>`.
pub fn sdk_from_env(service: &str) -> SdkConfig {
    let region = var("AWS_REGION").unwrap_or_default();
    let key_id = var("AWS_ACCESS_KEY_ID").unwrap_or_default();
    let secret = var("AWS_SECRET_ACCESS_KEY").unwrap_or_default();
    let token = var("AWS_SESSION_TOKEN").ok();
    let credentials = Credentials::new(key_id, secret, token, None, "environment");
    let endpoint_url = var(format!("AWS_ENDPOINT_URL_{service}")).or(var("AWS_ENDPOINT_URL"));

    let mut builder = common_config(region, credentials);
    builder.set_endpoint_url(endpoint_url.ok());
    builder.http_client(https_client()).build()
}

/// Sets up the SDK for an emulator, with dummy credentials.
pub fn sdk_for_loopback(port: u16) -> SdkConfig {
    let credentials = Credentials::new("local", "local", None, None, "dummy");
    common_config("us-east-1".into(), credentials)
        .endpoint_url(format!("http://127.0.0.1:{port}"))
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .build()
}

fn common_config(region: String, credentials: Credentials) -> Builder {
    let timeouts = TimeoutConfig::builder()
        .operation_timeout(CALL_TIMEOUT)
        .operation_attempt_timeout(ATTEMPT_TIMEOUT)
        .build();
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::v2026_12_14())
        .region(Region::new(region))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .identity_cache(IdentityCache::no_cache())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .sleep_impl(TokioSleep::new())
        .retry_config(RetryConfig::standard().with_initial_backoff(FIRST_BACKOFF))
        .timeout_config(timeouts)
}
