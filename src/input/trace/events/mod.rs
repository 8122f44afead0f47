//! The event trace, our own format.

mod framework;
mod parse;
mod preamble;
mod read;
mod write;

pub use self::parse::line as parse_event;
pub use self::preamble::Preamble;
pub use self::read::{first_app, imported_conf, open, reloaded_files};
pub use self::write::{write_event, write_first_event};
