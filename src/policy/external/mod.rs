//! A policy in another process. `docs/own-policy.md` has the protocol.

#[cfg(unix)]
mod answers;
#[cfg(unix)]
mod books;
#[cfg(unix)]
mod family;
#[cfg(unix)]
mod link;
#[cfg(unix)]
mod news;
#[cfg(unix)]
mod proxy;
#[cfg(unix)]
mod rounds;

#[cfg(unix)]
pub use self::proxy::build;

#[cfg(not(unix))]
pub fn build(_: &str, _: super::Setup<'_>) -> crate::model::Result<Box<dyn crate::engine::Policy>> {
    Err(crate::model::Error::new("a policy in another process needs Linux, macOS or another Unix"))
}
