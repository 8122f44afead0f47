//! What we assume where a format is silent. `docs/traces.md` says how each figure is used.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::Format;
use crate::input::edit::Edit;
use crate::model::units::{Memory, Time};
use crate::model::{Catalog, Error, Resources, Result, Zone};

/// Declares a group of settings, each with its default.
macro_rules! settings {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $key:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$about])* pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }
    };
}

settings!(
    /// What is assumed where a trace's format is silent.
    Model {
        /// Whether Google's "different machines" and Alibaba's `gpu_spec` become constraints. By default they
        /// do, unless the policy takes no constraints.
        constraints: Option<bool> = None,
        /// The zone that the user named: dates are shown in it, and those that name none are read in it.
        #[serde(skip)]
        zone: Option<Zone> = None,
        /// SLS traces and topologies, SYNTH specs and Rumen traces.
        sls: SlsModel = SlsModel::default(),
        /// Apps that are known by their totals: the ResourceManager's `apps` responses and summary lines.
        rest: RestModel = RestModel::default(),
        /// SWIM traces.
        swim: SwimModel = SwimModel::default(),
        /// The Standard Workload Format.
        swf: SwfModel = SwfModel::default(),
        /// Google's 2011 trace.
        google: GoogleModel = GoogleModel::default(),
        /// Alibaba's 2023 GPU trace.
        alibaba: AlibabaModel = AlibabaModel::default(),
        /// Tables of jobs.
        csv: CsvModel = CsvModel::default(),
    }
);

settings!(
    /// The sizes that `sls-runner.xml` holds for SLS, and how to read the formats that SLS takes.
    SlsModel {
        /// A node that states no size.
        node: ModelSize = ModelSize::new(10_240, 10),
        /// A task that states no size.
        task: ModelSize = ModelSize::new(1024, 1),
        /// A master that states no size.
        master: ModelSize = ModelSize::new(1024, 1),
        /// The time between heartbeats of a node that a file lists or implies.
        heartbeat: Time = Time(1000),
        /// Whether such a node first beats at a random time in its first interval, as in SLS.
        random_offsets: bool = false,
        /// Whether a Rumen job's sizes come from its `jobProperties`. SLS ignores those.
        rumen_sizes: bool = true,
        /// The unit of a SYNTH spec's task times.
        synth_time_unit: Time = Time(1000),
    }
);

settings!(
    /// How an app's totals become containers.
    RestModel {
        /// The vcores of one container, for an app whose containers were not counted.
        container_vcores: u32 = 1,
        /// Whether an app's totals hold a master.
        master: bool = true,
        /// A node, where only a number of nodes is given.
        node: ModelSize = ModelSize::new(65_536, 16),
    }
);

settings!(
    /// How a job's bytes become tasks.
    SwimModel {
        /// The input of one map.
        block: Memory = Memory(64),
        /// The shuffle and output bytes of one reduce.
        reduce_bytes: Memory = Memory(1024),
        /// What a task reads or writes in a second.
        bytes_per_second: Memory = Memory(8),
        /// What a task takes besides.
        overhead: Time = Time(2000),
        /// A map's container.
        map: ModelSize = ModelSize::new(1024, 1),
        /// A reduce's container.
        reduce: ModelSize = ModelSize::new(2048, 1),
        /// A job's master; `null` for none.
        master: Option<ModelSize> = Some(ModelSize::new(1024, 1)),
        /// A node, where only a number of nodes is given.
        node: ModelSize = ModelSize::new(8192, 8),
    }
);

settings!(
    /// How a parallel job becomes containers.
    SwfModel {
        /// Whether a job is a gang, with its group and its preceding job. If not, its processors start one by one.
        gangs: bool = true,
        /// Whether a job's estimate is its run time, in place of the time that it requested.
        exact_estimates: bool = false,
        /// Whether a gang waits for its preceding job and the think time. If not, it comes at its submit time.
        predecessors: bool = true,
        /// The memory of a processor whose job states none.
        memory: Memory = Memory(1024),
        /// A node, where only a number of nodes is given.
        node: ModelSize = ModelSize::new(8192, 8),
    }
);

settings!(
    /// How fractions of a machine become sizes, and events become runs.
    GoogleModel {
        /// The largest machine, which is 1.0 in the trace.
        machine: ModelSize = ModelSize::new(262_144, 640),
        /// Like tasks of a job that are submitted in the same stretch of this length are one app.
        batch: Time = Time(1000),
        /// Whether a run that crosses the start or the end of the files is kept, cut at that edge.
        keep_cut_runs: bool = false,
    }
);

settings!(
    /// How pods become containers.
    AlibabaModel {
        /// The thousandths of a CPU in one vcore. A pod's vcores are rounded up.
        milli_per_vcore: u32 = 1000,
        /// Whether pods take whole `yarn.io/gpu` devices instead of thousandths, `gpu_milli`.
        whole_gpus: bool = false,
        /// The run time of each pod in a list that has no times.
        duration: Time = Time(3_600_000),
    }
);

settings!(
    /// How to read a table of jobs.
    CsvModel {
        /// The unit of a bare number in a time column whose heading names none.
        time_unit: Time = Time(1000),
        /// Whether 01/02/2024 is the first of February. By default the file has to show it.
        day_first: Option<bool> = None,
        /// A master for each job; by default none.
        master: Option<ModelSize> = None,
        /// A node, where only a number of nodes is given.
        node: ModelSize = ModelSize::new(65_536, 16),
    }
);

/// The size of a node or a container.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSize {
    /// Its memory.
    pub memory: Memory,
    /// Its virtual cores.
    pub vcores: u32,
    /// Further resources by name, such as `yarn.io/gpu`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: BTreeMap<String, u32>,
}

impl ModelSize {
    /// Memory and vcores alone.
    pub const fn new(memory_mb: i64, vcores: u32) -> Self {
        Self { memory: Memory(memory_mb), vcores, resources: BTreeMap::new() }
    }

    pub(crate) fn resolve(&self, catalog: &Catalog) -> Result<Resources> {
        let usual = Resources::new(self.memory.0, self.vcores.into());
        self.resources.iter().try_fold(usual, |size, (name, amount)| {
            Ok(size.with(catalog.resource_type(name)?, (*amount).into()))
        })
    }
}

impl AlibabaModel {
    /// Makes a size of thousandths of a CPU, MB and thousandths of a GPU.
    pub(super) fn sizer(&self, catalog: &Catalog) -> Result<impl Fn(f64, f64, f64) -> Resources + use<>> {
        let (name, milli_per_gpu) =
            if self.whole_gpus { ("yarn.io/gpu", 1000.0) } else { ("gpu_milli", 1.0) };
        let (gpu_type, milli_per_vcore) = (catalog.resource_type(name)?, f64::from(self.milli_per_vcore));
        Ok(move |cpu_milli: f64, memory_mb: f64, gpu_milli: f64| {
            Resources::new(memory_mb.ceil() as i64, (cpu_milli / milli_per_vcore).ceil() as i64)
                .with(gpu_type, (gpu_milli / milli_per_gpu).ceil() as i64)
        })
    }
}

impl Model {
    /// The defaults, changed by settings such as `swim.block=128m` or `sls.node.vcores=16`.
    pub fn from_settings(settings: &[String]) -> Result<Self> {
        Self::default().with_settings(settings)
    }

    /// The same changes to this model.
    pub fn with_settings(&self, settings: &[String]) -> Result<Self> {
        settings.iter().try_fold(self.clone(), |model, setting| {
            setting
                .parse()
                .and_then(|edit: Edit| edit.applied_to(&model))
                .map_err(|error| error.about("--model"))
        })
    }

    /// Refuses a zero that a reader would divide by.
    pub(super) fn check(&self) -> Result<()> {
        let divisors = [
            ("swim.block", self.swim.block.0),
            ("swim.reduce_bytes", self.swim.reduce_bytes.0),
            ("swim.bytes_per_second", self.swim.bytes_per_second.0),
            ("rest.container_vcores", self.rest.container_vcores.into()),
            ("alibaba.milli_per_vcore", self.alibaba.milli_per_vcore.into()),
            ("google.batch", self.google.batch.0 as i64),
            ("csv.time_unit", self.csv.time_unit.0 as i64),
            ("sls.heartbeat", self.sls.heartbeat.0 as i64),
            ("sls.synth_time_unit", self.sls.synth_time_unit.0 as i64),
        ];
        match divisors.into_iter().find(|(_, value)| *value <= 0) {
            Some((key, _)) => Err(Error::new(format!("the model's `{key}` must be above zero"))),
            None => Ok(()),
        }
    }

    /// A node for a trace of one format. A size that the user left alone grows to hold `largest`.
    pub(super) fn node_size(
        &self,
        format: Format,
        largest: &Resources,
        catalog: &Catalog,
    ) -> Result<Resources> {
        let of = |model: &Self| match format {
            Format::Sls | Format::Synth | Format::Rumen => model.sls.node.resolve(catalog),
            Format::YarnRest | Format::History => model.rest.node.resolve(catalog),
            Format::Swim => model.swim.node.resolve(catalog),
            Format::Swf => model.swf.node.resolve(catalog),
            Format::Csv => model.csv.node.resolve(catalog),
            Format::Google => Ok(self.google.machine.resolve(catalog)?.map(|amount| amount / 2)),
            // The commonest node of that trace.
            Format::Alibaba => Ok(self.alibaba.sizer(catalog)?(96_000.0, 393_216.0, 8000.0)),
            Format::Events => Ok(Resources::new(8192, 8)),
        };
        let size = of(self)?;
        Ok(if size == of(&Self::default())? { size.max_each(largest) } else { size })
    }
}
