//! Every scheme's header parser, and what follows a good signature. The input is a scheme's number, a header that
//! replaces one of those of a well-signed request, a line end, and the body.
#![no_main]

use hookbook_verify::{Scheme, diagnose};
use http::HeaderValue;
use jiff::Timestamp;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [scheme, which_header, rest @ ..] = input else {
        return;
    };
    let scheme = Scheme::all()
        .nth(usize::from(*scheme) % 20)
        .expect("there are twenty");
    let (header, body) = rest.split_at(rest.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let (secrets, now) = (
        [scheme.secret_from(&[7; 32])],
        Timestamp::constant(1_767_225_600, 0),
    );
    let Ok(mut signed) = scheme.sign(&secrets, "https://example.com/hook", "evt_1", body, now)
    else {
        return;
    };

    if let Ok(verified) = scheme.verify(signed.delivery(), &secrets, now) {
        let ids = verified
            .open()
            .map(|contents| contents.events)
            .unwrap_or_default()
            .into_iter()
            .map(|event| event.id);
        ids.for_each(|id| assert!((1..=hookbook_verify::MAX_ID_BYTES).contains(&id.len())));
    }
    let Ok(header) = HeaderValue::from_bytes(header) else {
        return;
    };
    if let Some(value) = signed
        .headers
        .values_mut()
        .nth(usize::from(which_header % 4))
    {
        *value = header;
    }
    let stranger = [scheme.secret_from(&[8; 32])];
    assert!(scheme.verify(signed.delivery(), &stranger, now).is_err());
    let _ = scheme
        .verify(signed.delivery(), &secrets, now)
        .map(|verified| verified.open());
    diagnose(&scheme, signed.delivery(), &stranger, &[], now);
});
