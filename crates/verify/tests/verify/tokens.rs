//! Schemes in which the sender shows the secret itself.

use hookbook_verify::{Refusal, Scheme, SecretError, Signed, diagnose};

use crate::{BODY, NOW, URL, custom, fault_in, scheme, secrets};

const TOKEN: &str = "not-for-real-use-0123";

fn sent(scheme: &Scheme, tokens: &[&str]) -> Signed {
    scheme
        .sign(&secrets(tokens), URL, "msg_1", BODY, NOW)
        .unwrap()
}

#[test]
fn a_custom_token_follows_its_prefix_and_only_one_is_sent() {
    let bearer = custom("algorithm = 'token'\nheader = 'Authorization'\nprefix = 'Bearer '");
    let request = sent(&bearer, &[TOKEN, "another"]);
    assert_eq!(request.headers["authorization"], format!("Bearer {TOKEN}"));
    assert!(!format!("{request:?}").contains(TOKEN));

    let held = secrets(&[TOKEN]);
    assert!(bearer.verify(request.delivery(), &held, NOW).is_ok());
    let bare = sent(&scheme("revenuecat"), &[TOKEN]);
    let verdict = bearer.verify(bare.delivery(), &held, NOW);
    assert!(matches!(verdict, Err(Refusal::Malformed(_))));
}

#[test]
fn no_recipe_can_record_its_token() {
    for recording in [
        "keep_headers = ['x-TOKEN']",
        "id = 'header:X-Token'",
        "type = 'body:/type | header:X-Other-Name'",
        "created = 'signature:B'",
    ] {
        let recipe = format!("algorithm = 'token'\nheader = 'X-Other-Name | X-Token'\n{recording}");
        assert!(
            fault_in(&recipe).contains("holds the secret"),
            "{recording}"
        );
    }
}

#[test]
fn a_recipe_cannot_claim_that_a_token_signs_anything() {
    let recipe = "algorithm = 'basic'\nheader = 'Authorization'\nsigned = '{url}{body}'";
    assert_eq!(
        fault_in(recipe),
        "a token signs nothing, so leave out `signed`"
    );
}

#[test]
fn a_token_that_could_be_guessed_is_refused_but_a_handler_may_have_one() {
    let check = |name, text| scheme(name).check_secret(&secrets(&[text])[0]);
    assert_eq!(check("revenuecat", "Bearer 0123456789abcdef"), Ok(()));
    assert_eq!(
        check("gitlab", "Bearer 0123456789abcde"),
        Err(SecretError::TooShort(16))
    );
    assert_eq!(
        check("postmark", "a-user-with-a-long-name:short"),
        Err(SecretError::TooShort(16))
    );
    let expected = "`USER:PASSWORD`".into();
    assert_eq!(
        check("postmark", TOKEN),
        Err(SecretError::Form { expected })
    );
    assert_eq!(scheme("gitlab").check_key(&secrets(&["short"])[0]), Ok(()));
}

#[test]
fn a_hint_finds_the_word_that_was_left_out_and_shows_no_token() {
    let revenuecat = scheme("revenuecat");
    let request = sent(&revenuecat, &[&format!("Bearer {TOKEN}")]);
    let hints = diagnose(
        &revenuecat,
        request.delivery(),
        &secrets(&[TOKEN]),
        &[],
        NOW,
    )
    .concat();
    assert!(hints.contains("with `Bearer ` before it"), "{hints}");
    assert!(!hints.contains(TOKEN));
}

#[test]
fn a_strangers_authorization_header_suggests_no_scheme() {
    let suggested = |name| Scheme::suggested_by(sent(&scheme(name), &["user:password"]).delivery());
    assert_eq!(suggested("postmark"), None);
    assert_eq!(suggested("gitlab"), Some("gitlab"));
}

#[test]
fn an_answer_loses_each_spelling_of_a_password() {
    let answer = "neither Basic dXNlcjpwYXNzd29yZA== nor user:password is known";
    assert_eq!(
        scheme("chargebee").hide_tokens(answer, &secrets(&["user:password"])),
        "neither Basic [secret] nor user:[secret] is known"
    );
}

#[test]
fn what_was_pasted_before_a_token_is_named() {
    let bearer = custom("algorithm = 'token'\nheader = 'X-Token'\nprefix = 'Bearer '");
    for (scheme, pasted, extra) in [
        (
            scheme("postmark"),
            "https://user:0123456789abcdef@example.com/hook",
            "https://",
        ),
        (
            scheme("revenuecat"),
            "Authorization: Bearer 0123456789abcdef",
            "authorization:",
        ),
        (bearer, "Bearer 0123456789abcdef", "bearer "),
    ] {
        let fault = scheme
            .check_secret(&secrets(&[pasted])[0])
            .unwrap_err()
            .to_string();
        assert!(
            fault.contains(&format!("extra prefix `{extra}`")),
            "{fault}"
        );
    }
}
