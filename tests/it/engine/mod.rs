//! The engine's rules of time, its endings and its instruments, on cases small enough to work out on paper.

mod case;
mod causes;
mod livelock;
mod master_heartbeat;
mod observe_only;
mod sampling;
