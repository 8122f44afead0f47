//! `cargo bench [-- WORD]` times each case at a tenth of its size and in full, and prints a table.
//! It fails if a case grows much faster than its input.

mod suite;

use std::process::ExitCode;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use yarnsim::model::figures::{count, number, time_ns};

use self::suite::{Case, Done};

const REPEATS: usize = 3;
const MOST_GROWTH: f64 = 15.0;

/// The user and system time of all the commands that have ended, over all their threads.
fn cpu_ns() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("the system counts CPU time");
    (usage.user_time() + usage.system_time()).num_nanoseconds() as f64
}

fn fastest(case: &Case, scale: f64) -> (f64, Done) {
    let trial = case.prepare(scale);
    let timed = (0..REPEATS).map(|_| {
        let (before_ns, done) = (cpu_ns(), trial.run());
        (cpu_ns() - before_ns, done)
    });
    timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a repeat")
}

fn main() -> ExitCode {
    let word = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("| case | under | size | CPU time | each | mean heartbeat | growth |");
    println!("|---|---|--:|--:|--:|--:|--:|");
    let mut steep = Vec::new();
    for case in suite::cases().filter(|case| case.to_string().contains(&word)) {
        let [(tenth_ns, _), (full_ns, done)] = [0.1, 1.0].map(|scale| fastest(&case, scale));
        println!(
            "| {} | {} | {} {} | {} | {} | {} | {}x |",
            case.name,
            case.under,
            count(done.size),
            done.unit,
            time_ns(full_ns),
            time_ns(full_ns / done.size as f64),
            String::from_iter(done.heartbeat_ns.map(time_ns)),
            number(full_ns / tenth_ns),
        );
        steep.extend((full_ns > MOST_GROWTH * tenth_ns).then(|| case.to_string()));
    }
    if steep.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("over {MOST_GROWTH}x: {}", steep.join(", "));
    ExitCode::FAILURE
}
