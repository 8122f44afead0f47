//! Where two decision logs part ways. They are read abreast, so neither is ever held whole.

use crate::model::Millis;

/// A decision log's rows of one millisecond. Their order means nothing.
#[derive(Default, PartialEq)]
pub(super) struct Moment {
    pub time_ms: Millis,
    pub rows: Vec<String>,
}

/// The first time at which two logs differ, and each one's first row then that the other lacks.
pub(super) fn first(mut logs: [impl Iterator<Item = Moment>; 2]) -> Option<(Millis, [Option<String>; 2])> {
    let sorted = |mut moment: Moment| {
        moment.rows.sort_unstable();
        moment
    };
    let abreast = std::iter::repeat_with(|| logs.each_mut().map(|log| log.next().map(sorted)));
    let moments = abreast.take_while(|moments| moments != &[None, None]).find(|[one, other]| one != other)?;
    let time_ms = moments.iter().flatten().map(|moment| moment.time_ms).min()?;
    let [one, other] =
        moments.map(|moment| moment.filter(|at| at.time_ms == time_ms).unwrap_or_default().rows);
    Some((time_ms, [first_unmatched(&one, &other), first_unmatched(&other, &one)]))
}

/// The first of some sorted rows that `others`, also sorted, hold fewer times.
fn first_unmatched(rows: &[String], others: &[String]) -> Option<String> {
    let mut others = others.iter().peekable();
    let unmatched = rows.iter().find(|row| {
        while others.next_if(|other| other < row).is_some() {}
        others.next_if_eq(row).is_none()
    });
    unmatched.cloned()
}
