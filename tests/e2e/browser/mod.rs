//! The console and the example app in headless Chromium, and the docs' snippets in Node and Python.

mod console;
mod newsletter;
mod snippets;

use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};

use fantoccini::actions::{InputSource, KeyAction, KeyActions};
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};

use crate::support::{
    API_KEY, Dev, Process, SECRET, client, eventually, free_port, read_json, repository,
};

struct Browser {
    page: Client,
    driver_url: String,
    _driver: Process,
}

impl Browser {
    async fn start() -> Self {
        let port = free_port().await;
        let driver = Process::start(
            Command::new("chromedriver")
                .arg(format!("--port={port}"))
                .stdout(Stdio::null()),
        );
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ];
        // Chromium does not start as root with its sandbox on.
        let is_root = tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0;
        if is_root {
            flags.push("--no-sandbox");
        }
        let mut capabilities = serde_json::Map::new();
        capabilities.insert("goog:chromeOptions".into(), json!({"args": flags}));
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities);

        let url = format!("http://127.0.0.1:{port}");
        let page = eventually("Chromium starts", async || builder.connect(&url).await.ok()).await;
        Self {
            page,
            driver_url: url,
            _driver: driver,
        }
    }

    /// Waits until the element's text contains `wanted`.
    async fn sees(&self, selector: &str, wanted: &str) {
        let text = async || {
            let element = self.page.find(Locator::Css(selector)).await.ok()?;
            element.text().await.ok()
        };
        eventually(&format!("{selector} shows {wanted:?}"), async || {
            text().await.filter(|text| text.contains(wanted))
        })
        .await;
    }

    async fn click(&self, text: &str) {
        let path = format!("(//a | //button)[normalize-space() = '{text}']");
        let element = self.page.wait().for_element(Locator::XPath(&path)).await;
        element.unwrap().click().await.unwrap();
    }

    async fn type_keys(&self, keys: &str) {
        let mut actions = KeyActions::new("keyboard".into());
        for value in keys.chars() {
            actions = actions.then(KeyAction::Down { value });
            actions = actions.then(KeyAction::Up { value });
        }
        self.page.perform_actions(actions).await.unwrap();
    }

    /// Sends a command of the Chrome DevTools Protocol.
    async fn devtools(&self, command: &str, parameters: Value) {
        let session = self.page.session_id().await.unwrap().unwrap();
        let url = format!("{}/session/{session}/goog/cdp/execute", self.driver_url);
        let request = client()
            .post(url)
            .json(&json!({"cmd": command, "params": parameters}));
        request.send().await.unwrap().error_for_status().unwrap();
    }

    async fn evaluate(&self, expression: &str) -> Value {
        let script = format!("return {expression}");
        self.page.execute(&script, Vec::new()).await.unwrap()
    }

    async fn count(&self, selector: &str) -> usize {
        let elements = self.page.find_all(Locator::Css(selector)).await;
        elements.unwrap().len()
    }
}

async fn send_example(dev: &Dev, name: &str) {
    let event = read_json(&format!("examples/newsletter/events/{name}.json"));
    assert_eq!(dev.stripe(&event).await, 200);
    dev.settled("stripe", event["id"].as_str().unwrap()).await;
}

fn app_command(program: impl AsRef<std::ffi::OsStr>, hookbook_url: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(repository("examples")).envs([
        ("HOOKBOOK_URL", hookbook_url),
        ("HOOKBOOK_API_KEY", API_KEY),
        ("NOTICE_SECRET", SECRET),
    ]);
    command
}
