//! The docs' snippets, in Node and Python.

use serde_json::{Value, json};

use super::{app_command, send_example};
use crate::support::{App, Dev, Mood, eventually, read_text, repository};

#[tokio::test]
#[ignore = "needs Node and Python"]
async fn the_docs_snippets_verify_a_notice_and_ask_for_access() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    send_example(&dev, "checkout").await;
    send_example(&dev, "active").await;
    let notice = eventually("a notice comes", async || {
        app.attempts()
            .into_iter()
            .find(|attempt| attempt.body.contains("subscription.changed"))
    })
    .await;
    let headers: serde_json::Map<_, _> = notice
        .headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
        .collect();

    let node = "import * as h from './snippets/hookbook.js'; const { BODY, HEADERS } = process.env;
        console.log(JSON.stringify([h.verifyNotice(Buffer.from(BODY), JSON.parse(HEADERS)).data.id, await h.isEntitled('user_1'), await h.isEntitled('a/b'), (await h.access('../a+b', 2000)).reference]))";
    let python = "import json, os; from snippets import hookbook as h; e = os.environ
print(json.dumps([h.verify_notice(e['BODY'].encode(), json.loads(e['HEADERS']))['data']['id'], h.is_entitled('user_1'), h.is_entitled('a/b'), h.access('../a+b', 2)['reference']]))";
    let programs = [
        ("js", "node".into(), ["--input-type=module", "-e", node]),
        (
            "py",
            repository("target/tools/checks/bin/python"),
            ["-B", "-c", python],
        ),
    ];
    for (extension, program, arguments) in programs {
        let run = |body: &str| {
            app_command(&program, &dev.url)
                .args(arguments)
                .env("BODY", body)
                .env("HEADERS", json!(headers).to_string())
                .output()
                .unwrap()
        };
        let printed = serde_json::from_slice::<Value>(&run(&notice.body).stdout).ok();
        let expected = json!(["sub_example", true, false, "../a+b"]);
        assert_eq!(printed, Some(expected), "{extension}");

        let tampered = notice.body.replace("active", "paused");
        assert!(!run(&tampered).status.success());

        let snippet = read_text(&format!("examples/snippets/hookbook.{extension}"));
        assert!(
            read_text("docs/api.md").contains(&snippet),
            "the docs show this very snippet"
        );
    }
}

#[tokio::test]
#[ignore = "needs Node and Python"]
async fn the_snippets_give_up_on_a_hookbook_that_hangs() {
    let silent = App::start(|| Mood::Hangs).await;
    let node = "import { access } from './snippets/hookbook.js'; await access('a', 200)";
    let python = "from snippets.hookbook import access; access('a', 0.2)";
    for (program, arguments) in [
        ("node".into(), ["--input-type=module", "-e", node]),
        (
            repository("target/tools/checks/bin/python"),
            ["-B", "-c", python],
        ),
    ] {
        let mut command = app_command(program, &silent.url);
        let running = tokio::task::spawn_blocking(move || command.args(arguments).output());
        let output = running.await.unwrap().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(stderr.contains("TimeoutError"), "{stderr}");
    }
}
