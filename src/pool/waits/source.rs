//! What a wait is waiting for, apart from time.

use super::Event;
use super::event::Subscription;
#[cfg(unix)]
pub(super) use unix::{Descriptor, Descriptors};

/// As the user asked for it.
pub(super) enum Trigger {
    Time,
    Event(Event),
    #[cfg(unix)]
    Descriptor(Descriptor),
}

/// Once it is registered.
#[derive(Default)]
pub(super) enum Source {
    #[default]
    Nothing,
    Event(#[expect(dead_code, reason = "held for its drop")] Subscription),
    #[cfg(unix)]
    Descriptor(Descriptor),
}

#[cfg(unix)]
mod unix {
    use super::super::table::Key;
    use polling::Poller;
    use std::collections::HashSet;
    use std::io;
    use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

    pub struct Descriptor {
        owner: Box<dyn AsFd + Send>,
        /// A poller knows each number once, so a second wait on a descriptor watches a copy.
        copy: Option<OwnedFd>,
        is_for_writing: bool,
        is_watched: bool,
    }

    /// The numbers that a poller is watching.
    #[derive(Default)]
    pub struct Descriptors(HashSet<RawFd>);

    impl Descriptor {
        pub fn new(owner: impl AsFd + Send + 'static, is_for_writing: bool) -> Descriptor {
            Descriptor {
                owner: Box::new(owner),
                copy: None,
                is_for_writing,
                is_watched: false,
            }
        }

        fn fd(&self) -> BorrowedFd<'_> {
            self.copy
                .as_ref()
                .map_or_else(|| self.owner.as_fd(), AsFd::as_fd)
        }

        fn interest(&self, key: Key) -> polling::Event {
            polling::Event::new(key, !self.is_for_writing, self.is_for_writing)
        }

        /// Has it reported once more: at once, if it is still ready.
        pub fn arm(&self, poller: &Poller, key: Key) -> io::Result<()> {
            poller.modify(self.fd(), self.interest(key))
        }

        pub fn disarm(&self, poller: &Poller, key: Key) -> io::Result<()> {
            poller.modify(self.fd(), polling::Event::none(key))
        }
    }

    impl Descriptors {
        /// Watches `descriptor`, armed. It must go through `remove` before it is dropped.
        pub fn add(
            &mut self,
            poller: &Poller,
            descriptor: &mut Descriptor,
            key: Key,
        ) -> io::Result<()> {
            if self.0.contains(&descriptor.fd().as_raw_fd()) {
                descriptor.copy = Some(descriptor.fd().try_clone_to_owned()?);
            }
            let number = descriptor.fd().as_raw_fd();
            // SAFETY: the table keeps the descriptor open until it has called `remove`.
            unsafe { poller.add(number, descriptor.interest(key)) }.map_err(explain)?;
            self.0.insert(number);
            descriptor.is_watched = true;
            Ok(())
        }

        pub fn remove(&mut self, poller: &Poller, descriptor: &mut Descriptor) {
            if !std::mem::take(&mut descriptor.is_watched) {
                return;
            }
            self.0.remove(&descriptor.fd().as_raw_fd());
            // It can only fail if the poller has already forgotten the descriptor.
            let _ = poller.delete(descriptor.fd());
        }
    }

    fn explain(error: io::Error) -> io::Error {
        match error.raw_os_error() {
            Some(libc::EPERM) => io::Error::new(
                io::ErrorKind::InvalidInput,
                "this descriptor cannot be waited for: read regular files with spawn_blocking",
            ),
            Some(libc::ENOSPC) => io::Error::new(
                io::ErrorKind::QuotaExceeded,
                "too many descriptors are watched: raise fs.epoll.max_user_watches",
            ),
            _ => error,
        }
    }
}
