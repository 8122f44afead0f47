//! Progress bars. They draw on standard error, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::{Millis, Needs, Observer, figures};

/// Its two templates are for a length that is known, and for one that is not.
fn bar(length: Option<u64>, [known, unknown]: [&str; 2]) -> ProgressBar {
    let style = ProgressStyle::with_template(if length.is_some() { known } else { unknown });
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style.expect("the templates are ours")).with_finish(ProgressFinish::AndClear)
}

/// A bar that counts runs, out of `total` if that is known.
pub fn runs(total: Option<u64>) -> ProgressBar {
    bar(total, ["{wide_bar} {pos}/{len} runs, {eta} left {msg}", "{spinner} {pos} runs, {elapsed} {msg}"])
}

/// Shows how far a run's virtual time has got.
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
