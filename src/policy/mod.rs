//! Decisions without threads or clocks, shared by the pool and the simulator.

mod adaptive;
mod names;
mod plan;
mod plan_request;
mod routing;
mod shares;
mod stealing;
mod victims;

pub(crate) use adaptive::{Adaptive, AdaptiveLoop, LoopRun, Offer, Sample, Stopwatch};
pub(crate) use plan::{NodePlan, Plan};
pub use plan_request::Pinning;
pub(crate) use plan_request::PlanRequest;
pub(crate) use routing::Rota;
pub(crate) use shares::Shares;
pub use stealing::Stealing;
pub(crate) use stealing::{ATTEMPT_NANOS, HOME_BATCH, Terms};
pub(crate) use victims::Victims;
