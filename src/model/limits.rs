//! Limits on input, each far above real use. Input past one is refused.

use super::scalars::Millis;

/// Bytes in one line of a text trace.
pub const LINE_BYTES: usize = 16 << 20;
/// Bytes in one JSON record (a Rumen job, a REST response), a scenario or a configuration file.
pub const DOCUMENT_BYTES: usize = 1 << 30;
/// Levels of nesting in a document, and of queues under the root.
pub const NESTING: usize = 100;
/// Distinct node names in a run.
pub const NODES: usize = 2_000_000;
/// Queues in a run.
pub const QUEUES: usize = 200_000;
/// Node labels in a run.
pub const PARTITIONS: usize = 1_000;
/// Resource types in a run.
pub const RESOURCE_TYPES: usize = 1_000;
/// Apps that are live at once.
pub const LIVE_APPS: usize = 5_000_000;
/// Containers that are live at once.
pub const LIVE_CONTAINERS: usize = 20_000_000;
/// Stages in one app.
pub const STAGES: usize = 1_000_000;
/// Containers in one stage.
pub const STAGE_CONTAINERS: u32 = 100_000_000;
/// One resource of one node or container. Sums over a whole cluster must fit in 63 bits.
pub const AMOUNT: i64 = 1 << 41;
/// One resource summed over a stage's containers.
pub const STAGE_AMOUNT: i64 = 1 << 50;
/// Any time or duration: a thousand years.
pub const TIME_MS: Millis = 1000 * 365 * 86_400_000;
