//! How the SDK is set up. `aws-config` is left out of the functions: Lambda hands them all they need in variables.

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

/// For one call with its retries. The SDK would otherwise wait minutes for a hung service.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(4);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);

pub fn https_client() -> SharedHttpClient {
    aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::Ring))
        .build_https()
}

/// For a function. `service` is as in `AWS_ENDPOINT_URL_<SERVICE>`.
pub fn sdk_from_env(service: &str) -> SdkConfig {
    let text = |name| var(name).unwrap_or_default();
    let (id, secret, token) = (
        text("AWS_ACCESS_KEY_ID"),
        text("AWS_SECRET_ACCESS_KEY"),
        var("AWS_SESSION_TOKEN").ok(),
    );
    let mut builder = base(
        text("AWS_REGION"),
        Credentials::new(id, secret, token, None, "environment"),
    );
    builder.set_endpoint_url(
        var(format!("AWS_ENDPOINT_URL_{service}"))
            .or(var("AWS_ENDPOINT_URL"))
            .ok(),
    );
    builder.http_client(https_client()).build()
}

/// For an emulator, with dummy credentials.
pub fn sdk_for_loopback(port: u16) -> SdkConfig {
    base(
        "us-east-1".into(),
        Credentials::new("local", "local", None, None, "dummy"),
    )
    .endpoint_url(format!("http://127.0.0.1:{port}"))
    .http_client(aws_smithy_http_client::Builder::new().build_http())
    .build()
}

fn base(region: String, credentials: Credentials) -> Builder {
    let timeouts = TimeoutConfig::builder()
        .operation_timeout(CALL_TIMEOUT)
        .operation_attempt_timeout(ATTEMPT_TIMEOUT);
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::v2026_12_14())
        .region(Region::new(region))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .identity_cache(IdentityCache::no_cache())
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .sleep_impl(TokioSleep::new())
        .retry_config(RetryConfig::standard().with_initial_backoff(Duration::from_millis(25)))
        .timeout_config(timeouts.build())
}
