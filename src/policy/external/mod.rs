//! A policy in a child process.

#[cfg(unix)]
mod child;
#[cfg(unix)]
mod protocol;
#[cfg(unix)]
mod proxy;

#[cfg(unix)]
pub use self::proxy::build;

#[cfg(not(unix))]
pub fn build(_: &str, _: super::Setup<'_>) -> crate::model::Result<Box<dyn crate::engine::Policy>> {
    Err(crate::model::Error::new("a policy in a child process needs Linux, macOS or another Unix"))
}
