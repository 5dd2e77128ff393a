//! The real `hookbook` binary, driven from outside.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use hookbook_verify::Signed;
use jiff::Timestamp;
use serde_json::Value;
use tempfile::TempDir;

use super::{API_KEY, Reply, Revenue, SECRET, client, eventually, percent_encoded, sign, within};

/// A child process that is killed when this is dropped, with no chance to flush.
pub(crate) struct Process(Child);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        match command.spawn() {
            Ok(child) => Self(child),
            Err(error) => panic!("cannot start {}: {error}", command.get_program().display()),
        }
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

/// The outcome of a command.
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// The outcome of a command that was run with `--json`.
#[derive(Debug, PartialEq)]
pub(crate) struct RanJson {
    pub(crate) code: i32,
    pub(crate) output: Value,
}

impl Dev {
    /// Makes the folder but starts nothing. The default endpoints and the destination `forward`
    /// have [`SECRET`].
    pub(crate) fn idle() -> Self {
        let variables = [
            ("HOOKBOOK_SECRET_PAYMENTS", SECRET),
            ("HOOKBOOK_SECRET_INBOUND", SECRET),
            ("HOOKBOOK_SECRET_STRIPE", SECRET),
            ("HOOKBOOK_DESTINATION_SECRET_FORWARD", SECRET),
            ("HOOKBOOK_API_KEY", API_KEY),
        ];
        let variables = variables
            .map(|(name, value)| (name.into(), value.into()))
            .into();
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

    /// Starts `hookbook dev --demo`, and waits until it has played.
    pub(crate) async fn with_demo() -> Self {
        let mut dev = Self::idle();
        dev.start(&["--demo"]).await;
        let has_played = async || dev.log().contains("The demo sent").then_some(());
        within(Duration::from_secs(900), "the demo has played", has_played).await;
        dev
    }

    /// Starts `hookbook dev`, after killing the one that was running.
    pub(crate) async fn start(&mut self, arguments: &[&str]) {
        self.kill();
        let log = File::create(self.home.path().join("log")).unwrap();
        let mut command = self.command(&["dev", "--listen", "127.0.0.1:0"]);
        command.args(arguments);
        command.stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(Process::start(&mut command));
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
            let (_, after) = log.split_once(text)?;
            let (rest_of_line, _) = after.split_once('\n')?;
            Some(rest_of_line.to_owned())
        })
        .await
    }

    /// Returns the note that the running instance has left for commands.
    pub(crate) fn instance(&self) -> Value {
        let note = fs::read(self.home.path().join(".hookbook/instance.json")).unwrap();
        serde_json::from_slice(&note).unwrap()
    }

    /// Returns a plain client for the running instance's table.
    pub(crate) fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        let port = serde_json::from_value(self.instance()["ports"]["table"].clone()).unwrap();
        aws_sdk_dynamodb::Client::new(&hookbook_store::sdk_for_loopback(port))
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.home.path().join("log")).unwrap()
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.home.path().join(name), content).unwrap();
    }

    /// Copies the files of a folder, but not the folders in it, into a folder here.
    pub(crate) fn copy_in(&self, from: &Path, to: &str) {
        let to = self.home.path().join(to);
        fs::create_dir_all(&to).unwrap();
        for entry in fs::read_dir(from).unwrap() {
            let path = entry.unwrap().path();
            if path.is_file() {
                fs::copy(&path, to.join(path.file_name().unwrap())).unwrap();
            }
        }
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
        let mut command = self.command(arguments);
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();
        command.stdin(stdin);

        // The servers that the command talks to may be running on this test's only thread.
        let running = tokio::task::spawn_blocking(move || command.output());
        let output = running.await.unwrap().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs the binary with the words of `line` as its arguments.
    pub(crate) async fn run(&self, line: &str) -> Ran {
        let arguments: Vec<_> = line.split(' ').collect();
        self.run_with_input(&arguments, "").await
    }

    pub(crate) async fn run_json(&self, line: &str) -> RanJson {
        let ran = self.run(&format!("{line} --json")).await;
        let Ok(output) = serde_json::from_str(&ran.stdout) else {
            panic!("{line}: {}", ran.stderr)
        };
        RanJson {
            code: ran.code,
            output,
        }
    }

    /// Returns what a command prints with `--json`, whatever its exit code.
    pub(crate) async fn json(&self, line: &str) -> Value {
        self.run_json(line).await.output
    }

    /// Posts to the path `signed.url` of the server at `url`.
    pub(crate) async fn try_post(url: &str, signed: Signed) -> reqwest::Result<Reply> {
        let request = client()
            .post(format!("{url}{}", signed.url))
            .headers(signed.headers)
            .body(signed.body);
        Reply::of(request).await
    }

    pub(crate) async fn post(&self, signed: Signed) -> Reply {
        Self::try_post(&self.url, signed).await.unwrap()
    }

    /// Signs `body` for the `payments` endpoint.
    pub(crate) fn payment(body: impl ToString) -> Signed {
        sign(
            "timestamped",
            "/webhooks/payments",
            body.to_string(),
            Timestamp::now(),
        )
    }

    /// Delivers an event to the `payments` endpoint, and returns the status of the reply.
    pub(crate) async fn pay(&self, event: &Value) -> u16 {
        self.post(Self::payment(event)).await.status
    }

    /// Delivers an event to the `payments` endpoint, and returns its settled receipt.
    pub(crate) async fn pay_and_settle(&self, event: &Value) -> Value {
        self.pay(event).await;
        self.settled("payments", event["id"].as_str().unwrap())
            .await
    }

    /// Delivers an event to the `stripe` endpoint, and returns the status of the reply.
    pub(crate) async fn stripe(&self, event: &Value) -> u16 {
        let signed = sign(
            "stripe",
            "/webhooks/stripe",
            event.to_string(),
            Timestamp::now(),
        );
        self.post(signed).await.status
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        let request = client().get(format!("{}{path}", self.url));
        Reply::of(request.bearer_auth(API_KEY)).await.unwrap()
    }

    /// Waits until the worker is done with a receipt, and returns it.
    pub(crate) async fn settled(&self, endpoint: &str, id: &str) -> Value {
        let path = format!("/api/events/{endpoint}/{}", percent_encoded(id));
        eventually("the receipt is settled", async || {
            let reply = self.get(&path).await;
            assert_eq!(reply.status, 200, "{}", reply.body);
            let receipt = reply.json();
            (receipt["state"] != "received").then_some(receipt)
        })
        .await
    }

    pub(crate) async fn subscription(&self, id: &str) -> Value {
        self.get(&format!("/api/subscriptions/{id}")).await.json()
    }

    pub(crate) async fn revenue(&self) -> Revenue {
        Revenue::of(&self.get("/api/revenue").await.json())
    }
}
