//! What `dev` prints: a welcome, and then a line for each delivery and for what became of it.

use std::io::Write;

use hookbook_config::{Address, Config, Endpoint, Slot};
use hookbook_console::text::or_dash;
use hookbook_engine::inert::printable;
use hookbook_engine::{LogEvent, Settings, secrets};
use hookbook_model::Provider;
use hookbook_store::ReceiptState;
use jiff::Timestamp;

use crate::deployment::Folder;
use crate::output::table_or;
use crate::trouble::Trouble;

pub(super) fn welcome(url: &str, console_url: &str, folder: &Folder, settings: &Settings) {
    let row = |endpoint: &Endpoint| {
        [
            endpoint.name.to_string(),
            format!("{url}{}", endpoint.path),
            endpoint.scheme.name().into(),
            endpoint.rules.format.to_string(),
        ]
    };
    let endpoints = table_or(
        ["endpoint", "url", "scheme", "format"],
        settings.config.endpoints.values().map(row),
        "The settings have no endpoints.",
    );
    say(&format!(
        "Hookbook is listening on {url}

{endpoints}

Console: {console_url}
Secrets that no variable gives are generated, and kept in {}.

{}",
        folder.secrets_file().display(),
        things_to_try(url, folder, &settings.config)
    ));
    warn_of_what_cannot_work(settings);
}

/// Suggests only commands that work with these settings, and outside a checkout too.
fn things_to_try(url: &str, folder: &Folder, config: &Config) -> String {
    let data = folder.as_option();
    let endpoints = || config.endpoints.values();
    let has_stories =
        |endpoint: &&Endpoint| Provider::named(endpoint.rules.format.as_str()).is_some();

    let mut text = String::from(
        "Next, in another terminal (from a checkout, `cargo run -q --` stands for `hookbook`):\n",
    );
    text += &match endpoints().find(has_stories) {
        Some(Endpoint { name, .. }) => format!(
            "  hookbook trigger subscribe --reference user_1 --endpoint {name}{data}
  hookbook revenue{data}
  curl -H \"Authorization: Bearer $(hookbook secret add api --wait{data})\" {url}/api/access/user_1
"
        ),
        None => format!("  hookbook send ENDPOINT FILE{data}\n  hookbook events list{data}\n"),
    };
    let is_stripes = |endpoint: &&Endpoint| endpoint.scheme.name() == "stripe";
    if let Some(Endpoint { name, path, .. }) = endpoints().find(is_stripes) {
        text += &format!(
            "For Stripe's own events, give Hookbook the secret of `stripe listen`:
  stripe listen --print-secret | hookbook secret add signing {name}{data}
  stripe listen --forward-to {url}{path}
"
        );
    }
    text
}

fn warn_of_what_cannot_work(settings: &Settings) {
    for (slot, secret) in settings.secrets.iter() {
        // A short API key works, and does no harm on this machine.
        if *slot != Slot::ReadApiKey
            && let Err(fault) = secrets::check(&settings.config, slot, secret)
        {
            line("warning", &format!("{slot}: {fault}"));
        }
    }
    for (name, destination) in &settings.config.destinations {
        if let Address::EventBus(_) = destination.address {
            let fault = "there is no local EventBridge, so its notices will wait";
            line("warning", &format!("destination {name}: {fault}"));
        }
    }
}

/// Tells whether this is only the pipeline at its ordinary work.
pub(super) fn is_routine(event: &LogEvent) -> bool {
    match event {
        LogEvent::Delivery { .. } | LogEvent::Sweep { .. } => true,
        LogEvent::Outcome { state, .. } => *state == ReceiptState::Processed,
        LogEvent::Notice { status, .. } => status.is_some_and(|status| status < 300),
        _ => false,
    }
}

/// Prints a line for whatever a developer would want to see.
pub(super) fn narrate(event: &LogEvent) {
    match event {
        LogEvent::Delivery {
            endpoint,
            id,
            kind,
            duplicate,
            ..
        } => {
            let word = if *duplicate { "duplicate" } else { "recorded" };
            let kind = kind.as_deref().unwrap_or_default();
            line(word, &format!("{endpoint} {id} {kind}"));
        }
        LogEvent::Handshake { endpoint } => line("answered", &format!("{endpoint} handshake")),
        LogEvent::Refused {
            endpoint,
            status,
            error,
            detail,
            ..
        } => {
            let endpoint = or_dash(endpoint.as_ref());
            line("refused", &format!("{endpoint} {status} {error}: {detail}"));
        }
        LogEvent::Outcome {
            endpoint,
            id,
            state,
            reason,
            had_effect,
            ..
        } => {
            let word = match state {
                ReceiptState::Received => "retrying".into(),
                settled => settled.to_string(),
            };
            let note = match reason {
                Some(reason) => format!(": {reason}"),
                None if *state == ReceiptState::Processed && !had_effect => {
                    ": no effect on the books".into()
                }
                None => String::new(),
            };
            line(&word, &format!("{endpoint} {id}{note}"));
        }
        LogEvent::Notice {
            destination,
            id,
            outcome,
            status,
            ..
        } => {
            let answer = match status {
                Some(status) => status.to_string(),
                None => "`hookbook notices list` says why".into(),
            };
            line(
                "notice",
                &format!("{destination} {id} {outcome} ({answer})"),
            );
        }
        LogEvent::Sweep { rescued, .. } if *rescued > 0 => {
            line("swept", &format!("{rescued} waiting events"))
        }
        LogEvent::Reconciled {
            endpoint,
            missing,
            surplus,
            drift,
        } => {
            let found = format!("{missing} missing, {surplus} surplus, {drift} differ");
            line(
                "checked",
                &format!("{endpoint} against the provider: {found}"),
            );
        }
        LogEvent::Sweep { .. } | LogEvent::Watch { .. } | LogEvent::NotEnqueued { .. } => {}
    }
}

pub(super) fn generated(fingerprints: &[(Slot, String)]) {
    for (slot, fingerprint) in fingerprints {
        line("generated", &format!("{slot} {fingerprint}"));
    }
}

pub(super) fn hint(text: &str) {
    line("hint", text);
}

pub(super) fn trouble(trouble: &Trouble) {
    line("trouble", &format!("{}: {}", trouble.during, trouble.error));
}

fn line(word: &str, text: &str) {
    let time = Timestamp::now().strftime("%T");
    say(&format!("{time} {word:<9} {}", printable(text.trim_end())));
}

/// Prints the text. The instance goes on even if nobody reads its output any more.
pub(super) fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
