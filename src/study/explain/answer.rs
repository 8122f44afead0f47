//! The sentences that open an explanation.

use crate::model::figures::{counted, percent, time_ms};
use crate::model::queue_names::is_within;
use crate::model::{AppOutcome, AppState, Cause, Millis, Refusal, Rejection, Unserved, WaitPart};
use crate::record::explanation::{Account, Subject, governed_by};

const DEADLOCK_TIME: &str = " The time in the deadlock counts under what each app ran into, such as no room.";

/// The watched apps for which waiting is not the whole story.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fates {
    pub never_started: u64,
    /// The never started ones included.
    pub unfinished: u64,
    pub rejected: u64,
    pub first_rejection: Option<Rejection>,
}

impl Fates {
    pub fn add(&mut self, app: &AppOutcome<'_>) {
        if let AppState::Rejected(reason) = app.state {
            self.rejected += 1;
            self.first_rejection.get_or_insert(reason);
        } else {
            self.never_started += u64::from(app.never_started());
            self.unfinished += u64::from(app.ended_ms.is_none());
        }
    }
}

/// A cause, as it follows "went to", with the `rivals` that had the room if they are known.
fn phrase(cause: &Cause, rivals: &str) -> String {
    let Cause { queue, setting, .. } = cause;
    let of_queue = if queue.is_empty() { String::new() } else { format!(" of {queue}") };
    let by = if setting.is_empty() { String::new() } else { format!(" ({setting})") };
    let or = |others: &str| if rivals.is_empty() { others } else { rivals }.to_owned();
    match cause.refusal {
        Refusal::NoRoom if !setting.is_empty() => "a container that is larger than any node".to_owned(),
        Refusal::NoRoom if rivals.is_empty() => "a lack of room on the nodes".to_owned(),
        Refusal::NoRoom => "a lack of room: other apps held it, or took what came free".to_owned(),
        Refusal::Behind => format!("being behind {} in the order{of_queue}{by}", or("other apps")),
        Refusal::Share => {
            format!("the share{of_queue}{by}, which is smaller than that of {}", or("other queues"))
        }
        Refusal::Pieces => format!("free room that lies in pieces too small to use{by}"),
        Refusal::Boot => "nodes that were still booting".to_owned(),
        Refusal::Reservation if !setting.is_empty() => format!("room kept for {}{by}", or("another app")),
        Refusal::Reservation => "nodes reserved for other apps".to_owned(),
        Refusal::Deadlock => format!("a deadlock of gangs{of_queue}{by}"),
        Refusal::GangTooLarge => "a gang that is larger than the cluster".to_owned(),
        Refusal::Turn => format!("the plain delay of heartbeats and updates{by}"),
        Refusal::OwnDelay => "delays of the app's own, before it asked".to_owned(),
        Refusal::Constraint => format!("a {cause}"),
        _ => format!("the {cause}"),
    }
}

/// The kind of cause that took the most of some time, and the words that say so.
fn largest(total: &Account, spent_ms: fn(&WaitPart) -> Millis) -> Option<(Refusal, String)> {
    let of_kind = |refusal| total.causes.iter().filter(move |part| part.cause.refusal == refusal);
    let kinds = Refusal::ALL.map(|kind| (kind, of_kind(kind).map(|part| spent_ms(part) as f64).sum::<f64>()));
    let (kind, kind_ms) = kinds.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let main = of_kind(kind).rev().max_by_key(|part| spent_ms(part)).filter(|_| kind_ms > 0.0)?;
    let all_ms: f64 = kinds.iter().map(|kind| kind.1).sum();
    let (share, main_ms) = (percent(kind_ms / all_ms), spent_ms(main) as f64);
    let (lead, whole) = (percent(main_ms / all_ms), phrase(&main.cause, &main.went_to.listed()));
    let causes = match kind {
        _ if main_ms >= kind_ms => whole,
        _ if kind.is_limit() => format!("{kind}s, led by {whole} with {lead}"),
        Refusal::Behind | Refusal::Share if lead == share => whole,
        Refusal::Behind | Refusal::Share => {
            format!("room that others were given first, led with {lead} by {whole}")
        }
        Refusal::NoRoom if main.cause.setting.is_empty() => whole,
        Refusal::Constraint => format!("constraints, led by {} with {lead}", governed_by(&main.cause)),
        refusal => phrase(&Cause { refusal, queue: String::new(), setting: String::new() }, ""),
    };
    Some((kind, format!("{share} went to {causes}")))
}

fn main_cause(who: &str, during: &str, total: &Account) -> Option<String> {
    let (kind, why) = largest(total, WaitPart::lost_ms)?;
    let (lost, summed) = (time_ms(total.lost_ms() as f64), if total.apps > 1 { " in all" } else { "" });
    // Wide apps miss some container for most of their lives, which can hide what kept apps from starting.
    let at_start =
        largest(total, |part| part.wait_ms).filter(|(other, _)| *other != kind && *other < Refusal::Turn);
    let at_start = at_start
        .map(|(_, why)| format!(" Of the {} before a first task, {why}.", time_ms(total.wait_ms as f64)));
    Some(
        format!("{who} waited {lost}{summed} for containers{during}, of which {why}.")
            + &String::from_iter(at_start),
    )
}

/// The stuck apps that the subject's are among. A run names only the first app of each group.
fn own_group<'a>(subject: Subject, total: &Account, stuck: &'a [Unserved]) -> Option<&'a Unserved> {
    let queue = match subject {
        Subject::Run => return stuck.first(),
        Subject::Queue => &total.name,
        Subject::App => total.queue.as_ref()?,
    };
    let has_app = |group: &&Unserved| subject == Subject::App && group.first_app == total.name;
    let bears_on_queue = |Unserved { cause, .. }: &&Unserved| {
        cause.queue.is_empty()
            || is_within(queue, &cause.queue)
            || subject == Subject::Queue && is_within(&cause.queue, queue)
    };
    let was_met = |group: &&Unserved| total.causes.iter().any(|part| part.cause == group.cause);
    let groups = || stuck.iter().filter(bears_on_queue);
    let is_deadlock = |group: &&Unserved| group.cause.refusal == Refusal::Deadlock;
    stuck
        .iter()
        .find(has_app)
        .or_else(|| groups().find(|it| is_deadlock(it) || was_met(it)))
        .or(groups().next())
}

/// `stuck` is the whole run's, a deadlock first and then the largest group. `window` is in words.
pub(super) fn of(
    subject: Subject,
    total: &Account,
    fates: Fates,
    stuck: &[Unserved],
    window: Option<String>,
) -> String {
    let during = window.map(|window| format!(" {window}")).unwrap_or_default();
    let apps = |amount| match subject {
        Subject::App => format!("App {}", total.name),
        Subject::Queue => format!("{} in {}", counted(amount, "app"), total.name),
        Subject::Run => counted(amount, "app"),
    };
    let who = if subject == Subject::App { apps(1) } else { format!("The {}", apps(total.apps)) };
    let unstarted =
        (fates.never_started > 0).then(|| format!("{} never started a task.", apps(fates.never_started)));
    // A run ends as soon as nothing more can happen, so an endless wait may have taken no time yet.
    let group = own_group(subject, total, stuck).filter(|_| fates.unfinished > 0);
    // The time in a deadlock is booked as a lack of room, which would point to the wrong cure.
    let is_deadlock = group.is_some_and(|group| group.cause.refusal == Refusal::Deadlock);
    let stuck = group.map(|group| {
        let (apps, cause) = (counted(group.apps, "app"), phrase(&group.cause, &group.behind));
        let gangs = group.describe_gangs().map(|gangs| format!(" {gangs}.")).unwrap_or_default();
        let booked = if is_deadlock && total.lost_ms() > 0 { DEADLOCK_TIME } else { "" };
        format!("The run ended with {apps} stuck for good on {cause}.{gangs}{booked}")
    });
    let rejected = fates.first_rejection.map(|reason| {
        let (verb, which) = if fates.rejected == 1 { ("was", "") } else { ("were", ", the first") };
        format!("{} {verb} rejected{which} because {reason}: {}.", apps(fates.rejected), reason.remedy())
    });
    let sentences: Vec<_> =
        [main_cause(&who, &during, total).filter(|_| !is_deadlock), unstarted, stuck, rejected]
            .into_iter()
            .flatten()
            .collect();
    match total.apps {
        _ if !sentences.is_empty() => sentences.join(" "),
        _ if !during.is_empty() && subject == Subject::App => format!("{who} did not wait{during}."),
        _ if !during.is_empty() => format!("No app waited{during}."),
        0 => "There was no app to wait.".to_owned(),
        _ => format!("{who} never waited."),
    }
}
