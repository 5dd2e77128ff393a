//! An AWS emulator that enforces execution roles, and the SAM CLI to deploy on it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use aws_sdk_cloudformation::Client as CloudFormation;
use aws_sdk_cloudformation::config::{Credentials, SharedCredentialsProvider};
use axum::body::Bytes;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_engine::VERSION;
use hookbook_local::{Task, loopback};
use hookbook_store::{SdkConfig, sdk_for_loopback};
use hookbook_verify::Signed;
use http::{StatusCode, Uri};
use serde_json::Value;

use crate::support::{
    API_KEY, App, Dev, Process, Reply, SECRET, array, client, free_port, repository, wait_until,
};

/// The account is allowed this many executions at once, which is fewer than the defaults need.
const CONCURRENCY: &str = "50";

pub(super) struct Emulator {
    /// Runs commands with the account's credentials, in a folder that has the project's
    /// `samconfig.toml`.
    pub(super) operator: Dev,
    port: u16,
    _proxy: Task,
    _process: Process,
}

/// Returns the template that `.ci/release/functions` has put beside the zips.
pub(super) fn this_release() -> PathBuf {
    let bundle = format!("target/bundle/x86_64/hookbook-{VERSION}-aws-x86_64");
    repository(&bundle).join("template.yaml")
}

/// Returns the template that `.ci/last-release` has put beside the zips.
pub(super) fn last_release() -> PathBuf {
    repository("target/last-release/template.yaml")
}

impl Emulator {
    /// Starts an empty account, whose log is `target/emulator-{name}.log`.
    pub(super) async fn start(name: &str) -> Self {
        let port = free_port().await;
        let mut operator = Dev::idle();
        let samconfig = operator.home.path().join("samconfig.toml");
        fs::copy(repository("samconfig.toml"), samconfig).unwrap();

        let log = File::create(repository(&format!("target/emulator-{name}.log"))).unwrap();
        let mut command = Command::new(repository("target/tools/ministack/bin/ministack"));
        command.envs(account_on(port)).envs([
            ("BIND_HOST", "127.0.0.1"),
            ("SFTP_ENABLED", "0"),
            ("IOT_MTLS_ENABLED", "0"),
            ("AUTH", "true"),
            ("LAMBDA_ACCOUNT_CONCURRENCY", CONCURRENCY),
        ]);
        command.env("GATEWAY_PORT", port.to_string());
        command.env("TMPDIR", operator.home.path());
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let process = Process::start(&mut command);

        let health = format!("http://127.0.0.1:{port}/_ministack/health");
        let runs = async || client().get(&health).send().await.is_ok();
        wait_until("the emulator runs", runs).await;

        // A gateway's name is not in DNS, so commands reach it through a proxy.
        let (proxy, proxy_url) = proxy_to(port).await;
        operator.variables = account_on(port);
        operator.variables.push(("HTTP_PROXY".into(), proxy_url));
        Self {
            operator,
            port,
            _proxy: proxy,
            _process: process,
        }
    }

    /// Creates or updates the stack of an environment in `samconfig.toml`.
    pub(super) async fn deploy(&self, environment: &str, template: &Path, parameters: &[&str]) {
        let mut sam = Command::new(repository("target/tools/sam/bin/sam"));
        sam.args([
            "deploy",
            "--no-confirm-changeset",
            "--config-env",
            environment,
        ]);
        sam.arg("--config-file").arg(repository("samconfig.toml"));
        sam.arg("--template-file").arg(template);
        sam.args(["--parameter-overrides", "Architecture=x86_64"]);
        sam.args(parameters).env("SAM_CLI_POLL_DELAY", "0.3");
        self.run_tool(sam).await;
        self.adjust("mend").await;
    }

    /// Runs one of the commands of `.ci/emulator.py`.
    pub(super) async fn adjust(&self, how: &str) {
        let mut python = Command::new(repository("target/tools/ministack/bin/python"));
        python.arg(repository(".ci/emulator.py")).arg(how);
        self.run_tool(python).await;
    }

    async fn run_tool(&self, mut tool: Command) {
        tool.current_dir(&self.operator.home).env_clear();
        tool.envs(account_on(self.port));
        tool.env("HOME", self.operator.home.path());
        let running = tokio::task::spawn_blocking(move || tool.output());
        let output = running.await.unwrap().unwrap();
        let printed = [output.stdout, output.stderr].concat();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&printed)
        );
    }

    pub(super) fn sdk(&self) -> SdkConfig {
        let credentials = Credentials::new("test", "test", None, None, "dummy");
        let provider = SharedCredentialsProvider::new(credentials);
        let sdk = sdk_for_loopback(self.port).into_builder();
        sdk.credentials_provider(provider).build()
    }

    /// Returns what each of a stack's resources is called on AWS, by its name in the template.
    pub(super) async fn resources(&self, stack: &str) -> BTreeMap<String, String> {
        let request = CloudFormation::new(&self.sdk()).describe_stack_resources();
        let described = request.stack_name(stack).send().await.unwrap();
        let resources = described.stack_resources.unwrap().into_iter();
        resources
            .filter_map(|resource| {
                resource
                    .logical_resource_id
                    .zip(resource.physical_resource_id)
            })
            .collect()
    }

    /// Returns the stack's own gateway.
    pub(super) async fn gateway(&self, stack: &str) -> Gateway {
        let id = &self.resources(stack).await["Gateway"];
        self.gateway_at(&format!("{id}.execute-api.localhost:{}", self.port))
    }

    pub(super) fn gateway_at(&self, host: &str) -> Gateway {
        Gateway {
            url: format!("http://127.0.0.1:{}", self.port),
            host: host.into(),
        }
    }

    /// Stores these settings, [`SECRET`] for each of these slots, and [`API_KEY`].
    pub(super) async fn set_up(&self, stack: &str, settings: &str, slots: &[&str]) {
        self.operator.write("hookbook.toml", settings);
        self.succeed(&format!("config push --yes --stack {stack}"), "")
            .await;
        self.succeed(&format!("secret add api --read --stack {stack}"), API_KEY)
            .await;
        for slot in slots {
            self.succeed(&format!("secret add {slot} --stack {stack}"), SECRET)
                .await;
        }
    }

    /// Sets a stack up with the default settings and this app as its destination, and returns them.
    pub(super) async fn set_up_for(&self, stack: &str, app: &App) -> String {
        let settings = format!("{DEFAULT_CONFIG}{}", app.config("app"));
        let slots = [
            "signing payments",
            "signing stripe",
            "destination app --read",
        ];
        self.set_up(stack, &settings, &slots).await;
        settings
    }

    async fn succeed(&self, line: &str, input: &str) {
        let arguments = Vec::from_iter(line.split(' '));
        let ran = self.operator.run_with_input(&arguments, input).await;
        assert_eq!(ran.code, 0, "{line}: {}", ran.stderr);
    }

    pub(super) async fn doctor(&self, stack: &str) -> Diagnosis {
        Diagnosis(self.operator.json(&format!("doctor --stack {stack}")).await)
    }
}

/// What `doctor` has found.
#[derive(Debug)]
pub(super) struct Diagnosis(Value);

impl Diagnosis {
    /// Returns the fault that a check found, if any. The check must have been made.
    #[track_caller]
    pub(super) fn fault(&self, name: &str) -> Option<&str> {
        let found = array(&self.0).iter().find(|check| check["check"] == name);
        let check = found.unwrap_or_else(|| panic!("no check is called {name}: {:#}", self.0));
        assert!(check["unchecked"].is_null(), "{check}");
        check["fault"].as_str()
    }
}

/// A stack as the internet sees it.
pub(super) struct Gateway {
    url: String,
    host: String,
}

impl Gateway {
    pub(super) async fn post(&self, signed: Signed) -> Reply {
        let path = signed
            .url
            .trim_start_matches(&format!("https://{}", self.host));
        let request = client()
            .post(format!("{}{path}", self.url))
            .headers(signed.headers)
            .header("host", &self.host)
            .header("x-forwarded-proto", "https")
            .body(signed.body);
        Reply::of(request).await.unwrap()
    }

    pub(super) async fn get(&self, path: &str) -> Reply {
        self.get_with_key(path, API_KEY).await
    }

    pub(super) async fn get_with_key(&self, path: &str, key: &str) -> Reply {
        let request = client().get(format!("{}{path}", self.url));
        let request = request.header("host", &self.host).bearer_auth(key);
        Reply::of(request).await.unwrap()
    }
}

fn account_on(port: u16) -> Vec<(String, String)> {
    let variables = [
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{port}")),
        ("AWS_REGION", "us-east-1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("SAM_CLI_TELEMETRY", "0"),
    ];
    Vec::from(variables.map(|(name, value)| (name.into(), value.into())))
}

/// Starts a proxy that sends every request to this port, and returns it with its URL.
async fn proxy_to(port: u16) -> (Task, String) {
    let forward = move |method, uri: Uri, headers, body: Bytes| async move {
        let url = format!("http://127.0.0.1:{port}{}", uri.path_and_query().unwrap());
        let request = client().request(method, url).headers(headers).body(body);
        let reply = Reply::of(request).await.unwrap();
        (StatusCode::from_u16(reply.status).unwrap(), reply.body)
    };
    let (listener, own_port) = loopback().await.unwrap();
    let routes = axum::Router::new().fallback(forward);
    let proxy = Task::spawn(axum::serve(listener, routes).into_future());
    (proxy, format!("http://127.0.0.1:{own_port}"))
}
