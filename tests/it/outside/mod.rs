//! Policies from outside the crate: in Rust, as programs, and under the test harness.

#[cfg(unix)]
mod children;
mod harness;
#[path = "../../../examples/least_memory.rs"]
#[allow(dead_code, reason = "the example's `main` is not called here")]
mod least_memory;
mod quiet;
#[cfg(unix)]
mod rounds;
#[cfg(unix)]
mod twins;

use yarnsim::harness::{Changes, Features, Workload};
use yarnsim::model::{Configuration, Property};

fn workload(seed: u64) -> Workload {
    let resource_types = ["gpu", "fpga"].map(String::from)[..seed as usize % 3].to_vec();
    let changes = if seed % 2 == 1 { Changes::all() } else { Changes::default() };
    Workload::random(
        seed,
        &Features { resource_types, queues: vec!["a".into(), "b".into()], changes, ..Features::default() },
    )
}

fn with_setting(key: &str, value: impl ToString) -> Configuration {
    let property = Property { value: value.to_string(), ..Property::default() };
    Configuration { properties: [(key.to_owned(), property)].into(), ..Configuration::default() }
}
