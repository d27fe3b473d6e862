//! Owned, uninitialised memory.

use super::mappings::Mappings;
use crate::os::pages;
use std::alloc::{self, Layout};
use std::io;
use std::ops::Range;
use std::ptr::NonNull;

/// Memory from the heap or on fresh pages, given back on drop.
#[derive(Debug)]
pub(super) struct Block {
    start: NonNull<u8>,
    layout: Layout,
    /// `None` on the heap.
    mappings: Option<Mappings>,
}

// SAFETY: it owns plain bytes, which any thread may free.
unsafe impl Send for Block {}
// SAFETY: a shared reference gives out nothing but the address.
unsafe impl Sync for Block {}

impl Block {
    pub fn on_heap(layout: Layout) -> io::Result<Block> {
        let start = match layout.size() {
            0 => std::ptr::without_provenance_mut(layout.align()),
            // SAFETY: the size is not zero.
            _ => unsafe { alloc::alloc(layout) },
        };
        Ok(Block {
            start: NonNull::new(start).ok_or(io::ErrorKind::OutOfMemory)?,
            layout,
            mappings: None,
        })
    }

    /// Fresh pages that may be cut into `pieces` by policy; or the heap's, if mappings are short.
    pub fn fresh(layout: Layout, pieces: usize) -> io::Result<Block> {
        let mut mappings = Mappings::default();
        if !mappings.raise_to(pieces, layout.size()) {
            return Block::on_heap(layout);
        }
        let start = pages::map(layout)?;
        if pieces > 1 {
            // SAFETY: it has just been mapped.
            unsafe { pages::empty(start, layout) };
        }
        Ok(Block {
            start,
            layout,
            mappings: Some(mappings),
        })
    }

    /// Asks for the mappings to cut the block into `pieces`. Returns whether it has them.
    pub fn allow_pieces(&mut self, pieces: usize) -> bool {
        let bytes = self.layout.size();
        (self.mappings.as_mut()).is_some_and(|mappings| mappings.raise_to(pieces, bytes))
    }

    #[inline]
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr().get()..self.start.addr().get() + self.layout.size()
    }

    pub fn is_mapped(&self) -> bool {
        self.mappings.is_some()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.is_mapped() {
            // SAFETY: `fresh` got it with this layout.
            unsafe { pages::unmap(self.start, self.layout) }
        } else if self.layout.size() > 0 {
            // SAFETY: `on_heap` got it with this layout.
            unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
        }
    }
}
