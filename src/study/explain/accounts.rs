//! Summing apps' waits, in memory that does not grow with the number of apps.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{AppOutcome, Cause, Millis, Name, WaitPart};
use crate::record::explanation::Account;

/// How many of the worst queues, and of the worst apps, an explanation lists.
const WORST_LISTED: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Sum {
    /// Without its name and its causes.
    account: Account,
    causes: BTreeMap<Cause, [Millis; 2]>,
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
            add(
                self.causes.entry(part.cause.clone()).or_default().each_mut(),
                [part.wait_ms, part.pending_ms],
            );
        }
    }

    pub fn account(self, name: &str) -> Account {
        let part = |(cause, [wait_ms, pending_ms]): (_, [_; 2])| WaitPart { cause, wait_ms, pending_ms };
        let mut causes: Vec<_> = self.causes.into_iter().map(part).collect();
        causes.sort_by_key(|part| Reverse(part.lost_ms()));
        Account { name: name.to_owned(), causes, ..self.account }
    }
}

/// The queues that lost the most time. Ties go by name.
pub(super) fn worst(queues: FxHashMap<Name, Sum>) -> Vec<Account> {
    let accounts = queues.into_iter().map(|(name, sum)| sum.account(&name));
    let mut accounts: Vec<_> = accounts.filter(|account| account.lost_ms() > 0).collect();
    accounts.sort_unstable_by(|a, b| b.lost_ms().cmp(&a.lost_ms()).then_with(|| a.name.cmp(&b.name)));
    accounts.truncate(WORST_LISTED);
    accounts
}

/// The apps that have lost the most time so far. Ties go to the one that ended first.
#[derive(Debug, Default)]
pub(super) struct WorstApps {
    pub accounts: Vec<Account>,
}

impl WorstApps {
    pub fn offer(&mut self, app: &AppOutcome<'_>) {
        let lost_ms = app.wait_ms + app.pending_ms;
        let rank = self.accounts.partition_point(|other| other.lost_ms() >= lost_ms);
        if rank < WORST_LISTED && lost_ms > 0 {
            let mut sum = Sum::default();
            sum.add(app);
            self.accounts.insert(rank, Account { queue: Some(app.queue.into()), ..sum.account(app.name) });
            self.accounts.truncate(WORST_LISTED);
        }
    }
}
