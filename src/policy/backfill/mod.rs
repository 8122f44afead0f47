//! First come, first served, and EASY backfilling on top of it. `docs/backfill.md` has the rules.
//!
//! It uses only what the crate exports, as a policy in another crate would.

mod job;
mod line;
mod reach;
mod rooms;
mod rules;
mod scheduler;
mod sieve;

use self::scheduler::Scheduler;
use super::setup::Setup;
use crate::engine::Policy;
use crate::model::Result;

pub(super) fn build(setup: Setup<'_>, backfills: bool) -> Result<Box<dyn Policy>> {
    Ok(Box::new(Scheduler::new(backfills, setup.bookkeeping)))
}
