//! The real `hookbook` binary, driven from outside.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::process::{Child, Command};

use hookbook_verify::Signed;
use jiff::Timestamp;
use serde_json::Value;
use tempfile::TempDir;

use super::{API_KEY, Reply, SECRET, client, eventually, sign};

/// A child that is killed when this is dropped, with no chance to flush.
pub(crate) struct Process(Child);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {}: {error}", command.get_program().display())
        }))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A folder of its own to run commands in, and perhaps `hookbook dev` running there.
pub(crate) struct Dev {
    process: Option<Process>,
    pub(crate) home: TempDir,
    pub(crate) url: String,
    pub(crate) variables: Vec<(String, String)>,
}

pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Dev {
    /// Not started yet. The default endpoints and the destination `forward` have [`SECRET`].
    pub(crate) fn idle() -> Self {
        let slots = [
            "SECRET_PAYMENTS",
            "SECRET_INBOUND",
            "SECRET_STRIPE",
            "DESTINATION_SECRET_FORWARD",
        ];
        let variables = slots
            .map(|slot| (slot, SECRET))
            .into_iter()
            .chain([("API_KEY", API_KEY)]);
        let variables = variables
            .map(|(name, value)| (format!("HOOKBOOK_{name}"), value.into()))
            .collect();
        Self {
            process: None,
            home: TempDir::new().unwrap(),
            url: String::new(),
            variables,
        }
    }

    pub(crate) async fn running() -> Self {
        let mut dev = Self::idle();
        dev.start(&[]).await;
        dev
    }

    pub(crate) async fn start(&mut self, arguments: &[&str]) {
        self.kill();
        let log = File::create(self.home.path().join("log")).unwrap();
        let mut command = self.command(&[&["dev", "--listen", "127.0.0.1:0"], arguments].concat());
        self.process = Some(Process::start(
            command.stdout(log.try_clone().unwrap()).stderr(log),
        ));
        self.url = self.printed_after("listening on ").await;
    }

    pub(crate) fn kill(&mut self) {
        self.process = None;
    }

    /// Waits for a line with this text, and returns the rest of it.
    pub(crate) async fn printed_after(&self, text: &str) -> String {
        eventually(text, async || {
            let log = self.log();
            assert!(!log.starts_with("error"), "{log}");
            Some(log.split_once(text)?.1.split_once('\n')?.0.to_owned())
        })
        .await
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.home.path().join(name), content).unwrap();
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookbook"));
        command
            .args(arguments)
            .current_dir(&self.home)
            .env_clear()
            .env("USER", "tester")
            .envs(self.variables.clone());
        command
    }

    pub(crate) async fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let (mut command, mut stdin) = (self.command(arguments), tempfile::tempfile().unwrap());
        stdin
            .write_all(input.as_bytes())
            .and_then(|()| stdin.rewind())
            .unwrap();
        let output = tokio::task::spawn_blocking(move || command.stdin(stdin).output())
            .await
            .unwrap()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The words of `line` are the arguments.
    pub(crate) async fn run(&self, line: &str) -> Ran {
        self.run_with_input(&line.split(' ').collect::<Vec<_>>(), "")
            .await
    }

    /// The exit code, and the output with `--json`.
    pub(crate) async fn json(&self, line: &str) -> (i32, Value) {
        let ran = self.run(&format!("{line} --json")).await;
        (
            ran.code,
            serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{line}: {}", ran.stderr)),
        )
    }

    pub(crate) async fn try_post(url: &str, signed: Signed) -> reqwest::Result<Reply> {
        Reply::of(
            client()
                .post(format!("{url}{}", signed.url))
                .headers(signed.headers)
                .body(signed.body),
        )
        .await
    }

    /// `signed.url` is the path.
    pub(crate) async fn post(&self, signed: Signed) -> Reply {
        Self::try_post(&self.url, signed).await.unwrap()
    }

    pub(crate) fn payment(body: impl ToString) -> Signed {
        sign(
            "timestamped",
            "/webhooks/payments",
            "",
            body.to_string().as_bytes(),
            Timestamp::now(),
        )
    }

    pub(crate) async fn pay(&self, event: &Value) -> u16 {
        self.post(Self::payment(event)).await.status
    }

    pub(crate) async fn stripe(&self, event: &Value) -> u16 {
        self.post(sign(
            "stripe",
            "/webhooks/stripe",
            "",
            event.to_string().as_bytes(),
            Timestamp::now(),
        ))
        .await
        .status
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        Reply::of(
            client()
                .get(format!("{}{path}", self.url))
                .bearer_auth(API_KEY),
        )
        .await
        .unwrap()
    }

    /// The receipt, once it no longer waits.
    pub(crate) async fn settled(&self, endpoint: &str, id: &str) -> Value {
        let id: String = id.bytes().map(|byte| format!("%{byte:02X}")).collect();
        eventually("the receipt is settled", async || {
            let reply = self.get(&format!("/api/events/{endpoint}/{id}")).await;
            assert_eq!(reply.status, 200, "{}", reply.body);
            Some(reply.json()).filter(|receipt| receipt["state"] != "received")
        })
        .await
    }

    /// The status of `sub_ada`, and net revenue with the number of payments.
    pub(crate) async fn books(&self) -> (String, (i64, i64)) {
        let status = self.get("/api/subscriptions/sub_ada").await.json()["status"]
            .as_str()
            .unwrap_or("unknown")
            .into();
        (status, super::net(&self.get("/api/revenue").await.json()))
    }
}
