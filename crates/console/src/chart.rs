//! The revenue chart, as SVG.

use hookbook_books::Currency;
use hookbook_engine::query::DailyTotals;
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

const DAYS: i32 = 90;
const LABEL_EVERY_DAYS: usize = 15;
// The plot's place within the picture.
const LEFT: f64 = 72.0;
const TOP: f64 = 12.0;
const WIDTH: f64 = 990.0;
const HEIGHT: f64 = 180.0;
const DAY_WIDTH: f64 = WIDTH / DAYS as f64;
const LABEL_HEIGHT: f64 = 14.0;

struct Bar {
    day: Date,
    net: i64,
}

/// Maps amounts to heights. It always includes zero.
struct Scale {
    low: i64,
    high: i64,
}

impl Scale {
    fn fitting(bars: &[Bar]) -> Self {
        let amounts = bars.iter().map(|bar| bar.net);
        Self {
            low: amounts.clone().fold(0, i64::min),
            high: amounts.fold(1, i64::max),
        }
    }

    fn y(&self, amount: i64) -> f64 {
        let below_top = self.high as f64 - amount as f64;
        let range = self.high as f64 - self.low as f64;
        TOP + HEIGHT * below_top / range
    }

    /// Returns the amounts that get a line. The lowest does only if its label clears that of zero.
    fn grid(&self) -> Vec<i64> {
        let mut amounts = vec![self.high, self.high / 2, 0];
        if self.y(self.low) - self.y(0) > LABEL_HEIGHT {
            amounts.push(self.low);
        }
        amounts
    }
}

/// Draws a bar for each of the 90 days that end with the last one on which money moved. Money
/// that is dated after today does not move the chart.
pub(crate) fn net_by_day(daily: &DailyTotals, currency: &Currency, today: Date) -> Markup {
    let (totals, exponent) = (&daily.totals, daily.exponent(currency));
    let in_currency = totals.days().filter(|total| total.currency == *currency);
    let days_so_far = in_currency
        .map(|total| total.day)
        .filter(|&day| day <= today);
    let Some(last) = days_so_far.last() else {
        return html! {};
    };
    let first = last.saturating_sub((DAYS - 1).days());
    let days = first.series(1.day()).take_while(|&day| day <= last);
    let bars: Vec<_> = days
        .map(|day| Bar {
            day,
            net: totals.on(day, currency).net(),
        })
        .collect();

    let scale = Scale::fitting(&bars);
    let description = format!("Net revenue by day in {currency}, from {first} to {last}");
    html! {
        p .caption { "Net by day, for the " (DAYS) " days to " (last) }
        svg .chart viewBox="0 0 1080 222" role="img" aria-label=(description) {
            @for amount in scale.grid() {
                @let y = scale.y(amount);
                line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y) y2=(y) {}
                text x=(LEFT - 8.0) y=(y + 4.0) text-anchor="end" { (exponent.format(amount)) }
            }
            @for (index, Bar { day, net }) in bars.into_iter().enumerate() {
                @let x = LEFT + DAY_WIDTH * index as f64;
                @let top = scale.y(net.max(0));
                @let height = (scale.y(net) - scale.y(0)).abs();
                rect .loss[net < 0] x=(x + 1.5) width=(DAY_WIDTH - 3.0) y=(top) height=(height) rx="2" {
                    title { (day) ": " (exponent.format(net)) }
                }
                @if index % LABEL_EVERY_DAYS == LABEL_EVERY_DAYS / 2 {
                    text x=(x + DAY_WIDTH / 2.0) y="214" text-anchor="middle" { (day) }
                }
            }
        }
    }
}
