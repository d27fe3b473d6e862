//! The crate's part of the mappings that the kernel allows a process.
//!
//! With none left, every `mmap` in the process fails: the heap cannot grow, and no thread starts.

use crate::os::pages;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Relaxed: it publishes nothing else.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// A number of mappings, given back on drop.
#[derive(Debug, Default)]
pub(super) struct Mappings(usize);

impl Mappings {
    /// Makes these at least `count`, for a block of `bytes`. Returns whether there were enough.
    pub fn raise_to(&mut self, count: usize, bytes: usize) -> bool {
        // Small blocks must not leave the large ones, which gain most, without any.
        let quarters = if bytes < pages::huge_page_size() {
            1
        } else {
            3
        };
        let (more, budget) = (
            count.saturating_sub(self.0),
            pages::mapping_limit() / 4 * quarters,
        );
        let take = |held: usize| Some(held + more).filter(|&held| held <= budget);
        let is_granted = more == 0 || HELD.fetch_update(Relaxed, Relaxed, take).is_ok();
        if is_granted {
            self.0 += more;
        }
        is_granted
    }
}

impl Drop for Mappings {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0, Relaxed);
    }
}
