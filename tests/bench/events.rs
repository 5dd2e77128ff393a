//! Stripe events of realistic shape and size, with ids and links as random as real ones.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use hookbook_config::DEFAULT_CONFIG;
use hookbook_functions::{CONFIG_PARAMETER, SettingsCache};
use hookbook_store::Parameters;
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;

pub(crate) const SECRET: &str = "whsec_YmVuY2htYXJrLW5vdC1mb3ItcmVhbC11c2U=";
pub(crate) const MONTH: i64 = 30 * 86_400;
pub(crate) const T0: i64 = 1_767_225_600;

/// The three events of one renewal: `customer.subscription.updated`, `invoice.paid` and `invoice.payment_succeeded`.
pub(crate) fn renewal(customer: u64, start: i64) -> [String; 3] {
    let text = |random: &mut fastrand::Rng, length| {
        (0..length)
            .map(|_| random.alphanumeric())
            .collect::<String>()
    };
    let (mut lasting, mut fresh) = (fastrand::Rng::with_seed(customer), fastrand::Rng::new());
    // Stripe's long ids share ten characters that stand for the account.
    let id =
        |random: &mut fastrand::Rng| format!("1{}Kq3ZbT8wLm{}", text(random, 5), text(random, 8));
    let mut values: Vec<_> = ["subscription", "price", "method", "account"]
        .map(|name| (name, id(&mut lasting)))
        .into();
    values.extend(
        [
            ("customer", 14),
            ("item", 14),
            ("product", 14),
            ("user", 12),
            ("name", 10),
            ("number", 8),
        ]
        .map(|(name, n)| (name, text(&mut lasting, n))),
    );
    values.extend(["invoice", "line", "last"].map(|name| (name, id(&mut fresh))));
    values.push(("token", text(&mut fresh, 110)));
    let times = [
        ("now", start + 3600),
        ("start", start),
        ("end", start + MONTH),
        ("before", start - MONTH),
        ("joined", T0 - 999),
        ("launch", T0 - 9_999_999),
    ];
    values.extend(times.map(|(name, at)| (name, at.to_string())));

    let invoice = include_str!("invoice.template");
    [
        include_str!("subscription.template"),
        invoice,
        &invoice.replace("invoice.paid", "invoice.payment_succeeded"),
    ]
    .map(|template| {
        let event = template.replace("<event>", &id(&mut fresh));
        values.iter().fold(event, |event, (name, value)| {
            event.replace(&format!("<{name}>"), value)
        })
    })
}

pub(crate) fn signed(body: &str) -> Result<Signed> {
    let scheme = Scheme::named("stripe").expect("a built-in scheme");
    Ok(scheme.sign(
        &[Secret::new(SECRET)?],
        "/webhooks/stripe",
        "",
        body.as_bytes(),
        Timestamp::now(),
    )?)
}

/// The default settings and these, with every secret that the benchmark needs.
pub(crate) fn settings(more_config: &str) -> SettingsCache {
    struct Fixed(String);

    #[async_trait]
    impl Parameters for Fixed {
        async fn folder(
            &self,
            _: &str,
        ) -> hookbook_store::Result<std::collections::BTreeMap<String, String>> {
            let secrets = ["signing/stripe/1", "destination/app/1", "api/1"]
                .map(|name| (name.into(), SECRET.into()));
            Ok(secrets
                .into_iter()
                .chain([(CONFIG_PARAMETER.into(), self.0.clone())])
                .collect())
        }
    }
    SettingsCache::new(
        Some(Arc::new(Fixed(format!("{DEFAULT_CONFIG}{more_config}")))),
        &["all"],
        SettingsCache::MAX_AGE,
    )
}
