//! A deployed stack, which is known by its outputs and reached with the operator's own credentials.

mod inspect;
mod samconfig;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region};
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types;
use hookbook_engine::{Engine, SettingsCache, Telemetry};
use hookbook_store::{
    ParameterStore, QueueUrls, Queues, SdkConfig, StoreError, Table, https_client,
};

use crate::cli::Options;

/// The one release that names itself neither in its template nor through its read API.
pub(crate) const FIRST_VERSION: &str = "0.1.0";

/// This is longer than a function's, since an operator's line may be slow and a page of a scan is
/// 1 MB.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Stack {
    pub(crate) name: String,
    pub(crate) region: String,
    pub(crate) parameters: Arc<ParameterStore>,
    sdk: SdkConfig,
    outputs: BTreeMap<String, String>,
    /// The values of the template's parameters.
    inputs: BTreeMap<String, String>,
}

impl Stack {
    pub(super) async fn find(name: String, options: &Options) -> Result<Self> {
        let sdk = load_sdk(&name, options).await?;
        let region = sdk
            .region()
            .context("no AWS region is set; pass --region or set AWS_REGION")?
            .to_string();
        let stack = describe(&sdk, &name, &region).await?;
        let outputs = stack.outputs().iter();
        let outputs = pairs(outputs.map(|output| (output.output_key(), output.output_value())));
        let inputs = stack.parameters().iter();
        let inputs = pairs(inputs.map(|input| (input.parameter_key(), input.parameter_value())));
        let prefix = outputs.get("ParameterPrefix").with_context(|| {
            format!("stack {name} is not Hookbook's, or has not finished deploying")
        })?;
        let parameters = Arc::new(ParameterStore::new(&sdk, prefix));
        Ok(Self {
            name,
            region,
            parameters,
            sdk,
            outputs,
            inputs,
        })
    }

    pub(super) fn output(&self, name: &str) -> Result<String> {
        let output = self.outputs.get(name).cloned();
        output.with_context(|| format!("stack {} has no output {name}", self.name))
    }

    /// Returns the release whose template it was deployed from.
    pub(crate) fn version(&self) -> &str {
        self.outputs
            .get("Version")
            .map_or(FIRST_VERSION, String::as_str)
    }

    fn table(&self) -> Result<Table> {
        Ok(Table::new(&self.sdk, &self.output("TableName")?))
    }

    pub(super) fn engine(&self, settings: SettingsCache, telemetry: Telemetry) -> Result<Engine> {
        let table = self.table()?;
        let urls = QueueUrls {
            receipts: Some(self.output("QueueUrl")?),
            notices: Some(self.output("NoticeQueueUrl")?),
        };
        Ok(Engine::new(
            table,
            Queues::new(&self.sdk, urls),
            settings,
            telemetry,
        ))
    }

    /// Returns the ARN of whoever's credentials are in use.
    pub(super) async fn caller(&self) -> Result<String> {
        let request = aws_sdk_sts::Client::new(&self.sdk).get_caller_identity();
        let identity = request.send().await.map_err(StoreError::from)?;
        identity.arn.context("AWS did not say who is calling")
    }
}

async fn load_sdk(stack: &str, options: &Options) -> Result<SdkConfig> {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(ATTEMPT_TIMEOUT)
        .build();
    let mut loader = aws_config::defaults(BehaviorVersion::v2026_12_14())
        .http_client(https_client())
        .timeout_config(timeouts);
    if let Some(profile) = &options.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = chosen_region(stack, options)? {
        loader = loader.region(Region::new(region));
    }
    Ok(loader.load().await)
}

/// Returns the region that outranks the profile's: the option's, a variable's, or the one that SAM
/// deploys this stack to.
fn chosen_region(stack: &str, options: &Options) -> Result<Option<String>> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let named = options.region.clone().or(variable("AWS_REGION"));
    match named.or(variable("AWS_DEFAULT_REGION")) {
        Some(region) => Ok(Some(region)),
        None => samconfig::region_of(stack),
    }
}

async fn describe(sdk: &SdkConfig, name: &str, region: &str) -> Result<types::Stack> {
    let absent = || format!("cannot find stack {name} in {region}");
    let request = aws_sdk_cloudformation::Client::new(sdk).describe_stacks();
    let error = match request.stack_name(name).send().await {
        Ok(described) => return described.stacks().first().cloned().with_context(absent),
        Err(error) => error,
    };
    let trouble = match error.code() {
        Some("ValidationError") => absent(),
        Some(_) => format!("AWS will not describe stack {name} in {region}"),
        None => format!(
            "cannot call AWS in {region}. If your profile gives no credentials, as one with \
             `mfa_serial` does not, first run `eval \"$(aws configure export-credentials --format env)\"`"
        ),
    };
    Err(anyhow!(StoreError::from(error)).context(trouble))
}

fn pairs<'a>(
    pairs: impl Iterator<Item = (Option<&'a str>, Option<&'a str>)>,
) -> BTreeMap<String, String> {
    pairs
        .filter_map(|(key, value)| Some((key?.into(), value?.into())))
        .collect()
}
