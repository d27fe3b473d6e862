//! The stealing policies, and the terms on which a thief takes work.

/// The most tasks that a worker claims from its own node's queue at once.
pub(crate) const HOME_BATCH: usize = 64;

/// Roughly how long an idle worker takes over one attempt to find work.
pub(crate) const ATTEMPT_NANOS: u64 = 250;

/// Whether, and from where, an idle worker takes work that was meant for another node.
///
/// Workers of one node always share their work, and strict tasks are never stolen.
///
/// It is displayed, parsed and serialised by its name in lower case. Parsing ignores case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Stealing {
    /// Nearest node first, and only while that is measured to raise throughput.
    #[default]
    Adaptive,
    /// Nearest node first, in seeded random order among equally near ones.
    Nearest,
    /// Any node, whatever its distance.
    Random,
    /// Work stays on its node, however long the queue there.
    Off,
}

/// How a thief may take work from one victim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    /// Attempts that must have found the thief's own node empty.
    pub patience: u32,
    /// The most tasks to take at once.
    pub batch: usize,
}

impl Terms {
    /// The terms of the policies that do not learn.
    pub const FIXED: Terms = Terms {
        patience: if cfg!(loom) { 0 } else { 16 },
        batch: 16,
    };
}
