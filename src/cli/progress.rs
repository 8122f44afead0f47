//! Progress bars. They draw on standard error, if that is a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::screen;
use crate::model::{Millis, Needs, Observer, figures};

/// How often a bar moves by itself, and how often a line is printed in place of one.
const TICK: Duration = Duration::from_secs(1);
const LINE: Duration = Duration::from_secs(20);

/// Its two templates are for a length that is known, and for one that is not.
fn bar(length: Option<u64>, [known, unknown]: [&str; 2]) -> ProgressBar {
    let style = ProgressStyle::with_template(if length.is_some() { known } else { unknown });
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style.expect("the templates are ours")).with_finish(ProgressFinish::AndClear)
}

/// A bar that counts runs, out of `total` if that is known. Without a terminal it prints a line now and then.
pub fn runs(total: Option<u64>) -> ProgressBar {
    let bar = bar(
        total,
        ["{wide_bar} {pos}/{len} runs, {eta} left {msg}", "{spinner} {pos} runs, {elapsed} {msg}"],
    );
    if bar.is_hidden() {
        let bar = bar.downgrade();
        std::thread::spawn(move || {
            let lines = std::iter::repeat_with(|| std::thread::sleep(LINE)).map_while(|()| bar.upgrade());
            lines.for_each(|bar| screen::remark("progress", line(&bar)));
        });
    } else {
        bar.enable_steady_tick(TICK);
    }
    bar
}

fn line(bar: &ProgressBar) -> String {
    let total = String::from_iter(bar.length().map(|total| format!(" of {total}")));
    let elapsed = figures::time_ms(bar.elapsed().as_millis() as f64);
    format!("{}{total} runs after {elapsed} {}", bar.position(), bar.message()).trim_end().to_owned()
}

/// A bar that counts the bytes of files that have been read.
pub fn bytes() -> ProgressBar {
    bar(Some(0), ["{wide_bar} {decimal_bytes}/{decimal_total_bytes} read", ""])
}

/// Shows how far a run's simulated time has got.
pub struct Clock(ProgressBar);

impl Clock {
    pub fn new(last_event_ms: Option<Millis>) -> Self {
        Self(bar(last_event_ms, ["{wide_bar} {msg} simulated", "{spinner} {msg} simulated"]))
    }
}

impl Observer for Clock {
    fn needs(&self) -> Needs {
        Needs::default()
    }

    fn proceed(&mut self, now_ms: Millis) -> bool {
        if !self.0.is_hidden() {
            self.0.set_position(now_ms);
            self.0.set_message(figures::time_ms(now_ms as f64));
        }
        true
    }
}
