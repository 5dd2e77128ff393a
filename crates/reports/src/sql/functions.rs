//! The views, and the functions that give them the report's time zone and clock.

use hookbook_books::{Currency, Exponent};
use hookbook_config::is_of_type;
use jiff::Timestamp;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ToSql};

use crate::columns::text;
use crate::{Result, Snapshot, Zone};

const VIEWS: &str = include_str!("views.sql");
/// No currency has more, and a greater power of ten would overflow.
const MAX_EXPONENT: u16 = 9;

pub(crate) fn define_views(snapshot: &Snapshot) -> Result<()> {
    let file = &snapshot.file;
    let now = snapshot.now.as_second();
    define(file, "now", 0, move |_| Ok(now))?;

    let of_time = |name, write: fn(&Zone, i64) -> String| {
        let zone = snapshot.zone.clone();
        define(file, name, 1, move |arguments| {
            let at: Option<i64> = arguments.get(0)?;
            let at = at.filter(|&at| Timestamp::from_second(at).is_ok());
            Ok(at.map(|at| write(&zone, at)))
        })
    };
    of_time("local_time", |zone, at| {
        zone.time(at).strftime("%F %T").to_string()
    })?;
    of_time("local_day", |zone, at| zone.day(at).to_string())?;
    of_time("local_month", |zone, at| zone.month(at).to_string())?;

    define(file, "is_of_type", 2, |arguments| {
        let event_type = arguments.get_raw(0).as_str().ok();
        let pattern = arguments.get_raw(1).as_str().unwrap_or_default();
        Ok(is_of_type(event_type, pattern))
    })?;
    define(file, "money", 2, |arguments| {
        let amount = match arguments.get_raw(0) {
            ValueRef::Real(average) => Some(average.round() as i64),
            _ => arguments.get(0)?,
        };
        let digits: Option<u16> = arguments.get(1)?;
        Ok(match (amount, digits) {
            (Some(amount), Some(digits @ ..=MAX_EXPONENT)) => Some(Exponent(digits).format(amount)),
            _ => None,
        })
    })?;
    Ok(file.execute_batch(VIEWS)?)
}

/// Gives `mrr_changes` the very movements that the metrics count.
pub(super) fn define_movement_of(snapshot: &Snapshot) -> Result<()> {
    let timelines = snapshot.timelines(&snapshot.units_of_mrr()?)?;
    let zone = snapshot.zone.clone();
    define(&snapshot.file, "movement_of", 3, move |arguments| {
        let currency = arguments.get::<Option<String>>(0)?.map(Currency::from);
        let month = zone.month(arguments.get(1)?);
        let person = arguments.get::<String>(2)?.into();
        let timeline = timelines.get(&currency);
        Ok(text(
            timeline.and_then(|timeline| timeline.movement(month, person)),
        ))
    })
}

fn define<T: ToSql>(
    file: &Connection,
    name: &str,
    arguments: i32,
    function: impl Fn(&Context) -> rusqlite::Result<T> + Send + 'static,
) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    Ok(file.create_scalar_function(name, arguments, flags, function)?)
}
