//! What `dev` prints: a welcome, and then a line for each delivery and for what became of it.

use std::io::Write;

use hookbook_config::{Address, Slot};
use hookbook_functions::{LogEvent, Settings};
use hookbook_store::ReceiptState;
use jiff::Timestamp;

use crate::deployment::Folder;
use crate::operations::secrets;
use crate::output::{self, or_dash, printable};

pub(super) fn welcome(url: &str, console: &str, folder: &Folder, settings: &Settings) {
    let endpoints = settings.config.endpoints.values();
    let rows = endpoints.map(|e| {
        [
            e.name.clone(),
            format!("{url}{}", e.path),
            e.scheme.name().into(),
            e.rules.format.to_string(),
        ]
    });
    let endpoints = output::table(
        ["endpoint", "url", "scheme", "format"],
        rows,
        "The settings have no endpoints.",
    );
    let data = if folder.path.as_os_str() == ".hookbook" {
        String::new()
    } else {
        format!(" --data {}", folder.path.display())
    };
    let secrets_file = folder.secrets_file();
    say(&format!(
        "Hookbook is listening on {url}

{endpoints}

Console: {console}
Secrets that no variable gives are generated, and kept in {}.

Next, in another terminal (from a checkout, `cargo run -q --` stands for `hookbook`):
  hookbook send payments examples/events/paid.json{data}
  hookbook revenue{data}
  curl -H \"Authorization: Bearer $(hookbook secret add api --wait{data})\" {url}/api/subscriptions/sub_ada
For Stripe's own events, give Hookbook the secret of `stripe listen`:
  stripe listen --print-secret | hookbook secret add signing stripe{data}
  stripe listen --forward-to {url}/webhooks/stripe
",
        secrets_file.display()
    ));
    for (slot, secret) in settings
        .secrets
        .iter()
        .filter(|(slot, _)| **slot != Slot::Api)
    {
        if let Err(fault) = secrets::check(&settings.config, slot, secret) {
            line("warning", &format!("{slot}: {fault}"));
        }
    }
    for destination in settings
        .config
        .destinations
        .values()
        .filter(|to| matches!(to.address, Address::EventBus(_)))
    {
        line(
            "warning",
            &format!(
                "destination {}: there is no local EventBridge, so its notices will wait",
                destination.name
            ),
        );
    }
}

pub(super) fn narrate(report: &LogEvent) {
    match report {
        LogEvent::Delivery {
            endpoint,
            id,
            kind,
            duplicate,
            ..
        } => {
            line(
                if *duplicate { "duplicate" } else { "recorded" },
                &format!("{endpoint} {id} {}", kind.as_deref().unwrap_or_default()),
            );
        }
        LogEvent::Handshake { endpoint } => line("answered", &format!("{endpoint} handshake")),
        LogEvent::Refused {
            endpoint,
            status,
            error,
            detail,
            ..
        } => {
            line(
                "refused",
                &format!("{} {status} {error}: {detail}", or_dash(endpoint.as_ref())),
            );
        }
        LogEvent::Outcome {
            endpoint,
            id,
            state,
            reason,
            had_effect,
            ..
        } => {
            let idle = (*state == ReceiptState::Processed && !had_effect)
                .then_some("no effect on the books");
            let note = reason
                .as_deref()
                .or(idle)
                .map(|note| format!(": {note}"))
                .unwrap_or_default();
            let word = if *state == ReceiptState::Received {
                "retrying".into()
            } else {
                state.to_string()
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
            let answer = status.map_or("`hookbook notices list` says why".into(), |status| {
                status.to_string()
            });
            line(
                "notice",
                &format!("{destination} {id} {outcome} ({answer})"),
            );
        }
        LogEvent::Sweep {
            rescued: rescued @ 1..,
            ..
        } => line("swept", &format!("{rescued} waiting events")),
        LogEvent::Reconciled {
            endpoint,
            missing,
            surplus,
            drift,
        } => {
            line(
                "checked",
                &format!(
                    "{endpoint} against the provider: {missing} missing, {surplus} surplus, {drift} differ"
                ),
            );
        }
        LogEvent::Trouble { during, error } => trouble(during, error),
        LogEvent::Sweep { .. } | LogEvent::Watch { .. } | LogEvent::NotEnqueued { .. } => {}
    }
}

pub(super) fn hint(text: &str) {
    line("hint", text);
}

pub(super) fn trouble(during: &str, error: &str) {
    line("trouble", &format!("{during}: {error}"));
}

fn line(word: &str, text: &str) {
    say(&format!(
        "{} {word:<9} {}",
        Timestamp::now().strftime("%T"),
        printable(text.trim_end())
    ));
}

/// The instance goes on if nobody reads its output any more.
pub(super) fn say(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}
