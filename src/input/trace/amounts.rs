//! Numbers, times and sizes as every reader needs them.

use crate::model::{AppSpec, Error, Millis, Resources, Result, limits};

/// A finite number as programs write it.
#[inline]
pub fn plain_number(text: &str) -> Option<f64> {
    digits(text).or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()))
}

/// A whole number of up to 18 digits, which nearly every cell is.
#[inline(always)]
pub fn digits(text: &str) -> Option<f64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let mut whole = 0;
    for digit in digits.bytes().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        whole = whole * 10 + i64::from(digit);
    }
    Some((sign * whole) as f64)
}

/// A time or a duration from a file, to the nearest millisecond.
#[inline]
pub fn whole_ms(time_ms: f64, what: &str) -> Result<Millis> {
    if (0.0..=limits::TIME_MS as f64).contains(&time_ms) {
        Ok((time_ms + 0.5) as i64 as Millis)
    } else if time_ms < 0.0 {
        Err(Error::new(format!("{what} is negative")))
    } else {
        Err(Error::limit(format!("{what} is over a thousand years")))
    }
}

/// A number of containers from a file, rounded up.
#[inline]
pub fn container_count(count: f64) -> Result<u32> {
    if count <= f64::from(limits::STAGE_CONTAINERS) {
        Ok(count as u32 + u32::from(f64::from(count as u32) < count))
    } else {
        Err(Error::limit(format!("a job has more than {} containers in one stage", limits::STAGE_CONTAINERS)))
    }
}

/// Grows `room` to hold `size`.
#[inline]
pub fn make_room(room: &mut Resources, size: &Resources) {
    if !size.fits_in(room) {
        *room = room.max_each(size);
    }
}

/// Grows `room` to hold the app's master beside any one of its tasks.
pub fn make_room_for_app(room: &mut Resources, app: &AppSpec) {
    let framework = app.behaviour.iter().flat_map(|behaviour| behaviour.sizes());
    for size in app.stages.iter().map(|stage| &stage.resources).chain(framework) {
        make_room(room, &beside(size, app.master.as_ref()));
    }
    app.master.iter().for_each(|master| make_room(room, master));
}

/// A task and its master together.
#[inline]
pub fn beside(task: &Resources, master: Option<&Resources>) -> Resources {
    master.map_or_else(|| task.clone(), |master| task.zip(master, i64::saturating_add))
}
