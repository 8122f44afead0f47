//! The application masters that ship with yarnsim. One of your own implements
//! [`Master`], and joins through [`Registry::with_master`](crate::policy::Registry::with_master).

mod calls;
mod elastic;
mod framework;
mod gang;
mod mapreduce;
mod spark;
mod stages;
mod task_queue;

use self::elastic::Elastic;
use self::framework::FrameworkMaster;
use self::mapreduce::MapReduce;
use self::spark::Spark;
pub use self::stages::Stages;
use crate::engine::{AppContext, Master};
use crate::model::{Framework, Result};

/// Makes the master that an app's description calls for.
pub fn launch(context: &mut AppContext<'_>) -> Result<Box<dyn Master>> {
    let Some(behaviour) = &context.app().spec.behaviour else { return Stages::launch(context) };
    let behaviour = (**behaviour).clone();
    let times_ms = [behaviour.startup_ms, behaviour.tail_ms, behaviour.linger_ms];
    let (size, settings) = (behaviour.container, &behaviour.settings);
    Ok(match behaviour.framework {
        Framework::MapReduce(job) => {
            FrameworkMaster::boxed(MapReduce::new(context, job, size, settings)?, times_ms)
        }
        Framework::Spark(app) => FrameworkMaster::boxed(Spark::new(context, app, size, settings)?, times_ms),
        Framework::Elastic(app) => FrameworkMaster::boxed(Elastic::new(context, app, size)?, times_ms),
    })
}
