//! Data that lives on the node that uses it.

mod allocator;
mod binding;
mod block;
mod fill;
mod locate;
mod mappings;
mod numa_vec;
mod per_node;
mod placement;
mod slice_traits;

pub use allocator::NodeAllocator;
pub use binding::Binding;
pub use locate::page_nodes;
pub use numa_vec::NumaVec;
pub use per_node::PerNode;
pub use placement::Placement;
