//! A MapReduce job's `_conf.xml`. Of its thousand properties a dozen matter, so it is searched, not parsed.

use std::io::{BufRead, Read};

use memchr::memmem;

use super::log_fields::{after, until};
use super::spark_conf::memory_mb;
use super::stream::Damage;
use crate::input::history::ids::AppId;
use crate::model::{MasterKey, MasterSettings, Resources};

const FILE_BYTES: u64 = 64 << 20;
const USUAL_TASK_MB: i64 = 1024;
pub const USUAL_MASTER_MB: i64 = 1536;

pub fn recognises(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"<") && after("<configuration", head).is_some()
}

/// What a job asked for.
#[derive(Clone, Debug)]
pub struct JobConf {
    pub master: Resources,
    pub map: Resources,
    pub reduce: Resources,
    pub settings: MasterSettings,
}

impl Default for JobConf {
    fn default() -> Self {
        Self::of(&[])
    }
}

/// Gives nothing for a configuration that is not a job's.
pub fn read(input: &mut dyn BufRead, file_name: &str) -> (Option<(AppId, JobConf)>, Result<(), Damage>) {
    let mut text = Vec::new();
    let outcome = input.take(FILE_BYTES).read_to_end(&mut text).map(drop).map_err(|_| Damage::UNREADABLE);
    let value_tag = memmem::Finder::new("<value>");
    let property = |at: usize| {
        let rest = &text[at + "<name>".len()..];
        let key = until(b'<', rest).trim_ascii();
        if !key.starts_with(b"mapreduce.") && !key.starts_with(b"yarn.app.mapreduce.am.") {
            return None;
        }
        let near = &rest[..rest.len().min(key.len() + 64)];
        let value = &rest[value_tag.find(near)? + "<value>".len()..];
        Some((key, value[..memchr::memchr(b'<', value)?].trim_ascii()))
    };
    let properties: Vec<_> = memmem::find_iter(&text, "<name>").filter_map(property).collect();
    let names = [Some(file_name.as_bytes()), value(&properties, "mapreduce.job.dir").map(str::as_bytes)];
    let Some((id, _)) = names.into_iter().find_map(|name| AppId::within("job_", name?)) else {
        return (None, Ok(()));
    };
    let is_whole = text.trim_ascii_end().ends_with(b"</configuration>");
    let whole = if is_whole { Ok(()) } else { Err(Damage::new("job configuration that is cut off")) };
    (Some((id, JobConf::of(&properties))), outcome.and(whole))
}

fn value<'a>(properties: &[(&[u8], &'a [u8])], key: &str) -> Option<&'a str> {
    str::from_utf8(properties.iter().rfind(|(name, _)| *name == key.as_bytes())?.1).ok()
}

impl JobConf {
    fn of(properties: &[(&[u8], &[u8])]) -> Self {
        let value = |key: &str| value(properties, key);
        let amount = |key: &str| value(key)?.parse::<i32>().ok().filter(|amount| *amount > 0).map(i64::from);
        let task = |kind: &str| {
            let by_heap = || {
                let options = value(&format!("mapreduce.{kind}.java.opts"))?;
                let heap = options.split_whitespace().rev().find_map(|option| option.strip_prefix("-Xmx"))?;
                let ratio = value("mapreduce.job.heap.memory-mb.ratio").and_then(|ratio| ratio.parse().ok());
                let ratio = ratio.filter(|ratio| (0.01..=1.0).contains(ratio)).unwrap_or(0.8);
                Some((memory_mb(heap, 1)? as f64 / ratio).ceil() as i64)
            };
            Resources::new(
                amount(&format!("mapreduce.{kind}.memory.mb")).or_else(by_heap).unwrap_or(USUAL_TASK_MB),
                amount(&format!("mapreduce.{kind}.cpu.vcores")).unwrap_or(1),
            )
        };
        let mut settings = MasterSettings::default();
        for (name, text) in MasterKey::names().filter_map(|name| Some((name, value(name)?))) {
            // A value that cannot be read, such as one with a variable, leaves the default.
            MasterKey::find(name).and_then(|key| settings.set(key, text).ok());
        }
        let master = Resources::new(
            amount("yarn.app.mapreduce.am.resource.mb").unwrap_or(USUAL_MASTER_MB),
            amount("yarn.app.mapreduce.am.resource.cpu-vcores").unwrap_or(1),
        );
        Self { master, map: task("map"), reduce: task("reduce"), settings }
    }
}
