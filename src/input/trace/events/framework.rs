//! The keys of an `app_submit` that make it a framework app.

use crate::model::{Behaviour, Framework, MasterSettings, Millis, Resources};

/// They are gathered first, since they may come in any order.
#[derive(Default)]
pub struct FrameworkKeys {
    pub frameworks: Vec<Framework>,
    pub reduce_resources: Option<Resources>,
    pub startup_ms: Millis,
    pub tail_ms: Millis,
    pub linger_ms: Millis,
    pub settings: MasterSettings,
}

impl FrameworkKeys {
    pub fn into_behaviour(self, container: Resources) -> Result<Box<Behaviour>, &'static str> {
        let Self { frameworks, reduce_resources, startup_ms, tail_ms, linger_ms, settings } = self;
        let Ok([mut framework]) = <[_; 1]>::try_from(frameworks) else {
            return Err("an app takes one of `stages`, `mapreduce`, `spark` and `elastic`");
        };
        match (&mut framework, reduce_resources) {
            (Framework::MapReduce(job), size) => {
                job.reduce_container = size.unwrap_or_else(|| container.clone())
            }
            (_, Some(_)) => return Err("only a `mapreduce` app takes `reduce_resources`"),
            (_, None) => {}
        }
        Ok(Box::new(Behaviour { startup_ms, tail_ms, linger_ms, container, settings, framework }))
    }
}
