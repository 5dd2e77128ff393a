//! Reads when a delivery was signed, and refuses one that was signed too far from the present.

use jiff::Timestamp;

use crate::Refusal;
use crate::recipe::{Place, Recipe};

const UNREADABLE: Refusal = Refusal::Malformed("the timestamp is absent or unreadable");

/// The time of signing, by the sender's clock.
pub(crate) struct SignedAt {
    /// The time exactly as it was written, which is what a signature covers.
    pub(crate) text: String,
    /// The same time in Unix seconds.
    pub(crate) second: i64,
}

/// Reads the recipe's timestamp from the places that `look_up` can see.
pub(crate) fn signed_at(
    recipe: &Recipe,
    look_up: impl Fn(&Place) -> Option<String>,
) -> Result<SignedAt, Refusal> {
    let source = recipe.timestamp.as_ref().ok_or(UNREADABLE)?;
    let text = source.read(look_up).ok_or(UNREADABLE)?;
    let second = recipe.timestamp_format.read(&text).ok_or(UNREADABLE)?;
    Ok(SignedAt { text, second })
}

/// Accepts a Unix time that is at most `tolerance` seconds before or after `now`.
pub(crate) fn check_age(signed_at: i64, now: Timestamp, tolerance: u32) -> Result<(), Refusal> {
    let now = now.as_second();
    // The sender picks `signed_at`, so a subtraction could overflow.
    let seconds = now.abs_diff(signed_at);
    if seconds <= tolerance.into() {
        Ok(())
    } else if signed_at < now {
        Err(Refusal::Stale { seconds, tolerance })
    } else {
        Err(Refusal::Early { seconds, tolerance })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1000, 0);

    #[test]
    fn the_300th_second_is_accepted_and_the_301st_is_not() {
        assert_eq!(check_age(700, NOW, 300), Ok(()));
        assert_eq!(check_age(1300, NOW, 300), Ok(()));

        let seconds = 301;
        let tolerance = 300;
        assert_eq!(
            check_age(699, NOW, tolerance),
            Err(Refusal::Stale { seconds, tolerance })
        );
        assert_eq!(
            check_age(1301, NOW, tolerance),
            Err(Refusal::Early { seconds, tolerance })
        );
    }

    #[test]
    fn the_most_distant_times_are_refused_without_overflow() {
        assert!(matches!(
            check_age(i64::MIN, NOW, 300),
            Err(Refusal::Stale { .. })
        ));
        assert!(matches!(
            check_age(i64::MAX, NOW, 300),
            Err(Refusal::Early { .. })
        ));
    }
}
