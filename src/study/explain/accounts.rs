//! Summing apps' waits, in memory that does not grow with the number of apps.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::model::{AppOutcome, Cause, Millis, Name, WaitPart};
use crate::record::explanation::Account;

/// How many of the worst queues, and of the worst apps, an explanation lists.
const WORST_LISTED: usize = 10;

/// Time before the first task, and after it.
#[derive(Clone, Copy, Debug, Default)]
struct Lost([Millis; 2]);

impl Lost {
    fn add(&mut self, wait_ms: Millis, pending_ms: Millis) {
        self.0 = [self.0[0].saturating_add(wait_ms), self.0[1].saturating_add(pending_ms)];
    }
}

#[derive(Debug, Default)]
pub(super) struct Sum {
    apps: u64,
    lost: Lost,
    causes: BTreeMap<Cause, Lost>,
}

impl Sum {
    pub fn add(&mut self, app: &AppOutcome<'_>) {
        self.apps += 1;
        self.lost.add(app.wait_ms, app.pending_ms);
        for part in app.causes {
            self.causes.entry(part.cause.clone()).or_default().add(part.wait_ms, part.pending_ms);
        }
    }

    pub fn account(self, name: &str) -> Account {
        let part = |(cause, Lost([wait_ms, pending_ms]))| WaitPart { cause, wait_ms, pending_ms };
        let mut causes: Vec<_> = self.causes.into_iter().map(part).collect();
        causes.sort_by_key(|part| Reverse(part.lost_ms()));
        let Lost([wait_ms, pending_ms]) = self.lost;
        Account { name: name.to_owned(), queue: None, apps: self.apps, wait_ms, pending_ms, causes }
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
