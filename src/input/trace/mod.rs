//! Traces of every format, as streams of events. `docs/traces.md` has the formats and their models.

mod alibaba;
mod amounts;
mod census;
mod dates;
mod detect;
mod events;
mod file;
mod folder;
mod format;
mod google;
mod history;
mod job_table;
mod json;
mod merge;
mod model;
mod names;
mod nodes;
mod open;
mod rest;
mod rumen;
mod sls;
mod stages;
mod survey;
mod swf;
mod swim;
mod synth;
mod table;

pub use self::census::Census;
pub(crate) use self::detect::is_scenario;
pub(crate) use self::events::parse_event;
pub use self::events::{Preamble, write_event, write_first_event};
pub use self::folder::files_in;
pub use self::format::{Format, Trace};
pub use self::history::read_history;
pub use self::merge::merge;
pub use self::model::{
    AlibabaModel, CsvModel, GoogleModel, Model, ModelSize, RestModel, SlsModel, SwfModel, SwimModel,
};
pub use self::nodes::stagger;
pub use self::open::open;
pub(crate) use self::open::{first_app, imported_conf, reloaded_files};
