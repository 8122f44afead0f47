//! Checking that some folders are all the shards of one sweep.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::definition::Shard;
use super::journal::{self, Log};
use crate::model::figures::{counted, listed};
use crate::model::{Error, Place, Result};

const MISSING_LISTED: usize = 10;

/// The logs of the shards in these folders. None is missing, repeated, unfinished or from another sweep.
pub(crate) fn read_shards(folders: &[PathBuf]) -> Result<Vec<Log>> {
    let (mut logs, mut seen) = (Vec::<Log>::new(), BTreeMap::new());
    for folder in folders {
        let refuse = |cause: String| Place::file(folder).error(cause);
        let log = Log::read(&folder.join(journal::FILE))?.ok_or_else(|| {
            refuse(format!("this is not the folder of a sweep: it has no {}", journal::FILE))
                .help("name the --out folder of each `yarnsim sweep --shard I/N`")
        })?;
        let shard = log.shard;
        if let Some(first) = logs.first() {
            let split = (shard.count != first.shard.count)
                .then(|| format!("it is one of {} shards, not of {}", shard.count, first.shard.count));
            if let Some(how) = first.sweep.difference(&log.sweep).or(split) {
                let first = folders[0].display();
                return Err(refuse(format!("this is not from the same sweep as {first}: {how}")));
            }
        }
        if let Some(earlier) = seen.insert(shard.index, folder) {
            return Err(refuse(format!("this is shard {shard}, and so is {}", earlier.display())));
        }
        if let unmade @ 1.. = log.unmade() {
            return Err(refuse(format!("shard {shard} is incomplete: it lacks {}", counted(unmade, "run")))
                .help("run its command again, with this folder as --out, to resume it"));
        }
        logs.push(log);
    }
    let count = logs.first().map_or(1, |log| log.shard.count);
    let missing: Vec<_> = (1..=count).filter(|index| !seen.contains_key(index)).collect();
    if missing.is_empty() {
        return Ok(logs);
    }
    let listed = listed(missing.iter().map(|&index| Shard { index, count }), MISSING_LISTED);
    let shards = counted(missing.len() as u64, "shard");
    Err(Error::new(format!("{shards} missing: {listed}")))
}
