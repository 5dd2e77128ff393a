//! A chart of stacked bars, with the table of its values behind it.
//!
//! Widths are percentages, so its text keeps its size in any window. The table has all that the
//! picture shows and links to, so the picture is hidden from screen readers and the keyboard.

use hookbook_books::Exponent;
use maud::{Markup, Render, html};

use super::{Column, amount, table_or, whole};

const HEIGHT: f64 = 180.0;
const MAX_GRID_STEPS: f64 = 4.0;
const MAX_TICKS: usize = 6;
/// The share of a bar's room that it fills.
const BAR_WIDTH: f64 = 0.72;

pub(crate) struct Chart<'a> {
    pub(crate) title: String,
    /// What each bar stands for, such as "Month".
    pub(crate) unit: &'a str,
    /// The name of each part of a bar, and the class that colours it.
    pub(crate) series: &'a [(&'a str, &'a str)],
    pub(crate) bars: Vec<Bar>,
    pub(crate) exponent: Exponent,
    /// Where its values can be downloaded.
    pub(crate) csv: String,
}

pub(crate) struct Bar {
    pub(crate) name: String,
    /// Its name on the axis.
    pub(crate) tick: String,
    /// Minor units, one for each series. Negative ones hang below the axis.
    pub(crate) values: Vec<i64>,
    /// The page with the rows that make it.
    pub(crate) href: String,
    /// Whether it only gives context to the period that was asked for.
    pub(crate) is_faint: bool,
}

impl Bar {
    fn net(&self) -> i64 {
        self.values
            .iter()
            .fold(0, |sum, &value| sum.saturating_add(value))
    }

    /// Returns the two ends of each part.
    fn stack(&self) -> Vec<(f64, f64)> {
        let mut above = 0.0;
        let mut below = 0.0;
        let pile_on = |&value: &i64| {
            let edge = if value < 0 { &mut below } else { &mut above };
            let start = *edge;
            *edge += value as f64;
            (start, *edge)
        };
        self.values.iter().map(pile_on).collect()
    }
}

/// Maps minor units to heights. It begins and ends on a line of the grid, and includes zero.
struct Scale {
    step: f64,
    lowest_line: i64,
    highest_line: i64,
}

impl Scale {
    /// No step is less than `whole_unit`, so that no label needs decimals.
    fn fitting(low: f64, high: f64, whole_unit: f64) -> Self {
        let least_step = ((high - low) / MAX_GRID_STEPS).max(whole_unit);
        let power = 10_f64.powf(least_step.log10().floor());
        let mut round_steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power);
        let step = round_steps
            .find(|&step| step >= least_step)
            .unwrap_or(10.0 * power);
        Self {
            step,
            lowest_line: (low / step).floor() as i64,
            highest_line: ((high / step).ceil() as i64).max(1),
        }
    }

    fn y(&self, value: f64) -> f64 {
        let steps = (self.highest_line - self.lowest_line) as f64;
        let y = HEIGHT * (self.highest_line as f64 - value / self.step) / steps;
        (y * 10.0).round() / 10.0
    }

    fn lines(&self) -> impl Iterator<Item = f64> {
        (self.lowest_line..=self.highest_line).map(|line| line as f64 * self.step)
    }
}

/// Writes a round number in a few characters, as in `15k`.
fn short(number: f64) -> String {
    for (size, letter) in [(1e12, "T"), (1e9, "B"), (1e6, "M")] {
        if number.abs() >= size {
            return format!("{}{letter}", number / size);
        }
    }
    if number.abs() >= 1e4 {
        return format!("{}k", number / 1e3);
    }
    whole(number as i64)
}

impl Render for Chart<'_> {
    fn render(&self) -> Markup {
        html! {
            section .panel .chart {
                h3 { (self.title) }
                @if self.series.len() > 1 {
                    ul .legend { @for (name, class) in self.series { li .(class) { (name) } } }
                }
                (self.picture())
                details {
                    summary { "Show as a table" }
                    (self.table())
                    p { a href=(self.csv) { "Download CSV" } }
                }
            }
        }
    }
}

impl Chart<'_> {
    fn picture(&self) -> Markup {
        let whole_unit = 10_f64.powi(self.exponent.0.into());
        let ends = Vec::from_iter(self.bars.iter().flat_map(Bar::stack).map(|(_, end)| end));
        let low = ends.iter().copied().fold(0.0, f64::min);
        let high = ends.iter().copied().fold(0.0, f64::max);
        let scale = Scale::fitting(low, high, whole_unit);
        html! {
            svg height=(HEIGHT) aria-hidden="true" {
                @for value in scale.lines() {
                    @let y = scale.y(value);
                    line .zero[value == 0.0] x1="0" x2="100%" y1=(y) y2=(y) {}
                    text x="-8" y=(y + 4.0) text-anchor="end" { (short(value / whole_unit)) }
                }
                @for (place, bar) in self.bars.iter().enumerate() { (self.bar(place, bar, &scale)) }
            }
        }
    }

    fn bar(&self, place: usize, bar: &Bar, scale: &Scale) -> Markup {
        let count = self.bars.len();
        let percent = |rooms: f64| format!("{:.2}%", 100.0 * rooms / count as f64);
        let left = place as f64;
        let tick_every = count.div_ceil(MAX_TICKS);
        let has_tick = place % tick_every == tick_every / 2;
        let is_every_other_tick = (place / tick_every) % 2 == 1;
        html! {
            a .faint[bar.is_faint] href=(bar.href) tabindex="-1" {
                rect .room x=(percent(left)) width=(percent(1.0)) y="0" height=(HEIGHT) {}
                @for ((_, class), (start, end)) in self.series.iter().zip(bar.stack()) {
                    @if start != end {
                        rect .(class) x=(percent(left + (1.0 - BAR_WIDTH) / 2.0)) width=(percent(BAR_WIDTH))
                            y=(scale.y(start.max(end))) height=((scale.y(start) - scale.y(end)).abs()) {}
                    }
                }
                text .readout x="100%" y="-10" text-anchor="end" {
                    (bar.name) ": " (amount(bar.net(), self.exponent))
                }
            }
            @if has_tick {
                text .optional[is_every_other_tick] x=(percent(left + 0.5)) y=(HEIGHT + 18.0) text-anchor="middle" {
                    (bar.tick)
                }
            }
        }
    }

    fn table(&self) -> Markup {
        let has_net = self.series.len() > 1;
        let mut columns = vec![Column::Text(self.unit)];
        columns.extend(self.series.iter().map(|(name, _)| Column::Number(name)));
        if has_net {
            columns.push(Column::Number("Net"));
        }
        let row = |bar: &Bar| {
            let values = bar.values.iter().copied().chain(has_net.then(|| bar.net()));
            let mut cells = vec![html! { a .time href=(bar.href) { (bar.name) } }];
            cells.extend(values.map(|value| amount(value, self.exponent).render()));
            cells
        };
        table_or(
            &columns,
            self.bars.iter().map(row),
            "There is nothing to show.",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(low: f64, high: f64) -> Vec<String> {
        let scale = Scale::fitting(low, high, 100.0);
        scale.lines().map(|value| short(value / 100.0)).collect()
    }

    #[test]
    fn the_grid_is_of_round_numbers_and_holds_every_bar() {
        assert_eq!(labels(0.0, 0.0), ["0", "1"]);
        assert_eq!(
            labels(-2900.0, 31_600.0),
            ["-100", "0", "100", "200", "300", "400"]
        );
        assert_eq!(labels(0.0, 1_420_000.0), ["0", "5,000", "10k", "15k"]);
    }
}
