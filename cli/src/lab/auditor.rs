//! Holds a receiver against the truth, and works out where it went wrong.

use hookbook_console::lab::{Audit, Belief, dollars};

use super::provider::{Nature, Provider};
use super::receivers::Step;

/// `steps` has what the receiver made of each of the provider's requests.
pub(super) fn audit(
    receiver: &'static str,
    method: &'static str,
    steps: &[Step],
    provider: &Provider,
) -> Audit {
    let mut belief = Belief::default();
    let mut causes = Vec::new();
    for ((request, step), number) in provider.requests.iter().zip(steps).zip(1..) {
        let cause = mistake(request.nature, &belief, step);
        causes.extend(cause.map(|cause| format!("Request {number} {cause}")));
        belief = step.belief.clone();
    }
    Audit {
        receiver,
        method,
        replies: steps.iter().map(|step| step.reply).collect(),
        right: belief == provider.truth,
        errors: belief.errors_against(&provider.truth),
        belief,
        causes,
    }
}

/// Ends the sentence "Request 3 …", if the receiver mishandled it.
fn mistake(nature: Nature, before: &Belief, step: &Step) -> Option<String> {
    let effect = match step.belief.revenue - before.revenue {
        0 => "changed the status".into(),
        added => format!("added {}", dollars(added)),
    };
    let has_changed = step.belief != *before;
    Some(match nature {
        Nature::News | Nature::Late if step.reply >= 300 => {
            "was genuine, but was refused: the signature holds only for the exact bytes that were sent.".into()
        }
        Nature::Late if step.belief.status != before.status => {
            "was older than the cancellation, but undid it: the last to arrive is not always the latest.".into()
        }
        Nature::Copy if has_changed => format!("was a copy, but {effect} again: nothing remembered the event's id."),
        Nature::Forgery if has_changed => format!("was forged, but {effect}: nothing checked the signature."),
        Nature::Replay if has_changed => {
            format!("was an old request sent again, but {effect}: nothing checked its age or its id.")
        }
        _ => return None,
    })
}
