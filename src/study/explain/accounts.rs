//! Summing apps' waits, in memory that does not grow with the number of apps.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::model::{AppOutcome, Cause, Millis, Name, Rivals, WaitPart};
use crate::record::explanation::Account;

/// How many of the worst queues, and of the worst apps, an explanation lists.
const WORST_LISTED: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Sum {
    /// Without its name and its causes.
    account: Account,
    causes: BTreeMap<Cause, ([Millis; 2], Rivals)>,
}

/// Adds to the time before the first task, and to that after it.
fn add(sums_ms: [&mut Millis; 2], more_ms: [Millis; 2]) {
    sums_ms.into_iter().zip(more_ms).for_each(|(sum_ms, more_ms)| *sum_ms = sum_ms.saturating_add(more_ms));
}

impl Sum {
    pub fn add(&mut self, app: &AppOutcome<'_>) {
        self.account.apps += 1;
        add([&mut self.account.wait_ms, &mut self.account.pending_ms], [app.wait_ms, app.pending_ms]);
        for part in app.causes {
            let (sums_ms, rivals) = self.causes.entry(part.cause.clone()).or_default();
            add(sums_ms.each_mut(), [part.wait_ms, part.pending_ms]);
            part.went_to.iter().for_each(|rival| rivals.add(&rival.name, rival.lost_ms));
        }
    }

    pub fn account(self, name: &str) -> Account {
        let part = |(cause, ([wait_ms, pending_ms], rivals)): (_, ([_; 2], Rivals))| WaitPart {
            cause,
            wait_ms,
            pending_ms,
            went_to: rivals.worst(),
        };
        let mut causes: Vec<_> = self.causes.into_iter().map(part).collect();
        causes.sort_by_key(|part| Reverse(part.lost_ms()));
        Account { name: name.to_owned(), causes, ..self.account }
    }
}

/// The queues that lost the most time. Ties go by name.
pub(super) fn worst(queues: FxHashMap<Name, Sum>) -> Vec<Account> {
    let accounts = queues.into_iter().map(|(name, sum)| sum.account(&name));
    let accounts = accounts.filter(|account| account.lost_ms() > 0);
    accounts.k_smallest_by_key(WORST_LISTED, |it| (Reverse(it.lost_ms()), it.name.clone())).collect()
}

pub(super) fn of_app(app: &AppOutcome<'_>) -> Account {
    let mut sum = Sum::default();
    sum.add(app);
    Account { queue: Some(app.queue.into()), submitted_ms: Some(app.submitted_ms), ..sum.account(app.name) }
}

/// Adds an app to those that have lost the most time, if it is one. Ties go to the one that ended first.
pub(super) fn keep_if_worst(worst: &mut Vec<Account>, app: &AppOutcome<'_>) {
    let lost_ms = app.wait_ms + app.pending_ms;
    let rank = worst.partition_point(|other| other.lost_ms() >= lost_ms);
    if rank < WORST_LISTED && lost_ms > 0 {
        worst.insert(rank, of_app(app));
        worst.truncate(WORST_LISTED);
    }
}
