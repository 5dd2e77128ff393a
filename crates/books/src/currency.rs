//! Shows minor units to people.

use crate::Format;

/// `900` US cents as `9.00`, with as many decimals as the provider counts for the currency.
pub fn format_amount(format: Format, currency: &str, minor_units: i64) -> String {
    let decimals = match currency {
        // Stripe kept two decimals for these after ISO 4217 dropped them.
        "isk" | "ugx" if format == Format::Stripe => 2,
        "bif" | "clp" | "djf" | "gnf" | "isk" | "jpy" | "kmf" | "krw" | "mga" | "pyg" | "rwf"
        | "ugx" | "vnd" | "vuv" | "xaf" | "xof" | "xpf" => return minor_units.to_string(),
        "bhd" | "jod" | "kwd" | "omr" | "tnd" => 3,
        _ => 2,
    };
    let (size, unit) = (minor_units.unsigned_abs(), 10_u64.pow(decimals));
    let sign = if minor_units < 0 { "-" } else { "" };
    format!(
        "{sign}{}.{:0width$}",
        size / unit,
        size % unit,
        width = decimals as usize
    )
}
