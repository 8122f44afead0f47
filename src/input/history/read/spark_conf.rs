//! The few properties of a Spark application that shape what it asks of YARN.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::{MasterKey, MasterSettings, Name, Resources};

const MB: i64 = 1 << 20;
const LEAST_OVERHEAD_MB: i64 = 384;

/// What an application asked for.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Properties")]
pub struct SparkConf {
    pub queue: Name,
    pub master: Resources,
    pub executor: Resources,
    pub settings: MasterSettings,
}

impl Default for SparkConf {
    fn default() -> Self {
        Properties::default().into()
    }
}

#[derive(Default, Deserialize)]
struct Properties(BTreeMap<Name, Option<Name>>);

/// A size as the JVM and Spark write it, in MB. A bare number counts `bare_bytes`.
pub fn memory_mb(text: &str, bare_bytes: i64) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit_bytes = match &text[digits.len()..] {
        "" => bare_bytes,
        "b" => 1,
        unit => {
            1024 << (10 * ["k", "m", "g", "t"].iter().position(|it| *it == unit.trim_end_matches('b'))?)
        }
    };
    let size_mb = digits.parse::<i64>().ok()?.checked_mul(unit_bytes)? / MB;
    (0..=i32::MAX.into()).contains(&size_mb).then_some(size_mb)
}

impl Properties {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(format!("spark.{key}").as_str())?.as_deref().map(str::trim)
    }

    fn size_mb(&self, key: &str) -> Option<i64> {
        memory_mb(self.get(key)?, MB)
    }

    /// The container of an `executor`, a `driver` or a `yarn.am`.
    fn container(&self, role: &str, usual_mb: i64, more_mb: i64) -> Resources {
        let heap_mb = self.size_mb(&format!("{role}.memory")).unwrap_or(usual_mb);
        let by_factor = || {
            let factor = self.get(&format!("{role}.memoryOverheadFactor")).and_then(|text| text.parse().ok());
            let factor = factor.filter(|factor| (0.0..=100.0).contains(factor)).unwrap_or(0.1);
            let least_mb = self.size_mb(&format!("{role}.minMemoryOverhead")).unwrap_or(LEAST_OVERHEAD_MB);
            ((heap_mb as f64 * factor) as i64).max(least_mb)
        };
        let given = ["", "yarn."].iter().find_map(|old| self.size_mb(&format!("{old}{role}.memoryOverhead")));
        let cores = self.get(&format!("{role}.cores")).and_then(|text| text.parse::<u16>().ok());
        Resources::new(heap_mb + more_mb + given.unwrap_or_else(by_factor), cores.unwrap_or(1).max(1).into())
    }
}

impl From<Properties> for SparkConf {
    fn from(properties: Properties) -> Self {
        let mut settings = MasterSettings::default();
        for (name, text) in &properties.0 {
            // A value that cannot be read leaves the default.
            MasterKey::find(name).and_then(|key| settings.set(key, text.as_deref()?).ok());
        }
        let is_on = |key| properties.get(key).is_some_and(|text| text.eq_ignore_ascii_case("true"));
        let off_heap = properties.get("memory.offHeap.size").filter(|_| is_on("memory.offHeap.enabled"));
        let python_mb = properties.size_mb("executor.pyspark.memory").filter(|_| is_on("yarn.isPython"));
        let more_mb = off_heap.and_then(|text| memory_mb(text, 1)).unwrap_or(0) + python_mb.unwrap_or(0);
        let mode = properties.get("submit.deployMode").or(properties.get("master"));
        Self {
            queue: properties.get("yarn.queue").unwrap_or_default().into(),
            master: if mode.is_some_and(|mode| mode.ends_with("cluster")) {
                properties.container("driver", 1024, 0)
            } else {
                properties.container("yarn.am", 512, 0)
            },
            executor: properties.container("executor", 1024, more_mb),
            settings,
        }
    }
}
