//! The revenue chart, as SVG.

use hookbook_books::Totals;
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

const DAYS: i32 = 90;
const LEFT: f64 = 72.0;
const TOP: f64 = 12.0;
const WIDTH: f64 = 990.0;
const HEIGHT: f64 = 180.0;

/// A bar for each of the 90 days that end with the last one on which money moved.
pub(super) fn net_by_day(
    totals: &Totals,
    currency: &hookbook_books::Currency,
    amount: &dyn Fn(i64) -> String,
) -> Markup {
    let Some(last) = totals
        .days()
        .filter(|total| total.currency == *currency)
        .last()
        .map(|total| total.day)
    else {
        return html! {};
    };
    let day = |index: i32| last.saturating_sub((DAYS - 1 - index).days());
    let bars: Vec<(Date, i64)> = (0..DAYS)
        .map(|index| (day(index), totals.on(day(index), currency).net()))
        .collect();
    let (low, high) = bars.iter().fold((0, 1), |(low, high), &(_, net)| {
        (net.min(low), net.max(high))
    });
    let y = |net: i64| TOP + HEIGHT * (high as f64 - net as f64) / (high as f64 - low as f64);
    let step = WIDTH / f64::from(DAYS);
    // The lowest value gets a line of its own only where its label would not run into that of zero.
    let lines = [high, high / 2, 0]
        .into_iter()
        .chain((y(low) - y(0) > 14.0).then_some(low));
    html! {
        p .caption { "Net by day, for the " (DAYS) " days to " (last) }
        svg .chart viewBox="0 0 1080 222" role="img" aria-label={ "Net revenue by day in " (currency) ", from " (day(0)) " to " (last) } {
            @for net in lines {
                line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y(net)) y2=(y(net)) {}
                text x=(LEFT - 8.0) y=(y(net) + 4.0) text-anchor="end" { (amount(net)) }
            }
            @for (index, (day, net)) in bars.into_iter().enumerate() {
                @let x = LEFT + step * index as f64;
                rect .loss[net < 0] x=(x + 1.5) width=(step - 3.0) y=(y(net.max(0))) height=((y(net) - y(0)).abs()) rx="2" {
                    title { (day) ": " (amount(net)) }
                }
                @if index % 15 == 7 { text x=(x + step / 2.0) y="214" text-anchor="middle" { (day) } }
            }
        }
    }
}
