//! The application masters that ship with yarnsim. One of your own implements
//! [`Master`](crate::engine::Master), and joins through [`Registry::with_master`](crate::policy::Registry::with_master).

mod stages;

pub use stages::Stages;
