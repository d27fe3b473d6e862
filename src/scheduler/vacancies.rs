//! Telling producers at a full queue of a free place, at no cost while none is listening.

use crate::sync::atomic::Ordering::{Relaxed, SeqCst};
use crate::sync::atomic::{AtomicUsize, fence};
use event_listener::{Event, EventListener};
use std::pin::Pin;
use std::task::Context;

#[derive(Default)]
pub(super) struct Vacancies {
    /// The event takes a lock to learn this. Relaxed: the fence in `listen` and the teller's order it.
    listeners: AtomicUsize,
    event: Event,
}

pub(crate) struct Listener<'a>(EventListener, &'a AtomicUsize);

impl Vacancies {
    /// The caller must then look for a place once more.
    pub fn listen(&self) -> Listener<'_> {
        self.listeners.fetch_add(1, Relaxed);
        let listener = Listener(self.event.listen(), &self.listeners);
        // Pairs with the fence before each `tell`: that sees the listener, or the caller the place.
        fence(SeqCst);
        listener
    }

    /// Wakes so many more listeners. The caller has passed a `SeqCst` fence since making room.
    #[inline]
    pub fn tell(&self, listeners: usize) {
        if self.listeners.load(Relaxed) > 0 {
            self.event.notify_additional(listeners);
        }
    }
}

impl Listener<'_> {
    /// If it is not, `context` is woken when it is.
    pub fn is_told(&mut self, context: &mut Context<'_>) -> bool {
        Pin::new(&mut self.0).poll(context).is_ready()
    }
}

impl Drop for Listener<'_> {
    fn drop(&mut self) {
        self.1.fetch_sub(1, Relaxed);
    }
}
